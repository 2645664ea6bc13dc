"""Leaderboards: reading them, scores from server code, removals and retention."""

from collections.abc import Mapping

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.store.accounts import lock_accounts, no_such_account
from tickwright.store.board_entries import delete_entries, post_values, unbanned
from tickwright.store.board_pages import PageReader, parse_cursor
from tickwright.store.board_rules import (
    Leaderboard,
    Period,
    board_info,
    period_at,
    readable_periods,
    stored_name,
)
from tickwright.store.database import Database
from tickwright.store.economy_checks import (
    MAX_KEY_CHARS,
    check_integer,
    check_text,
    check_user_id,
    page_size,
)
from tickwright.store.sql_tables import IS_RANKED
from tickwright.store.sql_tables import leaderboard_entries as entries
from tickwright.store.sql_tables import leaderboard_keys as keys
from tickwright.store.workloads import Workload

KEY_LIFE_MS = 30 * 86_400_000
BATCH_ROWS = 100
"""How many rows retention deletes in one transaction."""


class LeaderboardStore:
    """Reads and changes the declared leaderboards.

    Each method raises TickwrightError for a bad argument, and StoreError for an outage.
    """

    def __init__(self, database: Database, boards: Mapping[str, Leaderboard]) -> None:
        """`boards` has the declared leaderboards, by name. More may be added to it later."""
        self._database = database
        self._boards = boards

    def rules(self) -> list[Leaderboard]:
        """Every board, in order of name."""
        return [self._boards[name] for name in sorted(self._boards)]

    def declared(self) -> list[wire.LeaderboardInfo]:
        """What players are told of every board, in order of name."""
        return [board_info(each) for each in self.rules()]

    async def page(
        self, name: str, *, periods_ago: int = 0, limit: int = 0, after: str = "", around: str = ""
    ) -> wire.LeaderboardPage:
        """The top of a board, the entries `after` an earlier page, or those `around` a user."""
        board = self._board(name)
        size = page_size(limit)
        period = self._period(board, periods_ago)
        place = None
        if after and around:
            raise TickwrightError(wire.INVALID_ARGUMENT, "give `after` or `around`, not both")
        if around:
            check_user_id(around, "around")
        elif after:
            ends_at_ms, place = parse_cursor(after)
            period = self._period_ending(board, ends_at_ms)

        def work(db: sa.Connection) -> wire.LeaderboardPage:
            reader = PageReader(db, board, period)
            return reader.around(around, size) if around else reader.following(place, size)

        return await self._database.read(work, Workload.PLAYER_DATA)

    async def submit(self, name: str, user_id: str, value: int, key: str = "") -> bool:
        """Give a board a value for a user. Returns False for a repeated key or a banned user."""
        board = self._board(name)
        if board.ratings:
            why = f"the leaderboard {name!r} shows ratings, which only matches change"
            raise TickwrightError(wire.NOT_ALLOWED, why)
        check_user_id(user_id)
        check_integer(value, "value")
        check_text(key, "key", 0, MAX_KEY_CHARS)
        if board.keep == "sum" and not key:
            why = (
                f"key: the leaderboard {name!r} keeps a sum, so a retry without one would add twice"
            )
            raise TickwrightError(wire.INVALID_ARGUMENT, why)

        def work(db: sa.Connection) -> bool:
            now_ms = self._database.now_ms()
            if not lock_accounts(db, [user_id]):
                raise no_such_account(user_id)
            if key and not _note_key(db, name, user_id, key, value, now_ms):
                return False
            if not unbanned(db, [user_id], now_ms):
                return False
            post_values(db, [(board, {user_id: value})], now_ms)
            return True

        return await self._database.transact(work, Workload.PLAYER_DATA)

    async def remove(self, user_id: str, name: str = "", periods_ago: int | None = None) -> int:
        """Delete a user's entries: all, one board's, or one period's. Returns how many."""
        check_user_id(user_id)
        query = entries.select().where(entries.c.user_id == user_id)
        if name:
            board = self._board(name)
            query = query.where(entries.c.board == stored_name(board))
            if periods_ago is not None:
                query = query.where(entries.c.period == self._period(board, periods_ago).ends_at_ms)
        elif periods_ago is not None:
            raise TickwrightError(wire.INVALID_ARGUMENT, "periods_ago: it needs a leaderboard too")

        def work(db: sa.Connection) -> int:
            exists = lock_accounts(db, [user_id])
            deleted = delete_entries(db, db.execute(query).all())
            if not (exists or deleted):
                raise no_such_account(user_id)
            return deleted

        return await self._database.transact(work, Workload.PLAYER_DATA)

    async def prune(self) -> int:
        """Delete old keys, and periods that are no longer kept. Returns how many entries went.

        A board that is not declared is left alone, so a mistake in the settings loses nothing.
        """
        now_ms = self._database.now_ms()
        await self._prune_keys(now_ms - KEY_LIFE_MS)
        deleted = 0
        for board in list(self._boards.values()):
            if board.period != "all_time":
                oldest = period_at(board, now_ms, board.past_periods)
                deleted += await self._prune_entries(board.name, oldest.starts_at_ms)
        return deleted

    async def _prune_entries(self, name: str, ended_by_ms: int) -> int:
        order = (entries.c.period, entries.c.score, entries.c.tiebreak)
        query = entries.select().where(
            IS_RANKED, entries.c.board == name, entries.c.period <= ended_by_ms
        )
        query = query.order_by(*order).limit(BATCH_ROWS).with_for_update(skip_locked=True)
        # PostgreSQL's index keeps deleted rows for a while, so a batch begins where the last ended.
        onward = query.where(entries.c.period > 0)
        deleted = 0

        def batch(db: sa.Connection) -> bool:
            nonlocal deleted, onward
            if rows := db.execute(onward).all():
                deleted += delete_entries(db, rows)
                last = (sa.literal(getattr(rows[-1], each.name), each.type) for each in order)
                onward = query.where(sa.tuple_(*order) >= sa.tuple_(*last))
            return len(rows) == BATCH_ROWS

        await self._database.in_batches(batch)
        return deleted

    async def _prune_keys(self, before_ms: int) -> None:
        identity = list(keys.primary_key)
        old = sa.select(*identity).where(keys.c.at_ms < before_ms).order_by(keys.c.at_ms)
        old = old.limit(BATCH_ROWS).with_for_update(skip_locked=True)
        deleting = keys.delete().where(*(each == sa.bindparam(each.name) for each in identity))

        def batch(db: sa.Connection) -> bool:
            if rows := db.execute(old).all():
                db.execute(deleting, [row._asdict() for row in rows])
            return len(rows) == BATCH_ROWS

        await self._database.in_batches(batch)

    def _board(self, name: str) -> Leaderboard:
        if not isinstance(name, str) or name not in self._boards:
            raise TickwrightError(wire.NOT_FOUND, f"there is no leaderboard {name!r:.60}")
        return self._boards[name]

    def _period(self, board: Leaderboard, periods_ago: int) -> Period:
        check_integer(periods_ago, "periods_ago", 0, readable_periods(board))
        return period_at(board, self._database.now_ms(), periods_ago)

    def _period_ending(self, board: Leaderboard, ends_at_ms: int) -> Period:
        """The period of a cursor, so that paging stays in it when the next one begins."""
        oldest = self._period(board, readable_periods(board))
        if oldest.ends_at_ms <= ends_at_ms <= self._period(board, 0).ends_at_ms:
            return period_at(board, ends_at_ms - 1)
        raise TickwrightError(wire.INVALID_ARGUMENT, "after: this board does not have that period")


def _note_key(
    db: sa.Connection, board: str, user_id: str, key: str, value: int, now_ms: int
) -> bool:
    """Record a key, and return whether it is new. Raises KEY_REUSED if it had another value."""
    identity = {"user_id": user_id, "board": board, "key": key}
    earlier = db.scalar(sa.select(keys.c.value).filter_by(**identity))
    if earlier is None:
        db.execute(keys.insert(), {"value": value, "at_ms": now_ms, **identity})
    elif earlier != value:
        raise TickwrightError(wire.KEY_REUSED, f"key: {key!r} was used for the value {earlier}")
    return earlier is None
