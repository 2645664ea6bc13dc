"""One running match. It has no sockets and no clock: the worker passes `now`."""

from collections import deque
from collections.abc import Iterator, Sequence

import structlog

from tickwright.battle.broadcast import Broadcast, DelayedBroadcast
from tickwright.battle.limits import MatchLimits, OverLimit
from tickwright.battle.seats import Player, Seats
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.protocol.pb.journal_pb2 import Custody, JournalHeader
from tickwright.protocol.tickets import SPECTATOR, Admission
from tickwright.sim import Outcome, World
from tickwright.store.journals import JournalWriter
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import frame_from, setup_message, team_names
from tickwright.sync.recorder import Recorded, Recorder
from tickwright.sync.saved_match import SavedMatch
from tickwright.sync.schedule import MAX_SPEED, Schedule
from tickwright.sync.standings import outcome_so_far
from tickwright.sync.subscriber import Outlet, Subscriber

log = structlog.get_logger()

SEE_ALL_DELAY_S = 30
"""Spectators this far behind see what is hidden; nearer to live they see only what is public."""
MAX_PAUSE_S = 300
REGROUP_S = 2.0
"""How long a resumed match waits for the rest, once one player is back."""
_ATTENDANCE_EVERY_S = 0.5


class Match:
    _recorder: Recorder
    seats: Seats

    def __init__(
        self,
        worlds: Sequence[World],
        start: StartMatch,
        limits: MatchLimits,
        journal: JournalWriter,
        now: float,
    ) -> None:
        """Then call `begin` or, for a match that was saved in its journal, run `resume`.

        The worlds are new. A second one is for delayed spectators.
        """
        settings, self.world, game = start.settings, worlds[0], worlds[0].game
        self.id, self.epoch, self.game = start.match_id, start.epoch, game
        self.journal = journal
        self.schedule = Schedule(game.tick_hz, now)
        self.result: wire.MatchResult | None = None
        self.broken_limit = ""
        """The setting whose limit ended the match, if one did."""
        self.roster_revision = 0
        self.not_before = 0.0
        """Until then it goes on gathering, even with all its players here."""
        self.log = log.bind(match=self.id)
        # A framesync room has no secrets: anyone in it may take the frame feed.
        delay_s = settings.spectator_delay_s
        see_all = settings.mode == wire.MODE_FRAMESYNC or delay_s >= SEE_ALL_DELAY_S
        self.spectators_see_all = see_all
        self.live = Broadcast(self.world, spectators_see_all=see_all)
        self._delayed = None
        if len(worlds) > 1:
            self._delayed = DelayedBroadcast(worlds[1], delay_s, spectators_see_all=see_all)
        self._start = start
        self._settings = settings
        self._limits = limits
        self._spectators: dict[str, Subscriber] = {}
        self._evicted: deque[str] = deque(maxlen=1024)
        self._inherited: dict[int, int] = {}
        self._resumes_at = now + limits.start_wait_s
        self._attended_at = now
        self._unprotected = False

    def begin(self, wall_ms: int) -> None:
        start = self._start
        self._check_size(self._limits, 0)
        self.live.open_seats(member.seat for member in start.members)
        self.seats = Seats(self.live.scene, start.members, self._limits.inputs)
        header = JournalHeader(
            match_id=self.id,
            epoch=self.epoch,
            mode=self._settings.mode,
            members=start.members,
            started_at_ms=wall_ms,
        )
        self._recorder = Recorder(self.world, header, self.journal.append, self._limits.hash_every)
        self._recorder.note(Custody(epoch=self.epoch))
        self.roster_revision = start.roster_revision
        self.commit()

    def resume(self, saved: SavedMatch, now: float) -> Iterator[None]:
        """Restore the last checkpoint and run the ticks after it, yielding between them."""
        world, live, delayed, custody = self.world, self.live, self._delayed, saved.custody
        if saved.checkpoint.tick:  # A new world is already at tick 0, with its first events.
            snapshot = world.parse_snapshot(saved.checkpoint.state, saved.checkpoint.tick)
            for each in (live, delayed) if delayed else (live,):
                each.world.restore(snapshot)
        live.open_seats(custody.members)
        for message in saved.frames:
            frame = frame_from(message, world)
            world.step(frame)
            if not saved.agrees_with(world, message):
                raise JournalError(f"this build's rules differ from the journal's at {world.tick}")
            recorded = Recorded(encode(message), None, None)
            live.record(frame, recorded)
            if delayed:
                delayed.withhold(frame, recorded, now)
            yield
        self.seats = Seats(live.scene, [], self._limits.inputs)
        self.seats.restore(custody)
        self.journal.rewind(saved.size)
        append, hash_every = self.journal.append, self._limits.hash_every
        self._recorder = Recorder(world, saved.header, append, hash_every, continuing=True)
        self._recorder.custody, self._recorder.written = custody, saved.size
        self._inherited = saved.last_ticks
        self.schedule.next_tick = world.tick + 1
        self.schedule.speed = custody.speed or 1
        if custody.paused:
            self.steer(wire.SetPace(paused=True), now)
        self.follow(self._start.roster_revision, self._start.members)
        if saved.result:
            self.result, saved.result.epoch = saved.result, self.epoch
        else:
            self._recorder.note(Custody(epoch=self.epoch))
        self.commit()

    @property
    def unprotected(self) -> bool:
        return bool(self._recorder.failure or self.journal.failure or self.journal.lost)

    @property
    def watched(self) -> bool:
        """Whether delayed spectators have yet to see the end."""
        return bool(self._delayed and self._delayed.feed_of and not self._delayed.result)

    @property
    def delays_spectators(self) -> bool:
        return self._delayed is not None

    def inherits(self, epoch: int, tick: int) -> bool:
        """Whether an earlier owner's ticks, up to this one, are part of the match's history."""
        return tick <= self._inherited.get(epoch, -1)

    def subscribers(self) -> list[Subscriber]:
        return [*self.live.feed_of, *(self._delayed.feed_of if self._delayed else ())]

    def broadcast_for(self, subscriber: Subscriber) -> Broadcast:
        return self._delayed if self._delayed and subscriber.seat == SPECTATOR else self.live

    def connect(
        self, admission: Admission, join: wire.JoinMatch, outlet: Outlet, ticket: str, now: float
    ) -> tuple[Subscriber, Subscriber | None]:
        """Put a connection on a feed. Also returns the one that it replaces, if any."""
        self._check_feed(join)
        player = self.admit(admission)
        replaced = self.attendant(admission.user_id)
        if replaced:
            self.disconnect(replaced)
        inbox = player.inbox if player else None
        subscriber = Subscriber(outlet, admission.user_id, admission.seat, inbox)
        self.attend(subscriber, player, now)
        if player:
            player.inbox.reconnect(rewinds=join.feed != wire.FEED_FRAME)
        joined = wire.MatchJoined(
            match_id=self.id,
            epoch=self.epoch,
            seat=admission.seat,
            tick_hz=self.game.tick_hz,
            setup=setup_message(self.world, with_seed=join.feed == wire.FEED_FRAME),
            schema=self.live.scene.schema.to_message(),
            content_json=self.game.content_json,
            last_input=inbox.received if inbox else 0,
            resume_ticket=ticket,
            game=self.game.name,
            members=self.seats.last_members.values(),
            mode=self._settings.mode,
            occupants=self.seats.occupants,
            team_names=team_names(self.game),
        )
        greeting = [joined, *(inbox.refusals if inbox else ()), self.schedule.message(now)]
        outlet.send(b"".join(map(encode, greeting)))
        broadcast = self.broadcast_for(subscriber)
        in_world = player is None or self.seats.in_world(player)
        broadcast.subscribe(
            subscriber,
            join,
            resuming=join.epoch == self.epoch,
            in_world=in_world,
            inherited=self.inherits(join.epoch, join.last_tick),
        )
        broadcast.publish()
        if broadcast.result:
            outlet.send(encode(broadcast.result))
        return subscriber, replaced

    def attendant(self, user_id: str) -> Subscriber | None:
        player = self.seats.find(user_id)
        return player.subscriber if player else self._spectators.get(user_id)

    def attend(self, subscriber: Subscriber, player: Player | None, now: float) -> None:
        """A player or a spectator counts as connected, on a feed or not, until `disconnect`."""
        if player is None:
            self._spectators[subscriber.user_id] = subscriber
            return
        player.subscriber = subscriber
        if self.schedule.gathering and self._inherited:
            self._resumes_at = min(self._resumes_at, now + REGROUP_S)

    def disconnect(self, subscriber: Subscriber) -> None:
        self.broadcast_for(subscriber).unsubscribe(subscriber)
        if self._spectators.get(subscriber.user_id) is subscriber:
            del self._spectators[subscriber.user_id]
        elif (player := self.seats.find(subscriber.user_id)) and player.subscriber is subscriber:
            player.subscriber = None

    def evict(self, user_id: str) -> None:
        """Remove a spectator for good, since the ticket to resume with would outlast a ban."""
        if subscriber := self._spectators.get(user_id):
            self._evicted.append(user_id)
            self.disconnect(subscriber)
            subscriber.outlet.close(TickwrightError(wire.KICKED, "an operator removed you"))

    def follow(self, revision: int, members: Sequence[wire.Member]) -> None:
        """Seat and unseat players as the room's roster says."""
        self.roster_revision = revision
        for player in self.seats.follow(members):
            if subscriber := player.subscriber:
                self.live.unsubscribe(subscriber)
                gone = TickwrightError(wire.NOT_IN_ROOM, "you are no longer in the room")
                subscriber.outlet.close(gone)

    def set_pace(self, subscriber: Subscriber, request: wire.SetPace, now: float) -> None:
        if not self._settings.pace_control or subscriber.seat == SPECTATOR:
            raise TickwrightError(wire.NOT_ALLOWED, "you may not pause this match or set its speed")
        self.steer(request, now)

    def steer(self, request: wire.SetPace, now: float) -> None:
        if request.speed > MAX_SPEED:
            message = f"the speed is from 1 to {MAX_SPEED}, not {request.speed}"
            raise TickwrightError(wire.INVALID_ARGUMENT, message)
        if request.paused and (self.schedule.gathering or not self.schedule.paused):
            self._resumes_at = now + MAX_PAUSE_S
        self.schedule.set_pace(request.speed or self.schedule.speed, request.paused)

    def checkpoint(self) -> None:
        self._recorder.checkpoint()

    def step(self, now: float, most: int) -> None:
        """Run ticks that are due. Then `store` them, and only then `tell` anyone."""
        ticks = self.schedule.take_due(now, most)
        if self.result is None:
            try:
                self._run(ticks, now)
            except (Exception, OverLimit) as error:
                self._fail(error)

    def tell(self, now: float) -> None:
        self.publish()
        schedule = self.schedule
        if schedule.changed and self.result is None:
            schedule.changed = False
            pace = encode(schedule.message(now))
            for subscriber in self.subscribers():
                subscriber.outlet.send(pace)
        if self._delayed:
            try:
                self._delayed.advance(now)
            except (Exception, OverLimit) as error:
                self._fail(error)

    def end(self, ending: wire.Ending, detail: str = "") -> None:
        if self.result:
            return
        self.result = wire.MatchResult(
            match_id=self.id,
            epoch=self.epoch,
            ending=ending,
            ticks=self.schedule.next_tick - 1,
            seats=self.seats.results(self._outcome(ending)),
            detail=detail,
        )
        self._recorder.record_result(self.result)
        self.commit()

    def commit(self) -> None:
        """Write what is spooled. Once the journal has it, or plainly cannot, tell the players."""
        self.store()
        self.publish()

    def store(self) -> None:
        journal, recorder = self.journal, self._recorder
        if journal.lost:
            journal.lost = False
            self.log.warning("the store lost the journal; its replay will begin here")
            recorder.begin_again()
            if self.result:
                recorder.record_result(self.result)
        recorder.commit()
        if (failure := recorder.failure) and not self._unprotected:
            self.log.error("the journal cannot be written; playing on", error=str(failure))
        elif self._unprotected and not failure:
            self.log.info("the journal is being written again")
        self._unprotected = failure is not None

    def publish(self) -> None:
        live = self.live
        live.held = self.journal.pending or self.journal.fenced
        if live.held or live.result:
            return
        for newcomer in self.seats.take_newcomers():
            for subscriber in self.subscribers():
                subscriber.outlet.send(encode(newcomer))
        if self.result is None:
            try:
                live.publish()
            except Exception as error:
                self._fail(error)
            return
        live.finish(self.result)
        if self._delayed:
            self._delayed.finish_when_shown(self.result)

    def _outcome(self, ending: wire.Ending) -> Outcome | None:
        """A match that is cut short has its scores so far, and no winner."""
        if ending == wire.ENDING_FINISHED:
            return self.world.outcome()
        if ending == wire.ENDING_GAME_ERROR:  # That world stopped in mid-tick.
            return None
        if so_far := outcome_so_far(self.world):
            return Outcome(scores=so_far.scores)
        self.log.warning("the game's result raised before the end, so there are no scores")
        return None

    def _check_size(self, limits: MatchLimits, journal_bytes: int) -> None:
        if (rows := sum(map(len, self.world.tables))) > limits.max_entities:
            raise OverLimit(
                "max_entities", f"the world has {rows} rows, over {limits.max_entities}"
            )
        if journal_bytes > (most := limits.max_match_megabytes) << 20:
            raise OverLimit("max_match_megabytes", f"the journal is over {most} MB")

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, OverLimit):
            self.broken_limit = error.setting
        self.log.exception("the game's rules failed", tick=self.world.tick)
        self.end(wire.ENDING_GAME_ERROR, f"tick {self.world.tick}: {error!r}"[:500])
        if self._delayed and self.result:
            self._delayed.finish(self.result)

    def _run(self, ticks: int, now: float) -> None:
        world, schedule, seats = self.world, self.schedule, self.seats
        for _ in range(ticks):
            if world.over:
                break
            frame = seats.frame(schedule.next_tick)
            try:
                world.step(frame)
            except (Exception, OverLimit):
                self._recorder.record_failed(schedule.next_tick, frame)
                raise
            schedule.next_tick += 1
            recorded = self._recorder.record(frame)
            if seats.news is not None:
                self._recorder.note(seats.news)
                seats.news = None
            self.live.record(frame, recorded)
            if self._delayed:
                self._delayed.withhold(frame, recorded, now)
        if world.over:
            self.end(wire.ENDING_FINISHED)
            return
        if world.tick >= self._recorder.spare_checkpoint_at:
            self._recorder.checkpoint()
        if schedule.paused or now - self._attended_at >= _ATTENDANCE_EVERY_S:
            self._check_size(self._limits, self._recorder.written)
            self._mind_attendance(now)
            if self.result:
                return
        if schedule.changed:
            paused = schedule.paused and not self.schedule.gathering
            self._recorder.note(Custody(speed=schedule.speed, paused=paused))

    def _mind_attendance(self, now: float) -> None:
        humans = self.seats.humans()
        if any(each.subscriber for each in humans):
            self._attended_at = now
        elif not humans or now - self._attended_at > self._limits.abandon_after_s:
            self.end(wire.ENDING_ABANDONED, "no player was connected")
        if self.schedule.paused:
            all_here = self.schedule.gathering and all(
                each.subscriber for each in self.seats.expected()
            )
            if (all_here or now >= self._resumes_at) and now >= self.not_before:
                self.schedule.set_pace(self.schedule.speed, False)

    def _check_feed(self, join: wire.JoinMatch) -> None:
        frames = join.feed == wire.FEED_FRAME
        if frames and self._settings.mode != wire.MODE_FRAMESYNC:
            raise TickwrightError(wire.FEED_UNAVAILABLE, "a statesync room has no frame feed")
        if (frames or join.rules_hash) and join.rules_hash != self.game.rules_hash:
            raise TickwrightError(
                wire.RULES_MISMATCH,
                f"your rules hash is {join.rules_hash or 'missing'}, "
                f"but the match's is {self.game.rules_hash}",
            )

    def admit(self, admission: Admission) -> Player | None:
        """The ticket's player, or None for a spectator. Raises if it no longer holds."""
        if admission.seat == SPECTATOR and admission.user_id in self._evicted:
            raise TickwrightError(wire.KICKED, "an operator removed you")
        player = self.seats.find(admission.user_id)
        if admission.seat != SPECTATOR:
            if player is None or player.member.seat != admission.seat:
                raise TickwrightError(wire.BAD_TICKET, "that seat is no longer yours")
        elif player:
            raise TickwrightError(wire.NOT_ALLOWED, "you cannot spectate your own match")
        elif len({*self._spectators, admission.user_id}) > self._limits.max_spectators:
            raise TickwrightError(wire.ROOM_FULL, "the match has no place for another spectator")
        return player
