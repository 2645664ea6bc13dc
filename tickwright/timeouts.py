"""Timeouts that count only the time in which this process could have seen an answer.

An ordinary timer goes by the clock. After a stall it fires before the loop has read the answer that
is waiting in a socket, and the retry then repeats work that was already done.

For the same reason, a connection's `idle_timeout_s` is judged as of when its check was due, and an
SDK that is connecting counts a pause of its own as a second at most.
"""

import asyncio
from collections.abc import Callable
from types import TracebackType
from typing import Self

_STEPS = 8
_LATE_S = 0.05
_MAX_LATE_STEPS = 16
"""So that a loop which is always late still times out, once it has had this many more turns."""


class AwakeTimer:
    """Calls back after a time, which it waits in steps. A step that ends late is not counted."""

    def __init__(self, seconds: float, on_expiry: Callable[[], object]) -> None:
        self._step_s = seconds / _STEPS
        self._on_expiry = on_expiry
        self._loop = asyncio.get_running_loop()
        self._steps = 0
        self._late_steps = 0
        self._wait_from(self._loop.time())

    def restart(self) -> None:
        """Wait the whole time again, from now."""
        self.cancel()
        self._steps = 0
        self._late_steps = 0
        self._wait_from(self._loop.time())

    def cancel(self) -> None:
        """Stop waiting, without calling back."""
        self._timer.cancel()

    def _wait_from(self, time: float) -> None:
        due_at = time + self._step_s
        self._timer = self._loop.call_at(due_at, self._end_step, due_at)

    def _end_step(self, due_at: float) -> None:
        now = self._loop.time()
        is_late = now - due_at > _LATE_S
        if is_late and self._late_steps < _MAX_LATE_STEPS:
            self._late_steps += 1
        else:
            self._steps += 1
        if self._steps == _STEPS:
            self._on_expiry()
        else:
            self._wait_from(now if is_late else due_at)


class AwakeTimeout:
    """As `asyncio.timeout`, on an `AwakeTimer`. The block that it guards raises TimeoutError."""

    _timer: AwakeTimer

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._timeout = asyncio.timeout(None)

    def restart(self) -> None:
        """Allow the whole time again, because the other side has shown progress."""
        self._timer.restart()

    def expire(self) -> None:
        """Time out now."""
        if not self._timeout.expired():
            self._timeout.reschedule(asyncio.get_running_loop().time())

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        self._timer = AwakeTimer(self._seconds, self.expire)
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(kind, error, traceback)
