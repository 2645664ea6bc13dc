"""When a client sends the input for each of a match's ticks."""

import math
from collections import deque

from tickwright.protocol import wire
from tickwright.sync.schedule import MAX_SPEED, TIMER_SLACK_S

_MAX_LEAP_S = 0.25
_MAX_CUSHION_S = 0.15
_REPORTS_KEPT = 20
_FALL_BACK_SHARE = 0.1
_FAR_TOO_EARLY_S = 1.0
_BAD_GUESS_TICKS = 2


class InputClock:
    """A client's clock, steered so that its inputs reach the server just before their ticks."""

    def __init__(self, tick_hz: int, target_margin_s: float) -> None:
        self.next_at = math.inf
        self.speed = 1
        self.paused = True
        self._period_s = 1 / tick_hz
        self._target_s = target_margin_s
        self._next_tick = 1
        self._early_until = -math.inf
        """When the last tick to be taken early was due."""
        self._shifted_s = 0.0
        self._recent_spares_s: deque[float] = deque(maxlen=_REPORTS_KEPT)
        self._steered_at_sequence = 0
        self._is_guess = True
        """No margin has been reported since the clock was set from a Pace and a round trip."""

    def set_pace(self, pace: wire.Pace, now: float, round_trip_s: float, sequence: int) -> None:
        """Set the clock from a `Pace`. `sequence` is that of the last input that was sent."""
        self.speed = min(max(pace.speed, 1), MAX_SPEED)
        self.paused = pace.paused
        self._steered_at_sequence = sequence
        self._is_guess = True
        if pace.paused:
            self.next_at = math.inf
            return
        wait_s = pace.next_in_us / 1e6 - round_trip_s - self._target_s
        passed = math.ceil(max(-wait_s / self._period_s, 0))  # It is too late for these.
        self._next_tick = pace.next_tick + passed * self.speed
        self.next_at = now + wait_s + passed * self._period_s
        self._recent_spares_s.clear()

    def take_due(self, now: float) -> int | None:
        """The tick to send an input for, if one is due. Ticks missed meanwhile are skipped."""
        late_s = now + TIMER_SLACK_S - self.next_at
        if late_s < 0:
            return None
        skipped = int(late_s / self._period_s)
        tick = self._next_tick + skipped * self.speed
        self._next_tick = tick + self.speed
        self.next_at += (skipped + 1) * self._period_s
        return tick

    def take_early(self, now: float) -> int | None:
        """The next tick, due or not. It is None while the last one taken early is not yet due."""
        if self.paused or now + TIMER_SLACK_S < self._early_until:
            return None
        self._early_until = self.next_at
        return self.take_due(max(now, self.next_at))

    def steer(self, ack: wire.InputAck, sequence: int) -> None:
        """Follow a reported margin: quick to run further ahead, and slow to fall back."""
        if ack.margin_from <= self._steered_at_sequence:
            return  # It measures inputs sent before the last correction.
        spare_s = ack.margin_ms / 1000 - self._target_s
        too_early_s = _BAD_GUESS_TICKS * self._period_s if self._is_guess else _FAR_TOO_EARLY_S
        self._is_guess = False
        if spare_s >= too_early_s:
            # A stall made the round trip look long, say. Waiting out the lead would hold up input
            # for as long, so the clock goes back to earlier ticks.
            lead_ticks = int(spare_s / self._period_s) * self.speed
            self._next_tick = max(self._next_tick - lead_ticks, 1)
            self._recent_spares_s.clear()
            self._steered_at_sequence = sequence
            return
        self._recent_spares_s.append(spare_s + self._shifted_s)
        if spare_s >= 0:
            shift_s = min(spare_s * _FALL_BACK_SHARE, self._period_s / 4)
        else:
            # A late input is only moved, so rare retransmissions are not worth delaying them all.
            best_s = max(self._recent_spares_s) - self._shifted_s
            shift_s = max(spare_s, -_MAX_LEAP_S, min(best_s - _MAX_CUSHION_S, 0))
            self._steered_at_sequence = sequence
        self.next_at += shift_s
        self._shifted_s += shift_s
