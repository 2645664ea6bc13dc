"""A room that the server's own code has opened for named players, and for one match."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from tickwright.room.errors import RefusalCode, RoomError, require
from tickwright.room.room import Member, Phase, Room, Timeouts
from tickwright.room.settings import GameLimits, Settings


class NoShow(StrEnum):
    """What a room does if some of its players have not come in time."""

    CANCEL = "cancel"
    START = "start"
    """The room starts without the absent players, if the game allows that."""
    BOTS = "bots"
    """The room starts with bots in the absent players' seats."""


class SeatOrder(NamedTuple):
    """Who is to have a seat. A team or a pick of None is left to the room."""

    user_id: str
    name: str
    team: int | None = None
    pick: int | None = None
    bot: bool = False


@dataclass(frozen=True, kw_only=True)
class Reservation:
    """Whom a reserved room waits for, until when, and what it does if they do not come."""

    holders: Mapping[str, Member]
    """By user id, each player as they will be seated."""
    fixed_picks: frozenset[str]
    """The ids of the players who may not change their pick."""
    ends_at: float
    no_show: NoShow
    ready_check: bool
    """Whether players must also say that they are ready."""


def plan_seats(game: GameLimits, orders: Sequence[SeatOrder]) -> list[Member]:
    """Give out seats in order, and even out the teams and picks that are not given.

    Raises RoomError for a team or a pick that the game does not have.
    """
    for seat, order in enumerate(orders):
        for what, given, count in (
            ("team", order.team, game.teams),
            ("pick", order.pick, game.picks),
        ):
            why = f"players.{seat}.{what}: no {what} {given}; the game has {count}"
            require(not given or given < count, RefusalCode.INVALID_ARGUMENT, why)
    teams = [each.team for each in orders]
    for seat, team in enumerate(teams):
        if team is None:
            teams[seat] = min(range(game.teams), key=teams.count, default=0)
    picks = [each.pick for each in orders]
    for seat, pick in enumerate(picks):
        if pick is None:
            taken = [each for each, team in zip(picks, teams, strict=True) if team == teams[seat]]
            picks[seat] = min(range(game.picks), key=taken.count, default=0)
    return [
        Member(
            user_id=order.user_id,
            name=order.name,
            seat=seat,
            team=teams[seat] or 0,
            pick=picks[seat] or 0,
            bot=order.bot,
            ready=order.bot,
        )
        for seat, order in enumerate(orders)
    ]


class ReservedRoom(Room):
    """A room with named players and no owner, so nobody can kick, add a bot, or start it.

    Once its match has begun, it lets its players go as any other room does.
    """

    def __init__(
        self, game: GameLimits, settings: Settings, timeouts: Timeouts, reservation: Reservation
    ) -> None:
        super().__init__(game, settings, timeouts)
        self.reservation = reservation
        self.declined: set[str] = set()
        """The ids of the holders who left or were refused.

        They return only by asking for the room.
        """
        self.cancellation = ""
        """Why the room closed without a match, if it did."""
        self._absent_at_close: list[str] = []

    @property
    def is_idle(self) -> bool:
        """Whether the room has played its one match, and is back in its lobby."""
        return self.played and super().is_idle

    def awaited(self) -> list[Member]:
        """The holders who are not in the room, and whose seats are still kept."""
        if self.phase is Phase.CLOSED or self.is_idle:
            return []
        taken = {each.seat for each in (*self.members.values(), *self.away.values())}
        return [each for each in self.reservation.holders.values() if each.seat not in taken]

    def expects(self, user_id: str) -> bool:
        """Whether this user should be put in the room now, without asking."""
        is_awaited = any(each.user_id == user_id for each in self.awaited())
        return is_awaited and self._admits_players and user_id not in self.declined

    def absent(self) -> list[str]:
        """The ids of the holders who are not here, or who were not when the room closed."""
        if self.phase is Phase.CLOSED:
            return self._absent_at_close
        here = {each.user_id for each in self._humans() if each.online or self.played}
        return [each for each in self.reservation.holders if each not in here]

    def open(self, bots: Iterable[Member]) -> None:
        """Begin to wait for the players, with these bots in their seats."""
        self.members = {each.user_id: each for each in bots}
        self._changed()

    def join(self, user_id: str, name: str) -> Member:
        """Give a holder their own seat. Call `start_if_complete` afterwards."""
        holder = self.reservation.holders.get(user_id)
        if holder is None:
            raise RoomError(
                RefusalCode.NOT_ALLOWED, "that room's seats are reserved for other players"
            )
        is_kept = self._admits_players and holder in self.awaited()
        require(is_kept, RefusalCode.WRONG_PHASE, "the room's match has started without you")
        member = replace(holder, name=name, ready=not self.reservation.ready_check)
        self.members[user_id] = member
        self.declined.discard(user_id)
        self._changed()
        return member

    def follow_build(self, game: GameLimits) -> None:
        """Take on a new build, if it also fits the players who have yet to come."""
        self._require_fit(game, self.awaited())
        super().follow_build(game)

    def set_team(self, user_id: str, team: int) -> None:
        """Refuse any change of team."""
        is_same = team == self._member(user_id).team
        require(is_same, RefusalCode.NOT_ALLOWED, "this room's teams were chosen for it")

    def set_pick(self, user_id: str, pick: int) -> None:
        """Change a member's pick, unless it was chosen for them."""
        is_free = user_id not in self.reservation.fixed_picks or pick == self._member(user_id).pick
        require(is_free, RefusalCode.NOT_ALLOWED, "your pick in this room was chosen for you")
        super().set_pick(user_id, pick)
        self.members[user_id].ready |= not self.reservation.ready_check

    def set_ready(self, user_id: str, ready: bool, now: float) -> None:
        """Set whether a member is ready. With no ready check this does nothing, in any phase."""
        if self.reservation.ready_check:
            super().set_ready(user_id, ready, now)

    def rematch(self, user_id: str, now: float) -> None:
        """Refuse, since the room was opened for one match."""
        raise RoomError(RefusalCode.NOT_ALLOWED, "this room was opened for one match")

    def refuse_starters(self, reasons: Mapping[str, str]) -> None:
        """Remove the refused players, and wait for them again. If a bot is refused, cancel."""
        refused = [self.members[each] for each in reasons]
        if bot := next((each for each in refused if each.bot), None):
            self.fail_start(f"{bot.name} could not be seated: {reasons[bot.user_id]}")
            return
        self._dismiss(reasons)
        self.abort_start(f"{', '.join(each.name for each in refused)} could not be seated")

    def fail_start(self, why: str) -> None:
        """Cancel the room, because its match could not start."""
        self.cancel(f"the match could not start: {why}")

    def abort_start(self, notice: str) -> None:
        """Go back to waiting. Without a ready check the players stay ready."""
        super().abort_start(notice)
        for member in self._humans():
            member.ready = not (self.reservation.ready_check or self.played)

    def cancel(self, why: str) -> None:
        """Close the room before its match has begun."""
        self.cancellation = why
        self.close(f"the match was called off: {why}")

    def close(self, reason: str) -> None:
        """Close the room, and remember who was absent."""
        self._absent_at_close = self.absent()
        super().close(reason)

    def deadline(self) -> float | None:
        """Return when the wait, or loading, runs out. After the match, as any room does."""
        if self.played:
            return super().deadline()
        if self.phase is Phase.LOBBY:
            return self.reservation.ends_at
        return self._loading_ends if self.phase is Phase.LOADING else None

    def expire(self, now: float) -> None:
        """Act on a wait, or loading, that has run out. Before the match, a seat never lapses."""
        if self.played:
            super().expire(now)
        elif self.phase is Phase.LOBBY and now >= self.reservation.ends_at:
            self._stop_waiting(now)
        elif self.phase is Phase.LOADING and now >= self._loading_ends:
            slow = [each for each in self._humans() if not each.loaded]
            self._dismiss({each.user_id: "you did not finish loading in time" for each in slow})
            names = ", ".join(each.name for each in slow)
            self.abort_start(f"{names} did not finish loading in time")

    def start_if_complete(self, now: float) -> None:
        """Begin loading, if every player is here, online and ready."""
        is_waiting = self.phase is Phase.LOBBY and not self.played
        if is_waiting and not self.awaited() and not self._obstacle():
            self._begin_loading(now)

    def _start_if_agreed(self, now: float) -> None:
        self._changed()
        self.start_if_complete(now)

    def _on_member_left(self, member: Member, now: float) -> None:
        self.declined.add(member.user_id)
        if self.played:
            super()._on_member_left(member, now)
        elif self.phase is Phase.LOBBY:
            self._changed()
        else:
            self.abort_start(f"{member.name} left")

    def _pass_ownership(self) -> None:
        """Do nothing, since the room never has an owner."""

    def _dismiss(self, reasons: Mapping[str, str]) -> None:
        self._remove(reasons)
        self.declined.update(reasons)

    def _stop_waiting(self, now: float) -> None:
        """Start or cancel, as `no_show` says. A player who is online need not be ready by now."""
        holders = self.reservation.holders
        no_show = self.reservation.no_show
        absent = [holders[each] for each in self.absent()]
        present = [each for each in self.members.values() if each.online]
        is_possible = len(absent) < len(holders) and (
            no_show is NoShow.BOTS or self._can_start_with(present, [*present, *absent])
        )
        if absent and (no_show is NoShow.CANCEL or not is_possible):
            self.cancel(f"{', '.join(each.name for each in absent)} did not come in time")
            return
        offline = [each.user_id for each in self._humans() if not each.online]
        self._remove(dict.fromkeys(offline, "you were offline when the match began"))
        if no_show is NoShow.BOTS:
            for holder in self.awaited():
                user_id, name = self._name_a_bot()
                self.members[user_id] = replace(holder, user_id=user_id, name=name, bot=True)
        for member in self.members.values():
            member.ready = True
        self._begin_loading(now)
