"""The cluster simulation for drop-in worlds, and that it notices a broken one."""

import pytest

from tickwright.battle.drop_in_seats import DropInSeats
from tickwright.gateway.worlds import Worlds
from tickwright.testing import chaos_run
from tickwright.testing.world_chaos import simulate_worlds


@pytest.mark.parametrize(("seed", "files"), [(0, False), (8, False), (13, False), (5, True)])
def test_worlds_keep_their_seats_and_their_ticks_under_faults(seed, files):
    report = simulate_worlds(seed, files=files)
    assert report.faults and report.endings["ENDING_ABANDONED"]


@pytest.mark.parametrize(("part", "method"), [(Worlds, "on_freed"), (DropInSeats, "_free")])
def test_a_seat_that_leaks_in_the_lobby_or_on_the_worker_is_caught(part, method, monkeypatch):
    monkeypatch.setattr(part, method, lambda *_: None)
    monkeypatch.setattr(chaos_run, "HEAL_WITHIN_S", 25)
    with pytest.raises(AssertionError, match="a seat leaked"):
        simulate_worlds(0, seconds=1)
