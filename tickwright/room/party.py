"""People who queue together. Someone who searches alone is a party of one, with no code."""

from dataclasses import dataclass
from typing import NamedTuple

from tickwright.room.errors import RefusalCode, require
from tickwright.room.matchmaking import Ticket

MAX_PARTY = 16


class Search(NamedTuple):
    """Names a queue."""

    settings: bytes
    """A room's settings, in any form that is equal when they are."""
    region: str


@dataclass(kw_only=True)
class PartyMember:
    """One person in a party, and their part of its search."""

    user_id: str
    name: str
    pick: int = 0
    rating: int = 0
    searching: bool = False
    offline_since: float | None = None


class Party:
    """People who search together and share a team.

    Each member asks for the search, with their own pick, so nobody is seated unawares.
    """

    def __init__(self, party_id: str, code: str = "") -> None:
        self.id = party_id
        self.code = code
        self.members: dict[str, PartyMember] = {}
        self.search: Search | None = None
        self.notice = ""
        """Why the party's last search ended, or why its present one is held up."""
        self.since = 0.0
        """When the last of the party's members began to search."""

    def join(self, user_id: str, name: str) -> None:
        """Add a member, and end any search. Raises RoomError if the party is full."""
        full = f"a party has at most {MAX_PARTY} members"
        require(len(self.members) < MAX_PARTY, RefusalCode.PARTY_FULL, full)
        self.members[user_id] = PartyMember(user_id=user_id, name=name)
        self.stop(f"{name} joined the party")

    def leave(self, user_id: str) -> None:
        """Remove a member, and end any search."""
        self.stop(f"{self.members.pop(user_id).name} left the party")

    def seek(
        self, user_id: str, search: Search, pick: int, rating: int, team_size: int, now: float
    ) -> None:
        """Add a member to the party's search. Raises RoomError, and then changes nothing."""
        too_many = f"a party of {len(self.members)} does not fit a team of {team_size}"
        require(len(self.members) <= team_size, RefusalCode.PARTY_FULL, too_many)
        other = "a search for something else is under way; cancel it first"
        require(self.search in (None, search), RefusalCode.WRONG_PHASE, other)
        member = self.members[user_id]
        if not member.searching:
            self.since = now
        member.searching = True
        member.pick = pick
        member.rating = rating
        self.search = search
        self.notice = ""

    def stop(self, notice: str) -> None:
        """End the search for every member."""
        if self.search:
            self.search = None
            self.notice = notice
            for member in self.members.values():
                member.searching = False

    def ticket(self) -> Ticket | None:
        """The party's place in its queue, while every member is searching and online."""
        members = self.members.values()
        if not (members and all(m.searching and m.offline_since is None for m in members)):
            return None
        rating = sum(each.rating for each in members) // len(members)
        return Ticket(self.id, tuple(self.members), rating, self.since)
