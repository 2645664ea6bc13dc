"""The event loop for Windows, whose usual timers and clocks move in steps of 15.6 ms.

That is half a tick, so ticks would be uneven, and a worker could not measure its load.
"""

import asyncio
import ctypes
import sys
import time
from typing import Any

assert sys.platform == "win32"

_TIMER_STEP_MS = 1


class _TimedProactor(asyncio.IocpProactor):
    """Counts the time that the loop spends waiting for something to do."""

    waited_s = 0.0

    def select(self, timeout: Any = None) -> Any:
        """Wait for I/O to complete, and return the events."""
        began = time.perf_counter()
        try:
            return super().select(timeout)
        finally:
            self.waited_s += time.perf_counter() - began


class PreciseLoop(asyncio.ProactorEventLoop):
    """asyncio's loop for Windows, with timers that are true to a millisecond.

    The selector loop would not do: it takes at most 512 sockets, and cannot start a worker.
    """

    def __init__(self) -> None:
        self._timed_proactor = _TimedProactor()
        super().__init__(self._timed_proactor)
        # asyncio runs a timer early by up to this much.
        self._clock_resolution = time.get_clock_info("perf_counter").resolution
        ctypes.windll.winmm.timeBeginPeriod(_TIMER_STEP_MS)

    def time(self) -> float:
        """The precise clock, which `time.monotonic` is only from Python 3.13."""
        return time.perf_counter()

    def busy_time(self) -> float:
        """A clock that runs while the loop works. It stands in for the thread's CPU time."""
        return time.perf_counter() - self._timed_proactor.waited_s

    def close(self) -> None:
        """Close the loop, and give up the finer timers."""
        if not self.is_closed():
            ctypes.windll.winmm.timeEndPeriod(_TIMER_STEP_MS)
        super().close()
