"""How busy a worker is, and what each of its matches costs. It has no clock: it is given readings.

CPU time alone is not enough. A worker that gets half a core is overloaded at 50%, so the load also
counts how slowly its work runs, and how long ticks that are due have to wait.
"""

from collections import deque
from dataclasses import dataclass
from statistics import fmean, median_high, median_low
from typing import NamedTuple

from tickwright.battle.lanes import ScheduledMatch
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase

_READINGS_KEPT = 5
"""How many readings the load is the median of, so that one pause of the process is ignored."""
_LEAST_PLAY_S = 0.3
"""A match's cost is measured over at least this much of its play."""
_WEIGHT_OF_A_MEASUREMENT = 0.25
_MOST_CPU_FOR_A_TICK = 3
"""The most CPU time that a match is charged, as a multiple of its ticks' own time.

The rest of the charge is its share of reading sockets and other overhead.
"""
_NEGLIGIBLE_S = 0.005
_LEAST_SPEED = 0.01


class Usage(NamedTuple):
    """A worker's running totals, in seconds."""

    elapsed_s: float
    cpu_s: float
    spare_cpu_s: float
    """The part of `cpu_s` that went to setups, restores and degraded matches."""
    ticking_s: float
    """The time that the tick loop ran for."""
    ticking_cpu_s: float
    """The CPU time that the tick loop got during `ticking_s`."""
    behind_s: float
    """The time during which some tick was due and had not finished."""

    def since(self, earlier: "Usage") -> "Usage":
        """Return how much each total has grown since an earlier reading."""
        return Usage(*(now - then for now, then in zip(self, earlier, strict=True)))


@dataclass(slots=True)
class _Account:
    """One match's cost, as a share of a core at normal speed, and the measurement under way."""

    scheduled: ScheduledMatch
    expected_cost: float
    next_tick: int
    spent_s: float = 0.0
    cost: float | None = None
    cpu_s: float = 0.0
    played_s: float = 0.0


class LoadMeter:
    """Turns readings of a worker's clocks into its load and its matches' costs.

    Loads are shares of the worker's time. Costs are shares of a core, and so fit any worker.
    """

    def __init__(self, usage: Usage, core_quota: float) -> None:
        """`core_quota` is the most that the worker's container allows it."""
        self.cpu_share = 0.0
        """How much of a core the worker has lately used, for anything."""
        self.core_share = core_quota
        """How much of a core the worker gets when it has work to do."""
        self.uncontested_share = 1.0
        """How much of a core other processes and the host leave the worker, ignoring its quota."""
        self.lateness = 0.0
        """The part of the load in which ticks waited for something other than the worker's work."""
        self.behind_share = 0.0
        """The share of the last reading in which a tick was due.

        This rises sooner than the load.
        """
        self._overhead = 0.0
        self._core_quota = core_quota
        self._usage = usage
        self._accounts: dict[Match, _Account] = {}
        self._speeds: deque[float] = deque(maxlen=_READINGS_KEPT)
        self._latenesses: deque[float] = deque(maxlen=_READINGS_KEPT)
        self._overheads: deque[float] = deque([0.0] * _READINGS_KEPT, maxlen=_READINGS_KEPT)

    def add(self, scheduled: ScheduledMatch, expected_cost: float) -> None:
        """Begin measuring a match, which counts as `expected_cost` until then."""
        match = scheduled.match
        self._accounts[match] = _Account(scheduled, expected_cost, match.schedule.next_tick)

    def discard(self, match: Match) -> None:
        """Stop measuring a match."""
        self._accounts.pop(match, None)

    def cost_of(self, match: Match) -> float | None:
        """Return a match's cost at normal speed, or None if the load does not count it yet."""
        account = self._accounts.get(match)
        if account is None:
            return None
        if match.result:
            return 0.0
        if account.cost is None and match.phase is Phase.PAUSED:
            return account.expected_cost  # It may be minutes before it can be measured.
        return account.cost

    def load(self) -> float:
        """The share of the worker's time that its measured matches need."""
        costs = ((self.cost_of(each) or 0) * each.schedule.speed for each in self._accounts)
        return (sum(costs) + self._overhead) / self.core_share + self.lateness

    def mean_cost(self) -> float:
        """Return the mean cost of the matches that have been measured, or 0."""
        costs = [cost for each in self._accounts if (cost := self.cost_of(each))]
        return fmean(costs) if costs else 0.0

    def unmeasured_cost(self) -> float:
        """Return the expected cost of the matches that have not been measured."""
        accounts = self._accounts.items()
        return sum(each.expected_cost for match, each in accounts if self.cost_of(match) is None)

    def update(self, usage: Usage) -> bool:
        """Take a new reading. Returns whether some match has been measured for the first time."""
        window = usage.since(self._usage)
        self._usage = usage
        self.cpu_share = window.cpu_s / window.elapsed_s
        self.behind_share = window.behind_s / window.elapsed_s
        self._judge_core(window)
        unmeasured = [each for each in self._accounts.values() if each.cost is None]
        cpu_s = max(window.cpu_s - window.spare_cpu_s, 0)
        self._overheads.append((cpu_s - self._charge_matches(cpu_s)) / window.elapsed_s)
        self._overhead = median_low(self._overheads)
        return any(each.cost is not None for each in unmeasured)

    def _judge_core(self, window: Usage) -> None:
        if not window.ticking_s:
            self._latenesses.clear()
            self.lateness = 0.0
            return
        speed = (window.ticking_cpu_s + _NEGLIGIBLE_S) / (window.ticking_s + _NEGLIGIBLE_S)
        waiting = max(window.behind_s - window.cpu_s / speed, 0) / window.elapsed_s
        self._speeds.append(min(max(speed * (1 - waiting), _LEAST_SPEED), 1))
        self.uncontested_share = _share_when_busy(median_high(self._speeds))
        self.core_share = min(self.uncontested_share, self._core_quota)
        explained_s = window.cpu_s / self.core_share
        self._latenesses.append(min(max(window.behind_s - explained_s, 0) / window.elapsed_s, 1))
        self.lateness = median_low(self._latenesses)

    def _charge_matches(self, cpu_s: float) -> float:
        """Share CPU time among the matches, as they shared the ticks. Returns what was charged."""
        accounts = self._accounts.values()
        spent_s = sum(each.scheduled.spent_s - each.spent_s for each in accounts)
        scale = min(cpu_s / spent_s, _MOST_CPU_FOR_A_TICK) if spent_s else 0
        for account in accounts:
            match = account.scheduled.match
            if ticks := match.schedule.next_tick - account.next_tick:
                account.cpu_s += (account.scheduled.spent_s - account.spent_s) * scale
                account.played_s += ticks / match.game.tick_hz
            account.spent_s = account.scheduled.spent_s
            account.next_tick = match.schedule.next_tick
            if account.played_s >= _LEAST_PLAY_S:
                _end_measurement(account)
        return spent_s * scale


def _share_when_busy(speed: float) -> float:
    """Estimate the share of a core that the worker would get if it were fully busy.

    A scheduler favours a process that often sleeps. Beside a rival, such a worker loses only about
    half the time that it will lose once it is busy, when they each get half the core.
    """
    return max(1 - 2 * (1 - speed), min(speed, 0.5))


def _end_measurement(account: _Account) -> None:
    measured = account.cpu_s / account.played_s
    earlier = measured if account.cost is None else account.cost
    account.cost = earlier + (measured - earlier) * _WEIGHT_OF_A_MEASUREMENT
    account.cpu_s = 0.0
    account.played_s = 0.0
