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

import structlog

from tickwright.battle.arrivals import Arrivals
from tickwright.battle.builds import Builds
from tickwright.battle.capacity import Capacity
from tickwright.battle.channel.calls import ChannelCalls
from tickwright.battle.departures import Departures
from tickwright.battle.desyncs import Desyncs
from tickwright.battle.event_uploader import EventUploader
from tickwright.battle.injections import InjectionFetcher
from tickwright.battle.intake import Intake
from tickwright.battle.limits import MatchLimits
from tickwright.battle.match import Match, Phase
from tickwright.battle.session import BattleSession
from tickwright.battle.spare_time import SpareTime
from tickwright.battle.ticker import Ticker
from tickwright.battle.view_files import PieceReader, ViewFiles
from tickwright.cluster.background import Background, wait_for_event
from tickwright.cluster.bus import Bus, unavailable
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

KEEP_ENDED_S = 30
"""An ended match stays this long, so that a player who was away can still fetch its result."""
_MAINTAIN_EVERY_S = 0.5
_MAX_REPORT_WAIT_S = 2.0
_JOURNAL_WAIT_S = 3.0
"""Long enough for an append that an outage swallowed to time out, and be sent again."""
_SHUTDOWN_WAIT_S = 5.0
_MAX_NOTICE_CHARS = 600


@dataclass(frozen=True, kw_only=True)
class WorkerLimits:
    max_matches: int
    max_load: float
    """The share of its time above which it takes no new match."""
    core_quota: float
    """The share of a core that its container allows it."""
    option_limits: Mapping[str, int]
    """The most that a room may ask for, by `game.option`."""
    max_content_bytes: int
    drain_timeout_s: float
    match: MatchLimits
    connections: Limits


class Worker:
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
        """Once the lobby has handed over the key."""
        self.matches: dict[str, Match] = {}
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
        self._channel = ChannelCalls(self, limits.connections.idle_timeout_s)
        self._unreported: dict[Match, None] = {}
        self._ended_at: dict[Match, float] = {}
        self._being_put_away: set[Match] = set()
        self._upgrade_errors: dict[Match, str] = {}
        """Why each of these matches arrived here on its old rules."""
        self._link_losses_seen = 0
        self._tasks = Background()
        self._arrivals = Arrivals(self._tasks, limits.max_matches)
        self._departures = Departures(self._ticker, self._tasks)
        self._injections = InjectionFetcher(bus, self._tasks)
        self._event_uploader = EventUploader(bus, self._tasks)
        self.desyncs = Desyncs(bus, self._tasks)
        self._drained_by: float | None = None
        self._stop: Stop | None = None
        self._changed = asyncio.Event()
        journals.on_settled = self._ticker.settled

    @property
    def draining(self) -> bool:
        return self._drained_by is not None or self._stop is not None

    def games(self) -> list[Game]:
        return self._builds.games()

    def offer(self, game: Game, view: ViewFiles | None = None) -> None:
        """Run this build for new matches. Those that have begun keep theirs."""
        if (size := len(game.content_json)) > (most := self._limits.max_content_bytes):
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
            log.info("draining", matches=len(self._unreported))
            self._drained_by = self._loop.time() + self._limits.drain_timeout_s
            self.bus.report_now()
            self._changed.set()

    def stop(self, how: Stop) -> None:
        """Suspending leaves each match in its journal, for another worker or the next start."""
        self._stop = self._stop or how
        self._changed.set()

    async def listen(
        self, host: str, port: int, advertise: str = "", web: Web | None = None
    ) -> None:
        self.urls = await self._listeners.listen(host, port, advertise, web)

    async def run(self) -> None:
        """Serve until stopped or drained. The bus must be open."""
        self.bus.handlers.update(
            {
                control.StartMatch: self._start,
                control.PrepareMove: self._prepare_move,
                control.DropMatch: self._on_drop,
                control.Roster: self._on_roster,
                control.SteerMatch: self._steer,
                control.InjectionsWaiting: self._on_injections_waiting,
                control.ChannelCall: self._channel.on_call,
                control.ReadViewPiece: PieceReader(self._builds.find_view_file).answer,
                control.Drain: lambda *_: self.drain(),
            }
        )
        self.bus.keep_enrolled(self._hello, self._report, self._take_key)
        try:
            await self._maintenance_loop()
            await self._put_down_matches()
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
        running = [each for each in self._unreported if each.result is None]
        backlogs = [each.backlog for each in self._unreported if each.backlog is not None]
        stops = self._limit_stops + Counter(max_worker_load=self._capacity.slowdowns)
        return {
            **self._listeners.metrics(),
            **self._ticker.metrics(),
            **self._capacity.metrics(),
            "matches": len(running),
            "arriving_matches": len(self._arrivals),
            "unprotected_matches": sum(each.journal.unprotected for each in running),
            "unstored_results": len(self._unreported) - len(running),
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
        for match in self._unreported:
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
        """Whether it has no time even for the cheapest match."""
        return bool(self._capacity.why_full(self._arrivals.expected_cost(), next_cost=0))

    def _why_full(self) -> str:
        """Why it could not take another match like its others, or nothing if it could."""
        if len(self._unreported) + len(self._arrivals) >= self._limits.max_matches:
            return "it has max_matches"
        return self._capacity.why_full(self._arrivals.expected_cost())

    async def _start(self, start: control.StartMatch, _: str) -> control.MatchReport | None:
        await self._start_once(start)
        if not (start.upgrade_to and (match := self.matches.get(start.match_id))):
            return None
        error = self._upgrade_errors.get(match)
        return control.MatchReport(upgrade_error=error, **_rules_of(match.game))

    async def _start_once(self, start: control.StartMatch) -> None:
        earlier = self.matches.get(start.match_id)
        if earlier and earlier.epoch == start.epoch:
            return
        if not self._arrivals.has(start):
            builds = self._builds.candidates(start, earlier.game if earlier else None)
            others = len(self._unreported) + len(self._arrivals) - bool(earlier)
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
        if earlier:
            self._drop(earlier)
        self.matches[match.id], self._unreported[match] = match, None
        self._capacity.add(match, start, setup_s)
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

    def _running(self, match_id: str) -> Match:
        match = self.matches.get(match_id)
        if match is None or match.result:
            raise TickwrightError(wire.NOT_FOUND, "that match is not running here")
        if match.phase is Phase.ASLEEP:
            raise TickwrightError(wire.MATCH_MOVED, "the match is going to sleep; try again")
        return match

    async def _prepare_move(self, order: control.PrepareMove, _: str) -> None:
        match = self._running(order.match_id)
        if order.hold:
            await self._departures.hold(match, stand_still=order.stand_still)
        elif order.call_off:
            self._departures.call_off(match)
        else:
            match.checkpoint()

    def _on_drop(self, order: control.DropMatch, _: str) -> None:
        if (match := self.matches.get(order.match_id)) and match.epoch <= order.epoch:
            # The lobby forgets a match that sleeps, so its not knowing one proves nothing.
            self._drop(match, discard=order.discard and match.absence is None)

    def _on_roster(self, roster: control.Roster, _: str) -> None:
        match = self._running(roster.match_id)
        if roster.revision > match.roster_revision:
            match.follow(roster.revision, roster.members)
            match.seats.add_loadouts(roster.loadouts)

    def _on_injections_waiting(self, news: control.InjectionsWaiting, _: str) -> None:
        self._injections.fetch(self.matches.get(news.match_id))

    def _steer(self, order: control.SteerMatch, _: str) -> None:
        match = self._running(order.match_id)
        if order.HasField("pace"):
            match.steer(order.pace, self._loop.time())
        elif order.HasField("evict"):
            match.attendance.evict(order.evict, self._loop.time())
        else:
            match.end(wire.ENDING_STOPPED, order.stop)
            match.flush(self._loop.time())
        self.bus.report_now()

    def _on_stopped(self, match: Match) -> None:
        if match.phase is Phase.CLOSED and match in self._unreported:
            match.log.info("another worker has taken the match", epoch=match.epoch)
            self._drop(match)
        elif match.phase is Phase.ASLEEP:
            if match not in self._being_put_away:
                self._being_put_away.add(match)
                self._tasks.spawn(self._put_away(match))
        elif match.live.result and match not in self._ended_at:
            self._ended_at[match] = self._loop.time()
            self._tasks.spawn(self._hand_in(match, match.live.result))

    def _on_new_turn(self, match: Match) -> None:
        self.bus.notify(self.bus.lobby, control.TurnChanged(match_id=match.id, turn=match.turn))

    async def _journalled(self, match: Match) -> None:
        """Give the journal's store a moment to catch up, and another if its link comes back."""
        pause_s = 0.001
        with suppress(TimeoutError):
            async with AwakeTimeout(_JOURNAL_WAIT_S) as timeout:
                while match.journal.writer.pending or match.journal.unprotected:
                    was_linked = self.bus.up
                    await asyncio.sleep(pause_s)
                    if self.bus.up and not was_linked and not self._stop:
                        timeout.restart()
                    pause_s = min(2 * pause_s, 0.1)
                    if match not in self._unreported:
                        return
                    match.flush(self._loop.time())

    async def _hand_in(self, match: Match, result: wire.MatchResult) -> None:
        ending = wire.Ending.Name(result.ending).removeprefix("ENDING_").lower()
        match.log.info("match ended", ending=ending, ticks=result.ticks)
        if match.broken_limit:
            self._limit_stops[match.broken_limit] += 1
        wait_s, warned = 0.25, False
        while match in self._unreported:
            await self._journalled(match)
            try:
                await self._injections.store_last_tick(match)
                last_word = await self._event_uploader.with_events(match, result)
                await self.bus.call(self.bus.lobby, last_word, with_progress=True)
            except TickwrightError as error:
                if error.code == wire.MATCH_MOVED and match in self._unreported:
                    self._drop(match)
                elif not warned:
                    warned = True
                    match.log.warning("the result is not stored yet", error=str(error))
                await asyncio.sleep(wait_s)
                wait_s = min(2 * wait_s, _MAX_REPORT_WAIT_S)
                match.journal.writer.verify()  # The store may have failed over meanwhile.
            else:
                self._unreported.pop(match, None)
                match.journal.writer.close()
                self._changed.set()

    async def _put_away(self, match: Match) -> None:
        """Hand a match that has fallen asleep to the lobby, as its result would be."""
        wait_s = 0.25
        while match in self._unreported and match.phase is Phase.ASLEEP:
            await self._journalled(match)
            try:
                if match.journal.writer.pending or match.journal.unprotected:
                    raise unavailable("the journal's store lacks the end of the match")
                await self._injections.store_last_tick(match)
                request = control.PutAway(
                    match_id=match.id,
                    epoch=match.epoch,
                    roster_revision=match.roster_revision,
                    journal_size=match.journal.writer.size,
                    wake_at_ms=match.wake_at_ms(),
                    turn=match.turn,
                )
                outcome = await self.bus.call(self.bus.lobby, request, with_progress=True)
            except TickwrightError as error:
                if error.code != wire.MATCH_MOVED:
                    await asyncio.sleep(wait_s)
                    wait_s = min(2 * wait_s, _MAX_REPORT_WAIT_S)
                    match.journal.writer.verify()  # The store may have failed over meanwhile.
                    continue
                outcome = control.PutAwayOutcome()
            if outcome.refusal:
                match.end(wire.ENDING_ABANDONED, outcome.refusal)
            elif match in self._unreported and match.result is None:
                self._drop(match)
        self._being_put_away.discard(match)

    def _drop(self, match: Match, *, discard: bool = False) -> None:
        moved = match in self._unreported and not discard
        self._unreported.pop(match, None)
        self._ended_at.pop(match, None)
        self._capacity.remove(match)
        self._upgrade_errors.pop(match, None)
        del self.matches[match.id]
        why = (wire.MATCH_MOVED, "has moved") if moved else (wire.MATCH_NOT_FOUND, "is over")
        error = TickwrightError(why[0], f"the match {why[1]}")
        self._departures.let_go(match, error, discard=discard)
        self._changed.set()

    async def _maintenance_loop(self) -> None:
        while not self._stop:
            self._heartbeat.beat()
            self._verify_journals_after_outage()
            now = self._loop.time()
            self._forget_ended(now)
            self._report_freed_seats()
            if self._capacity.review():
                self.bus.report_now()  # The lobby may be waiting for a cost, to place more.
            needed = self._unreported or self._arrivals or self._channel.access.expecting_calls
            needed = needed or self._departures.running_out > 0
            if self._drained_by and (now > self._drained_by or not needed):
                self.stop("suspend")
            await wait_for_event(self._changed, _MAINTAIN_EVERY_S)

    def _verify_journals_after_outage(self) -> None:
        """The store may have lost data, and a paused match appends nothing that would show it."""
        if self.bus.up and self.bus.link_losses != self._link_losses_seen:
            self._link_losses_seen = self.bus.link_losses
            for match in self._unreported:
                match.journal.writer.verify()
                match.stir()

    def _report_freed_seats(self) -> None:
        for match in self._unreported:
            if match.drop_in and not match.result and (seats := match.drop_in.still_on_roster()):
                freed = control.FreedSeats(match_id=match.id, epoch=match.epoch, seats=seats)
                self.bus.notify(self.bus.lobby, freed)

    def _forget_ended(self, now: float) -> None:
        for match, ended_at in list(self._ended_at.items()):
            if (match.delayed and match.delayed.is_watched) or match in self._unreported:
                self._ended_at[match] = now
            elif now - ended_at > KEEP_ENDED_S:
                self._drop(match)

    async def _put_down_matches(self) -> None:
        running = [match for match in self._unreported if match.result is None]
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
        await asyncio.gather(*map(self._journalled, running))
        with suppress(TimeoutError):
            async with AwakeTimeout(_SHUTDOWN_WAIT_S):
                while any(match.result for match in self._unreported):
                    await wait_for_event(self._changed, _MAINTAIN_EVERY_S)


def _rules_of(game: Game) -> dict[str, Any]:
    """The fields of a MatchReport that name its match's rules."""
    return {
        "rules_hash": game.rules_hash,
        "game_version": game.version,
        "code_digest": game.code_digest,
    }
