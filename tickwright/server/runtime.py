"""Running a command's event loop, and stopping it on a signal."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def run(main: Coroutine[Any, Any, T]) -> T:
    """On uvloop where it exists."""
    _allow_many_sockets()
    try:
        from uvloop import new_event_loop
    except ImportError:
        return asyncio.run(main)
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(main)


def _allow_many_sockets() -> None:
    """The usual soft limit of 1,024 open files is a few hundred players."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


async def until_stop_signal(work: Coroutine[Any, Any, T]) -> T | None:
    """The result of `work`, or None if a signal stopped it first."""
    task = asyncio.create_task(work)
    # A second Ctrl-C must not cut short the shutdown that the first began.
    on_stop_signal(lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        return await task
    return None


def on_stop_signal(stop: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows has only KeyboardInterrupt.
            asyncio.get_running_loop().add_signal_handler(number, stop)
