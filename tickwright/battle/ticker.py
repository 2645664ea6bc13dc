"""The tick loop: one timer for all of a worker's matches."""

import asyncio
from collections.abc import Callable
from time import perf_counter

from tickwright.battle.match import Match
from tickwright.protocol.readings import Histogram, Readings
from tickwright.store.pulse import IDLE, Pulse, mark_of
from tickwright.sync.schedule import TIMER_SLACK_S
from tickwright.transport.batching import BatchReader

# Should the journal's store never answer, its patience runs out and calls `settled` before this.
_RECHECK_S = 1.0


class Ticker:
    def __init__(self, pulse: Pulse, on_stopped: Callable[[Match], None]) -> None:
        """`on_stopped` hears, perhaps more than once, of a match that has ended or is fenced."""
        self.reader = BatchReader()
        self._pulse = pulse
        self._on_stopped = on_stopped
        self._loop = asyncio.get_running_loop()
        self._marks: dict[Match, bytes] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._cost = Histogram()
        self._lateness = Histogram()

    def add(self, match: Match) -> None:
        self._marks[match] = mark_of(match.id)
        self._set_timer()

    def remove(self, match: Match) -> None:
        self._marks.pop(match, None)

    def settled(self) -> None:
        """Appends have landed, so the matches that were waiting can tell their players."""
        for match in [each for each in self._marks if each.live.held]:
            match.publish()
            if match.result or match.journal.fenced:
                self._on_stopped(match)
        self._set_timer()

    def readings(self) -> Readings:
        return self._cost.readings("tick_seconds") | self._lateness.readings(
            "tick_lateness_seconds"
        )

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._marks.clear()
        self.reader.close()

    def _tick(self) -> None:
        self.reader.drain()
        stopped, enter = [], self._pulse.enter
        for match, mark in self._marks.items():
            now, schedule = self._loop.time(), match.schedule
            late_s, next_tick = now - schedule.next_at, schedule.next_tick
            if late_s < -TIMER_SLACK_S or match.live.held:
                continue
            enter(mark)
            began = perf_counter()
            match.advance(now)
            if ticks := schedule.next_tick - next_tick:
                self._cost.add((perf_counter() - began) / ticks)
                self._lateness.add(late_s if late_s > 0 else 0)
            if match.result or match.journal.fenced:
                stopped.append(match)
        enter(IDLE)
        for match in stopped:
            self._on_stopped(match)
        self._set_timer()

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._marks:
            due = [match.schedule.next_at for match in self._marks if not match.live.held]
            self._timer = self._loop.call_at(
                min(due, default=self._loop.time() + _RECHECK_S), self._tick
            )
