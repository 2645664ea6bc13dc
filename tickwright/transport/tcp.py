"""Frames over TCP, with or without TLS."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

from tickwright.protocol.rate import TokenBucket
from tickwright.transport.accepting import accept_streams
from tickwright.transport.conditions import Conditions, Pipe
from tickwright.transport.connection import LINGER_S, Acceptor, Connection, Door, Endpoint, lost
from tickwright.transport.security import Security, needs_encryption
from tickwright.transport.tls import HANDSHAKE_RECORD, Tls, explain, trusted

# The kernel would otherwise queue megabytes for a stalled client before we saw any backlog.
_SEND_BUFFER_BYTES = 128 << 10
_EXPLANATIONS_A_SECOND = 256

C = TypeVar("C", bound="TcpConnection")


def limit_send_buffer(transport: asyncio.BaseTransport) -> None:
    if (raw := transport.get_extra_info("socket")) is not None:
        with suppress(OSError):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)


class TcpConnection(Connection, asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, accept: Acceptor, *, hold: bool = False) -> None:
        super().__init__("")
        self._accept = accept
        self._tls: Tls | None = None
        self._held = bytearray() if hold else None
        """What was sent before it was settled how to encrypt it."""
        self._finished = False
        self._recall_socket: Callable[[], None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        peer = transport.get_extra_info("peername")
        if peer is None:  # It was reset before it could be accepted.
            self.drop(None)
            return
        self.host = peer[0]
        limit_send_buffer(transport)
        self._accept(self)

    def start_tls(self, context: ssl.SSLContext, server_name: str = "") -> None:
        self.encrypted = True
        self._tls = Tls(context, self._put, server_name)
        self._tls.receive(b"")

    def data_received(self, data: bytes) -> None:
        if self._tls is None:
            self._read_stream(data)
            return
        try:
            data = self._tls.receive(data)
        except ssl.SSLError as error:
            self.drop(lost(explain(error)))
            self._transport.abort()
            return
        if self._held is not None and self._tls.ready:
            self._release_held()
        if data:
            self._read_stream(data)

    def eof_received(self) -> bool:
        self.peer_finished = True
        return self.owes_replies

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

    def _release_held(self) -> None:
        held, self._held = self._held, None
        if held:
            TcpConnection._write_stream(self, bytes(held))
        if self.closed:
            self._finish_writing()

    def _write_stream(self, data: bytes) -> None:
        if self._held is not None:
            self._held += data
        elif self._finished or self._transport.is_closing():
            return
        elif self._tls is None:
            self._transport.write(data)
        else:
            try:
                self._tls.send(data)
            except ssl.SSLError as error:  # One peer's state must not raise into a broadcast.
                self.drop(lost(explain(error)))

    # Frames lie straight on the stream. WebSocket puts a layer between them.
    _read_stream = Connection.data_received
    _write = _write_stream

    def _put(self, data: bytes) -> None:
        if not (self._finished or self._transport.is_closing()):
            self._transport.write(data)

    def _finish_writing(self) -> None:
        # Closing with input unread would send a reset, which can wipe out our last frame.
        self._finished = True
        if not self._transport.is_closing():
            with suppress(OSError):
                self._transport.write_eof()

    def _shut(self, *, linger: bool) -> None:
        if self._recall_socket:
            self._recall_socket()
        if linger and not self._transport.is_closing():
            if self._recall_socket:
                self._transport.resume_reading()
            if self._held is None:
                self._finish_writing()
            self.loop.call_later(LINGER_S, self._transport.abort)
        else:
            self._transport.abort()


class _EitherConnection(TcpConnection):
    """At a server that has a certificate, where the first byte tells TLS from a plain frame."""

    def __init__(self, accept: Acceptor, door: Door, security: Security) -> None:
        super().__init__(accept, hold=True)
        self._door = door
        self._security = security

    def data_received(self, data: bytes) -> None:
        if self._held is not None and self._tls is None:
            if data[0] != HANDSHAKE_RECORD:
                self._release_held()
                if not self._security.allow_plain:
                    self.close(needs_encryption())
            elif self._door.may_shake_hands(self.host):
                assert self._security.certificate
                self.start_tls(self._security.certificate.context)
            else:
                self.drop(None)
                self._transport.abort()
                return
        super().data_received(data)


class Impaired(TcpConnection):
    """A client's end of a bad network."""

    def impair(self, conditions: Conditions) -> None:
        self._up = Pipe(conditions, "up", stream=True)
        self._down = Pipe(conditions, "down", stream=True)

    def data_received(self, data: bytes) -> None:
        self._down.carry(partial(super().data_received, data))

    def connection_lost(self, exc: Exception | None) -> None:
        self._down.carry(partial(super().connection_lost, exc))

    def _write(self, data: bytes) -> None:
        self._up.carry(partial(super()._write, data))

    def _shut(self, *, linger: bool) -> None:
        self._up.carry(partial(super()._shut, linger=linger))


async def listen_tcp(
    host: str, port: int, door: Door, security: Security
) -> tuple[Callable[[], None], int]:
    """Returns how to stop listening, and the port taken."""
    loop = asyncio.get_running_loop()
    # A refused socket stays open for a moment to be told why, and those must not pile up.
    explanations = TokenBucket(_EXPLANATIONS_A_SECOND, _EXPLANATIONS_A_SECOND)

    def admit(connection: Connection) -> None:
        refusal = door.refusal(connection.host)
        if refusal is None:
            door.accept(connection)
        elif explanations.take(loop.time()):
            connection.close(refusal)
        else:
            connection.drop(refusal)

    def make() -> TcpConnection:
        if security.certificate:
            return _EitherConnection(admit, door, security)
        return TcpConnection(admit)

    return await accept_streams(make, host, port)


async def connect_tcp(
    endpoint: Endpoint,
    conditions: Conditions | None,
    attach: Acceptor,
    trust: ssl.SSLContext | None = None,
) -> None:
    await dial_tcp(Impaired if conditions else TcpConnection, endpoint, conditions, trust, attach)


async def dial_tcp(
    kind: type[C],
    endpoint: Endpoint,
    conditions: Conditions | None,
    trust: ssl.SSLContext | None,
    attach: Callable[[C], None],
) -> C:
    context = await trusted(trust) if endpoint.secure else None

    def begin(_: Connection) -> None:
        if context:
            connection.start_tls(context, endpoint.host)
        attach(connection)  # Before any byte arrives, since a full server speaks first.

    connection = kind(begin, hold=endpoint.secure)
    if conditions and isinstance(connection, Impaired):
        connection.impair(conditions)
    await connection.loop.create_connection(lambda: connection, endpoint.host, endpoint.port)
    return connection
