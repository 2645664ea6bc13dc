"""A server's listening sockets. TCP and KCP share a port number.

On Linux, datagrams are read and written up to 64 in one system call. A worker reads its UDP port
once a tick, and goes back to reading on arrival when ticks stop or the port's buffer is half full.
"""

import asyncio
import errno
from collections.abc import Callable
from typing import TYPE_CHECKING

from tickwright.protocol import TickwrightError
from tickwright.protocol.metrics import Metrics
from tickwright.transport.admission import AdmissionControl, OpenSession
from tickwright.transport.endpoint import Endpoint, resolve
from tickwright.transport.kcp_listener import listen_kcp
from tickwright.transport.limits import Limits
from tickwright.transport.noise import public_key
from tickwright.transport.security import PLAIN, Security
from tickwright.transport.tcp_listener import listen_tcp
from tickwright.transport.web import Web

if TYPE_CHECKING:
    from tickwright.transport.web_listener import WebListener

_SWEEP_S = 1.0
_FREE_PORT_TRIES = 1000
"""How many ports to try, to find one that is free for both TCP and UDP.

Windows gives out TCP ports in order, and may have reserved hundreds in a row for UDP.
"""
_FIRST_UNPRIVILEGED_PORT = 1024


class ListenError(Exception):
    """An address cannot be listened on."""


def _cannot_listen(host: str, kind: str, port: int, error: OSError) -> ListenError:
    why = error.strerror or str(error)
    if error.errno == errno.EADDRINUSE:
        why = "it is already in use"
    elif isinstance(error, PermissionError) and port >= _FIRST_UNPRIVILEGED_PORT:
        why = "the system has reserved it, so choose another"
    return ListenError(f"cannot listen on {host} {kind} port {port}: {why}")


class Listeners:
    """Listens on every transport, and calls `open_session` for each client that is let in."""

    def __init__(
        self, limits: Limits, open_session: OpenSession, security: Security = PLAIN
    ) -> None:
        self._security = security
        self._public_key = public_key(security.seal_keys[0]) if security.seal_keys else b""
        self._admission = AdmissionControl(
            limits, open_session, self._public_key, encrypted=security.certificate is not None
        )
        self._loop = asyncio.get_running_loop()
        self._closers: list[Callable[[], None]] = []
        self._web: WebListener | None = None
        self._renewals: asyncio.Task[None] | None = None
        self._sweeper: asyncio.TimerHandle | None = None

    async def listen(
        self, host: str, port: int, advertise: str = "", web: Web | None = None
    ) -> list[str]:
        """Listen, and return the usual URL for each transport, then any others.

        Port 0 finds a free one. Raises ListenError.
        """
        security = self._security
        for tries_left in reversed(range(_FREE_PORT_TRIES)):
            kind = "TCP"
            try:
                address = await resolve(host)
                close_tcp, taken = await listen_tcp(address, port, self._admission, security)
                self._closers.append(close_tcp)
                kind = "UDP"
                self._closers.append(await listen_kcp(address, taken, self._admission, security))
                break
            except OSError as error:
                self._stop_listening()
                is_taken = error.errno == errno.EADDRINUSE or isinstance(error, PermissionError)
                if port or not is_taken or not tries_left:
                    raise _cannot_listen(host, kind, port, error) from None
        self._schedule_sweep()
        where = (advertise or address, taken)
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
            listener = WebListener(address, web, self._admission, self._security)
            taken = await listener.listen()
        except OSError as error:
            self._stop_listening()
            raise _cannot_listen(host, "HTTP", web.port, error) from None
        self._web = listener
        self._closers.append(listener.close)
        self._schedule_sweep()
        return str(Endpoint("ws", advertise or address, taken, bool(self._security.certificate)))

    def metrics(self) -> Metrics:
        """The metrics of admission and of HTTP, and when the certificate expires."""
        metrics = self._admission.metrics() | (self._web.metrics() if self._web else {})
        if certificate := self._security.certificate:
            metrics["certificate_expiry_timestamp_seconds"] = certificate.expires_at
        return metrics

    def close(self, error: TickwrightError) -> None:
        """Close every session with this error and a time to come back, and stop listening."""
        self._admission.close_all(error)
        self._stop_listening()

    def _stop_listening(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        if self._renewals:
            self._renewals.cancel()
        while self._closers:
            self._closers.pop()()

    def _schedule_sweep(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        due_at = self._loop.time() + _SWEEP_S
        self._sweeper = self._loop.call_at(due_at, self._sweep, due_at)

    def _sweep(self, due_at: float) -> None:
        """Close what was overdue when this sweep was due.

        On a loop that is late, what peers have sent since then may still be unread.
        """
        self._schedule_sweep()
        self._admission.close_overdue(due_at)
        if self._web:
            self._web.close_overdue(due_at)
