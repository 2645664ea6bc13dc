"""Frames over KCP: sessions, and the timer they share."""

import asyncio
import socket
from collections.abc import Callable
from functools import cached_property

from tickwright.transport.connection import LINGER_S, Connection
from tickwright.transport.kcp_engine import INTERVAL_MS, MTU, WINDOW, WINDOW_SIZE, Engine, Segment
from tickwright.transport.udp_port import UdpPort

_LONGEST_TICK_S = 0.06
_TICKS_STOPPED_S = 0.1
_BULK_BYTES = 16 * MTU


def reset_datagram(conv: int) -> bytes:
    """Says that a session is unknown here. A stock client takes it for a harmless window update."""
    return Segment(conv, WINDOW_SIZE, sn=0xFFFFFFFF).pack()


class Pump:
    """One timer for all of a socket's sessions. It runs only while one has something to send."""

    def __init__(self, interval_s: float = INTERVAL_MS / 1000) -> None:
        self._busy: dict[KcpConnection, None] = {}
        self._interval_s = interval_s
        self._loop = asyncio.get_running_loop()

    @cached_property
    def slow(self) -> "Pump":
        """For sessions that each tick flushes. It matters only when their ticks stop."""
        return Pump(_TICKS_STOPPED_S)

    def watch(self, connection: "KcpConnection") -> None:
        if not self._busy:
            self._loop.call_later(self._interval_s, self._run)
        self._busy[connection] = None

    def _run(self) -> None:
        now = self._loop.time()
        busy, self._busy = self._busy, {}
        for connection in busy:
            connection.service(now)


class KcpConnection(Connection):
    """While it is `ticking`, acknowledgements and retransmissions ride with each tick's data."""

    def __init__(
        self,
        host: str,
        conv: int,
        pump: Pump,
        send: Callable[[bytes], None],
        on_release: Callable[[], None],
        port: UdpPort | None = None,
    ) -> None:
        super().__init__(host)
        self.port = port
        """The server's socket."""
        self._pump = pump
        self._on_release = on_release
        self._linger_until = 0.0
        self._streams_until = 0.0
        self._engine: Engine | None = Engine(conv, send, self.loop.time())

    @property
    def backlog(self) -> int:
        # A window's worth is in flight; only what waits behind it is held up.
        waiting = self._engine.unacknowledged() - WINDOW if self._engine else 0
        return waiting * MTU if waiting > 0 else 0

    def datagram_received(self, datagram: bytes, held_s: float = 0.0) -> None:
        engine = self._engine
        if engine is None:
            return
        if not self._streams_until:
            # While streaming, an acknowledgement is timed by the flush before it, in whole ticks.
            engine.update(self.loop.time())
            self._pump.watch(self)
        if data := engine.receive(datagram):
            self.held_s = held_s
            self.data_received(data)

    def service(self, now: float) -> None:
        """Send acknowledgements and retransmissions, unless a tick is about to."""
        if self._engine is None:
            return
        if now < self._streams_until:
            self._pump.slow.watch(self)
            return
        self._streams_until = 0.0
        self._engine.flush(now)
        waiting = self._engine.unacknowledged() > 0
        if self.closed and (not waiting or now >= self._linger_until):
            self.release()
        elif waiting:
            self._pump.watch(self)

    def release(self) -> None:
        if self._engine:
            self._engine.release()
            self._engine = None
            self._on_release()

    def _write(self, data: bytes) -> None:
        if self._engine is None:
            return
        now = self.loop.time()
        self._engine.send(data, now)
        if self.ticking and len(data) < _BULK_BYTES:
            if not self._streams_until:
                self._engine.allow_for_ticks()
                self._pump.slow.watch(self)
            self._streams_until = now + _LONGEST_TICK_S
        else:
            self._streams_until = 0.0
            self._pump.watch(self)

    def _shut(self, *, linger: bool) -> None:
        self._linger_until = self.loop.time() + (LINGER_S if linger else 0)
        self._streams_until = 0.0
        self._pump.watch(self)


async def resolve(host: str) -> str:
    """A numeric address, IPv4 if there is one: UDP cannot try each of a name's in turn."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_DGRAM)
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
