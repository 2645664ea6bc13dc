"""The client's end of KCP, plain or sealed."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import parse
from tickwright.transport.conditions import Conditions, Impairment
from tickwright.transport.connection import Connection
from tickwright.transport.cookies import is_challenge
from tickwright.transport.endpoint import Endpoint, resolve
from tickwright.transport.kcp import KcpLayer, KcpTimers
from tickwright.transport.kcp_segment import Segment, reset_datagram, restamped
from tickwright.transport.layer import Layer, lost, stack
from tickwright.transport.loop_sockets import LoopDatagrams
from tickwright.transport.noise import HandshakeError, Initiator
from tickwright.transport.sealing import (
    COOKIE_BYTES,
    PREFIX,
    DatagramCipher,
    Kind,
    SealLayer,
    is_sealed,
    prologue,
)
from tickwright.transport.sockets import enlarge_udp_buffers
from tickwright.transport.windows_sockets import ignore_udp_resets

_REPEAT_HELLO_S = 0.25
_PROMPT_HELLOS = 4
"""How many hellos are sent before the wait starts to double.

A server that is short of time for handshakes does not answer.
"""
_PROMPT_ANSWERS = 8


async def connect_kcp(
    endpoint: Endpoint, conditions: Conditions | None, attach: Callable[[Connection], None]
) -> None:
    """Connect over KCP, and pass the connection to `attach`.

    Sealed KCP trusts the endpoint's key, and no authority.
    """
    host = await resolve(endpoint.host)
    transport, socket = await asyncio.get_running_loop().create_datagram_endpoint(
        LoopDatagrams, remote_addr=(host, endpoint.port)
    )
    if udp := transport.get_extra_info("socket"):
        enlarge_udp_buffers(udp)
    lower = [socket, Impairment(conditions, stream=False)] if conditions else [socket]
    conv = secrets.randbits(32)
    kcp = KcpLayer(conv, KcpTimers())
    session: Layer
    try:
        if endpoint.secure:
            handshake = _Handshake(conv, endpoint.key)
            stack(*lower, handshake)
            session = SealedClientLayer(await handshake.run())
            if udp:
                ignore_udp_resets(udp)  # A sealed session outlasts an ICMP error.
        else:
            session = PlainClientLayer(conv, kcp)
    except BaseException:
        socket.abort()
        raise
    connection = Connection(host)
    stack(*lower, session, kcp, connection)
    attach(connection)


class PlainClientLayer(Layer):
    """Hurries the answer to a server's challenge, and notices when the server has gone."""

    def __init__(self, conv: int, kcp: KcpLayer) -> None:
        self._kcp = kcp
        self._reset = reset_datagram(conv)
        self._first_push = b""
        self._prompt_answers = _PROMPT_ANSWERS

    def write(self, data: bytes) -> None:
        """Send a datagram, and keep the first in case the server challenges it."""
        self._first_push = self._first_push or data
        super().write(data)

    def receive(self, data: bytes, arrived_at: float) -> None:
        """Pass a datagram up, unless it is a reset. After a challenge, push again at once."""
        if data == self._reset:
            self.sever(lost("the server no longer knows this session"))
            return
        super().receive(data, arrived_at)
        if not (self._prompt_answers and self._first_push):
            return
        segment = Segment.first_of(data)
        if segment and is_challenge(segment):
            # The server may not have kept the first push. KCP repeats it only 200 ms later.
            self._prompt_answers -= 1
            self._kcp.flush()
            super().write(restamped(self._first_push, arrived_at))
        elif segment:
            self._prompt_answers = 0

    def on_fault(self, error: TickwrightError) -> None:
        """End the connection on an ICMP error."""
        self.sever(error)


class SealedClientLayer(SealLayer):
    """A client's seal layer, which also echoes the server's proofs of a new path."""

    def __init__(self, cipher: DatagramCipher) -> None:
        super().__init__(cipher, on_unopened=lambda: None)

    def receive(self, data: bytes, arrived_at: float) -> None:
        """Echo a proof of a path, and open any other datagram as usual."""
        if not is_sealed(data) or PREFIX.unpack_from(data)[1] != Kind.PATH:
            super().receive(data, arrived_at)
        elif (proof := self.cipher.open(data)) is not None:
            Layer.write(self, self.cipher.seal(Kind.PATH, proof))

    def on_fault(self, error: TickwrightError) -> None:
        """Ignore an ICMP error. Anyone can forge one, so it ends only a handshake."""


class _Handshake(Layer):
    """The top of the stack until the keys are agreed."""

    def __init__(self, conv: int, server_key: bytes) -> None:
        try:
            self._initiator = Initiator(server_key, prologue(conv))
        except HandshakeError:
            raise OSError("that is not a server's key") from None
        self._conv = conv
        self._cookie = bytes(COOKIE_BYTES)
        self._outcome: asyncio.Future[DatagramCipher | Exception]
        self._outcome = asyncio.get_running_loop().create_future()

    async def run(self) -> DatagramCipher:
        """Send hellos until one is answered. Raises the server's refusal, if it has one."""
        sent = 0
        while not self._outcome.done():
            self._send_hello()
            sent += 1
            wait_s = _REPEAT_HELLO_S * 2 ** max(sent - _PROMPT_HELLOS, 0)
            await asyncio.wait([self._outcome], timeout=wait_s)
        outcome = self._outcome.result()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def receive(self, data: bytes, arrived_at: float) -> None:
        if self._outcome.done() or not is_sealed(data):
            return
        conv, kind = PREFIX.unpack_from(data)
        body = data[PREFIX.size :]
        if conv != self._conv:
            return
        is_cookie = kind == Kind.COOKIE and len(body) == COOKIE_BYTES
        if is_cookie and body != self._cookie:
            self._cookie = body
            self._send_hello()
        elif kind == Kind.REPLY:
            with suppress(HandshakeError):  # The reply is forged. The true one may yet come.
                keys, refusal = self._initiator.finish(body)
                outcome = _read_refusal(refusal) if refusal else DatagramCipher(conv, keys)
                self._outcome.set_result(outcome)

    def on_fault(self, error: TickwrightError) -> None:
        if not self._outcome.done():
            self._outcome.set_result(OSError(error.message))

    def _send_hello(self) -> None:
        self.write(PREFIX.pack(self._conv, Kind.HELLO) + self._cookie + self._initiator.message)


def _read_refusal(payload: bytes) -> TickwrightError:
    try:
        return TickwrightError.from_wire(parse(wire.Error, payload))
    except TickwrightError as malformed:
        return malformed
