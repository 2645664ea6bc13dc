"""Sleeping matches in a simulated cluster, under its faults."""

import pytest

from tickwright.store import sql_archive
from tickwright.testing import chaos_run
from tickwright.testing.sleep_chaos import simulate_sleep


@pytest.mark.parametrize(("seed", "files"), [(0, False), (2, False), (3, False), (7, True)])
def test_matches_are_put_away_and_woken_under_faults(seed, files):
    report = simulate_sleep(seed, files=files)
    assert report.faults and report.endings["ENDING_FINISHED"]
    assert report.moves > 2 * report.endings.total()


def test_a_journal_that_is_not_put_back_is_caught(monkeypatch):
    async def do_nothing(*_):
        pass

    monkeypatch.setattr(sql_archive, "put_back", do_nothing)
    monkeypatch.setattr(chaos_run.ChaosRun, "_choose_faults", lambda _: (["database slow"], True))
    with pytest.raises(AssertionError, match="a match was lost"):
        simulate_sleep(0, seconds=4)
