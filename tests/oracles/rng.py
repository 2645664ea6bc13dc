"""Random streams."""

import xxhash

from tests.oracles.fixed import ONE

_SPAN = 1 << 32
_MASK = _SPAN - 1


def seeded_state(seed, stream):
    digest = xxhash.xxh3_128_intdigest(f"{seed}/{stream}".encode())
    a, b, c, d = (digest >> shift & _MASK for shift in (0, 32, 64, 96))
    return [a | 1, b, c, d]  # The all-zero state would never leave zero.


def _rotate(word, bits):
    return (word << bits | word >> (32 - bits)) & _MASK


class Rng:
    """One xoshiro128** stream. Its 32-bit words never overflow int64, in Python or compiled."""

    def __init__(self, cells):
        self.cells = cells

    def word(self):
        """32 random bits."""
        state = self.cells
        a, b = state[0], state[1]
        c, d = state[2] ^ a, state[3] ^ b
        state[0], state[1] = a ^ d, b ^ c
        state[2], state[3] = c ^ (b << 9 & _MASK), _rotate(d, 11)
        return _rotate(b * 5 & _MASK, 7) * 9 & _MASK

    def below(self, bound):
        """An integer from 0 to `bound - 1`, each equally likely. `bound` is at most 2^32."""
        if bound < 1 or bound > _SPAN:
            raise ValueError("a random bound must be from 1 to 2^32")
        word = self.word()
        while word >= _SPAN - _SPAN % bound:
            word = self.word()
        return word % bound

    def between(self, low, high):
        """An integer from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def chance(self, probability):
        return self.below(ONE) < probability
