"""Requests to find a room and enter it: listing, creating, quick play, joining and spectating."""

from collections.abc import Callable

from tickwright.gateway.codes import as_issued
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.requests.call import (
    Call,
    Handler,
    Handlers,
    Prepare,
    consult_join_hook,
)
from tickwright.gateway.restorer import Needs
from tickwright.gateway.room_locks import check_password_length
from tickwright.gateway.room_spec import RoomSpec
from tickwright.protocol import TickwrightError, wire

Destination = tuple[RoomSpec, HostedRoom | None]
"""The kind of room that a request asks for, and any open room that the user joins instead."""


async def prepare_entry(
    call: Call, choose: Callable[[Call], Destination], before_choosing: Prepare | None = None
) -> None:
    """Ask the join hook about the room that `choose` leads to, until the choice stays the same.

    The room may fill, or a better one may appear, while the hook is being asked.
    """
    call.lobby.rooms.require_no_room(call.user_id)
    spec, _ = choose(call)
    await call.lobby.ongoing.require_place(call.user_id, spec.manifest)
    allowed_ids: list[str | None] = []
    while True:
        if before_choosing:
            await before_choosing(call)
        spec, existing = choose(call)
        room_id = existing.id if existing else None
        if room_id in allowed_ids:
            return
        if existing:
            await consult_join_hook(call, "join", existing.spec(), existing.id)
        else:
            await consult_join_hook(call, "create", spec)
        allowed_ids.append(room_id)


def create_room(call: Call, spec: RoomSpec, password: str = "") -> HostedRoom:
    """Create an empty room for the user. Raises SERVER_FULL or RATE_LIMITED."""
    rooms = call.lobby.rooms
    rooms.require_space()
    rooms.charge_opening(call.user_id)
    return rooms.create(spec, password=password)


def _list_games(call: Call) -> wire.GameList:
    listed = wire.GameList(games=call.lobby.fleet.games().values())
    for manifest in listed.games:  # These schemas concern only the game and the studio's own code.
        manifest.ClearField("external_events")
        manifest.ClearField("backend_events")
    return listed


def _list_rooms(call: Call) -> wire.RoomList:
    return call.lobby.rooms.listed(call.request)


async def _prepare_create(call: Call) -> None:
    await prepare_entry(call, _choose_room)


def _create(call: Call) -> None:
    call.lobby.rooms.require_no_room(call.user_id)
    spec, existing = _choose_room(call)
    _enter(call, existing or create_room(call, spec, call.request.password))


def _choose_room(call: Call) -> Destination:
    request = call.request
    spec = RoomSpec.check(call.lobby.fleet, request.settings)
    check_password_length(request.password)
    if request.join_existing and not request.password:
        return spec, call.lobby.rooms.pick_for_quick_play(spec, call.user_id)
    return spec, None


async def _prepare_join(call: Call) -> None:
    if _is_placed_there(call):
        return
    call.lobby.rooms.require_no_room(call.user_id)
    await call.lobby.ongoing.wake_world_by_code(call.request.room)
    hosted = call.lobby.rooms.find(call.request.room)
    await call.lobby.ongoing.require_place(call.user_id, hosted.manifest)
    await consult_join_hook(call, "join", hosted.spec(), hosted.id)
    # A world that has only just woken may have gone back to sleep while the hook was asked.
    await call.lobby.ongoing.wake_world_by_code(call.request.room)


def _join(call: Call) -> None:
    if _is_placed_there(call):
        return
    call.lobby.rooms.require_no_room(call.user_id)
    hosted = call.lobby.rooms.find(call.request.room)
    hosted.check_password(call.request.password)
    _enter(call, hosted)


def _is_placed_there(call: Call) -> bool:
    """Whether a JoinRoom names a reserved room that the user has already been put in."""
    hosted = call.lobby.rooms.of_user.get(call.user_id)
    if hosted is None or hosted.reservation is None:
        return False
    return as_issued(call.request.room) in (hosted.id, hosted.code)


def _enter(call: Call, hosted: HostedRoom) -> None:
    member = hosted.room.join(call.user_id, call.name)
    call.lobby.matchmaker.stop(call.user_id, f"{call.name} went into a room")
    call.lobby.rooms.entered(hosted, member)
    hosted.settle()


async def _prepare_spectate(call: Call) -> None:
    hosted = call.lobby.rooms.find(call.request.room)
    await consult_join_hook(call, "spectate", hosted.spec(), hosted.id)


def _spectate(call: Call) -> wire.Ticket:
    hosted = call.lobby.rooms.find(call.request.room)
    hosted.check_password(call.request.password)
    if not hosted.room.settings.spectators:
        raise TickwrightError(wire.NOT_ALLOWED, "this room does not allow spectators")
    if call.user_id in hosted.room.members:
        raise TickwrightError(wire.NOT_ALLOWED, "you cannot spectate your own match")
    return hosted.ticket(call.user_id)


HANDLERS: Handlers = {
    wire.ListGames: Handler(_list_games),
    wire.ListRooms: Handler(_list_rooms, needs=Needs.A_CHOICE),
    wire.CreateRoom: Handler(_create, _prepare_create, Needs.ALL_READ),
    wire.JoinRoom: Handler(_join, _prepare_join, Needs.ALL_READ),
    wire.Spectate: Handler(_spectate, _prepare_spectate, Needs.ALL_READ),
}
