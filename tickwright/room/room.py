"""One room, from its lobby through loading and battle and back."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import count

from tickwright.room.errors import RefusalCode, RoomError, require
from tickwright.room.settings import GameLimits, Settings

_UNSAVED_CHANGES = 1000
_MAX_KICKED = 256


class Phase(IntEnum):
    """Where a room is on its way to a match.

    Numbered as on the wire. LOADING and STARTING fall back to LOBBY if someone leaves.
    """

    LOBBY = 0
    """Players join, pick and get ready."""
    LOADING = 1
    """The room waits until every player has reported that the match's assets are loaded."""
    STARTING = 2
    """The lobby is finding the match a worker."""
    IN_BATTLE = 3
    CLOSED = 4
    """The room has no members, and never opens again."""


@dataclass(frozen=True, kw_only=True)
class Timeouts:
    """How long a room waits for its members."""

    loading_s: float = 120
    seat_hold_s: float = 60
    """How long an offline member keeps their seat."""
    owner_hold_s: float = 20
    """How long an offline owner stays the owner."""


@dataclass(kw_only=True)
class Member:
    """A person or a bot who has a seat in a room."""

    user_id: str
    name: str
    seat: int
    team: int
    pick: int = 0
    bot: bool = False
    ready: bool = False
    loaded: bool = False
    wants_rematch: bool = False
    offline_since: float | None = None
    stay: int = 0
    """In a world, a number that differs each time that one user takes a seat."""

    @property
    def online(self) -> bool:
        """Whether the member is connected to a gateway. A bot always is."""
        return self.offline_since is None


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """What a saved room has besides its game and its settings."""

    phase: Phase
    revision: int
    generation: int
    owner_id: str
    notice: str
    played: bool
    matchmade: bool
    members: Iterable[Member]
    kicked: Iterable[str]
    away: Iterable[Member] = ()
    lobbies_since: int = 1
    """How many lobbies have opened since the room was saved, counting the one that restores it."""


class Room:
    """The members and the phase of one room, with no I/O and no clock.

    Every method either raises RoomError and changes nothing, or makes one whole transition.
    """

    def __init__(self, game: GameLimits, settings: Settings, timeouts: Timeouts) -> None:
        self.game = game
        self.settings = settings.checked(game)
        self.phase = Phase.LOBBY
        self.revision = 0
        """A number that rises with every change."""
        self.generation = 0
        """A number that rises each time loading begins, so that late reports can be ignored."""
        self.owner_id = ""
        self.notice = ""
        self.played = False
        self.matchmade = False
        self.members: dict[str, Member] = {}
        """The members by user id, in order of joining."""
        self.away: dict[str, Member] = {}
        """The members who have stepped out. They keep their seats until the match ends."""
        self.kicked: deque[str] = deque(maxlen=_MAX_KICKED)
        """The ids of users who were kicked. They may come back only by asking for this room."""
        self._departures: list[tuple[Member, str]] = []
        self._timeouts = timeouts
        self._loading_ends = 0.0

    def carry_on(self, saved: Snapshot, now: float) -> None:
        """Make a new room carry on from a snapshot. Loading, if it was under way, begins again.

        Members may have seen later changes that were never saved, so the counters skip ahead.
        They skip once for each lobby since, because restoring a room does not save it again.
        """
        skipped = _UNSAVED_CHANGES * saved.lobbies_since
        self.phase = saved.phase
        self.revision = saved.revision + skipped
        self.generation = saved.generation
        self.owner_id = saved.owner_id
        self.notice = saved.notice
        self.played = saved.played
        self.matchmade = saved.matchmade
        self.members = {each.user_id: each for each in saved.members}
        self.away = {each.user_id: each for each in saved.away}
        self.kicked.extend(saved.kicked)
        if self.phase in (Phase.LOBBY, Phase.LOADING):
            self.generation += skipped
        if self.phase is Phase.LOADING:
            self._begin_loading(now)

    @property
    def is_idle(self) -> bool:
        """Whether a member could be taken away without spoiling a match, present or promised."""
        return self.phase is Phase.LOBBY

    @property
    def joinable(self) -> bool:
        """Whether the room has a free seat, and its phase allows a newcomer."""
        return self._admits_players and len(self.members) < self.settings.seats

    @property
    def is_deserted(self) -> bool:
        """Whether none of the room's players is online."""
        return not any(each.online for each in self._humans())

    @property
    def suits_quick_play(self) -> bool:
        """Whether users who ask for any room with these settings may be put in this one.

        A room in its lobby cannot start while a member is offline, so a newcomer would only wait
        there. A running match needs just one player online.
        """
        if not self.joinable:
            return False
        if self.phase is Phase.LOBBY:
            return all(each.online for each in self._humans())
        return not self.is_deserted

    def take_departures(self) -> list[tuple[Member, str]]:
        """Return the members who have gone since the last call, each with the reason."""
        departures = self._departures
        self._departures = []
        return departures

    def free_places(self) -> list[int]:
        """Return how many more players each team can take. A game without teams has one figure."""
        seats = self.settings.seats
        teams = max(self.game.teams, 1)
        free = seats - len(self.members)
        return [min(-(-seats // teams) - self._team_size(team), free) for team in range(teams)]

    def join(self, user_id: str, name: str) -> Member:
        """Seat a user on the smallest team, with the pick that is rarest on that team."""
        require(not self.matchmade, RefusalCode.NOT_ALLOWED, "only matchmaking fills that room")
        member = self._seat(user_id, name)
        if user_id in self.kicked:
            self.kicked.remove(user_id)
        self._changed()
        return member

    def assign(self, user_id: str, name: str, team: int, pick: int) -> Member:
        """Seat someone where matchmaking has put them."""
        member = self._seat(user_id, name)
        member.team = team
        member.pick = pick
        member.ready = True
        self._changed()
        return member

    def begin_matchmade(self, now: float, *, bots: bool) -> None:
        """Go straight to loading, with bots in the free seats if asked."""
        self.matchmade = True
        while bots and self.joinable:
            self._seat_bot()
        self._begin_loading(now)

    def follow_build(self, game: GameLimits) -> None:
        """In the lobby, take on a game's new build, if the settings and members still fit it."""
        if self.phase is Phase.LOBBY:
            settings = self.settings.checked(game)
            self._require_fit(game, self.members.values())
            self.game = game
            self.settings = settings
            self._changed()

    def follow_upgrade(self, game: GameLimits) -> None:
        """Take on the build that the room's match has moved to, with the options that it has."""
        given = self.settings.options
        options = {name: given.get(name, each.default) for name, each in game.options.items()}
        self.game = game
        self.settings = replace(self.settings, options=options)
        self._changed()

    def add_bot(self, user_id: str, now: float) -> None:
        """Seat a bot, at the owner's request."""
        self._require_owner(user_id, Phase.LOBBY)
        require(self.game.has_bot, RefusalCode.NOT_ALLOWED, f"{self.game.name} has no bot")
        self._seat_bot()
        self._start_if_agreed(now)

    def leave(
        self, user_id: str, now: float, reason: str = "you left", *, kicked: bool = False
    ) -> None:
        """Remove a member, who is told the reason. A `kicked` one is passed over by quick play."""
        member = self._member(user_id)
        if kicked and not member.bot:
            self.kicked.append(user_id)
        self._remove({user_id: reason})
        self._on_member_left(member, now)

    def step_out(self, user_id: str, now: float, reason: str) -> None:
        """Take a member out of the room, though not out of its match."""
        member = self.away[user_id] = self._member(user_id, Phase.IN_BATTLE)
        member.offline_since = now
        self._remove({user_id: reason})
        self._changed()

    def step_in(self, user_id: str, name: str) -> None:
        """Bring back a member who had stepped out, under their present name."""
        require(user_id in self.away, RefusalCode.NOT_IN_ROOM, "you have no seat in this room")
        member = self.members[user_id] = self.away.pop(user_id)
        member.name = name
        member.offline_since = None
        self._changed()

    def give_up_seat(self, user_id: str, now: float) -> None:
        """Free the seat of a member who has stepped out."""
        require(user_id in self.away, RefusalCode.NOT_IN_ROOM, "you have no seat in this room")
        self._on_member_left(self.away.pop(user_id), now)

    def kick(self, user_id: str, target_id: str, now: float) -> None:
        """Remove another member, at the owner's request."""
        self._require_owner(user_id, Phase.LOBBY, Phase.LOADING)
        require(
            not self.matchmade, RefusalCode.NOT_ALLOWED, "nobody is kicked from a matchmade room"
        )
        require(
            target_id != user_id, RefusalCode.INVALID_ARGUMENT, "leave rather than kick yourself"
        )
        require(
            target_id in self.members, RefusalCode.INVALID_ARGUMENT, "that user is not in the room"
        )
        self.leave(target_id, now, "the owner removed you", kicked=True)

    def rename(self, user_id: str, name: str) -> None:
        """Change a member's name."""
        self._member(user_id).name = name
        self._changed()

    def set_online(self, user_id: str, online: bool, now: float) -> None:
        """Record that a member has connected or dropped. A return may start the match."""
        member = self._member(user_id)
        if member.online != online:
            member.offline_since = None if online else now
            self._start_if_agreed(now)

    def set_team(self, user_id: str, team: int) -> None:
        """Move a member to a team that has a place. They must then get ready again."""
        member = self._member(user_id, Phase.LOBBY)
        teams = self.game.teams
        require(team < teams, RefusalCode.INVALID_ARGUMENT, f"no team {team}; the game has {teams}")
        if team != member.team:
            full = self._team_size(team) * teams >= self.settings.seats
            require(not full, RefusalCode.TEAM_FULL, f"team {team} is full")
            member.team = team
            member.ready = False
            member.wants_rematch = False
            self._changed()

    def set_pick(self, user_id: str, pick: int) -> None:
        """Change a member's pick. They must then get ready again."""
        member = self._member(user_id, Phase.LOBBY)
        picks = self.game.picks
        require(pick < picks, RefusalCode.INVALID_ARGUMENT, f"no pick {pick}; the game has {picks}")
        if pick != member.pick:
            member.pick = pick
            member.ready = False
            member.wants_rematch = False
            self._changed()

    def set_ready(self, user_id: str, ready: bool, now: float) -> None:
        """Set whether a member is ready, which may start the match."""
        member = self._member(user_id, Phase.LOBBY)
        member.ready = ready
        member.wants_rematch &= ready
        self._start_if_agreed(now)

    def rematch(self, user_id: str, now: float) -> None:
        """Vote to play again. Loading begins once every player has."""
        member = self._member(user_id, Phase.LOBBY)
        require(self.played, RefusalCode.WRONG_PHASE, "no match has been played here yet")
        member.ready = member.wants_rematch = True
        self._start_if_agreed(now)

    def start(self, user_id: str, now: float) -> None:
        """Begin loading. Asking again while a start is under way changes nothing."""
        self._require_owner(user_id)
        if self.phase is Phase.LOBBY:
            if obstacle := self._obstacle(besides=user_id):
                raise RoomError(RefusalCode.NOT_READY, obstacle)
            self.members[user_id].ready = True
            self._begin_loading(now)

    def cancel_start(self, user_id: str) -> None:
        """Go back to the lobby from loading or starting, at the owner's request."""
        self._require_owner(user_id, Phase.LOADING, Phase.STARTING)
        self.abort_start("the owner cancelled the start")

    def report_loaded(self, user_id: str, generation: int, rules_hash: str = "") -> None:
        """Note that a member has loaded. A late or repeated report changes nothing."""
        member = self._member(user_id)
        if self.phase is not Phase.LOADING or generation != self.generation or member.loaded:
            return
        require(
            rules_hash in ("", self.game.rules_hash),
            RefusalCode.RULES_MISMATCH,
            f"your rules hash is {rules_hash}, but the room's is {self.game.rules_hash}",
        )
        member.loaded = True
        if all(each.loaded for each in self.members.values()):
            self.phase = Phase.STARTING
        self._changed()

    def set_notice(self, notice: str) -> None:
        """Say why the room's match waits or runs slowly, or with no text that it does not."""
        if self.phase in (Phase.STARTING, Phase.IN_BATTLE) and notice != self.notice:
            self.notice = notice
            self._changed()

    def refuse_starters(self, reasons: Mapping[str, str]) -> None:
        """While starting, remove these members, each told their own reason, by user id.

        The room goes on starting if the game can be played by the rest.
        """
        starters = list(self.members.values())
        names = ", ".join(self.members[each].name for each in reasons)
        self._remove(reasons)
        if not self._humans():
            self.close("the last player left")
        elif self._can_start_with(self.members.values(), starters):
            self._changed()
        else:
            self.abort_start(f"{names} could not be seated")

    def fail_start(self, why: str) -> None:
        """Go back to the lobby, because the match could not start."""
        self.abort_start(f"the match could not start: {why}")

    def battle_started(self) -> None:
        """Enter the battle, now that the match has a worker."""
        self.phase = Phase.IN_BATTLE
        self.played = True
        self._changed()

    def battle_ended(self, now: float) -> None:
        """Return to the lobby, where offline members' seats and ownership are held afresh."""
        if self.phase is not Phase.IN_BATTLE:
            return
        self.away.clear()
        lost_ats = [self._seat_lost_at(each) for each in self._humans()]
        if all(lost_at and now >= lost_at for lost_at in lost_ats):
            self.close("nobody was online")
            return
        for member in self._humans():
            member.offline_since = None if member.online else now
        self.abort_start("")

    def abort_start(self, notice: str) -> None:
        """Go back to the lobby. Everyone must be ready afresh, or an auto-start would loop."""
        if self.matchmade and not self.played:
            # A matchmade room's players are strangers, so it has no lobby to go back to.
            self.close(f"the match was called off: {notice}")
            return
        self.phase = Phase.LOBBY
        self.notice = notice
        for member in self.members.values():
            member.ready = member.bot
            member.loaded = False
            member.wants_rematch = False
        self._changed()

    def close(self, reason: str) -> None:
        """Close the room for good, and tell each of its players the reason."""
        self._departures += [(member, reason) for member in self._humans()]
        self.members.clear()
        self.away.clear()
        self.phase = Phase.CLOSED
        self._changed()

    def deadline(self) -> float | None:
        """When `expire` next has something to do."""
        if self.phase not in (Phase.LOBBY, Phase.LOADING):
            return None
        times = [at for each in self._humans() if (at := self._seat_lost_at(each)) is not None]
        if self.phase is Phase.LOADING:
            times.append(self._loading_ends)
        if (passes_at := self._ownership_passes_at()) is not None:
            times.append(passes_at)
        return min(times, default=None)

    def expire(self, now: float) -> None:
        """Act on whatever has run out: an absent owner's grace, loading, or a held seat."""
        if (passes_at := self._ownership_passes_at()) is not None and now >= passes_at:
            self._pass_ownership()
            self._changed()
        if self.phase is Phase.LOADING and now >= self._loading_ends:
            slow = ", ".join(each.name for each in self._humans() if not each.loaded)
            self.abort_start(f"{slow} did not finish loading in time")
        for member in self._humans():
            lost_at = self._seat_lost_at(member)
            if self.phase in (Phase.LOBBY, Phase.LOADING) and lost_at and now >= lost_at:
                self.leave(member.user_id, now, "you were offline for too long")

    @property
    def _admits_players(self) -> bool:
        late = self.phase is Phase.IN_BATTLE and self.settings.late_join and not self.away
        return self.phase is Phase.LOBBY or late

    def _seat(self, user_id: str, name: str) -> Member:
        require(len(self.members) < self.settings.seats, RefusalCode.ROOM_FULL, "the room is full")
        require(
            self._admits_players, RefusalCode.WRONG_PHASE, "the room's match has already started"
        )
        taken = {member.seat for member in self.members.values()}
        seat = next(each for each in range(self.settings.seats) if each not in taken)
        team = min(range(self.game.teams), key=self._team_size, default=0)
        picked = [each.pick for each in self.members.values() if each.team == team]
        pick = min(range(self.game.picks), key=picked.count, default=0)
        member = Member(user_id=user_id, name=name, seat=seat, team=team, pick=pick)
        self.members[user_id] = member
        return member

    def _seat_bot(self) -> None:
        bot = self._seat(*self._name_a_bot())
        bot.bot = bot.ready = True

    def _name_a_bot(self) -> tuple[str, str]:
        """An id and a name that no member has."""
        names = {member.name for member in self.members.values()}
        number = next(each for each in count(1) if f"Bot {each}" not in names)
        return f"bot-{self.revision}-{number}", f"Bot {number}"

    def _remove(self, reasons: Mapping[str, str]) -> None:
        for user_id, reason in reasons.items():
            self._departures.append((self.members.pop(user_id), reason))

    def _on_member_left(self, member: Member, now: float) -> None:
        if not (self._humans() or self.away):
            self.close("the last player left")
        elif self.phase in (Phase.LOADING, Phase.STARTING):
            self.abort_start(f"{member.name} left")
        else:
            self._start_if_agreed(now)

    def _can_start_with(self, members: Collection[Member], intended: Iterable[Member]) -> bool:
        """Whether these members are enough to start with, and leave no team empty."""
        has_every_team = {each.team for each in members} == {each.team for each in intended}
        return has_every_team and len(members) >= self.game.min_players

    @staticmethod
    def _require_fit(game: GameLimits, members: Iterable[Member]) -> None:
        fits = all(
            each.pick < max(game.picks, 1) and each.team < max(game.teams, 1) for each in members
        )
        require(fits, RefusalCode.RULES_MISMATCH, f"{game.name}'s picks or teams have changed")

    def _member(self, user_id: str, *phases: Phase) -> Member:
        require(user_id in self.members, RefusalCode.NOT_IN_ROOM, "you are not in this room")
        doing = self.phase.name.lower().replace("_", " ").replace("lobby", "in its lobby")
        require(not phases or self.phase in phases, RefusalCode.WRONG_PHASE, f"the room is {doing}")
        return self.members[user_id]

    def _require_owner(self, user_id: str, *phases: Phase) -> None:
        self._member(user_id, *phases)
        require(
            user_id == self.owner_id, RefusalCode.NOT_ALLOWED, "only the room's owner may do that"
        )

    def _humans(self) -> list[Member]:
        return [member for member in self.members.values() if not member.bot]

    def _team_size(self, team: int) -> int:
        return sum(member.team == team for member in self.members.values())

    def _seat_lost_at(self, member: Member) -> float | None:
        since = member.offline_since
        return None if since is None else since + self._timeouts.seat_hold_s

    def _ownership_passes_at(self) -> float | None:
        """Return when an offline owner loses the room.

        That waits until another member is online.
        """
        owner = self.members.get(self.owner_id)
        if owner is None or owner.offline_since is None:
            return None
        has_heir = any(each.online for each in self._humans())
        return owner.offline_since + self._timeouts.owner_hold_s if has_heir else None

    def _pass_ownership(self) -> None:
        """Give the room to the member who joined first, preferring those who are online."""
        heir = min(self._humans(), key=lambda each: not each.online, default=None)
        self.owner_id = heir.user_id if heir else ""

    def _obstacle(self, besides: str = "") -> str:
        """Return why the room cannot start, or an empty string.

        The user `besides` need not be ready.
        """
        if len(self.members) < self.game.min_players:
            return f"{self.game.name} needs at least {self.game.min_players} players"
        waiting = [
            each.name
            for each in self._humans()
            if each.user_id != besides and not (each.ready and each.online)
        ]
        return f"waiting for {', '.join(waiting)}" if waiting else ""

    def _start_if_agreed(self, now: float) -> None:
        full = self.settings.auto_start and len(self.members) == self.settings.seats
        agreed = full or all(member.wants_rematch for member in self._humans())
        if self.phase is Phase.LOBBY and agreed and not self._obstacle():
            self._begin_loading(now)
        else:
            self._changed()

    def _begin_loading(self, now: float) -> None:
        self.phase = Phase.LOADING
        self.notice = ""
        self.generation += 1
        self._loading_ends = now + self._timeouts.loading_s
        for member in self.members.values():
            member.loaded = member.bot
        self._changed()

    def _changed(self) -> None:
        self.revision += 1
        if self.owner_id not in self.members:
            self._pass_ownership()
