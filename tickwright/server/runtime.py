"""Running a command's event loop, and stopping it on a signal."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    _STOP_SIGNALS.append(signal.SIGBREAK)
_FILE_LIMITS = (1 << 20, 1 << 16, 24_576, 10_240)
"""The limits on open files to try, if the hard limit is refused.

The hard limit on macOS is infinite, yet a process may ask for only so much.
"""


def run(main: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end, on the best event loop that this system has."""
    allow_many_sockets()
    with asyncio.Runner(loop_factory=_new_event_loop) as runner:
        return runner.run(main)


def _new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        from tickwright.server.windows_loop import PreciseLoop

        return PreciseLoop()
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop()
    return uvloop.new_event_loop()


def loop_cpu_clock() -> Callable[[], float]:
    """The clock of the CPU time that the running loop has used."""
    return getattr(asyncio.get_running_loop(), "busy_time", time.thread_time)


def allow_many_sockets() -> None:
    """Raise the limit on open files, which is usually 1,024 on Linux and 256 on macOS."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for limit in (hard, *(each for each in _FILE_LIMITS if each > soft)):
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
                return


async def until_stop_signal(work: Coroutine[Any, Any, T]) -> T | None:
    """The result of `work`, or None if a signal stopped it first."""
    task = asyncio.create_task(work)
    # A second Ctrl-C must not cut short the shutdown that the first began.
    on_stop_signal(lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        return await task
    return None


def on_stop_signal(stop: Callable[[], object]) -> None:
    """Call `stop` on Ctrl-C, SIGTERM or Ctrl-Break. Call this from the loop's main task."""
    for number in _STOP_SIGNALS:
        try:
            asyncio.get_running_loop().add_signal_handler(number, stop)
        except NotImplementedError:  # No loop on Windows has `add_signal_handler`.
            _handle_until_task_ends(number, stop)


def _handle_until_task_ends(number: int, stop: Callable[[], object]) -> None:
    loop = asyncio.get_running_loop()
    task = asyncio.current_task()
    assert task
    earlier = signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    task.add_done_callback(lambda _: signal.signal(number, earlier))
