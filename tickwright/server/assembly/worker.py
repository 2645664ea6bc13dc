"""Builds and starts a battle worker."""

import asyncio
import math
import secrets
import socket
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from hashlib import sha256
from urllib.parse import urlsplit

from tickwright.battle.limits import SETUP_TICKS, MatchLimits
from tickwright.battle.view_files import ViewFiles
from tickwright.battle.worker import Worker, WorkerLimits
from tickwright.cluster.bus import Bus
from tickwright.cluster.health import describe_outages
from tickwright.cluster.heartbeat import WorkerHeartbeat
from tickwright.cluster.local_directory import LocalLink
from tickwright.protocol.pb import control_pb2 as control
from tickwright.server.assembly.probe_port import public_probes, serving_probes
from tickwright.server.cores import core_quota
from tickwright.server.encryption import advertised, by_name, worker_security
from tickwright.server.probes import probe_routes
from tickwright.server.runtime import loop_cpu_clock
from tickwright.server.settings import Settings
from tickwright.sim import Game
from tickwright.store.journals import Journals
from tickwright.sync.input_limits import InputLimits
from tickwright.transport.endpoint import ANY_HOSTS, Endpoint
from tickwright.transport.web import Web

_ONLY_FOR_THE_RELAY = {"host": "127.0.0.1", "advertise_host": "", "tls_cert": None, "tls_key": None}
"""Where a worker listens if its only gateway is on this machine and relays all its matches."""


@asynccontextmanager
async def running_worker(
    settings: Settings,
    bus: Bus,
    journals: Journals,
    games: Sequence[Game],
    *,
    index: int = 0,
    views: Mapping[str, ViewFiles] | None = None,
    page_port: int | None = None,
    heartbeat: WorkerHeartbeat | None = None,
    virtual_clock: Callable[[], float] | None = None,
    virtual_cpu_clock: Callable[[], float] | None = None,
) -> AsyncIterator[Worker]:
    """Yield a worker that listens and has opened its bus, for the caller to `run`.

    `index` is its place among its host's workers, which decides its ports. It has an HTTP port
    only if there is a public URL or it is given `page_port`, where the gateway serves the page.
    On a virtual clock it judges its load only if it has a virtual clock of CPU time too.
    """
    if settings.public_url and isinstance(bus.directory, LocalLink):
        settings = settings.model_copy(update=_ONLY_FOR_THE_RELAY)
    cpu_clock = virtual_cpu_clock if virtual_clock else loop_cpu_clock()
    limits = _worker_limits(settings, measures_cpu=bool(cpu_clock), is_real=not virtual_clock)
    clock = virtual_clock or time.time
    security = worker_security(settings)
    worker = Worker(bus, limits, journals, clock, cpu_clock or (lambda: 0.0), heartbeat, security)
    for game in games:
        worker.offer(game, (views or {}).get(game.name))

    def why_unready() -> str:
        if worker.draining:
            return "draining"
        return describe_outages(worker.stores) or ("" if bus.enrolled else "no lobby")

    port, http_port = settings.worker_ports(index)
    probes = probe_routes(why_unready, lambda: [("worker", bus.id, worker.metrics())])
    web = None
    if page_port is not None or settings.public_url:
        web = Web(
            port=http_port,
            allowed_origins=settings.allowed_origins,
            page_port=page_port or 0,
            routes=public_probes(settings, probes),
            relay_key=secrets.token_hex(16),
        )
    async with AsyncExitStack() as stack:
        stack.push_async_callback(bus.close)
        await bus.open()
        if settings.probe_port:
            await stack.enter_async_context(
                serving_probes(settings.host, settings.probe_port + index, probes)
            )
        await worker.listen(settings.host, port, settings.advertise_host, web)
        if web:
            worker.relay_target = control.RelayTarget(
                name=sha256(bus.id.encode()).hexdigest()[:16],
                url=await _url_for_gateways(by_name(worker.urls)["ws"], settings.directory),
                key=web.relay_key,
                certificate_name=settings.advertise_host,
            )
        worker.urls = advertised(worker.urls, settings.advertise_url, index)
        yield worker


async def _url_for_gateways(url: str, directory_url: str) -> str:
    """The URL at which gateways can reach a listener.

    For one on every address, it is this host's address on the route to the directory, since that
    is a network that the whole cluster shares.
    """
    endpoint = Endpoint.parse(url)
    if endpoint.host not in ANY_HOSTS:
        return url
    family = socket.AF_UNSPEC if ":" in endpoint.host else socket.AF_INET
    try:
        directory_host = urlsplit(directory_url).hostname or "127.0.0.1"
        host = await asyncio.to_thread(_own_address_towards, directory_host, family)
    except (OSError, ValueError):
        host = socket.gethostname()
    return str(endpoint._replace(host=host))


def _own_address_towards(host: str, family: socket.AddressFamily) -> str:
    """Return this host's address on the route to a server.

    Connecting a UDP socket chooses the route, and sends nothing.
    """
    family, kind, _, _, address = socket.getaddrinfo(host, 1, family, socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as unused:
        unused.connect(address)
        return str(unused.getsockname()[0])


def _worker_limits(settings: Settings, *, measures_cpu: bool, is_real: bool) -> WorkerLimits:
    """Make a worker's limits. One that does not measure its CPU time gets no limits on that."""
    return WorkerLimits(
        max_matches=settings.max_matches,
        max_load=settings.max_worker_load if measures_cpu else math.inf,
        core_quota=min(core_quota() / settings.workers, 1) if is_real else 1,
        option_limits=settings.limits_by_option,
        max_content_bytes=settings.max_content_bytes,
        drain_timeout_s=settings.drain_timeout_s,
        connections=settings.connection_limits,
        match=MatchLimits(
            hash_every=settings.hash_every,
            start_wait_s=settings.start_wait_s,
            abandon_after_s=settings.seat_hold_s,
            sleep_after_s=settings.sleep_after_s,
            sleep_days=settings.sleep_days,
            max_spectators=settings.max_spectators,
            max_entities=settings.max_entities,
            max_match_megabytes=settings.max_match_megabytes,
            max_event_backlog_bytes=settings.max_event_backlog_bytes,
            max_setup_s=SETUP_TICKS * settings.max_tick_s if measures_cpu else math.inf,
            inputs=InputLimits(
                max_bytes=settings.max_input_bytes, per_tick=settings.inputs_per_tick
            ),
        ),
    )
