"""Turns a queue of tickets into matches. A pass costs one sort, and a bounded look round each."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, product
from operator import attrgetter
from typing import NamedTuple

_SPARE_LOOKS = 24
"""How many neighbours that do not fit a ticket may pass over."""
_MAX_DEALS = 200


class Ticket(NamedTuple):
    """A party, or one player, waiting in a queue."""

    id: str
    players: tuple[str, ...]
    """Their user ids."""
    rating: int
    """Their mean."""
    since: float


@dataclass(frozen=True, kw_only=True)
class Patience:
    window: float = 100
    window_per_s: float = 25
    bots_after_s: float = 30


@dataclass(frozen=True, kw_only=True)
class Queue:
    game: str
    mode: str = ""
    region: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    seats: int
    teams: int = 1
    """1 in a game without teams."""
    fewest: int = 1
    """The fewest people that a match can begin with. Bots, if any, take the other seats."""
    patience: Patience = Patience()

    @property
    def team_size(self) -> int:
        return -(-self.seats // self.teams)

    def window(self, ticket: Ticket, now: float) -> float:
        """The spread of ratings that this ticket accepts by now."""
        return self.patience.window + self.patience.window_per_s * (now - ticket.since)

    def allows(self, teams: "Teams") -> bool:
        sizes = [_size(team) for team in teams]
        if not (len(sizes) == self.teams and self.fewest <= sum(sizes) <= self.seats):
            return False
        return max(sizes) <= self.team_size


Teams = Sequence[Sequence[Ticket]]
Matcher = Callable[[Queue, Sequence[Ticket], float], Iterable[Teams]]
"""Takes a queue, its tickets (oldest first) and the time, and gives each match's teams."""


class Vacancy(NamedTuple):
    room_id: str
    rating: int
    free: Sequence[int]
    """Places on each team."""
    seats: int
    """Places in all."""
    leavers: Collection[str] = ()
    """Those who walked out of it, and are not sent back."""


def match_by_rating(queue: Queue, tickets: Sequence[Ticket], now: float) -> Iterator[Teams]:
    """Each ticket in turn, oldest first, gathers the nearest ratings that its window allows."""
    line = _Line(tickets)
    for place in line.oldest_first:
        if line.gone[place]:
            continue
        anchor = line.tickets[place]
        window, low, high = queue.window(anchor, now), anchor.rating, anchor.rating
        places, group, size, parties = [place], [anchor], len(anchor.players), False
        for near in islice(line.around(place), queue.seats + _SPARE_LOOKS):
            other = line.tickets[near]
            if size == queue.seats or abs(other.rating - anchor.rating) > window:
                break
            grown = size + len(other.players)
            parties = grown > len(group) + 1
            if grown > queue.seats or max(high, other.rating) - min(low, other.rating) > window:
                continue
            if not parties or _deal(queue, [*group, other]):
                places.append(near)
                group.append(other)
                size, low, high = grown, min(low, other.rating), max(high, other.rating)
        waited_out = now - anchor.since >= queue.patience.bots_after_s and size >= queue.fewest
        if (size == queue.seats or waited_out) and (teams := _deal(queue, group)):
            for each in places:
                line.remove(each)
            yield _balanced(teams)


def backfill(
    queue: Queue, vacancies: Sequence[Vacancy], tickets: Sequence[Ticket], now: float
) -> Iterator[tuple[str, int, Ticket]]:
    """Gives a room, a team and a ticket, for each place in a running match that can be filled."""
    if not vacancies:
        return
    waiting = sorted(tickets, key=attrgetter("rating"))
    for vacancy in vacancies:
        free, seats = list(vacancy.free), vacancy.seats
        middle = bisect_left(waiting, vacancy.rating, key=attrgetter("rating"))
        start = max(middle - _SPARE_LOOKS, 0)
        near = waiting[start : middle + _SPARE_LOOKS]
        for ticket in sorted(near, key=attrgetter("since")):
            team, size = free.index(max(free)), len(ticket.players)
            close = abs(ticket.rating - vacancy.rating) <= queue.window(ticket, now)
            fresh = not any(player in vacancy.leavers for player in ticket.players)
            if close and fresh and size <= min(free[team], seats):
                free[team], seats = free[team] - size, seats - size
                del waiting[waiting.index(ticket, start)]
                yield vacancy.room_id, team, ticket


class _Line:
    """Tickets in order of rating, linked so that a removal and a step each take constant time."""

    def __init__(self, tickets: Sequence[Ticket]) -> None:
        ratings = [each.rating for each in tickets]
        order = sorted(range(len(tickets)), key=ratings.__getitem__)
        self.tickets = [tickets[each] for each in order]
        self.oldest_first = sorted(range(len(order)), key=order.__getitem__)
        self.gone = [False] * len(order)
        self._below = list(range(-1, len(order) - 1))
        self._above = list(range(1, len(order) + 1))

    def around(self, place: int) -> Iterator[int]:
        """Nearest rating first."""
        tickets, rating = self.tickets, self.tickets[place].rating
        below, above = self._below[place], self._above[place]
        while below >= 0 or above < len(tickets):
            if above == len(tickets) or (
                below >= 0 and rating - tickets[below].rating <= tickets[above].rating - rating
            ):
                yield below
                below = self._below[below]
            else:
                yield above
                above = self._above[above]

    def remove(self, place: int) -> None:
        self.gone[place] = True
        below, above = self._below[place], self._above[place]
        if below >= 0:
            self._above[below] = above
        if above < len(self.tickets):
            self._below[above] = below


def _size(team: Sequence[Ticket]) -> int:
    return sum([len(each.players) for each in team])


def _strength(team: Sequence[Ticket]) -> int:
    return sum([each.rating * len(each.players) for each in team])


def _deal(queue: Queue, group: Sequence[Ticket]) -> list[list[Ticket]] | None:
    """Whole parties into teams, largest first and each to the emptiest that works out."""
    parties = sorted(group, key=lambda each: (-len(each.players), -each.rating))
    teams: list[list[Ticket]] = [[] for _ in range(queue.teams)]
    sizes, tries = [0] * queue.teams, _MAX_DEALS + len(parties)

    def place(index: int) -> bool:
        nonlocal tries
        if index == len(parties):
            return True
        size = len(parties[index].players)
        for filled in sorted(set(sizes)):
            if filled + size > queue.team_size or (tries := tries - 1) < 0:
                break
            team = sizes.index(filled)
            teams[team].append(parties[index])
            sizes[team] += size
            if place(index + 1):
                return True
            teams[team].pop()
            sizes[team] -= size
        return False

    return teams if place(0) else None


def _balanced(teams: list[list[Ticket]]) -> Teams:
    """Swap parties of one size between teams for as long as that brings them closer."""
    for ours, theirs in combinations(teams, 2):
        while True:
            gap = _strength(ours) - _strength(theirs)
            swaps = [
                (abs(gap - 2 * len(a.players) * (a.rating - b.rating)), i, j)
                for (i, a), (j, b) in product(enumerate(ours), enumerate(theirs))
                if len(a.players) == len(b.players)
            ]
            left, i, j = min(swaps, default=(abs(gap), 0, 0))
            if left >= abs(gap):
                break
            ours[i], theirs[j] = theirs[j], ours[i]
    return teams
