"""Where a tick's time goes. The clock is the caller's, since a simulation has none."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Cost:
    """How often one system or handler ran, and how long it took."""

    calls: int = 0
    total_ns: int = 0
    longest_ns: int = 0


class Profiler:
    """Times each system and handler of the `World` that it is given to.

    `clock_ns` is a function such as `time.perf_counter_ns`, since a simulation has no clock.
    """

    def __init__(self, clock_ns: Callable[[], int]) -> None:
        if not callable(clock_ns):
            raise TypeError(f"clock_ns must be a function, not {clock_ns!r:.60}")
        self.costs: dict[str, Cost] = {}
        """By function name: its `calls`, and its `total_ns` and `longest_ns` in nanoseconds."""
        self._clock_ns = clock_ns

    def timed(self, name: str, run: Callable[[], object]) -> Callable[[], object]:
        """Wrap `run` in a function that adds the time of each call to `costs[name]`."""
        if not callable(run):
            raise TypeError(f"run must be a function, not {run!r:.60}")
        cost = self.costs.setdefault(name, Cost())
        clock_ns = self._clock_ns

        def run_timed() -> None:
            began = clock_ns()
            run()
            took = clock_ns() - began
            cost.calls += 1
            cost.total_ns += took
            cost.longest_ns = max(cost.longest_ns, took)

        return run_timed
