"""One running `serve`, `gateway` or `battle`: puts its parts together, and takes them apart."""

import asyncio
import json
import os
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import structlog
from aiohttp.web import AbstractRouteDef

from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.services import Services
from tickwright.protocol import wire
from tickwright.server.api import Api
from tickwright.server.assembly import gateway_options
from tickwright.server.bridges.extras import start_bridges
from tickwright.server.cluster import node_id, redis_directory
from tickwright.server.encryption import by_name, gateway_security, warn_if_exposed
from tickwright.server.logs import configure_logs
from tickwright.server.runtime import run, until_stop_signal
from tickwright.server.settings import Settings, SettingsError
from tickwright.server.site import Site
from tickwright.server.supervisor import Supervisor
from tickwright.store.archive import Archive, FileArchive, SqlArchive
from tickwright.store.background import Background
from tickwright.store.bus import Bus
from tickwright.store.database import Database
from tickwright.store.folder import DataFolder, write_atomically
from tickwright.store.local_directory import LocalDirectory
from tickwright.transport.connection import Endpoint
from tickwright.transport.web import Web

log = structlog.get_logger()

Role = Literal["serve", "gateway", "battle"]

_THREAD_TURN_S = 0.0002


class Node:
    api: Api

    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self._settings = settings
        self._stack = stack
        self._folder = DataFolder(settings.data_dir)
        self._shared = redis_directory(settings.directory) if settings.directory else None
        self._local = LocalDirectory()
        self._gateway: Gateway | None = None
        self._bridges: dict[str, str] = {}
        self._supervisor: Supervisor | None = None
        self._changed = asyncio.Event()

    def addresses(self) -> dict[str, Any]:
        """What the ready file holds."""
        found: dict[str, Any] = {}
        if self._gateway:
            found |= by_name(self._gateway.urls) | self._bridges
            found |= {"http": found["ws"].replace("ws", "http", 1), "gateway_pid": os.getpid()}
        workers = self._supervisor.ready_workers() if self._supervisor else {}
        urls = [url for each in workers.values() for url in each]
        return found | {"battle_pids": list(workers), "battle_urls": urls}

    def games(self) -> list[wire.Manifest]:
        lobby = self._gateway and self._gateway.lobby
        return list(lobby.fleet.games().values()) if lobby else []

    async def start(self, role: Role, hooks: Hooks, routes: Sequence[AbstractRouteDef]) -> None:
        settings, stack = self._settings, self._stack
        _check_role(settings, role)
        warn_if_exposed(settings)
        if settings.open_queries and role != "battle":
            log.warning("open_queries is on: any program on this machine can see every match")
        bus = Bus(node_id("host" if role == "battle" else "gateway"), self._shared or self._local)
        if role != "battle":
            self._gateway = await self._start_gateway(bus, hooks, routes)
        else:
            stack.push_async_callback(bus.close)
            await bus.open()
        if path := settings.ready_file:  # Nobody should mistake an earlier run's for ours.
            _remove(path)
            stack.callback(_remove, path)
        if role != "gateway":
            page_port = settings.gateway_http_port
            if self._gateway:
                page_port = Endpoint.parse(by_name(self._gateway.urls)["ws"]).port
            orders = {"link": [self._local.port, self._local.key], "page_port": page_port}
            supervisor = self._supervisor = Supervisor(settings, bus, orders, self._changed.set)
            stack.push_async_callback(
                supervisor.stop, "finish" if self._shared else settings.on_stop
            )
            await supervisor.start()
        await self._write_ready_file()
        tasks = Background()
        stack.push_async_callback(tasks.close)
        tasks.spawn(self._keep_ready_file())

    async def _start_gateway(
        self, bus: Bus, hooks: Hooks, routes: Sequence[AbstractRouteDef]
    ) -> Gateway:
        settings, stack, folder = self._settings, self._stack, self._folder
        # Or each step of a login would wait 5 ms for a matchmaking pass or a hook to yield.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_THREAD_TURN_S)
        secret = await asyncio.to_thread(folder.prepare)
        if not self._shared:
            stack.enter_context(folder.locked())
        database = await Database.open(settings.database or folder.database)
        stack.push_async_callback(database.close)
        await database.reserve(shared=bool(self._shared))
        admin_token = settings.admin_token or folder.keep_secret(folder.admin_token)
        archive: Archive = FileArchive(folder)
        if self._shared:
            archive = SqlArchive(database, self._shared)
            secret = settings.secret or await database.share("secret", secret)
            if not settings.admin_token:
                admin_token = await database.share("admin_token", admin_token)
                folder.keep_secret(folder.admin_token, admin_token)
        hooks.timeout_s = settings.hook_timeout_s
        stack.callback(hooks.close)
        options = replace(gateway_options(settings), admin_token=admin_token)
        services = Services(options, database, archive, hooks, settings.secret or secret, time.time)
        security = await asyncio.to_thread(gateway_security, settings, settings.secret or secret)
        gateway = Gateway(bus, settings.connection_limits, services, security)
        stack.push_async_callback(bus.close)
        await bus.open()
        stack.push_async_callback(gateway.close)
        site = await asyncio.to_thread(Site)
        self.api = Api(gateway, site, admin_token)
        web = Web(
            port=settings.gateway_http_port,
            allowed_origins=settings.allowed_origins,
            find_document=site.find,
            routes=[*self.api.routes(), *routes],
        )
        await gateway.start(settings.host, settings.port, settings.advertise_host, web)
        self._bridges = await start_bridges(settings, gateway, security, stack)
        return gateway

    async def _write_ready_file(self) -> None:
        if path := self._settings.ready_file:
            text = json.dumps(self.addresses()).encode() + b"\n"
            try:
                await asyncio.to_thread(write_atomically, path, text, 0o644)
            except OSError as error:
                raise SettingsError(
                    f"cannot write the ready file {path}: {error.strerror}"
                ) from None

    async def _keep_ready_file(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            try:
                await self._write_ready_file()
            except SettingsError as error:
                log.error("the ready file is out of date", error=str(error))


@asynccontextmanager
async def running_server(
    settings: Settings,
    role: Role = "serve",
    hooks: Hooks | None = None,
    routes: Sequence[AbstractRouteDef] = (),
    on_node: Callable[[Node], None] = lambda node: None,
) -> AsyncIterator[Node]:
    """Ready for matches. On the way out the workers stop first, so their results are stored."""
    async with AsyncExitStack() as stack:
        node = Node(settings, stack)
        on_node(node)
        await node.start(role, hooks or Hooks(), routes)
        yield node


def serve_until_stopped(settings: Settings, *more: Any) -> None:
    """Takes the arguments of `running_server`."""

    async def serve() -> None:
        async with running_server(settings, *more) as node:
            log.info("ready", data_dir=str(settings.data_dir), **node.addresses())
            await asyncio.Event().wait()

    configure_logs(settings.log_level, settings.log_format)
    run(until_stop_signal(serve()))
    log.info("stopped")


def _check_role(settings: Settings, role: Role) -> None:
    if role != "serve" and not settings.directory:
        raise SettingsError(
            f"{role} is part of a cluster, so it needs --directory redis://host:port"
        )
    # With one each, they would issue the same epochs and sign with different secrets.
    if role != "battle" and settings.directory and not settings.database:
        raise SettingsError(
            f"the gateways of a cluster share a database, so {role} --directory also needs "
            "--database postgresql://…"
        )
    unnamed = settings.host in ("0.0.0.0", "::") and not (
        settings.advertise_host or settings.advertise_url
    )
    if role == "battle" and unnamed:
        log.warning("players will look for these workers at the gateway's host; set advertise_host")


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
