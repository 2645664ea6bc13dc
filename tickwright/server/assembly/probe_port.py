"""A plain HTTP port for probes and metrics, which shares no limit with the players' ports."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from aiohttp.web import RouteDef

from tickwright.protocol import TickwrightError, wire
from tickwright.server.settings import Settings
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import Listeners
from tickwright.transport.session import Session
from tickwright.transport.web import Web

_NO_SESSIONS = Limits(max_connections=0, max_anonymous=256, max_connections_per_address=32)


def public_probes(settings: Settings, probes: Sequence[RouteDef]) -> list[RouteDef]:
    """The probes that the players' port serves. Metrics are left out if they have a port."""
    return [each for each in probes if not (settings.probe_port and each.path == "/metrics")]


@asynccontextmanager
async def serving_probes(host: str, port: int, routes: Sequence[RouteDef]) -> AsyncIterator[None]:
    """Serve these routes, and nothing else. Raises ListenError."""
    listeners = Listeners(_NO_SESSIONS, partial(Session, first={}))
    await listeners.listen_web(host, Web(port=port, routes=routes))
    try:
        yield
    finally:
        listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the server is shutting down"))
