"""Packs whole parties into teams, knowing only how many parties there are of each size."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

Packing = tuple[tuple[int, ...], ...]
"""The sizes of the parties on each team that has any."""

_MAX_STEPS = 20_000
"""The most steps in one search. Packing is NP-hard, but only a freak queue needs more."""


@lru_cache(maxsize=1 << 14)
def pack(
    first: int, others: tuple[int, ...], players: int, teams: int, team_size: int
) -> Packing | None:
    """Seat exactly `players` on at most `teams` teams, or return None if that cannot be done.

    A party of size `first` must be among them. `others[n]` parties of size n are there to choose
    from. Larger parties are preferred, since they are harder to place in a later match.
    """
    if first > min(players, team_size):
        return None
    try:
        return _Search(others, team_size).fill_teams(teams, players, first)
    except _TooHard:
        return None


class _TooHard(Exception):
    """A search has run past `_MAX_STEPS`."""


class _Search:
    """A depth-first search, one team at a time, that remembers its dead ends."""

    def __init__(self, counts: Sequence[int], team_size: int) -> None:
        self._team_size = team_size
        self._counts = list(counts[: team_size + 1])
        """The parties of each size that are not yet seated."""
        self._dead_ends: set[tuple[int, ...]] = set()
        self._steps = 0

    def fill_teams(self, teams: int, players: int, first: int) -> Packing | None:
        """Seat `players` on `teams` empty teams, with a party of size `first` on the first one."""
        if not self._can_add_up_to(players - first):
            return None
        fewest = players - (teams - 1) * self._team_size
        most = min(players, self._team_size)
        for mates in self._selections(fewest - first, most - first, len(self._counts) - 1):
            rest = self._fill_other_teams(teams - 1, players - first - sum(mates))
            if rest is not None:
                return ((first, *mates), *rest)
        return None

    def _fill_other_teams(self, teams: int, players: int) -> Packing | None:
        """Fill the remaining teams. They are interchangeable, so the largest party goes first."""
        if players == 0:
            return ()
        counts = self._counts
        state = (teams, players, *self._counts)
        if state in self._dead_ends:
            return None
        before = counts.copy()
        for size in range(len(counts) - 1, 0, -1):
            if counts[size] and size <= players:
                counts[size] -= 1
                if packing := self.fill_teams(teams, players, size):
                    return packing
            counts[size] = 0
        counts[:] = before
        self._dead_ends.add(state)
        return None

    def _selections(self, fewest: int, most: int, largest: int) -> Iterator[tuple[int, ...]]:
        """Each choice of parties, none above `largest`, with `fewest` to `most` players in all.

        A choice is out of the counts for as long as the caller is trying it.
        """
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _TooHard
        for size in range(min(largest, most), 0, -1):
            if self._counts[size]:
                self._counts[size] -= 1
                for rest in self._selections(fewest - size, most - size, size):
                    yield (size, *rest)
                self._counts[size] += 1
        if fewest <= 0:
            yield ()

    def _can_add_up_to(self, players: int) -> bool:
        """Whether some of the parties have exactly that many players, ignoring teams."""
        sums = 1  # Bit n is set if some parties have n players.
        for size, count in enumerate(self._counts):
            for _ in range(count and min(count, players // size)):
                sums |= sums << size
        return bool(sums >> players & 1)
