"""One connection's place on a feed."""

cimport cython
from libc.stdint cimport int64_t

from tickwright.sync.inbox cimport Inbox

cdef enum:
    MAX_BACKLOG_BYTES = 16 << 10


@cython.final
cdef class Subscriber:
    """A player or a spectator on a feed, and how far through the match it has been sent."""

    def __cinit__(
        self, outlet, str user_id not None, int64_t seat, Inbox inbox, *, bint events_only=False
    ):
        """A player has an `inbox`, whose acknowledgements go out with the ticks."""
        self.outlet = outlet
        self.user_id = user_id
        self.seat = seat
        self.inbox = inbox
        self.events_only = events_only
        self.tick = NO_TICK

    def need_full_state(self):
        """Have the feed send the subscriber a full state next, whatever it has had."""
        self.tick = NO_TICK

    def resume_after(self, int64_t tick):
        """Note that the subscriber had the frames up to this tick on an earlier connection."""
        self.tick = tick

    def start_events_at(self, int64_t next_event, *, bint gap=False):
        """Set the next event to send. With `gap`, the client is told that it has missed some."""
        self.next_event = next_event
        self.event_gap = gap

    cpdef bint is_backed_up(self) except -1:
        """Whether so much is unsent that the feed should skip the subscriber until later."""
        return <Py_ssize_t>self.outlet.backlog > MAX_BACKLOG_BYTES

    cpdef send_ticks(self, int64_t tick, bytes latest, bytes earlier=b""):
        """Send `earlier`, any input acknowledgement and `latest` in one write, reaching `tick`."""
        if self.inbox is not None:
            earlier += self.inbox.take_acknowledgement()
        self.tick = tick
        self.outlet.send(earlier + latest)

    cdef send_state(self, int64_t tick, int64_t next_event, bytes state):
        """As `send_ticks`, for a State that has all the events before `next_event`."""
        self.next_event = next_event
        self.event_gap = False
        self.send_ticks(tick, state)
