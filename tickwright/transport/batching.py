"""Reads players' TCP sockets once a tick, rather than waking the process for every input.

An input can do nothing before its tick, and a wake-up with cold caches costs several times the work
it does. The kernel's receive timestamps keep input margins and round trips true. Where there are
none, sockets stay with the event loop.
"""

import select
import socket
import struct
import sys
import time
from contextlib import suppress

from tickwright.transport.connection import Connection
from tickwright.transport.tcp import TcpConnection

_SO_TIMESTAMP = 29
_TIMEVAL = struct.Struct("@ll")
_READ_BYTES = 4096
_MAX_READS_A_TICK = 64


class BatchReader:
    def __init__(self) -> None:
        self._poll = select.epoll() if sys.platform == "linux" else None
        self._sockets: dict[int, tuple[socket.socket, TcpConnection]] = {}
        self._drained_at = 0.0

    def adopt(self, connection: Connection) -> None:
        """From now on this connection is read only by `drain`, if its transport allows."""
        if self._poll is None or not isinstance(connection, TcpConnection) or connection.closed:
            return
        with suppress(OSError):  # Out of descriptors, say: it simply stays with the event loop.
            if own := connection.lend_socket(self._release):
                own.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
                self._sockets[own.fileno()] = (own, connection)
                self._poll.register(own, select.EPOLLIN)
                connection.pause_reading()

    def drain(self) -> None:
        if self._poll is None or not self._sockets:
            return
        now = time.time()
        longest_s, self._drained_at = max(now - self._drained_at, 0), now
        for descriptor, _ in self._poll.poll(0):
            if descriptor in self._sockets:
                self._read(*self._sockets[descriptor], now, longest_s)

    def close(self) -> None:
        if self._poll:
            self._poll.close()
            self._poll = None

    def _read(
        self, own: socket.socket, connection: TcpConnection, now: float, longest_s: float
    ) -> None:
        for _ in range(_MAX_READS_A_TICK):
            try:
                data, stamps, _, _ = own.recvmsg(_READ_BYTES, 64)
            except BlockingIOError:
                return
            except OSError as error:
                connection.connection_lost(error)
                return
            if not data:
                connection.connection_lost(None)
                return
            if stamps:
                seconds, micros = _TIMEVAL.unpack(stamps[0][2])
                held_s = now - seconds - micros / 1e6  # Clamped, as the wall clock may step.
                connection.held_s = 0 if held_s < 0 else longest_s if held_s > longest_s else held_s
            connection.data_received(data)
            if len(data) < _READ_BYTES or connection.closed:
                return

    def _release(self, own: socket.socket) -> None:
        if self._sockets.pop(own.fileno(), None) and self._poll:
            with suppress(OSError):
                self._poll.unregister(own)
        own.close()
