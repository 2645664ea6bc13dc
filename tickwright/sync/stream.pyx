"""One view's updates and events, encoded once for all the clients that have that view."""

from collections import deque
from itertools import islice

from tickwright.protocol import encode, wire

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from tickwright.protocol.frames cimport frame
from tickwright.protocol.varint cimport MAX_VARINT_BYTES, put_field
from tickwright.sync.scratch cimport room_in
from tickwright.sync.subscriber cimport NO_TICK, Subscriber
from tickwright.sync.view_jumps cimport ViewJumps
from tickwright.sync.view_snapshot cimport ViewSnapshot

EVENTS_KEPT = 512


# The keys of the fields of `wire.State`: a field's number, and then 0 for a varint or 2 for bytes.
cdef enum:
    TICK_KEY = 1 << 3
    BACK_KEY = 2 << 3
    DELTA_KEY = 3 << 3 | 2
    FIRST_EVENT_KEY = 5 << 3


cdef int state_tag = wire.TAG_STATE


@cython.final
cdef class ShownEvent:
    """An event, with only the columns that viewers of one clearance may see."""

    cdef readonly object message
    # The bytes that add it to the `events` of a `wire.State`.
    cdef bytes encoded

    def __cinit__(self, message):
        self.message = message
        self.encoded = wire.State(events=[message]).SerializeToString()


@cython.final
cdef class Stream:
    """Sends one view's states and events to the subscribers that share the view.

    Each view numbers its own events, so that a gap in the numbers cannot reveal a hidden event.
    """

    def __cinit__(self, viewpoint, encoder, jump_log, int64_t first_tick):
        self.viewpoint = viewpoint
        self.encoder = encoder
        self.jumps = ViewJumps(jump_log)
        self.first_tick = first_tick
        self.subscribers = []
        self.events = deque(maxlen=EVENTS_KEPT)
        self.next_event = 1
        self.tick = NO_TICK
        self.unsent = []
        self.payload = bytearray()

    def add_event(self, ShownEvent event not None):
        """Give an event the next number. It goes out with the next update."""
        self.events.append(event.message)
        self.unsent.append(event.encoded)
        self.next_event += 1

    cpdef publish(self, int64_t tick, bint last):
        """Bring each client up to `tick`. One with a backlog is skipped, until the `last` tick."""
        cdef list due = []
        cdef Subscriber subscriber
        for subscriber in self.subscribers:
            if subscriber.events_only:
                if subscriber.next_event != self.next_event:
                    events = self.catch_up(subscriber, tick, b"")
                    subscriber.send_state(tick, self.next_event, events)
            elif subscriber.tick != tick:
                if last or not subscriber.is_backed_up():
                    due.append(subscriber)
        if due:
            self.update(due, tick)
        del self.unsent[:]

    cdef int update(self, list due, int64_t tick) except -1:
        """Send a delta to those who have the last update, and a full state to the others."""
        cdef int64_t baseline = self.tick, first_unsent = self.next_event - len(self.unsent)
        cdef Subscriber subscriber
        cdef bint is_up_to_date
        cdef bytes shared = None, full = None, state, jumps
        cdef ViewSnapshot previous, snapshot
        if baseline != tick:
            self.tick = tick
            snapshot = self.viewpoint.look()
            previous = self.viewpoint.previous
            delta = self.encoder.encode(previous, snapshot)
            if baseline == NO_TICK:
                self.jumps.start(tick)
            jumps = self.jumps.for_delta(previous, snapshot)
            payload = self.state_payload(tick - baseline, delta, jumps, first_unsent)
            shared = frame(state_tag, payload)
        for subscriber in due:
            is_up_to_date = subscriber.tick == baseline and subscriber.next_event == first_unsent
            if baseline != NO_TICK and is_up_to_date:
                state = shared
            else:
                full = full or self.encoder.encode(None, self.viewpoint.snapshot)
                state = self.catch_up(subscriber, tick, full)
            subscriber.send_state(tick, self.next_event, state)
        return 0

    cdef bytes state_payload(self, int64_t back, bytes delta, bytes jumps, int64_t first_unsent):
        """A `wire.State`'s bytes. Building the message would cost more than the delta does."""
        cdef bytes events = b"".join(self.unsent) if self.unsent else b""
        cdef Py_ssize_t most = len(delta) + len(events) + len(jumps) + 4 * (1 + MAX_VARINT_BYTES)
        cdef uint8_t* start = <uint8_t*>room_in(self.payload, most, 1)
        cdef uint8_t* out = put_field(start, TICK_KEY, self.tick)
        out = put_field(out, BACK_KEY, back)
        out = put_field(out, DELTA_KEY, len(delta))
        memcpy(out, <char*>delta, len(delta))
        out += len(delta)
        if events:
            memcpy(out, <char*>events, len(events))
            out = put_field(out + len(events), FIRST_EVENT_KEY, first_unsent)
        memcpy(out, <char*>jumps, len(jumps))
        out += len(jumps)
        return PyBytes_FromStringAndSize(<char*>start, out - start)

    cdef bytes catch_up(self, Subscriber subscriber, int64_t tick, bytes full):
        """A full state, with the events that the client lacks as far as they are still kept."""
        oldest = self.next_event - len(self.events)
        has_gap = not oldest <= subscriber.next_event <= self.next_event
        first = oldest if has_gap else subscriber.next_event
        state = wire.State(
            tick=tick,
            delta=full,
            events=islice(self.events, first - oldest, None),
            first_event=first,
            event_gap=has_gap or subscriber.event_gap,
        )
        if full:
            self.jumps.add_to_full_state(state)
        return encode(state)
