"""Runs the whole-cluster simulation for a range of seeds."""

import argparse
import gc
import logging
import sys
import time
import traceback
from collections import Counter

import structlog
from harness import report

from tickwright.testing.chaos import simulate_cluster
from tickwright.testing.sleep_chaos import simulate_sleep
from tickwright.testing.upgrade_chaos import simulate_upgrades
from tickwright.testing.world_chaos import simulate_worlds

SIMULATIONS = {
    "matches": simulate_cluster,
    "worlds": simulate_worlds,
    "sleep": simulate_sleep,
    "upgrades": simulate_upgrades,
}


def main(first: int, count: int, files: bool, of: str) -> int:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    # With Numba loaded, collecting as often as usual takes a tenth of the time.
    gc.set_threshold(50_000, 20, 100)
    totals: Counter[str] = Counter()
    failed, began = [], time.process_time()
    for seed in range(first, first + count):
        try:
            run = SIMULATIONS[of](seed, files=files)
        except Exception as error:
            failed.append(seed)
            report(seed=seed, error=traceback.format_exception_only(error.__cause__ or error)[-1])
            continue
        totals.update(
            run.endings, faults=len(run.faults), moves=run.moves, ticks_lost=run.ticks_lost
        )
    report(
        of=of, seeds=count, failed_seeds=failed, cpu_s=round(time.process_time() - began), **totals
    )
    return bool(failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=2000)
    parser.add_argument("--files", action="store_true", help="Keep journals in files, not Redis.")
    parser.add_argument("--of", choices=SIMULATIONS, default="matches")
    sys.exit(main(**vars(parser.parse_args())))
