"""The client's half of the frame feed: lockstep, or prediction with rollback.

The confirmed world only ever takes the server's frames, so only it is hashed. The predicted world
runs ahead on guesses, and is copied afresh from the confirmed one when a guess proves wrong.
"""

from collections import Counter, deque
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Audience, Event, Frame, Game, Setup, SnapshotError, View, World
from tickwright.sim.row_access import cells_of
from tickwright.sync.audience import NONE
from tickwright.sync.desync import MAX_ERROR_CHARS, upload_limit
from tickwright.sync.follower import Certainty, Follower, Notice, Stats
from tickwright.sync.frame_drawing import FrameDrawing
from tickwright.sync.messages import frame_from
from tickwright.sync.outbox import Outbox
from tickwright.sync.replicated_world import ReplicatedWorld

MAX_PREDICTION = 30
_CATCH_UP_TICKS = 64
_MAX_UNAPPLIED = 2048
_STEPS_BETWEEN_SHRINKING = 15

# Within a tick an event is known by its type, its values and how many like it came before.
_EventId = tuple[type, tuple[int, ...], int]


class _InputDelay:
    """The ticks of input delay. It grows at once when needed, and then shrinks by halves."""

    def __init__(self) -> None:
        self.ticks = 0
        self._most_needed = 0
        self._steps = 0

    def cover(self, needed: int) -> int:
        self._most_needed = max(self._most_needed, needed)
        self.ticks = max(self.ticks, needed)
        self._steps += 1
        if self._steps == _STEPS_BETWEEN_SHRINKING:
            self.ticks = (self.ticks + self._most_needed) // 2
            self._most_needed = self._steps = 0
        return self.ticks


class FrameFollower(Follower):
    """Runs the game's rules on the server's frames, and predicts ahead of them."""

    def __init__(
        self, game: Game, setup: Setup, seat: int, outbox: Outbox, stats: Stats, max_prediction: int
    ) -> None:
        super().__init__(outbox, stats)
        self.confirmed = World(game, setup)
        self._predicted = World(game, setup) if max_prediction and seat != NONE else None
        self._replicated = {
            each: ReplicatedWorld(each) for each in (self.confirmed, self._predicted) if each
        }
        self._seat = seat
        self._max_prediction = max_prediction
        self._delay = _InputDelay()
        self._speed = 1
        self._paused = False
        self._drawing: FrameDrawing | None = None
        """What makes the interpolated view. It is made on demand, since most bots never draw."""
        self._unapplied: deque[tuple[wire.Frame, int]] = deque()
        self._guesses: dict[int, Frame] = {}
        self._shown_events: dict[int, dict[_EventId, Event]] = {}
        self._mispredicted = True
        self._awaiting_resync = False
        self._halted = False
        self._agreed_bytes = 0

    @property
    def view(self) -> World:
        """The predicted world, or the confirmed one while there is no good prediction."""
        return self.confirmed if self._mispredicted or not self._predicted else self._predicted

    @property
    def applied_tick(self) -> int:
        """The last tick that the confirmed world has run."""
        return self.received_tick - len(self._unapplied)

    @property
    def predicted_tick(self) -> int | None:
        """The tick of the world that is shown, or None in lockstep and for a spectator."""
        return self.view.tick if self._predicted else None

    def interpolated(self, now: float) -> View:
        """A copy of the world that glides between ticks, or the world itself in a pause."""
        if self._paused:
            return self.view
        self._drawing = self._drawing or FrameDrawing(self.view, self._speed)
        return self._drawing.view_at(now)

    def resume_point(self, join: wire.JoinMatch) -> None:
        """Fill in the last tick, and ask for a checkpoint if the world has desynced."""
        super().resume_point(join)
        if self._awaiting_resync:  # The request may have been lost with the connection.
            join.epoch = 0

    def set_pace(self, speed: int, paused: bool) -> None:
        """Note the new pace, and work the input delay out afresh."""
        self._speed = speed
        self._delay = _InputDelay()
        self._paused = paused
        if paused:
            self._drawing = None
        elif self._drawing:
            self._drawing.set_speed(speed)

    def receive(self, message: Any, acknowledged: int, now: float) -> None:
        """Queue the next frame, or restore a checkpoint. Raises OUT_OF_TURN for anything else."""
        if isinstance(message, wire.Checkpoint):
            self._restore(message, acknowledged)
        elif isinstance(message, wire.Frame) and self._is_next(message.tick):
            self._unapplied.append((message, acknowledged))
            if len(self._unapplied) > _MAX_UNAPPLIED:
                self._apply_next()
        else:
            what = f"{type(message).__name__} {message.tick}"
            raise TickwrightError(wire.OUT_OF_TURN, f"{what} cannot follow {self.received_tick}")
        self.received_tick = message.tick

    def confirm(self) -> None:
        """Run every frame that has come, and drop the prediction."""
        while self._unapplied:
            self._apply_next()
        self._mispredicted = True
        self._guesses.clear()
        if self.confirmed.over:
            self._undo_events_through(max(self._shown_events, default=0))

    def advance(self, local_tick: int) -> None:
        """Run the frames that have come, and then predict up to `local_tick` less any delay."""
        if self._seat == NONE:
            target = self.received_tick
        else:
            uncovered = local_tick - self.received_tick - self._max_prediction
            # With full prediction only a stall is uncovered, and that should leave no delay behind.
            full = self._max_prediction == MAX_PREDICTION
            self._stats.input_delay = max(uncovered, 0) if full else self._delay.cover(uncovered)
            target = local_tick - self._stats.input_delay
        ahead = max(self._guesses, default=0)
        for _ in range(_CATCH_UP_TICKS * self._speed):
            if self._unapplied and (self._predicted or self._unapplied[0][0].tick <= target):
                self._apply_next()
            else:
                break
        if self._predicted and not (self._unapplied or self._halted):
            self._predict(self._predicted, target, ahead)

    def begin_drawing_tick(self, due_at: float, now: float) -> None:
        """Start gliding towards the newest tick, if anything draws."""
        if self._drawing:
            self._drawing.begin_tick(self.view, self.confirmed.tick, due_at, now)

    def _is_next(self, tick: int) -> bool:
        """Whether this tick follows the last one received. None does until the first checkpoint."""
        return self.received_tick >= 0 and tick == self.received_tick + 1

    def _restore(self, checkpoint: wire.Checkpoint, acknowledged: int) -> None:
        self.confirm()
        if 0 <= self.received_tick < checkpoint.tick:
            self._stats.event_gaps += 1
        if self.received_tick < 0 and checkpoint.tick == 0:
            self._show_events(self.confirmed, confirmed=True)  # Those raised during setup.
        try:
            self.confirmed.restore(self.confirmed.parse_snapshot(checkpoint.state, checkpoint.tick))
        except SnapshotError as error:
            raise TickwrightError(wire.MALFORMED, f"the checkpoint is bad: {error}") from None
        self._outbox.acknowledge(acknowledged)
        if self._drawing:
            self._drawing.note_checkpoint(checkpoint.tick)
        self._awaiting_resync = False
        self._halted = False
        self._agreed_bytes = len(checkpoint.state)
        # Whether these happened can no longer be known, so they stand.
        self._shown_events = {t: e for t, e in self._shown_events.items() if t > checkpoint.tick}

    def _apply_next(self) -> None:
        message, acknowledged = self._unapplied.popleft()
        world = self.confirmed
        frame = frame_from(message, world)
        self._outbox.acknowledge(acknowledged)
        self._mispredicted |= self._guesses.pop(message.tick, None) != frame
        if self._halted:
            return
        try:
            world.step(frame)
        except Exception as error:  # The server ran this tick, so the worlds must differ.
            self._halted = True
            self._mispredicted = True
            self._stats.event_gaps += 1
            self._report_desync(repr(error)[:MAX_ERROR_CHARS])
            return
        if self._drawing:
            self._drawing.note_step(world)
        self._show_events(world, confirmed=True)
        if self.observer:
            self.observer(world)
        if message.HasField("hash") and not self._awaiting_resync:
            self._stats.hash_checks += 1
            snapshot = world.snapshot()
            if snapshot.hash() == message.hash:
                self._agreed_bytes = sum(map(len, snapshot.tables))
            else:
                self._report_desync("")

    def _report_desync(self, error: str) -> None:
        if not self._awaiting_resync:
            self._stats.desyncs += 1
            self._awaiting_resync = True
            state = self.confirmed.snapshot().to_bytes()
            state = state if len(state) <= upload_limit(self._agreed_bytes) else b""
            self.replies.append(wire.Desync(tick=self.confirmed.tick, state=state, error=error))

    def _predict(self, world: World, target: int, was_ahead_to: int) -> None:
        if self._mispredicted:
            world.restore(self.confirmed.snapshot())
            self._outbox.replan(cells_of(world[world.game.input][self._seat])[2:])
            self._guesses.clear()
            self._mispredicted = False
            if was_ahead_to > world.tick:
                self._stats.rollbacks += 1
                self._stats.rollback_depth = was_ahead_to - world.tick
        while world.tick < target and not world.over:
            entry = self._outbox.plan.take(world.tick + 1)
            guess = Frame(((self._seat, *entry),)) if entry else Frame()
            try:
                world.step(guess)
            except Exception:
                # A guess may lead where the match never goes. If it does go there, the server says.
                self._mispredicted = True
                return
            self._guesses[world.tick] = guess
            if self._drawing:
                self._drawing.note_step(world)
            self._show_events(world, confirmed=False)

    def _show_events(self, world: World, *, confirmed: bool) -> None:
        if not world.announced and not (confirmed and self._shown_events):
            return
        shown = self._shown_events.setdefault(world.tick, {})
        alike: Counter[tuple[type, tuple[int, ...]]] = Counter()
        for event in filter(lambda each: self._may_hear(world, each), world.announced):
            likeness = (type(event), tuple(cells_of(event)))
            alike[likeness] += 1
            key = (*likeness, alike[likeness])
            if key not in shown:
                shown[key] = event
                self.notices.append(Notice(Certainty.EARLY, event))
            if confirmed:
                self.notices.append(Notice(Certainty.CONFIRMED, shown.pop(key)))
        if confirmed:
            self._undo_events_through(world.tick)

    def _undo_events_through(self, tick: int) -> None:
        for each in [each for each in self._shown_events if each <= tick]:
            self.notices += [
                Notice(Certainty.UNDONE, e) for e in self._shown_events.pop(each).values()
            ]

    def _may_hear(self, world: World, event: Event) -> bool:
        audience = event.__table__.audience
        if audience is Audience.BACKEND:
            return False
        if self._seat == NONE or audience in (Audience.EVERYONE, Audience.VIEWERS):
            return True
        return audience <= self._replicated[world].clearance_for(event, self._seat)
