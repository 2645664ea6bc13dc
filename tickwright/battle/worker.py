"""A battle worker: takes matches from its gateway, ticks them all, and reports their results."""

import asyncio
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import structlog

from tickwright.battle.match import Match, MatchLimits
from tickwright.battle.session import BattleSession
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import Signer
from tickwright.sim import Game
from tickwright.store.channel import StreamChannel
from tickwright.store.journals import Journals, JournalWriter
from tickwright.sync.desync import compare
from tickwright.sync.messages import manifest
from tickwright.sync.schedule import TIMER_SLACK_S
from tickwright.sync.subscriber import Subscriber
from tickwright.transport.batching import BatchReader
from tickwright.transport.listeners import Listeners
from tickwright.transport.session import Limits
from tickwright.transport.web import Web

log = structlog.get_logger()

KEEP_ENDED_S = 30
"""An ended match stays this long, so that a player who was away can still fetch its result."""
MAX_DESYNC_REPORTS = 16
_HOUSEKEEPING_S = 1.0
_MAX_REPORT_WAIT_S = 10.0
_SHUTDOWN_WAIT_S = 5.0


@dataclass(frozen=True, kw_only=True)
class WorkerLimits:
    max_matches: int = 500
    match: MatchLimits = field(default_factory=MatchLimits)
    connections: Limits = field(default_factory=Limits)


class Worker:
    _channel: StreamChannel

    def __init__(
        self,
        worker_id: str,
        games: Sequence[Game],
        limits: WorkerLimits,
        journals: Journals,
        signer: Signer,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self.signer = signer
        self.matches: dict[str, Match] = {}
        self.reader = BatchReader()
        self._id = worker_id
        self._games = {game.name: game for game in games}
        self._limits = limits
        self._journals = journals
        self._wall_clock = wall_clock
        self._loop = asyncio.get_running_loop()
        self._listeners = Listeners(
            limits.connections, lambda each: BattleSession(each, limits.connections, self)
        )
        self._running: dict[Match, JournalWriter] = {}
        self._ended_at: dict[Match, float] = {}
        self._desync_reports: Counter[Match] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._tick_timer: asyncio.TimerHandle | None = None
        self._stopping = asyncio.Event()

    def stop(self) -> None:
        self._stopping.set()

    async def run(
        self,
        gateway: tuple[str, int],
        host: str,
        port: int,
        advertise: str = "",
        web: Web | None = None,
        views: Mapping[str, Mapping[str, bytes]] | None = None,
    ) -> None:
        """Serve until `stop`, or until the gateway goes."""
        urls = await self._listeners.listen(host, port, advertise, web)
        background: list[asyncio.Task[None]] = []
        try:
            self._channel = StreamChannel(*await asyncio.open_connection(*gateway))
            background.append(asyncio.create_task(self._channel.serve(self._obey)))
            background[0].add_done_callback(lambda _: self.stop())
            hello = control.WorkerHello(
                token=self.signer.credential(self._id),
                pid=os.getpid(),
                urls=urls,
                games=[manifest(game) for game in self._games.values()],
                max_matches=self._limits.max_matches,
                views=[control.GameView(game=g, files=files) for g, files in (views or {}).items()],
            )
            await self._channel.call(hello)
            background.append(asyncio.create_task(self._keep_house()))
            await self._stopping.wait()
            for match in list(self._running):
                match.end(wire.ENDING_SHUTDOWN, "the server shut down")
                self._conclude(match)
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=_SHUTDOWN_WAIT_S)
        finally:
            if self._tick_timer:
                self._tick_timer.cancel()
            for task in (*background, *self._tasks):
                task.cancel()
            self._listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the worker is stopping"))
            self.reader.close()

    def report_desync(self, match: Match, subscriber: Subscriber, claim: wire.Desync) -> None:
        self._desync_reports[match] += 1
        number = self._desync_reports[match]
        if number > MAX_DESYNC_REPORTS:
            return
        ours = match.broadcast_for(subscriber).frames.state_at(claim.tick)
        about = {
            "match": match.id,
            "game": match.game.name,
            "rules_hash": match.game.rules_hash,
            "seat": subscriber.seat,
            "user_id": subscriber.user_id,
        }

        async def save() -> None:
            report = await asyncio.to_thread(compare, ours, claim)
            text = json.dumps(about | report, indent=2).encode()
            try:
                place = await self._journals.save_report(match.id, f"desync-{number}", text)
            except OSError as error:
                place = f"not saved: {error}"
            first = report["differences"][0] if report["differences"] else {}
            match.log.warning(
                "desync", seat=subscriber.seat, tick=claim.tick, report=place, **first
            )

        self._spawn(save())

    def _obey(self, order: Any) -> None:
        if isinstance(order, control.StartMatch):
            self._start(order)
            return
        match = self.matches.get(order.match_id)
        if match is None or match.result:
            raise TickwrightError(wire.MATCH_NOT_FOUND, "that match is not running here")
        if isinstance(order, control.DropMatch) and order.epoch == match.epoch:
            self._drop(match)
        elif isinstance(order, control.SeatPlayer):
            match.seats.add(order.member)
        elif isinstance(order, control.UnseatPlayer) and (gone := match.unseat(order.user_id)):
            gone.outlet.close(TickwrightError(wire.NOT_IN_ROOM, "you are no longer in the room"))

    def _start(self, start: control.StartMatch) -> None:
        if earlier := self.matches.get(start.match_id):
            if earlier.epoch >= start.epoch:
                return
            self._drop(earlier)
        game = self._games.get(start.settings.game)
        if game is None or game.rules_hash != start.rules_hash:
            raise TickwrightError(wire.RULES_MISMATCH, "this worker does not have those rules")
        if self._stopping.is_set() or len(self._running) >= self._limits.max_matches:
            raise TickwrightError(wire.SERVER_FULL, "the worker is taking no more matches")
        journal = self._journals.open(start.match_id, start.epoch)
        wall_ms = int(self._wall_clock() * 1000)
        match = Match(game, start, self._limits.match, journal.append, self._loop.time(), wall_ms)
        self.matches[match.id], self._running[match] = match, journal
        match.log.info("match started", game=game.name, players=len(start.members))
        self._set_tick_timer()

    def _tick(self) -> None:
        self.reader.drain()
        for match in self.matches.values():
            now = self._loop.time()
            if match.schedule.next_at <= now + TIMER_SLACK_S:
                match.advance(now)
                if match.result and match in self._running:
                    self._conclude(match)
        self._set_tick_timer()

    def _set_tick_timer(self) -> None:
        if self._tick_timer:
            self._tick_timer.cancel()
        if self.matches:
            due = min([match.schedule.next_at for match in self.matches.values()])
            self._tick_timer = self._loop.call_at(due, self._tick)

    def _conclude(self, match: Match) -> None:
        self._ended_at[match] = self._loop.time()
        self._spawn(self._report(match, self._running.pop(match)))

    async def _report(self, match: Match, journal: JournalWriter) -> None:
        assert match.result
        try:
            await journal.seal()
        except OSError as error:
            match.log.error("the replay could not be saved", error=str(error))
        ending = wire.Ending.Name(match.result.ending).removeprefix("ENDING_").lower()
        match.log.info("match ended", ending=ending, ticks=match.result.ticks)
        wait_s = 0.25
        while True:
            try:
                return await self._channel.call(match.result)
            except TickwrightError as error:
                match.log.warning("the result was not stored", error=str(error))
                if error.code == wire.DISCONNECTED:
                    return None
            await asyncio.sleep(wait_s)
            wait_s = min(2 * wait_s, _MAX_REPORT_WAIT_S)

    def _drop(self, match: Match) -> None:
        if journal := self._running.pop(match, None):
            self._spawn(journal.discard())
        self._forget(match)

    def _forget(self, match: Match) -> None:
        del self.matches[match.id]
        self._ended_at.pop(match, None)
        self._desync_reports.pop(match, None)
        for subscriber in match.subscribers():
            subscriber.outlet.close(TickwrightError(wire.MATCH_NOT_FOUND, "the match is over"))

    async def _keep_house(self) -> None:
        while True:
            cpu_s, began = time.process_time(), self._loop.time()
            await asyncio.sleep(_HOUSEKEEPING_S)
            now = self._loop.time()
            busy = (time.process_time() - cpu_s) / (now - began)
            self._channel.notify(control.WorkerLoad(busy_permille=int(1000 * busy)))
            for match, ended_at in list(self._ended_at.items()):
                if match.watched:
                    self._ended_at[match] = now
                elif now - ended_at > KEEP_ENDED_S:
                    self._forget(match)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
