"""The real gateway and workers, in one process on the virtual network."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from tickwright.battle.worker import Worker
from tickwright.gateway.gateway import CHANNEL_HOST, Gateway
from tickwright.protocol.tickets import Signer
from tickwright.server.settings import Settings
from tickwright.server.worker_process import worker_limits
from tickwright.sim import Game
from tickwright.store.directory import MemoryDirectory
from tickwright.store.folder import DataFolder
from tickwright.store.journals import FileJournals
from tickwright.store.sql import SqlResults
from tickwright.sync.replay import Replay
from tickwright.testing.loop import virtual_network
from tickwright.testing.network import SERVER_HOST


@dataclass
class VirtualServer:
    tcp: str
    kcp: str
    folder: DataFolder
    results: SqlResults
    workers: list[Worker]

    def replay(self, match_id: str) -> Replay:
        return Replay.open(self.folder.replay(match_id))


@asynccontextmanager
async def virtual_server(*games: Game, **settings: Any) -> AsyncIterator[VirtualServer]:
    """Serve these games inside `run_virtual`. It takes the settings of `tickwright serve`."""
    seed = virtual_network().conditions.seed
    clock = asyncio.get_running_loop().time
    with TemporaryDirectory(prefix="tickwright-") as root:
        defaults = {"host": SERVER_HOST, "workers": 1, "data_dir": Path(root)}
        given = Settings.model_validate(defaults | settings)
        folder = DataFolder(given.data_dir)
        signer = Signer(folder.prepare(), clock)
        results = await SqlResults.open(folder.database)
        gateway = Gateway(
            given.connection_limits, given.lobby_limits, MemoryDirectory(), results, signer
        )
        gateway.fleet.seeds = Random(seed)
        await gateway.start(given.host, given.port)
        workers = [
            Worker(f"worker-{n}", games, worker_limits(given), FileJournals(folder), signer, clock)
            for n in range(given.workers)
        ]
        channel = (CHANNEL_HOST, gateway.channel_port)
        running = [asyncio.create_task(each.run(channel, given.host, 0)) for each in workers]
        try:
            while len(gateway.fleet.workers()) < len(workers):  # noqa: ASYNC110 (virtual time)
                await asyncio.sleep(0.001)
            yield VirtualServer(gateway.urls[0], gateway.urls[1], folder, results, workers)
        finally:
            for worker in workers:
                worker.stop()
            await asyncio.gather(*running)
            await gateway.close()
            await results.close()
