cimport cython

from tickwright.battle.broadcast cimport Broadcast, DelayedBroadcast
from tickwright.battle.match_journal cimport Durable, MatchJournal
from tickwright.battle.seats cimport Seats
from tickwright.sync.schedule cimport Schedule

cdef object _RUNNING, _ENDED, _CLOSED
cdef double _REVIEW_EVERY_S


cdef class Match:
    cdef readonly object id, epoch, settings, world, game, attendance, log
    cdef public object phase, turn
    cdef readonly object result, broken_limit, roster_revision
    cdef readonly Broadcast live
    cdef readonly DelayedBroadcast delayed
    cdef readonly Seats seats
    cdef readonly MatchJournal journal
    cdef readonly object backlog, drop_in, absence
    cdef readonly Schedule schedule
    cdef readonly bint is_published
    cdef readonly object _limits, _sleep_check
    cdef object _inherited, _reviewer, _withholds_grants
    cdef readonly double _wait_until
    cdef double _gather_until, _attended_at
    cdef list _after_publish
    cdef object __weakref__

    cpdef step(self, double now, int most_slots)
    cpdef commit(self)
    cpdef publish(self, double now)
    cpdef bint _is_backlog_full(self)
    cdef _run(self, Py_ssize_t ticks, bint is_last=*)
    cdef _publish_live(self, double now)
    cdef _send_durable(self, Durable durable, double now)

    @cython.locals(journal=MatchJournal)
    cpdef _step_world(self, tick, frame)
