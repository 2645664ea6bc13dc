"""Who may come into a match, and who is there: its players' connections, and its spectators."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tickwright.battle.broadcast import Broadcast, DelayedBroadcast
from tickwright.battle.seat import Player
from tickwright.battle.seats import Seats
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.tickets import SPECTATOR, TICKET_LIFE_S, Admission
from tickwright.recent import RecentDict
from tickwright.sync.subscriber import Subscriber

_USERS_REMEMBERED = 1024


class Recency(NamedTuple):
    """Orders one user's connections by this worker's clock. The greater is the newer."""

    first_opened_at: float
    """When the first of a chain of resumed connections was opened."""
    opened_at: float


class Attendance:
    """Admits users to a match, and tracks which of them are connected.

    Each user has at most one attendant: the subscriber by which they count as connected.
    """

    def __init__(
        self,
        seats: Seats,
        live: Broadcast,
        delayed: DelayedBroadcast | None,
        max_spectators: int,
        on_change: Callable[[], None] | None = None,
    ) -> None:
        """`on_change` is called whenever someone connects or disconnects."""
        self._on_change = on_change or (lambda: None)
        self._seats = seats
        self._live = live
        self._delayed = delayed
        self._max_spectators = max_spectators
        self._spectators: dict[str, Subscriber] = {}
        # Each of these tables is by user id, and keeps only the most recent users.
        self._newest: RecentDict[str, Recency] = RecentDict(_USERS_REMEMBERED)
        self._has_spectated: RecentDict[str, bool] = RecentDict(_USERS_REMEMBERED)
        self._barred_until: RecentDict[str, float] = RecentDict(_USERS_REMEMBERED)

    def admit(self, admission: Admission, now: float) -> Player | None:
        """Return the ticket's player, or None for a spectator.

        Raises TickwrightError if the ticket is no longer valid.
        """
        if admission.seat == SPECTATOR and now < self._barred_until.get(admission.user_id, now):
            raise _evicted()
        player = self._seats.find(admission.user_id)
        if admission.seat != SPECTATOR:
            if player is None or player.member.seat != admission.seat:
                raise TickwrightError(wire.BAD_TICKET, "that seat is no longer yours")
        elif player:
            raise TickwrightError(wire.NOT_ALLOWED, "you cannot spectate your own match")
        elif len({*self._spectators, admission.user_id}) > self._max_spectators:
            raise TickwrightError(wire.ROOM_FULL, "the match has no place for another spectator")
        return player

    def make_way(self, user_id: str, recency: Recency) -> None:
        """Close the user's attendant for a newer connection, or raise if this one is the older.

        A client that was replaced while its network was stalled never heard so, and resumes.
        """
        replaced = TickwrightError(wire.REPLACED, "you joined from somewhere else")
        if recency < self._newest.get(user_id, recency):
            raise replaced
        self._newest[user_id] = recency
        if attendant := self.attendant(user_id):
            self._close(attendant, replaced)

    def attendant(self, user_id: str) -> Subscriber | None:
        """Return the subscriber by which a user counts as connected, if there is one."""
        player = self._seats.find(user_id)
        return player.subscriber if player else self._spectators.get(user_id)

    def attend(self, subscriber: Subscriber, player: Player | None) -> None:
        """Count a player, or else a spectator, as connected until `leave`."""
        if player:
            player.connect(subscriber)
        else:
            self._spectators[subscriber.user_id] = subscriber
            self._has_spectated[subscriber.user_id] = True
        self._on_change()

    def leave(self, subscriber: Subscriber) -> None:
        """Take a subscriber off its feed. If it was its user's attendant, they are now away."""
        self.broadcast_for(subscriber).unsubscribe(subscriber)
        if self._spectators.get(subscriber.user_id) is subscriber:
            del self._spectators[subscriber.user_id]
        elif (player := self._seats.find(subscriber.user_id)) and player.subscriber is subscriber:
            player.disconnect()
        self._on_change()

    def evict(self, user_id: str, now: float) -> None:
        """Bar a user from spectating, for as long as a ticket of theirs could be valid.

        A user who has already spectated has a long-lived ticket, and so is barred for good.
        """
        until = math.inf if user_id in self._has_spectated else now + TICKET_LIFE_S
        self._barred_until[user_id] = until
        for subscriber in self.subscribers():
            if subscriber.user_id == user_id and subscriber.seat == SPECTATOR:
                self._close(subscriber, _evicted())

    def follow(self, members: Sequence[wire.Member], reasons: Mapping[int, str]) -> None:
        """Seat and unseat players as a roster says. `reasons` has, by seat, why some have to go."""
        gone = {(each.member.user_id, each.member.seat) for each in self._seats.follow(members)}
        for subscriber in self._live.subscribers:
            if (subscriber.user_id, subscriber.seat) in gone:
                reason = reasons.get(subscriber.seat, "you are no longer in the room")
                self._close(subscriber, TickwrightError(wire.NOT_IN_ROOM, reason))

    def subscribers(self) -> list[Subscriber]:
        """Return every subscriber, live or delayed."""
        return self._live.subscribers + (self._delayed.subscribers if self._delayed else [])

    def broadcast_for(self, subscriber: Subscriber) -> Broadcast:
        """Return the broadcast that a subscriber follows.

        Spectators on a feed watch the delayed world, in a room that has one.
        """
        is_delayed = subscriber.seat == SPECTATOR and not subscriber.events_only
        return self._delayed if self._delayed and is_delayed else self._live

    def _close(self, subscriber: Subscriber, error: TickwrightError) -> None:
        self.leave(subscriber)
        subscriber.outlet.close(error)


def _evicted() -> TickwrightError:
    return TickwrightError(wire.KICKED, "an operator removed you")
