"""The tick loop. A wake-up reads every input, steps matches, journals them, and then writes.

This module is compiled, and ticker.pxd declares its classes' attributes.
"""

import asyncio
import sys
import time
from collections.abc import Callable

import structlog

from tickwright.battle.event_ticker import EventTicker
from tickwright.battle.lanes import Lane, Lanes, ScheduledMatch
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.cluster.background import wait_for_event
from tickwright.cluster.heartbeat import IDLE, WorkerHeartbeat, heartbeat_tag_of
from tickwright.protocol.metrics import Histogram, Metrics
from tickwright.sync.schedule import MAX_CATCH_UP, TIMER_SLACK_S
from tickwright.transport.batch import SocketBatch

log = structlog.get_logger()

_AFTER_A_FAULT_S = 0.1
# Should the journal's store never answer, a timeout calls `on_appends_landed` before this.
_RECHECK_S = 1.0
_EARLY_SHARE = 0.8
_MOST_EARLY_S = 0.005
_STOPPED = (Phase.ASLEEP, Phase.ENDED, Phase.CLOSED)
_NEVER = float("inf")
_GROUP_S = 0.0035
"""The longest that matches are stepped before their ticks are sent and the others continue."""
_LONGEST_RUN_S = 0.1
_REST_S = 0.002
"""How long a worker that is behind rests after `_LONGEST_RUN_S`, to do its other work."""
_LONG_TICK_S = 0.02
"""A match whose tick takes longer than this catches up one tick at a time."""
_ON_TIME_S = 0.002
"""Timers fire about this late on an idle machine, which is no sign of load."""


def moving_clock(loop: asyncio.AbstractEventLoop) -> Callable[[], float]:
    """Return a clock in the loop's time that, unlike uvloop's, keeps moving during a wake-up."""
    if isinstance(loop, asyncio.BaseEventLoop):
        return loop.time
    stood_at = offset_s = 0.0

    def anchored() -> float:
        nonlocal stood_at, offset_s
        now = time.monotonic()
        if (loop_now := loop.time()) != stood_at:
            stood_at = loop_now
            offset_s = loop_now - now
        return now + offset_s

    # On macOS uvloop counts the time that the machine has slept, and Python does not.
    return time.monotonic if sys.platform == "linux" else anchored


class Ticker:
    """Wakes for each lane of a worker's matches, and takes those that are due through a tick."""

    def __init__(
        self,
        heartbeat: WorkerHeartbeat,
        cpu_clock: Callable[[], float],
        on_stopped: Callable[[Match], None],
        on_new_turn: Callable[[Match], None] = lambda _: None,
    ) -> None:
        """`on_stopped` hears, perhaps more than once, of a match that will step no more."""
        self.sockets = SocketBatch()
        # The running totals of `Usage`.
        self.ticking_s = 0.0
        self.ticking_cpu_s = 0.0
        self.behind_s = 0.0
        self.degraded_cpu_s = 0.0
        self._heartbeat = heartbeat
        self._cpu_clock = cpu_clock
        self._on_stopped = on_stopped
        self._loop = asyncio.get_running_loop()
        self._clock = moving_clock(self._loop)
        self._lanes = Lanes()
        self._degraded = Lane(offset=0)
        self._every_lane = [*self._lanes.all, self._degraded]
        self._cost = Histogram()
        self._lateness = Histogram()
        self.events = EventTicker(heartbeat, self._clock, self._cost, on_stopped, on_new_turn)
        """The ticker of the event-driven matches, which are in no lane."""
        self._run_began_at = 0.0
        self._run_ended_at = 0.0
        self._resting = False
        self._put_off: dict[Lane, None] = {}
        """Lanes that fell due during a rest, in order."""
        self._caught_up: asyncio.Event | None = None

    def add(self, match: Match) -> ScheduledMatch:
        """Put a match in a lane, and return the record of what it costs."""
        scheduled = ScheduledMatch(match, heartbeat_tag_of(match.id))
        self._set_timer(self._lanes.place(scheduled))
        return scheduled

    def add_degraded(self, match: Match) -> None:
        """Tick a match only while no other is due. It never makes up the ticks that it misses."""
        self._degraded.add(ScheduledMatch(match, heartbeat_tag_of(match.id)))
        self._set_timer(self._degraded)

    def remove(self, match: Match) -> None:
        """Stop ticking a match."""
        for lane in self._every_lane:
            lane.matches.pop(match, None)
        self.events.remove(match)

    def next_wake_at(self) -> float:
        """When a match that is not degraded is next due. It is in the past while any is behind."""
        return min([lane.wake_at for lane in self._lanes.all])

    async def until_caught_up(self, timeout_s: float) -> None:
        """Return once no tick is due, or the time is up. Only one caller may wait at a time."""
        if self.next_wake_at() <= self._clock():
            self._caught_up = asyncio.Event()
            try:
                await wait_for_event(self._caught_up, timeout_s)
            finally:
                self._caught_up = None

    def on_appends_landed(self) -> None:
        """Publish the matches that were waiting for the journal's store."""
        now = self._clock()
        for lane in self._every_lane:
            if waiting := [each for each in lane.matches if not each.is_published]:
                with self.sockets:
                    for match in waiting:
                        match.publish(now)
                self._report_stopped(waiting)
                self._set_timer(lane, now)  # Waiting for the store does not count as being behind.
        self.events.on_appends_landed()

    def metrics(self) -> Metrics:
        """Return the histograms of what ticks cost and how late they start."""
        return {
            **self._cost.metrics("tick_seconds"),
            **self._lateness.metrics("tick_lateness_seconds"),
        }

    def close(self) -> None:
        """Stop every timer, and give the sockets back to the event loop."""
        for lane in self._every_lane:
            lane.matches.clear()
            self._set_timer(lane)
        self._put_off.clear()
        self.events.close()
        self.sockets.close()

    def _wake(self, lane: Lane) -> None:
        if self._resting:
            self._put_off[lane] = None
            return
        try:
            if lane is self._degraded:
                self._tick_degraded(lane)
            else:
                self._tick_and_measure(lane)
        except Exception:  # With no timer its matches would freeze, in a worker that looked well.
            self._heartbeat.enter(IDLE)
            log.exception("a tick failed outside a game's rules")
            self._set_timer(lane, self._loop.time() + _AFTER_A_FAULT_S)

    def _tick_and_measure(self, lane: Lane) -> None:
        woke_at = self._clock()
        began_cpu_s = self._cpu_clock()
        behind_from = max(min(lane.wake_at + _ON_TIME_S, woke_at), self._run_ended_at)
        if lane.wake_at > self._run_ended_at:
            self._run_began_at = woke_at
        self._tick(lane, woke_at)
        self.ticking_cpu_s += self._cpu_clock() - began_cpu_s
        now = self._clock()
        self.ticking_s += now - woke_at
        self.behind_s += now - behind_from
        self._run_ended_at = now
        if now - self._run_began_at > _LONGEST_RUN_S and self.next_wake_at() <= now:
            self._resting = True
            self._loop.call_at(now + _REST_S, self._end_rest)
        elif self._caught_up and self.next_wake_at() > now:
            self._caught_up.set()

    def _end_rest(self) -> None:
        self._resting = False
        self._run_began_at = self._clock()
        while self._put_off and not self._resting:
            lane = next(iter(self._put_off))
            del self._put_off[lane]
            self._wake(lane)

    def _tick(self, lane: Lane, woke_at: float) -> None:
        clock = self._clock
        now = began = group_began = read_at = self._read(lane, woke_at)
        group: list[tuple[ScheduledMatch, int, float]] = []
        for scheduled in list(lane.matches.values()):
            match = scheduled.match
            schedule = match.schedule
            late_s = now - schedule.next_at
            next_tick = schedule.next_tick
            if late_s < -TIMER_SLACK_S or match.awaits_journal:
                continue
            self._heartbeat.enter(scheduled.heartbeat_tag)
            # Missed ticks are sent one by one if there is time, and otherwise as a single update.
            is_short_of_time = scheduled.waited or self._lanes.saturated
            at_once = is_short_of_time and scheduled.last_tick_s < _LONG_TICK_S
            match.step(now, MAX_CATCH_UP if at_once else 1)
            began = now
            now = clock()
            if ticks := schedule.next_tick - next_tick:
                self._lateness.add(late_s if late_s > 0 else 0)
            group.append((scheduled, ticks, now - began))
            if now - group_began > _GROUP_S:
                self._finish(group, now)
                group = []
                now = group_began = clock()
                if now - woke_at > _LONGEST_RUN_S:
                    lane.continue_after(match)
                    break
        if group:
            self._finish(group, now)
        elif now == read_at and lane.reading_s:
            # No match was due yet when the reading ended, so wake again at the deadline.
            self._set_timer(lane, early=False)
            return
        for changed in (lane, *self._lanes.note_wake(lane, clock() - woke_at, began - read_at)):
            self._set_timer(changed)

    def _tick_degraded(self, lane: Lane) -> None:
        """Run one tick of the match that has waited longest, unless another lane is due."""
        now = self._clock()
        if self.next_wake_at() <= now:
            self._set_timer(lane, now + _REST_S)
            return
        for match, scheduled in lane.matches.items():
            if match.schedule.next_at <= now + TIMER_SLACK_S and not match.awaits_journal:
                began_cpu_s = self._cpu_clock()
                self.sockets.drain()
                self._heartbeat.enter(scheduled.heartbeat_tag)
                match.schedule.skip_missed(now)
                match.step(now, 1)
                lane.continue_after(match)
                self._finish([(scheduled, 0, 0.0)], self._clock())
                self.degraded_cpu_s += self._cpu_clock() - began_cpu_s
                break
        self._set_timer(lane)

    def _read(self, lane: Lane, woke_at: float) -> float:
        """Read every socket, and return the time afterwards.

        Reading takes time, so a lane wakes nearly that much before its deadline. The tick then
        starts on time.
        """
        self.sockets.drain()
        took_s = min(self._clock() - woke_at, _MOST_EARLY_S)
        lane.reading_s += (took_s - lane.reading_s) / 8
        if took_s > TIMER_SLACK_S:
            self.sockets.drain()  # What arrived meanwhile is still in time.
        return self._clock()

    def _finish(self, group: list[tuple[ScheduledMatch, int, float]], now: float) -> None:
        self._heartbeat.enter(IDLE)
        matches = [scheduled.match for scheduled, _, _ in group]
        for match in matches:
            match.commit()
        with self.sockets:
            for scheduled, _, _ in group:
                self._heartbeat.enter(scheduled.heartbeat_tag)
                match = scheduled.match
                match.publish(now)
            self._heartbeat.enter(IDLE)
        self._heartbeat.note_progress()
        share_s = (self._clock() - now) / len(group)
        for scheduled, ticks, stepping_s in group:
            scheduled.spent_s += stepping_s + share_s
            scheduled.waited = not scheduled.match.is_published
            if ticks:
                scheduled.last_tick_s = tick_s = (stepping_s + share_s) / ticks
                self._cost.add(tick_s)
        self._report_stopped(matches)

    def _report_stopped(self, matches: list[Match]) -> None:
        for match in matches:
            if match.phase in _STOPPED:
                self._on_stopped(match)

    def _set_timer(self, lane: Lane, soonest: float = 0.0, *, early: bool = True) -> None:
        if lane.timer:
            lane.timer.cancel()
            lane.timer = None
        if not lane.matches:
            lane.wake_at = _NEVER
        else:
            at = self._next_due(lane)
            at -= _EARLY_SHARE * lane.reading_s if early else 0
            lane.wake_at = at = max(at, soonest)
            lane.timer = self._loop.call_at(at, self._wake, lane)

    def _next_due(self, lane: Lane) -> float:
        """When the first of a lane's matches can tick."""
        at = _NEVER
        for match in lane.matches:
            if not match.awaits_journal:
                at = min(at, match.schedule.next_at)
        return self._loop.time() + _RECHECK_S if at == _NEVER else at
