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
    MOST_A_DRAIN = 1024

cdef double CHECK_EVERY_S = 0.1
cdef double CALM_AFTER_S = 2.0

# Every socket reads into these. The GIL is held until the bytes have been copied out.
cdef char read_buffers[DATAGRAMS_A_CALL][READ_BYTES]


cdef int check(int result) except -1:
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return 0


cdef int copy_path(udp_path* path, address) except -1:
    if not isinstance(address, bytes) or len(<bytes>address) != sizeof(udp_path):
        raise TypeError("that is not the address of a datagram that this socket received")
    memcpy(path, <char*><bytes>address, sizeof(udp_path))
    return 0


@cython.final
cdef class UdpSocket(UdpPort):
    """The event loop reads it, unless a `SocketBatch` keeps doing so and there is no flood.

    An address is opaque bytes. It includes the local address that the peer sent to, so that on a
    host with several the reply comes from that one.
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
        cdef udp_path path
        cdef char text[HOST_TEXT_BYTES]
        copy_path(&path, address)
        check(peer_host(&path, text))
        return unmapped(text.decode("ascii"))

    def start_ticking(self, batch):
        if self.fd >= 0:
            ask_for_stamps(self.fd)
            batch.add_port(self)

    def close(self):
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
        """Route all that has gathered. The event loop takes over again when these calls stop."""
        cdef int most, room = self.safe_count
        while room and self.fd >= 0:
            most = min(room, DATAGRAMS_A_CALL)
            if self.read(most, time) < most:
                break
            room -= most
        self.drained = True
        if not room:  # A flood must not push players' datagrams out of the kernel's buffer.
            self.flooded_until = time.now + CALM_AFTER_S
            self.return_to_loop()
        elif self.batch_timer is None and time.now >= self.flooded_until and self.fd >= 0:
            self.loop.remove_reader(self.fd)
            self._check_drains()

    def _check_drains(self):
        if self.drained:
            self.drained = False
            self.batch_timer = self.loop.call_later(CHECK_EVERY_S, self._check_drains)
        else:
            self.return_to_loop()

    cdef return_to_loop(self):
        if self.batch_timer is not None:
            self.batch_timer.cancel()
            self.batch_timer = None
            self.loop.add_reader(self.fd, self._on_readable)

    cpdef send(self, bytes data, address):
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
        cdef datagram out[DATAGRAMS_A_CALL]
        cdef list queued = self.queued
        cdef int index, count = len(queued) // 2
        self.queued = []
        for index in range(count):
            out[index].data = <bytes>queued[2 * index]
            out[index].size = len(<bytes>queued[2 * index])
            copy_path(&out[index].path, queued[2 * index + 1])
        index = 0
        while index < count and self.fd >= 0:
            # One that cannot be sent is skipped, as if the network had lost it.
            index += max(write_datagrams(self.fd, out + index, count - index), 1)
