"""What 10,000 hits that nothing listens to cost, beside the yardstick in the same run."""

import time
from statistics import median

import numpy as np
from harness import report
from netcode import NoInput, yardstick_ms

from tickwright.combat import Combat, Rules, Unit, combat_part
from tickwright.sim import ONE, Game, Setup, World, load_kernels

ROUNDS, TICKS, UNITS, HITS = 5, 200, 1000, 10_000
RULES = Rules({"units": {"creep": {"stats": {"max_hp": 1e8, "armour": 30, "armour_pen": 5}}}})


def hits_ms() -> float:
    """Raising the hits, on targets in random order, and the whole tick in which they land."""
    game = Game(name="hits", version=1, input=NoInput, systems=[combat_part(RULES)])
    world = World(game, Setup.filled(game, 1))
    combat, random = world.service(Combat), np.random.default_rng(1)
    ids = [combat.units.spawn("creep").id for _ in range(UNITS)]
    targets, amounts = random.choice(ids, HITS), random.integers(ONE, 50 * ONE, HITS)
    cause = combat.by(combat.units.spawn("creep", team=1))
    full = world[Unit].column("hp").sum()
    began = time.process_time()
    for _ in range(TICKS):
        combat.damage.deal(targets, amounts, cause)
        world.step()
    spent = time.process_time() - began
    assert full - world[Unit].column("hp").sum() == (amounts * 100 // 125).sum() * TICKS
    return spent / TICKS * 1000


def main() -> None:
    load_kernels()
    rounds = [(hits_ms(), yardstick_ms()) for _ in range(ROUNDS)]
    ours, yardstick = (median(each) for each in zip(*rounds, strict=True))
    passes = round(ours / yardstick, 3)
    report(benchmark="damage", hits=HITS, ms=round(ours, 3), yardstick_ms=yardstick, passes=passes)


if __name__ == "__main__":
    main()
