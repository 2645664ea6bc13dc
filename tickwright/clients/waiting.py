"""Waiting for a change, and waiting between retries."""

import asyncio
from collections.abc import Awaitable, Callable
from random import Random
from typing import TypeVar

from tickwright.protocol import TickwrightError, wire

T = TypeVar("T")

RESUME_FOR_S = 60.0
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 4.0
_PASSING_FAULTS = {
    wire.DISCONNECTED,
    wire.TIMED_OUT,
    wire.SERVER_FULL,
    wire.SHUTTING_DOWN,
    wire.TOO_SLOW,
    wire.RATE_LIMITED,
    wire.UNAVAILABLE,
    wire.MATCH_MOVED,
}


class Changes:
    """Lets any number of tasks wait for a condition, or for the failure that rules it out."""

    def __init__(self) -> None:
        self.failure: BaseException | None = None
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event.clear()

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.notify()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if self.failure:
                raise self.failure
            await self._event.wait()


def may_pass(error: TickwrightError) -> bool:
    return error.code in _PASSING_FAULTS


async def with_backoff(attempt: Callable[[int], Awaitable[T]]) -> T:
    """Call `attempt(0)`, `attempt(1)` and so on, until one works or fails for good."""
    loop = asyncio.get_running_loop()
    give_up_at, tries = loop.time() + RESUME_FOR_S, 0
    spread = Random(give_up_at)  # Seeded by the clock, so that a virtual run repeats exactly.
    while True:
        try:
            return await attempt(tries)
        except TickwrightError as error:
            if not may_pass(error) or loop.time() > give_up_at:
                raise
        # The spread keeps a crowd that was dropped together from coming back together.
        await asyncio.sleep(min(_FIRST_WAIT_S * 2**tries, _LONGEST_WAIT_S) * spread.uniform(0.5, 1))
        tries += 1
