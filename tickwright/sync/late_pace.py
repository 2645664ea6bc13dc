"""Notices that a `Pace` was read late. `sdk/late_pace.js` is the same for the browser."""

from tickwright.protocol import wire

_LATE_S = 0.1


class LatePaceDetector:
    """Compares each state's arrival with what the last `Pace` foretold.

    A `Pace` that waited, as while the program was loading, leaves a clock behind by as long.
    Margins would take many seconds to mend that, and an event-driven match has none.
    """

    def __init__(self, tick_hz: int) -> None:
        self._period_s = 1 / tick_hz
        self._pace = wire.Pace(paused=True)
        self._read_at = 0.0

    def note_pace(self, pace: wire.Pace, now: float) -> None:
        """Note the `Pace` from which the clock has just been set."""
        self._pace = pace
        self._read_at = now

    def better_pace(self, tick: int, now: float) -> wire.Pace | None:
        """A `Pace` to set the clock from, if the state of `tick` has come too soon for the last."""
        pace = self._pace
        periods = (tick - pace.next_tick) // max(pace.speed, 1)
        expected_at = self._read_at + pace.next_in_us / 1e6 + periods * self._period_s
        if pace.paused or tick < pace.next_tick or expected_at - now <= _LATE_S:
            return None
        next_in_us = round(self._period_s * 1e6)
        return wire.Pace(next_tick=tick + 1, next_in_us=next_in_us, speed=pace.speed)
