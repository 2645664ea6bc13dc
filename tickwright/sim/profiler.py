"""Where a tick's time goes. The clock is the caller's, since a simulation has none."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Cost:
    calls: int = 0
    total_ns: int = 0
    longest_ns: int = 0


class Profiler:
    """Give one to a `World`, and it times each system, handler and hook."""

    def __init__(self, clock_ns: Callable[[], int]) -> None:
        if not callable(clock_ns):
            raise TypeError(f"clock_ns must be a function, not {clock_ns!r:.60}")
        self.costs: dict[str, Cost] = {}
        self._clock_ns = clock_ns

    def timed(self, name: str, run: Callable[[], object]) -> Callable[[], object]:
        if not callable(run):
            raise TypeError(f"run must be a function, not {run!r:.60}")
        cost, clock_ns = self.costs.setdefault(name, Cost()), self._clock_ns

        def run_timed() -> None:
            began = clock_ns()
            run()
            took = clock_ns() - began
            cost.calls += 1
            cost.total_ns += took
            cost.longest_ns = max(cost.longest_ns, took)

        return run_timed
