"""Progress on long work: a bar on a terminal, and occasional log lines otherwise."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tickwright.server.logs import logger

_QUIET_S = 1.5
_LOG_EVERY_S = 3.0


@contextmanager
def progress(what: str, *, bar: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Show the progress of long work, as a bar on a terminal and otherwise in the log.

    Yields `update(done, total)`; a total of 0 is unknown. Quick work logs nothing.
    """
    if bar and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(what, total=None)
            yield lambda done, total: bars.update(task, completed=done, total=total or None)
        return
    next_at = time.monotonic() + _QUIET_S

    def update(done: int, total: int) -> None:
        nonlocal next_at
        if time.monotonic() >= next_at:
            next_at = time.monotonic() + _LOG_EVERY_S
            logger().info(what, done=done, **({"total": total} if total else {}))

    yield update


def prepare_kernels(*, bar: bool = True, backwards: bool = False) -> None:
    """Load every kernel imported so far. `backwards` orders those that no child could compile."""
    from tickwright.sim.kernels import load_kernels, unloaded_kernels

    if not (total := len(unloaded_kernels())):
        return
    from tickwright.server.kernel_pool import load_through_children

    with progress("preparing kernels, slow on the first run only", bar=bar) as update:

        def report(*_: object) -> None:
            update(max(total - len(unloaded_kernels()), 0), total)

        load_through_children(report)
        load_kernels(report, backwards=backwards)
