"""Nothing that the stores ask of a database grows with it. Work is counted here, never timed."""

import asyncio
import inspect
import json
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

import pytest
import sqlalchemy as sa
from structlog.testing import capture_logs

from benchmarks import large_database as data
from tests.support.backend import event_log
from tests.support.services import PgBouncer, running
from tickwright.cluster.errors import StoreError
from tickwright.protocol import wire
from tickwright.protocol.documents import DocumentLimits
from tickwright.protocol.pb.control_pb2 import (
    ExternalEvent,
    FetchInjections,
    MatchEvents,
    Saved,
    SavedMatch,
    SavedRoom,
    ShelvedJournal,
)
from tickwright.store import account_deletion, account_export, paging, replay_index
from tickwright.store import accounts as accounts_module
from tickwright.store import leaderboards as leaderboards_module
from tickwright.store import outbox as outbox_module
from tickwright.store.account_changes import AccountChanges
from tickwright.store.account_deletion import AccountDeletion
from tickwright.store.account_export import AccountExport
from tickwright.store.account_lists import AccountLists
from tickwright.store.accounts import Accounts, Credential
from tickwright.store.board_rules import Leaderboard
from tickwright.store.database import Database
from tickwright.store.documents import Documents, Write
from tickwright.store.engines import make_engines
from tickwright.store.injections import Injections
from tickwright.store.leaderboards import LeaderboardStore
from tickwright.store.lobby_records import LobbyRecords
from tickwright.store.outbox import Destination, Failure, Outbox, Progress
from tickwright.store.paging import PageRequest
from tickwright.store.replay_index import ReplayIndex
from tickwright.store.result_lists import ResultLists
from tickwright.store.results import Results
from tickwright.store.schema import Migration
from tickwright.store.sleeping import Sleeper, SleepingMatches
from tickwright.store.sql_tables import archive
from tickwright.store.stuck_deliveries import StuckDeliveries
from tickwright.store.wallets import WalletStore

SIZE = 20_000
VETERAN = data.id_of(data.VETERAN)
STORES = (
    SleepingMatches,
    WalletStore,
    LeaderboardStore,
    Accounts,
    AccountChanges,
    AccountDeletion,
    AccountExport,
    Documents,
    AccountLists,
    Results,
    ResultLists,
    Outbox,
    StuckDeliveries,
    LobbyRecords,
    Injections,
    ReplayIndex,
)
# The veteran's history, of 2,000 matches, is the least that a careless query could go through.
MOST_WORK = {"sqlite": 5000, "postgresql": 500}
"""For one transaction: SQLite's instructions, and the rows that PostgreSQL reads."""
ROWS_READ = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE oid >= 16384"


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "db"
    return request.getfixturevalue("postgres").fresh()


@pytest.fixture
def steady_statistics(request, where):
    """Stop PostgreSQL analysing tables at a moment of its own, after which it scans tiny ones."""
    if not isinstance(where, str):
        yield
        return
    postgres = request.getfixturevalue("postgres")
    postgres.ask("ALTER SYSTEM SET autovacuum = off")
    postgres.ask("SELECT pg_reload_conf()")
    yield
    postgres.ask("ALTER SYSTEM RESET autovacuum")
    postgres.ask("SELECT pg_reload_conf()")


def released(where, size):
    data.create(where)
    data.fill(where, size)
    return where


def execute(where, *statements):
    """As another process would. Returns the last statement's first value."""
    engine = make_engines(where).writer
    with engine.begin() as db:
        rows = [db.execute(sa.text(each)) for each in statements][-1]
        value = rows.scalar() if rows.returns_rows else None
    engine.dispose()
    return value


@contextmanager
def counting_work(database):
    """Yields a list that gets each transaction's work, with its statements."""
    counted, run = [], database._run

    def measured(work, db):
        statements, steps = [], []
        driver = db.connection.driver_connection
        sa.event.listen(db, "before_cursor_execute", lambda *call: statements.append(call[2]))
        if database.is_postgres:
            (before,) = driver.execute(ROWS_READ).fetchone()
            outcome = work(db)
            counted.append((driver.execute(ROWS_READ).fetchone()[0] - before, statements))
        else:
            driver.set_progress_handler(lambda: steps.append(None), 50)
            outcome = work(db)
            counted.append((50 * len(steps), statements))
        return outcome

    database._run = lambda each: run(
        type(each)(lambda db: measured(each, db), each.workload, each.writes)
    )
    yield counted
    del database._run


def uncalled_methods(monkeypatch):
    """The names of the stores' methods. Each is taken out when it is called."""
    names = set()

    def noting(method):
        @wraps(method)
        def call(*arguments, **keywords):
            names.discard(method.__qualname__)
            return method(*arguments, **keywords)

        return call

    for store in STORES:
        for name, method in inspect.getmembers(store, inspect.iscoroutinefunction):
            if not name.startswith("_"):
                names.add(method.__qualname__)
                monkeypatch.setattr(store, name, noting(method))
    return names


async def use_accounts(database):
    accounts, password = Accounts(database), Credential("password", "zed", "hash")
    user = await accounts.create("Zed", password)
    assert await accounts.create("Zed", password) is None
    assert await accounts.find(password)
    assert await accounts.visit_many([user.id])
    assert await accounts.names([user.id, "nobody"]) == {user.id: "Zed"}
    await accounts.rename(user.id, "Zoë")
    assert await accounts.link(user.id, Credential("device", "d"))
    assert await accounts.login_methods(user.id) == ["device", "password"]
    assert await accounts.change_password(await accounts.password_of(user.id), "new")
    await accounts.void_tokens(user.id)
    await accounts.ban(user.id, 1, "long ago")
    assert await accounts.lift_expired_bans() == 1
    assert await accounts.banned_among(["nobody"]) == []
    await AccountDeletion(database).discard(user.id)


async def use_results(database, deep_match):
    results = Results(database, Outbox(database, lambda _: list(Destination)))
    members = [wire.Member(user_id=VETERAN), wire.Member(user_id="leaver", seat=1)]
    for match_id in ("played", "cancelled"):
        await results.claim(0, SavedMatch(match_id=match_id, members=members, rated=True), "w")
    assert len(await results.live()) == 2
    await results.save_record(0, SavedMatch(match_id="cancelled", members=members), epoch=1)
    await results.cancel("cancelled")
    ended = wire.MatchResult(match_id="played", epoch=1, ending=wire.ENDING_FINISHED)
    ended.seats.add(user_id=VETERAN, won=True)
    await results.commit(ended)
    await results.retire("played")
    assert await results.get("played") == (await results.past(["played"]))[0].result == ended
    assert [len(await results.history(each, 0, 5)) for each in ("", VETERAN)] == [5, 5]
    for after in ("", deep_match):
        assert len((await results.profile(VETERAN, after, 0, 5)).matches) == 5
    assert await results.played_in(VETERAN, deep_match)
    assert len(await results.ratings(VETERAN)) == 2


async def use_outbox(database):
    outbox, stuck = Outbox(database, lambda _: list(Destination)), StuckDeliveries(database)
    match, hooks = SavedMatch(match_id="busy"), Destination.HOOKS
    await Results(database).claim(0, match, "w")
    offer = MatchEvents(match_id="busy", epoch=1, log=event_log(range(5001, 5004)))
    assert await outbox.add_events([(match, offer)]) == ["busy"]
    await outbox.adopt_released_rows()
    assert len((await outbox.due(Destination.WEBHOOK, 3, 3, ["busy"])).turns) == 3
    busy, retried = (await outbox.due(hooks, 2, 1, ["played"])).turns
    assert (len(busy), retried[0].attempts) == (outbox_module.ROWS_A_TURN, 3)
    await outbox.record(hooks, {"busy": Progress(busy[1].position, Failure(busy[2].id, "no", 5))})
    assert len((await stuck.page([], PageRequest(3))).rows) == 3
    assert len((await stuck.page(["buy"], PageRequest(3))).rows) == 1
    assert await stuck.retry_all() == 1
    assert await stuck.retry(busy[2].id)
    assert (await stuck.drop(busy[2].id, later_events=True))[1] == 1001
    await Results(database).cancel("busy")


def add_deliveries(where):
    """Many queues that are untried, many that have failed, and one that is long."""
    some = "FROM results LIMIT 1000"
    few = "FROM results LIMIT 30"
    body = """'{"fields": {}}'"""
    empty = "X''" if isinstance(where, Path) else "''"
    execute(
        where,
        f"INSERT INTO outbox SELECT 'x' || substr(match_id, 2), {empty}, 3, 5 {few}",
        "INSERT INTO deliveries SELECT 'w' || match_id, 'webhook', match_id, 1, '', "
        f"'match_ended', 5, 5, 0, '', '' {some}",
        "INSERT INTO deliveries SELECT 'h' || match_id, 'hooks', match_id, 1, '', "
        f"'match_ended', 5, 5, 3, '', '' {some}",
        "INSERT INTO deliveries SELECT 'b' || match_id, 'hooks', 'busy', row_number() OVER (), '', "
        f"'event:buy', 6, NULL, 0, '', {body} {some}",
        "UPDATE deliveries SET due_at_ms = 5 WHERE match_id = 'busy' AND position = 1",
        f"INSERT INTO event_marks SELECT match_id, 1, 1 {some}",
    )


async def use_economy(database):
    wallets = WalletStore(database)
    for _ in range(2):
        await wallets.change(VETERAN, {"coins": 1}, source="server", key="order", reason="")
    assert await wallets.balances(VETERAN) == {"coins": 1}
    for after in ("", "100"):
        assert len((await wallets.ledger(VETERAN, after, 5)).entries) == 5
    declared = [Leaderboard("ladder", ratings="swarm"), Leaderboard("daily", period="day")]
    boards = LeaderboardStore(database, {each.name: each for each in declared})
    middle = await boards.page("ladder", around=data.id_of(SIZE // 2), limit=5)
    for after in ("", middle.next):
        assert len((await boards.page("ladder", after=after, limit=5)).entries) == 5
    assert await boards.submit("daily", VETERAN, 5, "key")
    assert await boards.remove(VETERAN, "daily") == 1
    assert await boards.prune() == 300


async def use_player_data(database):
    documents, export = Documents(database, DocumentLimits()), AccountExport(database)
    await documents.write(VETERAN, documents.check_all([Write("8", 1), Write("9", delete=True)]))
    assert await documents.get(VETERAN, "8")
    for after in ("", "8"):
        assert len((await documents.page(VETERAN, "", after, 5)).documents) == 5
    assert await export.summary(VETERAN)
    for place in (["matches"], ["documents", "8"], ["ledger", 2000]):
        part = await export.part(VETERAN, json.dumps(place).encode().hex())
        assert (await export.part(VETERAN, part.next)).next
    deletion, changes = AccountDeletion(database), AccountChanges(database)
    for user_id in (data.id_of(SIZE // 2), VETERAN):
        await deletion.delete(user_id)
        if user_id != VETERAN:  # The veteran's would be three hundred more of the same batches.
            await deletion.finish_erasures()
    assert not await deletion.ban_on(Credential("device", "d"))
    assert not await deletion.lift_ban("nobody")
    assert await changes.names_now([VETERAN, "nobody"]) == {VETERAN: None}
    await changes.forget(await LobbyRecords(database).latest_term(), await changes.pending(5))


async def use_lobby_records(database):
    records = LobbyRecords(database)
    await Results(database).claim(0, SavedMatch(match_id="live"), "w")
    term, live, first_page = await records.take_over(5)
    await records.save(term, {"room/a": b"", min(first_page): None})
    assert (await records.latest_term(), live) == (term, ["live"])
    assert len(await records.page(max(first_page), 5)) == 5
    assert len((await records.live_matches(live))[0]) == 1
    await records.save(term, {"opening/k": Saved(opening={"code": "ABC"}).SerializeToString()})
    await records.save(
        term, {"opening/c": Saved(opening={"status": "cancelled"}).SerializeToString()}
    )
    await records.forget_old_openings()
    assert (await records.opening("k")).code == "ABC"
    assert await records.opening("u1") is None
    await use_injections(Injections(database), term)


async def use_sleeping(database):
    sleeping, term = SleepingMatches(database), await LobbyRecords(database).latest_term()
    await Results(database).claim(term, SavedMatch(match_id="dozing", room_id="r"), "w")
    room = SavedRoom(state={"id": "r"}, away=[{"user_id": VETERAN}])
    for _ in range(2):
        await sleeping.put_away(term, Sleeper("dozing", room, [1], 9, 7), ShelvedJournal(), "kind")
    assert await sleeping.counts([VETERAN]) == (1, 1)
    assert (await sleeping.find("dozing"))[1] == 9
    await sleeping.postpone("dozing", 8)
    assert (await sleeping.soonest(2))[0] == ("dozing", 8)
    assert await sleeping.find_world(kind="kind") == "dozing"
    assert await sleeping.find_world(code="NONE") is None
    assert [each.turn for each in await sleeping.of_player(VETERAN)] == [[1]]
    for words in ([], [VETERAN]):
        assert (await sleeping.page(words, PageRequest(5))).rows[0].match_id == "dozing"
    for _ in range(2):
        assert (await sleeping.wake(term, "dozing")).room.away[0].user_id == VETERAN
    assert not await sleeping.give_up_seats(VETERAN)
    assert await sleeping.counts() == (0, 0)


async def use_injections(injections, term):
    event = ExternalEvent(type="Granted", cells=[1])
    added = await injections.add(term, "live", "new", wire.TableSchema(), event)
    last = added.injection.sequence
    assert last > 1000
    assert await injections.backlogs() == {"live": (last, last)}
    asked = FetchInjections(match_id="live", epoch=1)
    asked.applied.first = asked.applied.last = asked.applied.tick = last - 1
    assert (await injections.fetch(asked)).events == [event]
    await injections.forget_old()
    assert await injections.find("live", "new") == added


async def use_replay_index(database):
    index = ReplayIndex(database, archive)
    pages = [await index.page(PageRequest(5), reports=each) for each in (False, True)]
    assert [len(each.rows) for each in pages] == [5, 0]
    assert len(await index.following(pages[0].rows[0].name[:-10])) == 20
    assert await index.expired(0, 1 << 40) == []


async def use_lists(database, cursors):
    accounts, results = AccountLists(database), ResultLists(database)
    old = data.number_at(SIZE - 10, SIZE)
    for read, deep in zip((accounts.everyone, results.page), cursors, strict=True):
        for after in ("", deep):
            assert len((await read([], PageRequest(5, after=after))).rows) == 5
            nothing = await read(["nobody"], PageRequest(5, after=after))
            assert (nothing.rows, nothing.more, bool(nothing.next)) == ([], False, True)
        assert len((await read([], PageRequest(5, offset=300))).rows) == 5
        for words in ([data.name_of(old).upper()], [data.id_of(old)], [f"U{data.id_of(old)}"]):
            if read == accounts.everyone or words[0][0] != "U":
                assert (await read(words, PageRequest(20))).rows
    assert len((await results.page([VETERAN], PageRequest(5))).rows) == 5
    assert len((await accounts.banned([], PageRequest(5))).rows) == 5
    assert len((await accounts.banned([data.name_of(3)], PageRequest(5))).rows) == 1


@pytest.mark.usefixtures("steady_statistics")
async def test_no_transaction_reads_more_than_a_few_rows_of_a_large_database(where, monkeypatch):
    database = await Database.open(released(where, SIZE))
    await database.transact(lambda db: data.add_expired_guests(db, 1000, SIZE))
    add_deliveries(where)
    some = "FROM results LIMIT 3000"
    execute(
        where,
        f"INSERT INTO lobby_records SELECT 'room/' || match_id, '' {some}",
        f"INSERT INTO archive SELECT match_id || '.replay', 1, 5, '' {some}",
        f"INSERT INTO wallet_ledger SELECT '{VETERAN}', row_number() OVER (), 5, 'match', "
        f"match_id, '', '{{}}', '{{}}' {some}",
        f"INSERT INTO documents SELECT '{VETERAN}', '' || row_number() OVER (), 1, 9, false, 5, "
        f"'1' {some}",
        "INSERT INTO leaderboard_entries SELECT id, 'daily', 5, 1, -1 FROM accounts "
        "WHERE guest LIMIT 300",
        "INSERT INTO leaderboard_keys SELECT id, 'daily', 'old', 1, 5 FROM accounts LIMIT 300",
        f"INSERT INTO leaderboard_keys SELECT match_id, 'daily', 'new', 1, {1 << 50} {some}",
        "ANALYZE documents, wallet_ledger, leaderboard_keys, deliveries, event_marks, "
        "lobby_records, archive"
        if database.is_postgres
        else "SELECT 1",
    )
    empty = "''" if database.is_postgres else "X''"
    numbered = "SELECT match_id, row_number() OVER () AS n FROM results LIMIT 3000"
    execute(
        where,
        f"INSERT INTO injections SELECT 'live', n, match_id, '', '', 5, {1 << 50} "
        f"FROM ({numbered}) AS each",
        f"INSERT INTO room_openings SELECT match_id, '', {1 << 50} {some}",
        f"INSERT INTO sleeping_matches SELECT match_id, 'g', {empty}, '[]', 5, {1 << 50}, "
        f"match_id, match_id {some}",
        f"INSERT INTO kept_seats SELECT 'x' || substr(match_id, 2), match_id {some}",
        "ANALYZE injections, room_openings, sleeping_matches, kept_seats"
        if database.is_postgres
        else "SELECT 1",
    )
    deep = PageRequest(5, offset=SIZE * 9 // 10)
    cursors = [(await AccountLists(database).everyone([], deep)).next]
    cursors.append((await ResultLists(database).page([], deep)).next)
    (deep_match,) = await Results(database).history(VETERAN, SIZE // 12, 1)
    monkeypatch.setattr(paging, "STRETCH_ROWS", 20)
    monkeypatch.setattr(paging, "SKIP_ROWS", 100)
    monkeypatch.setattr(accounts_module, "BATCH_ROWS", 20)
    monkeypatch.setattr(replay_index, "BATCH_ROWS", 20)
    monkeypatch.setattr(leaderboards_module, "BATCH_ROWS", 20)
    monkeypatch.setattr(account_deletion, "ERASE_ROWS", 10)
    monkeypatch.setattr(account_export, "PART_ROWS", 10)
    monkeypatch.setattr(account_export, "PART_MATCHES", 5)
    for name in ("BATCH_ROWS", "MOST_COUNTED", "ROWS_A_TURN"):
        monkeypatch.setattr(outbox_module, name, 10)
    uncalled = uncalled_methods(monkeypatch)
    most = MOST_WORK["postgresql" if database.is_postgres else "sqlite"]

    with counting_work(database) as counted:
        await use_accounts(database)
        await use_results(database, deep_match.result.match_id)
        await use_outbox(database)
        await use_lobby_records(database)
        await use_sleeping(database)
        await use_economy(database)
        await use_replay_index(database)
        await use_lists(database, cursors)
        assert (
            await AccountDeletion(database).forget_guests(database.now_ms() - 7 * 86_400_000)
            == 1000
        )
        await use_player_data(database)
        assert [each for each in counted if each[0] > most] == []
        assert uncalled == set(), "each of a store's methods belongs in this test"
        careless = f"SELECT max(score) FROM result_seats WHERE user_id = '{VETERAN}'"
        await database.read(lambda db: db.exec_driver_sql(careless).all())
        assert counted[-1][0] > most
    await database.close()


def store_as_released(where, match_id):
    """The first release's statements for a result, which know nothing of later revisions."""
    now = "'2099-01-01 00:00:00.000000'"
    execute(
        where,
        f"UPDATE accounts SET seen_at_ms = 5 WHERE id = '{VETERAN}'",
        f"INSERT INTO matches VALUES ('{match_id}', 'g', 1, 'w', {now}, NULL, false)",
        "INSERT INTO results (match_id, epoch, ending, detail, ticks, ended_at) "
        f"VALUES ('{match_id}', 1, 'ENDING_FINISHED', '', 9, {now})",
        "INSERT INTO result_seats (match_id, seat, user_id, name, score, won, team, bot) "
        f"VALUES ('{match_id}', 0, '0', 'Ada', 1, true, 0, false)",
        f"INSERT INTO result_leavers VALUES ('{match_id}', 'leaver')",
    )


async def test_a_migration_goes_on_where_it_stopped_and_misses_nothing_stored_meanwhile(
    where, monkeypatch
):
    released(where, 1000)
    stored, step = [], Migration.step

    def step_beside_an_older_gateway(migration, work):
        stored.append(f"m{len(stored):03}")
        store_as_released(where, stored[-1])
        if len(stored) == 6:
            migration.interrupt()
        return step(migration, work)

    monkeypatch.setattr(Migration, "step", step_beside_an_older_gateway)
    with pytest.raises(StoreError, match="interrupted"):
        await Database.open(where)
    assert execute(where, "SELECT version_num FROM alembic_version") == "0004"
    assert execute(where, "SELECT count(*) FROM history") > 1000
    database = await Database.open(where)
    stored.append("newest")
    store_as_released(where, "newest")
    for user_id in ("0", "leaver"):
        past = await Results(database).history(user_id, 0, 99)
        assert [each.result.match_id for each in past] == stored[::-1]
    players = "SELECT user_id, match_id FROM"
    expected = f"({players} result_seats UNION {players} result_leavers) AS players"
    counts = [execute(where, f"SELECT count(*) FROM {each}") for each in ("history", expected)]
    assert counts[0] == counts[1]
    await database.close()


async def test_gateways_that_start_together_migrate_once_behind_a_pooler(postgres):
    with running(PgBouncer, postgres) as pooler:
        url = released(pooler.fresh(), 1000)
        for database in await asyncio.gather(Database.open(url), Database.open(url)):
            assert len(await Results(database).history(VETERAN, 0, 999)) >= 100
            await database.close()
        assert execute(url, "SELECT count(*) FROM pg_index WHERE NOT indisvalid") == 0


async def test_a_migration_outlasts_a_lock_and_a_limit_of_the_databases_own(postgres, monkeypatch):
    url = released(postgres.fresh(), 1000)
    postgres.ask(f"ALTER DATABASE {url.rpartition('/')[2]} SET statement_timeout = 200")
    reports, loop = asyncio.Queue(), asyncio.get_running_loop()
    monkeypatch.setattr(
        Migration,
        "report",
        lambda _, event, **__: loop.call_soon_threadsafe(reports.put_nowait, event),
    )
    backup = make_engines(url).writer
    with capture_logs(), backup.connect() as db:
        db.execution_options(limit_s=0).exec_driver_sql("LOCK result_seats IN ACCESS SHARE MODE")
        opening = asyncio.create_task(Database.open(url))
        assert "waiting for a lock" in await reports.get()
        await asyncio.to_thread(store_as_released, url, "meanwhile")
    backup.dispose()
    database = await opening
    assert await Results(database).played_in("leaver", "meanwhile")
    await database.close()
