"""One running match. It has no sockets and no clock: the worker passes `now`.

This module is compiled, and match.pxd declares its classes' attributes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import structlog

from tickwright.battle.absence import Absence
from tickwright.battle.attendance import Attendance
from tickwright.battle.broadcast import Broadcast, DelayedBroadcast
from tickwright.battle.command_queue import CommandQueue
from tickwright.battle.drop_in_seats import DropInSeats
from tickwright.battle.event_backlog import EventBacklog
from tickwright.battle.external_events import ExternalEvents
from tickwright.battle.limits import MatchLimits, OverLimit
from tickwright.battle.match_journal import Durable, MatchJournal
from tickwright.battle.phase import Phase
from tickwright.battle.reviews import Decision, End, MatchReview, SleepCheck, WorldReview
from tickwright.battle.seats import Seats
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.protocol.pb.journal_pb2 import FreedSeat, HandoverState
from tickwright.sim import Frame, Outcome
from tickwright.sync.schedule import MAX_SPEED, Schedule, requested_pause
from tickwright.sync.standings import final_outcome, outcome_so_far

log = structlog.get_logger()

MAX_PAUSE_S = 300
REGROUP_S = 2.0
"""How long a resumed match waits for its other players, once one is back."""
_REVIEW_EVERY_S = 0.5
_ENDINGS_BY_RULES = (wire.ENDING_FINISHED, wire.ENDING_GAME_ERROR)


# Each tick compares with these, and Python 3.11 runs a function to find an enum's member.
_RUNNING = Phase.RUNNING
_ENDED = Phase.ENDED
_CLOSED = Phase.CLOSED


class Past(NamedTuple):
    """What a resumed match carries on from."""

    last_ticks: Mapping[int, int]
    """For each earlier owner's epoch, the last of its ticks that is part of this history."""
    speed: int
    paused: bool
    result: wire.MatchResult | None
    freed: Mapping[int, FreedSeat]
    has_events: bool = False
    """Whether the database may lack some of the match's backend events, even from earlier rules."""


NO_PAST = Past({}, speed=1, paused=False, result=None, freed={})


class Match:
    """Owns a match's phase and its tick: `step`, then `commit`, then `publish`.

    They are separate calls so that a worker can take many matches through each in turn. The order
    is not the caller's to keep: only what the journal calls durable can be published. Make one with
    `new_match` or `resumed_match`.
    """

    def __init__(
        self,
        start: StartMatch,
        limits: MatchLimits,
        live: Broadcast,
        delayed: DelayedBroadcast | None,
        seats: Seats,
        journal: MatchJournal,
        now: float,
        past: Past = NO_PAST,
        absence: Absence | None = None,
    ) -> None:
        self.id = start.match_id
        self.epoch = start.epoch
        self.settings = start.settings
        self.world = live.world
        self.game = live.world.game
        self.live = live
        self.delayed = delayed
        self.seats = seats
        self.journal = journal
        self.absence = absence
        """How long the match has been without players, if it can sleep."""
        self.turn: Sequence[int] | None = None
        """The seats that an event-driven game is waiting for, once it has been asked."""
        self.backlog: EventBacklog | None = None
        """The backend events that the database may lack, if the game has any."""
        if self.game.backend_events or past.has_events:
            most = limits.max_event_backlog_bytes
            self.backlog = EventBacklog(self.world, seats, journal.recorder, start.epoch, most)
        on_change = self.request_pass if self.game.event_driven else None
        self.attendance = Attendance(seats, live, delayed, limits.max_spectators, on_change)
        self.drop_in: DropInSeats | None = None
        """What frees the seats, if the match is a drop-in world."""
        if drop_in := self.game.drop_in:
            self.drop_in = DropInSeats(drop_in, seats, self.attendance, past.freed, now)
        self.schedule = Schedule(self.game.tick_hz, now, self.world.tick + 1)
        self.log = log.bind(match=self.id)
        self.phase = Phase.GATHERING
        self.result = past.result
        self.is_published = False
        """Whether the world, as it is now, is durable and so may be shown."""
        self.broken_limit = ""
        """The setting whose limit ended the match, if one did."""
        self.roster_revision = 0
        self._limits = limits
        self._withholds_grants = start.withholds_grants
        self._inherited = past.last_ticks
        self._wait_until = now + limits.start_wait_s
        """When a match that is gathering or paused plays on regardless."""
        self._gather_until = 0.0
        self._sleep_check = (
            SleepCheck(absence, seats, journal, self.backlog, limits) if absence else None
        )
        self._reviewer: MatchReview | WorldReview
        if self.drop_in is None:
            self._reviewer = MatchReview(self.world, seats, journal, limits, now)
        else:
            self._reviewer = WorldReview(
                self.world, seats, self.attendance, self.drop_in, self._sleep_check, limits, now
            )
        self._attended_at = now
        """The reviewer's `attended_at`, kept here because each tick reads it."""
        self._after_publish: list[Callable[[], None]] = []
        self.follow(start.roster_revision, start.members)
        seats.add_loadouts(start.loadouts)
        if seats.external is not None and self.world.tick == 0:
            seats.external.add_at_start(start.start_events)
        self._enter(Phase.PAUSED if past.paused else Phase.GATHERING, past.speed, now)
        if past.result:
            self.phase = Phase.ENDING

    @property
    def awaits_journal(self) -> bool:
        """Whether the next tick must wait, because the store has not acknowledged the last."""
        return self.journal.writer.pending and self.phase is not _ENDED

    @property
    def is_over(self) -> bool:
        """Whether this worker is done with the match: it has a result, is asleep, or is closed."""
        return self.result is not None or self.phase in (Phase.ASLEEP, Phase.CLOSED)

    def inherits(self, epoch: int, tick: int) -> bool:
        """Whether an earlier owner's ticks, up to this one, are part of the match's history."""
        return tick <= self._inherited.get(epoch, -1)

    def request_pass(self) -> None:
        """Note that something waits for a frame, or to be published.

        An ordinary match sees to that on its next tick, so only `EventMatch` acts on the call.
        """

    def pass_time(self, now: float) -> None:
        """Bring `schedule` up to date before it is read between ticks.

        An ordinary match's always is, so only `EventMatch` acts on the call.
        """

    def follow(self, revision: int, members: Sequence[wire.Member]) -> None:
        """Seat and unseat players as this revision of the room's roster says."""
        self.roster_revision = revision
        if self.drop_in is None:
            self.attendance.follow(members, {})
        else:
            self.drop_in.follow(members)
        if self.absence and any(each.online and not each.bot for each in members):
            self.absence.expect_player()
        self.request_pass()

    def gather_until(self, time: float) -> None:
        """Keep the match gathering until this time, even if every player is here."""
        self._gather_until = time

    def steer(self, request: wire.SetPace, now: float) -> None:
        """Pause, play on, or change speed. A change of speed alone keeps the phase."""
        if request.speed > MAX_SPEED:
            message = f"the speed is from 1 to {MAX_SPEED}, not {request.speed}"
            raise TickwrightError(wire.INVALID_ARGUMENT, message)
        if self.phase not in (Phase.GATHERING, Phase.RUNNING, Phase.PAUSED):
            return
        phase = self.phase
        if (pause := requested_pause(request)) is not None:
            phase = Phase.PAUSED if pause else Phase.RUNNING
        self._change_pace(phase, request.speed or self.schedule.speed, now)
        self.request_pass()

    def step(self, now: float, most_slots: int) -> None:
        """Run the ticks that are due, and give them to the journal."""
        due = self.schedule.take_due(now, most_slots)
        phase = self.phase
        try:
            if phase is _RUNNING:
                self._run(due)
                if self._is_backlog_full() and self.result is None:
                    self._wait_for_backlog(now)
                if now - self._attended_at >= _REVIEW_EVERY_S and self.result is None:
                    self._review(now)
            elif phase is Phase.GATHERING or phase is Phase.PAUSED:
                self._wait(now)
        except (Exception, OverLimit) as error:
            self._fail(error, self.live)

    def checkpoint(self) -> None:
        """Journal the whole state, so that a new owner has no ticks to run again."""
        self.journal.recorder.checkpoint()
        self.request_pass()

    def stand_still(self, until: float, now: float) -> None:
        """Stop at a checkpoint until this time, for an upgrade.

        The new owner then has no ticks to run again, and so does not need the old rules.
        """
        self._gather_until = until
        if self.phase is Phase.RUNNING:
            self._wait_until = now
            self.pass_time(now)
            self._enter(Phase.GATHERING, self.schedule.speed, now)
        self.checkpoint()
        self.request_pass()

    def suspend(self) -> None:
        """Run no more ticks. The next owner checks that it arrives at this checkpoint's state."""
        self.phase = Phase.SUSPENDED
        self.checkpoint()

    def fall_asleep(self) -> None:
        """Run no more ticks, and leave a journal whose open segment is only a checkpoint."""
        self.phase = Phase.ASLEEP
        self.journal.recorder.note(HandoverState(asleep=True))
        self.journal.recorder.open_segment_now()

    def wake_at_ms(self) -> int:
        """Return when a sleeping match must run again, even if nobody has come."""
        assert self.absence
        return self.absence.expires_at_ms

    def commit(self) -> None:
        """Send what the journal has recorded to its store."""
        self.journal.commit()

    def publish(self, now: float) -> None:
        """Send subscribers whatever has become durable, and any change of pace."""
        if self.phase is _CLOSED:
            return
        if self.phase is not _ENDED:
            try:
                self._publish_live(now)
            except (Exception, OverLimit) as error:
                self._fail(error, self.live)
        if self.delayed:
            try:
                self.delayed.advance(now, self.schedule.next_tick - 1)
            except (Exception, OverLimit) as error:
                self._fail(error, self.delayed)
        if self._after_publish and self.is_published:
            self._call_waiters()

    def flush(self, now: float) -> None:
        """Commit and publish, without waiting for the next tick."""
        self.commit()
        self.publish(now)

    def after_publish(self, callback: Callable[[], None]) -> None:
        """Call back once, when the match is next published or closed."""
        self._after_publish.append(callback)
        self.request_pass()

    def end(self, ending: wire.Ending, detail: str = "") -> None:
        """Give the match its result, unless it has one. It is published as a tick is."""
        if self.result or self.phase is Phase.CLOSED:
            return
        if self.drop_in is not None and ending not in _ENDINGS_BY_RULES:
            self._let_everyone_leave()
            if self.result:
                return
        self.result = wire.MatchResult(
            match_id=self.id,
            epoch=self.epoch,
            ending=ending,
            ticks=self.journal.last_tick,
            seats=self.seats.results(self._outcome(ending)),
            detail=detail,
        )
        # In an event-driven match it is usual to be away, even when one wins.
        if ending == wire.ENDING_FINISHED and not self.game.event_driven:
            self.result.absent_seats.extend(self.seats.absent(self.result.ticks))
        self.phase = Phase.ENDING
        self.is_published = False
        self.journal.add_result(self.result)
        self.request_pass()

    def close(
        self, error: TickwrightError, *, discard: bool = False, keep_delayed: bool = False
    ) -> None:
        """Let go of the journal, or `discard` it, and close every subscriber with this error.

        With `keep_delayed`, the delayed spectators are left for the caller to close.
        """
        self.phase = Phase.CLOSED
        self.journal.writer.close(discard=discard)
        for subscriber in self.live.subscribers if keep_delayed else self.attendance.subscribers():
            subscriber.outlet.close(error)
        self._call_waiters()

    def _let_everyone_leave(self) -> None:
        """Run a world's last tick, so that its rules can settle up with each player as usual."""
        self.seats.follow(())
        if self.seats.has_anyone_in_world():
            try:
                self._run(1, is_last=True)
            except (Exception, OverLimit) as error:
                self._fail(error, self.live)

    def _run(self, ticks: int, is_last: bool = False) -> None:
        world = self.world
        schedule = self.schedule
        journal = self.journal
        for _ in range(ticks):
            if world.over or (self._is_backlog_full() and not is_last):
                break
            self._step_world(schedule.next_tick, self.seats.frame(schedule.next_tick))
            schedule.count_tick()
        if world.over:
            self.end(wire.ENDING_FINISHED)
        else:
            journal.recorder.checkpoint_if_affordable()

    def _step_world(self, tick: int, frame: Frame) -> None:
        """Run one tick with its frame, and record it."""
        world = self.world
        journal = self.journal
        self.is_published = False
        try:
            world.step(frame)
            if self.backlog is not None:
                self.backlog.collect(frame.changes)
        except (Exception, OverLimit):
            journal.recorder.record_failed(tick, frame)
            raise
        if self.seats.commands is not None:
            self._answer_commands(self.seats.commands)
        if self.seats.external is not None:
            self._note_injected(self.seats.external)
        if self.drop_in is not None:
            self.drop_in.on_stepped(world.freed_seats)
        journal.add_tick(frame)
        if (change := self.seats.take_handover_change()) is not None:
            journal.recorder.note(change)
        self.live.note_step(frame)

    def _answer_commands(self, commands: CommandQueue) -> None:
        """Journal the replies before their frame, so that no journal has a command but no reply."""
        logs = commands.answer(self.world.tick, self.world.refusals)
        if logs is not None:
            self.journal.recorder.note(logs)

    def _note_injected(self, external: ExternalEvents) -> None:
        """Journal a batch before its frame, so that no journal has its events but not its end."""
        if (change := external.on_stepped(self.world.tick)) is not None:
            self.journal.recorder.note(change)

    def _wait(self, now: float) -> None:
        """While gathering or paused, decide whether to play on."""
        if self.world.over:
            self.end(wire.ENDING_FINISHED)
            return
        self._review(now)
        if self.result or self._is_backlog_full():
            return
        all_here = False
        if self.phase is Phase.GATHERING:
            all_here = all(each.subscriber for each in self.seats.expected())
            if self.seats.external is not None and self.seats.external.may_be_behind:
                all_here = False
            if self._inherited and any(each.subscriber for each in self.seats.humans()):
                self._wait_until = min(self._wait_until, now + REGROUP_S)
        has_waited_enough = all_here or now >= self._wait_until
        if has_waited_enough and now >= self._gather_until:
            self._change_pace(Phase.RUNNING, self.schedule.speed, now)

    def _wait_for_backlog(self, now: float) -> None:
        self.log.warning(
            "the match waits until its backend events are stored", tick=self.world.tick
        )
        self._wait_until = now
        self._enter(Phase.GATHERING, self.schedule.speed, now)

    def _review(self, now: float) -> None:
        """End a match that has outgrown its limits or been left, or put it to sleep."""
        decision = self._reviewer.check(now)
        self._attended_at = self._reviewer.attended_at
        self._obey(decision)

    def _obey(self, decision: Decision) -> None:
        if isinstance(decision, End):
            self.end(decision.ending, decision.detail)
        elif decision is not None and self.phase is Phase.RUNNING:
            self.fall_asleep()

    def _is_backlog_full(self) -> bool:
        return self.backlog is not None and self.backlog.is_full

    def _change_pace(self, phase: Phase, speed: int, now: float) -> None:
        """Enter a phase at a speed, and journal the change so that a new owner keeps it."""
        paused = phase is Phase.PAUSED
        if speed != self.schedule.speed or paused != (self.phase is Phase.PAUSED):
            self.journal.recorder.note(HandoverState(speed=speed, paused=paused))
        self._enter(phase, speed, now)

    def _enter(self, phase: Phase, speed: int, now: float) -> None:
        """Be GATHERING, RUNNING or PAUSED, at this speed."""
        if phase is Phase.PAUSED and self.phase is not Phase.PAUSED:
            self._wait_until = now + MAX_PAUSE_S
        self.phase = phase
        self.schedule.set_pace(speed, phase is not Phase.RUNNING, phase is Phase.GATHERING)

    def _publish_live(self, now: float) -> None:
        durable = self.journal.take_durable()
        self.is_published = durable is not None
        if durable:
            self._send_durable(durable, now)
        elif self.journal.writer.fenced:
            self.phase = Phase.CLOSED
            return
        if self.schedule.take_change() and self.result is None:
            self._send_to_all(encode(self.schedule.message(now)))

    def _send_durable(self, durable: Durable, now: float) -> None:
        for newcomer in self.seats.take_newcomers():
            self._send_to_all(encode(newcomer))
        if self.seats.commands is not None:
            self.seats.commands.publish(durable.last_tick)
        if self.delayed:
            self.delayed.withhold(durable, now)
        self.live.publish(durable)
        if self.backlog is not None and not self.journal.unprotected:
            self.backlog.note_durable()
        if durable.result:
            self.phase = Phase.ENDED
        elif self.drop_in is not None:
            self.drop_in.on_published()

    def _send_to_all(self, frames: bytes) -> None:
        for subscriber in self.attendance.subscribers():
            subscriber.outlet.send(frames)

    def _call_waiters(self) -> None:
        waiters = self._after_publish
        self._after_publish = []
        for callback in waiters:
            callback()

    def _outcome(self, ending: wire.Ending) -> Outcome | None:
        """Ask the rules for the outcome. A match that is cut short has scores, and no winner."""
        if ending == wire.ENDING_FINISHED:
            return final_outcome(self.world, with_grants=not self._withholds_grants)
        if ending == wire.ENDING_GAME_ERROR:  # That world stopped in mid-tick.
            return None
        try:
            so_far = outcome_so_far(self.world)
        except OverLimit as error:
            self.broken_limit = error.setting
            so_far = None
        if so_far:
            return Outcome(scores=so_far.scores)
        self.log.warning("the game's result raised before the end, so there are no scores")
        return None

    def _fail(self, error: BaseException, broadcast: Broadcast) -> None:
        """End the match, because the rules raised in this broadcast's world."""
        if isinstance(error, OverLimit):
            self.broken_limit = error.setting
        self.log.exception("the game's rules failed", tick=self.world.tick)
        broadcast.note_broken_world()
        self.end(wire.ENDING_GAME_ERROR, f"tick {self.world.tick}: {error!r}"[:500])
