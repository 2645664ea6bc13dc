from itertools import pairwise
from random import Random

import pytest

from tickwright.clients import Netcode
from tickwright.sync.render_clock import RenderClock

FRAME_S = 1 / 144


def watch(tick_hz, late_s, seconds, fixed_delay_s=None):
    """For each frame: its time, the tick drawn, the newest that has come, and the delay."""
    clock, random, frames = RenderClock(tick_hz, 1, fixed_delay_s), Random(1), []
    newest, next_at = 0, 1 / tick_hz
    clock.note_arrival(0, 0)
    for frame in range(round(seconds / FRAME_S)):
        now = frame * FRAME_S
        while next_at <= now:
            newest += 1
            clock.note_arrival(newest, next_at)
            sent_at = (newest + 1) / tick_hz
            next_at = max(next_at, sent_at + late_s(sent_at, random))
        frames.append((now, clock.tick_at(now, 0, newest), newest, clock.delay_s))
    return frames


@pytest.mark.parametrize("tick_hz", [10, 30, 120])
def test_the_delay_follows_jitter_up_and_down_and_time_never_jumps(tick_hz):
    def late_s(at, random):
        return random.uniform(0, 0.1) if 4 < at < 12 else 0

    frames = watch(tick_hz, late_s, 20)
    beyond_a_tick_ms = [(frames[at * 144][3] - 1 / tick_hz) * 1000 for at in (3, 11, 19)]
    assert beyond_a_tick_ms == [pytest.approx(10), pytest.approx(45, abs=22), pytest.approx(10)]
    settled = [(drawn, newest) for now, drawn, newest, _ in frames if 7 < now < 12]
    assert sum(drawn > newest for drawn, newest in settled) < len(settled) / 20
    # At 120 Hz the first late states outlast what may be extrapolated, which no clock could help.
    steady = [drawn for now, drawn, *_ in frames if now > (1 if tick_hz < 120 else 7)]
    rates = [(after - before) / FRAME_S / tick_hz for before, after in pairwise(steady)]
    assert min(rates) > 0.899 and max(rates) < 1.051


def test_one_long_stall_leaves_little_delay_behind():
    frames = watch(30, lambda at, _: 1.0 * (round(at * 30) == 120), 9)
    assert max(delay_s for *_, delay_s in frames) < 0.2
    assert frames[-1][3] == pytest.approx(1 / 30 + 0.01)


def test_the_burst_after_a_long_stall_is_not_taken_for_a_slow_network():
    frames = watch(30, lambda at, _: 4.0 * (round(at * 30) == 120), 10)
    assert max(newest - drawn for now, drawn, newest, _ in frames if now > 8.01) < 3


def test_an_explicit_delay_holds_whatever_the_jitter():
    frames = watch(30, lambda _, random: random.uniform(0, 0.03), 6, fixed_delay_s=0.2)
    behind_s = [now - drawn / 30 for now, drawn, *_ in frames if now > 2]
    assert behind_s == pytest.approx([0.215] * len(behind_s), abs=0.005)
    with pytest.raises(ValueError, match="interpolation_delay_ms is from 0 to 1000"):
        Netcode(interpolation_delay_ms=-1)
