cdef class UdpPort:
    # By `key_of` their address, their conv and whether they are sealed.
    cdef dict peers
    cdef object on_unrouted

    cpdef receive(self, bytes data, address, double arrived_at)
    cpdef send(self, bytes data, address)
