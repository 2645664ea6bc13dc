"""Requests about matchmaking queues and parties."""

from tickwright.gateway.requests.call import (
    Call,
    Handler,
    Handlers,
    consult_join_hook,
    consult_pick_hook,
    region_of,
)
from tickwright.gateway.restorer import Needs
from tickwright.gateway.room_spec import RoomSpec
from tickwright.protocol import TickwrightError, wire


async def _prepare_search(call: Call) -> None:
    call.lobby.rooms.require_no_room(call.user_id)
    spec = _queue_spec(call)
    await call.lobby.ongoing.require_place(call.user_id, spec.manifest)
    await consult_join_hook(call, "queue", spec)
    await consult_pick_hook(call, spec.manifest)
    for each in await call.lobby.services.results.ratings(call.user_id):
        if each.game == spec.game.name:
            call.rating = each.rating


def _search(call: Call) -> None:
    call.lobby.rooms.require_no_room(call.user_id)
    spec = _queue_spec(call)
    call.lobby.matchmaker.seek(call.user_id, call.name, spec, call.request.pick, call.rating)


def _queue_spec(call: Call) -> RoomSpec:
    """Check a search's settings, and keep only those that choose a queue."""
    asked = call.request.settings
    settings = wire.RoomSettings(
        game=asked.game,
        mode=asked.mode,
        seats=asked.seats,
        options=asked.options,
        late_join=asked.late_join,
        spectators=asked.spectators,
        unlisted=True,
    )
    spec = RoomSpec.check(call.lobby.fleet, settings, region_of(call.request))
    if spec.game.drop_in:
        why = f"{spec.game.name} is a drop-in world, which has no queue; use play"
        raise TickwrightError(wire.INVALID_ARGUMENT, why)
    return spec


def _cancel_search(call: Call) -> None:
    call.lobby.matchmaker.stop(call.user_id, f"{call.name} cancelled the search")


def _create_party(call: Call) -> None:
    call.lobby.matchmaker.create_party(call.user_id, call.name)


def _join_party(call: Call) -> None:
    call.lobby.matchmaker.join_party(call.user_id, call.name, call.request.code)


def _leave_party(call: Call) -> None:
    call.lobby.matchmaker.leave_party(call.user_id)


HANDLERS: Handlers = {
    wire.FindMatch: Handler(_search, _prepare_search, Needs.ALL_READ),
    wire.CancelSearch: Handler(_cancel_search),
    wire.CreateParty: Handler(_create_party, needs=Needs.ALL_READ),
    wire.JoinParty: Handler(_join_party, needs=Needs.ALL_READ),
    wire.LeaveParty: Handler(_leave_party),
}
