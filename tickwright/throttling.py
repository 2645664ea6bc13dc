"""Spreads work over time: retries that back off, batches with rests, and a budget for each turn."""

import asyncio
from collections.abc import Awaitable, Callable


class Backoff:
    """The waits between the attempts at one job. Each wait is twice the last, up to a limit."""

    def __init__(self, first_s: float, longest_s: float) -> None:
        self.failures = 0
        """How many waits there have been since the job began or last succeeded."""
        self._first_s = first_s
        self._longest_s = longest_s
        self._next_s = first_s

    async def wait(self) -> None:
        """Sleep after a failed attempt."""
        await asyncio.sleep(self._next_s)
        self.failures += 1
        self._next_s = min(2 * self._next_s, self._longest_s)

    def reset(self) -> None:
        """Go back to the shortest wait, after an attempt has succeeded."""
        self.failures = 0
        self._next_s = self._first_s


async def repeat_with_rests(batch: Callable[[], Awaitable[bool]], *, rest_ratio: float) -> None:
    """Call `batch` until it returns False, which means that no work is left.

    The rest after a batch lasts `rest_ratio` times as long as the batch did. A slow store therefore
    gets longer rests, and other work always has its share.
    """
    loop = asyncio.get_running_loop()
    while True:
        began = loop.time()
        if not await batch():
            return
        await asyncio.sleep(rest_ratio * (loop.time() - began))


class TurnBudget:
    """Limits how many units of one kind of work are done in a turn of the event loop."""

    def __init__(self, units: int, on_refill: Callable[[], None] = lambda: None) -> None:
        """`on_refill` is called in the turn after any in which something was spent."""
        self.units = units
        """The budget for each turn. The owner may change it."""
        self._on_refill = on_refill
        self._loop = asyncio.get_running_loop()
        self._spent = 0

    def try_spend(self, units: int = 1) -> bool:
        """Count some work and return True, unless this turn's budget is already spent."""
        if self._spent >= self.units:
            return False
        if not self._spent:
            self._loop.call_soon(self._refill)
        self._spent += max(units, 1)
        return True

    def _refill(self) -> None:
        self._spent = 0
        self._on_refill()
