"""Requests that a member makes inside a room."""

import asyncio
from collections.abc import Callable
from typing import Any

from tickwright.gateway.requests.call import (
    Call,
    Handler,
    Handlers,
    Prepare,
    consult_pick_hook,
)
from tickwright.protocol import encode, wire
from tickwright.room.room import Room
from tickwright.room.text import MAX_CHAT_CHARS, clean_text

_Transition = Callable[[Room, str, Any, float], None]
"""Changes a room. It takes the user's room, their id, the request, and the time."""


def _changing_room(transition: _Transition, prepare: Prepare | None = None) -> Handler:
    """Make the handler of a request that is one transition of the user's room."""

    def act(call: Call) -> None:
        hosted = call.lobby.rooms.room_of(call.user_id)
        hosted.follow_newest_build()
        try:
            transition(hosted.room, call.user_id, call.request, asyncio.get_running_loop().time())
        finally:
            hosted.settle()

    return Handler(act, prepare)


def _get_room(call: Call) -> None:
    call.lobby.presence.push([call.user_id], encode(call.lobby.rooms.state_for(call.user_id)))


def _get_ticket(call: Call) -> wire.Ticket:
    return call.lobby.rooms.room_of(call.user_id).ticket(call.user_id)


def _say(call: Call) -> None:
    text = clean_text(call.request.text, "message", MAX_CHAT_CHARS)
    line = wire.Chat(user_id=call.user_id, name=call.name, text=text)
    call.lobby.rooms.room_of(call.user_id).chat.say(line)


async def _prepare_pick(call: Call) -> None:
    await consult_pick_hook(call, call.lobby.rooms.room_of(call.user_id).manifest)


HANDLERS: Handlers = {
    wire.GetRoom: Handler(_get_room),
    wire.GetTicket: Handler(_get_ticket),
    wire.Say: Handler(_say),
    wire.LeaveRoom: _changing_room(lambda room, user, _, now: room.leave(user, now)),
    wire.SetTeam: _changing_room(lambda room, user, asked, _: room.set_team(user, asked.team)),
    wire.SetPick: _changing_room(
        lambda room, user, asked, _: room.set_pick(user, asked.pick), _prepare_pick
    ),
    wire.SetReady: _changing_room(
        lambda room, user, asked, now: room.set_ready(user, asked.ready, now)
    ),
    wire.Kick: _changing_room(lambda room, user, asked, now: room.kick(user, asked.user_id, now)),
    wire.AddBot: _changing_room(lambda room, user, _, now: room.add_bot(user, now)),
    wire.Start: _changing_room(lambda room, user, _, now: room.start(user, now)),
    wire.CancelStart: _changing_room(lambda room, user, _, __: room.cancel_start(user)),
    wire.Rematch: _changing_room(lambda room, user, _, now: room.rematch(user, now)),
    wire.Loaded: _changing_room(
        lambda room, user, asked, _: room.report_loaded(user, asked.generation, asked.rules_hash)
    ),
}
