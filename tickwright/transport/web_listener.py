"""The HTTP port: documents, and WebSockets that become connections."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from tickwright.transport.admission import AdmissionControl
from tickwright.transport.connection import Connection
from tickwright.transport.http_layer import HttpLayer
from tickwright.transport.layer import stack
from tickwright.transport.security import Security
from tickwright.transport.sockets import Stream, listen_for_streams
from tickwright.transport.tls import TlsLayer
from tickwright.transport.web import Web
from tickwright.transport.websocket_server import WebSocketServerLayer

log = structlog.get_logger()

_ROUTE_TIMEOUT_S = 60.0
# aiohttp logs a traceback for each malformed request, which would let a stranger fill the log.
_QUIET = logging.Logger("tickwright.http", logging.CRITICAL)


async def listen_web(
    host: str, options: Web, admission: AdmissionControl, security: Security
) -> tuple[Callable[[], None], int]:
    """Returns how to stop listening, and the port taken."""
    listener = _WebListener(host, options, admission, security)
    await listener.runner.setup()
    stop, port = await listen_for_streams(listener.on_stream, host, options.port)

    def close() -> None:
        stop()
        listener.abort_visits()

    return close, port


class _Visit(NamedTuple):
    """A socket that is speaking HTTP."""

    layer: HttpLayer
    host: str
    counted_as: str


class _WebListener:
    """Stands in front of aiohttp, so that a socket counts and times out before it is a session."""

    def __init__(
        self, host: str, options: Web, admission: AdmissionControl, security: Security
    ) -> None:
        self._host = host
        self._options = options
        self._admission = admission
        self._limits = admission.limits
        self._security = security
        self._visits: dict[object, _Visit] = {}
        """By aiohttp's handler."""
        self._by_address: Counter[str] = Counter()
        app = web.Application(middlewares=[self._guard])
        app.add_routes([*options.routes, web.get("/{path:.*}", self._answer)])
        self.runner = web.AppRunner(app, access_log=None, logger=_QUIET)

    def on_stream(self, stream: Stream, host: str) -> None:
        address = self._limits.counted_as(host)
        if not self._has_room_for(host, address):
            stream.abort()
            return
        assert self.runner.server
        handler = self.runner.server()
        context = self._security.certificate.context if self._security.certificate else None
        extra_info = {"peername": (host, 0), "sockname": (self._host, 0), "sslcontext": context}
        layer = HttpLayer(stream, handler, extra_info, lambda: self._forget(handler))
        stack(stream, *([TlsLayer(context)] if context else []), layer)
        self._visits[handler] = _Visit(layer, host, address)
        self._by_address[address] += 1
        layer.set_deadline(self._limits.login_timeout_s)

    def abort_visits(self) -> None:
        for visit in list(self._visits.values()):
            visit.layer.abort()

    def _has_room_for(self, host: str, address: str) -> bool:
        limits = self._limits
        crowded = address and self._by_address[address] >= limits.max_connections_per_address
        if crowded or len(self._visits) >= limits.max_anonymous:
            self._admission.count_drop("http_connections")
            return False
        return self._security.certificate is None or self._admission.may_shake_hands(host)

    def _forget(self, handler: object) -> None:
        address = self._visits.pop(handler).counted_as
        self._by_address[address] -= 1
        if not self._by_address[address]:
            del self._by_address[address]

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Give each request its time limit, and keep a route's failure out of the reply."""
        visit = self._visits.get(request.protocol)
        if visit is None:
            raise web.HTTPServiceUnavailable
        match = request.match_info
        routed = match.handler != self._answer and not match.http_exception
        visit.layer.set_deadline(_ROUTE_TIMEOUT_S if routed else self._limits.login_timeout_s)
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception:
            log.exception("an HTTP route failed", path=request.path)
            raise web.HTTPInternalServerError from None

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        if request.headers.get(hdrs.UPGRADE, "").lower() == "websocket":
            return await self._upgrade(request, self._visits[request.protocol])
        document = self._options.find_document(request.path)
        if document is None:
            raise web.HTTPNotFound
        return web.Response(body=document.body, headers=document.headers)

    async def _upgrade(self, request: web.BaseRequest, visit: _Visit) -> web.StreamResponse:
        """aiohttp checks and answers the handshake. After that it no longer has the socket."""
        origin = request.headers.get(hdrs.ORIGIN)
        if not self._options.allows(origin, request.headers.get(hdrs.HOST, ""), self._host):
            raise web.HTTPForbidden(text="this origin is not in the server's allowed_origins")
        # Frames are compressed once for all their readers; deflate would do it again for each.
        response = web.WebSocketResponse(compress=False)
        await response.prepare(request)
        if below := visit.layer.hand_over():
            forwarded_for = request.headers.getall(hdrs.X_FORWARDED_FOR, ())
            connection = Connection(
                self._limits.client_behind(visit.host, forwarded_for),
                forwarded=bool(forwarded_for) or hdrs.FORWARDED in request.headers,
            )
            stack(below, WebSocketServerLayer(), connection)
            self._admission.accept_or_refuse(connection)
        return response
