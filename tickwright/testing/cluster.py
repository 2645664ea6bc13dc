"""A whole cluster on the virtual loop: real gateways and workers, each on a host of its own."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from random import Random
from typing import Any

from tickwright.battle.worker import Worker
from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.cluster.errors import StoreError
from tickwright.cluster.heartbeat import WorkerHeartbeat
from tickwright.cluster.heartbeat_watch import LOOK_EVERY_S, HeartbeatWatch
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Hooks
from tickwright.protocol.pb.control_pb2 import WorkerFault, WorkerProgress
from tickwright.server.assembly.gateway import GatewayStores, running_gateway
from tickwright.server.assembly.worker import running_worker
from tickwright.server.settings import Settings
from tickwright.sim import Game
from tickwright.store.database import Database
from tickwright.store.file_archive import FileArchive
from tickwright.store.file_journals import FileJournals
from tickwright.store.folder import DataFolder
from tickwright.store.journals import SEGMENTING
from tickwright.store.shared_journals import SharedJournals
from tickwright.store.sql_archive import SqlArchive
from tickwright.testing.loop import virtual_network
from tickwright.testing.process import CURRENT_PROCESS, Cpu, VirtualProcess
from tickwright.testing.shared_stores import (
    DistantDatabase,
    MemoryDirectory,
    MemoryServer,
    StoreLink,
)

_SECRET = "0" * 64
_BATTLE_PORT = 50070


@dataclass(eq=False)
class Host:
    """A simulated computer that runs one gateway or one worker, and restarts it when it stops."""

    address: str
    is_gateway: bool
    process: VirtualProcess = field(default_factory=VirtualProcess)
    cpu: Cpu | None = None
    """The host's core. If it is set before `boot`, the work of the host's processes takes time."""
    running: Gateway | Worker | None = None
    cut_from: set[str] = field(default_factory=set)
    """The stores that the host cannot reach: "directory", "database" or both."""
    stop: Callable[[], object] = lambda: None
    """Asks the host's process to stop, as SIGTERM does."""
    runs: int = 0
    game: Game | None = None


class Cluster:
    """Two gateways and three workers that share a directory and a database. `boot` starts each."""

    def __init__(
        self,
        game: Game,
        settings: Settings,
        database: Database,
        random: Random,
        hooks: Hooks,
        folder: DataFolder | None = None,
    ) -> None:
        """Journals and replays are files in `folder`, or else in the directory and the database.

        If the settings have a public URL, a load balancer there leads to the gateways.
        """
        self.folder = folder
        self.segmenting = SEGMENTING
        """How journals are cut. Set it before a worker boots."""
        self.directory = MemoryServer()
        self.down: set[str] = set()
        """The stores that are down: "directory", "database" or both."""
        self.is_database_read_only = False
        self.database_delay_s = 0.0
        """The extra time that each transaction takes."""
        self.directory_delay_s = 0.0
        """The extra time that each call to the directory takes."""
        self.gateways = [Host(f"192.0.2.{10 + n}", is_gateway=True) for n in range(2)]
        self.workers = [Host(f"192.0.2.{20 + n}", is_gateway=False) for n in range(3)]
        self.game = game
        """What a worker loads as it starts, unless its host has a game of its own."""
        self._settings = settings
        self._database = database
        self._random = random
        self._hooks = hooks
        hooks.binding.current_process = CURRENT_PROCESS.get
        self._clock = asyncio.get_running_loop().time
        self._tasks = Background()
        if public := settings.public:
            virtual_network().load_balancers[public.host, public.port] = deque(
                (each.address, settings.gateway_http_port) for each in self.gateways
            )

    @property
    def hosts(self) -> list[Host]:
        """The gateways' hosts, and then the workers'."""
        return [*self.gateways, *self.workers]

    def boot(self, host: Host) -> None:
        """Start a new process on a host."""
        host.runs += 1
        role = "gateway" if host.is_gateway else "worker"
        host.process = VirtualProcess(f"{role}-{host.address}-{host.runs}", host.cpu)
        host.process.call(
            self._tasks.spawn,
            self._keep_running(host, self._run_gateway if host.is_gateway else self._run_worker),
        )

    def crash(self, host: Host, *, silently: bool) -> None:
        """Kill a host's process.

        A worker's supervisor reports the crash, unless `silently` is set.
        """
        host.process.crash(silently=silently)
        self._hooks.binding.forget(host.process)
        running = host.running
        host.running = None
        host.stop = lambda: None
        subscriber = running and self.directory.subscribers.get(running.bus.id)
        if isinstance(running, Worker) and subscriber and not silently:
            running.bus.notify(
                running.bus.lobby, WorkerFault(worker_id=running.bus.id, exited=True)
            )

    async def _keep_running(
        self, host: Host, run: Callable[[Host, Bus, MemoryDirectory], Coroutine[Any, Any, None]]
    ) -> None:
        """Run a host's gateway or worker, and start it again whenever it exits or cannot start."""
        while True:
            link = self._link(host, "directory")
            link.added_delay_s = lambda: self.directory_delay_s / 2
            directory = MemoryDirectory(self.directory, link)
            host.runs += 1
            bus = Bus(f"{host.process.name}-{host.runs}", directory)
            with suppress(StoreError):
                await run(host, bus, directory)
            host.running = None
            host.stop = lambda: None
            await asyncio.sleep(2.5)  # A closed KCP port lingers for two seconds.

    async def _run_gateway(self, host: Host, bus: Bus, directory: MemoryDirectory) -> None:
        link = self._link(host, "database")
        link.added_delay_s = lambda: self.database_delay_s / 2
        database = DistantDatabase(self._database, link)
        database.refuses_writes = lambda: self.is_database_read_only
        archive = (
            FileArchive(self.folder, database) if self.folder else SqlArchive(database, directory)
        )
        stopping = asyncio.Event()
        async with running_gateway(
            self._settings_of(host),
            bus,
            GatewayStores(database, archive, _SECRET),
            self._hooks,
            clock=self._clock,
            seeds=Random(self._random.random()),
        ) as running:
            host.running = running.gateway
            host.stop = stopping.set
            await stopping.wait()
        await database.close()

    async def _run_worker(self, host: Host, bus: Bus, directory: MemoryDirectory) -> None:
        journals = (
            FileJournals(self.folder, self.segmenting)
            if self.folder
            else SharedJournals(directory, self.segmenting)
        )
        heartbeat = WorkerHeartbeat()
        async with running_worker(
            self._settings_of(host),
            bus,
            journals,
            [host.game or self.game],
            heartbeat=heartbeat,
            virtual_clock=self._clock,
            virtual_cpu_clock=host.cpu.time if host.cpu else None,
        ) as worker:
            host.running = worker
            host.stop = worker.drain
            if host.cpu:
                Context().run(self._tasks.spawn, _vouch_while_busy(host, worker, heartbeat))
            await worker.run()

    def _settings_of(self, host: Host) -> Settings:
        return self._settings.model_copy(update={"host": host.address, "battle_port": _BATTLE_PORT})

    def _link(self, host: Host, store: str) -> StoreLink:
        link = StoreLink(Random(self._random.random()))
        process = host.process

        def is_reachable() -> bool:
            has_lost_power = process.crashed and process.deaf
            return not (store in self.down or store in host.cut_from or has_lost_power)

        link.reachable = is_reachable
        return link


async def _vouch_while_busy(host: Host, worker: Worker, heartbeat: WorkerHeartbeat) -> None:
    """Renew a busy worker's lease as its supervisor would, from outside the worker."""
    watch = HeartbeatWatch(heartbeat)
    while host.running is worker:
        watch.look()
        if watch.is_too_busy_to_report:
            worker.bus.notify(worker.bus.lobby, WorkerProgress(worker_id=worker.bus.id))
        await asyncio.sleep(LOOK_EVERY_S)
