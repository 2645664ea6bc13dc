"""Waiting for a change, and waiting between retries."""

import asyncio
from collections.abc import Awaitable, Callable
from random import Random, SystemRandom
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from tickwright.protocol import TickwrightError, wire

T = TypeVar("T")

RESUME_FOR_S = 60.0
_FIRST_WAIT_S = 0.1
_LONGEST_WAIT_S = 4.0
_URGENT_WAIT_S = 0.5
_SPREAD_S = 0.25
_URGENT_SPREAD_S = 0.05
_LONGEST_RETRY_AFTER_S = 300.0
_SEEDED: WeakKeyDictionary[asyncio.AbstractEventLoop, Random] = WeakKeyDictionary()
_TRANSIENT_CODES = {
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
        """Have each waiting task test its condition again."""
        self._event.set()
        self._event.clear()

    def fail(self, error: BaseException) -> None:
        """From now on, a wait whose condition is false raises. The first `error` is kept."""
        self.failure = self.failure or error
        self.notify()

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait until `condition()` is true. Raises the failure if there is one first."""
        while not condition():
            if self.failure:
                raise self.failure
            await self._event.wait()


class Waiting(NamedTuple):
    """Why a client is not connected and logged in yet, for a game to show."""

    reason: str
    """A sentence that says what the client is waiting for."""
    seconds: float
    """The time until the next try or, in the server's queue, roughly until this client's turn."""
    is_server_busy: bool
    """True if the server has said that it is busy, and false if it cannot be reached."""
    ahead: int = 0
    """About how many logins are ahead of this one in the server's queue."""


def is_transient(error: TickwrightError) -> bool:
    """Whether a failure may be temporary, so that trying again is worthwhile."""
    return error.code in _TRANSIENT_CODES


def jitter(low_s: float, high_s: float) -> float:
    """A random wait, so that a crowd that was dropped together does not come back together.

    On the virtual clock a loop's clients share one seeded sequence, so a run repeats exactly.
    """
    loop = asyncio.get_running_loop()
    if getattr(loop, "has_virtual_sockets", False):
        if loop not in _SEEDED:
            _SEEDED[loop] = Random(0)
        return _SEEDED[loop].uniform(low_s, high_s)
    return SystemRandom().uniform(low_s, high_s)


class RetrySchedule:
    """One run of tries: when the next is made, and when to give up. See docs/protocol.md."""

    def __init__(
        self,
        *,
        give_up_after_s: float = RESUME_FOR_S,
        longest_wait_s: float = 0,
        is_urgent: Callable[[], bool] = lambda: False,
        must_keep_trying: Callable[[], bool] = lambda: False,
        on_wait: Callable[[Waiting], None] = lambda _: None,
    ) -> None:
        """Waits grow to 4 s, or to `longest_wait_s` if that is more.

        While `is_urgent`, tries come often. While it `must_keep_trying`, it does not give up.
        """
        self._longest_wait_s = max(longest_wait_s, _LONGEST_WAIT_S)
        self._give_up_after_s = give_up_after_s
        self._is_urgent = is_urgent
        self._must_keep_trying = must_keep_trying
        self._on_wait = on_wait
        self._loop = asyncio.get_running_loop()
        self._give_up_at = self._loop.time() + give_up_after_s

    def extend(self, wait_s: float = 0) -> None:
        """Count the time to give up afresh, since the server has answered "later"."""
        self._give_up_at = self._loop.time() + wait_s + self._give_up_after_s

    async def pause_after_drop(self, error: TickwrightError) -> None:
        """Wait before the first try, for as long as the server asked or else for a moment."""
        longest_s = _URGENT_SPREAD_S if self._is_urgent() else _SPREAD_S
        await self._pause(error, jitter(0, longest_s))

    async def run(
        self,
        attempt: Callable[[int], Awaitable[T]],
        retries: Callable[[TickwrightError], bool] = is_transient,
    ) -> T:
        """Call `attempt(0)`, `attempt(1)` and so on, until one works or fails for good."""
        tries = 0
        step_s = _FIRST_WAIT_S
        while True:
            try:
                return await attempt(tries)
            except TickwrightError as error:
                is_late = self._loop.time() > self._give_up_at
                gives_up = is_late and not (error.retry_after_s or self._must_keep_trying())
                if gives_up or not retries(error):
                    raise
                failure = error
            step_s = min(step_s, _URGENT_WAIT_S if self._is_urgent() else self._longest_wait_s)
            await self._pause(failure, jitter(step_s / 2, step_s))
            tries += 1
            step_s *= 2

    async def _pause(self, error: TickwrightError, wait_s: float) -> None:
        if error.retry_after_s:
            # A server that turns a connection away cannot know yet that it is a player's.
            longest_s = _URGENT_WAIT_S if self._is_urgent() else _LONGEST_RETRY_AFTER_S
            asked_s = min(error.retry_after_s, longest_s)
            wait_s = max(wait_s, asked_s + jitter(0, min(asked_s / 4, 1)))
            self.extend(wait_s)
        self._on_wait(Waiting(error.message, wait_s, is_server_busy=bool(error.retry_after_s)))
        await asyncio.sleep(wait_s)


async def with_backoff(attempt: Callable[[int], Awaitable[T]]) -> T:
    """Retry with the usual `RetrySchedule`."""
    return await RetrySchedule().run(attempt)
