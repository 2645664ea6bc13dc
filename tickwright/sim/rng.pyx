"""Seeded random streams. Their state is a world table, so they roll back with everything else.

The docstrings of the public names are in rng.pyi.
"""

from math import ceil

import numpy as np
import xxhash

from libc.stdint cimport int64_t, uint32_t, uint64_t

from tickwright.sim.arguments cimport (
    Packed,
    as_array,
    as_python_integer,
    cells_in,
    saturated,
    without_fraction,
)
from tickwright.sim.fixed cimport FIXED_ONE

BAD_BOUND = "a random bound must be from 1 to 2^32"


cdef enum:
    WORDS = 4


def seeded_words(seed, stream):
    """The first state of a match's stream."""
    digest = xxhash.xxh3_128_intdigest(f"{seed}/{stream}".encode())
    words = [digest >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96)]
    words[0] |= 1  # The all-zero state would never leave zero.
    return words


cdef class Rng(Packed):
    # A bot may keep its memory in a WeakKeyDictionary, under its seat's stream.
    cdef object __weakref__
    cdef dict __dict__

    def __init__(self, cells):
        state = as_array(np.asarray(cells), 1, "an Rng's cells")
        if len(state) != WORDS:
            raise ValueError(f"an Rng's cells are {WORDS} words, not {len(state)}")
        self.cells = state

    def __reduce__(self):
        raise TypeError(
            "an Rng cannot be copied or pickled: `Rng.seeded(seed, stream)` makes a separate "
            "stream, and a world's `snapshot()` holds the state of its own"
        )

    @classmethod
    def seeded(cls, seed, stream="rng"):
        return cls(np.array(seeded_words(seed, stream), np.int64))

    def word(self):
        return next_word(state_of(self))

    def below(self, bound):
        if type(bound) is not int:
            bound = as_python_integer(bound, "below's bound")
        if not 1 <= bound <= 0x100000000:
            raise ValueError(f"{BAD_BOUND}, not {bound}")
        return next_below(state_of(self), bound)

    def between(self, low, high):
        if type(low) is not int or type(high) is not int:
            low = as_python_integer(low, "between's low")
            high = as_python_integer(high, "between's high")
        bound = high - low + 1
        if not 1 <= bound <= 0x100000000:
            raise ValueError(f"{BAD_BOUND}, so between's low and high cannot be {low} and {high}")
        return low + <object>next_below(state_of(self), bound)

    def chance(self, probability):
        name = "chance's probability"
        cdef int64_t threshold = saturated(without_fraction(probability, ceil, name), name)
        return next_below(state_of(self), FIXED_ONE) < threshold


cdef inline int64_t* state_of(Rng rng) except NULL:
    if rng.cells is None:
        raise ValueError("an Rng was used before its __init__ ran")
    return cells_in(rng.cells)


cdef inline uint32_t rotate(uint32_t word, int bits) noexcept nogil:
    return word << bits | word >> (32 - bits)


cdef int64_t next_word(int64_t* state) noexcept nogil:
    """`Rng.word` for Python and for kernels."""
    cdef uint32_t a = <uint32_t>state[0], b = <uint32_t>state[1]
    cdef uint32_t c = <uint32_t>state[2] ^ a, d = <uint32_t>state[3] ^ b
    state[0] = a ^ d
    state[1] = b ^ c
    state[2] = <uint32_t>(c ^ b << 9)
    state[3] = rotate(d, 11)
    return <uint32_t>(rotate(b * 5, 7) * 9)


cdef int64_t next_below(int64_t* state, int64_t bound) noexcept nogil:
    """`Rng.below` for Python and for kernels, which have checked the bound."""
    cdef uint64_t span = 0x100000000ULL
    cdef int64_t fair = span - span % bound
    cdef int64_t word = next_word(state)
    while word >= fair:
        word = next_word(state)
    return <uint64_t>word % bound
