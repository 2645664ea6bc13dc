"""A game whose results have stats and grants."""

from dataclasses import replace

from tests.support.games import walkers
from tickwright.sim import Outcome, World


def result(world: World) -> Outcome:
    outcome = walkers.result(world)
    return replace(
        outcome,
        stats={seat: {"casts": casts} for seat, casts in outcome.scores.items()},
        grants={seat: {"coins": 10} for seat in outcome.winners},
    )


prizes = replace(walkers, name="prizes", result=result)
paying_walkers = replace(walkers, result=result)
