"""The cluster simulation for drop-in worlds, and that it notices a broken one."""

import pytest

from tickwright.gateway.worlds import Worlds
from tickwright.testing import chaos
from tickwright.testing.world_chaos import simulate_worlds


@pytest.mark.parametrize(("seed", "files"), [(0, False), (8, False), (13, False), (5, True)])
def test_worlds_keep_their_seats_and_their_ticks_under_faults(seed, files):
    report = simulate_worlds(seed, files=files)
    assert report.faults and report.endings["ENDING_ABANDONED"]


def test_a_lobby_that_does_not_hear_of_freed_seats_is_caught(monkeypatch):
    monkeypatch.setattr(Worlds, "on_freed", lambda *_: None)
    monkeypatch.setattr(chaos, "HEAL_WITHIN_S", 25)
    with pytest.raises(AssertionError, match="a seat leaked"):
        simulate_worlds(0, seconds=1)
