"""Keeps the garbage collector out of imports, which make many objects and little garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def gc_paused() -> Iterator[None]:
    """Turn garbage collection off for a block that makes many lasting objects.

    Those objects then count as old, so that the next collection does not walk them all.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # This puts everything in the oldest generation.
        gc.enable()
