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
    """The sockets of a worker's players. A connection joins through `start_ticking(batch)`."""

    cdef object loop
    # Made for the first stream.
    cdef object epoll
    # By descriptor, with None for those that are not in the batch.
    cdef list streams
    cdef Py_ssize_t stream_count
    cdef list ports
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
        self.epoll.unregister(fd)
        self.streams[fd] = None
        self.stream_count -= 1

    def add_port(self, UdpSocket port not None):
        if port not in self.ports:
            self.ports.append(port)

    def drain(self):
        """Handle everything that has arrived since the last call."""
        cdef UdpSocket port
        cdef double wall_now = time.time()
        cdef ReadTime now = ReadTime(self.loop.time(), wall_now, max(wall_now - self.drained_at, 0))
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
        cdef int index, count = max(find_readable(self.epoll.fileno(), descriptors), 0)
        for index in range(count):
            stream = self.streams[descriptors[index]]
            if stream is not None:  # Handling one may have closed another.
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
        cdef UdpSocket port
        for port in self.ports:
            port.start_queueing()
        try:
            WriteBatch.flush(self)
        finally:
            for port in self.ports:
                port.stop_queueing()
