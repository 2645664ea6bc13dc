"""Turns a queue of tickets into matches.

A pass costs one sort, and then a bounded search near each ticket.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from operator import attrgetter
from typing import NamedTuple

from tickwright.room.packing import Packing, pack

_BACKFILL_LOOKS = 24
"""How many parties of each size, on each side of its rating, a running match considers."""


class Ticket(NamedTuple):
    """A party, or one player, waiting in a matchmaking queue."""

    id: str
    """The party's id, which no other ticket in the queue has."""
    players: tuple[str, ...]
    """The user ids of the party's members."""
    rating: int
    """The mean of the members' ratings."""
    since: float
    """When the party began to wait, in seconds on the same clock as a matcher's `now`."""


@dataclass(frozen=True, kw_only=True)
class SearchLimits:
    """How a search widens, the longer its ticket waits."""

    window: float = 100
    """The spread of ratings that a new ticket accepts."""
    window_per_s: float = 25
    bots_after_s: float = 30
    """The wait after which a ticket takes a match that is not full."""


@dataclass(frozen=True, kw_only=True)
class Queue:
    """The shape of the matches that one queue makes, as a matcher is given it."""

    game: str
    """The game's name."""
    mode: str = ""
    """The sync mode: `framesync` or `statesync`."""
    region: str = ""
    """The label that its players searched with, or an empty string."""
    options: Mapping[str, str] = field(default_factory=dict)
    """The values of the game's options that its players asked for, by name and as text."""
    seats: int
    """The number of seats in a full match."""
    teams: int = 1
    """How many teams a match has. It is 1 in a game without teams."""
    fewest: int = 1
    """The fewest people that a match can begin with. Bots, if any, take the other seats."""
    patience: SearchLimits = SearchLimits()
    """How a search widens as its ticket waits."""

    @property
    def team_size(self) -> int:
        """The most players on one team."""
        return -(-self.seats // self.teams)

    def window(self, ticket: Ticket, now: float) -> float:
        """Return the spread of ratings that a ticket accepts, having waited until `now`."""
        return self.patience.window + self.patience.window_per_s * (now - ticket.since)

    def allows(self, teams: "Teams") -> bool:
        """Whether these teams fit the queue's seats and teams."""
        sizes = [_size(team) for team in teams]
        if not (len(sizes) == self.teams and self.fewest <= sum(sizes) <= self.seats):
            return False
        return max(sizes) <= self.team_size


Teams = Sequence[Sequence[Ticket]]
Matcher = Callable[[Queue, Sequence[Ticket], float], Iterable[Teams]]
"""Takes a queue, its tickets (oldest first) and the time, and gives each match's teams."""


class Vacancy(NamedTuple):
    """A running match that has free seats."""

    room_id: str
    rating: int
    free: Sequence[int]
    """The free places on each team."""
    seats: int
    """The free places in all."""
    leavers: Collection[str] = ()
    """The players who left the match, and are not sent back to it."""


def match_by_rating(queue: Queue, tickets: Sequence[Ticket], now: float) -> Iterator[Teams]:
    """Yield the teams of each match that can be made from `tickets`. This is the default matcher.

    Each ticket in turn, oldest first, gets a match among the nearest ratings in its window.

    Full matches are made first, until the tickets that are left hold none. Then each ticket that
    has waited long enough for bots gets the largest match that it can.
    """
    oldest_first = sorted(tickets, key=attrgetter("since"))
    pool = _TicketPool(oldest_first)
    unmatched = []
    for anchor in pool.take_each():
        if teams := _gather(queue, pool, anchor, queue.window(anchor, now), queue.seats):
            yield teams
        else:
            # A ticket that fails here is in no later ticket's match, since those have narrower
            # windows.
            unmatched.append(anchor)
    pool = _TicketPool(unmatched)
    for anchor in pool.take_each():
        if now - anchor.since < queue.patience.bots_after_s:
            return
        teams = _gather(queue, pool, anchor, queue.window(anchor, now), queue.fewest)
        if teams and not _lacks_opponent(queue, teams):
            yield teams


def backfill(
    queue: Queue, vacancies: Iterable[Vacancy], tickets: Sequence[Ticket], now: float
) -> Iterator[tuple[str, int, Ticket]]:
    """Yield a room id, a team and a ticket for each place in a running match that can be filled."""
    pool = _TicketPool(sorted(tickets, key=attrgetter("since", "rating")))
    waiting = len(tickets)
    for vacancy in vacancies:
        if not waiting:
            return
        free = list(vacancy.free)
        seats = vacancy.seats
        near = [
            place
            for size in pool.sizes
            if size <= min(max(free), seats)
            for place in pool.nearest(vacancy.rating, size, _BACKFILL_LOOKS, math.inf)
        ]
        for place in sorted(near):
            ticket = pool.tickets[place]
            team = free.index(max(free))
            size = len(ticket.players)
            is_close = abs(ticket.rating - vacancy.rating) <= queue.window(ticket, now)
            is_new = not any(player in vacancy.leavers for player in ticket.players)
            if is_close and is_new and size <= min(free[team], seats):
                free[team] -= size
                seats -= size
                pool.remove(place)
                waiting -= 1
                yield vacancy.room_id, team, ticket


class _TicketPool:
    """Waiting tickets, indexed by party size and then by rating.

    A ticket's place is its position in order of age.
    """

    def __init__(self, oldest_first: Sequence[Ticket]) -> None:
        self.tickets = oldest_first
        self._is_waiting = [True] * len(oldest_first)
        self._by_size: dict[int, list[tuple[int, int]]] = {}
        """By party size, the tickets' ratings and places, in order."""
        for entry in sorted((each.rating, place) for place, each in enumerate(oldest_first)):
            self._by_size.setdefault(len(oldest_first[entry[1]].players), []).append(entry)
        self.sizes = sorted(self._by_size)

    def take_each(self) -> Iterator[Ticket]:
        """Remove and yield each ticket that is still waiting when its turn comes, oldest first."""
        for place, ticket in enumerate(self.tickets):
            if self._is_waiting[place]:
                self.remove(place)
                yield ticket

    def nearest(self, rating: int, size: int, count: int, reach: float) -> list[int]:
        """The places of up to `count` parties of one size on each side of a rating, in `reach`."""
        entries = self._by_size[size]
        middle = bisect_left(entries, (rating, 0))
        around = entries[max(middle - count, 0) : middle + count]
        return [place for theirs, place in around if abs(theirs - rating) <= reach]

    def remove(self, place: int) -> None:
        ticket = self.tickets[place]
        entries = self._by_size[len(ticket.players)]
        del entries[bisect_left(entries, (ticket.rating, place))]
        self._is_waiting[place] = False


class _Candidate(NamedTuple):
    """A ticket that might join the match of an *anchor*, the ticket whose turn it is.

    Candidates sort nearest first, and then oldest first.
    """

    distance: int
    place: int
    rating: int
    size: int


def _gather(
    queue: Queue, pool: _TicketPool, anchor: Ticket, window: float, fewest: int
) -> Teams | None:
    """Take the largest match of at least `fewest` players, with `anchor` in it, out of the pool."""
    candidates = _candidates(queue, pool, anchor, window)
    most = _most_players(queue, anchor, candidates, fewest)
    if not most:
        return None
    players = 0
    best = candidates
    for group in _groups_in_window(anchor, candidates, window):
        if found := _most_players(queue, anchor, group, max(fewest, players + 1)):
            players = found
            best = group
        if players == most:
            break
    if not players:
        return None
    needed = bisect_left(
        range(len(best)), True, key=lambda n: bool(_pack(queue, anchor, best[:n], players))
    )
    chosen = best[:needed]
    packing = _pack(queue, anchor, chosen, players)
    assert packing
    return _balanced(_evened(_take_teams(queue, pool, anchor, chosen, packing)))


def _candidates(queue: Queue, pool: _TicketPool, anchor: Ticket, window: float) -> list[_Candidate]:
    """Return a few tickets that can make a match for `anchor`, if the whole pool can.

    In any match, a party can give way to one of its size that is nearer to the anchor on the same
    side. So of each size, only as many as would fill the match are needed from each side.
    """
    free = queue.seats - len(anchor.players)
    found = []
    for size in pool.sizes:
        if size > min(free, queue.team_size):
            break
        for place in pool.nearest(anchor.rating, size, free // size, window):
            rating = pool.tickets[place].rating
            found.append(_Candidate(abs(rating - anchor.rating), place, rating, size))
    return sorted(found)


def _groups_in_window(
    anchor: Ticket, candidates: list[_Candidate], window: float
) -> Iterator[list[_Candidate]]:
    """The candidates inside the window, as it slides from centred on the anchor to either side."""
    centred = [each for each in candidates if 2 * each.distance <= window]
    yield centred
    for edge in candidates[len(centred) :]:
        side = 1 if edge.rating > anchor.rating else -1
        yield [each for each in candidates if 0 <= side * (edge.rating - each.rating) <= window]


def _most_players(queue: Queue, anchor: Ticket, group: list[_Candidate], fewest: int) -> int:
    """Return how many players of a group and the anchor fit one match, or 0 if under `fewest`."""
    present = len(anchor.players) + sum([each.size for each in group])
    for players in range(min(present, queue.seats), fewest - 1, -1):
        if _pack(queue, anchor, group, players):
            return players
    return 0


def _pack(queue: Queue, anchor: Ticket, group: list[_Candidate], players: int) -> Packing | None:
    counts = [0] * (queue.team_size + 1)
    for each in group:
        counts[each.size] += 1
    return pack(len(anchor.players), tuple(counts), players, queue.teams, queue.team_size)


def _take_teams(
    queue: Queue, pool: _TicketPool, anchor: Ticket, group: list[_Candidate], packing: Packing
) -> list[list[Ticket]]:
    """Fill a packing with the nearest parties of each size, and take them out of the pool."""
    farthest_first: dict[int, list[int]] = {}
    for each in reversed(group):
        farthest_first.setdefault(each.size, []).append(each.place)
    teams: list[list[Ticket]] = [[] for _ in range(queue.teams)]
    teams[0].append(anchor)
    for team, sizes in zip(teams, (packing[0][1:], *packing[1:]), strict=False):
        for size in sizes:
            place = farthest_first[size].pop()
            pool.remove(place)
            team.append(pool.tickets[place])
    return teams


def _lacks_opponent(queue: Queue, teams: Teams) -> bool:
    """Whether everyone is on one team, in a game that has no bots and cannot be played alone."""
    return queue.teams > 1 and queue.fewest > 1 and sum(map(bool, teams)) == 1


def _size(team: Sequence[Ticket]) -> int:
    return sum([len(each.players) for each in team])


def _strength(team: Sequence[Ticket]) -> int:
    return sum([each.rating * len(each.players) for each in team])


def _evened(teams: list[list[Ticket]]) -> list[list[Ticket]]:
    """Move or swap parties into the smallest team for as long as that evens the teams' sizes."""
    while True:
        smallest = min(teams, key=_size)
        if not any(_shift_players(team, smallest) for team in teams):
            return teams


def _shift_players(larger: list[Ticket], smaller: list[Ticket]) -> bool:
    """Move one party, or swap two, to bring two teams closer in size. Returns whether it did."""
    gap = _size(larger) - _size(smaller)
    if gap < 2:
        return False
    for returned, moved in product([[], *([each] for each in smaller)], larger):
        if 0 < len(moved.players) - _size(returned) < gap:
            larger.remove(moved)
            smaller[:] = [each for each in smaller if each not in returned] + [moved]
            larger.extend(returned)
            return True
    return False


def _balanced(teams: list[list[Ticket]]) -> Teams:
    """Swap parties of equal size between teams, for as long as that evens the teams' ratings."""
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
