"""A match's backend events, from the tick that raises them until the database has them."""

import json
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from tickwright.battle.limits import OverLimit
from tickwright.battle.seats import Seats
from tickwright.protocol.event_log import LoggedEvent, events_in, log_of
from tickwright.protocol.pb.journal_pb2 import BackendEvent, EventLog, Seating
from tickwright.protocol.rows import json_from
from tickwright.sim import Event, Presence, SeatChange, World
from tickwright.sim.row_access import cells_of
from tickwright.sync.recorder import Recorder
from tickwright.sync.schema import full_schema


class _Waiting(NamedTuple):
    """An event that the database may lack."""

    logged: LoggedEvent
    size: int
    """The event's bytes in the journal, including its seating if no earlier event has that."""


class EventBacklog:
    """Keeps a match's unstored backend events, in memory and in the journal's handover state.

    Each is written down with the epoch that raised it. If a store loses ticks and a new owner plays
    them differently, its events may take the same numbers, but never the same epoch.
    """

    def __init__(
        self, world: World, seats: Seats, recorder: Recorder, epoch: int, max_bytes: int
    ) -> None:
        self.is_full = False
        """Whether the match must wait. It is set at `max_bytes`, and cleared at half of that."""
        self._world = world
        self._seats = seats
        self._recorder = recorder
        self._epoch = epoch
        self._max_bytes = max_bytes
        self._schemas = {kind: full_schema(kind) for kind in world.game.backend_events}
        self._waiting: deque[_Waiting] = deque()
        self._size = 0
        self._raised = 0
        """The number of the last event."""
        self._durable = 0
        """The number of the last event that the journal's store has."""
        self._members = dict(seats.last_members)
        """Each seat's latest occupant, as of the last tick."""
        self._seating: Seating | None = None
        """Who was seated at the last event, or None if the seats have changed since."""
        self._on_durable: Callable[[], None] | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def durable_count(self) -> int:
        """How many of the events are durable, and so may be sent to the lobby."""
        return max(len(self._waiting) - (self._raised - self._durable), 0)

    def inherit(self, log: EventLog, *, has_ended: bool) -> None:
        """Go on from an earlier owner's events. The world must be at the journal's last tick."""
        events = events_in(log, self._world.tick)
        self._raised = events[-1].number if events else log.stored
        self._add(_measured(events))
        if not has_ended:
            self._recorder.note_events(EventLog(stored=log.stored, raised=self._raised))

    def collect(self, changes: Sequence[SeatChange]) -> None:
        """Journal the events of the tick, or the setup, that the world has just run.

        Raises OverLimit, and keeps none of them, if they alone are over `max_bytes`.
        """
        leavers = []
        if changes:
            leavers = [self._members[c.seat] for c in changes if c.presence == Presence.LEFT]
            self._members = dict(self._seats.last_members)
            self._seating = None
        raised = [each for each in self._world.announced if type(each) in self._schemas]
        if not raised:
            return
        change = EventLog(raised=self._raised + len(raised))
        size = 0
        seating = self._seating
        if seating is None:
            seating = Seating(members=self._members.values(), left=self._left(), leavers=leavers)
            change.seatings[self._raised + 1].CopyFrom(seating)
        events = []
        for number, row in enumerate(raised, self._raised + 1):
            event = self._message(row)
            size += event.ByteSize()
            if size > self._max_bytes:
                what = f"one tick's backend events are over {self._max_bytes} bytes"
                raise OverLimit("max_event_backlog_bytes", what)
            change.events[number].CopyFrom(event)
            events.append(LoggedEvent(number, event, seating))
        self._recorder.note_events(change)
        self._raised = change.raised
        self._add(_measured(events, self._seating))
        self._seating = None if leavers else seating

    def note_durable(self) -> None:
        """Allow every event so far to be sent, because the journal's store has their ticks."""
        self._durable = self._raised
        if self._waiting and (callback := self._on_durable):
            self._on_durable = None
            callback()

    def when_durable(self, callback: Callable[[], None]) -> None:
        """Call back once, as soon as there is an event that may be sent."""
        if self.durable_count:
            callback()
        else:
            self._on_durable = callback

    def durable(self, most: int) -> EventLog:
        """Return the oldest of the durable events."""
        return self._first(min(most, self.durable_count))

    def whole(self) -> EventLog:
        """Return every event, durable or not, to be stored with the match's result."""
        return self._first(len(self._waiting))

    def note_stored(self, number: int, *, has_ended: bool) -> None:
        """Forget the events up to this number, which the database now has.

        That is journalled too, unless the match `has_ended`, since nothing may follow a result.
        """
        if not self._waiting or number < self._waiting[0].logged.number:
            return
        while self._waiting and self._waiting[0].logged.number <= number:
            self._size -= self._waiting.popleft().size
        if self._size <= self._max_bytes // 2:
            self.is_full = False
        if not has_ended:
            self._recorder.note_events(EventLog(stored=number))

    def _add(self, events: Sequence[_Waiting]) -> None:
        self._waiting.extend(events)
        self._size += sum(each.size for each in events)
        if self._size >= self._max_bytes:
            self.is_full = True

    def _first(self, count: int) -> EventLog:
        return log_of([each.logged for each in islice(self._waiting, count)])

    def _left(self) -> list[int]:
        return [seat.index for seat in self._world.seats if seat.presence == Presence.LEFT]

    def _message(self, row: Event) -> BackendEvent:
        schema = self._schemas[type(row)]
        cells = cells_of(row)[1:]
        event = BackendEvent(
            epoch=self._epoch,
            tick=self._world.tick,
            name=schema.name,
            json=json.dumps(json_from(schema, cells), ensure_ascii=False, separators=(",", ":")),
        )
        for column, cell in zip(schema.columns, cells, strict=True):
            if column.fixed or column.enumeration.members:
                event.cells[column.name] = cell
        return event


def _measured(events: Sequence[LoggedEvent], last_seating: Seating | None = None) -> list[_Waiting]:
    """Pair each event with its size. The bytes of `last_seating` have been counted already."""
    measured = []
    for each in events:
        size = each.event.ByteSize()
        if each.seating is not last_seating:
            size += each.seating.ByteSize()
            last_seating = each.seating
        measured.append(_Waiting(each, size))
    return measured
