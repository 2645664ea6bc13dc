"""Decides whose login is worked on next. It has no I/O and no clock.

Each lane works on a limited number of logins at once, and the rest wait in order. So a crowd never
makes a turn of the event loop long, nor fills the database's queue ahead of the lobby's own work.
"""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rate import KeyedBuckets
from tickwright.transport.limits import LOGINS_A_SECOND
from tickwright.transport.retry_times import RetryTimes

_LOGINS_A_USER = 4
"""How many logins with one user's tokens may be in the queue at once."""
_PROMOTIONS_A_USER = (1, 4)
"""How often one user's logins may be promoted, as a rate a second and a burst.

One player's token must not be able to fill the first lane.
"""
_RECENT_LOGINS = 32
"""About how many recent logins the mean duration covers."""


class Lane(Enum):
    """The kind of a login, which decides where it waits.

    No login starts in another lane while one waits in `PLAYING`. The other lanes are equals.
    """

    PLAYING = auto()
    """A genuine token, whose user the lobby has found to have a seat in a live match."""
    TOKEN = auto()
    """Any other genuine token."""
    PASSWORD = auto()
    """A login by password. These are slow, so they wait apart and hold up no others."""
    OTHER = auto()
    """A guest, a device or a provider's token."""


AT_ONCE = {Lane.PLAYING: 128, Lane.TOKEN: 128, Lane.PASSWORD: 16, Lane.OTHER: 64}


@dataclass(eq=False)
class Place:
    """One login's place in the queue, from `enter` until `leave`."""

    lane: Lane
    user_id: str
    """The user whom a token names, or an empty string for any other login."""
    number: int = 0
    """The login's serial number in its lane."""
    started_at: float | None = None


@dataclass
class _LaneState:
    """One lane's waiting logins, and how fast it has been moving."""

    at_once: int
    waiting: OrderedDict[Place, None] = field(default_factory=OrderedDict)
    joined: int = 0
    under_way: int = 0
    mean_duration_s: float = 0
    retry_times: RetryTimes = field(default_factory=RetryTimes)

    @property
    def per_second(self) -> float:
        """How fast the lane moves when it is full, going by its recent logins."""
        return self.at_once / max(self.mean_duration_s, self.at_once / LOGINS_A_SECOND)

    def append(self, place: Place) -> None:
        """Put a login at the end of the lane, and number it."""
        self.joined += 1
        place.number = self.joined
        self.waiting[place] = None


class LoginQueue:
    """Orders the waiting logins in their lanes.

    After `enter`, `promote` or `leave`, call `take_startable` for the logins that may begin.
    """

    def __init__(self, max_unproven: int) -> None:
        """`max_unproven` may wait in each lane for logins with no token.

        Those with a token are limited by the gateway's connections, since a place in the queue
        costs less than being turned away and connecting again.
        """
        self._max_unproven = max_unproven
        self._lanes = {lane: _LaneState(AT_ONCE[lane]) for lane in Lane}
        self._by_user: Counter[str] = Counter()
        self._promotions = KeyedBuckets(*_PROMOTIONS_A_USER)

    def __len__(self) -> int:
        """How many logins are waiting."""
        return sum(len(each.waiting) for each in self._lanes.values())

    def waiting_in(self, lane: Lane) -> Iterator[Place]:
        """Iterate over the logins that wait in a lane, in order."""
        return iter(self._lanes[lane].waiting)

    def enter(self, lane: Lane, user_id: str, now: float) -> Place:
        """Join the end of a lane. Raises SERVER_FULL, with a retry time, if there is no room."""
        state = self._lanes[lane]
        if user_id:
            is_full = self._by_user[user_id] >= _LOGINS_A_USER
        else:
            is_full = len(state.waiting) >= self._max_unproven
        if is_full:
            # The first to be turned away comes back when half of the lane has gone.
            soonest_s = max(len(state.waiting) / state.per_second / 2, 1)
            retry_after_s = state.retry_times.take(now, state.per_second, soonest_s)
            raise TickwrightError(wire.SERVER_FULL, "too many logins are waiting", retry_after_s)
        place = Place(lane, user_id)
        state.append(place)
        if user_id:
            self._by_user[user_id] += 1
        return place

    def promote(self, place: Place, now: float) -> None:
        """Move a token's login to the first lane, if it is still waiting."""
        waiting = self._lanes[Lane.TOKEN].waiting
        if place in waiting and self._promotions[place.user_id].take(now):
            del waiting[place]
            place.lane = Lane.PLAYING
            self._lanes[Lane.PLAYING].append(place)

    def take_startable(self, now: float) -> list[Place]:
        """Return the logins whose turn has come. Each counts as under way until it leaves."""
        started = []
        for lane, state in self._lanes.items():
            while state.waiting and state.under_way < state.at_once:
                place, _ = state.waiting.popitem(last=False)
                place.started_at = now
                state.under_way += 1
                started.append(place)
            if lane is Lane.PLAYING and state.waiting:
                break
        return started

    def leave(self, place: Place, now: float) -> None:
        """Give up a place, because its login is over or its client has gone."""
        state = self._lanes[place.lane]
        if place.started_at is None:
            del state.waiting[place]
        else:
            state.under_way -= 1
            duration_s = now - place.started_at
            state.mean_duration_s += (duration_s - state.mean_duration_s) / _RECENT_LOGINS
        if place.user_id:
            self._by_user[place.user_id] -= 1
            if not self._by_user[place.user_id]:
                del self._by_user[place.user_id]

    def outlook(self, place: Place) -> wire.Queued:
        """About how many logins are ahead of one that is waiting, and how long they will take."""
        state = self._lanes[place.lane]
        first = next(iter(state.waiting), place)
        ahead = max(min(place.number - first.number, len(state.waiting) - 1), 0)
        return wire.Queued(ahead=ahead, wait_ms=int(1000 * ahead / state.per_second))
