cimport cython
from libc.stdint cimport int64_t

from tickwright.sync.inbox cimport Inbox

cdef enum:
    # A subscriber's tick while it needs a whole state.
    NO_TICK = -1


@cython.final
cdef class Subscriber:
    cdef readonly object outlet
    cdef readonly str user_id
    cdef readonly int64_t seat
    cdef readonly Inbox inbox
    # It takes the state feed's events, and none of its rows.
    cdef readonly bint events_only
    # The last tick that it was sent.
    cdef readonly int64_t tick
    # On the state feed: the next event that it needs, and whether some before that are lost.
    cdef readonly int64_t next_event
    cdef readonly bint event_gap

    cpdef bint is_backed_up(self) except -1
    cpdef send_ticks(self, int64_t tick, bytes latest, bytes earlier=*)
    cdef send_state(self, int64_t tick, int64_t next_event, bytes state)
