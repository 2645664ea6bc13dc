"""A room's chat, and the recent lines that a member is sent again on logging in."""

from collections import deque

from tickwright.gateway.presence import Presence
from tickwright.protocol import encode, wire
from tickwright.room.room import Room

_LINES_KEPT = 50


class RoomChat:
    """Sends lines to a room's members. Each member's history has only what was said to them."""

    def __init__(self, presence: Presence, room: Room) -> None:
        self._presence = presence
        self._room = room
        self._histories: dict[str, deque[wire.Chat]] = {}

    def say(self, line: wire.Chat) -> None:
        """Push a line to the members who are online, and keep it for every member."""
        for user_id, member in self._room.members.items():
            if not member.bot:
                self._histories.setdefault(user_id, deque(maxlen=_LINES_KEPT)).append(line)
        self._presence.push(self._room.members, encode(line))

    def history_of(self, user_id: str) -> list[wire.Chat]:
        """Return the latest lines that were said while a user was in the room."""
        return list(self._histories.get(user_id, ()))

    def forget(self, user_id: str) -> None:
        """Delete the history of a user who has left."""
        self._histories.pop(user_id, None)
