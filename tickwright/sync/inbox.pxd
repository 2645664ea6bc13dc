cimport cython
from libc.stdint cimport int64_t

from tickwright.protocol.rate cimport TokenBucket
from tickwright.sync.inputs cimport InputQueue, TimedInput
from tickwright.sync.schedule cimport Schedule


@cython.final
cdef class Inbox:
    cdef readonly InputQueue queue
    # The highest sequence that has arrived.
    cdef readonly int64_t received
    # The latest refusals. They are sent again on resuming, or a client that had missed one would
    # take that input as delivered.
    cdef readonly object refusals
    cdef readonly Py_ssize_t max_bytes
    cdef object fields
    cdef int64_t per_second
    cdef TokenBucket allowance
    # Whether this connection's inputs may ask for lag compensation.
    cdef bint rewinds
    # The last input on this connection. An InputAgain changes it, so only copies are queued.
    cdef TimedInput last
    # The player should be told what has applied, even if nothing has had an effect.
    cdef bint owes_acknowledgement
    # Since the last report: how many inputs were timed, the first of them, and the least margin.
    cdef int margin_count
    cdef int64_t margin_from
    cdef double least_margin_s

    cpdef accept(self, bytes payload, double now, Schedule schedule)
    cpdef accept_again(self, double now, Schedule schedule)
    cpdef bytes take_acknowledgement(self)
    cdef admit_last(self, double now, Schedule schedule)
    cdef void note_margin(self, int64_t sequence, double margin_s) noexcept
    cdef spend_allowance(self, double now)
    cdef refuse(self, int64_t sequence, str why)
