cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.table cimport Batch, Table
from tickwright.sim.world_state cimport WorldState


@cython.final
cdef class EventQueue:
    cdef Batch batch
    cdef tuple handlers
    # The table of events that wait for a later tick, or None if the type is not `timed`.
    cdef Table timers
    cdef bint is_announced
    # Its turns so far in this tick, and the most that it may have.
    cdef int64_t turns, max_turns

    cdef int fire_timers(self, WorldState world) except -1
    cdef int take_turn(self, list announced) except -1


cdef int dispatch(tuple queues, list announced) except -1
