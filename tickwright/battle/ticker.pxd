cimport cython

from tickwright.battle.match cimport Match
from tickwright.cluster.heartbeat cimport WorkerHeartbeat
from tickwright.protocol.metrics cimport Histogram
from tickwright.sync.schedule cimport Schedule

cdef tuple _STOPPED
cdef double _NEVER, _GROUP_S, _EARLY_SHARE, _MOST_EARLY_S
cdef double _LONGEST_RUN_S, _REST_S, _LONG_TICK_S, _ON_TIME_S


cdef class Ticker:
    cdef readonly object sockets, events
    cdef readonly double ticking_s, ticking_cpu_s, behind_s, degraded_cpu_s
    cdef WorkerHeartbeat _heartbeat
    cdef Histogram _cost, _lateness
    cdef object _on_stopped, _loop, _clock, _cpu_clock, _lanes, _degraded, _caught_up
    cdef list _every_lane
    cdef dict _put_off
    cdef double _run_began_at, _run_ended_at
    cdef bint _resting

    @cython.locals(woke_at=double, began_cpu_s=double, behind_from=double, now=double)
    cdef _tick_and_measure(self, lane)

    @cython.locals(
        match=Match, schedule=Schedule, now=double, began=double, group_began=double,
        late_s=double, next_tick=Py_ssize_t, ticks=Py_ssize_t,
    )
    cdef _tick(self, lane, double woke_at)

    @cython.locals(match=Match, share_s=double, stepping_s=double, ticks=Py_ssize_t)
    cdef _finish(self, list group, double now)

    @cython.locals(match=Match)
    cdef _report_stopped(self, list matches)

    @cython.locals(match=Match, at=double)
    cdef double _next_due(self, lane) except? -1
