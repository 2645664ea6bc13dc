"""The real gateway and workers, in one process on the virtual network."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from tickwright.battle.worker import Worker
from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.cluster.local_directory import LocalDirectory, LocalLink
from tickwright.gateway.facade import Facade
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Hooks
from tickwright.server.assembly.gateway import GatewayStores, running_gateway
from tickwright.server.assembly.worker import running_worker
from tickwright.server.encryption import by_name
from tickwright.server.settings import Settings
from tickwright.sim import Game
from tickwright.store.database import Database
from tickwright.store.file_archive import FileArchive
from tickwright.store.file_journals import FileJournals
from tickwright.store.folder import DataFolder
from tickwright.sync.replay import Replay
from tickwright.testing.loop import virtual_network
from tickwright.testing.network import SERVER_HOST
from tickwright.testing.process import Cpu, VirtualProcess
from tickwright.testing.scratch_database import write_empty_database


class VirtualServer(Facade):
    """What `virtual_server` yields: its addresses, its parts, and what server code can call."""

    def __init__(
        self,
        settings: Settings,
        gateway: Gateway,
        directory: LocalDirectory,
        cpu_share: float | None,
    ) -> None:
        super().__init__(gateway.services.hooks)
        urls = by_name(gateway.urls)
        self.tcp = urls["tcp"]
        self.kcp = urls["kcp"]
        self.kcps = urls["kcps"]
        self.gateway = gateway
        self.folder = DataFolder(settings.data_dir)
        self.results = gateway.services.results
        self.workers: list[Worker] = []
        self.processes: list[VirtualProcess] = []
        """Each worker's process, to freeze or crash, or to change the `share` of its `cpu`."""
        self._settings = settings
        self._directory = directory
        self._cpu_share = cpu_share
        self._running = Background()

    @property
    def machines(self) -> list[VirtualProcess]:
        """The first release's name for `processes`."""
        return self.processes

    def replay(self, match_id: str) -> Replay:
        """Open a finished match's replay."""
        return Replay.open(self.folder.replay(match_id))

    async def add_worker(self, games: Sequence[Game]) -> Worker:
        """Start another worker, in a process of its own, and wait until the lobby knows it.

        Raises whatever stops the worker from starting.
        """
        settings = self._settings
        number = len(self.workers)
        cpu = Cpu(self._cpu_share) if self._cpu_share else None

        async def run() -> None:
            bus = Bus(f"worker-{number}", LocalLink(self._directory.port, self._directory.key))
            clock = asyncio.get_running_loop().time
            journals = FileJournals(self.folder)
            async with running_worker(
                settings,
                bus,
                journals,
                games,
                index=number,
                virtual_clock=clock,
                virtual_cpu_clock=cpu.time if cpu else None,
            ) as worker:
                self.workers.append(worker)
                await worker.run()

        self.processes.append(VirtualProcess(cpu=cpu))
        running = self.processes[-1].call(self._running.spawn, run())
        while len(self.workers) == number or not self.workers[number].signer:
            if running.done():
                del self.workers[number:]
                del self.processes[number:]
                raise running.exception() or RuntimeError("the worker stopped as it started")
            await asyncio.sleep(0.001)
        return self.workers[number]

    async def _stop_workers(self) -> None:
        for worker, process in zip(self.workers, self.processes, strict=True):
            if not process.crashed:
                process.thaw()
                worker.stop("suspend" if self._settings.on_stop == "suspend" else "end")
        while len(self._running) > sum(each.crashed for each in self.processes):  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@asynccontextmanager
async def virtual_server(
    *games: Game, hooks: Hooks | None = None, cpu_share: float | None = None, **settings: Any
) -> AsyncIterator[VirtualServer]:
    """Run a real gateway and real workers for these games, as an async context manager.

    It works only inside `run_virtual`. It yields a server whose `tcp`, `kcp` and `kcps` are URLs to
    connect to. That also has `replay(match_id)`, and `Server`'s `storage`, `wallet`,
    `leaderboards`, `accounts`, `match`, `open_room` and `room`.

    `settings` are those of `tickwright serve`, with one worker and a temporary data folder by
    default. `hooks` takes the `hooks` of an embedded `Server`. With `cpu_share`, each worker has
    that share of a core, its work takes time, and it judges its load. Without it, work takes no
    time.

    Raises `ValueError` for a bad setting, or a `cpu_share` that is not above 0 and at most 1.
    """
    if cpu_share is not None and not 0 < cpu_share <= 1:
        raise ValueError(f"cpu_share is above 0 and at most 1, not {cpu_share!r}")
    clock = asyncio.get_running_loop().time
    async with AsyncExitStack() as stack:
        root = Path(stack.enter_context(TemporaryDirectory(prefix="tickwright-")))
        defaults = {"host": SERVER_HOST, "workers": 1, "data_dir": root, "on_stop": "end"}
        given = Settings.model_validate(defaults | settings)
        folder = DataFolder(given.data_dir)
        secret = folder.prepare()
        write_empty_database(folder.database)
        database = await Database.open(folder.database, clock)
        stack.push_async_callback(database.close)
        directory = LocalDirectory()
        assembly = running_gateway(
            given,
            Bus("gateway", directory),
            GatewayStores(database, FileArchive(folder, database), secret),
            hooks or Hooks(),
            clock=clock,
            seeds=Random(virtual_network().conditions.seed),
        )
        gateway = (await stack.enter_async_context(assembly)).gateway
        server = VirtualServer(given, gateway, directory, cpu_share)
        stack.push_async_callback(server._stop_workers)
        for _ in range(given.workers):
            await server.add_worker(games)
        yield server
