"""Reads and writes players' sockets once a tick, rather than waking the process for every input.

An input can do nothing before its tick, and Python that runs between system calls, with cold
caches, takes several times as long. So all the reads come first and all the writes last. The
kernel's receive timestamps keep input margins and round trips true. Where there are none, sockets
stay with the event loop.
"""

import select
import socket
import time
from contextlib import suppress
from typing import Any

from tickwright.transport.connection import Connection, Cork
from tickwright.transport.kcp_connection import KcpConnection
from tickwright.transport.stamps import STAMP_BYTES, STAMPED, ask_for_stamps, waited_s
from tickwright.transport.tcp import TcpConnection
from tickwright.transport.udp_port import UdpPort

_READ_BYTES = 448  # Python allocates this much cheaply.
_MOST_BYTES_A_TICK = 256 << 10


class BatchReader:
    def __init__(self) -> None:
        self.cork = Cork()
        """It holds back what is sent to adopted connections."""
        self._poll = select.epoll() if STAMPED else None
        self._sockets: dict[int, tuple[socket.socket, TcpConnection]] = {}
        self._ports: dict[UdpPort, None] = {}
        self._drained_at = 0.0

    def adopt(self, connection: Connection) -> None:
        """From now on this connection is read by `drain`, if its transport allows."""
        connection.cork, connection.ticking = self.cork, True
        if self._poll is None or connection.closed:
            return
        with suppress(OSError):  # Out of descriptors, say: it simply stays with the event loop.
            if isinstance(connection, KcpConnection) and connection.port:
                self._ports[connection.port] = None
                connection.port.open_own_socket()
            elif isinstance(connection, TcpConnection) and (
                own := connection.lend_socket(self._release)
            ):
                ask_for_stamps(own)
                self._sockets[own.fileno()] = (own, connection)
                self._poll.register(own, select.EPOLLIN)
                connection.pause_reading()

    def drain(self) -> None:
        now = time.time()
        longest_s, self._drained_at = max(now - self._drained_at, 0), now
        for port in self._ports:
            port.drain(now, longest_s)
        if self._poll is None or not self._sockets:
            return
        sockets, reads = self._sockets, list[tuple[socket.socket, TcpConnection, Any]]()
        for descriptor, _ in self._poll.poll(0, len(sockets)):
            own, connection = sockets[descriptor]
            try:
                reads.append((own, connection, own.recvmsg(_READ_BYTES, STAMP_BYTES)))
            except BlockingIOError:
                pass
            except OSError as error:
                connection.connection_lost(error)
        for own, connection, (data, stamps, _, _) in reads:
            if not data:
                connection.connection_lost(None)
                continue
            if len(data) == _READ_BYTES:
                with suppress(OSError):
                    data += own.recv(_MOST_BYTES_A_TICK)
            connection.held_s = waited_s(stamps, now, longest_s)
            connection.data_received(data)

    def close(self) -> None:
        if self._poll:
            self._poll.close()
            self._poll = None

    def _release(self, own: socket.socket) -> None:
        if self._sockets.pop(own.fileno(), None) and self._poll:
            with suppress(OSError):
                self._poll.unregister(own)
        own.close()
