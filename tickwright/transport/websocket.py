"""Frames over WebSocket. Binary messages are pieces of one byte stream, as on TCP."""

import asyncio
import base64
import hashlib
import os
import ssl
from http.client import HTTPException, parse_headers
from io import BytesIO

from tickwright.protocol import TickwrightError
from tickwright.transport.conditions import Conditions
from tickwright.transport.connection import Acceptor, Connection, Endpoint, lost
from tickwright.transport.tcp import Impaired, TcpConnection, dial_tcp
from tickwright.transport.tls import Tls
from tickwright.transport.websocket_framing import Framing, PeerClosedError

_ACCEPT_SUFFIX = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_MAX_RESPONSE_BYTES = 16 << 10


class WebSocketConnection(TcpConnection):
    _framing: Framing | None = None
    """Once the handshake is over, and until the close frame is sent."""

    @classmethod
    def upgraded(cls, transport: asyncio.Transport, tls: Tls | None) -> "WebSocketConnection":
        """A server's end, after its HTTP side has agreed. The caller passes on what arrives."""
        connection = cls(lambda _: None)
        connection.connection_made(transport)
        connection._framing = Framing(connection._write_stream, client=False)
        if tls:
            connection._tls, connection.encrypted, tls.output = tls, True, connection._put
        return connection

    def _read_stream(self, data: bytes) -> None:
        if self._framing is None:
            return
        try:
            data = self._framing.unwrap(data)
        except TickwrightError as error:
            self.close(error)
        except PeerClosedError as closed:
            Connection.data_received(self, closed.args[0])
            self._end(lost("the peer closed the connection"), linger=True)
        else:
            if data:
                Connection.data_received(self, data)

    def _write(self, data: bytes) -> None:
        if self._framing:
            self._write_stream(self._framing.wrap(data))

    def _shut(self, *, linger: bool) -> None:
        if self._framing and linger:
            self._write_stream(self._framing.closing())
        self._framing = None
        super()._shut(linger=linger)


class _Client(WebSocketConnection):
    def __init__(self, accept: Acceptor, *, hold: bool) -> None:
        super().__init__(accept, hold=hold)
        self.outcome: asyncio.Future[TickwrightError | None] = self.loop.create_future()
        self._key = base64.b64encode(os.urandom(16))
        self._response: bytes | None = b""

    def ask(self, endpoint: Endpoint, attach: Acceptor) -> None:
        self._attach, self.receiver = attach, self
        host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
        lines = [
            f"GET {endpoint.path or '/'} HTTP/1.1",
            f"Host: {host}:{endpoint.port}",
            "Upgrade: websocket",
            "Connection: Upgrade",
            f"Sec-WebSocket-Key: {self._key.decode()}",
            "Sec-WebSocket-Version: 13",
        ]
        self._write_stream("\r\n".join([*lines, "\r\n"]).encode())

    def on_frame(self, tag: int, payload: bytes) -> None:
        """None comes before the handshake is over, and then there is another receiver."""

    def on_close(self, error: TickwrightError | None) -> None:
        if not self.outcome.done():
            self.outcome.set_result(error or lost("it closed the connection"))

    def _read_stream(self, data: bytes) -> None:
        if self._response is not None:
            self._response += data
            head, ended, data = self._response.partition(b"\r\n\r\n")
            speaks_http = b"HTTP/1.".startswith(head[:7])
            if speaks_http and not ended and len(head) < _MAX_RESPONSE_BYTES:
                return
            self._response = None
            if (fault := self._fault_in(head)) or self.outcome.done():
                self.drop(lost(fault))
                return
            self._framing = Framing(self._write_stream, client=True)
            self.outcome.set_result(None)
            self._attach(self)  # Before any byte is read, since a full server speaks first.
        super()._read_stream(data)

    def _fault_in(self, head: bytes) -> str:
        """A redirect is a fault too: it could lead from wss to ws."""
        status_line, _, rest = head.partition(b"\r\n")
        status = status_line[9:12]
        if status_line.startswith(b"HTTP/1.") and status.isdigit() and status != b"101":
            return f"it answered with HTTP status {status.decode()}"
        digest = hashlib.sha1(self._key + _ACCEPT_SUFFIX, usedforsecurity=False).digest()
        try:
            proof = parse_headers(BytesIO(rest)).get("Sec-WebSocket-Accept")
        except HTTPException:
            proof = None
        return "" if proof == base64.b64encode(digest).decode() else "it does not speak WebSocket"


class _ImpairedClient(Impaired, _Client):
    pass


async def connect_websocket(
    endpoint: Endpoint,
    conditions: Conditions | None,
    attach: Acceptor,
    trust: ssl.SSLContext | None = None,
) -> None:
    kind = _ImpairedClient if conditions else _Client
    client = await dial_tcp(kind, endpoint, conditions, trust, lambda it: it.ask(endpoint, attach))
    try:
        if failure := await client.outcome:
            raise OSError(failure.message)
    except BaseException:
        client.drop(None)
        raise
