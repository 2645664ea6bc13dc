"""The battle workers as a gateway sees them: their games, their load, and placing a match."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from random import Random, SystemRandom
from typing import Any

import structlog

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import Signer
from tickwright.store.channel import CALL_TIMEOUT_S, StreamChannel
from tickwright.store.directory import Directory, WorkerEntry
from tickwright.store.errors import StoreError
from tickwright.store.results import Results

log = structlog.get_logger()

START_ATTEMPTS = 3
_RETRY_S = 1.0
# Measured load lags and wobbles, so it decides only between workers that differ by a tenth.
_LOAD_STEP_PERMILLE = 100


@dataclass(frozen=True)
class Placement:
    match_id: str
    epoch: int
    worker: WorkerEntry
    on_result: Callable[[wire.MatchResult], None]


class Fleet:
    def __init__(self, directory: Directory, results: Results, signer: Signer) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.seeds: Random = SystemRandom()
        """Where matches get their seeds."""
        self._directory = directory
        self._results = results
        self._signer = signer
        self._placements: dict[str, Placement] = {}

    def workers(self) -> list[WorkerEntry]:
        return list(self._directory.workers())

    def games(self) -> dict[str, wire.Manifest]:
        """Where workers disagree about a game, the newest worker's build counts."""
        return {name: game for worker in self.workers() for name, game in worker.games.items()}

    def view_of(self, game: str) -> dict[str, bytes] | None:
        """The browser's files for the build that `games` lists."""
        newest = next((each for each in reversed(self.workers()) if game in each.games), None)
        return newest.views.get(game) if newest else None

    async def place(
        self, start: control.StartMatch, on_result: Callable[[wire.MatchResult], None]
    ) -> Placement:
        """Start a match on the least-loaded worker. Each attempt's epoch shuts out the last."""
        start.seed = self.seeds.getrandbits(63)
        tried: list[WorkerEntry | None] = []
        while True:
            try:
                return await self._attempt(start, on_result, tried)
            except (TickwrightError, StoreError) as error:
                log.warning("a match did not start", match=start.match_id, error=str(error))
                if len(tried) >= START_ATTEMPTS:
                    raise
            await asyncio.sleep(_RETRY_S)

    def drop(self, placement: Placement) -> None:
        self._release(placement)
        message = control.DropMatch(match_id=placement.match_id, epoch=placement.epoch)
        placement.worker.channel.notify(message)

    async def serve_worker(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """Run one worker's channel until it closes."""
        channel = StreamChannel(reader, writer)
        worker: WorkerEntry | None = None
        stranger = asyncio.get_running_loop().call_later(CALL_TIMEOUT_S, channel.close)

        def handle(message: Any) -> Any:
            nonlocal worker
            if worker is None and isinstance(message, control.WorkerHello):
                worker = self._enrol(message, channel)
                stranger.cancel()
            elif worker and isinstance(message, control.WorkerLoad):
                worker.busy_permille = message.busy_permille
            elif worker and isinstance(message, wire.MatchResult):
                return self._settle(message)
            else:
                channel.close()
            return None

        await channel.serve(handle)
        if worker:
            await self._bury(worker)

    def _enrol(self, hello: control.WorkerHello, channel: StreamChannel) -> WorkerEntry:
        worker = WorkerEntry(
            id=self._signer.read_credential(hello.token),
            pid=hello.pid,
            urls=list(hello.urls),
            games={game.name: game for game in hello.games},
            max_matches=hello.max_matches,
            channel=channel,
            views={view.game: dict(view.files) for view in hello.views},
        )
        self._directory.add_worker(worker)
        self.on_change()
        return worker

    async def _attempt(
        self,
        start: control.StartMatch,
        on_result: Callable[[wire.MatchResult], None],
        tried: list[WorkerEntry | None],
    ) -> Placement:
        game = start.settings.game
        worker = min(
            (
                each
                for each in self.workers()
                if len(each.matches) < each.max_matches
                and each.games.get(game, wire.Manifest()).rules_hash == start.rules_hash
            ),
            key=lambda each: (
                each in tried,
                each.busy_permille // _LOAD_STEP_PERMILLE,
                sum(each.matches.values()),
            ),
            default=None,
        )
        tried.append(worker)
        if worker is None:
            raise TickwrightError(wire.SERVER_FULL, f"no battle worker has room for a {game} match")
        # Counted before any wait, so that rooms starting together spread out.
        worker.matches[start.match_id] = start.settings.seats
        try:
            start.epoch = await self._results.claim(start.match_id, game, worker.id)
        except StoreError:
            del worker.matches[start.match_id]
            raise
        placement = Placement(start.match_id, start.epoch, worker, on_result)
        try:
            await worker.channel.call(start)
            if worker not in self.workers():
                raise TickwrightError(wire.DISCONNECTED, "the worker stopped as the match began")
        except TickwrightError:
            self.drop(placement)
            raise
        self._placements[start.match_id] = placement
        return placement

    async def _settle(self, result: wire.MatchResult) -> None:
        try:
            accepted = await self._results.commit(result)
        except StoreError as error:
            log.error("a result could not be stored", match=result.match_id, error=str(error))
            raise TickwrightError(wire.INTERNAL, str(error)) from error
        if not accepted:
            log.warning(
                "ignored a former owner's result", match=result.match_id, epoch=result.epoch
            )
        elif placement := self._placements.get(result.match_id):
            self._release(placement)
            placement.on_result(result)

    async def _bury(self, worker: WorkerEntry) -> None:
        self._directory.remove_worker(worker)
        self.on_change()
        for placement in [each for each in self._placements.values() if each.worker is worker]:
            result = wire.MatchResult(
                match_id=placement.match_id,
                epoch=placement.epoch,
                ending=wire.ENDING_WORKER_LOST,
                detail="the battle worker stopped unexpectedly",
            )
            try:
                await self._settle(result)
            except TickwrightError:  # The room must move on even if the database cannot.
                self._release(placement)
                placement.on_result(result)

    def _release(self, placement: Placement) -> None:
        self._placements.pop(placement.match_id, None)
        placement.worker.matches.pop(placement.match_id, None)
