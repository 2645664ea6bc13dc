"""A battle worker's process.

Its supervisor writes it a JSON line of orders, a second once the gateway is up, and later a line
that says how to stop. It answers with a JSON line when it is ready or cannot be, and for each
Python warning.
"""

import asyncio
import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from io import FileIO
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import structlog

from tickwright.battle.view_files import ViewFiles
from tickwright.battle.watchdog import stopping_runaways
from tickwright.battle.worker import Worker
from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.cluster.errors import StoreError
from tickwright.cluster.heartbeat import WorkerHeartbeat
from tickwright.cluster.local_directory import LocalLink
from tickwright.portable.programs import compiled_predictors
from tickwright.server.assembly.worker import running_worker
from tickwright.server.cluster import node_id, redis_stores
from tickwright.server.logs import configure_logs, send_warnings_to
from tickwright.server.parent_pipes import take_parent_pipes
from tickwright.server.progress import prepare_kernels
from tickwright.server.reloading import Reloader
from tickwright.server.runtime import on_stop_signal, run
from tickwright.server.settings import Settings, SettingsError
from tickwright.server.view_folder import read_views
from tickwright.sim import Game, RulesError, Setup, SetupError, World, find_game
from tickwright.sim.discovery import installed_games
from tickwright.store.file_journals import FileJournals
from tickwright.store.folder import DataFolder
from tickwright.store.journals import Journals
from tickwright.store.shared_journals import SharedJournals
from tickwright.transport.listeners import ListenError

log = structlog.get_logger()

_ORPHAN_GRACE_S = 3.0
_POLLS_BEFORE_WARNING = 500


def check_option_limits(settings: Settings, games: Sequence[Game]) -> None:
    """Raise SettingsError unless each of `option_limits` fits an option of these games."""
    defaults = {
        f"{game.name}.{each.name}": each.default
        for game in games
        for each in game.all_options
        if not each.choices
    }
    for name, most in settings.limits_by_option.items():
        if name not in defaults:
            raise SettingsError(f"option_limits: {name} is not one of {', '.join(defaults)}")
        if most < int(defaults[name]):
            raise SettingsError(f"option_limits: {name} is below its default of {defaults[name]}")


class _SupervisorPipe:
    """The pipes to the supervisor. Its end of them closes however it ends, even by `kill -9`."""

    def __init__(self) -> None:
        self.on_stop: Callable[[str], object] = lambda how: os._exit(1)
        from_supervisor, self._out = take_parent_pipes()
        # Unbuffered, since a thread that waits on a buffered file keeps Python from exiting.
        self._lines = FileIO(from_supervisor, closefd=False)
        self.orders: dict[str, Any] = json.loads(self._lines.readline() or "{}")
        self.admission: Future[dict[str, Any]] = Future()
        """Where the gateway is, once it is up."""
        threading.Thread(target=self._follow, daemon=True).start()

    def tell(self, **news: object) -> None:
        with suppress(OSError):
            os.write(self._out, json.dumps(news).encode() + b"\n")

    def _follow(self) -> None:
        if line := self._lines.readline():
            self.admission.set_result(json.loads(line))
        with suppress(RuntimeError):  # The loop has closed.
            for line in self._lines:
                self.on_stop(line.decode().strip())
            self.on_stop("suspend")
        time.sleep(_ORPHAN_GRACE_S)
        os._exit(1)


def load_games(references: Sequence[str], index: int = 0) -> list[Game]:
    """Import the games and make them ready to tick. `index` is the worker's place on its host."""
    games = [find_game(each) for each in references or installed_games()]
    prepare_kernels(bar=False, backwards=index % 2 == 1)
    for game in games:  # So that a mistake in a declaration shows now, not when a room starts.
        World(game, Setup.filled(game, game.min_players))
        for build in game.builds:
            compiled_predictors(build)
    return games


class Inherited(NamedTuple):
    """What a forked worker has from its template."""

    games: list[Game]
    warnings: list[tuple[str, str, str, int]]
    """The Python warnings that loading the games gave."""


async def _serve(
    settings: Settings,
    games: list[Game],
    views: dict[str, ViewFiles],
    supervisor: _SupervisorPipe,
    heartbeat: WorkerHeartbeat,
) -> None:
    orders = supervisor.orders | await asyncio.wrap_future(supervisor.admission)
    shared = redis_stores(settings.directory) if settings.directory else None
    journals: Journals = (
        SharedJournals(shared.journals) if shared else FileJournals(DataFolder(settings.data_dir))
    )
    reloaders = []
    if settings.reload:
        references = settings.game or installed_games()
        reloaders = [Reloader(*each) for each in zip(references, games, strict=True)]
        games = [each.game for each in reloaders]
    bus = Bus(node_id("worker"), shared.directory if shared else LocalLink(*orders["link"]))
    assembly = running_worker(
        settings,
        bus,
        journals,
        games,
        index=orders["index"],
        views=views,
        page_port=orders["page_port"],
        heartbeat=heartbeat,
    )
    async with assembly as worker:
        await _run(worker, reloaders, supervisor)


async def _run(worker: Worker, reloaders: list[Reloader], supervisor: _SupervisorPipe) -> None:
    """Run the worker until it stops, and keep the supervisor informed."""
    loop = asyncio.get_running_loop()

    def stop(how: str) -> None:
        if how == "finish":
            worker.drain()
        else:
            worker.stop("end" if how == "end" else "suspend")

    async def announce() -> None:
        for polls in count(1):
            if worker.signer:
                break
            if polls == _POLLS_BEFORE_WARNING:
                log.warning("waiting for a gateway on this directory")
            await asyncio.sleep(0.01)
        supervisor.tell(id=worker.bus.id, urls=worker.urls)

    on_stop_signal(worker.drain)
    supervisor.on_stop = lambda how: loop.call_soon_threadsafe(stop, how)
    tasks = Background()
    tasks.spawn(announce())
    for reloader in reloaders:
        tasks.spawn(reloader.follow_changes(worker))
    try:
        await worker.run()
    finally:
        await tasks.close()


def main(inherited: Inherited | None = None) -> int:
    """Load the games and serve them until told to stop. Returns the exit status."""
    gc.disable()  # Loading makes many objects and little garbage.
    supervisor = _SupervisorPipe()
    if not supervisor.orders:
        return 1
    settings = Settings(**supervisor.orders["settings"])
    index = supervisor.orders["index"]
    configure_logs(settings.log_level, settings.log_format, worker=index)
    # Every worker meets the same warnings, so the supervisor logs them for all.
    send_warnings_to(lambda *warning: supervisor.tell(warning=warning))
    for warning in inherited.warnings if inherited else ():
        supervisor.tell(warning=warning)
    try:
        games = inherited.games if inherited else load_games(settings.game, index)
        check_option_limits(settings, games)
        gc.freeze()  # A full collection would otherwise walk all of Numba in the middle of a tick.
        gc.enable()
        heartbeat = WorkerHeartbeat(Path(supervisor.orders["heartbeat"]))
        with stopping_runaways(settings.max_tick_s, heartbeat.note_progress):
            run(_serve(settings, games, read_views(games), supervisor, heartbeat))
    except (SetupError, RulesError, ListenError, SettingsError, StoreError) as error:
        supervisor.tell(complaint=str(error)[:8000])
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
