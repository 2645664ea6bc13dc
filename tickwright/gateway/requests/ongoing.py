"""Requests about event-driven matches, in which a seat outlasts its player's stay in the room."""

from tickwright.gateway.requests.call import (
    Call,
    Handler,
    Handlers,
)
from tickwright.protocol import wire


def _step_out(call: Call) -> None:
    hosted = call.lobby.rooms.room_of(call.user_id)
    hosted.step_out(call.user_id, "you stepped out")
    hosted.settle()


async def _prepare_ongoing(call: Call) -> None:
    call.ongoing = await call.lobby.ongoing.of_player(call.user_id)


def _list_ongoing(call: Call) -> wire.OngoingMatchList:
    return wire.OngoingMatchList(matches=call.ongoing)


async def _prepare_return(call: Call) -> None:
    if call.user_id not in call.lobby.rooms.of_user:
        await call.lobby.ongoing.wake_for(call.user_id, call.request.match_id)


def _return(call: Call) -> None:
    present = call.lobby.rooms.of_user.get(call.user_id)
    if present and present is call.lobby.rooms.of_match(call.request.match_id):
        return
    call.lobby.rooms.require_no_room(call.user_id)
    hosted = call.lobby.ongoing.room_of(call.user_id, call.request.match_id)
    call.lobby.matchmaker.stop(call.user_id, f"{call.name} went back to a match")
    call.lobby.rooms.of_user[call.user_id] = hosted
    hosted.step_in(call.user_id, call.name)


async def _prepare_resign(call: Call) -> None:
    await call.lobby.ongoing.require_seat(call.user_id, call.request.match_id)


async def _resign(call: Call) -> None:
    """Give up the seat: at once if the match is awake, and in one transaction if it is asleep."""
    await call.lobby.ongoing.resign(call.user_id, call.request.match_id)


HANDLERS: Handlers = {
    wire.StepOut: Handler(_step_out),
    wire.ListOngoingMatches: Handler(_list_ongoing, _prepare_ongoing),
    wire.ReturnToMatch: Handler(_return, _prepare_return),
    wire.Resign: Handler(_resign, _prepare_resign),
}
