from dataclasses import replace

import pytest

from tests.support.games import walkers
from tickwright.sim import RulesError, Setup
from tickwright.testing import simulate


def test_bots_think_once_an_interval_and_on_different_ticks():
    turns = []

    def bot(view, seat, rng):
        turns.append((view.tick, seat))
        return walkers.input()

    game = replace(walkers, bot=bot, bot_interval=4)
    simulate(game, Setup.filled(game, 2, 0, {"ticks": 9}))
    assert turns == [(0, 0), (3, 1), (4, 0), (7, 1), (8, 0)]
    assert game.rules_hash == walkers.rules_hash


@pytest.mark.parametrize("interval", [0, -1, 1.5])
def test_an_interval_is_a_whole_number_of_ticks(interval):
    with pytest.raises(RulesError, match="bot_interval"):
        replace(walkers, bot_interval=interval)


def test_a_bot_that_returns_no_input_is_named():
    game = replace(walkers, bot=lambda view, seat, rng: None)
    with pytest.raises(RulesError, match="the bot in seat 0 gave None"):
        simulate(game, Setup.filled(game, 1, 0, {"ticks": 2}))
