"""A server's sockets, and the sessions that come in. TCP and KCP share a port number."""

import asyncio
import errno
from collections import Counter
from collections.abc import Callable

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.readings import Readings, labelled
from tickwright.transport.connection import Connection, Endpoint, is_loopback
from tickwright.transport.kcp import resolve
from tickwright.transport.kcp_listener import listen_kcp
from tickwright.transport.session import Limits, Session
from tickwright.transport.tcp import listen_tcp
from tickwright.transport.web import Web

_SWEEP_S = 1.0
_FREE_PORT_TRIES = 20


class ListenError(Exception):
    """An address cannot be listened on."""


def _cannot_listen(host: str, kind: str, port: int, error: OSError) -> ListenError:
    why = "it is already in use" if error.errno == errno.EADDRINUSE else error.strerror or error
    return ListenError(f"cannot listen on {host} {kind} port {port}: {why}")


class Listeners:
    def __init__(self, limits: Limits, open_session: Callable[[Connection], Session]) -> None:
        self._limits = limits
        self._open_session = open_session
        self._loop = asyncio.get_running_loop()
        self._sessions: dict[Session, None] = {}
        self._by_address: Counter[str] = Counter()
        self._anonymous: set[Session] = set()
        self._refusals: Counter[int] = Counter()
        self._past_bytes_in = self._past_bytes_out = 0
        self._closers: list[Callable[[], None]] = []
        self._sweeper: asyncio.TimerHandle | None = None

    async def listen(
        self, host: str, port: int, advertise: str = "", web: Web | None = None
    ) -> list[str]:
        """Returns a URL for each transport. Port 0 finds one that is free for TCP and UDP."""
        for tries_left in reversed(range(_FREE_PORT_TRIES)):
            kind = "TCP"
            try:
                address = await resolve(host)
                close_tcp, taken = await listen_tcp(address, port, self._gate, self._accept)
                self._closers.append(close_tcp)
                kind, limit = "UDP", self._limits.max_connections
                close_kcp = await listen_kcp(address, taken, self._gate, self._accept, limit)
                self._closers.append(close_kcp)
                break
            except OSError as error:
                self._stop_listening()
                if isinstance(error.__cause__, OSError):  # uvloop wraps a failed UDP bind.
                    error = error.__cause__
                if port or error.errno != errno.EADDRINUSE or not tries_left:
                    raise _cannot_listen(host, kind, port, error) from None
        self._sweep()
        urls = [str(Endpoint(each, advertise or address, taken)) for each in ("tcp", "kcp")]
        return [*urls, await self.listen_web(host, web, advertise)] if web else urls

    async def listen_web(self, host: str, web: Web, advertise: str = "") -> str:
        """Serve HTTP and WebSocket on a port of their own. Returns the WebSocket's URL."""
        # aiohttp is slow to import, and most commands never listen.
        from tickwright.transport.web_listener import WebListener

        try:
            address = await resolve(host)
            listener = WebListener(web, self._limits, self._gate, self._accept)
            close, taken = await listener.listen(address)
        except OSError as error:
            self._stop_listening()
            raise _cannot_listen(host, "HTTP", web.port, error) from None
        self._closers.append(close)
        self._sweep()
        return str(Endpoint("ws", advertise or address, taken))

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
        return readings

    def close(self, error: TickwrightError) -> None:
        for session in list(self._sessions):
            session.connection.close(error)
        self._stop_listening()

    def _stop_listening(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        while self._closers:
            self._closers.pop()()

    def _gate(self, host: str) -> TickwrightError | None:
        limits = self._limits
        if len(self._sessions) >= limits.max_connections:
            why = "the server is full"
        elif len(self._anonymous) >= limits.max_anonymous:
            why = "too many logins are under way"
        elif self._by_address[host] >= limits.max_connections_per_address and not is_loopback(host):
            why = "too many connections from this address"
        else:
            return None
        self._count_refusal(wire.SERVER_FULL)
        return TickwrightError(wire.SERVER_FULL, why)

    def _count_refusal(self, code: int) -> None:
        if code in wire.ErrorCode.DESCRIPTOR.values_by_number:  # A peer may close with any number.
            self._refusals[code] += 1

    def _accept(self, connection: Connection) -> None:
        session = self._open_session(connection)
        self._sessions[session] = None
        self._anonymous.add(session)
        self._by_address[connection.host] += 1
        session.on_identified = lambda: self._anonymous.discard(session)
        session.on_refusal = self._count_refusal
        session.on_gone = lambda: self._forget(session)

    def _forget(self, session: Session) -> None:
        host = session.connection.host
        del self._sessions[session]
        self._past_bytes_in += session.connection.bytes_in
        self._past_bytes_out += session.connection.bytes_out
        self._anonymous.discard(session)
        self._by_address[host] -= 1
        if not self._by_address[host]:
            del self._by_address[host]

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
