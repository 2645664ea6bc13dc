"""A process that compiles kernels into the cache.

It reads a kernel's module and name from each line of its input, and answers with an empty line.
"""

import gc
import json
import os
import threading
from contextlib import suppress
from importlib import import_module
from queue import Queue

from tickwright.server.parent_pipes import take_parent_pipes
from tickwright.sim.kernels import unloaded_kernels

# Compiling makes millions of objects. At the default of 700, collecting is a tenth of its time.
_COLLECT_EVERY = 100_000


def _follow_parent(source: int, orders: Queue[bytes]) -> None:
    """Queue the parent's lines, and exit when its pipe closes, as it does even on `kill -9`."""
    try:
        with os.fdopen(source, "rb") as lines:
            for line in lines:
                orders.put(line)
    finally:
        os._exit(0)


def _compile(module: str, name: str) -> None:
    import_module(module)
    for each in unloaded_kernels():
        if (each.function.__module__, each.function.__qualname__) == (module, name):
            each.load()


def main() -> None:
    """Compile kernels until the parent ends."""
    source, answers = take_parent_pipes()
    orders: Queue[bytes] = Queue(maxsize=1)
    threading.Thread(target=_follow_parent, args=(source, orders), daemon=True).start()
    gc.set_threshold(_COLLECT_EVERY)
    while True:
        module, name = json.loads(orders.get())
        with suppress(Exception):  # The parent then compiles it, and meets the error itself.
            _compile(module, name)
        os.write(answers, b"\n")


if __name__ == "__main__":
    main()
