cdef class Layer:
    cdef readonly Layer below
    cdef readonly Layer above

    cpdef receive(self, bytes data, double arrived_at)
    cpdef on_eof(self, bint may_reply)
    cpdef on_fault(self, error)
    cpdef on_lost(self, error)
    cpdef on_congestion(self, bint congested)

    cpdef write(self, bytes data)
    cpdef finish(self, error)
    cpdef abort(self)
    cpdef Py_ssize_t unsent_bytes(self) except -1
    cpdef start_ticking(self, batch)

    cpdef sever(self, error)
