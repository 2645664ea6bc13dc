"""The client's end of KCP, plain or sealed."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.transport.conditions import Conditions, impair
from tickwright.transport.connection import Acceptor, Endpoint, lost
from tickwright.transport.cookies import is_challenge
from tickwright.transport.kcp_connection import KcpConnection, Pump, reset_datagram, resolve
from tickwright.transport.kcp_engine import Segment, restamped
from tickwright.transport.noise import HandshakeError, Initiator
from tickwright.transport.sealing import COOKIE_BYTES, PREFIX, Channel, Kind, is_sealed, prologue
from tickwright.transport.udp_port import enlarge_buffers

_REPEAT_HELLO_S = 0.25
_PROMPT_ANSWERS = 8


class _ClientSocket(asyncio.DatagramProtocol):
    def __init__(self, host: str, conditions: Conditions | None) -> None:
        self.conv = secrets.randbits(32)
        self._reset = reset_datagram(self.conv)
        self._first = b""
        self._prompt_answers = _PROMPT_ANSWERS
        self._emit: Callable[[bytes], None] = self._send
        self._deliver: Callable[[bytes], None] = self._receive
        if conditions:
            self._emit = impair(self._send, conditions, "up", stream=False)
            self._deliver = impair(self._receive, conditions, "down", stream=False)
        self.connection = KcpConnection(host, self.conv, Pump(), self._output, self._close)

    async def shake_hands(self) -> None:
        """Plain KCP has no handshake."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)
        enlarge_buffers(transport)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._deliver(data)

    def error_received(self, exc: Exception) -> None:
        if isinstance(exc, ConnectionError):
            self.connection.drop(lost(f"the port is closed: {exc}"))

    def _output(self, datagram: bytes) -> None:
        self._first = self._first or datagram
        self._emit(datagram)

    def _receive(self, datagram: bytes) -> None:
        connection = self.connection
        if datagram == self._reset:
            connection.drop(lost("the server no longer knows this session"))
            return
        connection.datagram_received(datagram)
        segment = None if connection.bytes_in else Segment.first_of(datagram)
        if segment and is_challenge(segment) and self._first and self._prompt_answers:
            # The server kept nothing of the first push. KCP would repeat it, but 200 ms later.
            self._prompt_answers -= 1
            connection.service(now := connection.loop.time())
            self._emit(restamped(self._first, now))

    def _send(self, datagram: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.sendto(datagram)

    def _close(self) -> None:
        if hasattr(self, "_transport"):
            self._transport.close()


class _SealedClientSocket(_ClientSocket):
    def __init__(self, host: str, conditions: Conditions | None, server_key: bytes) -> None:
        super().__init__(host, conditions)
        self.channel: Channel | None = None
        self.connection.encrypted = True
        self._server_key = server_key
        self._initiator: Initiator | None = None
        self._cookie = bytes(COOKIE_BYTES)
        self._outcome: asyncio.Future[Exception | None] = self.connection.loop.create_future()

    async def shake_hands(self) -> None:
        try:
            self._initiator = Initiator(self._server_key, prologue(self.conv))
        except HandshakeError:
            raise OSError("that is not a server's key") from None
        while not self._outcome.done():
            self._greet()
            await asyncio.wait([self._outcome], timeout=_REPEAT_HELLO_S)
        if failure := self._outcome.result():
            raise failure

    def error_received(self, exc: Exception) -> None:
        # Anyone can forge an ICMP error, so it ends only a handshake.
        if isinstance(exc, ConnectionError) and not self._outcome.done():
            self._outcome.set_result(exc)

    def _greet(self) -> None:
        assert self._initiator
        self._emit(PREFIX.pack(self.conv, Kind.HELLO) + self._cookie + self._initiator.message)

    def _output(self, datagram: bytes) -> None:
        if self.channel:
            self._emit(self.channel.seal(Kind.DATA, datagram))

    def _receive(self, datagram: bytes) -> None:
        if not is_sealed(datagram):
            return
        conv, kind = PREFIX.unpack_from(datagram)
        if self.channel is None:
            if conv == self.conv and not self._outcome.done():
                self._hear_handshake(kind, datagram[PREFIX.size :])
        elif (payload := self.channel.open(datagram)) is None:
            return
        elif kind == Kind.PATH:
            self._emit(self.channel.seal(Kind.PATH, payload))
        else:
            self.connection.datagram_received(payload)

    def _hear_handshake(self, kind: int, body: bytes) -> None:
        if self._initiator is None:
            return
        if kind == Kind.COOKIE and len(body) == COOKIE_BYTES and body != self._cookie:
            self._cookie = body
            self._greet()
        elif kind == Kind.REPLY:
            with suppress(HandshakeError):
                keys, refusal = self._initiator.finish(body)
                self._initiator, self.channel = None, Channel(self.conv, keys)
                self._outcome.set_result(_read_refusal(refusal) if refusal else None)


def _read_refusal(said: bytes) -> TickwrightError:
    try:
        return TickwrightError.from_wire(parse(wire.Error, said))
    except TickwrightError as malformed:
        return malformed


async def connect_kcp(
    endpoint: Endpoint, conditions: Conditions | None, attach: Acceptor, trust: object = None
) -> None:
    """Sealed KCP trusts the endpoint's key, and no authority."""
    host = await resolve(endpoint.host)
    client = (
        _SealedClientSocket(host, conditions, endpoint.key)
        if endpoint.secure
        else _ClientSocket(host, conditions)
    )
    try:
        await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: client, remote_addr=(host, endpoint.port)
        )
        await client.shake_hands()
    except BaseException:
        client.connection.release()
        raise
    attach(client.connection)
