"""Pushes each revision of a room to its members, as a change or as the whole room."""

from collections.abc import Mapping
from typing import Any

from tickwright.gateway.presence import Presence
from tickwright.gateway.room_feed import RoomFeed
from tickwright.protocol import encode, wire
from tickwright.room.room import Room

_MOST_MEMBERS_SENT_WHOLE = 64
"""The most members of a room that is sent whole at each join. Only a world can have more."""


class RoomPublisher:
    """Decides who is sent which form of a revision. Its `RoomFeed` works out what has changed."""

    def __init__(self, presence: Presence, room: Room, fields: Mapping[str, Any]) -> None:
        """`fields` has the RoomState's fields by name, other than `revision` and `members`."""
        self._presence = presence
        self._room = room
        self._feed = RoomFeed(room.revision, fields, room.members.values())
        self._has_pushed = False
        """Whether this lobby has sent the members a state that changes can follow from."""

    @property
    def is_behind(self) -> bool:
        """Whether the room has a revision that has not been published."""
        return self._room.revision != self._feed.revision

    def state(self) -> wire.RoomState:
        """Return the whole room, as of the last revision that was published."""
        return self._feed.state()

    def send_whole_next(self) -> None:
        """Have every member sent the whole room at the next revision."""
        self._has_pushed = False

    def publish(self, fields: Mapping[str, Any]) -> list[str]:
        """Push the room's present revision, and return the ids of the members who joined in it."""
        members = self._room.members
        change = self._feed.advance(self._room.revision, fields, members)
        joiners = [each.user_id for each in change.joined]
        self._push(change, set(joiners))
        return joiners

    def _push(self, change: wire.RoomChange, joiners: set[str]) -> None:
        """Send the change to the members who can apply it, and the whole room to the others."""
        members = self._room.members
        take_change: list[str] = []
        take_whole: list[str] = []
        # Sending a large world to each of its members at every join would cost its seats squared.
        skips_whole = len(members) > _MOST_MEMBERS_SENT_WHOLE and not change.fields
        for user_id in members:
            if visit := self._presence.online.get(user_id):
                is_following = self._has_pushed and user_id not in joiners
                if is_following and visit.takes_room_changes:
                    take_change.append(user_id)
                elif not (is_following and skips_whole):
                    take_whole.append(user_id)
        self._has_pushed = True
        if take_change:
            self._presence.push(take_change, encode(change))
        if take_whole:
            self._presence.push(take_whole, encode(self.state()))
