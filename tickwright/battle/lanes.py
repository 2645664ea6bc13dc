"""Spreads a busy worker's matches over the tick, so that none waits long for the others.

A wake-up begins with cold caches, and that costs as much as several small matches. So matches
share as few lanes as will keep them on time.

Changing a match's lane delays one of its ticks, and its clients are sent a new `Pace`.
"""

import asyncio
import math
from dataclasses import dataclass, field
from statistics import fmean, median

from tickwright.battle.match import Match

# Each lane's offset, as a share of a tick. This order keeps the lanes in use evenly spaced.
_OFFSETS = (0, 4 / 8, 2 / 8, 6 / 8, 1 / 8, 5 / 8, 3 / 8, 7 / 8)
_IDLE_BUDGET_S = 0.018
"""The most load that a lane may have in an idle worker.

The budget shrinks as the worker's spare time does.
"""
_WAIT_WEIGHT = 7
"""The weight of waiting in a lane's load.

The load is the length of a wake-up, or this many times the wait of the lane's last match, whichever
is more.
"""
_WAKES_A_REVIEW = 20
_SATURATED_FROM = 0.9
# Changing lane delays a match by part of a tick, so the gain must be clear.
_SHED_TO_LIGHTER_THAN = 0.8
_MERGE_WITHIN = 0.6
_REVIEWS_BETWEEN_MOVES = 4
_REVIEWS_BEFORE_MERGING = 45


@dataclass(eq=False, slots=True)
class ScheduledMatch:
    """A match in a lane, and what it has been costing."""

    match: Match
    heartbeat_tag: bytes
    last_tick_s: float = 0.0
    """How long the match's latest tick took."""
    spent_s: float = 0.0
    """The time that the match's ticks have taken in all."""
    reviewed_s: float = 0.0
    """`spent_s` as it was at the last review."""
    load_s: float = 0.0
    """The match's share of its lane's load."""
    work_s: float = 0.0
    """The match's share of the length of a wake-up."""
    reviews: int = _REVIEWS_BETWEEN_MOVES
    """How many reviews there have been since the match last changed lane."""
    waited: bool = False
    """Whether the match's last tick had to wait for the journal's store."""


@dataclass(eq=False)
class Lane:
    """A group of matches that tick in one wake-up, at `offset` of the way through each tick."""

    offset: float
    matches: dict[Match, ScheduledMatch] = field(default_factory=dict)
    recent: list[tuple[float, float]] = field(default_factory=list)
    """Each wake-up's length and longest wait, since the last review."""
    reading_s: float = 0.0
    """How long reading the sockets usually takes."""
    timer: asyncio.TimerHandle | None = None
    wake_at: float = math.inf
    """When the lane should next run, whether or not its timer has fired."""

    @property
    def load_s(self) -> float:
        """The sum of the loads of the lane's matches."""
        return sum(each.load_s for each in self.matches.values())

    def add(self, scheduled: ScheduledMatch) -> None:
        """Put a match in the lane, and move its ticks to the lane's moment."""
        self.matches[scheduled.match] = scheduled
        scheduled.match.schedule.set_offset(self.offset)
        scheduled.reviewed_s = scheduled.spent_s - scheduled.work_s * len(self.recent)

    def continue_after(self, last: Match) -> None:
        """Reorder the matches so that the next wake-up begins with the one after this."""
        if last in self.matches:
            order = list(self.matches)
            for match in order[: order.index(last) + 1]:
                self.matches[match] = self.matches.pop(match)


class Lanes:
    """Places matches in lanes, and moves them as their costs change."""

    def __init__(self) -> None:
        self.all = [Lane(offset) for offset in _OFFSETS]
        self.saturated = False

    def place(self, scheduled: ScheduledMatch) -> Lane:
        """Put a new match in a lane, assuming that it costs the same as the others."""
        if others := self._all_matches():
            scheduled.load_s = fmean(each.load_s for each in others)
            scheduled.work_s = fmean(each.work_s for each in others)
        lane = self._lane_for(scheduled, self._budget_s())
        lane.add(scheduled)
        return lane

    def note_wake(self, lane: Lane, length_s: float, longest_wait_s: float) -> list[Lane]:
        """Record a wake-up, and now and then move matches. Returns the lanes that gained some."""
        lane.recent.append((length_s, longest_wait_s))
        if len(lane.recent) < _WAKES_A_REVIEW:
            return []
        # Medians, so that one pause of the whole process moves nobody.
        work_s, wait_s = map(median, zip(*lane.recent, strict=True))
        load_s = max(work_s, _WAIT_WEIGHT * wait_s)
        matches = list(lane.matches.values())
        lane.recent.clear()
        spent_s = sum(each.spent_s - each.reviewed_s for each in matches)
        for scheduled in matches:
            share = (scheduled.spent_s - scheduled.reviewed_s) / spent_s if spent_s else 0
            scheduled.reviewed_s = scheduled.spent_s
            scheduled.load_s = share * load_s
            scheduled.work_s = share * work_s
        budget_s = self._budget_s()
        gained = dict[Lane, None]()
        self.saturated = budget_s < (1 - _SATURATED_FROM) * _IDLE_BUDGET_S
        for scheduled in reversed(matches):
            scheduled.reviews += 1
            if other := self._better_lane(scheduled, lane, budget_s):
                other.add(lane.matches.pop(scheduled.match))
                scheduled.reviews = 0
                gained[other] = None
        return list(gained)

    def _better_lane(self, scheduled: ScheduledMatch, lane: Lane, budget_s: float) -> Lane | None:
        if scheduled.reviews < _REVIEWS_BETWEEN_MOVES:
            return None
        if (load_s := lane.load_s) > budget_s:
            other = self._lane_for(scheduled, budget_s)
            return (
                other if other.load_s + scheduled.load_s < _SHED_TO_LIGHTER_THAN * load_s else None
            )
        if scheduled.reviews < _REVIEWS_BEFORE_MERGING:
            return None
        earlier = self.all[: self.all.index(lane)]
        room_s = _MERGE_WITHIN * budget_s - scheduled.load_s
        return next((each for each in earlier if each.load_s <= room_s), None)

    def _lane_for(self, scheduled: ScheduledMatch, budget_s: float) -> Lane:
        """Choose the first lane that has room, or else the least loaded."""
        roomy = (lane for lane in self.all if lane.load_s + scheduled.load_s <= budget_s)
        return next(roomy, None) or min(self.all, key=lambda lane: lane.load_s)

    def _budget_s(self) -> float:
        busy = sum(each.work_s * each.match.game.tick_hz for each in self._all_matches())
        return _IDLE_BUDGET_S * max(1 - busy, 0)

    def _all_matches(self) -> list[ScheduledMatch]:
        return [scheduled for lane in self.all for scheduled in lane.matches.values()]
