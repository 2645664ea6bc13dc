"""Fills a cold kernel cache from short-lived processes, which take their memory with them.

Only the cache carries anything back. Whatever goes wrong here, a kernel is at worst left unloaded
for the caller to compile.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

from tickwright.server.cores import usable_cores
from tickwright.server.logs import logger
from tickwright.sim.kernels import Kernel, unloaded_kernels
from tickwright.store.files import try_lock

__all__ = ["load_through_children"]

_Kernel: TypeAlias = Kernel[..., Any]

# Each child takes about as much memory as a worker, and compiles shared helpers again.
_MAX_CHILDREN = 4
_KERNELS_PER_CHILD = 3  # Starting a child costs about what compiling two kernels does.
_TIMEOUT_S = 120.0
_POLL_S = 0.1
_LOCK_NAME = "tickwright-kernels.lock"


def load_through_children(report: Callable[[], None]) -> None:
    """Load the kernels that are cached, and those that children can put in the cache."""
    missing = [each for each in unloaded_kernels() if not each.load_if_cached()]
    builds = {each: each.build() for each in missing if _is_importable(each)}
    folders = {each: path for each, build in builds.items() if (path := build.cache_folder())}
    if not folders or getattr(sys, "frozen", False):
        return
    with _turn_at(folders.values(), report):
        missing = [each for each in folders if not each.load_if_cached()]
        # The largest go first, so that the children finish together.
        missing.sort(key=lambda each: builds[each].size, reverse=True)
        count = min(usable_cores(), _MAX_CHILDREN, len(missing) // _KERNELS_PER_CHILD)
        _compile(missing, count, report)


def _is_importable(kernel: _Kernel) -> bool:
    name = kernel.function.__module__
    return name != "__main__" and name in sys.modules


@contextmanager
def _turn_at(folders: Iterable[str], report: Callable[[], None]) -> Iterator[None]:
    """Wait for any process that is filling these folders, whose children have every core busy.

    A lock ends with its holder. Where one cannot be made, processes repeat each other's work.
    """
    with ExitStack() as locks:
        give_up_at = time.monotonic() + _TIMEOUT_S
        for folder in sorted({os.path.realpath(each) for each in folders}):
            with suppress(OSError):
                lock = locks.enter_context(Path(folder, _LOCK_NAME).open("ab"))
                while not try_lock(lock) and time.monotonic() < give_up_at:
                    report()
                    time.sleep(_POLL_S)
        yield


def _compile(kernels: list[_Kernel], count: int, report: Callable[[], None]) -> None:
    """Share the kernels among `count` children, and load each as it reaches the cache."""
    waiting = deque(kernels)
    # None in this queue means that a child has finished.
    finished: SimpleQueue[_Kernel | None] = SimpleQueue()
    with ExitStack() as children:
        working = 0
        try:
            while working < count:
                children.enter_context(_child(waiting, finished))
                working += 1
        except OSError as error:
            logger().warning("cannot start a process to compile kernels", error=str(error))
        while working:
            try:
                kernel = finished.get(timeout=_TIMEOUT_S)
            except Empty:
                logger().warning("the processes that compile kernels have stalled")
                return
            if kernel is None:
                working -= 1
            else:
                kernel.load()  # If the child failed, this compiles, and raises what it met.
                report()


@contextmanager
def _child(waiting: deque[_Kernel], finished: SimpleQueue[_Kernel | None]) -> Iterator[None]:
    """Run one child process, which compiles kernels from `waiting` until the block ends.

    The child is a new interpreter, since a fork is unsafe beside threads and not on every platform.
    """
    flags = ["-P", *["-O"] * sys.flags.optimize, *["-B"] * sys.dont_write_bytecode]
    process = subprocess.Popen(
        [sys.executable, *flags, "-m", "tickwright.server.kernel_process"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )
    dismissed = threading.Event()

    def feed() -> None:
        assert process.stdin and process.stdout
        try:
            while True:
                kernel = waiting.popleft()
                name = kernel.function.__module__, kernel.function.__qualname__
                process.stdin.write(json.dumps(name).encode() + b"\n")
                if not process.stdout.readline():
                    raise BrokenPipeError
                finished.put(kernel)
        except IndexError:
            process.kill()  # Ending the child now frees its memory while the others finish.
        except OSError:
            if not dismissed.is_set():
                logger().warning("a process that compiles kernels died", code=process.wait())
        finally:
            finished.put(None)

    feeder = threading.Thread(target=feed, name="kernel-feeder", daemon=True)
    with process:
        feeder.start()
        try:
            yield
        finally:
            dismissed.set()
            process.kill()
            feeder.join(_TIMEOUT_S)
