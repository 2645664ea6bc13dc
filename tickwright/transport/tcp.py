"""Frames over TCP."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from tickwright.transport.conditions import Conditions, Pipe
from tickwright.transport.connection import LINGER_S, Acceptor, Connection, Endpoint, Gate, lost

# The kernel would otherwise queue megabytes for a stalled client before we saw any backlog.
_SEND_BUFFER_BYTES = 128 << 10
ACCEPT_BACKLOG = 1024


def limit_send_buffer(transport: asyncio.BaseTransport) -> None:
    if (raw := transport.get_extra_info("socket")) is not None:
        with suppress(OSError):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)


class TcpConnection(Connection, asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, accept: Acceptor | None = None) -> None:
        super().__init__("")
        self._accept = accept
        self._recall_socket: Callable[[], None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        peer = transport.get_extra_info("peername")
        if peer is None:  # It was reset before it could be accepted.
            self.drop(None)
            return
        self.host = peer[0]
        limit_send_buffer(transport)
        if self._accept:
            self._accept(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drop(lost(f"the connection broke: {exc}" if exc else "the peer closed the connection"))

    @property
    def backlog(self) -> int:
        return 0 if self.closed else self._transport.get_write_buffer_size()

    def lend_socket(self, recall: Callable[[socket.socket], None]) -> socket.socket | None:
        """A duplicate of the socket for another reader, who gets it back in `recall` on close."""
        raw = self._transport.get_extra_info("socket")
        if raw is None:
            return None
        own: socket.socket = raw.dup()
        own.setblocking(False)
        self._recall_socket = lambda: recall(own)
        return own

    def pause_reading(self) -> None:
        self._transport.pause_reading()

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    def _shut(self, *, linger: bool) -> None:
        if self._recall_socket:
            self._recall_socket()
        if linger and not self._transport.is_closing():
            if self._recall_socket:
                self._transport.resume_reading()
            # Closing with input unread would send a reset, which can wipe out our last frame.
            with suppress(OSError):
                self._transport.write_eof()
            self.loop.call_later(LINGER_S, self._transport.abort)
        else:
            self._transport.abort()


class _ImpairedTcpConnection(TcpConnection):
    def __init__(self, conditions: Conditions) -> None:
        super().__init__()
        self._up = Pipe(conditions, "up", stream=True)
        self._down = Pipe(conditions, "down", stream=True)

    def data_received(self, data: bytes) -> None:
        self._down.carry(lambda: TcpConnection.data_received(self, data))

    def connection_lost(self, exc: Exception | None) -> None:
        self._down.carry(lambda: TcpConnection.connection_lost(self, exc))

    def _write(self, data: bytes) -> None:
        self._up.carry(lambda: TcpConnection._write(self, data))

    def _shut(self, *, linger: bool) -> None:
        self._up.carry(lambda: TcpConnection._shut(self, linger=linger))


async def listen_tcp(
    host: str, port: int, gate: Gate, accept: Acceptor
) -> tuple[Callable[[], None], int]:
    """Returns how to stop listening, and the port taken."""

    def admit(connection: Connection) -> None:
        if refusal := gate(connection.host):
            connection.close(refusal)
        else:
            accept(connection)

    server = await asyncio.get_running_loop().create_server(
        lambda: TcpConnection(admit), host, port, backlog=ACCEPT_BACKLOG
    )
    return server.close, server.sockets[0].getsockname()[1]


async def connect_tcp(endpoint: Endpoint, conditions: Conditions | None, attach: Acceptor) -> None:
    def make() -> TcpConnection:
        connection = _ImpairedTcpConnection(conditions) if conditions else TcpConnection()
        # Attached before any byte arrives, since a full server speaks first.
        connection._accept = attach
        return connection

    await asyncio.get_running_loop().create_connection(make, endpoint.host, endpoint.port)
