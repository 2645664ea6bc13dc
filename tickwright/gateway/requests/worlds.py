"""The request to play in a drop-in world."""

from tickwright.gateway.requests.call import (
    Call,
    Handler,
    Handlers,
    consult_pick_hook,
    region_of,
)
from tickwright.gateway.requests.entering import Destination, create_room, prepare_entry
from tickwright.gateway.restorer import Needs
from tickwright.gateway.room_spec import RoomSpec
from tickwright.protocol import TickwrightError, wire


async def _prepare_play(call: Call) -> None:
    if not _is_in_that_world(call):
        await consult_pick_hook(call, _world_spec(call).manifest)
        await prepare_entry(call, _choose_world, before_choosing=_wake_world)


def _play(call: Call) -> None:
    if _is_in_that_world(call):
        return
    call.lobby.rooms.require_no_room(call.user_id)
    spec, existing = _choose_world(call)
    hosted = existing or create_room(call, spec)
    pick = call.request.pick if call.request.pick < len(hosted.manifest.picks) else 0
    call.lobby.worlds.enter(hosted, call.user_id, call.name, pick)


def _choose_world(call: Call) -> Destination:
    spec = _world_spec(call)
    chosen = call.lobby.worlds.choose(spec, call.user_id)
    # A world that has slept may be of an earlier build, which `choose` passes over.
    woken = call.woken_world
    if chosen is None and woken and woken.room.joinable:
        return spec, woken
    return spec, chosen


async def _wake_world(call: Call) -> None:
    """Wake a world if none is open. One may have fallen asleep while a hook was asked."""

    def is_needed() -> bool:
        _, existing = _choose_world(call)
        return existing is None

    if woken := await call.lobby.ongoing.wake_world(_world_spec(call), is_needed):
        call.woken_world = woken


def _is_in_that_world(call: Call) -> bool:
    hosted = call.lobby.rooms.of_user.get(call.user_id)
    if hosted is None or not hosted.manifest.drop_in:
        return False
    return bool(hosted.manifest.name == call.request.settings.game)


def _world_spec(call: Call) -> RoomSpec:
    """Check a `Play` request's settings, and keep only those that choose a kind of world."""
    asked = call.request.settings
    settings = wire.RoomSettings(
        game=asked.game,
        mode=asked.mode,
        seats=asked.seats,
        options=asked.options,
        spectators=asked.spectators,
    )
    spec = RoomSpec.check(call.lobby.fleet, settings, region_of(call.request))
    if not spec.game.drop_in:
        why = f"{spec.game.name} is not a drop-in world; create a room or find a match"
        raise TickwrightError(wire.INVALID_ARGUMENT, why)
    return spec


HANDLERS: Handlers = {wire.Play: Handler(_play, _prepare_play, Needs.ALL_READ)}
