from typing import Final, Self

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.arguments import Packed
from tickwright.sim.fixed import Fixed

BAD_BOUND: Final[str]

def seeded_words(seed: int, stream: str) -> list[int]: ...

class Rng(Packed):
    """A seeded stream of random numbers (xoshiro128**), in Python or in a kernel.

    A system gets one of its game's `streams` through a parameter of that name, or from `world.rng`.
    Their state is part of the world, so they roll back with it. Copying or pickling a stream raises
    TypeError.
    """

    def __init__(self, cells: memoryview | NDArray[np.int64]) -> None: ...
    @classmethod
    def seeded(cls, seed: int, stream: str = "rng") -> Self:
        """Make a stream outside any world, as for a bot or a test."""
    def word(self) -> int:
        """An integer of 32 random bits."""
    def below(self, bound: int) -> int:
        """An integer from 0 to `bound - 1`, each equally likely.

        Raises ValueError unless `bound` is from 1 to 2^32.
        """
    def between(self, low: int, high: int) -> int:
        """An integer from `low` to `high`, both included.

        Raises ValueError unless that range holds from 1 to 2^32 integers.
        """
    def chance(self, probability: Fixed) -> bool:
        """True with a fixed-point probability: never for 0, and always for `ONE`."""
