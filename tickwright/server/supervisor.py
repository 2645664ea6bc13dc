"""Runs a gateway in this process, and keeps its battle workers running in others."""

import asyncio
import json
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import structlog

from tickwright.gateway.gateway import Gateway
from tickwright.protocol import wire
from tickwright.protocol.tickets import Signer
from tickwright.server.settings import Settings, SettingsError
from tickwright.server.site import Site
from tickwright.store.directory import MemoryDirectory
from tickwright.store.folder import DataFolder, write_atomically
from tickwright.store.sql import SqlResults
from tickwright.transport.connection import Endpoint
from tickwright.transport.web import Web

log = structlog.get_logger()

_STOP_WAIT_S = 8.0
_FIRST_RESTART_S, _LONGEST_RESTART_S = 0.1, 10.0


class Supervisor:
    def __init__(self, settings: Settings, gateway: Gateway) -> None:
        self._settings = settings
        self._gateway = gateway
        self._websocket = Endpoint.parse(gateway.urls[-1])
        self._ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._changed = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        gateway.fleet.on_change = self._changed.set

    def addresses(self) -> dict[str, Any]:
        """What the ready file holds."""
        workers = self._gateway.fleet.workers()
        return {
            **{Endpoint.parse(url).transport: url for url in self._gateway.urls},
            "http": str(self._websocket._replace(transport="http")),
            "gateway_pid": os.getpid(),
            "battle_pids": [worker.pid for worker in workers],
            "battle_urls": [url for worker in workers for url in worker.urls],
        }

    def games(self) -> list[wire.Manifest]:
        return list(self._gateway.fleet.games().values())

    async def start(self) -> None:
        """Returns when every worker is ready, and raises if one fails before that."""
        keepers = [self._keep_worker(index) for index in range(self._settings.workers)]
        self._tasks = [asyncio.create_task(each) for each in (*keepers, self._announce())]
        await self._ready

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _announce(self) -> None:
        path = self._settings.ready_file
        while True:
            await self._changed.wait()
            self._changed.clear()
            if (
                not self._ready.done()
                and len(self._gateway.fleet.workers()) < self._settings.workers
            ):
                continue
            try:
                if path:
                    text = json.dumps(self.addresses()).encode() + b"\n"
                    await asyncio.to_thread(write_atomically, path, text, 0o644)
            except OSError as error:
                self._fail(f"cannot write the ready file {path}: {error.strerror}")
            if not self._ready.done():
                self._ready.set_result(None)

    async def _keep_worker(self, index: int) -> None:
        loop, wait_s = asyncio.get_running_loop(), _FIRST_RESTART_S
        while True:
            began = loop.time()
            status, complaint = await self._run_worker(index)
            self._fail(complaint or f"battle worker {index} exited with status {status}")
            steady = loop.time() - began > _LONGEST_RESTART_S
            wait_s = _FIRST_RESTART_S if steady else min(2 * wait_s, _LONGEST_RESTART_S)
            await asyncio.sleep(wait_s)

    async def _run_worker(self, index: int) -> tuple[int, str]:
        orders = {
            "settings": self._settings.model_dump(mode="json"),
            "index": index,
            "channel_port": self._gateway.channel_port,
            "page_port": self._websocket.port,
        }
        # In a session of its own, Ctrl-C reaches it only through us, and so in good order.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "tickwright.server.worker_process"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps(orders).encode() + b"\n")
            complaint = await process.stdout.read(1 << 16)
            return await process.wait(), complaint.decode(errors="replace")
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
                try:
                    await asyncio.wait_for(process.wait(), _STOP_WAIT_S)
                except TimeoutError:
                    process.kill()
                    await process.wait()
            process.stdin.close()

    def _fail(self, why: str) -> None:
        if not self._ready.done():
            self._ready.set_exception(SettingsError(why))
        elif not self._ready.cancelled() and self._ready.exception() is None:
            log.error("trouble with a worker", error=why)


@asynccontextmanager
async def running_server(settings: Settings) -> AsyncIterator[Supervisor]:
    """A whole server, ready for matches. On the way out its workers end theirs and report."""
    folder = DataFolder(settings.data_dir)
    signer = Signer(await asyncio.to_thread(folder.prepare), time.time)
    async with AsyncExitStack() as stack:
        results = await SqlResults.open(folder.database)
        stack.push_async_callback(results.close)
        gateway = Gateway(
            settings.connection_limits, settings.lobby_limits, MemoryDirectory(), results, signer
        )
        stack.push_async_callback(gateway.close)
        site = await asyncio.to_thread(Site)
        site.view_of = gateway.fleet.view_of
        web = Web(
            port=settings.gateway_http_port,
            allowed_origins=settings.allowed_origins,
            find_document=site.find,
        )
        await gateway.start(settings.host, settings.port, settings.advertise_host, web)
        if path := settings.ready_file:  # Nobody should mistake an earlier run's for ours.
            _remove(path)
            stack.callback(_remove, path)
        supervisor = Supervisor(settings, gateway)
        stack.push_async_callback(supervisor.stop)
        await supervisor.start()
        yield supervisor


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
