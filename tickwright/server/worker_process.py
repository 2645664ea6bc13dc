"""A battle worker's process. Its supervisor writes it one JSON line, and keeps the pipe open."""

import gc
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

import structlog

from tickwright.battle.match import MatchLimits
from tickwright.battle.worker import Worker, WorkerLimits
from tickwright.gateway.gateway import CHANNEL_HOST
from tickwright.protocol import TickwrightError
from tickwright.protocol.tickets import Signer
from tickwright.server.logs import configure_logs
from tickwright.server.progress import prepare_kernels
from tickwright.server.runtime import on_stop_signal, run
from tickwright.server.settings import Settings, SettingsError
from tickwright.server.site import ViewFiles, read_views
from tickwright.sim import Game, RulesError, Setup, SetupError, World, find_game
from tickwright.sim.discovery import installed_games
from tickwright.store.folder import DataFolder
from tickwright.store.journals import FileJournals
from tickwright.transport.listeners import ListenError
from tickwright.transport.web import Web

log = structlog.get_logger()

_ORPHAN_GRACE_S = 3.0


def worker_limits(settings: Settings) -> WorkerLimits:
    return WorkerLimits(
        max_matches=settings.max_matches,
        connections=settings.connection_limits,
        match=MatchLimits(
            hash_every=settings.hash_every,
            start_wait_s=settings.start_wait_s,
            abandon_after_s=settings.seat_hold_s,
            max_spectators=settings.max_spectators,
        ),
    )


def _follow_supervisor() -> None:
    """Standard input closes however the supervisor ends, even by `kill -9`."""
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_ORPHAN_GRACE_S)
    os._exit(1)


def _load_games(references: Sequence[str], index: int) -> list[Game]:
    games = [find_game(each) for each in references or installed_games()]
    prepare_kernels(bar=False, backwards=index % 2 == 1)
    for game in games:  # So that a mistake in a declaration shows now, not when a room starts.
        World(game, Setup.filled(game, game.min_players))
    return games


async def _serve(
    settings: Settings, games: list[Game], views: dict[str, ViewFiles], orders: dict[str, Any]
) -> None:
    index = orders["index"]
    folder = DataFolder(settings.data_dir)
    signer = Signer(folder.prepare(), time.time)
    worker_id = f"worker-{index}-{os.getpid()}"
    worker = Worker(worker_id, games, worker_limits(settings), FileJournals(folder), signer)
    on_stop_signal(worker.stop)
    port, web_port = settings.worker_ports(index)
    web = Web(
        port=web_port, allowed_origins=settings.allowed_origins, page_port=orders["page_port"]
    )
    channel = (CHANNEL_HOST, orders["channel_port"])
    await worker.run(channel, settings.host, port, settings.advertise_host, web, views)


def main() -> int:
    # Standard output is for telling the supervisor why we cannot start; a game's prints are logs.
    complaints = os.dup(1)
    os.dup2(2, 1)
    orders = json.loads(sys.stdin.readline() or "null")
    if orders is None:
        return 1
    threading.Thread(target=_follow_supervisor, daemon=True).start()
    settings, index = Settings(**orders["settings"]), orders["index"]
    configure_logs(settings.log_level, settings.log_format, worker=index)
    try:
        games = _load_games(settings.game, index)
        gc.freeze()  # A full collection would otherwise walk all of Numba in the middle of a tick.
        run(_serve(settings, games, read_views(games), orders))
    except (SetupError, RulesError, ListenError, SettingsError) as error:
        os.write(complaints, str(error).encode())
        return 2
    except (ConnectionError, TickwrightError) as error:
        log.error("the gateway cannot be reached", error=str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
