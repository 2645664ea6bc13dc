"""Which tick to draw: far enough in the past that the state after it has nearly always arrived.

`sdk/render_clock.js` is the same for the browser.
"""

import math
from bisect import bisect_right
from collections import deque

MAX_EXTRAPOLATION_TICKS = 3
MAX_JITTER_S = 0.25
MAX_FIXED_DELAY_S = 1.0
_WINDOW_S = 3
_LEAST_WINDOW = 16
_ENOUGH_ARRIVALS = 8
_ASSUMED_JITTER_S = 0.02
_COVERED_PERCENT = 95
_MARGIN_S = 0.01
# Drawn time runs at most this much slow or fast while the delay changes.
_SLOWING = 0.1
_HASTENING = 0.05
# A greater error would take too long to work off, so the clock is set instead.
_RESET_ABOVE_S = 0.3
# After this long with no state, those that were held up come in a burst.
_STALL_S = 1.0


class RenderClock:
    """Follows when states arrive, and runs behind them by one update and the jitter.

    A state's *transit* is its time of arrival less its tick's time in the match. The clocks share
    no origin, so only the differences between transits mean anything.
    """

    def __init__(self, tick_hz: int, update_period: int, fixed_delay_s: float | None) -> None:
        """`update_period` is the number of ticks between a row's updates that the delay covers."""
        self.speed = 1
        self._tick_hz = tick_hz
        self._update_s = update_period / tick_hz
        self._fixed_delay_s = fixed_delay_s
        self._paused = False
        self._transits_s: deque[float] = deque(maxlen=max(_WINDOW_S * tick_hz, _LEAST_WINDOW))
        self._usual_transit_s: float | None = None
        """The median. It is worked out on demand, since most bots never draw."""
        self._jitter_s = _ASSUMED_JITTER_S
        self._lag_s: float | None = None
        """The time now, less the time in the match that is drawn."""
        self._read_at = 0.0
        self._drawn_tick = 0.0
        self._arrived_at = -math.inf
        self._is_in_burst = False

    @property
    def delay_s(self) -> float:
        """How long after its usual time of arrival a state should be drawn."""
        if self._fixed_delay_s is not None:
            return self._fixed_delay_s
        return self._update_s + self._jitter_s + _MARGIN_S

    def set_pace(self, speed: int, paused: bool) -> None:
        """Note a new schedule, after which earlier transits no longer compare."""
        if (speed, paused) != (self.speed, self._paused):
            self._lag_s = None
        self.speed = speed
        self._paused = paused
        self._transits_s.clear()
        self._arrived_at = -math.inf

    def restart(self) -> None:
        """Let drawn time go back, since the match has gone to another tick, as on a seek."""
        self._transits_s.clear()
        self._lag_s = None
        self._drawn_tick = 0

    def note_arrival(self, tick: int, now: float) -> None:
        """Note that the state of a tick has arrived now."""
        if not self._transits_s and self._drawn_tick >= tick:
            # The match itself stood still, as in a move, so the clock waits for it to pass.
            self._lag_s = None
        period_s = 1 / self._tick_hz
        gap_s = now - self._arrived_at
        self._arrived_at = now
        follows_stall = gap_s > _STALL_S + period_s
        self._is_in_burst = follows_stall or (self._is_in_burst and gap_s < period_s / 2)
        if self._is_in_burst:  # Only a burst's last state came on time.
            self._transits_s.clear()
        self._transits_s.append(now - tick / (self._tick_hz * self.speed))
        self._usual_transit_s = None

    def tick_at(self, now: float, oldest: int, newest: int) -> float:
        """The tick to draw. While the match runs it never goes back, nor far past `newest`."""
        if not self._paused:
            self._steer(now)
        if self._paused or self._lag_s is None:
            self._drawn_tick = newest
            return newest
        # Rounding keeps floating-point noise from deciding which side of a whole tick this is.
        wanted = round((now - self._lag_s) * self._tick_hz * self.speed, 6)
        furthest = newest + MAX_EXTRAPOLATION_TICKS * self.speed
        self._drawn_tick = max(self._drawn_tick, min(wanted, furthest), oldest)
        return self._drawn_tick

    def _steer(self, now: float) -> None:
        """Move the lag towards what the transits call for, no faster than the eye can miss."""
        passed_s = max(now - self._read_at, 0)
        self._read_at = now
        if not self._transits_s:
            return
        if self._usual_transit_s is None:
            self._usual_transit_s = self._measure()
        wanted_s = self._usual_transit_s + self.delay_s
        if self._lag_s is None or abs(wanted_s - self._lag_s) > _RESET_ABOVE_S:
            self._lag_s = wanted_s
        self._lag_s += min(max(wanted_s - self._lag_s, -_HASTENING * passed_s), _SLOWING * passed_s)

    def _measure(self) -> float:
        """Update the jitter, and return the usual transit."""
        transits_s = sorted(self._transits_s)
        usual_s = transits_s[len(transits_s) // 2]
        if len(transits_s) >= _ENOUGH_ARRIVALS:
            # What is later than this was a stall, which no bearable delay would have hidden.
            coverable = bisect_right(transits_s, usual_s + MAX_JITTER_S)
            self._jitter_s = transits_s[coverable * _COVERED_PERCENT // 100] - usual_s
        return usual_s
