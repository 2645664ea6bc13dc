"""Decides whether a match should end or sleep, for a reason that lies outside its rules.

A review returns a decision, and only `Match` ends the match or puts it to sleep. A world's review
also frees the seats that have been held for long enough.
"""

from dataclasses import dataclass

from tickwright.battle.absence import Absence
from tickwright.battle.attendance import Attendance
from tickwright.battle.drop_in_seats import DropInSeats
from tickwright.battle.event_backlog import EventBacklog
from tickwright.battle.limits import MatchLimits, check_size
from tickwright.battle.match_journal import MatchJournal
from tickwright.battle.seats import Seats
from tickwright.protocol import wire
from tickwright.sim import World
from tickwright.sim.drop_in import LAST_TICK


@dataclass(frozen=True)
class End:
    """The decision that a match should end now."""

    ending: wire.Ending
    detail: str


@dataclass(frozen=True)
class Sleep:
    """The decision that a match should fall asleep, if it is running."""


Decision = End | Sleep | None
"""What a review decides. With None the match carries on."""

NO_PLAYER = End(wire.ENDING_ABANDONED, "no player was connected")


class SleepCheck:
    """Says when a match that can sleep may do so, and when it has been left for too long."""

    def __init__(
        self,
        absence: Absence,
        seats: Seats,
        journal: MatchJournal,
        backlog: EventBacklog | None,
        limits: MatchLimits,
    ) -> None:
        self.absence = absence
        self._seats = seats
        self._journal = journal
        self._backlog = backlog
        self._limits = limits

    def expiry(self, now: float) -> End | None:
        """Return the decision for a match that has had no player for `sleep_days`, or else None."""
        if not self.absence.has_expired(now):
            return None
        days = self._limits.sleep_days
        return End(wire.ENDING_ABANDONED, f"no player came back for {days:g} days")

    def may_sleep(self, now: float) -> bool:
        """Whether the match has been empty for long enough, with nothing on its way in or out."""
        sleep_at = self.absence.sleep_at
        if sleep_at is None or now < sleep_at:
            return False
        return not self._awaits_arrivals() and not self._has_unstored_work()

    def _awaits_arrivals(self) -> bool:
        """Whether a player is expected, or an injected event may have yet to reach the rules."""
        if self._seats.expected():
            return True
        external = self._seats.external
        return external is not None and (external.may_be_behind or external.has_batch_waiting)

    def _has_unstored_work(self) -> bool:
        """Whether the journal's store lacks some ticks, or the database some backend events."""
        has_events = self._backlog is not None and len(self._backlog) > 0
        return self._journal.unprotected or has_events


class MatchReview:
    """Reviews an ordinary match, which ends when its players have all left or stayed away."""

    def __init__(
        self, world: World, seats: Seats, journal: MatchJournal, limits: MatchLimits, now: float
    ) -> None:
        self.attended_at = now
        """When a review last found a player connected."""
        self._world = world
        self._seats = seats
        self._journal = journal
        self._limits = limits

    def check(self, now: float) -> Decision:
        """Review the match. Raises OverLimit if its world or its journal has grown too large."""
        check_size(self._world, self._journal.recorder.written, self._limits)
        humans = self._seats.humans()
        if any(each.subscriber for each in humans):
            self.attended_at = now
            return None
        has_waited_enough = now - self.attended_at > self._limits.abandon_after_s
        return NO_PLAYER if has_waited_enough or not humans else None


class WorldReview:
    """Reviews a drop-in world, which ends or sleeps once it has been empty for a while."""

    def __init__(
        self,
        world: World,
        seats: Seats,
        attendance: Attendance,
        drop_in: DropInSeats,
        sleep_check: SleepCheck | None,
        limits: MatchLimits,
        now: float,
    ) -> None:
        self.attended_at = now
        """The time of the last review, since a world needs no connected player to carry on."""
        self._world = world
        self._seats = seats
        self._attendance = attendance
        self._drop_in = drop_in
        self._sleep_check = sleep_check
        self._limits = limits

    def check(self, now: float) -> Decision:
        """Free overdue seats, and review the world. Raises OverLimit if it has too many rows."""
        # A world's journal has no size limit, since it is cut into replays as it grows.
        check_size(self._world, 0, self._limits)
        self.attended_at = now
        self._drop_in.review(now)
        if self._world.tick >= LAST_TICK:
            return End(wire.ENDING_STOPPED, "the world has run for as many ticks as one can")
        is_abandoned = self._drop_in.is_abandoned(now)
        if self._sleep_check:
            return self._check_sleep(self._sleep_check, is_abandoned, now)
        return End(wire.ENDING_ABANDONED, "the world was empty") if is_abandoned else None

    def _check_sleep(self, sleep_check: SleepCheck, is_abandoned: bool, now: float) -> Decision:
        """Sleep where another world would end, and also soon after waking only for an event."""
        has_player = bool(self._seats.humans())
        has_anyone = has_player or bool(self._attendance.subscribers())
        sleep_check.absence.update(now, has_player=has_player, has_anyone=has_anyone)
        if expiry := sleep_check.expiry(now):
            return expiry
        is_unwanted = is_abandoned or sleep_check.absence.woke_unattended
        return Sleep() if is_unwanted and sleep_check.may_sleep(now) else None
