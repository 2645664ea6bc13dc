"""One running `serve`, `gateway` or `battle`: puts its parts together, and takes them apart."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog

from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.cluster.local_directory import LocalDirectory
from tickwright.gateway.hooks import Hooks
from tickwright.protocol import wire
from tickwright.server.cluster import node_id, redis_stores
from tickwright.server.encryption import by_name, warn_if_exposed
from tickwright.server.logs import configure_logs
from tickwright.server.roles import Role, check_role, for_workers
from tickwright.server.runtime import run, until_stop_signal
from tickwright.server.settings import Settings, SettingsError
from tickwright.server.supervisor import Supervisor
from tickwright.store.files import delete_file
from tickwright.store.folder import DataFolder, write_atomically
from tickwright.transport.endpoint import Endpoint

if TYPE_CHECKING:
    from aiohttp.web import AbstractRouteDef

    from tickwright.gateway.gateway import Gateway
    from tickwright.server.api import Api

log = structlog.get_logger()


class Node:
    """A command's gateway, its supervised workers, or both. Closing `stack` stops them."""

    api: "Api"

    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self._settings = settings
        self._stack = stack
        self._folder = DataFolder(settings.data_dir)
        self._shared = redis_stores(settings.directory) if settings.directory else None
        self._local = LocalDirectory()
        self._gateway: Gateway | None = None
        self._bridges: dict[str, str] = {}
        self._supervisor: Supervisor | None = None
        self._changed = asyncio.Event()

    def addresses(self) -> dict[str, Any]:
        """The node's URLs and process ids, which are what the ready file holds."""
        found: dict[str, Any] = {}
        if self._gateway:
            found |= by_name(self._gateway.urls) | self._bridges
            found |= {"http": found["ws"].replace("ws", "http", 1), "gateway_pid": os.getpid()}
            if self._settings.public_url:
                found["public_url"] = self._settings.public_url
        workers = self._supervisor.ready_workers() if self._supervisor else {}
        urls = [url for each in workers.values() for url in each]
        return found | {"battle_pids": list(workers), "battle_urls": urls}

    def games(self) -> list[wire.Manifest]:
        """The games on offer, if this node holds the lobby."""
        lobby = self._gateway and self._gateway.lobby
        return list(lobby.fleet.games().values()) if lobby else []

    async def start(self, role: Role, hooks: Hooks, routes: "Sequence[AbstractRouteDef]") -> None:
        """Start the role's parts. Workers load their games while the gateway starts."""
        settings = self._settings
        stack = self._stack
        check_role(settings, role)
        warn_if_exposed(settings)
        if settings.open_queries and role != "battle":
            log.warning("open_queries is on: any program on this machine can see every match")
        directory = self._shared.directory if self._shared else self._local
        bus = Bus(node_id("host" if role == "battle" else "gateway"), directory)
        secret = ""
        if role != "battle":
            secret = await asyncio.to_thread(self._folder.prepare)
            if not self._shared:
                stack.enter_context(self._folder.locked())
        if role != "gateway":
            self._supervisor = Supervisor(for_workers(settings, role), bus, self._changed.set)
            stack.push_async_callback(self._supervisor.close)
            await self._supervisor.launch()
        if role != "battle":
            await self._start_gateway(bus, secret, hooks, routes)
        else:
            stack.push_async_callback(bus.close)
            await bus.open()
        if path := settings.ready_file:
            # An earlier run's ready file must not be mistaken for this one's.
            _remove(path)
            stack.callback(_remove, path)
        if self._supervisor:
            await self._admit_workers(self._supervisor)
        await self._write_ready_file()
        tasks = Background()
        stack.push_async_callback(tasks.close)
        tasks.spawn(self._keep_ready_file())

    async def _start_gateway(
        self, bus: Bus, secret: str, hooks: Hooks, routes: "Sequence[AbstractRouteDef]"
    ) -> None:
        # This is the slowest import, so it waits until the workers are busy with theirs.
        await asyncio.to_thread(import_module, "tickwright.server.gateway_start")
        from tickwright.server.gateway_start import start_gateway

        self._gateway, self.api, self._bridges = await start_gateway(
            self._settings,
            self._stack,
            bus,
            shared=self._shared.journals if self._shared else None,
            secret=secret,
            hooks=hooks,
            routes=routes,
        )

    async def _admit_workers(self, supervisor: Supervisor) -> None:
        settings = self._settings
        # The supervisor goes on the stack after the gateway, so that the workers stop first.
        self._stack.push_async_callback(
            supervisor.stop, "finish" if self._shared else settings.on_stop
        )
        page_port = settings.gateway_http_port
        if self._gateway:
            page_port = Endpoint.parse(by_name(self._gateway.urls)["ws"]).port
        await supervisor.admit(
            {"link": [self._local.port, self._local.key], "page_port": page_port}
        )
        lobby = self._gateway.lobby if self._gateway else None
        if lobby and not self._shared:
            # These are the only workers, so no other is yet to report a match of the last run's.
            lobby.placements.recover_unconfirmed()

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
    routes: "Sequence[AbstractRouteDef]" = (),
    on_node: Callable[[Node], None] = lambda node: None,
) -> AsyncIterator[Node]:
    """Yield a node that is ready for matches. `on_node` gets it earlier, before it starts.

    On the way out the workers stop before the gateway, so that their results are stored.
    """
    async with AsyncExitStack() as stack:
        node = Node(settings, stack)
        on_node(node)
        await node.start(role, hooks or Hooks(), routes)
        yield node


def serve_until_stopped(
    settings: Settings, *more: Any, on_ready: Callable[[], None] = lambda: None
) -> None:
    """Run `running_server`, with these arguments, until Ctrl-C or SIGTERM."""

    async def serve() -> None:
        async with running_server(settings, *more) as node:
            log.info("ready", data_dir=str(settings.data_dir), **node.addresses())
            on_ready()
            await asyncio.Event().wait()

    configure_logs(settings.log_level, settings.log_format)
    run(until_stop_signal(serve()))
    log.info("stopped")


def _remove(path: Path) -> None:
    with suppress(OSError):
        delete_file(path)
