"""The HTTP port: documents, and WebSockets that become connections."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from typing import cast

import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from tickwright.transport.accepting import accept_streams
from tickwright.transport.connection import Door
from tickwright.transport.limits import Limits
from tickwright.transport.security import Security
from tickwright.transport.tls import TlsTransport
from tickwright.transport.web import Web
from tickwright.transport.websocket import WebSocketConnection

log = structlog.get_logger()

_ROUTE_TIMEOUT_S = 60.0
# aiohttp logs a traceback for each malformed request, which would let a stranger fill the log.
_QUIET = logging.Logger("tickwright.http", logging.CRITICAL)


class _Visit(asyncio.Protocol):
    """Stands in front of aiohttp, so that a socket counts and times out before it is a session."""

    handler: asyncio.Protocol | None = None
    _timer: asyncio.TimerHandle | None = None
    _tls: TlsTransport | None = None
    _upgraded: WebSocketConnection | None = None

    def __init__(self, listener: "WebListener") -> None:
        self.host = ""
        self.over = asyncio.Event()
        self._listener = listener

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        peer = transport.get_extra_info("peername")
        self.host = peer[0] if peer else ""
        if not (peer and self._listener.enter(self)):
            self.transport.abort()
            return
        # Here rather than in create_server, so that a stalled handshake counts too.
        if certificate := self._listener.security.certificate:
            self._tls = TlsTransport(self.transport, certificate.context)
        self.handler = self._listener.new_handler(self)
        self.handler.connection_made(self._tls or transport)

    def allow(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self.transport.abort)

    def upgrade(self) -> WebSocketConnection:
        """From here on aiohttp hears of nothing but the end."""
        tls = self._tls.tls if self._tls else None
        self._upgraded = WebSocketConnection.upgraded(self.transport, tls)
        return self._upgraded

    def data_received(self, data: bytes) -> None:
        if self._upgraded:
            self._upgraded.data_received(data)
            return
        data = self._tls.decrypt(data) if self._tls else data
        if self.handler and data:
            self.handler.data_received(data)

    def pause_writing(self) -> None:
        if self.handler:
            self.handler.pause_writing()

    def resume_writing(self) -> None:
        if self.handler:
            self.handler.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._listener.leave(self)
        self.over.set()
        if self._upgraded:
            self._upgraded.connection_lost(exc)
        if self.handler:
            self.handler.connection_lost(exc)


class WebListener:
    _server: web.Server

    def __init__(self, options: Web, limits: Limits, door: Door, security: Security) -> None:
        self._options = options
        self._limits = limits
        self._door = door
        self.security = security
        self._host = ""
        self._visits: dict[_Visit, str] = {}
        """With the name that each is counted under."""
        self._by_handler: dict[object, _Visit] = {}
        self._by_address: Counter[str] = Counter()

    async def listen(self, host: str) -> tuple[Callable[[], None], int]:
        """Returns how to stop listening, and the port taken."""
        self._host = host
        app = web.Application(middlewares=[self._admit])
        app.add_routes([*self._options.routes, web.get("/{path:.*}", self._answer)])
        runner = web.AppRunner(app, access_log=None, logger=_QUIET)
        await runner.setup()
        assert runner.server
        self._server = runner.server
        stop, port = await accept_streams(lambda: _Visit(self), host, self._options.port)

        def close() -> None:
            stop()
            for visit in list(self._visits):
                visit.transport.abort()

        return close, port

    def enter(self, visit: _Visit) -> bool:
        limits, address = self._limits, self._limits.counted_as(visit.host)
        crowded = address and self._by_address[address] >= limits.max_connections_per_address
        if crowded or len(self._visits) >= limits.max_anonymous:
            self._door.note_drop("http_connections")
            return False
        if self.security.certificate and not self._door.may_shake_hands(visit.host):
            return False
        self._visits[visit] = address
        self._by_address[address] += 1
        visit.allow(limits.login_timeout_s)
        return True

    def new_handler(self, visit: _Visit) -> asyncio.Protocol:
        handler = self._server()
        self._by_handler[handler] = visit
        return handler

    def leave(self, visit: _Visit) -> None:
        visit.allow(None)
        self._by_handler.pop(visit.handler, None)
        if (address := self._visits.pop(visit, None)) is not None:
            self._by_address[address] -= 1
            if not self._by_address[address]:
                del self._by_address[address]

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        visit = self._by_handler.get(request.protocol)
        if visit is None:
            raise web.HTTPServiceUnavailable
        routed = (
            request.match_info.handler != self._answer and not request.match_info.http_exception
        )
        visit.allow(_ROUTE_TIMEOUT_S if routed else self._limits.login_timeout_s)
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception:
            log.exception("an HTTP route failed", path=request.path)
            raise web.HTTPInternalServerError from None

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        if request.headers.get(hdrs.UPGRADE, "").lower() == "websocket":
            return await self._upgrade(request, self._by_handler[request.protocol])
        document = self._options.find_document(request.path)
        if document is None:
            raise web.HTTPNotFound
        return web.Response(body=document.body, headers=document.headers)

    async def _upgrade(self, request: web.BaseRequest, visit: _Visit) -> web.StreamResponse:
        origin = request.headers.get(hdrs.ORIGIN)
        if not self._options.allows(origin, request.headers.get(hdrs.HOST, ""), self._host):
            raise web.HTTPForbidden(text="this origin is not in the server's allowed_origins")
        # Frames are compressed once for all their readers; deflate would do it again for each.
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        forwarded_for = request.headers.getall(hdrs.X_FORWARDED_FOR, ())
        host = self._limits.client_behind(visit.host, forwarded_for)
        connection = visit.upgrade()
        if connection.closed:
            return socket
        connection.host = host
        connection.forwarded = bool(forwarded_for) or hdrs.FORWARDED in request.headers
        if refusal := self._door.refusal(host):
            connection.close(refusal)
        else:
            self.leave(visit)
            self._door.accept(connection)
        await visit.over.wait()
        return socket
