"""Spreads a busy worker's matches over the tick, so that none waits long for the others.

A wake-up begins with cold caches, and that costs as much as several small matches. So matches
share as few lanes as will keep them on time.
"""

import asyncio
from dataclasses import dataclass, field
from statistics import fmean, median

from tickwright.battle.match import Match

# As shares of a tick, in an order that keeps the lanes in use evenly spaced.
_PHASES = (0, 4 / 8, 2 / 8, 6 / 8, 1 / 8, 5 / 8, 3 / 8, 7 / 8)
_IDLE_BUDGET_S = 0.009
"""A lane's load, in an idle worker. It shrinks with the time that the worker has to spare."""
_WAKES_A_REVIEW = 20
# A move delays a match by part of a tick, so it has to be plainly worth that.
_SHED_TO_LIGHTER_THAN = 0.8
_MERGE_WITHIN = 0.75


@dataclass(eq=False, slots=True)
class Rider:
    match: Match
    mark: bytes
    spent_s: float = 0.0
    """Since the last review."""
    load_s: float = 0.0
    """Its part of its lane's load."""
    waited: bool = False
    """Its last tick had to wait for the journal's store."""


@dataclass(eq=False)
class Lane:
    phase: float
    riders: dict[Match, Rider] = field(default_factory=dict)
    recent_loads_s: list[float] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None

    @property
    def load_s(self) -> float:
        return sum(each.load_s for each in self.riders.values())

    def add(self, rider: Rider) -> None:
        self.riders[rider.match] = rider
        rider.match.schedule.set_phase(self.phase)
        rider.spent_s = rider.load_s * len(self.recent_loads_s)


class Lanes:
    def __init__(self) -> None:
        self.all = [Lane(phase) for phase in _PHASES]
        self.saturated = False

    def place(self, rider: Rider) -> Lane:
        rider.load_s = fmean([each.load_s for each in self._riders()] or [0])
        lane = self._lane_for(rider, self._budget_s())
        lane.add(rider)
        return lane

    def note_wake(self, lane: Lane, length_s: float, longest_wait_s: float) -> list[Lane]:
        """Now and then this moves matches. Returns the lanes that gained some."""
        recent = lane.recent_loads_s
        recent.append(max(length_s, 2 * longest_wait_s))
        if len(recent) < _WAKES_A_REVIEW:
            return []
        # The median, so that one pause of the whole process moves nobody.
        load_s, riders = median(recent), list(lane.riders.values())
        recent.clear()
        spent_s = sum(each.spent_s for each in riders)
        for rider in riders:
            rider.load_s = load_s * rider.spent_s / spent_s if spent_s else 0
            rider.spent_s = 0
        budget_s, gained = self._budget_s(), dict[Lane, None]()
        self.saturated = budget_s == 0
        for rider in reversed(riders):
            other = self._better_lane(rider, lane, budget_s)
            if other is None:
                break
            other.add(lane.riders.pop(rider.match))
            gained[other] = None
        return list(gained)

    def _better_lane(self, rider: Rider, lane: Lane, budget_s: float) -> Lane | None:
        if (load_s := lane.load_s) > budget_s:
            other = self._lane_for(rider, budget_s)
            return other if other.load_s + rider.load_s < _SHED_TO_LIGHTER_THAN * load_s else None
        earlier = self.all[: self.all.index(lane)]
        room_s = _MERGE_WITHIN * budget_s - rider.load_s
        return next((each for each in earlier if each.load_s <= room_s), None)

    def _lane_for(self, rider: Rider, budget_s: float) -> Lane:
        """The first with room, or else the one with least to do."""
        roomy = (lane for lane in self.all if lane.load_s + rider.load_s <= budget_s)
        return next(roomy, None) or min(self.all, key=lambda lane: lane.load_s)

    def _budget_s(self) -> float:
        busy = sum(each.load_s * each.match.game.tick_hz for each in self._riders())
        return _IDLE_BUDGET_S * max(1 - busy, 0)

    def _riders(self) -> list[Rider]:
        return [rider for lane in self.all for rider in lane.riders.values()]
