"""The HTTP port: documents, and WebSockets that become connections or are relayed."""

import asyncio
import logging
from collections.abc import Callable
from hmac import compare_digest
from typing import TYPE_CHECKING, NamedTuple

import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.errors import retry_after_header, with_retry_time
from tickwright.protocol.metrics import Metrics
from tickwright.transport.admission import AdmissionControl
from tickwright.transport.connection import Connection
from tickwright.transport.counts import ConnectionCounts
from tickwright.transport.handshake_queue import HandshakeGate
from tickwright.transport.http_layer import HttpLayer
from tickwright.transport.layer import stack
from tickwright.transport.limits import UNKNOWN_ADDRESS, forwarded_address
from tickwright.transport.public_url import RELAY_PATH
from tickwright.transport.security import Security
from tickwright.transport.sockets import Stream, listen_for_streams
from tickwright.transport.tls import TlsLayer
from tickwright.transport.web import RELAY_KEY_HEADER, Web
from tickwright.transport.websocket_server import WebSocketServerLayer

if TYPE_CHECKING:
    from tickwright.transport.relay import Relay

log = structlog.get_logger()

_PROXY_IDLE_S = 620.0
"""How long a proxy's connection may be idle.

This is longer than load balancers keep one, or a request could arrive just as the server closes it.
"""
# aiohttp logs a traceback for each malformed request, which would let a stranger fill the log.
_QUIET = logging.Logger("tickwright.http", logging.CRITICAL)


class _HttpConnection(NamedTuple):
    """A socket on which aiohttp is serving requests."""

    layer: HttpLayer
    socket: Stream
    host: str


class WebListener:
    """Stands in front of aiohttp, so that a socket counts and times out before it is a session."""

    def __init__(
        self, host: str, options: Web, admission: AdmissionControl, security: Security
    ) -> None:
        self._host = host
        self._options = options
        self._admission = admission
        self._limits = admission.limits
        self._security = security
        self._connections: dict[object, _HttpConnection] = {}
        """The open HTTP connections, by their aiohttp handlers."""
        self._counts = ConnectionCounts[object](self._limits)
        self._warnings: set[str] = set()
        self._stop_listening: Callable[[], None] = lambda: None
        self._relay: Relay | None = None
        if options.find_worker:
            # Only a relay needs the WebSocket client's library.
            from tickwright.transport import relay

            self._relay = relay.Relay(self._limits, options.find_worker)
        self._runner = web.AppRunner(self._application(), access_log=None, logger=_QUIET)

    async def listen(self) -> int:
        """Start listening, and return the port taken. Raises OSError."""
        await self._runner.setup()
        assert self._runner.server
        make_request = self._runner.server.request_factory
        self._runner.server.request_factory = lambda *parts: _with_safe_expect(make_request(*parts))
        self._stop_listening, port = await listen_for_streams(
            self._on_stream, self._host, self._options.port, self._limits.accepts_a_turn
        )
        return port

    def close(self) -> None:
        """Stop listening, and abort every request and relayed connection."""
        self._stop_listening()
        for connection in list(self._connections.values()):
            connection.layer.abort()
        if self._relay:
            self._relay.abort_all()

    def close_overdue(self, now: float) -> None:
        """Close the relayed connections whose players have gone silent."""
        if self._relay:
            self._relay.close_overdue(now)

    def metrics(self) -> Metrics:
        """Return the relay's metrics, if there is a relay."""
        return self._relay.metrics() if self._relay else {}

    def _application(self) -> web.Application:
        """Build the aiohttp application.

        Every route is served at the root and under the prefix, since only some proxies strip the
        prefix.
        """
        routes = [
            *self._options.routes,
            web.get(RELAY_PATH + "{worker}", self._relay_websocket),
            web.get("/{path:.*}", self._answer),
        ]
        app = web.Application(middlewares=[self._guard])
        if prefix := self._options.path_prefix:
            app.router.add_get(prefix, self._answer_bare_prefix)
            prefixed = web.Application()
            prefixed.add_routes(routes)
            app.add_subapp(prefix, prefixed)
        app.add_routes(routes)
        return app

    def _on_stream(self, stream: Stream, host: str) -> None:
        if not self._has_room_for(host):
            stream.abort()
            return
        assert self._runner.server
        handler = self._runner.server()
        context = self._security.certificate.context if self._security.certificate else None
        layer = HttpLayer(
            stream,
            handler,
            {"peername": (host, 0), "sockname": (self._host, 0), "sslcontext": context},
            lambda: self._forget(handler),
            next_request_s=self._limits.login_timeout_s,
        )
        if context:
            stack(stream, HandshakeGate(self._admission.handshake_queue), TlsLayer(context), layer)
        else:
            stack(stream, layer)
        self._connections[handler] = _HttpConnection(layer, stream, host)
        self._counts.add(handler, host)

    def _has_room_for(self, host: str) -> bool:
        if self._counts.is_at_limit(host) or len(self._counts) >= self._limits.max_anonymous:
            self._admission.count_drop("http_connections")
            return False
        return self._security.certificate is None or self._admission.may_shake_hands(host)

    def _forget(self, handler: object) -> None:
        del self._connections[handler]
        self._counts.remove(handler)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Tell the connection's timer of each request, and keep a failure out of the reply."""
        connection = self._connections.get(request.protocol)
        if connection is None:
            raise web.HTTPServiceUnavailable
        # A TCP tunnel adds no header. Its connections are visitors' own, and would use up the port.
        is_pooled = hdrs.X_FORWARDED_FOR in request.headers and self._limits.is_proxy(
            connection.host
        )
        connection.layer.begin_request(_PROXY_IDLE_S if is_pooled else self._limits.login_timeout_s)
        # The request's task goes on to write the response, after this has returned.
        task = asyncio.current_task()
        assert task
        task.add_done_callback(lambda _: connection.layer.end_request())
        try:
            if not request.headers.get(hdrs.SEC_WEBSOCKET_KEY, "").isascii():
                raise web.HTTPBadRequest(text="Sec-WebSocket-Key should be base64")
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except web.RequestPayloadError:
            raise web.HTTPBadRequest(text="the body is not encoded as its headers say") from None
        except Exception:
            log.exception("an HTTP route failed", path=request.path)
            raise web.HTTPInternalServerError from None

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        if _wants_websocket(request):
            return await self._accept_websocket(request)
        document = self._options.find_document("/" + request.match_info["path"])
        if document is None:
            raise web.HTTPNotFound
        return web.Response(body=document.body, headers=document.headers)

    async def _answer_bare_prefix(self, request: web.Request) -> web.StreamResponse:
        """Redirect to the prefix with a slash at its end, since the page's links are relative."""
        if _wants_websocket(request):
            return await self._accept_websocket(request)
        raise web.HTTPFound(request.rel_url.with_path(request.path + "/", keep_query=True))

    async def _accept_websocket(self, request: web.Request) -> web.StreamResponse:
        """Have aiohttp answer a WebSocket's handshake, and then take the socket from it."""
        http = self._connections[request.protocol]
        self._check_origin(request)
        player_host = self._player_host(request, http.host)
        response = _websocket_response()
        await response.prepare(request)
        if below := http.layer.hand_over():
            forwarded = hdrs.X_FORWARDED_FOR in request.headers or hdrs.FORWARDED in request.headers
            connection = Connection(player_host, forwarded=forwarded)
            stack(below, WebSocketServerLayer(), connection)
            self._admission.accept_or_refuse(connection)
        return response

    async def _relay_websocket(self, request: web.Request) -> web.StreamResponse:
        """Join a player's WebSocket to a worker's.

        The worker is reached first, so that a failure is an HTTP error, which clients retry.
        """
        if self._relay is None:
            raise web.HTTPNotFound(text="this server relays no matches; give it a public_url")
        http = self._connections[request.protocol]
        response = _websocket_response()
        if not response.can_prepare(request):
            raise web.HTTPBadRequest(text="this is for WebSockets; a proxy must pass Upgrade on")
        self._check_origin(request)
        player_host = self._player_host(request, http.host)
        try:
            tunnel = await self._relay.open(request.match_info["worker"], player_host)
        except TickwrightError as error:
            if error.code == wire.NOT_FOUND:
                raise web.HTTPNotFound(text=error.message) from None
            if error.code == wire.SERVER_FULL:  # A worker that does not answer may never do so.
                error = with_retry_time(error, self._admission.next_retry_s)
            headers = retry_after_header(error)
            raise web.HTTPServiceUnavailable(text=error.message, headers=headers) from None
        below = None
        try:
            await response.prepare(request)
            below = http.layer.hand_over()
        finally:
            if below:
                tunnel.join(below, http.socket)
            else:
                tunnel.abort()
        return response

    def _check_origin(self, request: web.Request) -> None:
        origin = request.headers.get(hdrs.ORIGIN)
        if not self._options.allows(origin, request.headers.get(hdrs.HOST, ""), self._host):
            remedy = "set public_url to the page's address, or add its origin to allowed_origins"
            self._warn_once("a page was refused for its origin", remedy, origin=str(origin)[:200])
            raise web.HTTPForbidden(text=f"this origin is not allowed; {remedy}")

    def _player_host(self, request: web.Request, peer: str) -> str:
        """The address that limits apply to: the peer's, unless a relay or a proxy gives another."""
        forwarded_for = request.headers.getall(hdrs.X_FORWARDED_FOR, ())
        if (key := request.headers.get(RELAY_KEY_HEADER)) is not None:
            ours = self._options.relay_key
            if not (ours and compare_digest(key.encode(errors="replace"), ours.encode())):
                raise web.HTTPForbidden(text="that is not this worker's relay key")
            return str(forwarded_address(",".join(forwarded_for)))
        host = self._limits.client_behind(peer, forwarded_for)
        if host == str(UNKNOWN_ADDRESS):
            self._warn_once(
                "a proxy's X-Forwarded-For has no address, so its players share one's limits",
                "have the proxy put the player's address at the end of that header",
                proxy=peer,
            )
        elif forwarded_for and not self._limits.is_proxy(peer):
            self._warn_once(
                "X-Forwarded-For was ignored, so limits by address apply to its sender",
                "if that is your proxy, add it to trusted_proxies",
                sender=peer,
            )
        elif not forwarded_for and self._limits.is_proxy(peer):
            self._warn_once(
                "a trusted address sent no X-Forwarded-For, so no limit by address applies",
                "if that is your proxy or tunnel, have it set that header",
                proxy=peer,
            )
        return host

    def _warn_once(self, warning: str, remedy: str, **details: str) -> None:
        """Log a warning only the first time, since a stranger can cause these."""
        if warning not in self._warnings:
            self._warnings.add(warning)
            log.warning(warning, remedy=remedy, **details)


def _with_safe_expect(request: web.BaseRequest) -> web.BaseRequest:
    """Replace an Expect header that is not ASCII, which aiohttp would fail to quote."""
    if request.headers.get(hdrs.EXPECT, "").isascii():
        return request
    return request.clone(headers={hdrs.EXPECT: "something that is not ASCII"})


def _wants_websocket(request: web.Request) -> bool:
    return request.headers.get(hdrs.UPGRADE, "").lower() == "websocket"


def _websocket_response() -> web.WebSocketResponse:
    # Frames are compressed once for all their readers; deflate would do it again for each.
    return web.WebSocketResponse(compress=False)
