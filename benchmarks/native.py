"""The simulation, the state feed and seated bots, beside another install in the same run.

The two take turns on one core, and a figure is the median of its rounds.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from harness import ON_SERVER_CPU, report
from workloads import WORKLOADS


@contextmanager
def runner(python: str) -> Iterator[Callable[[str], float]]:
    """Yields a function that runs a workload under this interpreter, for its µs a tick."""
    command = [*ON_SERVER_CPU, python, str(Path(__file__).with_name("workloads.py"))]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def run(name: str) -> float:
            print(name, file=process.stdin, flush=True)
            return float(process.stdout.readline() or sys.exit(f"{python} failed on {name}"))

        yield run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", required=True, metavar="PYTHON", help="its interpreter")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", action="append", choices=WORKLOADS)
    given = parser.parse_args()
    with runner(sys.executable) as ours, runner(given.baseline) as theirs:
        for name in given.only or WORKLOADS:
            rounds = [(ours(name), theirs(name)) for _ in range(given.rounds)]
            ratios = [baseline / own for own, baseline in rounds]
            report(
                work=name,
                us=round(median(own for own, _ in rounds), 1),
                baseline_us=round(median(baseline for _, baseline in rounds), 1),
                times_faster=round(median(ratios), 2),
                lowest=round(min(ratios), 2),
                highest=round(max(ratios), 2),
            )


if __name__ == "__main__":
    main()
