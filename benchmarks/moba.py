"""A five-against-five tick in the middle of a real match, beside the yardstick in the same run."""

import time
from statistics import mean

from harness import report
from netcode import yardstick_ms

from tickwright.games import moba
from tickwright.sim import Setup, load_kernels
from tickwright.sync.messages import frame_from
from tickwright.testing import Replay, simulate

MINUTE = 60 * moba.game.tick_hz
FIRST_TICK, LAST_TICK = 4 * MINUTE, 6 * MINUTE
TICKS_A_ROUND = 300


def measure(players: int) -> dict[str, float]:
    """Bots play a match. Its middle is then timed from their recorded inputs, without them."""
    setup, journal = Setup.filled(moba.game, players, 1, {"ticks": LAST_TICK}), bytearray()
    simulate(moba.game, setup, journal=journal.extend)
    replay = Replay(bytes(journal))
    world = replay.seek(moba.game, FIRST_TICK)
    spent, units, passes = [], [], []
    for tick in range(FIRST_TICK + 1, LAST_TICK + 1):
        frame = frame_from(replay.frames[tick], world)
        began = time.process_time()
        world.step(frame)
        spent.append((time.process_time() - began) * 1000)
        units.append(len(world[moba.Fighter]))
        if tick % TICKS_A_ROUND == 0:
            passes.append(yardstick_ms())
    return {
        "units": round(mean(units)),
        "ms": round(mean(spent), 3),
        "p99_ms": round(sorted(spent)[len(spent) * 99 // 100], 2),
        "yardstick_ms": round(mean(passes), 2),
        "passes": round(mean(spent) / mean(passes), 3),
    }


def main() -> None:
    load_kernels()
    report(benchmark="moba tick", seats=10, **measure(10))
    report(benchmark="moba tick with nine behaviour trees", seats=1, **measure(1))


if __name__ == "__main__":
    main()
