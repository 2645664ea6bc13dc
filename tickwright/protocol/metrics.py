"""Metrics as processes pass them around: plain numbers by name, gathered only when asked for.

This module is compiled, and metrics.pxd declares its classes' attributes.
"""

from bisect import bisect_left

Metrics = dict[str, float]

BUCKETS_S = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)


def labelled(name: str, label: str) -> str:
    return f"{name}:{label}"


class Histogram:
    """Counts durations in the fixed buckets of `BUCKETS_S`."""

    def __init__(self) -> None:
        self._counts = [0] * (len(BUCKETS_S) + 1)
        self._sum_s = 0.0

    def add(self, seconds: float) -> None:
        """Count one duration."""
        self._counts[bisect_left(BUCKETS_S, seconds)] += 1
        self._sum_s += seconds

    def metrics(self, name: str) -> Metrics:
        """Each bucket's own count, labelled by its place, with the `sum` and the `count` of all."""
        buckets: Metrics = {labelled(name, str(n)): each for n, each in enumerate(self._counts)}
        totals = {"sum": self._sum_s, "count": sum(self._counts)}
        return buckets | {labelled(name, key): value for key, value in totals.items()}
