"""The lobby's rooms and parties, saved so that another gateway, or a restart, can carry on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from tickwright.cluster.errors import DeposedError
from tickwright.protocol.pb.control_pb2 import RoomOpening, Saved, SavedMatch
from tickwright.protocol.topics import ROOM_CANCELLED
from tickwright.store.database import Database
from tickwright.store.outbox import Outbox
from tickwright.store.sql_tables import lobby_records, lobby_term, matches, room_openings
from tickwright.store.workloads import Workload

Records = dict[str, bytes]
"""Serialized `Saved` messages, by key."""

ROOM_PREFIX = "room/"
PARTY_PREFIX = "party/"
"""Every party's key sorts before every room's."""
OPENING_PREFIX = "opening/"
"""The start of the keys of *openings*, the records of what became of each reserved room.

An opening outlasts its room, in a table of its own.
"""
KEEP_OPENINGS_DAYS = 7
_FORGOTTEN_ROWS = 200

# Built once: building a statement takes longer than running it, and these run at every change.
_READ_TERM = sa.select(lobby_term.c.term)
_LOCK_TERM = _READ_TERM.with_for_update(read=True)
_DELETE = lobby_records.delete().where(lobby_records.c.key == sa.bindparam("gone"))


def check_term(db: sa.Connection, term: int) -> None:
    """Raise DeposedError unless this is the latest term. A new one waits for this transaction."""
    if db.scalar(_LOCK_TERM) != term:
        raise DeposedError("another gateway has taken over the lobby")


class NewTerm(NamedTuple):
    """What a lobby learns in the transaction that begins its term."""

    term: int
    live_match_ids: list[str]
    """The ids of the live matches, oldest first."""
    first_page: Records


class LobbyRecords:
    """Saved rooms and parties by key, which only the latest term may change.

    They are read and written in pages, whose size the caller chooses.
    """

    def __init__(self, database: Database, outbox: Outbox | None = None) -> None:
        """The `outbox` is given news of each reserved room that is saved as cancelled."""
        self._database = database
        self._outbox = outbox or Outbox(database)
        adding = database.insert(lobby_records)
        self._upsert = adding.on_conflict_do_update(
            index_elements=["key"], set_={"record": adding.excluded.record}
        )
        adding = database.insert(room_openings)
        self._upsert_opening = adding.on_conflict_do_update(
            index_elements=["key"],
            set_={"record": adding.excluded.record, "saved_at_ms": adding.excluded.saved_at_ms},
        )

    async def take_over(self, page_size: int) -> NewTerm:
        """Begin a term, after which no earlier one can write."""

        def work(db: sa.Connection) -> NewTerm:
            raising = lobby_term.update().values(term=lobby_term.c.term + 1)
            term = db.execute(raising.returning(lobby_term.c.term)).scalar_one()
            live = sa.select(matches.c.id, matches.c.created_at).where(matches.c.live)
            # Sorted here, so that the database has no reason to walk an index of every match.
            oldest_first = sorted(db.execute(live), key=lambda row: row.created_at)
            return NewTerm(term, [row.id for row in oldest_first], _page(db, "", page_size))

        return await self._database.transact(work)

    async def latest_term(self) -> int:
        """Return the highest term that any lobby has begun."""
        return await self._database.read(lambda db: int(db.execute(_READ_TERM).scalar_one()))

    async def page(self, after: str, size: int) -> Records:
        """The first records whose keys sort after this one, in order."""
        return await self._database.read(lambda db: _page(db, after, size))

    async def live_matches(
        self, match_ids: Sequence[str]
    ) -> tuple[list[tuple[SavedMatch, int]], Records]:
        """Return those of these matches that are still live, with their latest epochs and rooms."""

        def work(db: sa.Connection) -> tuple[list[tuple[SavedMatch, int]], Records]:
            query = sa.select(matches.c.id, matches.c.start, matches.c.epoch)
            rows = db.execute(query.where(matches.c.id.in_(match_ids)))
            found = {r.id: (SavedMatch.FromString(r.start), r.epoch) for r in rows if r.start}
            keys = [ROOM_PREFIX + record.room_id for record, _ in found.values()]
            rooms = db.execute(lobby_records.select().where(lobby_records.c.key.in_(keys)))
            live = [found[each] for each in match_ids if each in found]
            return live, {row.key: row.record for row in rooms}

        return await self._database.read(work)

    async def save(self, term: int, changes: Mapping[str, bytes | None]) -> None:
        """Store all of these changes or none. None deletes a record."""
        rows = [{"key": key, "record": each} for key, each in changes.items() if each is not None]
        kept = [each for each in rows if not str(each["key"]).startswith(OPENING_PREFIX)]
        openings = [each for each in rows if str(each["key"]).startswith(OPENING_PREFIX)]
        gone = [{"gone": key} for key, each in changes.items() if each is None]
        cancelled = _cancelled_among(
            each for key, each in changes.items() if each and key.startswith(OPENING_PREFIX)
        )

        def work(db: sa.Connection) -> None:
            check_term(db, term)
            if gone:
                db.execute(_DELETE, gone)
            if kept:
                db.execute(self._upsert, kept)
            if cancelled:
                self._announce_cancellations(db, cancelled)
            if openings:
                saved_at = {"saved_at_ms": self._database.now_ms()}
                db.execute(self._upsert_opening, [{**each, **saved_at} for each in openings])

        await self._database.transact(work)
        if cancelled:
            self._outbox.wake(ROOM_CANCELLED)

    async def opening(self, key: str) -> RoomOpening | None:
        """What became of the reserved room that has this key."""
        query = sa.select(room_openings.c.record).where(room_openings.c.key == OPENING_PREFIX + key)
        record = await self._database.read(lambda db: db.scalar(query), Workload.PLAYER_DATA)
        return Saved.FromString(record).opening if record else None

    async def forget_old_openings(self) -> None:
        """Delete the openings whose rooms last changed `KEEP_OPENINGS_DAYS` ago."""
        columns = room_openings.c

        def batch(db: sa.Connection) -> bool:
            is_old = columns.saved_at_ms < self._database.now_ms() - KEEP_OPENINGS_DAYS * 86_400_000
            oldest = sa.select(columns.key).where(is_old).order_by(columns.saved_at_ms)
            keys = db.scalars(oldest.limit(_FORGOTTEN_ROWS)).all()
            if keys:
                db.execute(room_openings.delete().where(columns.key.in_(keys), is_old))
            return len(keys) == _FORGOTTEN_ROWS

        await self._database.in_batches(batch)

    def _announce_cancellations(self, db: sa.Connection, openings: Sequence[RoomOpening]) -> None:
        """Queue news of each opening that is newly cancelled. A repeated save queues nothing."""
        keys = [OPENING_PREFIX + each.key for each in openings]
        query = sa.select(room_openings.c.record).where(room_openings.c.key.in_(keys))
        announced = {each.room_id for each in _cancelled_among(db.scalars(query))}
        for opening in openings:
            if opening.room_id not in announced:
                queue = f"room-{opening.room_id}"
                self._outbox.add_news(db, ROOM_CANCELLED, queue, _cancellation_news(opening))


def _cancelled_among(records: Iterable[bytes]) -> list[RoomOpening]:
    openings = (Saved.FromString(each).opening for each in records)
    return [each for each in openings if each.status == "cancelled"]


def _cancellation_news(opening: RoomOpening) -> dict[str, object]:
    return {
        "format": 1,
        "type": "room.cancelled",
        "room_key": opening.key,
        "room_id": opening.room_id,
        "label": opening.label,
        "absent": list(opening.absent),
        "reason": opening.reason,
    }


def _page(db: sa.Connection, after: str, size: int) -> Records:
    query = lobby_records.select().where(lobby_records.c.key > after)
    rows = db.execute(query.order_by(lobby_records.c.key).limit(size))
    return {row.key: row.record for row in rows}
