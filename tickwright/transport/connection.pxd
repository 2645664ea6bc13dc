cdef class WriteBatch:
    cdef bint holding
    # The connections that have something held.
    cdef list waiting

    cdef flush(self)
