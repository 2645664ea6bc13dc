cdef class Seats:
    cdef readonly dict last_members
    cdef readonly object occupants, external, commands
    cdef object _replicated, _game, _limits, _grace_ticks, _handover_change
    cdef dict _parting_scores, _people, _joined_at
    cdef list _newcomers, _seats, _bots

    cpdef frame(self, tick, bint with_bots=*)
    cpdef take_handover_change(self)
    cpdef list take_newcomers(self)
