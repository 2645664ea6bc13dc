cimport cython

from tickwright.transport.syscalls cimport ReadTime
from tickwright.transport.udp_port cimport UdpPort


@cython.final
cdef class UdpSocket(UdpPort):
    cdef object socket
    # Or -1, once it is closed.
    cdef int fd
    cdef object loop
    # Datagrams that wait for `send_queued`, each followed by its address.
    cdef list queued
    cdef bint queueing
    # How many datagrams may gather between two drains with no risk of losing one.
    cdef int safe_count
    cdef double flooded_until
    # Set while the event loop leaves the socket to a batch. It checks that drains still come.
    cdef object batch_timer
    cdef bint drained

    cdef int read(self, int most, ReadTime time) except -1
    cdef drain(self, ReadTime time)
    cdef return_to_loop(self)
    cdef start_queueing(self)
    cdef stop_queueing(self)
    cdef send_queued(self)
