"""A server's UDP socket on Linux, which reads and writes many datagrams in one system call."""

import asyncio
import os
import socket as sockets
from ipaddress import ip_address

from tickwright.transport.endpoint import unmapped

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memcpy

from tickwright.transport.syscalls cimport (
    DATAGRAMS_A_CALL, HOST_TEXT_BYTES, ReadTime, arrival_time, ask_for_local_addresses,
    ask_for_stamps, datagram, peer_host, read_datagrams, udp_path, write_datagrams,
)
from tickwright.transport.udp_port cimport UdpPort

cdef enum:
    READ_BYTES = 2048
    # About what a small datagram takes of the kernel's buffer.
    CHARGED_BYTES = 2304
    # The most datagrams that one drain reads. More than that is a flood.
    MOST_A_DRAIN = 1024

# How often to check that a batch is still draining the socket.
cdef double CHECK_EVERY_S = 0.1
# How long the event loop goes on reading the socket after a flood.
cdef double CALM_AFTER_S = 2.0

# Every socket reads into these. The GIL is held until the bytes have been copied out.
cdef char read_buffers[DATAGRAMS_A_CALL][READ_BYTES]


cdef int check(int result) except -1:
    """Raise OSError if a system call returned a negated errno."""
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return 0


cdef int copy_path(udp_path* path, address) except -1:
    """Turn an address back into its C form. Raises TypeError if it is not an address."""
    if not isinstance(address, bytes) or len(<bytes>address) != sizeof(udp_path):
        raise TypeError("that is not the address of a datagram that this socket received")
    memcpy(path, <char*><bytes>address, sizeof(udp_path))
    return 0


@cython.final
cdef class UdpSocket(UdpPort):
    """A native UDP port, which a `SocketBatch` reads once a tick while there are matches.

    The event loop reads the socket instead when no batch does, and during a flood.

    An address is opaque bytes. It includes the local address that the peer sent to, so that a host
    with several addresses replies from the same one.
    """

    def __init__(self, socket, on_unrouted):
        UdpPort.__init__(self, on_unrouted)
        self.socket = socket
        self.fd = socket.fileno()
        self.loop = asyncio.get_running_loop()
        self.queued = []
        capacity = socket.getsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF) // CHARGED_BYTES
        self.safe_count = max(min(capacity // 2, MOST_A_DRAIN), 1)
        if ip_address(socket.getsockname()[0]).is_unspecified:
            check(ask_for_local_addresses(self.fd, socket.family == sockets.AF_INET6))
        self.loop.add_reader(self.fd, self._on_readable)

    def host_of(self, address):
        """Return the IP address, as text, of a datagram's sender."""
        cdef udp_path path
        cdef char text[HOST_TEXT_BYTES]
        copy_path(&path, address)
        check(peer_host(&path, text))
        return unmapped(text.decode("ascii"))

    def start_ticking(self, batch):
        """Join a batch, and have the kernel timestamp each datagram."""
        if self.fd >= 0:
            ask_for_stamps(self.fd)
            batch.add_port(self)

    def close(self):
        """Send what is queued, close the socket, and end every session."""
        if self.fd < 0:
            return
        self.stop_queueing()
        self.return_to_loop()
        self.loop.remove_reader(self.fd)
        self.fd = -1
        self.socket.close()
        UdpPort.close(self)

    def _on_readable(self):
        self.read(DATAGRAMS_A_CALL, ReadTime(self.loop.time(), 0, 0))

    cdef int read(self, int most, ReadTime time) except -1:
        """Route up to `most` datagrams, and return how many there were."""
        cdef datagram into[DATAGRAMS_A_CALL]
        cdef int index, count
        for index in range(most):
            into[index].data = read_buffers[index]
            into[index].size = READ_BYTES
        # An error is one peer's unreachable port, and that session will time out.
        count = max(read_datagrams(self.fd, into, most), 0)
        received = [
            PyBytes_FromStringAndSize(into[index].data, into[index].size) for index in range(count)
        ]
        for index in range(count):
            address = PyBytes_FromStringAndSize(<char*>&into[index].path, sizeof(udp_path))
            self.receive(received[index], address, arrival_time(time, into[index].stamp))
        return count

    cdef drain(self, ReadTime time):
        """Route every waiting datagram. When these calls stop, the event loop reads again."""
        cdef int most
        cdef int room = self.safe_count
        while room and self.fd >= 0:
            most = min(room, DATAGRAMS_A_CALL)
            if self.read(most, time) < most:
                break
            room -= most
        self.drained = True
        cdef bint is_read_by_loop = self.batch_timer is None and self.fd >= 0
        if not room:
            # This is a flood, which could overflow the kernel's buffer between two ticks.
            self.flooded_until = time.now + CALM_AFTER_S
            self.return_to_loop()
        elif is_read_by_loop and time.now >= self.flooded_until:
            self.loop.remove_reader(self.fd)
            self._check_drains()

    def _check_drains(self):
        """Give the socket back to the event loop if no drain has come since the last check."""
        if self.drained:
            self.drained = False
            self.batch_timer = self.loop.call_later(CHECK_EVERY_S, self._check_drains)
        else:
            self.return_to_loop()

    cdef return_to_loop(self):
        """Have the event loop read the socket, if only a batch is reading it now."""
        if self.batch_timer is not None:
            self.batch_timer.cancel()
            self.batch_timer = None
            self.loop.add_reader(self.fd, self._on_readable)

    cpdef send(self, bytes data, address):
        """Send a datagram, or queue it until `stop_queueing`."""
        if data is None:
            raise TypeError("a datagram is bytes")
        self.queued.append(data)
        self.queued.append(address)
        if not self.queueing or len(self.queued) == 2 * DATAGRAMS_A_CALL:
            self.send_queued()

    cdef start_queueing(self):
        """Until `stop_queueing`, gather what is sent into few system calls."""
        self.queueing = True

    cdef stop_queueing(self):
        self.queueing = False
        self.send_queued()

    cdef send_queued(self):
        """Write the queued datagrams. Any that the kernel refuses is dropped."""
        cdef datagram out[DATAGRAMS_A_CALL]
        cdef list queued = self.queued
        cdef int index
        cdef int count = len(queued) // 2
        self.queued = []
        for index in range(count):
            out[index].data = <bytes>queued[2 * index]
            out[index].size = len(<bytes>queued[2 * index])
            copy_path(&out[index].path, queued[2 * index + 1])
        index = 0
        while index < count and self.fd >= 0:
            # A datagram that cannot be sent is skipped, as if the network had lost it.
            index += max(write_datagrams(self.fd, out + index, count - index), 1)
