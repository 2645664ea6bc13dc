"""Builds a client's stack of layers for an endpoint."""

import asyncio
import ssl
from collections.abc import Callable
from functools import cache

from tickwright.transport.conditions import Conditions, Impairment
from tickwright.transport.connection import Connection
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.kcp_client import connect_kcp
from tickwright.transport.layer import Layer, stack
from tickwright.transport.loop_sockets import LoopStream
from tickwright.transport.tls import TlsLayer

system_trust = cache(ssl.create_default_context)
"""The system's authorities. They are slow to read, so call this in a thread."""


async def open_connection(
    endpoint: Endpoint,
    conditions: Conditions | None,
    attach: Callable[[Connection], None],
    trust: ssl.SSLContext | None = None,
) -> None:
    """Connect to a server, through a bad network if there are `conditions`. Raises OSError.

    `attach` gets the connection before any frame is read, since a full server speaks first. TLS
    trusts the system's authorities, unless `trust` has others.
    """
    if endpoint.transport == "kcp":
        await connect_kcp(endpoint, conditions, attach)
        return
    layers: list[Layer] = [Impairment(conditions, stream=True)] if conditions else []
    if endpoint.secure:
        context = trust or await asyncio.to_thread(system_trust)
        layers.append(TlsLayer(context, endpoint.host))
    connection = Connection(endpoint.host)
    if endpoint.transport != "ws":
        await connect_stream(endpoint, [*layers, connection], lambda: attach(connection))
    elif not await _connect_websocket(endpoint, layers, connection, attach):
        await open_connection(
            endpoint._replace(path=f"{endpoint.path}/"), conditions, attach, trust
        )


async def connect_stream(
    endpoint: Endpoint, layers: list[Layer], on_connected: Callable[[], None]
) -> LoopStream:
    """Open a TCP socket, stack `layers` on it, and call `on_connected`. Raises OSError."""

    def build_stack(stream: LoopStream, _: str) -> None:
        stack(stream, *layers)
        for layer in layers:
            if isinstance(layer, TlsLayer):
                layer.start()
        on_connected()

    loop = asyncio.get_running_loop()
    stream = LoopStream(build_stack)
    await loop.create_connection(lambda: stream, endpoint.host, endpoint.port)
    return stream


async def _connect_websocket(
    endpoint: Endpoint,
    layers: list[Layer],
    connection: Connection,
    attach: Callable[[Connection], None],
) -> bool:
    """Open a WebSocket, and return True.

    Returns False if the path needs a slash at its end, as behind a proxy that strips it.
    """
    # Most clients never use WebSocket, so they need not import its library.
    from tickwright.transport.websocket_client import WebSocketClientLayer

    websocket = WebSocketClientLayer(endpoint, lambda: attach(connection))
    try:
        await connect_stream(endpoint, [*layers, websocket, connection], websocket.start)
        failure = await websocket.opened
    except BaseException:
        connection.drop(None)
        raise
    if failure is None:
        return True
    connection.drop(None)
    if websocket.needs_slash and endpoint.path and not endpoint.path.endswith("/"):
        return False
    if failure.retry_after_s:
        raise failure
    raise OSError(failure.message)
