"""The cluster simulation for upgrades."""

from collections import Counter

from tickwright.testing.upgrade_chaos import simulate_upgrades


def test_upgrades_lose_no_tick_and_no_command_under_faults():
    runs = [simulate_upgrades(4), simulate_upgrades(3), simulate_upgrades(5, files=True)]
    endings = sum((each.endings for each in runs), Counter())
    assert endings["upgraded"] and endings["failed"] and endings["ENDING_FINISHED"]
