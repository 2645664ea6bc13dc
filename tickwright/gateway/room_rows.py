"""A room as one row of a list: the players' list, or the operator's."""

from typing import Any

from tickwright.gateway.hosted_room import HostedRoom
from tickwright.protocol import wire


def player_row(hosted: HostedRoom) -> wire.RoomListing:
    """Describe a room as `ListRooms` shows it."""
    return wire.RoomListing(
        id=hosted.id,
        code=hosted.code,
        settings=hosted.settings,
        phase=f"PHASE_{hosted.room.phase.name}",
        players=len(hosted.room.members),
        has_password=bool(hosted.lock),
        joinable=hosted.room.joinable,
    )


def operator_row(hosted: HostedRoom) -> dict[str, Any]:
    """Describe a room as the admin API lists it."""
    room = hosted.room
    return {
        "id": hosted.id,
        "code": hosted.code,
        "title": room.settings.title,
        "game": room.game.name,
        "phase": room.phase.name.lower(),
        "seats": room.settings.seats,
        "members": [member.name for member in room.members.values()],
        "matchmade": room.matchmade,
        "match": hosted.placement.id if hosted.placement else "",
        "key": hosted.reservation.order.key if hosted.reservation else "",
        "is_waiting": hosted.reservation is not None and not room.played,
    }
