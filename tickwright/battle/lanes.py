"""Spreads a busy worker's matches over the tick, so that none waits long for the others.

Each wake-up has a price, so matches share the first lane until it has too much to do.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from tickwright.battle.match import Match

# As shares of a tick, in an order that keeps the lanes in use evenly spaced.
PHASES = (0, 4 / 8, 2 / 8, 6 / 8, 1 / 8, 5 / 8, 3 / 8, 7 / 8)
BUDGET_S = 0.0035
_WAKES_A_REVIEW = 15
_WORTH_A_MOVE = 0.8
"""A move delays the match by part of a tick, so its new lane must be this much lighter."""


@dataclass(eq=False, slots=True)
class Rider:
    match: Match
    mark: bytes
    spent_s: float = 0.0
    """Since the last review."""
    load_s: float = 0.0
    """Its part of a usual wake-up."""


@dataclass(eq=False)
class Lane:
    phase: float
    riders: dict[Match, Rider] = field(default_factory=dict)
    wakes_s: list[float] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None

    @property
    def load_s(self) -> float:
        return sum(each.load_s for each in self.riders.values())

    def add(self, rider: Rider) -> None:
        self.riders[rider.match] = rider
        self.wakes_s.clear()
        rider.match.schedule.set_phase(self.phase)


def lane_for(lanes: Sequence[Lane], load_s: float) -> Lane:
    """The first with room, or else the one with least to do."""
    loads_s = [lane.load_s for lane in lanes]
    fits = (lane for lane, has in zip(lanes, loads_s, strict=True) if has + load_s <= BUDGET_S)
    return next(fits, lanes[loads_s.index(min(loads_s))])


def review(lane: Lane, lanes: Sequence[Lane], wake_s: float) -> list[Lane]:
    """Note a wake-up's length, and now and then shed matches. Returns the lanes that gained."""
    lane.wakes_s.append(wake_s)
    if len(lane.wakes_s) < _WAKES_A_REVIEW:
        return []
    # The median, so that one pause of the whole process moves nobody.
    load_s, riders = median(lane.wakes_s), list(lane.riders.values())
    lane.wakes_s.clear()
    spent_s = sum(each.spent_s for each in riders)
    for rider in riders:
        rider.load_s = load_s * rider.spent_s / spent_s if spent_s else 0
        rider.spent_s = 0
    gained: dict[Lane, None] = {}
    for rider in reversed(riders):
        if load_s <= BUDGET_S:
            break
        other = lane_for(lanes, rider.load_s)
        if other is not lane and other.load_s + rider.load_s < _WORTH_A_MOVE * load_s:
            other.add(lane.riders.pop(rider.match))
            load_s -= rider.load_s
            gained[other] = None
    return list(gained)
