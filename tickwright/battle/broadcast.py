"""A world and its two feeds: the live one, or a copy that runs behind for spectators.

This module is compiled, and broadcast.pxd declares its classes' attributes.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from tickwright.battle.match_journal import Durable
from tickwright.protocol import encode, wire
from tickwright.sim import Frame, Presence, World
from tickwright.sync.frame_feed import FrameFeed
from tickwright.sync.recorder import Tick
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber

_CATCH_UP_TICKS = 32


class Broadcast:
    """Sends a world to its subscribers, but never while it is past its last durable tick."""

    def __init__(self, world: World, *, spectators_see_all: bool) -> None:
        self.world = world
        self.spectators_see_all = spectators_see_all
        self.replicated = ReplicatedWorld(world)
        self.frames = FrameFeed(world)
        self.states = StateFeed(self.replicated, spectators_see_all=spectators_see_all)
        self.result: wire.MatchResult | None = None
        """The match's result, once the subscribers have been sent it."""
        self.first_tick = 0
        """The first tick whose events are known on this worker."""
        self._feed_of: dict[Subscriber, FrameFeed | StateFeed | None] = {}
        self._durable_tick: int | None = None
        self._is_world_broken = False

    @property
    def subscribers(self) -> list[Subscriber]:
        """A copy of the list of subscribers, on every feed."""
        return list(self._feed_of)

    @property
    def has_stragglers(self) -> bool:
        """Whether a subscriber was passed over for its backlog, and needs `catch_up` again."""
        on_feeds = [each for each, feed in self._feed_of.items() if feed and not each.events_only]
        return self._may_show_world() and any(each.tick != self.world.tick for each in on_feeds)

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
        """Put a subscriber on the feed that `join` asks for, from where it had got to.

        `resuming` goes on from this owner's ticks, and `inherited` from an earlier owner's that
        are still part of the match's history.
        """
        if join.feed == wire.FEED_FRAME:
            self._feed_of[subscriber] = self.frames
            self.frames.subscribe(subscriber, join.last_tick if resuming or inherited else None)
        elif in_world:
            self._feed_of[subscriber] = self.states
            self.states.subscribe(subscriber, join.last_event if resuming else None)
            if join.epoch and not resuming:
                complete = inherited and join.last_tick >= self.first_tick
                self.states.resume_after(subscriber, join.last_tick, complete=complete)
        else:  # Until the world has this player, the seat's view is still the last occupant's.
            self._feed_of[subscriber] = None

    def subscribe_to_events(
        self, subscriber: Subscriber, *, in_world: bool, operator: bool
    ) -> None:
        """Subscribe to a view's events alone. An operator with no seat hears every event."""
        self._feed_of[subscriber] = self.states if in_world else None
        if in_world:
            self.states.subscribe(subscriber, None, all_seeing=operator)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        """Take a subscriber off its feed, if it is on one."""
        if feed := self._feed_of.pop(subscriber, None):
            feed.unsubscribe(subscriber)

    def note_step(self, frame: Frame) -> None:
        """Record the events of the frame that the world has just run.

        This cannot wait, since who may hear an event depends on the world as it is now.
        """
        for change in frame.changes:
            if change.presence == Presence.JOINED:
                self._welcome(change.seat)
        self.states.record()

    def note_broken_world(self) -> None:
        """Stop showing the world, because its rules raised in mid-tick."""
        self._is_world_broken = True

    def publish(self, durable: Durable) -> None:
        """Send ticks that have become durable, and then the result if there is one."""
        for tick in durable.ticks:
            self.frames.record(tick)
        self._durable_tick = durable.last_tick
        if durable.result:
            self.finish(durable.result)
        else:
            self.catch_up()

    def catch_up(self) -> None:
        """Bring every subscriber to the last durable tick, if that is where the world is."""
        if self._may_show_world():
            last = self.result is not None
            self.frames.publish(last)
            self.states.publish(last)

    def finish(self, result: wire.MatchResult) -> None:
        """Send the last ticks and then the result to every subscriber."""
        self.result = result
        self.catch_up()
        frames = encode(result)
        for subscriber in self.subscribers:
            subscriber.outlet.send(frames)

    def _may_show_world(self) -> bool:
        return self.world.tick == self._durable_tick and not self._is_world_broken

    def _welcome(self, seat: int) -> None:
        self.states.welcome(seat)
        for subscriber, feed in self._feed_of.items():
            if feed is None and subscriber.seat == seat:
                self._feed_of[subscriber] = self.states
                self.states.subscribe(subscriber, None)


class _Withheld(NamedTuple):
    """A tick that delayed spectators may not see yet."""

    release_at: float
    tick: Tick


class DelayedBroadcast(Broadcast):
    """A second copy of the world, which runs behind the live one for spectators.

    The copy is simulated only while someone watches, and catches up from the last checkpoint.
    """

    def __init__(self, world: World, delay_s: float, *, spectators_see_all: bool) -> None:
        super().__init__(world, spectators_see_all=spectators_see_all)
        self._delay_s = delay_s
        self.delay_ticks = int(delay_s * world.game.tick_hz)
        self._withheld: deque[_Withheld] = deque()
        self._released: deque[Tick] = deque()
        """The ticks whose delay has passed, and which this world has yet to run."""
        self._has_begun_showing = False
        self._live_result: wire.MatchResult | None = None

    @property
    def is_watched(self) -> bool:
        """Whether spectators have yet to see the end."""
        return bool(self._feed_of) and self.result is None

    def withhold(self, durable: Durable, now: float) -> None:
        """Take the live world's ticks, for `advance` to show once the delay has passed."""
        for tick in durable.ticks:
            without_state = Tick(tick.number, tick.frame, tick.encoded, None, tick.checkpoint)
            self._withheld.append(_Withheld(now + self._delay_s, without_state))
        self._live_result = durable.result

    def next_advance_at(self) -> float | None:
        """The earliest time at which `advance` may have something to do."""
        is_result_due = self._live_result is not None and not self._withheld
        if self.is_watched and (self._released or is_result_due):
            return 0.0
        return self._withheld[0].release_at if self._withheld else None

    def advance(self, now: float, live_tick: int) -> None:
        """Run and send the ticks whose delay has passed. The match itself is at `live_tick`."""
        if self._is_world_broken:
            if self._live_result and not self.result:
                self.finish(self._live_result)
            return
        self._release(now, live_tick)
        if self.result or not self._feed_of:
            return
        for _ in range(min(len(self._released), _CATCH_UP_TICKS)):
            tick = self._released.popleft()
            self.world.skip_to(tick.number - 1)
            self.world.step(tick.frame)
            self.note_step(tick.frame)
            self.frames.record(tick)
        self.catch_up()
        if self._live_result and not (self._withheld or self._released):
            self.finish(self._live_result)

    def run_out(self, now: float, live_tick: int) -> bool:
        """Advance after the match has left this worker. Returns whether anyone has more to see."""
        self.advance(now, live_tick + self.delay_ticks)
        has_more = bool(self._withheld or self._released) and not self._is_world_broken
        return has_more and self.is_watched

    def _release(self, now: float, live_tick: int) -> None:
        # Behind in both time and ticks, so that neither speeding up nor pausing closes the gap.
        newest = live_tick if self._live_result else live_tick - self.delay_ticks
        self._has_begun_showing |= self._live_result is not None
        while self._withheld and self._withheld[0].release_at <= now:
            if self._withheld[0].tick.number > newest:
                return
            self._has_begun_showing = True
            tick = self._withheld.popleft().tick
            self._released.append(tick)
            if tick.checkpoint and not self._feed_of:
                self.world.restore(tick.checkpoint)
                self.frames.forget_frames()
                self._released.clear()

    def _may_show_world(self) -> bool:
        return self._has_begun_showing and not self._released and not self._is_world_broken
