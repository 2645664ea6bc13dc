"""Limits on wrong passwords, arranged so that one guesser cannot lock out everyone else."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import KeyedBuckets, TokenBucket

# Each is a rate a second, and a burst. A wider limit has a deeper burst, so a guesser who is held
# to a narrower one never uses it up.
_BY_CONNECTION = (1 / 12, 5)
_BY_SOURCE = (1 / 12, 20)
_BY_EVERYONE = (1 / 12, 60)
_SOURCE_RESERVE = (1 / 1200, 3)
_BY_ADDRESS_AT_ANY_TARGET = (1, 60)


class Peer(NamedTuple):
    """Where a request came from."""

    host: str
    connection: int
    """The connection's number, which is unique within the gateway."""


class Guess:
    """One attempt at a password. It counts as wrong unless it is refunded."""

    def __init__(self, buckets: list[TokenBucket]) -> None:
        self._buckets = buckets

    def refund(self) -> None:
        """Stop counting the attempt, because it was right or was never checked."""
        while self._buckets:
            self._buckets.pop().refund()


class GuessLimiter:
    """Counts the guesses at each target: a username, an account or a room.

    A target has an allowance for each connection, for each address and for all together. When
    many addresses have spent the last of these, each address still has a small reserve. So the
    right password always works from an address that has not itself been guessing.
    """

    def __init__(self, counted_as: Callable[[str], str]) -> None:
        """`counted_as` gives the name that a host is limited under, or "" if it is exempt."""
        self._counted_as = counted_as
        self._by_connection = KeyedBuckets(*_BY_CONNECTION)
        self._by_source = KeyedBuckets(*_BY_SOURCE)
        self._by_everyone = KeyedBuckets(*_BY_EVERYONE)
        self._reserves = KeyedBuckets(*_SOURCE_RESERVE)
        self._by_address = KeyedBuckets(*_BY_ADDRESS_AT_ANY_TARGET)

    def charge(self, peer: Peer, target: str) -> Guess:
        """Count a guess before it is checked, so that guesses made at once are all counted.

        Raises RATE_LIMITED, and then counts nothing.
        """
        # An address that is exempt from other limits still gets only so many guesses at a target.
        source = f"{self._counted_as(peer.host) or peer.host} {target}"
        return _take_from_each(
            [self._by_connection[f"{peer.connection} {target}"]],
            [self._by_source[source]],
            [self._by_everyone[target], self._reserves[source]],
            *self._address_limit(peer),
        )

    def charge_address(self, peer: Peer) -> None:
        """Count the hashing of a new password, which costs the server as much as a guess."""
        _take_from_each(*self._address_limit(peer))

    def _address_limit(self, peer: Peer) -> list[list[TokenBucket]]:
        address = self._counted_as(peer.host)
        return [[self._by_address[address]]] if address else []


def _take_from_each(*limits: list[TokenBucket]) -> Guess:
    """Take a token for every limit, from the first of its buckets that has one, or take none."""
    now = asyncio.get_running_loop().time()
    taken: list[TokenBucket] = []
    for buckets in limits:
        bucket = next((each for each in buckets if each.take(now)), None)
        if bucket is None:
            Guess(taken).refund()
            raise TickwrightError(wire.RATE_LIMITED, "too many attempts; wait and try again")
        taken.append(bucket)
    return Guess(taken)
