"""Frames over WebSocket. Binary messages are pieces of one byte stream, as on TCP."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import cast

from aiohttp import (
    ClientConnectorCertificateError,
    ClientError,
    ClientHandlerType,
    ClientRequest,
    ClientResponse,
    ClientSession,
    ClientWebSocketResponse,
    WSMsgType,
    WSServerHandshakeError,
    web,
)

from tickwright.protocol import TickwrightError, wire
from tickwright.transport.conditions import Conditions, Pipe
from tickwright.transport.connection import LINGER_S, Acceptor, Connection, Endpoint, lost
from tickwright.transport.tls import explain, trusted

MAX_MESSAGE_BYTES = 64 << 10
"""A message is held whole before any frame limit applies, so larger frames are split."""
SOCKET_LIMIT = MAX_MESSAGE_BYTES + 1
"""aiohttp refuses a message of exactly its limit."""

_Socket = web.WebSocketResponse | ClientWebSocketResponse
_client_tasks: set[asyncio.Task[None]] = set()


class WebSocketConnection(Connection):
    def __init__(self, host: str, socket: _Socket, transport: asyncio.Transport | None) -> None:
        super().__init__(host)
        self._socket = socket
        self._transport = transport
        self._unsent = bytearray()
        self._wake = asyncio.Event()
        self._finishing = self._lingering = False
        self._abandoned: asyncio.Future[None] = self.loop.create_future()

    @property
    def backlog(self) -> int:
        transport = self._transport
        if self.closed or (transport and transport.is_closing()):
            return 0
        return len(self._unsent) + (transport.get_write_buffer_size() if transport else 0)

    async def run(self) -> None:
        """Carry bytes both ways until the connection is over."""
        reader = asyncio.create_task(self._read())
        writer = asyncio.create_task(self._pump(reader))
        try:
            await asyncio.wait([writer, self._abandoned], return_when=asyncio.FIRST_COMPLETED)
        finally:
            reader.cancel()
            writer.cancel()
            self._peer_left("the connection broke")
            if self._transport:
                self._transport.abort()

    def _write(self, data: bytes) -> None:
        self._unsent += data
        self._wake.set()

    def _shut(self, *, linger: bool) -> None:
        if not linger:
            self._unsent.clear()
        self._finishing, self._lingering = True, linger
        self._wake.set()
        # A peer that does not read would otherwise hold the closing handshake up for ever.
        self.loop.call_later(LINGER_S, self._abandoned.cancel)

    def _peer_left(self, why: str) -> None:
        self.drop(lost(why))

    async def _read(self) -> None:
        async for message in self._socket:
            if message.type is WSMsgType.BINARY:
                self.data_received(message.data)
            elif message.type is WSMsgType.TEXT:
                self.close(TickwrightError(wire.MALFORMED, "send binary messages, not text"))
            else:
                self._peer_left(f"the connection broke: {message.data}")
        self._peer_left("the peer closed the connection")

    async def _pump(self, reader: asyncio.Task[None]) -> None:
        with suppress(OSError, ClientError):
            while self._unsent or not self._finishing:
                if not self._unsent:
                    self._wake.clear()
                    await self._wake.wait()
                    continue
                piece = bytes(self._unsent[:MAX_MESSAGE_BYTES])
                del self._unsent[:MAX_MESSAGE_BYTES]
                await self._socket.send_bytes(piece)
            if self._lingering:
                # Closing with input unread would send a reset, which can wipe out our last frame.
                await asyncio.wait([reader], timeout=LINGER_S / 2)
            await self._socket.close()


class _ImpairedWebSocketConnection(WebSocketConnection):
    def __init__(self, host: str, socket: _Socket, conditions: Conditions) -> None:
        super().__init__(host, socket, None)
        self._up = Pipe(conditions, "up", stream=True)
        self._down = Pipe(conditions, "down", stream=True)

    def data_received(self, data: bytes) -> None:
        self._down.carry(lambda: WebSocketConnection.data_received(self, data))

    def _peer_left(self, why: str) -> None:
        self._down.carry(lambda: WebSocketConnection._peer_left(self, why))

    def _write(self, data: bytes) -> None:
        self._up.carry(lambda: WebSocketConnection._write(self, data))

    def _shut(self, *, linger: bool) -> None:
        self._up.carry(lambda: WebSocketConnection._shut(self, linger=linger))


async def connect_websocket(
    endpoint: Endpoint,
    conditions: Conditions | None,
    attach: Acceptor,
    trust: ssl.SSLContext | None = None,
) -> None:
    context = await trusted(trust) if endpoint.secure else None
    session = ClientSession(middlewares=[_refuse_redirects])
    try:
        socket = await session.ws_connect(
            str(endpoint), max_msg_size=SOCKET_LIMIT, ssl=context or True
        )
    except BaseException as error:
        await session.close()
        if isinstance(error, ClientConnectorCertificateError):
            raise OSError(explain(cast(ssl.SSLError, error.certificate_error))) from None
        if isinstance(error, WSServerHandshakeError):
            raise OSError(f"it answered with HTTP status {error.status}") from None
        if isinstance(error, ClientError) and not isinstance(error, OSError):
            raise OSError("it does not speak WebSocket") from None
        raise
    connection = (
        _ImpairedWebSocketConnection(endpoint.host, socket, conditions)
        if conditions
        else WebSocketConnection(endpoint.host, socket, None)
    )
    connection.encrypted = endpoint.secure
    task = asyncio.create_task(_run_then(connection, session.close))
    _client_tasks.add(task)
    task.add_done_callback(_client_tasks.discard)
    attach(connection)


async def _refuse_redirects(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
    """aiohttp would follow one even from wss to ws."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise WSServerHandshakeError(response.request_info, (), status=response.status)
    return response


async def _run_then(connection: WebSocketConnection, close: Callable[[], Awaitable[None]]) -> None:
    try:
        await connection.run()
    finally:
        await close()
