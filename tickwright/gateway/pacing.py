"""Cuts the lobby's long jobs into pieces, so that none outlasts a lease or a timeout."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable

from tickwright.cluster.background import Background
from tickwright.throttling import TurnBudget

LARGEST_PAGE = 1000
_SMALLEST_PAGE = 25

# Work is counted in units, each about what it takes to restore or to greet one member of a room.
ROOM_UNITS = 3
"""What restoring or changing a room costs, apart from its members."""
_UNIT_S = 40e-6
_SMALLEST_SLICE = 100
_LARGEST_SLICE = 1000
_REST_S = 0.001


class Pacer:
    """Limits how much of one job is done in each turn of the event loop.

    A slice is short, so that other work is hardly delayed. When that other work takes long, the
    next slice is about as long, so that the job is not starved. It counts work rather than timing
    it, so a run on the virtual clock repeats exactly.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._budget = TurnBudget(_SMALLEST_SLICE)

    def try_spend(self, units: int = 1) -> bool:
        """Count this much work and return True, unless this turn has already had its slice."""
        return self._budget.try_spend(units)

    async def spend(self, units: int = 1) -> None:
        """Count this much work, first resting if other tasks are due a turn."""
        while not self.try_spend(units):
            began = self._loop.time()
            await asyncio.sleep(_REST_S)
            others = int((self._loop.time() - began) / _UNIT_S)
            self._budget.units = min(max(others, _SMALLEST_SLICE), _LARGEST_SLICE)


class PacedQueue:
    """Does each small job at once or, when very many come together, queues them for later turns."""

    def __init__(self, tasks: Background) -> None:
        self._tasks = tasks
        self._pacer = Pacer()
        self._waiting: OrderedDict[Hashable, tuple[int, Callable[[], None]]] = OrderedDict()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._waiting

    def do(self, key: Hashable, units: int, job: Callable[[], None]) -> None:
        """Do a job, in place of any that is waiting under this key. The keys bound the queue."""
        if key not in self._waiting and self._pacer.try_spend(units):
            job()
            return
        if not self._waiting:
            self._tasks.spawn(self._work_through())
        self._waiting[key] = (units, job)

    async def _work_through(self) -> None:
        while self._waiting:
            units, _ = next(iter(self._waiting.values()))
            await self._pacer.spend(units)
            _, (_, job) = self._waiting.popitem(last=False)
            try:
                job()
            except Exception as error:  # One job's failure must not stop the others.
                context = {"message": "a job of the lobby's failed", "exception": error}
                asyncio.get_running_loop().call_exception_handler(context)


class PageSize:
    """How many records to read or write in one transaction.

    It halves after a failure, so that work which was too long is not simply tried again.
    """

    def __init__(self) -> None:
        self.records = LARGEST_PAGE

    def on_failure(self) -> None:
        """Halve the size, down to a limit."""
        self.records = max(self.records // 2, _SMALLEST_PAGE)

    def on_success(self) -> None:
        """Grow the size by a quarter, up to `LARGEST_PAGE`."""
        self.records = min(self.records + self.records // 4, LARGEST_PAGE)
