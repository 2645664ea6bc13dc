"""Documents, exports and deletions behave alike on SQLite and on PostgreSQL."""

import asyncio
import json
import time

import pytest

from tests.support.play import refused
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import GLOBAL, DocumentLimits
from tickwright.protocol.pb.control_pb2 import SavedMatch
from tickwright.store import account_deletion, account_export
from tickwright.store.account_deletion import AccountDeletion
from tickwright.store.account_export import AccountExport
from tickwright.store.account_tables import ACCOUNT_TABLES, RESULT_TABLES
from tickwright.store.accounts import FOR_EVER_MS, Accounts, Credential, lock_accounts
from tickwright.store.board_rules import Leaderboard
from tickwright.store.database import Database
from tickwright.store.documents import Documents, Write, readable
from tickwright.store.key_rules import KeyRule, KeyRules
from tickwright.store.leaderboards import LeaderboardStore
from tickwright.store.results import Results
from tickwright.store.sql_tables import kept_seats, logins, metadata
from tickwright.store.wallets import WalletStore


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def where(request, tmp_path_factory):
    if request.param == "sqlite":
        return tmp_path_factory.mktemp("player_data") / "db"
    return request.getfixturevalue("postgres").fresh()


@pytest.fixture
async def database(where):
    """The tests share one of each kind, since emptying it is quicker than migrating another."""

    def empty(db):
        for table in reversed(metadata.sorted_tables):
            if table.name != "lobby_term":
                db.execute(table.delete())

    opened = await Database.open(where)
    await opened.transact(empty)
    yield opened
    await opened.close()


def writer(documents, owner, **options):
    return lambda *writes: documents.write(owner, documents.check_all(writes), **options)


async def test_values_versions_and_pages(database):
    documents = Documents(database, DocumentLimits())
    ada = (await Accounts(database).create("ada")).id
    write = writer(documents, ada)
    awkward = {"\0": ["a\0b", "🎮\u2028", 2**53 - 1, 1 - 2**53, 0.1, 5e-324, True, None, {}]}
    await write(Write("odd", awkward))
    assert json.loads((await documents.get(ada, "odd")).value) == awkward
    endless = []
    endless.append(endless)
    for value in (float("nan"), 2**53, 10**5000, "\ud800", {1: 2}, b"", endless):
        with refused(wire.INVALID_ARGUMENT, "value"):
            await write(Write("odd", value))

    versions = []
    for _ in range(2):
        (made,) = await write(Write("k", 0, version=0))
        (changed,) = await write(Write("k", 1, version=made.version))
        for stale in (0, *versions, made.version):
            with refused(wire.CONFLICT, f"version: k is at version {changed.version}"):
                await write(Write("odd", delete=True), Write("k", 2, version=stale))
        await write(Write("k", delete=True, version=changed.version))
        versions += [made.version, changed.version]
    assert versions == [1, 2, 3, 4]
    assert await documents.get(ada, "odd"), "a refused transaction changes nothing"
    for nobody in ("0" * 16, "\0", "\ud800", "x" * 99):
        assert await documents.get(nobody, "k") is None
        with refused(wire.NOT_FOUND):
            await writer(documents, nobody)(Write("k", 1))

    keys = ["a-b", "a/B", "a/a", "a/b", "a_b", "ab"]
    await write(*(Write(each, "x" * 30_000) for each in reversed(keys)))
    first = await documents.page(ada, "a", "", 100)
    second = await documents.page(ada, "a", first.next, 100)
    assert [[d.key for d in each.documents] for each in (first, second)] == [keys[:5], keys[5:]]
    assert second.next == ""
    rules = KeyRules([KeyRule("a/*", "owner"), KeyRule("a/a"), KeyRule("a_*", "anyone")])
    for is_owner, shown in ((True, ["a/B", "a/b", "a_b"]), (False, ["a_b"])):
        page = await documents.page(ada, "", "", len(shown), readable(rules, is_owner=is_owner))
        assert ([each.key for each in page.documents], page.next) == (shown, "")


async def test_quotas_and_conditions_hold_under_concurrent_writes(database):
    documents = Documents(database, DocumentLimits(max_documents=3, max_storage_bytes=100))
    ada = (await Accounts(database).create("ada")).id

    async def outcomes(attempts):
        done = await asyncio.gather(*attempts, return_exceptions=True)
        return sorted(
            it.code_name if isinstance(it, TickwrightError) else type(it).__name__ for it in done
        )

    for owner in (ada, GLOBAL):
        write = writer(documents, owner)
        once = await outcomes(write(Write("once", n, version=0)) for n in range(6))
        assert once == ["CONFLICT"] * 5 + ["list"]
        many = await outcomes(write(Write(f"k{n}", n)) for n in range(6))
        assert many == ["QUOTA_EXCEEDED"] * 4 + ["list"] * 2
    as_player = writer(documents, ada, by_player=True)
    await as_player(Write("mine", "x" * 94))
    with refused(wire.QUOTA_EXCEEDED, "value: that would make 101 bytes"):
        await as_player(Write("mine", "x" * 95))
    lowered = Documents(database, DocumentLimits(max_storage_bytes=10))
    await writer(lowered, ada, by_player=True)(Write("mine", "x" * 50))
    await as_player(Write("mine", delete=True), Write("ours", "x" * 94))


async def test_starting_data_comes_and_goes_with_its_account(database):
    accounts, wallets = Accounts(database), WalletStore(database)
    for user_id in ("winner", "loser"):
        opening = wallets.prepare_opening(user_id, {"coins": 5})
        await accounts.create("Ada", Credential("device", "same"), user_id, opening)
    assert await wallets.balances("winner") == {"coins": 5}
    await AccountDeletion(database).discard("winner")
    assert await tables_with(database, "winner", "loser") == set()


async def test_an_expired_guest_is_kept_only_if_they_may_have_paid(database):
    accounts, wallets = Accounts(database), WalletStore(database)
    guests = {}
    for name in ("winner", "trader", "buyer", "helped"):
        opening = wallets.prepare_opening(name, {"coins": 5})
        guests[name] = await accounts.create(name, None, name, opening)
    await (await begin_match(database, "m", guests["winner"]))()
    for user_id, source, amounts in (
        ("trader", "server", {"coins": -5, "gems": 1}),
        ("buyer", "server", {"gems": 500}),
        ("helped", "operator", {"coins": 1}),
    ):
        await wallets.change(user_id, amounts, source=source, key="order", reason="")
    for expected in (2, 0):
        assert await AccountDeletion(database).forget_guests(database.now_ms() + 1) == expected
    assert (await accounts.names(list(guests))).keys() == {"buyer", "helped"}
    assert await wallets.balances("buyer") == {"coins": 5, "gems": 500}


@pytest.mark.parametrize("where", ["postgres"], indirect=True)
async def test_a_change_of_password_does_not_deadlock_with_a_deletion(database):
    accounts, password = Accounts(database), Credential("password", "ada", "a-hash")
    ada = await accounts.create("Ada", password)
    loop = asyncio.get_running_loop()

    def delete_logins_once_the_change_waits(db):
        lock_accounts(db, [ada.id])
        change = asyncio.run_coroutine_threadsafe(accounts.change_password(password, "new"), loop)
        while not (change.done() or db.exec_driver_sql(WAITING_LOCKS).first()):
            time.sleep(0.01)
        db.execute(logins.delete())
        return change

    change = await database.transact(delete_logins_once_the_change_waits)
    assert await asyncio.wrap_future(change) is None


WAITING_LOCKS = "SELECT 1 FROM pg_locks WHERE NOT granted"
BOARDS = {"best": Leaderboard("best")}


def test_every_table_that_names_a_user_takes_part_in_deletion():
    naming = {t.name for t in metadata.tables.values() if any("user" in c.name for c in t.columns)}
    listed = {each.table.name for each in (*ACCOUNT_TABLES, *RESULT_TABLES)}
    by_hand = {"logins", "result_seats"}
    of_deletion_itself = {"account_changes", "banned_logins", "deleted_accounts", "erasures"}
    assert naming == listed | by_hand | of_deletion_itself, "add it to ACCOUNT_TABLES"
    elsewhere_in_an_export = {"documents", "document_totals", "ratings"}
    assert {
        each.table.name for each in ACCOUNT_TABLES if not each.section
    } == elsewhere_in_an_export


async def begin_match(database, match_id, *players):
    """Returns what stores its result, in which the last of three players has lost their seat."""
    results = Results(database)
    members = [wire.Member(user_id=it.id, name=it.name, seat=n) for n, it in enumerate(players)]
    await results.claim(0, SavedMatch(match_id=match_id, members=members, rated=True), "w")
    result = wire.MatchResult(match_id=match_id, epoch=1, ending=wire.ENDING_FINISHED)
    for each in members[:2]:
        result.seats.add(seat=each.seat, user_id=each.user_id, name=each.name, grants={"coins": 1})

    async def end():
        await results.commit(result)
        await results.retire(match_id)

    return end


async def tables_with(database, *words):
    def work(db):
        rows = {name: str(db.execute(it.select()).all()) for name, it in metadata.tables.items()}
        return {name for name, text in rows.items() if any(each in text for each in words)}

    return await database.read(work)


async def test_an_export_has_everything_and_a_deletion_leaves_only_the_id(database, monkeypatch):
    monkeypatch.setattr(account_deletion, "ERASE_ROWS", 2)
    monkeypatch.setattr(account_export, "PART_ROWS", 2)
    monkeypatch.setattr(account_export, "PART_MATCHES", 2)
    accounts, deletion = Accounts(database), AccountDeletion(database)
    documents, boards = Documents(database, DocumentLimits()), LeaderboardStore(database, BOARDS)
    password = Credential("password", "lovelace", "a-hash")
    ada = await accounts.create("Countess", password)
    bo = await accounts.create("Bo", Credential("device", "bo"))
    guest = await accounts.create("Guest")
    for number, players in enumerate([(ada, bo), (guest, ada), (bo, guest, ada)]):
        await (await begin_match(database, f"m{number}", *players))()
    for each in (ada, bo, guest):
        await writer(documents, each.id)(*(Write(f"k{n}", each.name) for n in range(5)))
        for key in "abc":
            await boards.submit("best", each.id, 7, key)
            await WalletStore(database).change(
                each.id, {key: 1}, source="match", key=key, reason=""
            )
    seats = [{"user_id": each.id, "match_id": "asleep"} for each in (ada, bo, guest)]
    await database.transact(lambda db: db.execute(kept_seats.insert(), seats))
    everywhere = {each.table.name for each in (*ACCOUNT_TABLES, *RESULT_TABLES)}
    assert await tables_with(database, ada.id) > everywhere, "this test should fill each table"

    async def export(user_id):
        parts = [await AccountExport(database).part(user_id, "")]
        while parts[-1].next:
            parts.append(await AccountExport(database).part(user_id, parts[-1].next))
        whole = json.loads("".join(each.text for each in parts))
        return whole | {"exported_at_ms": 0}

    own, others = await export(ada.id), await export(bo.id)
    assert {name: len(rows) for name, rows in own.items() if isinstance(rows, list)} == {
        "ratings": 1,
        "matches": 3,
        "documents": 5,
        "leaderboards": 2,  # Its rating is an entry too.
        "leaderboard_submissions": 3,
        "wallet": 4,
        "ledger": 5,
        "sleeping_matches": 1,
    }
    assert [bool(each["seat"]) for each in own["matches"]] == [False, True, True]
    assert own["logins"]["username"] == "lovelace" and "a-hash" not in str(own)
    for place in (
        ["ledger", "1"],
        ["ledger", 1 << 63],
        ["wallet", "\0"],
        ["wallet", "\ud800"],
        [[]],
    ):
        with refused(wire.INVALID_ARGUMENT, "after: "):
            await AccountExport(database).part(ada.id, json.dumps(place).encode().hex())

    running = [await begin_match(database, "seated", ada, guest)]
    running.append(await begin_match(database, "left", guest, await accounts.create("Cy"), ada))
    await accounts.ban(ada.id, FOR_EVER_MS, "why")
    for code, generation in ((wire.BAD_TOKEN, 1), (wire.BANNED, 0)):
        with refused(code):
            await deletion.delete(ada.id, generation=generation)
    await asyncio.gather(deletion.delete(ada.id), running[0]())
    assert (await documents.page(ada.id, "", "", 9)).documents == []
    assert await deletion.ban_on(password) == FOR_EVER_MS
    await deletion.finish_erasures()
    await running[1]()
    assert await tables_with(database, "Countess", "lovelace", "a-hash") == set()
    remembered = {"account_changes", "banned_logins", "deleted_accounts"}
    assert await tables_with(database, ada.id) == remembered

    assert await deletion.forget_guests(database.now_ms() + 1) == 2
    await deletion.finish_erasures()
    assert await tables_with(database, guest.id) == {"result_seats", "history"}
    assert await export(bo.id) == others
    page = await boards.page("best")
    assert ([(each.rank, each.name) for each in page.entries], page.total) == ([(1, "Bo")], 1)
