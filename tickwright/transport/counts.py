"""Counts open connections, in all and by their peers' addresses."""

from collections import Counter
from collections.abc import Iterator
from typing import Generic, TypeVar

from tickwright.transport.limits import Limits

T = TypeVar("T")


class ConnectionCounts(Generic[T]):
    """A set of connections, oldest first, that knows when one address has too many of them."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._counted_as: dict[T, str] = {}
        self._by_address: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._counted_as)

    def __iter__(self) -> Iterator[T]:
        return iter(self._counted_as)

    def is_at_limit(self, host: str) -> bool:
        """Whether this host's address has `max_connections_per_address`, and is not exempt."""
        address = self._limits.counted_as(host)
        return (
            bool(address) and self._by_address[address] >= self._limits.max_connections_per_address
        )

    def add(self, connection: T, host: str) -> None:
        """Count a connection from this host."""
        address = self._counted_as[connection] = self._limits.counted_as(host)
        self._by_address[address] += 1

    def remove(self, connection: T) -> None:
        """Stop counting a connection."""
        address = self._counted_as.pop(connection)
        self._by_address[address] -= 1
        if not self._by_address[address]:
            del self._by_address[address]
