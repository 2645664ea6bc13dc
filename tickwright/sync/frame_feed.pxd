cdef class FrameFeed:
    cdef readonly object largest_state
    cdef object _world, _frames, _hashed
    cdef list _subscribers

    cpdef record(self, tick)
    cpdef publish(self, bint last=*)
