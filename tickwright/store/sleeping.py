"""Matches that have been put away. One transaction moves a match and its room, either way.

So at any moment a match is either live, and a new lobby restores it, or asleep and never read.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.protocol.pb.control_pb2 import Saved, SavedMatch, SavedRoom, ShelvedJournal
from tickwright.store.accounts import lock_accounts
from tickwright.store.database import Database
from tickwright.store.lobby_records import ROOM_PREFIX, check_term
from tickwright.store.paging import Index, Page, PageRequest, read_page
from tickwright.store.search import Search
from tickwright.store.sql_tables import (
    accounts,
    injections,
    kept_seats,
    lobby_records,
    matches,
    results,
    sleeping_matches,
    sleeping_total,
)
from tickwright.store.wake_calls import wake_soon
from tickwright.store.workloads import Workload

_C = sleeping_matches.c
_MOST_OF_A_PLAYER = 250
"""The most sleeping matches that are read for one player. `max_matches_per_player` is less."""


class Sleeper(NamedTuple):
    """A sleeping match. Its room's players are all `away`."""

    match_id: str
    room: SavedRoom
    turn: Sequence[int]
    slept_at_ms: int
    wake_at_ms: int


class Woken(NamedTuple):
    """A match that has been made live again, with its latest epoch."""

    record: SavedMatch
    epoch: int
    room: SavedRoom | None
    """The match's room, or None if every player has given up their seat."""


class SleepingMatches:
    """Puts matches away in the database, finds them, and wakes them.

    Each method raises StoreError while the database cannot be reached.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def counts(self, user_ids: Collection[str] = ()) -> tuple[int, int]:
        """How many matches are asleep in all, and the most that any of these users has."""
        theirs = sa.select(sa.func.count()).where(kept_seats.c.user_id.in_(list(user_ids)))

        def work(db: sa.Connection) -> tuple[int, int]:
            total = db.execute(sa.select(sleeping_total.c.matches)).scalar_one()
            return total, max(db.scalars(theirs.group_by(kept_seats.c.user_id)), default=0)

        return await self._database.read(work)

    async def put_away(
        self, term: int, sleeper: Sleeper, journal: ShelvedJournal, world_kind: str | None
    ) -> None:
        """Take a live match and its room out of what a lobby restores. A repeat does nothing."""
        match_id = sleeper.match_id
        room = sleeper.room
        user_ids = {each.user_id for each in room.away}
        is_waiting = (injections.c.match_id == match_id) & injections.c.tick.is_(None)

        def work(db: sa.Connection) -> None:
            check_term(db, term)
            match = _lock_match(db, match_id)
            if match is None or not match.live:
                return
            record = SavedMatch.FromString(match.start)
            record.shelved.CopyFrom(journal)
            change = matches.update().values(live=False, start=record.SerializeToString())
            db.execute(change.where(matches.c.id == match_id))
            db.execute(lobby_records.delete().where(lobby_records.c.key == _key_of(room)))
            seated = lock_accounts(db, user_ids)
            if seats := [{"user_id": each, "match_id": match_id} for each in sorted(seated)]:
                db.execute(kept_seats.insert(), seats)
            has_news = seated != user_ids or db.scalar(sa.select(sa.exists().where(is_waiting)))
            row = {
                "match_id": match_id,
                "game": record.settings.game,
                "room": room.SerializeToString(),
                "turn": list(sleeper.turn),
                "slept_at_ms": sleeper.slept_at_ms,
                "wake_at_ms": 0 if has_news else sleeper.wake_at_ms,
                "world_code": room.state.code if room.manifest.drop_in else None,
                "world_kind": world_kind,
            }
            db.execute(sleeping_matches.insert(), row)
            _add_to_total(db, 1)

        await self._database.transact(work)

    async def find(self, match_id: str) -> tuple[SavedMatch, int] | None:
        """A sleeping match's record, and when it went to sleep."""
        query = sa.select(matches.c.start, _C.slept_at_ms).where(
            _C.match_id == match_id, matches.c.id == _C.match_id
        )
        row = await self._database.read(lambda db: db.execute(query).first())
        return (SavedMatch.FromString(row.start), row.slept_at_ms) if row else None

    async def wake(self, term: int, match_id: str) -> Woken | None:
        """Make a match live again, and return it with its room, or None if it has ended.

        A repeated call gives the same answer.
        """

        def work(db: sa.Connection) -> Woken | None:
            check_term(db, term)
            match = _lock_match(db, match_id)
            has_result = db.scalar(sa.select(results.c.epoch).where(results.c.match_id == match_id))
            if match is None or has_result:
                return None
            record = SavedMatch.FromString(match.start)
            if not match.live:
                self._make_live(db, term, match_id)
            saved = db.scalar(
                sa.select(lobby_records.c.record).where(
                    lobby_records.c.key == ROOM_PREFIX + record.room_id
                )
            )
            return Woken(record, match.epoch, Saved.FromString(saved).room if saved else None)

        return await self._database.transact(work)

    async def soonest(self, limit: int) -> list[tuple[str, int]]:
        """The ids of the matches that are due first, each with its time."""
        query = sa.select(_C.match_id, _C.wake_at_ms).order_by(_C.wake_at_ms).limit(limit)
        return await self._database.read(lambda db: [(id_, at) for id_, at in db.execute(query)])

    async def postpone(self, match_id: str, until_ms: int) -> None:
        """Keep a match that cannot be woken from holding up the others that are due."""
        change = sleeping_matches.update().where(_C.match_id == match_id, _C.wake_at_ms < until_ms)
        await self._database.transact(lambda db: db.execute(change.values(wake_at_ms=until_ms)))

    async def find_world(self, *, kind: str = "", code: str = "") -> str | None:
        """The id of the world of this kind, or with this code, that went to sleep last."""
        wanted = _C.world_kind == kind if kind else _C.world_code == code
        query = sa.select(_C.match_id).where(wanted).order_by(_C.slept_at_ms.desc()).limit(1)
        found = await self._database.read(lambda db: db.scalar(query), Workload.PLAYER_DATA)
        return str(found) if found else None

    async def of_player(self, user_id: str) -> list[Sleeper]:
        """The sleeping matches in which a user has a seat."""
        return await self._database.read(
            lambda db: _load(db, _match_ids_of(db, user_id)), Workload.PLAYER_DATA
        )

    async def give_up_seats(self, user_id: str, match_id: str = "") -> bool:
        """Take a user's seat in one sleeping match, or in all. Returns whether there was any."""
        seats = kept_seats.delete().where(kept_seats.c.user_id == user_id)
        if match_id:
            seats = seats.where(kept_seats.c.match_id == match_id)

        def work(db: sa.Connection) -> bool:
            match_ids = db.scalars(seats.returning(kept_seats.c.match_id)).all()
            wake_soon(db, match_ids)
            return bool(match_ids)

        return await self._database.transact(work, Workload.PLAYER_DATA)

    async def page(self, words: Sequence[str], request: PageRequest) -> Page[Sleeper]:
        """Return a page for an operator, the latest to sleep first.

        Each word of the search is a game, a match's id or a user's id.
        """

        def is_wanted(columns: Any) -> sa.ColumnElement[bool]:
            def has(word: str) -> sa.ColumnElement[bool]:
                seat = kept_seats.c.user_id == word, kept_seats.c.match_id == columns.match_id
                return sa.or_(
                    columns.game == word, columns.match_id == word, sa.exists().where(*seat)
                )

            return sa.and_(*map(has, words))

        def likely_ids(db: sa.Connection) -> list[str]:
            return [each for word in words for each in (word, *_match_ids_of(db, word))]

        search = Search(is_wanted, likely_ids) if words else None
        index = Index(_C.slept_at_ms, _C.match_id)
        return await read_page(self._database, index, request, _load, search)

    def _make_live(self, db: sa.Connection, term: int, match_id: str) -> None:
        its_seats = kept_seats.c.match_id == match_id
        # These are locked before the match's own row, as when an account is deleted.
        db.execute(kept_seats.select().where(its_seats).with_for_update())
        (sleeper,) = _load(db, [match_id])
        db.execute(kept_seats.delete().where(its_seats))
        db.execute(sleeping_matches.delete().where(_C.match_id == match_id))
        db.execute(matches.update().where(matches.c.id == match_id).values(live=True))
        room = sleeper.room
        if room.away or room.manifest.drop_in:
            room.term = term
            record = Saved(room=room).SerializeToString()
            db.execute(lobby_records.insert(), {"key": _key_of(room), "record": record})
        _add_to_total(db, -1)


def _key_of(room: SavedRoom) -> str:
    return ROOM_PREFIX + room.state.id


def _lock_match(db: sa.Connection, match_id: str) -> sa.Row[Any] | None:
    return db.execute(matches.select().where(matches.c.id == match_id).with_for_update()).first()


def _add_to_total(db: sa.Connection, count: int) -> None:
    db.execute(sleeping_total.update().values(matches=sleeping_total.c.matches + count))


def _match_ids_of(db: sa.Connection, user_id: str) -> list[str]:
    query = sa.select(kept_seats.c.match_id).where(kept_seats.c.user_id == user_id)
    return list(db.scalars(query.order_by(kept_seats.c.match_id).limit(_MOST_OF_A_PLAYER)))


def _load(db: sa.Connection, match_ids: list[str]) -> list[Sleeper]:
    """Read these matches, in order.

    Each has only the players who still have seats, under their present names.
    """
    name = sa.select(accounts.c.name).where(accounts.c.id == kept_seats.c.user_id).scalar_subquery()
    seats = sa.select(kept_seats.c.match_id, kept_seats.c.user_id, name)
    seats = seats.where(kept_seats.c.match_id.in_(match_ids))
    names = {(match_id, user_id): its for match_id, user_id, its in db.execute(seats) if its}
    found = {}
    for row in db.execute(sleeping_matches.select().where(_C.match_id.in_(match_ids))):
        room = SavedRoom.FromString(row.room)
        for place, member in reversed(list(enumerate(room.away))):
            if its_name := names.get((row.match_id, member.user_id)):
                member.name = its_name
            else:
                del room.away[place]
        found[row.match_id] = Sleeper(row.match_id, room, row.turn, row.slept_at_ms, row.wake_at_ms)
    return [found[each] for each in match_ids if each in found]
