"""Reads and writes players' sockets once a tick, rather than waking the process for every input.

An input can do nothing before its tick, so all the reads come first and all the writes last. The
kernel's receive timestamps keep input margins and round trips true. Only Linux's native sockets
join a batch; the event loop reads the others.
"""

import asyncio
import select
import time

import structlog

cimport cython

from tickwright.transport.connection cimport WriteBatch
from tickwright.transport.stream_socket cimport StreamSocket
from tickwright.transport.syscalls cimport SOCKETS_A_CALL, ReadTime, find_readable
from tickwright.transport.udp_socket cimport UdpSocket

log = structlog.get_logger()


@cython.final
cdef class SocketBatch(WriteBatch):
    """Reads all of a worker's players' sockets together, and batches their writes.

    A connection joins the batch through `start_ticking(batch)`.
    """

    cdef object loop
    # It is None until the first TCP socket joins.
    cdef object epoll
    # The TCP sockets by descriptor, with None for each descriptor that is not in the batch.
    cdef list streams
    cdef Py_ssize_t stream_count
    cdef list ports
    # When `drain` last ran, on the wall clock.
    cdef double drained_at

    def __cinit__(self):
        self.loop = asyncio.get_running_loop()
        self.streams = []
        self.ports = []

    def add_stream(self, int fd, StreamSocket stream not None):
        """Read this socket in each `drain`. Returns False if it has to stay with the event loop."""
        try:
            self.epoll = self.epoll or select.epoll()
            self.epoll.register(fd, select.EPOLLIN)
        except OSError as error:
            log.warning("a player's socket cannot be read once a tick", error=str(error))
            return False
        self.streams += [None] * (fd + 1 - len(self.streams))
        self.streams[fd] = stream
        self.stream_count += 1
        return True

    def remove_stream(self, int fd):
        """Stop reading the TCP socket that has this descriptor."""
        self.epoll.unregister(fd)
        self.streams[fd] = None
        self.stream_count -= 1

    def add_port(self, UdpSocket port not None):
        """Read this UDP socket in each `drain`, and batch its writes."""
        if port not in self.ports:
            self.ports.append(port)

    def drain(self):
        """Handle everything that has arrived since the last call."""
        cdef UdpSocket port
        cdef double wall_now = time.time()
        cdef double longest_wait_s = max(wall_now - self.drained_at, 0)
        cdef ReadTime now = ReadTime(self.loop.time(), wall_now, longest_wait_s)
        self.drained_at = wall_now
        for port in self.ports:
            port.drain(now)
        for _ in range((self.stream_count + SOCKETS_A_CALL - 1) // SOCKETS_A_CALL):
            if self.read_streams(now) < SOCKETS_A_CALL:
                break

    cdef int read_streams(self, ReadTime now) except -1:
        """Read as many streams as one system call can find, and return their number."""
        cdef int descriptors[SOCKETS_A_CALL]
        cdef StreamSocket stream
        cdef int index
        cdef int count = max(find_readable(self.epoll.fileno(), descriptors), 0)
        for index in range(count):
            stream = self.streams[descriptors[index]]
            if stream is not None:  # Handling an earlier socket may have closed this one.
                stream.read(now)
        return count

    def close(self):
        """Give every socket back to the event loop."""
        for stream in filter(None, self.streams):
            stream.pause_reading()
            stream.resume_reading()
        if self.epoll is not None:
            self.epoll.close()
            self.epoll = None

    cdef flush(self):
        """Write what the connections hold, with the datagrams in as few calls as possible."""
        cdef UdpSocket port
        for port in self.ports:
            port.start_queueing()
        try:
            WriteBatch.flush(self)
        finally:
            for port in self.ports:
                port.stop_queueing()
