"""Groups of background tasks, which end when their owner closes."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Background:
    """A group of tasks. One that fails goes to the loop's exception handler, and ends no other."""

    def __init__(self) -> None:
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._closed = False

    def __len__(self) -> int:
        return len(self._tasks)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Start a task. After `close` it is cancelled at once."""
        task = asyncio.create_task(work)
        self._tasks[task] = None
        task.add_done_callback(self._finished)
        if self._closed:
            task.cancel()
        return task

    async def close(self) -> None:
        """Cancel every task, and wait for them."""
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        del self._tasks[task]
        if not task.cancelled() and (error := task.exception()):
            context = {"message": "a background task failed", "exception": error}
            task.get_loop().call_exception_handler(context)


async def wait_for_event(event: asyncio.Event, timeout_s: float) -> None:
    """Wait until an event is set or the time is up, and then clear the event."""
    timer = asyncio.get_running_loop().call_later(timeout_s, event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()
    event.clear()
