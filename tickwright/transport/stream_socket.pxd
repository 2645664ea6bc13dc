cimport cython

from tickwright.transport.layer cimport Layer
from tickwright.transport.syscalls cimport ReadTime


@cython.final
cdef class StreamSocket(Layer):
    cdef object socket
    # Or -1, once it is closed.
    cdef int fd
    cdef object loop
    # The `SocketBatch` that reads it in place of the event loop, if one does.
    cdef object batch
    cdef bint reading
    # What the kernel had no room for. Nothing may overtake it. None while there is none.
    cdef bytearray unsent
    cdef bint congested
    cdef bint finishing
    cdef bint peer_finished

    cdef read(self, ReadTime time)
    cdef Py_ssize_t send(self, const char* data, Py_ssize_t size) except -1
    cdef finish_when_sent(self)
    cdef close(self, str why)
