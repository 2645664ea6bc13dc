"""The operator's list of results."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from tickwright.protocol import wire
from tickwright.store.account_lists import find_ids
from tickwright.store.database import Database
from tickwright.store.paging import Page, PageRequest, read_page
from tickwright.store.results import STANDING_WORDS, history_index, read_past
from tickwright.store.search import Search
from tickwright.store.sql_tables import accounts, history, matches, result_seats
from tickwright.store.workloads import Workload

_LIKELY_PLAYERS = 5
_LIKELY_MATCHES_EACH = 20


class ResultLists:
    """Finished matches, newest first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, words: Sequence[str], request: PageRequest) -> Page[wire.PastMatch]:
        """Return a page of the results whose rows show every word.

        A player's id finds that player's matches.
        """
        database = self._database
        if len(words) == 1 and await self._is_player(words[0]):
            return await read_page(database, history_index(words[0]), request, read_past)
        search = Search(lambda row: self._shows(words, row), lambda db: _likely_ids(db, words))
        index = history_index("")
        return await read_page(database, index, request, read_past, search if words else None)

    async def _is_player(self, user_id: str) -> bool:
        """Whether this is the id of an account, or of a deleted guest who has a history."""
        has_played = sa.exists().where(history.c.user_id == user_id)
        query = sa.select(has_played | sa.exists().where(accounts.c.id == user_id))
        return bool(await self._database.read(lambda db: db.scalar(query), Workload.BACKGROUND))

    def _shows(self, words: Sequence[str], row: Any) -> sa.ColumnElement[bool]:
        seat = result_seats.c
        contains = self._database.contains
        ending = sa.func.replace(sa.func.substr(row.ending, len("ENDING_") + 1), "_", " ")
        of_match = [
            row.match_id,
            sa.cast(ending, sa.Text),
            row.detail,
            self._database.utc_text(row.ended_at),
            sa.select(matches.c.game).where(matches.c.id == row.match_id).scalar_subquery(),
        ]
        standing = sa.case(
            *((seat.standing == number, word) for number, word in STANDING_WORDS.items()),
            ((seat.standing == wire.STANDING_UNKNOWN) & seat.won, "won"),
        )
        of_seat = [seat.name, sa.cast(seat.score, sa.Text), standing]
        # PostgreSQL may answer an EXISTS by reading the seats of every match, but not a count.
        seats = sa.select(sa.func.count()).where(seat.match_id == row.match_id)
        return sa.and_(
            *(
                contains(word, of_match)
                | (seats.where(contains(word, of_seat)).scalar_subquery() > 0)
                for word in words
            )
        )


def _likely_ids(db: sa.Connection, words: Sequence[str]) -> list[str]:
    """The match with this id, and the latest of a few players whose names begin so."""
    found = [words[0].lower()]
    for user_id in find_ids(db, words, _LIKELY_PLAYERS):
        latest = history_index(user_id).keys(db, None, 0, _LIKELY_MATCHES_EACH)
        found += [each.id for each in latest]
    return found
