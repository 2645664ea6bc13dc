"""The room of a drop-in world. It has no lobby and no owner, and stays open while it is empty."""

from collections.abc import Collection

from tickwright.room.errors import RefusalCode, require
from tickwright.room.room import Member, Phase, Room, Timeouts
from tickwright.room.settings import GameLimits, Settings

PARTY_HOLD_S = 30
"""How long places are kept for the rest of a party, once its first member has entered."""
_REVISIONS = 1 << 31
"""The number at which a revision wraps round, so that it always fits its field on the wire."""


class WorldRoom(Room):
    """A world's room: STARTING from its first arrival, then IN_BATTLE, and CLOSED with its match.

    Only its match's worker frees a dropped player's seat, since only it knows who is playing.
    """

    def __init__(self, game: GameLimits, settings: Settings, timeouts: Timeouts) -> None:
        super().__init__(game, settings, timeouts)
        self._kept_until: dict[str, float] = {}
        """By user id, the places that wait for a party's other members. These are not saved."""
        self._new_bots: list[Member] = []
        self._has_refused_bot = False

    @property
    def places_taken(self) -> int:
        """How many places are taken by people or kept for them. Bots give way, so do not count."""
        return len(self._humans()) + len(self._kept_until)

    @property
    def joinable(self) -> bool:
        """Whether the world has a place that is neither taken by a person nor kept for one."""
        return self._admits_players and self.places_taken < self.settings.seats

    @property
    def suits_quick_play(self) -> bool:
        """Whether the world is joinable. Offline members hold nobody up here."""
        return self.joinable

    def has_places_for(self, user_ids: Collection[str]) -> bool:
        """Whether all these users could be here at once."""
        more = sum(each not in self.members and each not in self._kept_until for each in user_ids)
        return self._admits_players and self.places_taken + more <= self.settings.seats

    def keep_places(self, user_ids: Collection[str], now: float) -> None:
        """Keep a place for each of these users for `PARTY_HOLD_S`, unless one is kept already."""
        require(self.has_places_for(user_ids), RefusalCode.ROOM_FULL, "the world is full")
        for user_id in user_ids:
            if user_id not in self.members:
                self._kept_until.setdefault(user_id, now + PARTY_HOLD_S)
        self._changed()

    def take_new_bots(self) -> list[Member]:
        """The bots that have been seated since the last call."""
        bots = [each for each in self._new_bots if self.members.get(each.user_id) is each]
        self._new_bots = []
        return bots

    def join(self, user_id: str, name: str) -> Member:
        """Seat someone, in a bot's place if need be. The first arrival starts the match."""
        require(self.has_places_for([user_id]), RefusalCode.ROOM_FULL, "the world is full")
        self._kept_until.pop(user_id, None)
        self._dismiss_bots(self._bots_wanted(len(self._humans()) + 1))
        member = super().join(user_id, name)
        if self.phase is Phase.LOBBY:
            self.phase = Phase.STARTING
        self._add_bots()
        return member

    def place_on_team(self, user_id: str, team: int) -> None:
        """Move someone who has only just joined to a team, if that has a place."""
        if team < self.game.teams and self._team_size(team) * self.game.teams < self.settings.seats:
            self.members[user_id].team = team

    def leave(
        self, user_id: str, now: float, reason: str = "you left", *, kicked: bool = False
    ) -> None:
        """Remove a member. Once a bot has been refused a seat, no more are added."""
        # Otherwise a seat hook that refuses bots would be asked about one after another.
        self._has_refused_bot |= kicked and self._member(user_id).bot
        super().leave(user_id, now, reason, kicked=kicked)

    def set_ready(self, user_id: str, ready: bool, now: float) -> None:
        """Change nothing, since nobody waits in a world."""
        self._member(user_id)

    def start(self, user_id: str, now: float) -> None:
        """Change nothing, since a world has started already."""
        self._member(user_id)

    def battle_ended(self, now: float) -> None:
        """Close the room, since a world has no lobby to go back to."""
        self.close("the world has ended")

    def abort_start(self, notice: str) -> None:
        """Close the room, since a world has no lobby to go back to."""
        self.close(notice)

    def deadline(self) -> float | None:
        """Return when the first kept place lapses, if any is kept."""
        return None if self.phase is Phase.CLOSED else min(self._kept_until.values(), default=None)

    def expire(self, now: float) -> None:
        """Free the kept places that have lapsed."""
        kept = {user_id: until for user_id, until in self._kept_until.items() if until > now}
        if kept != self._kept_until:
            self._kept_until = kept
            self._changed()

    @property
    def _admits_players(self) -> bool:
        return self.phase is not Phase.CLOSED

    def _seat(self, user_id: str, name: str) -> Member:
        member = super()._seat(user_id, name)
        member.ready = member.loaded = True
        member.stay = self.revision + 1
        return member

    def _on_member_left(self, member: Member, now: float) -> None:
        if self.phase is Phase.STARTING and not self._humans():
            self.close("the last player left")
            return
        self._dismiss_bots(self._bots_wanted(len(self._humans())))
        self._add_bots()
        self._changed()

    def _bots(self) -> list[Member]:
        return [each for each in self.members.values() if each.bot]

    def _bots_wanted(self, people: int) -> int:
        return max(min(self.game.fill_with_bots, self.settings.seats) - people, 0) if people else 0

    def _dismiss_bots(self, kept: int) -> None:
        self._remove({each.user_id: "a bot gave way" for each in self._bots()[kept:]})

    def _add_bots(self) -> None:
        missing = self._bots_wanted(len(self._humans())) - len(self._bots())
        for _ in range(0 if self._has_refused_bot else missing):
            bot = self._seat(*self._name_a_bot())
            bot.bot = True
            self._new_bots.append(bot)

    def _changed(self) -> None:
        self.revision = (self.revision + 1) % _REVISIONS


def room_for(game: GameLimits, settings: Settings, timeouts: Timeouts) -> Room:
    """An empty room of the kind that the game is played in."""
    return (WorldRoom if game.drop_in else Room)(game, settings, timeouts)
