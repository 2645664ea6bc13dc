"""Decides whose login is worked on next. It has no I/O and no clock.

Each kind of login has its own line. Only so many of each kind are worked on at once, and the rest
wait in order. So a crowd never makes a turn of the event loop long, nor fills the database's queue
ahead of the lobby's own work.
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

One player's token must not be able to fill the `PLAYING` line.
"""
_RECENT_LOGINS = 32
"""About how many recent logins the mean duration covers."""


class LoginKind(Enum):
    """The kind of a login, which decides the line that it waits in.

    No other kind of login starts while a `PLAYING` one waits. The other kinds are equals.
    """

    PLAYING = auto()
    """A genuine token, whose user the lobby has found to have a seat in a live match."""
    TOKEN = auto()
    """Any other genuine token."""
    PASSWORD = auto()
    """A login by password. These are slow, so they wait apart and hold up no others."""
    OTHER = auto()
    """A guest, a device or a provider's token."""


AT_ONCE = {
    LoginKind.PLAYING: 128,
    LoginKind.TOKEN: 128,
    LoginKind.PASSWORD: 16,
    LoginKind.OTHER: 64,
}


@dataclass(eq=False)
class QueuedLogin:
    """A login that is in the queue, from `enter` until `leave`."""

    kind: LoginKind
    user_id: str
    """The user whom a token names, or an empty string for any other login."""
    number: int = 0
    """The login's serial number in its line."""
    started_at: float | None = None


@dataclass
class _Line:
    """One line's waiting logins, and how fast it has been moving."""

    at_once: int
    waiting: OrderedDict[QueuedLogin, None] = field(default_factory=OrderedDict)
    joined: int = 0
    under_way: int = 0
    mean_duration_s: float = 0
    retry_times: RetryTimes = field(default_factory=RetryTimes)

    @property
    def per_second(self) -> float:
        """How fast the line moves when it is full, going by its recent logins."""
        return self.at_once / max(self.mean_duration_s, self.at_once / LOGINS_A_SECOND)

    def append(self, place: QueuedLogin) -> None:
        """Put a login at the end of the line, and number it."""
        self.joined += 1
        place.number = self.joined
        self.waiting[place] = None


class LoginQueue:
    """Orders the waiting logins in their lines.

    After `enter`, `promote` or `leave`, call `take_startable` for the logins that may begin.
    """

    def __init__(self, max_unproven: int) -> None:
        """`max_unproven` may wait in each line for logins with no token.

        Those with a token are limited by the gateway's connections, since a place in the queue
        costs less than being turned away and connecting again.
        """
        self._max_unproven = max_unproven
        self._lines = {kind: _Line(AT_ONCE[kind]) for kind in LoginKind}
        self._by_user: Counter[str] = Counter()
        self._promotions = KeyedBuckets(*_PROMOTIONS_A_USER)

    def __len__(self) -> int:
        """How many logins are waiting."""
        return sum(len(each.waiting) for each in self._lines.values())

    def waiting_of(self, kind: LoginKind) -> Iterator[QueuedLogin]:
        """Iterate over the waiting logins of one kind, in order."""
        return iter(self._lines[kind].waiting)

    def enter(self, kind: LoginKind, user_id: str, now: float) -> QueuedLogin:
        """Join the end of a line. Raises SERVER_FULL, with a retry time, if there is no room."""
        line = self._lines[kind]
        if user_id:
            is_full = self._by_user[user_id] >= _LOGINS_A_USER
        else:
            is_full = len(line.waiting) >= self._max_unproven
        if is_full:
            # The first to be turned away comes back when half of the line has gone.
            soonest_s = max(len(line.waiting) / line.per_second / 2, 1)
            retry_after_s = line.retry_times.take(now, line.per_second, soonest_s)
            raise TickwrightError(wire.SERVER_FULL, "too many logins are waiting", retry_after_s)
        place = QueuedLogin(kind, user_id)
        line.append(place)
        if user_id:
            self._by_user[user_id] += 1
        return place

    def promote(self, place: QueuedLogin, now: float) -> None:
        """Move a token's login to the `PLAYING` line, if it is still waiting."""
        waiting = self._lines[LoginKind.TOKEN].waiting
        if place in waiting and self._promotions[place.user_id].take(now):
            del waiting[place]
            place.kind = LoginKind.PLAYING
            self._lines[LoginKind.PLAYING].append(place)

    def take_startable(self, now: float) -> list[QueuedLogin]:
        """Return the logins whose turn has come. Each counts as under way until it leaves."""
        started = []
        for kind, line in self._lines.items():
            while line.waiting and line.under_way < line.at_once:
                place, _ = line.waiting.popitem(last=False)
                place.started_at = now
                line.under_way += 1
                started.append(place)
            if kind is LoginKind.PLAYING and line.waiting:
                break
        return started

    def leave(self, place: QueuedLogin, now: float) -> None:
        """Give up a place, because its login is over or its client has gone."""
        line = self._lines[place.kind]
        if place.started_at is None:
            del line.waiting[place]
        else:
            line.under_way -= 1
            duration_s = now - place.started_at
            line.mean_duration_s += (duration_s - line.mean_duration_s) / _RECENT_LOGINS
        if place.user_id:
            self._by_user[place.user_id] -= 1
            if not self._by_user[place.user_id]:
                del self._by_user[place.user_id]

    def outlook(self, place: QueuedLogin) -> wire.Queued:
        """About how many logins are ahead of one that is waiting, and how long they will take."""
        line = self._lines[place.kind]
        first = next(iter(line.waiting), place)
        ahead = max(min(place.number - first.number, len(line.waiting) - 1), 0)
        return wire.Queued(ahead=ahead, wait_ms=int(1000 * ahead / line.per_second))
