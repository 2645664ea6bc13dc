"""A client's clock in an event-driven match. `sdk/event_clock.js` is the same for the browser."""

import math

from tickwright.protocol import wire
from tickwright.sync.schedule import MAX_SPEED, TIMER_SLACK_S


class EventClock:
    """Follows an event-driven match's time.

    It has a tick of its own due only when asked for one.
    """

    def __init__(self, tick_hz: int) -> None:
        self.speed = 1
        self.paused = True
        self._tick_hz = tick_hz
        self._is_wanted = False
        self._free_at = 0.0
        """When the next tick may be. Ticks stay a period apart, to obey the server's limit."""
        self._next_tick = 1
        self._next_tick_at = 0.0

    @property
    def next_at(self) -> float:
        """When the client's next tick is due, which is never unless one has been asked for."""
        return self._free_at if self._is_wanted and not self.paused else math.inf

    def ask_for_tick(self) -> None:
        """Have a tick due as soon as one is allowed."""
        self._is_wanted = True

    def set_pace(self, pace: wire.Pace, now: float, round_trip_s: float, sequence: int) -> None:
        """Set the clock from the server's `Pace`, which took half a round trip to arrive."""
        self.speed = min(max(pace.speed, 1), MAX_SPEED)
        self.paused = pace.paused
        self._next_tick = pace.next_tick
        self._next_tick_at = now + pace.next_in_us / 1e6 - round_trip_s / 2

    def tick_at(self, now: float) -> int:
        """The tick that the match has reached."""
        slots = 0 if self.paused else math.floor((now - self._next_tick_at) * self._tick_hz) + 1
        return self._next_tick - 1 + max(slots, 0) * self.speed

    def take_due(self, now: float) -> int | None:
        """The present tick, if a tick of the client's own is due."""
        if now + TIMER_SLACK_S < self.next_at:
            return None
        self._is_wanted = False
        self._free_at = now + 1 / self._tick_hz
        return self.tick_at(now)

    def steer(self, ack: wire.InputAck, sequence: int) -> None:
        """Do nothing: an input applies as it arrives, so there is no margin to keep."""
