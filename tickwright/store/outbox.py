"""The results and backend events that the studio has yet to accept.

Each destination has a queue for each match, in order. Only a queue's first row has a `due_at_ms`,
so finding work never reads the rows that wait behind it. Whatever adds to a queue, or takes from
it, first locks the match's row.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
import structlog

from tickwright.protocol import wire
from tickwright.protocol.event_log import LoggedEvent, events_in
from tickwright.protocol.pb.control_pb2 import MatchEvents, SavedMatch
from tickwright.protocol.pb.journal_pb2 import EventLog, Seating
from tickwright.protocol.topics import RESULT, event_topic, is_event
from tickwright.store.database import Database
from tickwright.store.sql_tables import (
    HAS_FAILED,
    IS_UNTRIED,
    deliveries,
    event_marks,
    matches,
    outbox,
    results,
)
from tickwright.store.workloads import Workload

log = structlog.get_logger()

LAST_POSITION = 1 << 62
"""The position in a queue of whatever is not an event, such as a result."""
MOST_COUNTED = 100
"""The number at which counts of rows stop, so that they cost the same with any backlog."""
ROWS_A_TURN = 32
BATCH_ROWS = 100
MARKS_A_MATCH = 64
"""How many epochs' marks are kept for a match.

An event could repeat only if a store lost the work of more owners than this.
"""
_NUMBER_BITS = 40

_row = deliveries.c
_IN_QUEUE = (_row.destination == sa.bindparam("to"), _row.match_id == sa.bindparam("of"))
_DELETE = deliveries.delete().where(*_IN_QUEUE, _row.position <= sa.bindparam("through"))
_POSTPONE = (
    deliveries.update()
    .where(_row.id == sa.bindparam("failed"))
    .values(attempts=_row.attempts + 1, due_at_ms=sa.bindparam("due"), error=sa.bindparam("why"))
)
_FIRST = sa.select(_row.id).where(*_IN_QUEUE).order_by(_row.position).limit(1).correlate(None)
_START_FIRST = (
    deliveries.update()
    .where(_row.id == _FIRST.scalar_subquery())
    .values(due_at_ms=sa.func.coalesce(_row.due_at_ms, sa.bindparam("now")))
)
_ITS_MARKS = event_marks.c.match_id == sa.bindparam("of")
_OLDEST_KEPT = (
    sa.select(event_marks.c.epoch)
    .where(_ITS_MARKS)
    .order_by(event_marks.c.epoch.desc())
    .offset(sa.literal_column(str(MARKS_A_MATCH - 1)))
    .limit(sa.literal_column("1"))
    .correlate(None)
)
_FORGET_OLD_MARKS = event_marks.delete().where(
    _ITS_MARKS, event_marks.c.epoch < _OLDEST_KEPT.scalar_subquery()
)


class Destination(StrEnum):
    """Where a delivery goes: to the webhook, or to an embedding program's hooks."""

    WEBHOOK = "webhook"
    HOOKS = "hooks"


class Delivery(NamedTuple):
    """One result or event, on its way to one destination."""

    id: str
    match_id: str
    position: int
    key: str
    """The match's id for a result. It is the same for every destination and attempt."""
    topic: str
    body: bytes
    attempts: int


class Due(NamedTuple):
    """What a destination can be sent now."""

    turns: list[list[Delivery]]
    """For each match that has a turn, the deliveries at the front of its queue."""
    stuck: int
    """How many of the destination's queues a failure holds up, up to MOST_COUNTED."""
    next_retry_in_s: float | None


class Failure(NamedTuple):
    """An attempt at a delivery that failed, and when to make the next."""

    delivery_id: str
    error: str
    retry_in_s: float


class Progress(NamedTuple):
    """How a turn at one queue went."""

    accepted_through: int
    """The position of the last delivery that was accepted, or 0."""
    failure: Failure | None = None


_DELIVERY = [_row[name] for name in Delivery._fields]


class Outbox:
    """Queues results and events, and says which are due.

    Each async method raises StoreError while the database cannot be reached.
    """

    def __init__(
        self,
        database: Database,
        destinations_of: Callable[[str], Sequence[Destination]] = lambda _: (),
    ) -> None:
        """`destinations_of` says who takes a topic."""
        self.destinations_of = destinations_of
        self.has_work = {each: asyncio.Event() for each in Destination}
        """For each destination, an event that is set when its sender should look for work."""
        self.unheard: Counter[str] = Counter()
        """By name, the events that were not queued, because nobody takes them."""
        self._database = database
        marking = database.insert(event_marks)
        self._mark = marking.on_conflict_do_update(
            index_elements=["match_id", "epoch"], set_={"number": marking.excluded.number}
        )

    async def add_events(self, offers: Sequence[tuple[SavedMatch, MatchEvents]]) -> list[str]:
        """Queue the events of running matches, each once however often it is offered.

        Returns the ids of those matches. It leaves out any that has ended, or has a later owner.
        """

        def work(db: sa.Connection) -> list[MatchEvents]:
            epochs = lock_matches(db, [offer.match_id for _, offer in offers])
            with_result = sa.select(results.c.match_id).where(results.c.match_id.in_(epochs))
            ended = set(db.scalars(with_result))
            valid = [
                (match, offer)
                for match, offer in offers
                if epochs.get(offer.match_id) == offer.epoch and offer.match_id not in ended
            ]
            self._add_events(db, valid)
            return [offer for _, offer in valid]

        stored = await self._database.transact(work)
        for offer in stored:
            self._note_events(offer.log)
        return [offer.match_id for offer in stored]

    def add_last_events(
        self, db: sa.Connection, match: SavedMatch, epoch: int, events: EventLog
    ) -> None:
        """In a result's transaction, queue whichever of these events are new."""
        if events.events:
            offer = MatchEvents(match_id=match.match_id, epoch=epoch, log=events)
            self._add_events(db, [(match, offer)])
        db.execute(event_marks.delete().where(event_marks.c.match_id == match.match_id))

    def note_result_stored(self, events: EventLog) -> None:
        """Wake the senders, because a result has been committed with these last events."""
        self._note_events(events)
        self.wake(RESULT)

    def wake(self, topic: str) -> None:
        """Wake the senders that take a topic, because a transaction has queued some of it."""
        for destination in self.destinations_of(topic):
            self.has_work[destination].set()

    def add_news(
        self, db: sa.Connection, topic: str, match_id: str, news: Mapping[str, Any]
    ) -> None:
        """In the transaction that stores it, queue a match's last news behind its events."""
        body = json.dumps(news).encode()
        self._append(
            db, [_last_row(to, topic, match_id, body) for to in self.destinations_of(topic)]
        )

    async def due(
        self, to: Destination, limit: int, retry_limit: int, excluding: Collection[str] = ()
    ) -> Due:
        """Return up to `limit` turns, leaving out the matches in `excluding`.

        Untried ones come first, and then up to `retry_limit` of the most overdue.
        """
        now_ms = self._database.now_ms()
        mine = _row.destination == to
        fronts = sa.select(*_DELIVERY).where(mine, _row.match_id.not_in(list(excluding)))
        fronts = fronts.order_by(_row.due_at_ms)
        retry_times = sa.select(_row.due_at_ms).where(mine, HAS_FAILED).order_by(_row.due_at_ms)

        def work(db: sa.Connection) -> Due:
            found = list(db.execute(fronts.where(IS_UNTRIED).limit(limit)))
            times = list(db.scalars(retry_times.limit(MOST_COUNTED)))
            room = min(retry_limit, limit - len(found))
            if room > 0 and times and times[0] <= now_ms:
                found += db.execute(fronts.where(HAS_FAILED, _row.due_at_ms <= now_ms).limit(room))
            next_ms = next((each for each in times if each > now_ms), None)
            turns = _with_followers(db, to, [Delivery(*each) for each in found])
            return Due(turns, len(times), next_ms and (next_ms - now_ms) / 1000)

        return await self._database.read(work, Workload.OUTBOX)

    async def record(self, to: Destination, progress: Mapping[str, Progress]) -> None:
        """Store how turns went, by match id. Doing so twice loses nothing."""
        now_ms = self._database.now_ms()
        accepted = [
            {"to": to, "of": match_id, "through": each.accepted_through}
            for match_id, each in progress.items()
            if each.accepted_through
        ]
        failures = [each.failure for each in progress.values() if each.failure]
        postponed = [
            {"failed": delivery_id, "why": error, "due": now_ms + int(retry_in_s * 1000)}
            for delivery_id, error, retry_in_s in failures
        ]

        def work(db: sa.Connection) -> None:
            lock_matches(db, list(progress))
            if accepted:
                db.execute(_DELETE, accepted)
                start_queues(db, to, list(progress), now_ms)
            if postponed:
                db.execute(_POSTPONE, postponed)

        await self._database.transact(work, Workload.OUTBOX)

    async def adopt_released_rows(self) -> None:
        """Take over the results that a gateway of the first release has left for the webhook.

        Such a gateway may still be running, so no migration could.
        """
        oldest = outbox.select().order_by(outbox.c.due_at_ms).limit(BATCH_ROWS)

        def move_some(db: sa.Connection) -> bool:
            found = db.execute(oldest).all()
            match_ids = [each.match_id for each in found]
            lock_matches(db, match_ids)
            # Another lobby may have moved some while this one waited for the locks.
            deleting = outbox.delete().where(outbox.c.match_id.in_(match_ids))
            deleted = set(db.scalars(deleting.returning(outbox.c.match_id)))
            moved = [each for each in found if each.match_id in deleted]
            self._append(
                db, [_last_row(Destination.WEBHOOK, RESULT, e.match_id, e.body) for e in moved]
            )
            return len(found) == BATCH_ROWS

        first = sa.select(outbox.c.match_id).limit(1)
        if not await self._database.read(lambda db: db.scalar(first), Workload.BACKGROUND):
            return
        await self._database.in_batches(move_some)
        self.has_work[Destination.WEBHOOK].set()

    def _note_events(self, events: EventLog) -> None:
        for name, count in Counter(each.name for each in events.events.values()).items():
            self.wake(event_topic(name))
            if not self.destinations_of(event_topic(name)):
                if name not in self.unheard:
                    log.warning("no hook or webhook takes a backend event", name=name)
                self.unheard[name] += count

    def _add_events(
        self, db: sa.Connection, offers: Sequence[tuple[SavedMatch, MatchEvents]]
    ) -> None:
        """Queue the events that are past their epochs' marks, and move the marks on."""
        offered = [(match, offer.epoch, events_in(offer.log)) for match, offer in offers]
        epochs = {each.event.epoch for _, _, events in offered for each in events}
        known = event_marks.select().where(
            event_marks.c.match_id.in_([offer.match_id for _, offer in offers]),
            event_marks.c.epoch.in_(sorted(epochs)),
        )
        marks = {(each.match_id, each.epoch): each.number for each in db.execute(known)}
        moved: dict[tuple[str, int], int] = {}
        rows = []
        for match, owner_epoch, events in offered:
            for logged in events:
                origin = (match.match_id, logged.event.epoch)
                if logged.number <= marks.get(origin, 0):
                    continue
                moved[origin] = logged.number
                destinations = self.destinations_of(event_topic(logged.event.name))
                rows += [_event_row(to, match, owner_epoch, logged) for to in destinations]
        self._append(db, rows)
        if moved:
            db.execute(
                self._mark,
                [{"match_id": m, "epoch": e, "number": n} for (m, e), n in moved.items()],
            )
        with_new_epoch = {match_id for match_id, _ in moved.keys() - marks.keys()}
        if with_new_epoch:
            db.execute(_FORGET_OLD_MARKS, [{"of": each} for each in sorted(with_new_epoch)])

    def _append(self, db: sa.Connection, rows: Sequence[dict[str, Any]]) -> None:
        """Add rows to the ends of their queues. One that begins a queue is due at once."""
        if not rows:
            return
        fronts = sa.select(_row.destination, _row.match_id).where(
            _row.match_id.in_(sorted({each["match_id"] for each in rows})),
            _row.due_at_ms.is_not(None),
        )
        begun = {tuple(each) for each in db.execute(fronts)}
        now_ms = self._database.now_ms()
        for row in rows:
            queue = (row["destination"], row["match_id"])
            row.update(queued_at_ms=now_ms, attempts=0, error="")
            row["due_at_ms"] = None if queue in begun else now_ms
            begun.add(queue)
        db.execute(deliveries.insert(), rows)


def lock_matches(db: sa.Connection, match_ids: Sequence[str]) -> dict[str, int]:
    """Lock matches' rows, in an order that cannot deadlock, and return their epochs."""
    query = sa.select(matches.c.id, matches.c.epoch).where(matches.c.id.in_(match_ids))
    locked = db.execute(query.order_by(matches.c.id).with_for_update())
    return {each.id: each.epoch for each in locked}


def start_queues(db: sa.Connection, to: str, match_ids: Sequence[str], now_ms: int) -> None:
    """Make the first row of each of these queues due, after rows have been deleted from them."""
    db.execute(_START_FIRST, [{"to": to, "of": each, "now": now_ms} for each in match_ids])


def _with_followers(
    db: sa.Connection, to: Destination, fronts: Sequence[Delivery]
) -> list[list[Delivery]]:
    """Each queue's first delivery, and those that are close behind it."""
    turns = {each.match_id: [each] for each in fronts}
    stretches = [
        sa.and_(
            _row.destination == to,
            _row.match_id == each.match_id,
            _row.position.between(each.position + 1, each.position + ROWS_A_TURN - 1),
        )
        for each in fronts
        if is_event(each.topic)
    ]
    if stretches:
        followers = db.execute(sa.select(*_DELIVERY).where(sa.or_(*stretches)))
        for each in sorted(followers, key=lambda row: row.position):
            turns[each.match_id].append(Delivery(*each))
    return list(turns.values())


def _last_row(to: Destination, topic: str, match_id: str, body: bytes) -> dict[str, Any]:
    return _new_row(to, match_id, LAST_POSITION, match_id, topic, body)


def _event_row(
    to: Destination, match: SavedMatch, owner_epoch: int, logged: LoggedEvent
) -> dict[str, Any]:
    """Make the row of one event.

    Owners' epochs rise, and so do the numbers that each offers, so positions always rise.
    """
    number, event, seating = logged
    key = f"{match.match_id}-{event.epoch}-{number}"
    news = {
        "format": 1,
        "type": "match.event",
        "key": key,
        "match_id": match.match_id,
        "game": match.settings.game,
        "label": match.label,
        "tick": event.tick,
        "event": event.name,
        "fields": json.loads(event.json),
        **_describe_seating(seating),
    }
    if to is Destination.HOOKS:
        news["cells"] = dict(event.cells)
    body = json.dumps(news).encode()
    position = (owner_epoch << _NUMBER_BITS) + number
    return _new_row(to, match.match_id, position, key, event_topic(event.name), body)


def _new_row(
    to: Destination, match_id: str, position: int, key: str, topic: str, body: bytes
) -> dict[str, Any]:
    return {
        "id": f"{to}-{key}",
        "destination": to.value,
        "match_id": match_id,
        "position": position,
        "key": key,
        "topic": topic,
        "body": body,
    }


def _describe_seating(seating: Seating) -> dict[str, Any]:
    return {
        "seats": [_describe_member(each, each.seat in seating.left) for each in seating.members],
        "leavers": [_describe_member(each, has_left=True) for each in seating.leavers],
    }


def _describe_member(member: wire.Member, has_left: bool) -> dict[str, Any]:
    return {
        "seat": member.seat,
        "user_id": member.user_id,
        "name": member.name,
        "team": member.team,
        "bot": member.bot,
        "left": has_left,
    }
