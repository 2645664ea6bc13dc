"""A battle worker: takes matches from the lobby, reports on them, and hands in their results."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal
from weakref import WeakKeyDictionary

import structlog

from tickwright.battle.arrivals import Arrivals
from tickwright.battle.builds import Builds
from tickwright.battle.capacity import Capacity
from tickwright.battle.channel.calls import ChannelCalls
from tickwright.battle.departures import Departures
from tickwright.battle.desyncs import Desyncs
from tickwright.battle.event_uploader import EventUploader
from tickwright.battle.hand_ins import HandIns
from tickwright.battle.injections import InjectionFetcher
from tickwright.battle.intake import Intake
from tickwright.battle.limits import MatchLimits
from tickwright.battle.match import Match
from tickwright.battle.match_orders import MatchOrders
from tickwright.battle.match_table import MatchTable
from tickwright.battle.phase import Phase
from tickwright.battle.session import BattleSession
from tickwright.battle.spare_time import SpareTime
from tickwright.battle.ticker import Ticker
from tickwright.battle.view_files import PieceReader, ViewFiles
from tickwright.cluster.background import Background, wait_for_event
from tickwright.cluster.bus import Bus
from tickwright.cluster.health import health_metrics
from tickwright.cluster.heartbeat import WorkerHeartbeat
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import Signer
from tickwright.sim import Game, SetupError
from tickwright.store.journals import Journals
from tickwright.timeouts import AwakeTimeout
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import Listeners
from tickwright.transport.security import PLAIN, Security
from tickwright.transport.web import Web

log = structlog.get_logger()

Stop = Literal["suspend", "end"]

_MAINTAIN_EVERY_S = 0.5
_SHUTDOWN_WAIT_S = 5.0
_MAX_NOTICE_CHARS = 600


@dataclass(frozen=True, kw_only=True)
class WorkerLimits:
    """The limits of one worker, of each of its matches, and of its connections."""

    max_matches: int
    max_load: float
    """The share of its time above which the worker takes no new match."""
    core_quota: float
    """The share of a core that the worker's container allows."""
    option_limits: Mapping[str, int]
    """The most that a room may ask for, by `game.option`."""
    max_content_bytes: int
    drain_timeout_s: float
    match: MatchLimits
    connections: Limits


class Worker:
    """Runs matches for the lobby: offers builds, starts what is ordered, and reports on it."""

    def __init__(
        self,
        bus: Bus,
        limits: WorkerLimits,
        journals: Journals,
        wall_clock: Callable[[], float] = time.time,
        cpu_clock: Callable[[], float] = time.thread_time,
        heartbeat: WorkerHeartbeat | None = None,
        security: Security = PLAIN,
    ) -> None:
        self.bus = bus
        self.signer: Signer | None = None
        """The checker of tickets. It is None until the lobby has sent the key."""
        self.urls: list[str] = []
        self.relay_target: control.RelayTarget | None = None
        self.stores = [bus.directory.health, journals.health]
        self._limits = limits
        self._journals = journals
        self._wall_clock = wall_clock
        self._loop = asyncio.get_running_loop()
        self._heartbeat = heartbeat or WorkerHeartbeat()
        self._ticker = Ticker(self._heartbeat, cpu_clock, self._on_stopped, self._on_new_turn)
        self._spare_time = SpareTime(self._ticker, self._heartbeat, cpu_clock)
        self._capacity = Capacity(
            self._ticker, self._spare_time, cpu_clock, limits.max_load, limits.core_quota
        )
        self.sockets = self._ticker.sockets
        self._limit_stops: Counter[str] = Counter()
        self._intake = Intake(
            journals, limits.match, self._spare_time, self._limit_stops, wall_clock
        )
        self._listeners = Listeners(
            limits.connections, partial(BattleSession, worker=self), security
        )
        self._builds = Builds(limits.option_limits)
        self._upgrade_errors: WeakKeyDictionary[Match, str] = WeakKeyDictionary()
        """Why each of these matches arrived here on its old rules."""
        self._link_losses_seen = 0
        self._drain_deadline: float | None = None
        self._stop: Stop | None = None
        self._changed = asyncio.Event()
        self._tasks = Background()
        self._arrivals = Arrivals(self._tasks, limits.max_matches)
        self._departures = Departures(self._ticker, self._tasks)
        self._table = MatchTable(self._capacity, self._departures, self._changed)
        self.matches: Mapping[str, Match] = self._table.by_id
        self._channel = ChannelCalls(self, limits.connections.idle_timeout_s)
        self._injections = InjectionFetcher(bus, self._tasks)
        self._event_uploader = EventUploader(bus, self._tasks)
        self._orders = MatchOrders(bus, self._table, self._departures, self._injections)
        self._hand_ins = HandIns(
            bus,
            self._table,
            self._injections,
            self._event_uploader,
            self._tasks,
            self._limit_stops,
            is_stopping=lambda: self._stop is not None,
        )
        self.desyncs = Desyncs(bus, self._tasks)
        journals.on_settled = self._ticker.on_appends_landed

    @property
    def draining(self) -> bool:
        """Whether the worker is draining or stopping, and so takes no new match."""
        return self._drain_deadline is not None or self._stop is not None

    def games(self) -> list[Game]:
        """Return every build that the worker offers, oldest first."""
        return self._builds.games()

    def offer(self, game: Game, view: ViewFiles | None = None) -> None:
        """Use this build for new matches. Matches that have begun keep their own builds.

        Raises SetupError if the game's content is over `max_content_bytes`.
        """
        size = len(game.content_json)
        most = self._limits.max_content_bytes
        if size > most:
            self._limit_stops["max_content_bytes"] += 1
            raise SetupError(f"{game.name}'s content is {size} bytes; max_content_bytes is {most}")
        self._builds.add(game, view, int(self._wall_clock() * 1000))
        self.bus.report_now(afresh=True)

    def note_broken_edit(self, game: str, why: str) -> None:
        """Under `--reload`, show a game's players an error until its next build is offered."""
        self._builds.edit_errors[game] = f"the edit was not taken: {why}"[:_MAX_NOTICE_CHARS]
        self.bus.report_now()

    def drain(self) -> None:
        """Take no new match, and stop once each has moved or ended, or time has run out."""
        if not self.draining:
            log.info("draining", matches=len(self._table.owned))
            self._drain_deadline = self._loop.time() + self._limits.drain_timeout_s
            self.bus.report_now()
            self._changed.set()

    def stop(self, how: Stop) -> None:
        """Have `run` return, after it has suspended or ended every match.

        Suspending leaves each match in its journal, for another worker or the next start.
        """
        self._stop = self._stop or how
        self._changed.set()

    async def listen(
        self, host: str, port: int, advertise: str = "", web: Web | None = None
    ) -> None:
        """Open the ports that players connect to, and set `urls`. Raises OSError."""
        self.urls = await self._listeners.listen(host, port, advertise, web)

    async def run(self) -> None:
        """Serve until stopped or drained. The bus must be open."""
        self.bus.handlers.update(
            {
                control.StartMatch: self._start,
                **self._orders.handlers(),
                control.ChannelCall: self._channel.on_call,
                control.ReadViewPiece: PieceReader(self._builds.find_view_file).answer,
                control.Drain: lambda *_: self.drain(),
            }
        )
        self.bus.keep_enrolled(self._hello, self._report, self._take_key)
        try:
            await self._maintenance_loop()
            await self._suspend_or_end_matches()
        finally:
            self.bus.handlers.clear()
            self._departures.close()
            self._ticker.close()
            self._listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the worker is stopping"))
            await self._tasks.close()
            for match in self.matches.values():
                match.journal.writer.close()
            await self._journals.close()
            self.bus.notify(self.bus.lobby, control.WorkerFault(worker_id=self.bus.id, exited=True))

    def metrics(self) -> Metrics:
        """Return the worker's metrics, as its reports and `/metrics` have them."""
        running = [each for each in self._table.owned if each.result is None]
        backlogs = [each.backlog for each in self._table.owned if each.backlog is not None]
        stops = self._limit_stops + Counter(max_worker_load=self._capacity.slowdowns)
        return {
            **self._listeners.metrics(),
            **self._ticker.metrics(),
            **self._capacity.metrics(),
            "matches": len(running),
            "arriving_matches": len(self._arrivals),
            "unprotected_matches": sum(each.journal.unprotected for each in running),
            "unstored_results": len(self._table.owned) - len(running),
            "unstored_events": sum(map(len, backlogs)),
            "matches_waiting_for_events": sum(each.is_full for each in backlogs),
            "desyncs_total": self.desyncs.total,
            **{labelled("limit_stops_total", name): n for name, n in stops.items()},
            "full": bool(self._why_full()),
            "draining": self.draining,
            **health_metrics(self.stores),
            "cpu_seconds_total": time.process_time(),
        }

    def _hello(self) -> control.WorkerHello:
        return control.WorkerHello(
            pid=os.getpid(),
            urls=self.urls,
            relay_target=self.relay_target,
            builds=self._builds.messages(),
            max_matches=self._limits.max_matches,
            report=self._report(),
        )

    def _report(self) -> control.WorkerReport:
        report = control.WorkerReport(
            draining=self.draining,
            overloaded=self._is_overloaded(),
            why_full=self._why_full(),
            metrics=self.metrics(),
            arriving=self._arrivals.reports(),
        )
        self._capacity.describe(report)
        for match in self._table.owned:
            described = report.matches.add(
                match_id=match.id,
                epoch=match.epoch,
                tick=match.schedule.next_tick - 1,
                roster_revision=match.roster_revision,
                connected=sum(not each.events_only for each in match.live.subscribers),
                speed=match.schedule.speed,
                paused=match.schedule.paused,
                unprotected=match.journal.unprotected,
                ended=match.result is not None,
                turn=match.turn,
                notice=self._builds.edit_errors.get(match.game.name),
                **_rules_of(match.game),
            )
            self._capacity.describe_match(match, described)
        return report

    def _take_key(self, enrolled: control.Enrolled) -> None:
        key, *spares = enrolled.ticket_keys
        self.signer = Signer(key, self._wall_clock, spares)

    def _is_overloaded(self) -> bool:
        """Whether the worker has no time even for the cheapest match."""
        return bool(self._capacity.why_full(self._arrivals.expected_cost(), next_cost=0))

    def _why_full(self) -> str:
        """Return why the worker could not take another typical match, or an empty string."""
        if len(self._table.owned) + len(self._arrivals) >= self._limits.max_matches:
            return "it has max_matches"
        return self._capacity.why_full(self._arrivals.expected_cost())

    async def _start(self, start: control.StartMatch, _: str) -> control.MatchReport | None:
        await self._start_once(start)
        match = self.matches.get(start.match_id)
        if match is None or not start.upgrade_to:
            return None
        error = self._upgrade_errors.get(match)
        return control.MatchReport(upgrade_error=error, **_rules_of(match.game))

    async def _start_once(self, start: control.StartMatch) -> None:
        earlier = self.matches.get(start.match_id)
        if earlier and earlier.epoch == start.epoch:
            return
        if not self._arrivals.has(start):
            builds = self._builds.candidates(start, earlier.game if earlier else None)
            others = len(self._table.owned) + len(self._arrivals) - bool(earlier)
            unwilling = not start.begun and (self.draining or self._is_overloaded())
            if self._stop or others >= self._limits.max_matches or unwilling:
                raise TickwrightError(wire.SERVER_FULL, "the worker is taking no more matches")
            self._arrivals.begin(start, self._take(builds, start))
        await self._arrivals.outcome(start)

    async def _take(self, builds: list[Game], start: control.StartMatch) -> Match:
        try:
            match, error = await self._intake.take(builds, start)
        finally:
            setup_s = self._spare_time.take_spent_s(start.match_id)
        earlier = self.matches.get(match.id)
        if self._stop or (earlier and earlier.epoch >= match.epoch):
            match.journal.writer.close()
            raise TickwrightError(wire.MATCH_MOVED, "the worker cannot keep the match")
        self._table.add(match, start, setup_s)
        if match.seats.external and match.seats.external.may_be_behind:
            self._injections.fetch(match)
        self._event_uploader.watch(match)
        if error:
            self._upgrade_errors[match] = error
            if builds[0].code_digest:
                self.note_broken_edit(match.game.name, error)
        news = "match resumed" if start.begun else "match started"
        match.log.info(news, game=match.game.name, epoch=match.epoch, tick=match.world.tick)
        return match

    def _on_stopped(self, match: Match) -> None:
        self._hand_ins.on_stopped(match)

    def _on_new_turn(self, match: Match) -> None:
        self.bus.notify(self.bus.lobby, control.TurnChanged(match_id=match.id, turn=match.turn))

    async def _maintenance_loop(self) -> None:
        while not self._stop:
            self._heartbeat.beat()
            self._verify_journals_after_outage()
            now = self._loop.time()
            self._table.drop_long_ended(now)
            self._report_freed_seats()
            if self._capacity.review():
                self.bus.report_now()  # The lobby may be waiting for a cost, to place more.
            if self._drain_deadline and (now > self._drain_deadline or self._is_idle()):
                self.stop("suspend")
            await wait_for_event(self._changed, _MAINTAIN_EVERY_S)

    def _is_idle(self) -> bool:
        """Whether nothing would be lost if the worker stopped now."""
        has_matches = self._table.owned or self._arrivals or self._departures.running_out
        return not has_matches and not self._channel.access.expecting_calls

    def _verify_journals_after_outage(self) -> None:
        """Check each journal against its store, once a lost link has come back.

        The store may have lost data, and a paused match appends nothing that would show it.
        """
        if self.bus.up and self.bus.link_losses != self._link_losses_seen:
            self._link_losses_seen = self.bus.link_losses
            for match in self._table.owned:
                match.journal.writer.verify()
                match.request_pass()

    def _report_freed_seats(self) -> None:
        for match in self._table.owned:
            if match.drop_in is None or match.result:
                continue
            if seats := match.drop_in.still_on_roster():
                freed = control.FreedSeats(match_id=match.id, epoch=match.epoch, seats=seats)
                self.bus.notify(self.bus.lobby, freed)

    async def _suspend_or_end_matches(self) -> None:
        running = [match for match in self._table.owned if match.result is None]
        for match in running:
            if match.phase is Phase.ASLEEP:
                self._capacity.remove(match)
            elif self._stop == "end":
                match.end(wire.ENDING_SHUTDOWN, "the server shut down")
            else:
                self._capacity.remove(match)
                match.suspend()
                match.log.info("match suspended", tick=match.world.tick)
            match.flush(self._loop.time())
        await asyncio.gather(*map(self._hand_ins.wait_for_journal, running))
        with suppress(TimeoutError):
            async with AwakeTimeout(_SHUTDOWN_WAIT_S):
                while any(match.result for match in self._table.owned):
                    await wait_for_event(self._changed, _MAINTAIN_EVERY_S)


def _rules_of(game: Game) -> dict[str, Any]:
    """The fields of a MatchReport that name its match's rules."""
    return {
        "rules_hash": game.rules_hash,
        "game_version": game.version,
        "code_digest": game.code_digest,
    }
