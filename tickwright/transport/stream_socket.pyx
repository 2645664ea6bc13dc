"""A server's TCP socket on Linux: the bottom of a stack, and the socket's only owner."""

import asyncio
import os
import socket as sockets
from contextlib import suppress

from tickwright.transport.layer import lost
from tickwright.transport.retransmission import retransmit_sooner

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.errno cimport EAGAIN, EINTR

from tickwright.transport.layer cimport Layer
from tickwright.transport.syscalls cimport (
    ReadTime, arrival_time, ask_for_stamps, datagram, read_stream, write_stream,
)

cdef enum:
    READ_BYTES = 256 << 10
    HIGH_WATER_BYTES = 64 << 10

# Every socket reads into this. The GIL is held until the bytes have been copied out.
cdef char read_buffer[READ_BYTES]


@cython.final
cdef class StreamSocket(Layer):
    """A TCP socket that the event loop reads or, for a player in a match, a `SocketBatch` does."""

    def __cinit__(self, socket):
        self.socket = socket
        self.fd = socket.fileno()
        self.loop = asyncio.get_running_loop()
        self.resume_reading()

    def resume_reading(self):
        """Have the event loop read the socket, if it is paused and the peer may send more."""
        if self.reading or self.peer_finished or self.fd < 0:
            return
        self.reading = True
        self.loop.add_reader(self.fd, self._on_readable)

    def pause_reading(self):
        """Stop reading the socket, and leave any batch."""
        if not self.reading:
            return
        self.reading = False
        if self.batch is None:
            self.loop.remove_reader(self.fd)
        else:
            self.batch.remove_stream(self.fd)
            self.batch = None

    cpdef start_ticking(self, batch):
        """Hand the reading over from the event loop to a batch, and have TCP resend sooner."""
        retransmit_sooner(self.socket)
        cdef bint is_read_by_loop = self.reading and self.batch is None
        if is_read_by_loop and batch.add_stream(self.fd, self):
            self.batch = batch
            self.loop.remove_reader(self.fd)
            ask_for_stamps(self.fd)

    def _on_readable(self):
        self.read(ReadTime(self.loop.time(), 0, 0))

    cdef read(self, ReadTime time):
        """Pass up what has arrived."""
        cdef datagram into
        if not self.reading:
            return
        into.data = read_buffer
        into.size = READ_BYTES
        into.stamp = 0
        cdef Py_ssize_t size = read_stream(self.fd, &into)
        if size > 0:
            data = PyBytes_FromStringAndSize(read_buffer, size)
            Layer.receive(self, data, arrival_time(time, into.stamp))
        elif size == 0:
            self.peer_finished = True
            self.pause_reading()
            Layer.on_eof(self, True)
            self.finish_when_sent()
        elif size != -EAGAIN and size != -EINTR:
            self.close(f"the connection broke: {os.strerror(-size)}")

    cpdef write(self, bytes data):
        """Give bytes to the kernel, and buffer those that it has no room for."""
        if self.fd < 0 or self.finishing:
            return
        cdef Py_ssize_t sent = 0
        cdef Py_ssize_t size = len(data)
        if self.unsent is None:
            sent = self.send(data, size)
            if sent == size or self.fd < 0:
                return
            self.unsent = bytearray()
            self.loop.add_writer(self.fd, self._on_writable)
        self.unsent += memoryview(data)[sent:]
        if len(self.unsent) > HIGH_WATER_BYTES and not self.congested:
            self.congested = True
            Layer.on_congestion(self, True)

    def _on_writable(self):
        cdef Py_ssize_t sent = self.send(self.unsent, len(self.unsent))
        if self.fd < 0:
            return
        del self.unsent[:sent]
        if len(self.unsent):
            return
        self.unsent = None
        self.loop.remove_writer(self.fd)
        if self.congested:
            self.congested = False
            Layer.on_congestion(self, False)
        self.finish_when_sent()

    cdef Py_ssize_t send(self, const char* data, Py_ssize_t size) except -1:
        """Try one write, and return how many bytes went. A failure closes the socket."""
        cdef Py_ssize_t sent = write_stream(self.fd, data, size)
        if sent >= 0:
            return sent
        if sent != -EAGAIN and sent != -EINTR:
            self.close(f"the connection broke: {os.strerror(-sent)}")
        return 0

    cpdef Py_ssize_t unsent_bytes(self) except -1:
        """Return how many bytes are buffered."""
        return 0 if self.unsent is None else len(self.unsent)

    cpdef finish(self, error):
        """Send what is buffered, and close once the peer has closed its side too."""
        self.finishing = True
        # The event loop takes over from any batch, to wait for the peer's end.
        self.pause_reading()
        self.resume_reading()
        self.finish_when_sent()

    cdef finish_when_sent(self):
        """If the socket is finishing and its buffer is empty, close it or its sending half."""
        if self.fd < 0 or not self.finishing or self.unsent is not None:
            return
        if self.peer_finished:
            self.close("the peer closed the connection")
            return
        # Closing with input unread would send a reset, which can wipe out our last frame.
        with suppress(OSError):  # The peer has already gone, as the next read will show.
            self.socket.shutdown(sockets.SHUT_WR)

    cpdef abort(self):
        """Close the socket, and drop what is buffered."""
        self.close("this side closed the connection")

    cdef close(self, str why):
        if self.fd < 0:
            return
        self.pause_reading()
        if self.unsent is not None:
            self.loop.remove_writer(self.fd)
            self.unsent = None
        self.fd = -1
        self.socket.close()
        Layer.on_lost(self, lost(why))
