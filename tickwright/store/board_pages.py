"""Reads pages of a leaderboard. A page costs the same wherever it is, on a board of any size."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.store.board_rules import Leaderboard, Period, stored_name
from tickwright.store.rank_counts import count_around
from tickwright.store.sql_tables import IS_RANKED, accounts
from tickwright.store.sql_tables import leaderboard_entries as entries

_CURSOR = re.compile(r"(-?\d{1,15})/(-?\d{1,16})/(-?\d{1,15})/([ -~]{1,64})", re.ASCII)
_ORDER = (entries.c.score, entries.c.tiebreak, entries.c.user_id)
_NAME = sa.select(accounts.c.name).where(accounts.c.id == entries.c.user_id).scalar_subquery()
_IN_PERIOD = sa.select(*_ORDER, _NAME.label("name")).where(
    entries.c.board == sa.bindparam("board"), entries.c.period == sa.bindparam("period")
)
_OF_USER = _IN_PERIOD.where(entries.c.user_id == sa.bindparam("user_id"))


class SortKey(NamedTuple):
    """Where an entry is in its period's order."""

    score: int
    tiebreak: int
    user_id: str


def parse_cursor(cursor: str) -> tuple[int, SortKey]:
    """Read a cursor as the end of its period and a place. Raises TickwrightError for a bad one."""
    if not (isinstance(cursor, str) and (parts := _CURSOR.fullmatch(cursor))):
        raise TickwrightError(wire.INVALID_ARGUMENT, "after: it is not a leaderboard's `next`")
    return int(parts[1]), SortKey(int(parts[2]), int(parts[3]), parts[4])


class PageReader:
    """Reads one period of one board, within a transaction."""

    def __init__(self, db: sa.Connection, board: Leaderboard, period: Period) -> None:
        self._db = db
        self._board = board
        self._period = period
        self._where = {"board": stored_name(board), "period": period.ends_at_ms}

    def following(self, place: SortKey | None, limit: int) -> wire.LeaderboardPage:
        """The entries after a place or, with none, from the top."""
        return self._page(self._walk(place, limit + 1, towards_top=False), limit)

    def around(self, user_id: str, limit: int) -> wire.LeaderboardPage:
        """A user's entry amid its neighbours. Near an end of the board, one side has more."""
        own = self._db.execute(_OF_USER, {"user_id": user_id, **self._where}).first()
        if own is None:
            return self._page([], limit)
        place = SortKey(own.score, own.tiebreak, own.user_id)
        below = self._walk(place, limit, towards_top=False)
        wanted_above = max((limit - 1) // 2, limit - 1 - len(below))
        above = self._walk(place, wanted_above, towards_top=True) if wanted_above else []
        return self._page([*reversed(above), own, *below], limit)

    def _walk(self, place: SortKey | None, limit: int, *, towards_top: bool) -> Sequence[Any]:
        query = _walk_query(
            ascending=towards_top != self._board.lower_is_better, from_place=place is not None
        )
        values = {"limit": limit, **self._where, **(place._asdict() if place else {})}
        return self._db.execute(query, values).all()

    def _page(self, rows: Sequence[Any], limit: int) -> wire.LeaderboardPage:
        """Make a page of the first of these adjacent rows, with their ranks.

        Only the first score can have entries before the run, so only that one needs the counts.
        """
        first_score = rows[0].score if rows else 0
        counts = count_around(
            self._db,
            stored_name(self._board),
            self._period.ends_at_ms,
            first_score,
            lower_is_better=self._board.lower_is_better,
        )
        page = wire.LeaderboardPage(total=counts.total, **self._period._asdict())
        rank = counts.better + 1
        passed = counts.better + counts.equal
        score = first_score
        for row in rows[:limit]:
            if row.score != score:
                rank = passed + 1
                score = row.score
            if row.score != first_score:
                passed += 1
            page.entries.add(
                rank=rank, user_id=row.user_id, name=row.name, score=score, at_ms=abs(row.tiebreak)
            )
        if len(rows) > limit:
            last = rows[limit - 1]
            page.next = f"{self._period.ends_at_ms}/{last.score}/{last.tiebreak}/{last.user_id}"
        return page


@cache
def _walk_query(*, ascending: bool, from_place: bool) -> "sa.Select[Any]":
    query = _IN_PERIOD.where(IS_RANKED).limit(sa.bindparam("limit"))
    if from_place:
        place = sa.tuple_(*(sa.bindparam(each.name, type_=each.type) for each in _ORDER))
        query = query.where(sa.tuple_(*_ORDER) > place if ascending else sa.tuple_(*_ORDER) < place)
    return query.order_by(*(each.asc() if ascending else each.desc() for each in _ORDER))
