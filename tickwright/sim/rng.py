"""Seeded random streams. Their state is a world table, so they roll back with everything else."""

import numpy as np
import xxhash

from tickwright.sim.fixed import ONE, Fixed
from tickwright.sim.kernels import Ints, Packed
from tickwright.sim.rows import Row
from tickwright.sim.schema import Audience

_SPAN = 1 << 32
_MASK = _SPAN - 1


class RngState(Row, name="rng", audience=Audience.NOBODY):
    a: int
    b: int
    c: int
    d: int


def seeded_state(seed: int, stream: str) -> RngState:
    digest = xxhash.xxh3_128_intdigest(f"{seed}/{stream}".encode())
    a, b, c, d = (digest >> shift & _MASK for shift in (0, 32, 64, 96))
    return RngState(a=a | 1, b=b, c=c, d=d)  # The all-zero state would never leave zero.


def _rotate(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) & _MASK


class Rng(Packed):
    """One xoshiro128** stream. Its 32-bit words never overflow int64, in Python or compiled."""

    kernel_methods = ("word", "below", "between", "chance")

    def __init__(self, cells: memoryview) -> None:
        self.cells = cells
        self._vector: Ints = np.asarray(cells)

    def kernel_value(self) -> Ints:
        return self._vector

    @classmethod
    def seeded(cls, seed: int, stream: str = "rng") -> "Rng":
        """A stream outside any world, for a bot."""
        return cls(seeded_state(seed, stream)._cells[1:])

    def word(self) -> int:
        """32 random bits."""
        state = self.cells
        a, b = state[0], state[1]
        c, d = state[2] ^ a, state[3] ^ b
        state[0], state[1] = a ^ d, b ^ c
        state[2], state[3] = c ^ (b << 9 & _MASK), _rotate(d, 11)
        return _rotate(b * 5 & _MASK, 7) * 9 & _MASK

    def below(self, bound: int) -> int:
        """An integer from 0 to `bound - 1`, each equally likely. `bound` is at most 2^32."""
        if bound < 1 or bound > _SPAN:
            raise ValueError("a random bound must be from 1 to 2^32")
        word = self.word()
        while word >= _SPAN - _SPAN % bound:
            word = self.word()
        return word % bound

    def between(self, low: int, high: int) -> int:
        """An integer from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def chance(self, probability: Fixed) -> bool:
        return self.below(ONE) < probability
