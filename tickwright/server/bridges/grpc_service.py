"""The channel as the gRPC service in wire.proto."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NoReturn

import grpc

from tickwright.gateway.channel.service import Caller, ChannelService
from tickwright.protocol import TickwrightError, wire
from tickwright.transport.certificate import Certificate
from tickwright.transport.endpoint import resolve
from tickwright.transport.listeners import ListenError
from tickwright.transport.security import Security

_STOP_GRACE_S = 0.5
_STATUSES = {
    wire.INVALID_ARGUMENT: grpc.StatusCode.INVALID_ARGUMENT,
    wire.INTERNAL: grpc.StatusCode.INTERNAL,
    **dict.fromkeys((wire.BAD_TOKEN, wire.BAD_TICKET), grpc.StatusCode.UNAUTHENTICATED),
    **dict.fromkeys(
        (wire.NOT_ALLOWED, wire.BANNED, wire.KICKED), grpc.StatusCode.PERMISSION_DENIED
    ),
    **dict.fromkeys((wire.NOT_FOUND, wire.MATCH_NOT_FOUND), grpc.StatusCode.NOT_FOUND),
    **dict.fromkeys(
        (wire.RATE_LIMITED, wire.SERVER_FULL, wire.ROOM_FULL), grpc.StatusCode.RESOURCE_EXHAUSTED
    ),
}


class _Service:
    """The gRPC methods of the channel, each of which calls the `ChannelService`."""

    def __init__(self, channel: ChannelService) -> None:
        self._channel = channel

    def handler(self) -> Any:
        unary = grpc.unary_unary_rpc_method_handler
        stream = grpc.unary_stream_rpc_method_handler
        methods = {
            "Open": unary(self._open, wire.OpenChannel.FromString, _serialise),
            "Command": unary(self._command, wire.PlayerCommand.FromString, _serialise),
            "Query": unary(self._query, wire.GameStateRequest.FromString, _serialise),
            "Subscribe": stream(self._subscribe, wire.SubscribeRequest.FromString, _serialise),
        }
        name = wire.DESCRIPTOR.services_by_name["Channel"].full_name
        return grpc.method_handlers_generic_handler(name, methods)

    async def _open(self, request: wire.OpenChannel, context: Any) -> wire.ChannelOpened:
        return self._channel.open(await self._caller(context, request.credential))

    async def _command(self, request: wire.PlayerCommand, context: Any) -> wire.CommandAck:
        return await self._channel.command(await self._caller(context), request)

    async def _query(self, request: wire.GameStateRequest, context: Any) -> wire.GameStateResponse:
        return await self._channel.query(await self._caller(context), request)

    async def _subscribe(self, request: wire.SubscribeRequest, context: Any) -> None:
        caller = await self._caller(context)
        try:
            async with self._channel.subscribe(caller, request) as subscription:
                async for events in subscription:
                    for event in events:
                        # The write waits while the client is not reading.
                        await context.write(event)
        except TickwrightError as error:
            await self._abort(context, error)

    async def _caller(self, context: Any, credential: str = "") -> Caller:
        header = dict(context.invocation_metadata() or ()).get("authorization", "")
        scheme, _, bearer = header.partition(" ")
        try:
            return self._channel.identify(bearer if scheme.lower() == "bearer" else credential)
        except TickwrightError as error:
            await self._abort(context, error)

    async def _abort(self, context: Any, error: TickwrightError) -> NoReturn:
        refusal = self._channel.refusal(error)
        status = _STATUSES.get(refusal.code, grpc.StatusCode.UNAVAILABLE)
        sent = refusal.to_wire()
        # A gRPC client's own retry policy waits for as long as this says.
        pushback = ("grpc-retry-pushback-ms", str(sent.retry_after_ms))
        await context.abort(status, sent.message, (pushback,) if sent.retry_after_ms else ())
        raise error  # Aborting has raised already.


def _serialise(message: Any) -> bytes:
    return bytes(message.SerializeToString())


def _credentials(certificate: Certificate) -> Any:
    """TLS credentials that give each new connection the certificate's latest renewal."""

    def current() -> Any:
        chain, key = certificate.pem
        return grpc.ssl_server_certificate_configuration([(key, chain)])

    in_use = certificate.pem

    def renewed() -> Any:
        nonlocal in_use
        changed = certificate.pem != in_use
        in_use = certificate.pem
        return current() if changed else None

    return grpc.dynamic_ssl_server_credentials(current(), renewed)


@asynccontextmanager
async def serving_grpc(
    channel: ChannelService, host: str, port: int, security: Security
) -> AsyncIterator[str]:
    """Serve the channel over gRPC, and yield the address. A certificate makes it TLS only."""
    limits = channel.limits
    options = {
        "grpc.so_reuseport": 0,
        "grpc.max_receive_message_length": limits.max_frame_bytes,
        "grpc.max_allowed_incoming_connections": limits.max_anonymous,
        "grpc.max_concurrent_streams": limits.message_burst,
        "grpc.server_handshake_timeout_ms": int(limits.login_timeout_s * 1000),
        "grpc.max_connection_idle_ms": int(limits.idle_timeout_s * 1000),
        "grpc.keepalive_time_ms": int(limits.idle_timeout_s * 1000),
    }
    server = grpc.aio.server(
        handlers=[_Service(channel).handler()],
        options=list(options.items()),
        maximum_concurrent_rpcs=limits.max_connections,
    )
    address = await resolve(host)
    address = f"[{address}]" if ":" in address else address
    try:
        if security.certificate:
            port = server.add_secure_port(f"{address}:{port}", _credentials(security.certificate))
        else:
            port = server.add_insecure_port(f"{address}:{port}")
    except RuntimeError:
        raise ListenError(f"cannot listen on {host} gRPC port {port}; is it in use?") from None
    await server.start()
    try:
        yield f"{address}:{port}"
    finally:
        await server.stop(_STOP_GRACE_S)
