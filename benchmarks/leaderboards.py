"""A player's rank and neighbours on a board of a million, beside one of ten thousand.

Each size has a database of its own, with two boards. On `spread` nearly every score differs. On
`wins` 60% of the players have 0 and 30% have 1. The sizes are timed in turn, call by call.
"""

import argparse
import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from harness import postgres_server, report

from tickwright.protocol import wire
from tickwright.protocol.pb.control_pb2 import SavedMatch
from tickwright.server import Leaderboard
from tickwright.store.database import Database
from tickwright.store.engines import make_engines
from tickwright.store.leaderboards import LeaderboardStore
from tickwright.store.results import Results

SMALL = 10_000
PAGE = 11
CALLS = 40
PLACES = {"first": 0, "5%": 0.05, "25%": 0.25, "50%": 0.5, "75%": 0.75, "last": 1}
BOARDS = {
    "spread": Leaderboard("spread", stat="score", keep="latest"),
    "wins": Leaderboard("wins", stat="wins", keep="sum"),
}
SCORES = {
    "spread": "n * 618041 % 1000003",
    "wins": "CASE WHEN n % 10 < 6 THEN 0 WHEN n % 10 < 9 THEN 1 ELSE 2 + n / 10 % 300 END",
}
FIRST_ID = 10**15
LEVELS = 5
"""No score here has more hexadecimal digits."""


def fill(where: str | Path, size: int) -> None:
    """Add the accounts, their entries, and the counts that `rank_counts` would have made."""
    engine = make_engines(where).writer
    is_postgres = engine.dialect.name == "postgresql"
    numbers = f"SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < {size - 1}"
    if is_postgres:
        numbers = f"SELECT generate_series(CAST(0 AS bigint), {size - 1})"
    each_number = f"WITH RECURSIVE numbers(n) AS ({numbers}) SELECT"
    user_id = f"CAST({FIRST_ID} + n AS text)"
    stripe = "CAST(user_id AS bigint) / 7 % 16" if is_postgres else "0"
    boards = " UNION ALL ".join(f"SELECT '{name}' AS board" for name in BOARDS)
    score = " ".join(f"WHEN '{name}' THEN {sql}" for name, sql in SCORES.items())
    statements = [
        "DROP INDEX ix_leaderboard_entries_ranked",
        "DROP INDEX ix_accounts_name",
        "DROP INDEX ix_accounts_newest",
        "INSERT INTO accounts"
        " (id, name, guest, generation, banned_until_ms, ban_reason, seen_at_ms)"
        f" {each_number} {user_id}, 'p' || n, false, 0, 0, '', 0 FROM numbers",
        f"INSERT INTO leaderboard_entries {each_number} {user_id}, board, 0,"
        f" CASE board {score} END, -1 - n * 7919 % 1000"
        f" FROM numbers CROSS JOIN ({boards}) AS boards",
        "CREATE INDEX ix_leaderboard_entries_ranked ON leaderboard_entries"
        " (board, period, score, tiebreak, user_id) WHERE tiebreak <> 0",
        f"INSERT INTO leaderboard_counts SELECT board, 0, 0, score, {stripe}, count(*)"
        " FROM leaderboard_entries GROUP BY 1, 4, 5 ORDER BY 1, 4, 5",
    ]
    for level in range(LEVELS):
        of_level = f"FROM leaderboard_counts WHERE board IN ({boards}) AND period = 0"
        of_level += f" AND level = {level}"
        statements += [
            f"INSERT INTO leaderboard_counts SELECT board, 0, {level + 1}, bucket / 16, stripe,"
            f" sum(entries) {of_level} AND bucket >= 16 GROUP BY 1, 4, 5 ORDER BY 1, 4, 5",
            f"INSERT INTO leaderboard_counts SELECT board, 0, -1, {level + 1}, stripe,"
            f" sum(entries) {of_level} AND bucket < 16 GROUP BY 1, 5",
        ]
    if is_postgres:
        statements = ["SET LOCAL work_mem = '256MB'", *statements, "ANALYZE"]
    with engine.connect() as db, db.execution_options(limit_s=0).begin():
        for statement in statements:
            db.execute(sa.text(statement))
    if is_postgres:  # Or autovacuum would begin while the calls are timed.
        with engine.connect() as db:
            db.execution_options(outside_transaction=True).exec_driver_sql("VACUUM")
    engine.dispose()


def player_at(db: sa.Connection, board: str, offset: int) -> tuple[str, int]:
    """The player so many places from the top, and their rank by counting."""
    entries = f"FROM leaderboard_entries WHERE board = '{board}' AND period = 0 AND tiebreak <> 0"
    order = "ORDER BY score DESC, tiebreak DESC, user_id DESC"
    user_id, score = db.exec_driver_sql(
        f"SELECT user_id, score {entries} {order} LIMIT 1 OFFSET {offset}"
    ).one()
    return user_id, 1 + db.exec_driver_sql(
        f"SELECT count(*) {entries} AND score > {score}"
    ).scalar()


async def medians_ms(calls: list[Callable[[], Awaitable[object]]]) -> list[float]:
    """The median time of each, when they are called in turn."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(CALLS):
        for call, taken in zip(calls, times, strict=True):
            began = time.perf_counter()
            await call()
            taken.append((time.perf_counter() - began) * 1000)
    return [round(statistics.median(each), 2) for each in times]


async def time_ranks(kind: str, databases: dict[int, Database]) -> float:
    """Report each board's times at each place. Returns the worst ratio."""
    ratios = []
    for board in BOARDS:
        for place, share in PLACES.items():
            calls = []
            for size, database in databases.items():
                finding = partial(player_at, board=board, offset=int(share * (size - 1)))
                user_id, rank = await database.read(finding)
                call = partial(
                    LeaderboardStore(database, BOARDS).page, board, around=user_id, limit=PAGE
                )
                page = await call()
                (own,) = (each for each in page.entries if each.user_id == user_id)
                if (own.rank, page.total, len(page.entries)) != (rank, size, PAGE):
                    raise SystemExit(f"the rank of {user_id} on {board} is {rank}, not {own.rank}")
                calls.append(call)
            small_ms, large_ms = await medians_ms(calls)
            ratios.append(round(large_ms / small_ms, 2))
            report(
                database=kind,
                board=board,
                place=place,
                small_ms=small_ms,
                large_ms=large_ms,
                ratio=ratios[-1],
            )
    return max(ratios)


async def time_writes(kind: str, size: int, database: Database) -> None:
    """Report the cost of a score from server code, and of a result with and without rewards."""
    random, numbers = Random(1), count()

    def anyone() -> str:
        return str(FIRST_ID + random.randrange(size))

    async def submit(board: str, most: int) -> None:
        store = LeaderboardStore(database, BOARDS)
        await store.submit(board, anyone(), random.randint(1, most), f"key {next(numbers)}")

    async def claimed(grants: dict[str, int]) -> wire.MatchResult:
        result = wire.MatchResult(match_id=f"match{next(numbers)}", epoch=1)
        for seat, standing in enumerate((wire.STANDING_WON, wire.STANDING_LOST)):
            score = random.randrange(10**6)
            result.seats.add(
                seat=seat, user_id=anyone(), score=score, standing=standing, grants=grants
            )
        await Results(database).claim(0, SavedMatch(match_id=result.match_id), "worker")
        return result

    plain = [await claimed({}) for _ in range(CALLS)]
    rewarded = [await claimed({"coins": 10}) for _ in range(CALLS)]
    calls = {
        "submit_spread_ms": partial(submit, "spread", 10**6),
        "submit_wins_ms": partial(submit, "wins", 1),
        "plain_result_ms": lambda: Results(database).commit(plain.pop()),
        "rewarded_result_ms": lambda: Results(database, boards=BOARDS).commit(rewarded.pop()),
    }
    times = await medians_ms(list(calls.values()))
    report(database=kind, entries=size, **dict(zip(calls, times, strict=True)))


async def measure(kind: str, places: dict[int, str | Path]) -> None:
    began = time.monotonic()
    databases = {}
    for size, where in places.items():
        await (await Database.open(where)).close()
        fill(where, size)
        databases[size] = await Database.open(where)
    fill_s = round(time.monotonic() - began)
    worst = await time_ranks(kind, databases)
    for size, database in databases.items():
        await time_writes(kind, size, database)
        await database.close()
    report(database=kind, sizes=list(places), fill_s=fill_s, worst_ratio=worst)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="Of the large boards.")
    parser.add_argument("--database", choices=["sqlite", "postgres"], help="By default, both.")
    arguments = parser.parse_args()
    if arguments.size <= SMALL:
        parser.error(f"--size should be over {SMALL}")
    for kind in [arguments.database] if arguments.database else ["sqlite", "postgres"]:
        with ExitStack() as stack:
            if kind == "sqlite":
                folder = Path(stack.enter_context(TemporaryDirectory()))
                small, large = folder / "small.db", folder / "large.db"
            else:
                small, large = stack.enter_context(postgres_server("small", "large"))
            asyncio.run(measure(kind, {SMALL: small, arguments.size: large}))


if __name__ == "__main__":
    main()
