"""Frames over KCP: sessions, and the timer they share."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from tickwright.transport.connection import LINGER_S, Connection
from tickwright.transport.kcp_engine import INTERVAL_MS, MTU, WINDOW, WINDOW_SIZE, Engine, Segment

_RECEIVE_BUFFER_BYTES = 4 << 20


def reset_datagram(conv: int) -> bytes:
    """Says that a session is unknown here. A stock client takes it for a harmless window update."""
    return Segment(conv, WINDOW_SIZE, sn=0xFFFFFFFF).pack()


def enlarge_receive_buffer(transport: asyncio.BaseTransport) -> None:
    if (raw := transport.get_extra_info("socket")) is not None:
        with suppress(OSError):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)


class Pump:
    """One timer for all of a socket's sessions. It runs only while one has something to send."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._busy: dict[KcpConnection, None] = {}

    def watch(self, connection: "KcpConnection") -> None:
        if not self._busy:
            self._loop.call_later(INTERVAL_MS / 1000, self._run)
        self._busy[connection] = None

    def _run(self) -> None:
        now = self._loop.time()
        busy, self._busy = self._busy, {}
        for connection in busy:
            if connection.service(now):
                self.watch(connection)


class KcpConnection(Connection):
    def __init__(
        self,
        host: str,
        conv: int,
        pump: Pump,
        send: Callable[[bytes], None],
        on_release: Callable[[], None],
    ) -> None:
        super().__init__(host)
        self._pump = pump
        self._on_release = on_release
        self._linger_until = 0.0
        self._engine: Engine | None = Engine(conv, send, self.loop.time())

    @property
    def backlog(self) -> int:
        # A window's worth is in flight; only what waits behind it is held up.
        return max(self._engine.unacknowledged - WINDOW, 0) * MTU if self._engine else 0

    def datagram_received(self, datagram: bytes) -> None:
        if self._engine is None:
            return
        data = self._engine.receive(datagram, self.loop.time())
        if data is not None:
            self._pump.watch(self)
            if data:
                self.data_received(data)

    def service(self, now: float) -> bool:
        """Send acknowledgements and retransmissions. Returns whether more may be needed."""
        if self._engine is None:
            return False
        self._engine.flush(now)
        waiting = self._engine.unacknowledged > 0
        if self.closed and (not waiting or now >= self._linger_until):
            self.release()
            return False
        return waiting

    def release(self) -> None:
        if self._engine:
            self._engine.release()
            self._engine = None
            self._on_release()

    def _write(self, data: bytes) -> None:
        if self._engine:
            self._engine.queue(data)
            self._engine.flush(self.loop.time())
            self._pump.watch(self)

    def _shut(self, *, linger: bool) -> None:
        self._linger_until = self.loop.time() + (LINGER_S if linger else 0)
        self._pump.watch(self)


async def resolve(host: str) -> str:
    """A numeric address, IPv4 if there is one: UDP cannot try each of a name's in turn."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_DGRAM)
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
