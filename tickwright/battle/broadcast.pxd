from tickwright.battle.match_journal cimport Durable
from tickwright.sync.frame_feed cimport FrameFeed
from tickwright.sync.state_feed cimport StateFeed


cdef class Broadcast:
    cdef readonly object world, replicated, result, first_tick
    cdef readonly bint spectators_see_all
    cdef readonly FrameFeed frames
    cdef readonly StateFeed states
    cdef dict _feed_of
    cdef object _durable_tick
    cdef bint _is_world_broken

    cpdef note_step(self, frame)
    cpdef publish(self, Durable durable)
    cpdef catch_up(self)
    cdef bint _may_show_world(self) except -1


cdef class DelayedBroadcast(Broadcast):
    cdef readonly object delay_ticks
    cdef object _delay_s, _withheld, _released, _live_result
    cdef bint _has_begun_showing

    cdef bint _may_show_world(self) except -1
