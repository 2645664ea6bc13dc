"""Keeps a worker within its capacity: says when it is full, and slows matches when it is over."""

import asyncio
from collections.abc import Callable

from tickwright.battle.event_match import EventMatch
from tickwright.battle.load import LoadMeter, Usage
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.battle.spare_time import SpareTime
from tickwright.battle.ticker import Ticker
from tickwright.protocol import wire
from tickwright.protocol.metrics import Metrics
from tickwright.protocol.pb import control_pb2 as control

_LEAST_READING_S = 0.4
_STARVED_BELOW = 0.8
_LATE_FROM = 0.15
_SHARED_BELOW = 0.7
_SHARED_CORE_RESERVE = 0.2
"""The part of its limit that a worker keeps from new matches beside a busy process. There a tick
waits out the other's turns and finds its caches cold, so the last matches cost the most."""


class Capacity:
    """Adds matches to the tick loop and removes them, and measures the load that they make."""

    def __init__(
        self,
        ticker: Ticker,
        spare_time: SpareTime,
        cpu_clock: Callable[[], float],
        max_load: float,
        core_quota: float,
    ) -> None:
        self.slowdowns = 0
        """How often a match that its players had sped up was slowed again."""
        self._ticker = ticker
        self._spare_time = spare_time
        self._cpu_clock = cpu_clock
        self._max_load = max_load
        self._loop = asyncio.get_running_loop()
        self._read_at = self._loop.time()
        self._meter = LoadMeter(self._usage(), core_quota)
        self._setup_s: dict[Match, float] = {}
        """For every match, the CPU time that making it took. It is 0 for one that was restored."""
        self._degraded: dict[Match, float] = {}
        """The expected cost of each match that has only spare time, oldest first."""

    def add(self, match: Match, start: control.StartMatch, setup_s: float) -> None:
        """Put a match on the tick loop. `setup_s` is the CPU time that making the match took."""
        self._setup_s[match] = 0 if start.begun else setup_s
        if isinstance(match, EventMatch):
            # An event-driven match's time counts in the load as overhead.
            self._ticker.events.add(match)
        elif start.degraded:
            self._degraded[match] = start.expected_cost
            self._ticker.add_degraded(match)
        else:
            self._meter.add(self._ticker.add(match), start.expected_cost)

    def remove(self, match: Match) -> None:
        """Take a match off the tick loop, if it is there."""
        self._setup_s.pop(match, None)
        self._degraded.pop(match, None)
        self._meter.discard(match)
        self._ticker.remove(match)

    def why_full(self, arriving_cost: float, next_cost: float | None = None) -> str:
        """Return why the worker has no time for a new match, or an empty string if it has.

        By default, the new match is assumed to cost the mean of the worker's matches.
        """
        meter = self._meter
        next_cost = meter.mean_cost() if next_cost is None else next_cost
        if self._count_degraded():
            return "it has degraded matches"
        limit = self._limit_for_new_matches()
        if self._expected_load(arriving_cost + next_cost) <= limit:
            return "its ticks are late" if meter.behind_share > self._max_load else ""
        if meter.load() + next_cost / meter.core_share <= limit:
            return "the matches that it is starting will fill it"
        if meter.core_share < _STARVED_BELOW:
            return f"it gets only {meter.core_share:.0%} of a core"
        return "its ticks are late" if meter.lateness > _LATE_FROM else "its core is busy"

    def review(self) -> bool:
        """Take a reading if one is due, and act on it. Returns whether to report at once."""
        now = self._loop.time()
        if now - self._read_at < _LEAST_READING_S:
            return False
        self._read_at = now
        has_news = self._meter.update(self._usage())
        if self._meter.load() > self._max_load:
            self._slow_down(now)
        self._promote_degraded()
        return has_news

    def describe(self, report: control.WorkerReport) -> None:
        """Fill in the worker's load."""
        report.busy_permille = int(1000 * self._meter.cpu_share)
        report.load.used = self._meter.load()
        report.load.limit = self._max_load
        report.load.core_share = self._meter.core_share

    def describe_match(self, match: Match, report: control.MatchReport) -> None:
        """Fill in a match's cost."""
        report.degraded = match in self._degraded
        cost = self._ticker.events.cost_of(match) or self._meter.cost_of(match)
        if cost is not None:
            report.cost = cost
            report.setup_s = self._setup_s[match]

    def metrics(self) -> Metrics:
        """Return the worker's load and its number of degraded matches."""
        return {
            "load": self._meter.load(),
            "load_from_lateness": self._meter.lateness,
            "core_share": self._meter.core_share,
            "degraded_matches": self._count_degraded(),
        }

    def _limit_for_new_matches(self) -> float:
        if self._meter.uncontested_share < _SHARED_BELOW:
            return self._max_load * (1 - _SHARED_CORE_RESERVE)
        return self._max_load

    def _count_degraded(self) -> int:
        return sum(each.result is None for each in self._degraded)

    def _expected_load(self, more_cost: float) -> float:
        meter = self._meter
        return meter.load() + (meter.unmeasured_cost() + more_cost) / meter.core_share

    def _usage(self) -> Usage:
        ticker = self._ticker
        return Usage(
            elapsed_s=self._loop.time(),
            cpu_s=self._cpu_clock(),
            spare_cpu_s=self._spare_time.cpu_s + ticker.degraded_cpu_s,
            ticking_s=ticker.ticking_s,
            ticking_cpu_s=ticker.ticking_cpu_s,
            behind_s=ticker.behind_s,
        )

    def _slow_down(self, now: float) -> None:
        """Halve the speed of each match that its players have sped up."""
        for match in self._setup_s:
            if (speed := match.schedule.speed) > 1 and match.phase is Phase.RUNNING:
                self.slowdowns += 1
                match.steer(wire.SetPace(speed=speed // 2), now)

    def _promote_degraded(self) -> None:
        """Give the full rate back to each degraded match that now fits, in order."""
        for match, cost in list(self._degraded.items()):
            if match.result:
                continue
            has_others = any(e.result is None and e not in self._degraded for e in self._setup_s)
            if has_others and self._expected_load(cost) > self._max_load:
                return
            match.log.info("the match has its full rate again")
            del self._degraded[match]
            self._ticker.remove(match)
            self._meter.add(self._ticker.add(match), cost)
