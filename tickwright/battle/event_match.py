"""A match of an event-driven game. Time passes in it, but it runs only when there is a reason."""

from collections.abc import Callable

from tickwright.battle.absence import Absence
from tickwright.battle.broadcast import Broadcast, DelayedBroadcast
from tickwright.battle.event_steps import EventSteps
from tickwright.battle.limits import MatchLimits, OverLimit, check_size
from tickwright.battle.match import REGROUP_S, Match, Past
from tickwright.battle.match_journal import MatchJournal
from tickwright.battle.phase import Phase
from tickwright.battle.reviews import NO_PLAYER, Decision, End, Sleep, SleepCheck
from tickwright.battle.seats import Seats
from tickwright.protocol import wire
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.protocol.pb.journal_pb2 import HandoverState
from tickwright.sim.drop_in import LAST_TICK

_STEPS_A_PASS = 32
"""The most steps in one pass, so that a match with many overdue timers holds up no other."""
_RETRY_S = 0.1
_REVIEW_AGAIN_S = 1.0
_KEEP_ALIVE_S = 3600.0
"""The longest gap between passes.

A shared store forgets a journal that is untouched for a day, and clients' clocks drift.
"""


class EventMatch(Match):
    """A match whose world stays at the tick of its last step, while its schedule keeps the time.

    A *pass* is `step`, `commit` and `publish`. It needs one soon after each `request_pass`, and
    otherwise
    at `next_pass_at`.
    """

    absence: Absence
    _sleep_check: SleepCheck

    def __init__(
        self,
        start: StartMatch,
        limits: MatchLimits,
        live: Broadcast,
        delayed: DelayedBroadcast | None,
        seats: Seats,
        journal: MatchJournal,
        now: float,
        past: Past,
        absence: Absence,
        handover: HandoverState,
    ) -> None:
        self._on_request: Callable[[], None] | None = None
        self._steps = EventSteps(live.world, seats)
        self._keep_alive_at = now + _KEEP_ALIVE_S
        self._has_unseen_news = True
        """Whether a pass has been requested since a frame was last closed."""
        super().__init__(start, limits, live, delayed, seats, journal, now, past, absence)
        if handover.HasField("clock_ms") and not past.result:
            self._resume_clock(handover, now, absence.wall_ms(now))

    def watch(self, on_request: Callable[[], None] | None) -> None:
        """Have `on_request` called whenever the match needs a pass."""
        self._on_request = on_request

    def request_pass(self) -> None:
        """Ask the `EventTicker` for a pass, because something has arrived or changed."""
        self._has_unseen_news = True
        if self._on_request:
            self._on_request()

    def pass_time(self, now: float) -> None:
        """Move the schedule on to the tick that `now` falls in."""
        self.schedule.pass_time(now)

    def step(self, now: float, most_slots: int = 0) -> None:
        """Run the steps that are due, and one for whatever has arrived."""
        self.schedule.pass_time(now)
        try:
            if self.phase is Phase.RUNNING:
                self._run_steps(now)
            elif self.phase in (Phase.GATHERING, Phase.PAUSED):
                self._wait(now)
        except (Exception, OverLimit) as error:
            self._fail(error, self.live)
        if now >= self._keep_alive_at:
            self._keep_alive_at = now + _KEEP_ALIVE_S
            self.journal.writer.verify()
            self.schedule.seek(self.schedule.next_tick)

    def next_pass_at(self, now: float) -> float:
        """Return when the match needs its next pass, if nothing asks for one sooner."""
        schedule = self.schedule
        times = [self._keep_alive_at]
        if self.phase is Phase.RUNNING:
            times.append(self._next_step_at(now))
        elif self.phase is Phase.PAUSED:
            times.append(max(self._wait_until, now + _RETRY_S))
        elif self.phase in (Phase.GATHERING, Phase.ENDING):
            times.append(now + _RETRY_S)
        if self.result is None and (sleep_at := self.absence.sleep_at) is not None:
            times.append(sleep_at if sleep_at > now else now + _REVIEW_AGAIN_S)
        broadcasts = [self.live, self.delayed] if self.delayed else [self.live]
        if self.journal.unprotected or any(each.has_stragglers for each in broadcasts):
            times.append(now + _RETRY_S)
        if self.delayed and (advance_at := self.delayed.next_advance_at()) is not None:
            times.append(max(advance_at, schedule.next_at))
        return min(times)

    def wake_at_ms(self) -> int:
        """Return when the sleeping match must run again: for its next timer, or to expire."""
        due_at = self.schedule.time_of(self._steps.due_tick() or LAST_TICK)
        return min(self.absence.wall_ms(due_at), super().wake_at_ms())

    def _next_step_at(self, now: float) -> float:
        present = self.schedule.next_tick - 1
        if self._is_behind():
            return now
        tick = present + 1 if self._has_unseen_news else self._steps.next_tick(present)
        return self.schedule.time_of(tick or LAST_TICK)

    def _is_behind(self) -> bool:
        due = self._steps.due_tick()
        return due is not None and due < self.schedule.next_tick

    def _run_steps(self, now: float) -> None:
        world = self.world
        present = min(self.schedule.next_tick - 1, LAST_TICK)
        tick = tick_before = world.tick
        for _ in range(_STEPS_A_PASS):
            if tick >= present or world.over or self._is_backlog_full():
                break
            tick = min(self._steps.due_tick() or present, present)
            self._has_unseen_news = tick < present
            if (frame := self._steps.frame(tick)) is not None:
                world.skip_to(tick - 1)
                self._step_world(tick, frame)
        if world.over:
            self.end(wire.ENDING_FINISHED)
            return
        if world.tick != tick_before or self.turn is None:
            self.turn = world.whose_turn()
        if self._is_backlog_full():
            self._wait_for_backlog(now)
        elif not self._is_behind():
            self._review(now)

    def _review(self, now: float) -> None:
        """End a match that has outgrown its limits or its lifetime, or put it to sleep."""
        check_size(self.world, self.journal.recorder.written, self._limits)
        humans = self.seats.humans()
        self.absence.update(
            now,
            has_player=any(each.subscriber for each in humans),
            has_anyone=bool(self.attendance.subscribers()),
        )
        if humans:
            self._obey(self._decide_with_players(now))
        elif self.phase is not Phase.RUNNING or not self._has_unseen_news:
            # The rules must first hear that the last player left, since they may end the match.
            self._obey(NO_PLAYER)

    def _decide_with_players(self, now: float) -> Decision:
        if expiry := self._sleep_check.expiry(now):
            return expiry
        if self.schedule.next_tick > LAST_TICK:
            return End(wire.ENDING_ABANDONED, "it reached the last tick that a match can have")
        if self._has_unseen_news or not self._sleep_check.may_sleep(now):
            return None
        idle_s = self._next_step_at(now) - now
        return Sleep() if idle_s > self._limits.sleep_after_s else None

    def _change_pace(self, phase: Phase, speed: int, now: float) -> None:
        """Change the pace and journal the clock, so that a later owner can tell the time."""
        self.schedule.pass_time(now)
        super()._change_pace(phase, speed, now)
        began_at = self.schedule.next_at - 1 / self.game.tick_hz
        clock = HandoverState(
            clock_tick=self.schedule.next_tick - 1, clock_ms=max(self.absence.wall_ms(began_at), 0)
        )
        self.journal.recorder.note(clock)

    def _resume_clock(self, handover: HandoverState, now: float, wall_ms: int) -> None:
        """Skip to the present tick after a move or a sleep, without waiting for players."""
        tick_hz = self.game.tick_hz
        speed = self.schedule.speed
        present = handover.clock_tick
        if self.phase is not Phase.PAUSED:
            present += max(wall_ms - handover.clock_ms, 0) * tick_hz // 1000 * speed
            self._enter(Phase.RUNNING, speed, now)
        present = min(max(present, self.world.tick), LAST_TICK)
        self.schedule.seek(present + 1)
        self._steps.expect_players_until(present + int(REGROUP_S * tick_hz) * speed)
