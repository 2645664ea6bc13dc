cdef class Durable:
    cdef readonly list ticks
    cdef readonly object last_tick, result


cdef class MatchJournal:
    cdef readonly object writer, recorder
    cdef object _log, _last_tick, _result
    cdef list _ticks
    cdef bint _has_uncommitted

    cpdef add_tick(self, frame)
    cpdef commit(self)
    cpdef Durable take_durable(self)
