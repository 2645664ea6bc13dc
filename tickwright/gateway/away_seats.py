"""Which open rooms each user has stepped out of, and still has a seat in."""

from tickwright.gateway.hosted_room import HostedRoom


class AwaySeats:
    """An index of the rooms' `away` members, by user."""

    def __init__(self) -> None:
        self._of_user: dict[str, dict[str, HostedRoom]] = {}
        self._in_room: dict[str, set[str]] = {}

    def rooms_of(self, user_id: str) -> list[HostedRoom]:
        """Return the open rooms in which a user has a seat but is not present."""
        return list(self._of_user.get(user_id, {}).values())

    def update(self, hosted: HostedRoom) -> None:
        """Take in a room that has changed, closed or been restored."""
        for user_id in self._in_room.pop(hosted.id, ()):
            del self._of_user[user_id][hosted.id]
            if not self._of_user[user_id]:
                del self._of_user[user_id]
        if hosted.room.away:
            self._in_room[hosted.id] = set(hosted.room.away)
            for user_id in hosted.room.away:
                self._of_user.setdefault(user_id, {})[hosted.id] = hosted
