"""Frees a world's seats: those whose players stay away, and those that its rules give up."""

from collections.abc import Mapping, Sequence

from tickwright.battle.attendance import Attendance
from tickwright.battle.seat import Player
from tickwright.battle.seats import Seats
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.journal_pb2 import FreedSeat
from tickwright.protocol.tickets import Admission
from tickwright.sim import DropIn

ARRIVAL_S = 30
"""The least time that a player has to connect, on being seated or after the world has moved."""
_STAYED_AWAY = "you were disconnected for too long"


class DropInSeats:
    """Decides when a seat in a world is free. The lobby's roster follows later.

    Until it does, the freed member is left out of each roster. That is journalled, so that a new
    owner does not seat them again. A member's `stay` tells a later return from the same visit.
    """

    def __init__(
        self,
        drop_in: DropIn,
        seats: Seats,
        attendance: Attendance,
        freed: Mapping[int, FreedSeat],
        now: float,
    ) -> None:
        """`freed` has the seats that the journal records as freed."""
        self._drop_in = drop_in
        self._seats = seats
        self._attendance = attendance
        self._freed = dict(freed)
        """By seat, the latest member who lost it."""
        self._roster: Sequence[wire.Member] = ()
        self._has_news = False
        self._held_until: dict[Player, float] = {}
        self._kept_until = now + max(drop_in.keep_empty_s, ARRIVAL_S)

    def follow(self, members: Sequence[wire.Member]) -> None:
        """Seat and unseat players as a roster says, but for those whose seats have been freed."""
        self._roster = members
        self._has_news = False
        reasons = {each.seat: each.reason for each in self.still_on_roster()}
        self._attendance.follow([each for each in members if each.seat not in reasons], reasons)

    def still_on_roster(self) -> list[FreedSeat]:
        """The freed seats that the lobby has yet to hear of."""
        return [
            freed
            for member in self._roster
            if (freed := self._freed.get(member.seat))
            and (freed.user_id, freed.stay) == (member.user_id, member.stay)
        ]

    def refuse_if_freed(self, admission: Admission) -> None:
        """Raise NOT_IN_ROOM, with the reason, for a ticket to a seat that has been freed."""
        freed = self._freed.get(admission.seat)
        if freed and freed.user_id == admission.user_id and not self._seats.find(freed.user_id):
            raise TickwrightError(wire.NOT_IN_ROOM, freed.reason)

    def on_connected(self, player: Player, now: float) -> None:
        """Start a player's hold afresh, even if they are gone again before the next review."""
        self._held_until[player] = now + self._drop_in.hold_s

    def on_stepped(self, reasons: Mapping[int, str]) -> None:
        """Free the seats that the last tick gave up.

        Their players go once that tick is published.
        """
        for index, reason in reasons.items():
            player = self._seats.player_at(index)
            if player and self._seats.in_world(player):
                self._free(player, reason)

    def on_published(self) -> None:
        """Unseat the players whose seats were freed by the ticks that have just been sent."""
        if self._has_news:
            self.follow(self._roster)

    def review(self, now: float) -> None:
        """Free the seats that have been held for long enough."""
        hold_s = self._drop_in.hold_s
        earlier = self._held_until
        self._held_until = {}
        for player in self._seats.humans():
            self._kept_until = now + self._drop_in.keep_empty_s
            until = earlier.get(player, now + max(hold_s, ARRIVAL_S))
            self._held_until[player] = now + hold_s if player.subscriber else until
            if now > self._held_until[player]:
                self._free(player, _STAYED_AWAY)

    def is_abandoned(self, now: float) -> bool:
        """Whether, as of the last review, no person has had a seat for `keep_empty_s`."""
        return not self._held_until and now >= self._kept_until

    def _free(self, player: Player, reason: str) -> None:
        member = player.member
        freed = FreedSeat(seat=member.seat, user_id=member.user_id, stay=member.stay, reason=reason)
        self._freed[member.seat] = freed
        self._seats.pending_change().freed[member.seat].CopyFrom(freed)
        self._has_news = True
