"""One running match. It has no sockets and no clock: the worker passes `now`."""

from collections.abc import Callable
from dataclasses import dataclass

import structlog

from tickwright.battle.broadcast import Broadcast, DelayedBroadcast
from tickwright.battle.seats import Player, Seats, joining
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.protocol.pb.journal_pb2 import JournalHeader
from tickwright.protocol.tickets import SPECTATOR, Admission
from tickwright.sim import Game, Outcome, Setup, World
from tickwright.sync.messages import setup_message
from tickwright.sync.recorder import HASH_EVERY_TICKS, Recorder, seat_results
from tickwright.sync.schedule import MAX_SPEED, Schedule
from tickwright.sync.subscriber import Outlet, Subscriber

log = structlog.get_logger()

SEE_ALL_DELAY_S = 30
"""Spectators this far behind see what is hidden; nearer to live they see only what is public."""
MAX_PAUSE_S = 300
_ATTENDANCE_EVERY_S = 0.5


@dataclass(frozen=True, kw_only=True)
class MatchLimits:
    hash_every: int = HASH_EVERY_TICKS
    start_wait_s: float = 10
    abandon_after_s: float = 60
    max_spectators: int = 64


class Match:
    def __init__(
        self,
        game: Game,
        start: StartMatch,
        limits: MatchLimits,
        append: Callable[[bytes], None],
        now: float,
        wall_ms: int,
    ) -> None:
        settings = start.settings
        self.id, self.epoch, self.game = start.match_id, start.epoch, game
        self.schedule = Schedule(game.tick_hz, now)
        self.result: wire.MatchResult | None = None
        self.log = log.bind(match=self.id)
        roster = [joining(each) for each in sorted(start.members, key=lambda each: each.seat)]
        setup = Setup(
            seats=settings.seats, roster=roster, seed=start.seed, options=dict(settings.options)
        )
        self.world = World(game, setup)
        # A framesync room has no secrets: anyone in it may take the frame feed.
        delay_s = settings.spectator_delay_s
        see_all = settings.mode == wire.MODE_FRAMESYNC or delay_s >= SEE_ALL_DELAY_S
        self.live = Broadcast(self.world, spectators_see_all=see_all)
        self.live.open_seats()
        self._delayed = None
        if settings.spectators and delay_s:
            self._delayed = DelayedBroadcast(
                World(game, setup), delay_s, spectators_see_all=see_all
            )
        self.seats = Seats(self.live.scene, start.members)
        header = JournalHeader(
            match_id=self.id,
            epoch=self.epoch,
            mode=settings.mode,
            members=start.members,
            started_at_ms=wall_ms,
        )
        self._recorder = Recorder(self.world, header, append, limits.hash_every)
        self._settings = settings
        self._limits = limits
        self._spectators: dict[str, Subscriber] = {}
        self._started = False
        self._resumes_at = now + limits.start_wait_s
        self._attended_at = now
        self._commit()

    @property
    def watched(self) -> bool:
        """Whether delayed spectators have yet to see the end."""
        return bool(self._delayed and self._delayed.feed_of and not self._delayed.result)

    def subscribers(self) -> list[Subscriber]:
        return [*self.live.feed_of, *(self._delayed.feed_of if self._delayed else ())]

    def broadcast_for(self, subscriber: Subscriber) -> Broadcast:
        return self._delayed if self._delayed and subscriber.seat == SPECTATOR else self.live

    def connect(
        self, admission: Admission, join: wire.JoinMatch, outlet: Outlet, ticket: str, now: float
    ) -> tuple[Subscriber, Subscriber | None]:
        """Put a connection on a feed. Also returns the one that it replaces, if any."""
        self._check_feed(join)
        player = self._player_for(admission)
        replaced = player.subscriber if player else self._spectators.get(admission.user_id)
        if replaced:
            self.disconnect(replaced)
        inbox = player.inbox if player else None
        subscriber = Subscriber(outlet, admission.user_id, admission.seat, inbox)
        if player:
            player.subscriber = subscriber
            player.inbox.reconnect(rewinds=join.feed != wire.FEED_FRAME)
        else:
            self._spectators[admission.user_id] = subscriber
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
        )
        greeting = [joined, *(inbox.refusals if inbox else ()), self.schedule.message(now)]
        outlet.send(b"".join(map(encode, greeting)))
        broadcast = self.broadcast_for(subscriber)
        in_world = player is None or self.seats.in_world(player)
        broadcast.subscribe(subscriber, join, resuming=join.epoch == self.epoch, in_world=in_world)
        broadcast.publish()
        if broadcast.result:
            outlet.send(encode(broadcast.result))
        return subscriber, replaced

    def disconnect(self, subscriber: Subscriber) -> None:
        self.broadcast_for(subscriber).unsubscribe(subscriber)
        if self._spectators.get(subscriber.user_id) is subscriber:
            del self._spectators[subscriber.user_id]
        elif (player := self.seats.find(subscriber.user_id)) and player.subscriber is subscriber:
            player.subscriber = None

    def unseat(self, user_id: str) -> Subscriber | None:
        """Take a player out for good. Returns their subscriber, if they were connected."""
        player = self.seats.find(user_id)
        if player is None:
            return None
        if subscriber := player.subscriber:
            self.disconnect(subscriber)
        self.seats.remove(player)
        return subscriber

    def set_pace(self, subscriber: Subscriber, request: wire.SetPace, now: float) -> None:
        if not self._settings.pace_control or subscriber.seat == SPECTATOR:
            raise TickwrightError(wire.NOT_ALLOWED, "you may not pause this match or set its speed")
        if request.speed > MAX_SPEED:
            message = f"the speed is from 1 to {MAX_SPEED}, not {request.speed}"
            raise TickwrightError(wire.INVALID_ARGUMENT, message)
        if request.paused and not (self._started and self.schedule.paused):
            self._resumes_at = now + MAX_PAUSE_S
        self._started = True
        self.schedule.set_pace(request.speed or self.schedule.speed, request.paused)

    def advance(self, now: float) -> None:
        """Run the ticks that are due, journal them, and only then tell anyone."""
        ticks = self.schedule.take_due(now)
        try:
            if self.result is None:
                self._run(ticks, now)
            if self._delayed:
                self._delayed.advance(now)
        except Exception as error:
            self.log.exception("the game's rules failed", tick=self.world.tick)
            self.end(wire.ENDING_GAME_ERROR, f"tick {self.world.tick}: {error!r}"[:500])
            if self._delayed and self.result:
                self._delayed.finish(self.result)

    def end(self, ending: wire.Ending, detail: str = "") -> None:
        if self.result:
            return
        outcome = self.world.outcome() if ending == wire.ENDING_FINISHED else Outcome()
        self.result = wire.MatchResult(
            match_id=self.id,
            epoch=self.epoch,
            ending=ending,
            ticks=self.schedule.next_tick - 1,
            seats=seat_results(outcome, list(self.seats.last_members.values())),
            detail=detail,
        )
        self._recorder.record_result(self.result)
        self._commit()
        self.live.finish(self.result)
        if self._delayed:
            self._delayed.finish_when_shown(self.result)

    def _run(self, ticks: int, now: float) -> None:
        world, schedule = self.world, self.schedule
        for _ in range(ticks):
            if world.over:
                break
            frame = self.seats.frame(schedule.next_tick)
            try:
                world.step(frame)
            except Exception:
                self._recorder.record_failed(schedule.next_tick, frame)
                raise
            schedule.next_tick += 1
            recorded = self._recorder.record(frame)
            self.live.record(frame, recorded)
            if self._delayed:
                self._delayed.withhold(frame, recorded, now)
        if world.over:
            self.end(wire.ENDING_FINISHED)
            return
        self._commit()
        self.live.publish()
        if schedule.paused or now - self._attended_at >= _ATTENDANCE_EVERY_S:
            self._mind_attendance(now)
        if schedule.changed:
            schedule.changed = False
            pace = encode(schedule.message(now))
            for subscriber in self.subscribers():
                subscriber.outlet.send(pace)

    def _mind_attendance(self, now: float) -> None:
        humans = self.seats.humans()
        if any(each.subscriber for each in humans):
            self._attended_at = now
        elif not humans or now - self._attended_at > self._limits.abandon_after_s:
            self.end(wire.ENDING_ABANDONED, "no player was connected")
        if self.schedule.paused:
            all_here = not self._started and all(each.subscriber for each in humans)
            if all_here or now >= self._resumes_at:
                self._started = True
                self.schedule.set_pace(self.schedule.speed, False)

    def _commit(self) -> None:
        had_failed = self._recorder.failure is not None
        self._recorder.commit()
        if (failure := self._recorder.failure) and not had_failed:
            self.log.error("the journal cannot be written; playing on", error=str(failure))
        elif had_failed and not failure:
            self.log.info("the journal is being written again")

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

    def _player_for(self, admission: Admission) -> Player | None:
        player = self.seats.find(admission.user_id)
        if admission.seat != SPECTATOR:
            if player is None or player.member.seat != admission.seat:
                raise TickwrightError(wire.BAD_TICKET, "that seat is no longer yours")
        elif player:
            raise TickwrightError(wire.NOT_ALLOWED, "you cannot spectate your own match")
        elif len({*self._spectators, admission.user_id}) > self._limits.max_spectators:
            raise TickwrightError(wire.ROOM_FULL, "the match has no place for another spectator")
        return player
