cimport cython

from tickwright.sync.recorder cimport Recorder, Tick


cdef class Durable:
    cdef readonly list ticks
    cdef readonly object last_tick, result


cdef class MatchJournal:
    cdef readonly object writer
    cdef readonly Recorder recorder
    cdef readonly object last_tick
    cdef object _log, _result
    cdef list _ticks
    cdef bint _has_uncommitted

    @cython.locals(tick=Tick)
    cpdef add_tick(self, frame)
    cpdef commit(self)
    cpdef Durable take_durable(self)
