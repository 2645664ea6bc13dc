"""The watchdog finds a runaway loop wherever the native step has called it from."""

from dataclasses import replace

import pytest

from tests.support.games import Cast, Walker, walkers
from tickwright.battle.limits import OverLimit
from tickwright.battle.watchdog import stopping_runaways
from tickwright.sim import Batch, Setup, World


def spin(world: World):
    while world.tick:
        world[Walker].where("id", 1)


def cast(world: World):
    world.emit(Cast())


def spin_on_casts(world: World, casts: Batch[Cast]):
    spin(world)


def hoard(world: World):
    """Each turn of this loop is native code."""
    for _ in map(world.despawn, map(world.spawn, iter(Walker, None))):
        pass


@pytest.mark.parametrize(
    "rules",
    [
        {"systems": [spin]},
        {"systems": [hoard]},
        {"before_tick": [spin]},
        {"after_tick": [spin]},
        {"systems": [cast], "handlers": [spin_on_casts]},
    ],
    ids=["system", "native calls", "before_tick", "after_tick", "handler"],
)
def test_a_runaway_loop_is_stopped_and_named(rules):
    game = replace(walkers, **rules)
    world = World(game, Setup.filled(game, 2))
    with stopping_runaways(0.05), pytest.raises(OverLimit, match=r"over 0.05 s, in (spin|hoard)"):
        world.step()
