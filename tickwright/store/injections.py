"""Each match's inbox of injected events, with the tick that applied each.

A tick is stored only by the match's owner, and only while the match has no result. An owner stores
its last one before it hands in its result. So once there is a result, an event with no tick was
never applied, and never will be.
"""

from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.store.database import Database
from tickwright.store.lobby_records import check_term
from tickwright.store.sql_tables import injections, matches, results
from tickwright.store.wake_calls import wake_soon
from tickwright.store.workloads import Workload

KEEP_DAYS = 7
"""How long after a match's end its keys are remembered, and a running world's after their use."""
MAX_WAITING = 1000
"""The most events of one match that may be waiting for a tick."""
BATCH_EVENTS = 64
"""The most injected events that enter a match in one tick."""
UNFIT = 0
_KEEP_MS = KEEP_DAYS * 86_400_000
_REVIEWED_ROWS = 200
_IS_WAITING = injections.c.tick.is_(None)


class Injection(NamedTuple):
    """One stored event of a match's inbox."""

    sequence: int
    """The event's place among the match's events, from 1."""
    schema: wire.TableSchema
    """The event's schema, by which a retry can be compared even after the game is gone."""
    event: control.ExternalEvent
    tick: int | None
    """The tick that applied the event. It is `UNFIT` if an upgrade left no place for the event."""


class Lookup(NamedTuple):
    """What is known of one key of one match."""

    injection: Injection | None
    has_ended: bool
    is_forgotten: bool = False
    """Whether the match ended so long ago that its keys may have been deleted."""


class Backlog(NamedTuple):
    """The sequences of a match's first and last events that are waiting."""

    first: int
    last: int


class Injections:
    """Stores injected events, and gives them to their matches' owners.

    Each method raises StoreError while the database cannot be reached.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def find(self, match_id: str, key: str) -> Lookup:
        """Look up a key of a match, and whether the match has ended."""
        return await self._database.read(
            lambda db: self._find(db, match_id, key), Workload.PLAYER_DATA
        )

    async def add(
        self,
        term: int,
        match_id: str,
        key: str,
        schema: wire.TableSchema,
        event: control.ExternalEvent,
    ) -> Lookup:
        """Put an event last in a match's inbox, unless its key is there or the match has ended.

        Raises RATE_LIMITED if `MAX_WAITING` events are waiting.
        """

        def work(db: sa.Connection) -> Lookup:
            check_term(db, term)  # A new lobby reads the backlogs once, so none may grow unseen.
            _lock_match(db, match_id)
            found = self._find(db, match_id, key)
            if found.injection or found.has_ended:
                return found
            of_match = injections.c.match_id == match_id
            last = db.scalar(sa.select(sa.func.max(injections.c.sequence)).where(of_match)) or 0
            first_waiting = sa.select(sa.func.min(injections.c.sequence))
            first = db.scalar(first_waiting.where(of_match, _IS_WAITING)) or last + 1
            if last + 1 - first >= MAX_WAITING:
                why = f"{MAX_WAITING} events are waiting for that match, so this one was not kept"
                raise TickwrightError(wire.RATE_LIMITED, why)
            row = {
                "match_id": match_id,
                "sequence": last + 1,
                "key": key,
                "event_schema": schema.SerializeToString(),
                "event": event.SerializeToString(),
                "review_at_ms": self._database.now_ms() + _KEEP_MS,
            }
            db.execute(injections.insert(), row)
            wake_soon(db, [match_id])  # The match may have been put away since the lobby looked.
            return Lookup(Injection(last + 1, schema, event, None), has_ended=False)

        return await self._database.transact(work, Workload.PLAYER_DATA)

    async def fetch(self, asked: control.FetchInjections) -> control.Injections | None:
        """Store the tick of the batch that an owner has applied, and read the next batch.

        It is None if another epoch has the match. An owner whose journal has lost ticks names an
        earlier batch, and so is given again the events that were lost with them.
        """
        match_id = asked.match_id
        applied = asked.applied
        of_match = injections.c.match_id == match_id

        def work(db: sa.Connection) -> control.Injections | None:
            if _lock_match(db, match_id) != asked.epoch:
                return None
            if _ended_at_ms(db, [match_id]):
                return control.Injections()
            if applied.last:
                in_batch = injections.c.sequence.between(applied.first, applied.last)
                db.execute(injections.update().where(of_match, in_batch).values(tick=applied.tick))
            if applied.unfit:
                unfit = [applied.first + n for n in range(BATCH_EVENTS) if applied.unfit >> n & 1]
                left_out = sa.and_(
                    injections.c.sequence.in_(unfit), injections.c.sequence <= applied.last
                )
                db.execute(injections.update().where(of_match, left_out).values(tick=UNFIT))
            query = sa.select(injections.c.event, injections.c.event_schema).where(
                of_match, injections.c.sequence > applied.last
            )
            rows = db.execute(query.order_by(injections.c.sequence).limit(BATCH_EVENTS)).all()
            return control.Injections(
                events=[control.ExternalEvent.FromString(row.event) for row in rows],
                schemas=[wire.TableSchema.FromString(row.event_schema) for row in rows],
            )

        return await self._database.transact(work)

    async def backlogs(self) -> dict[str, Backlog]:
        """By id, each live match that has events waiting."""

        def waiting(end: sa.ColumnElement[int]) -> sa.ScalarSelect[int]:
            of_match = injections.c.match_id == matches.c.id
            return sa.select(end).where(of_match, _IS_WAITING).scalar_subquery()

        sequence = injections.c.sequence
        query = sa.select(
            matches.c.id, waiting(sa.func.min(sequence)), waiting(sa.func.max(sequence))
        )
        rows = await self._database.read(lambda db: db.execute(query.where(matches.c.live)).all())
        return {match_id: Backlog(first, last) for match_id, first, last in rows if first}

    async def forget_old(self) -> None:
        """Delete the events of matches that ended `KEEP_DAYS` ago, and a world's of that age."""

        def batch(db: sa.Connection) -> bool:
            now_ms = self._database.now_ms()
            columns = injections.c
            due = sa.select(columns.match_id, columns.sequence).where(
                columns.review_at_ms <= now_ms
            )
            rows = db.execute(due.order_by(columns.review_at_ms).limit(_REVIEWED_ROWS)).all()
            sequences: dict[str, list[int]] = {}
            for match_id, sequence in rows:
                sequences.setdefault(match_id, []).append(sequence)
            ended_at_ms = _ended_at_ms(db, list(sequences))
            worlds = _running_worlds(db, list(sequences.keys() - ended_at_ms.keys()))
            for match_id, its_sequences in sequences.items():
                these = (columns.match_id == match_id, columns.sequence.in_(its_sequences))
                if match_id in worlds:
                    # A world's last event stays, since the next is numbered from it.
                    of_match = columns.match_id == match_id
                    last = db.scalar(sa.select(sa.func.max(columns.sequence)).where(of_match))
                    is_spent = (~_IS_WAITING, columns.sequence < last)
                    db.execute(injections.delete().where(*these, *is_spent))
                keep_until_ms = ended_at_ms.get(match_id, now_ms) + _KEEP_MS
                if keep_until_ms <= now_ms:
                    db.execute(injections.delete().where(*these))
                else:
                    db.execute(injections.update().where(*these).values(review_at_ms=keep_until_ms))
            return len(rows) == _REVIEWED_ROWS

        await self._database.in_batches(batch)

    def _find(self, db: sa.Connection, match_id: str, key: str) -> Lookup:
        # The result is read first, since a tick that is read after it is final.
        ended_at_ms = _ended_at_ms(db, [match_id]).get(match_id)
        query = injections.select().where(
            injections.c.match_id == match_id, injections.c.key == key
        )
        injection = None
        if row := db.execute(query).first():
            schema = wire.TableSchema.FromString(row.event_schema)
            event = control.ExternalEvent.FromString(row.event)
            injection = Injection(row.sequence, schema, event, row.tick)
        if ended_at_ms is None:
            return Lookup(injection, has_ended=False)
        is_forgotten = ended_at_ms + _KEEP_MS <= self._database.now_ms()
        return Lookup(injection, has_ended=True, is_forgotten=is_forgotten)


def _lock_match(db: sa.Connection, match_id: str) -> int | None:
    """Keep the match from getting a result or a new epoch meanwhile. Returns its epoch."""
    epoch: int | None = db.scalar(
        sa.select(matches.c.epoch).where(matches.c.id == match_id).with_for_update()
    )
    return epoch


def _running_worlds(db: sa.Connection, match_ids: Sequence[str]) -> set[str]:
    query = sa.select(matches.c.id, matches.c.start).where(matches.c.id.in_(match_ids))
    return {
        match_id
        for match_id, start in db.execute(query)
        if control.SavedMatch.FromString(start or b"").replay_ticks
    }


def _ended_at_ms(db: sa.Connection, match_ids: Sequence[str]) -> dict[str, int]:
    """By id, when each of these matches that has a result got it."""
    query = sa.select(results.c.match_id, results.c.ended_at).where(
        results.c.match_id.in_(match_ids)
    )
    return {
        match_id: round(ended.replace(tzinfo=ended.tzinfo or UTC).timestamp() * 1000)
        for match_id, ended in db.execute(query)
    }
