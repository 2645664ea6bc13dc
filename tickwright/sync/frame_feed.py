"""The server's half of the frame feed: every tick's inputs, and checkpoints for those behind.

This module is compiled, and frame_feed.pxd declares its classes' attributes.
"""

from collections import OrderedDict, deque

from tickwright.protocol import encode, wire
from tickwright.sim import Snapshot, World
from tickwright.sync.recorder import Tick
from tickwright.sync.subscriber import Subscriber

FRAMES_KEPT = 1024
_MAX_HASHED_STATES = 256
_MAX_HASHED_BYTES = 16 << 20


class FrameFeed:
    """Sends each subscriber the frames that it lacks, or a checkpoint if those are not kept."""

    def __init__(self, world: World) -> None:
        self.largest_state = 0
        """The size in bytes of the largest state that a client may have agreed with."""
        self._world = world
        self._subscribers: list[Subscriber] = []
        self._frames: deque[bytes] = deque(maxlen=FRAMES_KEPT)
        self._hashed: OrderedDict[int, Snapshot] = OrderedDict()

    def subscribe(self, subscriber: Subscriber, last_tick: int | None) -> None:
        """Add a subscriber. `last_tick` is where a resuming client had got to."""
        self._subscribers.append(subscriber)
        if last_tick is not None:
            subscriber.resume_after(last_tick)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        """Stop sending to a subscriber."""
        self._subscribers.remove(subscriber)

    def record(self, tick: Tick) -> None:
        """Keep the next tick. A hashed state stays a while, in case a client disputes it."""
        self._frames.append(tick.encoded)
        if (hashed := tick.hashed) and self._subscribers:
            self._hashed[tick.number] = hashed
            size = sum(map(len, hashed.tables))
            self.largest_state = max(self.largest_state, size)
            affordable = max(_MAX_HASHED_BYTES // size, 2)
            while len(self._hashed) > min(affordable, _MAX_HASHED_STATES):
                self._hashed.popitem(last=False)

    def forget_frames(self) -> None:
        """Drop the kept frames, since the world has jumped and they no longer lead to it."""
        self._frames.clear()

    def state_at(self, tick: int) -> Snapshot | None:
        """The state of a recent tick that was hashed, for a desync report, or None."""
        return self._hashed.get(tick)

    def publish(self, last: bool = False) -> None:
        """Bring every client up to date. On the `last` tick even a backlogged one is."""
        if not self._subscribers:
            return
        tick = self._world.tick
        frames = self._frames
        checkpoint = b""
        for subscriber in self._subscribers:
            behind = tick - subscriber.tick
            if behind == 0 or (subscriber.is_backed_up() and not last):
                continue
            can_follow = subscriber.tick >= 0 and 0 < behind <= len(frames)
            if can_follow and behind == 1:
                subscriber.send_ticks(tick, frames[-1])
            elif can_follow:
                earlier = b"".join([frames[each] for each in range(-behind, -1)])
                subscriber.send_ticks(tick, frames[-1], earlier)
            else:
                if not checkpoint:
                    state = self._world.snapshot().to_bytes()
                    self.largest_state = max(self.largest_state, len(state))
                    checkpoint = encode(wire.Checkpoint(tick=tick, state=state))
                subscriber.send_ticks(tick, checkpoint)
