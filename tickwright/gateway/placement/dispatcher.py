"""Gives the workers' capacity to the matches that wait for it, and decides how long they wait.

It looks only at the first match of each line, so an event costs the same however many wait. It
ranks workers by load, in steps of 10%, and then by the seats placed on them. A costly match that
cheaper ones have begun to pass starts only if enough capacity comes free at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.state import Attempt, Placement, Purpose, State
from tickwright.gateway.placement.waitlist import Line, Obstacle, Waitlist
from tickwright.gateway.placement.workers import WorkerEntry

_REVIEW_EVERY_S = 0.25
_NO_RULES_WAIT_S = 2.0
"""How long a new match waits if no worker has its rules.

The wait is short, because the room can take the newest build only by going back to its lobby.
"""
_HOLD_UP_S = 5.0
"""How long capacity is kept for a costly new match while cheaper ones wait.

There is a limit because players choose what their matches cost.
"""
_LONG_RECOVERY_WAITS = 10
"""How many times longer a recovery waits, while workers may yet start or matches end."""
_NEW_MATCH_WAITS = "the server is full, so the match is waiting its turn"
_RECOVERY_WAITS = "the match's server stopped; it is saved, and waits for another to take it"


class WaitLimits(NamedTuple):
    """How long a match may wait for a worker."""

    capacity_s: float
    """The setting `capacity_wait_s`."""
    recovery_s: float
    """The setting `recovery_wait_s`."""


class WaitNotice(NamedTuple):
    """What to tell the players of a match that has no worker."""

    why: str
    is_final: bool
    """Whether the match has left the waitlist, and will get no worker."""


class Dispatcher:
    """Chooses a worker for each match on the waitlist.

    Matches get workers in the order that they asked, and recoveries before new matches.
    """

    def __init__(self, fleet: Fleet, limits: WaitLimits) -> None:
        self.waitlist = Waitlist()
        self._fleet = fleet
        self._limits = limits
        self._review_at = 0.0

    def add(self, placement: Placement, now: float) -> None:
        """Put a match in line."""
        if not self.waitlist:
            self._review_at = now + _REVIEW_EVERY_S
        placement.enter(State.IN_LINE)
        self.waitlist.add(placement)

    def discard(self, placement: Placement) -> None:
        """Take a match out of line, if it is there."""
        self.waitlist.discard(placement)

    def deadline(self) -> float | None:
        """When `review` should next be called."""
        return self._review_at if self.waitlist else None

    def dispatch(self, *, only_recoveries: bool = False) -> Iterator[tuple[Placement, Attempt]]:
        """Yield each match that can have a worker now, and take it out of line.

        The caller must book each match on its worker before it takes the next.
        """
        while found := self._next_attempt(only_recoveries):
            self.waitlist.discard(found[0])
            yield found

    def review(self, now: float) -> Iterator[tuple[Placement, WaitNotice]]:
        """Yield final notices for matches that have waited too long, and then first notices."""
        if now < self._review_at:
            return
        self._review_at = now + _REVIEW_EVERY_S
        self.waitlist.advance(_REVIEW_EVERY_S)
        for line in self.waitlist.lines():
            while line.placements and self._has_waited_too_long(line):
                placement = line.first
                self.waitlist.discard(placement)
                why = f"no battle worker has room for a {placement.settings.game} match"
                yield placement, WaitNotice(why, is_final=True)
        self._set_aside_costly()
        for placement in self.waitlist.take_untold():
            is_recovery = placement.begun and not placement.is_waking
            why = _RECOVERY_WAITS if is_recovery else _NEW_MATCH_WAITS
            yield placement, WaitNotice(why, is_final=False)

    def _next_attempt(self, only_recoveries: bool) -> tuple[Placement, Attempt] | None:
        # A match that does not fit keeps the workers that could run it from the lines behind it.
        # Otherwise a stream of cheap matches would take each bit of capacity as it came free.
        spoken_for: set[WorkerEntry] = set()
        for line in self.waitlist.lines():
            if only_recoveries and not line.is_recovery:
                break
            able = self._fleet.able_to_run(line.first.record, rescue=line.is_recovery)
            able += [each for each in self._fleet.able_to_upgrade(line.first) if each not in able]
            self.waitlist.note_obstacle(line, self._obstacle(able))
            if attempt := self._attempt_for(line, [e for e in able if e not in spoken_for]):
                return line.first, attempt
            if not line.first.search.is_set_aside:
                spoken_for.update(able)
        return None

    def _set_aside_costly(self) -> None:
        """Stop keeping capacity for each new match that has held up cheaper ones for too long."""
        fleet = self._fleet
        lines = [each for each in self.waitlist.lines() if not each.is_recovery]
        waiting_costs = [fleet.cost_of(each.last) for each in lines]
        for placement in [each.first for each in lines if not each.first.search.is_set_aside]:
            # Searches that matchmaking holds back are in no line, and would be typical matches.
            cheapest = min(fleet.costs.of_build(placement.record.rules_hash), *waiting_costs)
            if any(each.admits(cheapest) for each in fleet.able_to_run(placement.record)):
                placement.search.holding_up_s += _REVIEW_EVERY_S
            if placement.search.holding_up_s >= _HOLD_UP_S:
                self.waitlist.set_aside(placement)

    def _obstacle(self, able: list[WorkerEntry]) -> Obstacle:
        if able:
            return Obstacle.FULL
        return Obstacle.NO_RULES if self._fleet.workers else Obstacle.NO_WORKERS

    def _attempt_for(self, line: Line, workers: list[WorkerEntry]) -> Attempt | None:
        placement = line.first
        cost = self._fleet.cost_of(placement)
        is_degraded = False
        if not line.is_recovery:
            willing = [each for each in workers if each.admits(cost)]
        else:
            willing = [each for each in workers if each.fits(cost)]
            if not willing and self.waitlist.blocked_s(line) > self._limits.recovery_s:
                is_degraded = True
                willing = [each for each in workers if each.free_slots > 0]
        record = placement.record
        search = placement.search
        # If it is not known which of two rules the journal has, their workers are tried in turn.
        other_hash = record.other_rules_hash if search.failures % 2 else ""
        worker = self._fleet.best(willing, other_hash or record.rules_hash, search.tried)
        if worker is None:
            return None
        purpose = Purpose.RECOVERY if line.is_recovery else Purpose.LAUNCH
        if placement.is_waking:
            purpose = Purpose.WAKE
        attempt = Attempt(purpose, worker, is_degraded)
        if worker in self._fleet.able_to_upgrade(placement):
            attempt.upgrade = self._fleet.upgrade_for(placement)
        return attempt

    def _has_waited_too_long(self, line: Line) -> bool:
        if line.is_recovery:
            without_rules_s = self._limits.recovery_s
            in_all_s = _LONG_RECOVERY_WAITS * self._limits.recovery_s
            if line.first.upgrade.error:  # The operator needs time to bring the old rules back.
                without_rules_s = in_all_s
        else:
            without_rules_s = _NO_RULES_WAIT_S
            in_all_s = self._limits.capacity_s
        if line.obstacle is Obstacle.NO_RULES and self.waitlist.blocked_s(line) >= without_rules_s:
            return True
        return self.waitlist.waited_s(line.first) >= in_all_s
