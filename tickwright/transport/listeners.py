"""A server's sockets, and the sessions that come in. TCP and KCP share a port number."""

import asyncio
import errno
from collections import Counter, deque
from collections.abc import Callable
from math import ceil

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import KeyedBuckets, TokenBucket
from tickwright.protocol.readings import Readings, labelled
from tickwright.transport.connection import LINGER_S, Connection, Endpoint, is_loopback
from tickwright.transport.kcp_connection import resolve
from tickwright.transport.kcp_listener import listen_kcp
from tickwright.transport.limits import Limits
from tickwright.transport.noise import public_key
from tickwright.transport.security import PLAIN, Security
from tickwright.transport.session import Session
from tickwright.transport.tcp import listen_tcp
from tickwright.transport.web import Web

_SWEEP_S = 1.0
_FREE_PORT_TRIES = 20
_MAX_LINGERING = 4096
_HANDSHAKE_BURST_S = 5
_ONE_ADDRESS_SHARE = 0.25


class ListenError(Exception):
    """An address cannot be listened on."""


def _cannot_listen(host: str, kind: str, port: int, error: OSError) -> ListenError:
    why = "it is already in use" if error.errno == errno.EADDRINUSE else error.strerror or error
    return ListenError(f"cannot listen on {host} {kind} port {port}: {why}")


class Listeners:
    def __init__(
        self,
        limits: Limits,
        open_session: Callable[[Connection], Session],
        security: Security = PLAIN,
    ) -> None:
        self._limits = limits
        self._security = security
        rate, share = (
            limits.handshakes_per_second,
            limits.handshakes_per_second * _ONE_ADDRESS_SHARE,
        )
        self._handshakes = TokenBucket(rate, rate * _HANDSHAKE_BURST_S)
        self._handshakes_by_address = KeyedBuckets(share, ceil(share * _HANDSHAKE_BURST_S), 10_000)
        self._public_key = public_key(security.seal_keys[0]) if security.seal_keys else b""
        self._drops: Counter[str] = Counter()
        self._closed_at: deque[float] = deque(maxlen=_MAX_LINGERING)
        self._renewals: asyncio.Task[None] | None = None
        self._open_session = open_session
        self._loop = asyncio.get_running_loop()
        self._sessions: dict[Session, str] = {}
        """With the name that each is counted under."""
        self._by_address: Counter[str] = Counter()
        self._anonymous: set[Session] = set()
        self._refusals: Counter[int] = Counter()
        self._past_bytes_in = self._past_bytes_out = 0
        self._closers: list[Callable[[], None]] = []
        self._sweeper: asyncio.TimerHandle | None = None

    async def listen(
        self, host: str, port: int, advertise: str = "", web: Web | None = None
    ) -> list[str]:
        """Returns the usual URL for each transport, then any others. Port 0 finds a free one."""
        for tries_left in reversed(range(_FREE_PORT_TRIES)):
            kind = "TCP"
            try:
                address = await resolve(host)
                close_tcp, taken = await listen_tcp(address, port, self, self._security)
                self._closers.append(close_tcp)
                kind = "UDP"
                close_kcp = await listen_kcp(address, taken, self, self._security)
                self._closers.append(close_kcp)
                break
            except OSError as error:
                self._stop_listening()
                if isinstance(error.__cause__, OSError):  # uvloop wraps a failed UDP bind.
                    error = error.__cause__
                if port or error.errno != errno.EADDRINUSE or not tries_left:
                    raise _cannot_listen(host, kind, port, error) from None
        self._sweep()
        security, where = self._security, (advertise or address, taken)
        plain = [str(Endpoint(each, *where)) for each in ("tcp", "kcp") if security.allow_plain]
        sealed = [str(Endpoint("kcp", *where, True, self._public_key))] if self._public_key else []
        sockets = [await self.listen_web(host, web, advertise)] if web else []
        if security.certificate is None:
            return [*plain, *sockets, *sealed]
        self._renewals = asyncio.create_task(security.certificate.follow())
        return [str(Endpoint("tcp", *where, secure=True)), *sealed, *sockets, *plain]

    async def listen_web(self, host: str, web: Web, advertise: str = "") -> str:
        """Serve HTTP and WebSocket on a port of their own. Returns the WebSocket's URL."""
        # aiohttp is slow to import, and most commands never listen.
        from tickwright.transport.web_listener import WebListener

        try:
            address = await resolve(host)
            listener = WebListener(web, self._limits, self, self._security)
            close, taken = await listener.listen(address)
        except OSError as error:
            self._stop_listening()
            raise _cannot_listen(host, "HTTP", web.port, error) from None
        self._closers.append(close)
        self._sweep()
        return str(Endpoint("ws", advertise or address, taken, bool(self._security.certificate)))

    def readings(self) -> Readings:
        """Totals are added up here, when asked for, rather than on each read and write."""
        now = [session.connection for session in self._sessions]
        readings: Readings = {
            "connections": len(now),
            "received_bytes_total": self._past_bytes_in + sum(each.bytes_in for each in now),
            "sent_bytes_total": self._past_bytes_out + sum(each.bytes_out for each in now),
        }
        for code, count in self._refusals.items():
            readings[labelled("refusals_total", wire.ErrorCode.Name(code))] = count
        for reason, count in self._drops.items():
            readings[labelled("dropped_total", reason)] = count
        if certificate := self._security.certificate:
            readings["certificate_expiry_timestamp_seconds"] = certificate.expires_at
        return readings

    def close(self, error: TickwrightError) -> None:
        for session in list(self._sessions):
            session.connection.close(error)
        self._stop_listening()

    def _stop_listening(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        if self._renewals:
            self._renewals.cancel()
        while self._closers:
            self._closers.pop()()

    def may_shake_hands(self, host: str) -> bool:
        now, address = self._loop.time(), self._limits.counted_as(host)
        within_share = not address or self._handshakes_by_address[address].take(now)
        if within_share and (is_loopback(host) or self._handshakes.take(now)):
            return True
        self.note_drop("handshakes")
        return False

    def note_drop(self, reason: str) -> None:
        self._drops[reason] += 1

    def refusal(self, host: str) -> TickwrightError | None:
        limits, address, closed = self._limits, self._limits.counted_as(host), self._closed_at
        if len(self._sessions) >= limits.max_connections:
            why = "the server is full"
        elif len(self._anonymous) >= limits.max_anonymous:
            why = "too many logins are under way"
        elif address and self._by_address[address] >= limits.max_connections_per_address:
            why = "too many connections from this address"
        elif len(closed) == _MAX_LINGERING and self._loop.time() - closed[0] < LINGER_S:
            why = "too many connections are still closing"
        else:
            return None
        self._count_refusal(wire.SERVER_FULL)
        return TickwrightError(wire.SERVER_FULL, why)

    def _count_refusal(self, code: int) -> None:
        if code in wire.ErrorCode.DESCRIPTOR.values_by_number:  # A peer may close with any number.
            self._refusals[code] += 1

    def accept(self, connection: Connection) -> None:
        session = self._open_session(connection)
        address = self._sessions[session] = self._limits.counted_as(connection.host)
        self._anonymous.add(session)
        session.seal_key = self._public_key
        self._by_address[address] += 1
        session.on_identified = lambda: self._anonymous.discard(session)
        session.on_refusal = self._count_refusal
        session.on_gone = lambda: self._forget(session)

    def _forget(self, session: Session) -> None:
        address = self._sessions.pop(session)
        self._closed_at.append(self._loop.time())
        self._past_bytes_in += session.connection.bytes_in
        self._past_bytes_out += session.connection.bytes_out
        self._anonymous.discard(session)
        self._by_address[address] -= 1
        if not self._by_address[address]:
            del self._by_address[address]

    def _sweep(self) -> None:
        now = self._loop.time()
        if self._sweeper:
            self._sweeper.cancel()
        self._sweeper = self._loop.call_later(_SWEEP_S, self._sweep)
        for session in list(self._sessions):
            try:
                session.check(now)
            except TickwrightError as error:
                session.connection.close(error)
