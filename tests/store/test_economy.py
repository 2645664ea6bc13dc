"""Wallets, leaderboards and a result's rewards, on SQLite and on PostgreSQL."""

import asyncio
import json
from datetime import UTC, datetime
from random import Random
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from structlog.testing import capture_logs

from benchmarks import large_database as released
from tests.support.play import refused
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.control_pb2 import SavedMatch
from tickwright.server import Leaderboard
from tickwright.store import leaderboards as leaderboards_module
from tickwright.store import wallets as wallets_module
from tickwright.store.account_deletion import AccountDeletion
from tickwright.store.accounts import FOR_EVER_MS, Accounts
from tickwright.store.board_entries import post_values
from tickwright.store.database import Database
from tickwright.store.leaderboards import LeaderboardStore
from tickwright.store.results import Results, Verdict, describe
from tickwright.store.sql_tables import accounts, leaderboard_counts, metadata
from tickwright.store.wallets import WalletStore

MOST = 2**53 - 1
USERS = [f"u{number:02}" for number in range(30)]
DAY_S = 86_400


def moment(*date):
    return datetime(*date, tzinfo=UTC).timestamp()


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def where(request, tmp_path_factory):
    if request.param == "sqlite":
        return tmp_path_factory.mktemp("economy") / "db"
    return request.getfixturevalue("postgres").fresh()


@pytest.fixture
async def stores(where):
    """A gateway's stores, and `stores.rival` for another's. Only the accounts of USERS exist."""
    clock, boards = SimpleNamespace(now=moment(2028, 2, 28, 12)), {}

    def stores_on(database):
        return SimpleNamespace(
            database=database,
            accounts=Accounts(database),
            wallets=WalletStore(database),
            boards=LeaderboardStore(database, boards),
            results=Results(database, boards=boards),
            declare=lambda name, **rules: boards.update({name: Leaderboard(name, **rules)}),
            clock=clock,
        )

    def reset(db):
        for table in reversed(metadata.sorted_tables):
            if table.name != "lobby_term":
                db.execute(table.delete())
        usual = {"guest": False, "generation": 0, "banned_until_ms": 0, "ban_reason": ""}
        rows = [{"id": each, "name": each.upper(), "seen_at_ms": 0, **usual} for each in USERS]
        db.execute(accounts.insert(), rows)

    ours = stores_on(await Database.open(where, lambda: clock.now))
    ours.rival = stores_on(Database(where, lambda: clock.now))
    await ours.database.transact(reset)
    yield ours
    await ours.rival.database.close()
    await ours.database.close()


def change(stores, key, user="u00", **amounts):
    return stores.wallets.change(user, amounts, source="server", key=key, reason="why")


def seat(number, user, standing=wire.STANDING_LOST, **fields):
    won = standing == wire.STANDING_WON
    return wire.SeatResult(seat=number, user_id=user, standing=standing, won=won, **fields)


async def play(stores, match_id, *seats, game="g", ending=wire.ENDING_FINISHED, **start):
    members = [wire.Member(seat=each.seat, user_id=each.user_id, bot=each.bot) for each in seats]
    settings = wire.RoomSettings(game=game)
    record = SavedMatch(match_id=match_id, settings=settings, members=members, **start)
    await stores.results.claim(0, record, "w")
    result = wire.MatchResult(match_id=match_id, epoch=1, seats=seats, ending=ending)
    assert await stores.results.commit(result) is Verdict.STORED
    return result


async def table(stores, name, **options):
    page = await stores.boards.page(name, **options)
    return [(each.rank, each.user_id, each.score) for each in page.entries]


async def test_a_change_is_all_or_nothing_and_its_key_applies_once(stores):
    first = await change(stores, "gift", coins=100, gems=1)
    with refused(wire.INSUFFICIENT_FUNDS, "not enough gems: it takes 2, and the balance is 1"):
        await change(stores, "pack", coins=-10, gems=-2)
    with refused(wire.WALLET_FULL, "coins"):
        await change(stores, "pack", coins=MOST - 99, gems=-1)
    await change(stores, "pack", coins=MOST - 100, gems=-1)
    assert await change(stores.rival, "gift", gems=1, coins=100) == first
    with refused(wire.KEY_REUSED, "'gift'"):
        await change(stores, "gift", coins=100)
    await change(stores, "gift", "u01", coins=1)
    assert await stores.wallets.balances("u00") == {"coins": MOST, "gems": 0}
    newest = await stores.wallets.ledger("u00", limit=1)
    oldest = await stores.wallets.ledger("u00", newest.next, 1)
    assert (list(oldest.entries), oldest.next) == ([first], "")
    (entry,) = newest.entries
    assert (entry.key, entry.reason, entry.balances) == ("pack", "why", {"coins": MOST, "gems": 0})


async def test_a_wallet_names_the_argument_that_it_refuses(stores):
    for amounts in ({}, {"Coins": 1}, {"c": 1.0}, {"c": True}, {"c": MOST + 1}, {1: 1}, [1]):
        with refused(wire.INVALID_ARGUMENT, "amounts"):
            await stores.wallets.change("u00", amounts, source="server", key="k", reason="")
    for key in ("", "k" * 129, "a\0b", "\ud800", 7):
        with refused(wire.INVALID_ARGUMENT, "key"):
            await change(stores, key, coins=1)
    for field, value in (("after", "x"), ("after", "9" * 30), ("limit", 101)):
        with refused(wire.INVALID_ARGUMENT, field):
            await stores.wallets.ledger("u00", **{field: value})
    for call in (stores.wallets.balances, stores.wallets.ledger):
        with refused(wire.NOT_FOUND, "no account"):
            await call("nobody")
    with refused(wire.NOT_FOUND, "no account"):
        await change(stores, "k", "nobody", coins=1)


async def test_two_gateways_spending_at_once_cannot_overdraw_or_apply_a_key_twice(stores):
    await change(stores, "gift", coins=50, gems=50)
    spends = [
        change(each, f"order {n}", coins=-10, gems=-5)
        for n in range(12)
        for each in (stores, stores.rival)
    ]
    answers = await asyncio.gather(*spends, return_exceptions=True)
    paid = [each for each in answers if not isinstance(each, Exception)]
    assert {each.code for each in answers if each not in paid} == {wire.INSUFFICIENT_FUNDS}
    assert sorted(each.balances["coins"] for each in paid) == sorted([0, 10, 20, 30, 40] * 2)
    assert await stores.wallets.balances("u00") == {"coins": 0, "gems": 25}


@pytest.mark.parametrize(
    ("where", "keep", "lower"),
    [  # Each database is read in both directions. What is kept does not depend on the database.
        ("sqlite", "best", True),
        ("sqlite", "sum", False),
        ("postgres", "best", True),
        ("postgres", "latest", False),
    ],
    indirect=["where"],
)
async def test_ranks_are_those_of_a_sorted_list(stores, keep, lower):
    stores.declare("b", keep=keep, lower_is_better=lower)
    random, scores, reached = Random(keep), {}, {}
    combine = {"best": min, "sum": lambda a, b: a + b, "latest": lambda a, b: b}[keep]
    edges = [-MOST, -257, -256, -17, -16, -1, 0, 0, 0, 1, 1, 15, 16, 255, 256, MOST]
    for step in range(75):
        stores.clock.now += 1
        user = random.choice(USERS)
        if random.random() < 0.1:
            assert await stores.boards.remove(user) == (scores.pop(user, None) is not None)
            continue
        value = random.choice([random.choice(edges), random.randint(-40, 5000)])
        await stores.boards.submit("b", user, value, f"key {step}")
        new = max(-MOST, min(combine(scores[user], value), MOST)) if user in scores else value
        if new != scores.get(user):
            scores[user], reached[user] = new, step
    badness = {user: score if lower else -score for user, score in scores.items()}
    expected = [
        (1 + sum(other < badness[user] for other in badness.values()), user, scores[user])
        for user in sorted(scores, key=lambda user: (badness[user], reached[user]))
    ]
    assert len({rank for rank, *_ in expected}) < len(expected), "the sample should have ties"
    paged, after = [], ""
    while not paged or after:
        page = await stores.boards.page("b", limit=4, after=after)
        paged += [(each.rank, each.user_id, each.score) for each in page.entries]
        after = page.next
    assert (paged, page.total) == (expected, len(expected))
    for place, (_, user, _) in enumerate(expected):
        first = max(0, min(place - 1, len(expected) - 3))
        assert await table(stores, "b", around=user, limit=3) == expected[first : first + 3]


async def test_a_submission_applies_once_and_shows_the_current_name(stores):
    stores.declare("xp", keep="sum")
    submit = stores.boards.submit
    assert [await submit("xp", "u00", 5, key) for key in "aab"] == [True, False, True]
    await stores.accounts.rename("u00", "<b>Zoë")
    (entry,) = (await stores.boards.page("xp")).entries
    assert (entry.name, entry.score, entry.at_ms) == ("<b>Zoë", 10, stores.clock.now * 1000)
    absent = await stores.boards.page("xp", around="u01")
    assert (list(absent.entries), absent.total) == ([], 1)
    await stores.accounts.ban("u00", FOR_EVER_MS, "")
    assert not await submit("xp", "u00", 5, "c")
    for code, words, call in [
        (wire.KEY_REUSED, "value 5", submit("xp", "u00", 6, "a")),
        (wire.INVALID_ARGUMENT, "key", submit("xp", "u00", 6)),
        (wire.INVALID_ARGUMENT, "value", submit("xp", "u00", MOST + 1, "d")),
        (wire.NOT_FOUND, "no account", submit("xp", "nobody", 6, "d")),
        (wire.NOT_FOUND, "no leaderboard", stores.boards.page("xq")),
        (wire.INVALID_ARGUMENT, "after", stores.boards.page("xp", after="0/1/1/\0")),
        (wire.INVALID_ARGUMENT, "after", stores.boards.page("xp", after="9/1/1/u00")),
        (wire.INVALID_ARGUMENT, "around", stores.boards.page("xp", around="\0")),
        (wire.INVALID_ARGUMENT, "periods_ago", stores.boards.page("xp", periods_ago=1)),
    ]:
        with refused(code, words):
            await call
    assert await table(stores, "xp") == [(1, "u00", 10)]


async def test_periods_turn_at_midnight_utc_and_old_ones_are_deleted(stores, monkeypatch):
    monkeypatch.setattr(leaderboards_module, "BATCH_ROWS", 2)
    spans = {
        "day": [moment(2028, 2, 28), moment(2028, 2, 29)],
        "week": [moment(2028, 2, 28), moment(2028, 3, 6)],
        "month": [moment(2028, 2, 1), moment(2028, 3, 1)],
    }
    for period, span in spans.items():
        stores.declare(period, period=period, past_periods=1)
        for user in USERS[:3]:
            await stores.boards.submit(period, user, 300, "key")
        page = await stores.boards.page(period)
        assert [page.starts_at_ms / 1000, page.ends_at_ms / 1000] == span
    first_page = await stores.boards.page("day", limit=2)
    stores.clock.now = moment(2028, 2, 29)
    assert (await table(stores, "day"), len(await table(stores, "day", periods_ago=1))) == ([], 3)
    assert len(await table(stores, "day", after=first_page.next)) == 1
    assert await stores.boards.prune() == 0
    stores.clock.now += DAY_S
    with refused(wire.INVALID_ARGUMENT, "after"):
        await stores.boards.page("day", after=first_page.next)
    assert await stores.boards.prune() == 3
    assert await stores.boards.remove("u00", "month", 1) == 1
    assert len(await table(stores, "month", periods_ago=1)) == 2
    assert not await stores.boards.submit("week", "u00", 300, "key")
    stores.clock.now += 31 * DAY_S
    assert await stores.boards.prune() == 5
    counts = sa.select(leaderboard_counts)
    assert await stores.database.read(lambda db: db.execute(counts).all()) == []
    assert await stores.boards.submit("week", "u00", 300, "key")


async def test_a_result_pays_and_ranks_each_player_once(stores):
    stores.declare("wins", stat="wins", keep="sum")
    stores.declare("fewest", stat="score", lower_is_better=True)
    stores.declare("kills", stat="kills")
    stores.declare("other_game", stat="kills", game="h")
    stores.declare("queued", stat="matches", keep="sum", from_matches="not_private")
    stores.declare("ladder", ratings="g")
    await change(stores, "m", "u01", coins=3)
    await stores.accounts.ban("u03", FOR_EVER_MS, "")
    prize = {"grants": {"coins": 10}, "stats": {"kills": 4}}
    seats = [
        seat(0, "u00", wire.STANDING_WON, score=9, **prize),
        seat(1, "u01", score=7, grants={"coins": -5}),
        seat(2, "u02", wire.STANDING_LEFT, **prize),
        seat(3, "u03", wire.STANDING_LEFT, **prize),
        seat(4, "u04", bot=True, **prize),
        seat(5, "deleted", **prize),
    ]
    result = await play(stores, "m", *seats, origin=wire.ORIGIN_PRIVATE)
    assert await stores.rival.results.commit(result) is Verdict.REPEATED
    await play(stores, "cut", *seats, ending=wire.ENDING_STOPPED)
    coins = [(await stores.wallets.balances(user))["coins"] for user in USERS[:5]]
    assert coins == [10, 0, 10, 10, 0]
    taken = (await stores.wallets.ledger("u01")).entries[0]
    assert (taken.source, taken.key, taken.reason, taken.amounts) == (
        "match",
        "m",
        "g",
        {"coins": -3},
    )
    assert sorted(await table(stores, "wins")) == [(1, "u00", 1), (2, "u01", 0), (2, "u02", 0)]
    assert await table(stores, "fewest") == [(1, "u01", 7), (2, "u00", 9)]
    assert sorted(await table(stores, "kills")) == [(1, "u00", 4), (1, "u02", 4)]
    assert [await table(stores, name) for name in ("other_game", "queued", "ladder")] == [[]] * 3
    (past,) = await stores.results.past(["m"])
    described = json.loads(json.dumps(describe(past)))
    assert (past.result, described["origin"], described["rated"]) == (result, "private", False)
    assert prize.items() <= described["seats"][0].items()

    for match_id in ("first", "second"):
        await play(stores, match_id, *seats[:2], origin=wire.ORIGIN_MATCHMADE, rated=True)
    ratings = [(await stores.results.ratings(user))[0].rating for user in USERS[:2]]
    assert await table(stores, "ladder") == [(1, "u00", ratings[0]), (2, "u01", ratings[1])]
    assert sorted(await table(stores, "queued")) == [(1, "u00", 2), (1, "u01", 2)]
    with refused(wire.NOT_ALLOWED, "ratings"):
        await stores.boards.submit("ladder", "u00", 1)


async def test_a_full_wallet_or_board_never_keeps_a_result_from_being_stored(stores, monkeypatch):
    monkeypatch.setattr(wallets_module, "MAX_CURRENCIES", 2)
    stores.declare("total", stat="score", keep="sum")
    await change(stores, "gift", coins=MOST - 1)
    with capture_logs() as logs:
        for match_id in ("first", "second"):
            grants = {"coins": MOST, "gems": 1, "tokens": 1}
            await play(stores, match_id, seat(0, "u00", score=2**63 - 1, grants=grants))
    assert [each["match"] for each in logs] == ["first", "second"]
    assert await stores.wallets.balances("u00") == {"coins": MOST, "gems": 2}
    assert await table(stores, "total") == [(1, "u00", MOST)]
    with refused(wire.WALLET_FULL, "2 currencies"):
        await change(stores, "more", tokens=1)


async def test_results_spending_and_removals_side_by_side_neither_deadlock_nor_miscount(stores):
    stores.declare("wins", stat="wins", keep="sum")
    stores.declare("latest", stat="score", keep="latest")
    random, work = Random(1), []

    async def spend(gateway, user, key):
        try:
            return (await change(gateway, key, user, coins=-1)).amounts["coins"]
        except TickwrightError as error:
            assert error.code == wire.INSUFFICIENT_FUNDS

    for number in range(20):
        gateway, players = random.choice([stores, stores.rival]), random.sample(USERS[:12], 3)
        seats = [
            seat(
                n,
                user,
                wire.STANDING_WON + (n > 0),
                score=random.randrange(40),
                grants={"coins": 1},
            )
            for n, user in enumerate(players)
        ]
        work.append(play(gateway, f"m{number}", *seats, rated=True))
        work.append(spend(gateway, players[0], f"s{number}"))
        work.append(gateway.boards.remove(players[1], "latest"))
    spent = (await asyncio.gather(*work))[1::3].count(-1)
    assert (
        sum([(await stores.wallets.balances(user))["coins"] for user in USERS[:12]]) == 60 - spent
    )
    assert sum(score for *_, score in await table(stores, "wins")) == 20
    for name in ("wins", "latest"):
        rows = await table(stores, name)
        assert (await stores.boards.page(name)).total == len(rows)
        for _, user, score in rows:
            rank = 1 + sum(other > score for *_, other in rows)
            assert await table(stores, name, around=user, limit=1) == [(rank, user, score)]


async def test_deleting_an_account_erases_its_wallet_and_counts_its_entries_out(stores):
    stores.declare("xp", keep="sum")
    for user, score in (("u00", 300), ("u01", 200)):
        await change(stores, "gift", user, coins=1)
        await stores.boards.submit("xp", user, score, "key")
    await AccountDeletion(stores.database).delete("u00")
    await play(stores, "later", seat(0, "u00", grants={"coins": 1}), seat(1, "u02"), rated=True)
    assert await table(stores, "xp") == [(1, "u01", 200)]
    for name in ("wallet_balances", "wallet_ledger", "leaderboard_entries", "leaderboard_keys"):
        owners = sa.select(metadata.tables[name].c.user_id)
        found = await stores.database.read(lambda db, owners=owners: set(db.scalars(owners)))
        assert found - {"u02"} == {"u01"}


@pytest.mark.parametrize("where", ["postgres"], indirect=True)
async def test_a_score_is_not_held_up_by_another_players_equal_one(stores):
    stores.declare("wins", keep="sum")
    loop = asyncio.get_running_loop()

    def post_and_stay_open(db):
        post_values(db, [(Leaderboard("wins"), {"u00": 1})], 1)
        others = stores.rival.boards.submit("wins", "u01", 1, "key")
        return asyncio.run_coroutine_threadsafe(others, loop).result(4)

    assert await stores.database.transact(post_and_stay_open)
    assert await table(stores, "wins") == [(1, "u00", 1), (1, "u01", 1)]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_the_ratings_of_a_released_database_become_a_board(kind, request, tmp_path):
    where = tmp_path / "db" if kind == "sqlite" else request.getfixturevalue("postgres").fresh()
    released.create(where)
    released.fill(where, 500)
    best, worst = released.id_of(7), released.id_of(8)
    earlier = Database(where)
    for user, mu in ((best, 31.26), (worst, -2)):
        rerating = sa.text(f"UPDATE ratings SET mu = {mu} WHERE user_id = '{user}'")
        await earlier.transact(lambda db, rerating=rerating: db.execute(rerating))
    await earlier.close()
    database = await Database.open(where)
    stores = SimpleNamespace(
        boards=LeaderboardStore(database, {"ladder": Leaderboard("ladder", ratings="swarm")})
    )
    assert await table(stores, "ladder", limit=1) == [(1, best, 1250)]
    assert await table(stores, "ladder", around=worst, limit=1) == [(500, worst, -80)]
    assert await stores.boards.remove(best) == 1
    assert await table(stores, "ladder", around=worst, limit=1) == [(499, worst, -80)]
    await database.close()
