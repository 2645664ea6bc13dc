cimport cython
from libc.stdint cimport int64_t

from tickwright.sync.subscriber cimport Subscriber
from tickwright.sync.view_jumps cimport ViewJumps


@cython.final
cdef class Stream:
    cdef readonly object viewpoint
    cdef public int64_t first_tick
    cdef readonly list subscribers
    # The latest events' messages, and the number that the next one will have.
    cdef readonly object events
    cdef readonly int64_t next_event
    cdef object encoder
    cdef ViewJumps jumps
    # The tick of the viewpoint's snapshot, or NO_TICK.
    cdef int64_t tick
    # The events since the last update, encoded. Those who are keeping up get all, however many.
    cdef list unsent
    cdef bytearray payload

    cpdef publish(self, int64_t tick, bint last)
    cdef int update(self, list due, int64_t tick) except -1
    cdef bytes state_payload(self, int64_t back, bytes delta, bytes jumps, int64_t first_unsent)
    cdef bytes catch_up(self, Subscriber subscriber, int64_t tick, bytes full)
