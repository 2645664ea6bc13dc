"""A world and its two feeds: the live one, or a copy that runs behind for spectators."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from tickwright.protocol import encode, wire
from tickwright.sim import Frame, Presence, World
from tickwright.sync.frame_feed import FrameFeed
from tickwright.sync.recorder import Recorded
from tickwright.sync.scene import Scene
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber

_CATCH_UP_TICKS = 32


class Broadcast:
    def __init__(self, world: World, *, spectators_see_all: bool) -> None:
        self.world = world
        self.scene = Scene(world)
        self.frames = FrameFeed(world)
        self.states = StateFeed(self.scene, spectators_see_all=spectators_see_all)
        self.feed_of: dict[Subscriber, FrameFeed | StateFeed | None] = {}
        self.result: wire.MatchResult | None = None
        self.held = False
        """While set, the world is ahead of its journal, and nobody is sent anything."""
        self.first_tick = 0
        """Of those whose events are known here."""

    def open_seats(self, seats: Iterable[int]) -> None:
        """Start the events of the first players, with any raised during setup."""
        self.first_tick = self.world.tick
        for seat in seats:
            self.states.welcome(seat)
        self.states.record()

    def subscribe(
        self,
        subscriber: Subscriber,
        join: wire.JoinMatch,
        *,
        resuming: bool,
        in_world: bool,
        inherited: bool = False,
    ) -> None:
        """`inherited` resumes a history that an earlier owner sent, and that still holds."""
        if join.feed == wire.FEED_FRAME:
            self.feed_of[subscriber] = self.frames
            self.frames.subscribe(subscriber, join.last_tick if resuming or inherited else None)
        elif in_world:
            self.feed_of[subscriber] = self.states
            self.states.subscribe(subscriber, join.last_event if resuming else None)
            if join.epoch and not resuming:
                complete = inherited and join.last_tick >= self.first_tick
                self.states.resume_after(subscriber, join.last_tick, complete=complete)
        else:  # Until the world has this player, the seat's view is still the last occupant's.
            self.feed_of[subscriber] = None

    def unsubscribe(self, subscriber: Subscriber) -> None:
        if feed := self.feed_of.pop(subscriber, None):
            feed.unsubscribe(subscriber)

    def record(self, frame: Frame, tick: Recorded) -> None:
        self.frames.record(tick.encoded, tick.hashed)
        for change in frame.changes:
            if change.presence == Presence.JOINED:
                self._welcome(change.seat)
        self.states.record()

    def _welcome(self, seat: int) -> None:
        self.states.welcome(seat)
        for subscriber, feed in self.feed_of.items():
            if feed is None and subscriber.seat == seat:
                self.feed_of[subscriber] = self.states
                self.states.subscribe(subscriber, None)

    def publish(self) -> None:
        if self.held:
            return
        if self.result and self.result.ending == wire.ENDING_GAME_ERROR:
            return  # That world stopped in mid-tick.
        self.frames.publish(last=self.result is not None)
        self.states.publish(last=self.result is not None)

    def finish(self, result: wire.MatchResult) -> None:
        self.result = result
        self.publish()
        for subscriber in self.feed_of:
            subscriber.outlet.send(encode(result))


class _Waiting(NamedTuple):
    release_at: float
    frame: Frame
    recorded: Recorded


class DelayedBroadcast(Broadcast):
    """It simulates only while someone watches, catching up from the last checkpoint if need be."""

    def __init__(self, world: World, delay_s: float, *, spectators_see_all: bool) -> None:
        super().__init__(world, spectators_see_all=spectators_see_all)
        self._delay_s = delay_s
        self._withheld: deque[_Waiting] = deque()
        self._released: deque[_Waiting] = deque()
        self._delay_ticks = int(delay_s * world.game.tick_hz)
        self._on_air = False
        self._ending: wire.MatchResult | None = None

    def withhold(self, frame: Frame, recorded: Recorded, now: float) -> None:
        self._withheld.append(_Waiting(now + self._delay_s, frame, recorded._replace(hashed=None)))

    def finish_when_shown(self, result: wire.MatchResult) -> None:
        self._ending = result

    def advance(self, now: float) -> None:
        # Behind in both time and ticks, so that neither speeding up nor pausing closes the gap.
        kept = 0 if self._ending else self._delay_ticks
        self._on_air |= self._ending is not None
        while len(self._withheld) > kept and self._withheld[0].release_at <= now:
            self._on_air = True
            waiting = self._withheld.popleft()
            self._released.append(waiting)
            if waiting.recorded.checkpoint and not self.feed_of:
                self.world.restore(waiting.recorded.checkpoint)
                self.frames.forget_frames()
                self._released.clear()
        if self.result or not self.feed_of:
            return
        for _ in range(min(len(self._released), _CATCH_UP_TICKS)):
            _, frame, recorded = self._released.popleft()
            self.world.step(frame)
            self.record(frame, recorded)
        self.publish()
        if self._ending and not (self._withheld or self._released):
            self.finish(self._ending)

    def publish(self) -> None:
        if self._on_air and not self._released:
            super().publish()
