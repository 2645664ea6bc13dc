"""Tracks whether a store is taking work, for the log, the metrics and `/readyz`."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress

import structlog

from tickwright.cluster.background import Background
from tickwright.cluster.errors import Condition, OutageError, StoreError
from tickwright.protocol.metrics import Metrics

log = structlog.get_logger()

QUIET_S = 3.0
"""An outage is over, for the log, once the store has worked for this long."""
_PROBE_EVERY_S = 0.25


class StoreHealth:
    """One process's view of one store.

    A failure belongs to some `work`, such as one match's journal, and stands until that work
    succeeds or is given up. A failure that belongs to no work stands until the probe passes.
    Each condition is logged once in an outage, however many requests meet it.
    """

    def __init__(self, name: str, probe: Callable[[], Awaitable[object]] | None = None) -> None:
        """`probe` tries a write, and raises StoreError. Without one, the store calls `succeed`."""
        self.name = name
        self._probe = probe
        self._failures: dict[Hashable, OutageError] = {}
        self._logged: set[Condition] = set()
        self._quiet_timer: asyncio.TimerHandle | None = None
        self._tasks = Background()
        self._is_probing = False

    @property
    def failure(self) -> OutageError | None:
        """The oldest failure that still stands."""
        return next(iter(self._failures.values()), None)

    def fail(self, error: OutageError, work: Hashable = None) -> None:
        """Note that the store has refused some work."""
        self._failures[work] = error
        self._cancel_quiet_timer()
        if not error.is_reported and error.condition not in self._logged:
            self._logged.add(error.condition)
            log.error(f"the {self.name} is {error.condition}", error=str(error))
        error.is_reported = True
        if work is None and self._probe and not self._is_probing:
            self._is_probing = True
            self._tasks.spawn(self._probe_until_well(self._probe))

    def succeed(self, work: Hashable = None) -> None:
        """Note that some work has gone through, or is no longer wanted."""
        if self._failures.pop(work, None) and self._logged and not self._failures:
            self._quiet_timer = asyncio.get_running_loop().call_later(QUIET_S, self._end_outage)

    async def close(self) -> None:
        """Stop probing."""
        self._cancel_quiet_timer()
        await self._tasks.close()

    async def _probe_until_well(self, probe: Callable[[], Awaitable[object]]) -> None:
        while None in self._failures:
            await asyncio.sleep(_PROBE_EVERY_S)
            with suppress(StoreError):
                try:
                    await probe()
                except OutageError as error:
                    self.fail(error)
                else:
                    self.succeed()
        self._is_probing = False

    def _end_outage(self) -> None:
        self._logged.clear()
        log.info(f"the {self.name} is back")

    def _cancel_quiet_timer(self) -> None:
        if self._quiet_timer:
            self._quiet_timer.cancel()
            self._quiet_timer = None


def health_metrics(stores: Iterable[StoreHealth]) -> Metrics:
    """A gauge for each store, such as `database_up`."""
    return {f"{each.name.replace(' ', '_')}_up": each.failure is None for each in stores}


def describe_outages(stores: Iterable[StoreHealth]) -> str:
    """What `/readyz` says of these stores: nothing if they all take work."""
    failing = {each.name: each.failure.condition for each in stores if each.failure}
    return "; ".join(f"the {name} is {condition}" for name, condition in failing.items())
