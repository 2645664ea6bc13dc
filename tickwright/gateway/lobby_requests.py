"""Players' requests about rooms, parties and queues, as gateways pass them to the lobby.

A request has two steps. **Preparing** does all that must be waited for, such as a hook, a rating
or a saved room, and may be cut short at any point. **Acting** makes the checks and the change
together, with no `await` between them. So a request that is refused, or abandoned, leaves nothing
behind.

A sleeping match's seats are in the database, so giving one up has to wait for a transaction. That
is still the acting step: it begins only if preparing succeeded, and a timeout says that it may have
taken effect. The handlers are in `requests/`.
"""

import asyncio
from collections.abc import Awaitable
from inspect import isawaitable
from typing import Any

from tickwright.cluster.bus import lobby_is_moving
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.messages import coded
from tickwright.gateway.presence import Visit
from tickwright.gateway.requests import entering, in_room, ongoing, queues, worlds
from tickwright.gateway.requests.call import (
    Call,
    Handler,
    LobbyParts,
)
from tickwright.gateway.restorer import Needs, Restorer
from tickwright.protocol import TickwrightError, decode, encode, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.errors import RoomError

_DATABASE_WAIT_S = 3.0
_BUS_WAIT_S = 2.0
_WRITE_S = _BUS_WAIT_S / 2
"""The least time that is left, after preparing, for a change that is made in the database."""

_HANDLERS = {
    **entering.HANDLERS,
    **in_room.HANDLERS,
    **ongoing.HANDLERS,
    **queues.HANDLERS,
    **worlds.HANDLERS,
}
LOBBY_REQUESTS = tuple(_HANDLERS)
"""The kinds of request that a gateway passes to the lobby."""


def _prepare_timeout_s(hooks: Hooks) -> float:
    return 2 * hooks.timeout_s + _DATABASE_WAIT_S


def answer_timeout_s(hooks: Hooks) -> float:
    """How long a gateway waits for the lobby.

    The lobby gives up sooner, so it does not act on a request that the player was told had failed.
    """
    return _prepare_timeout_s(hooks) + _BUS_WAIT_S


class LobbyRequests:
    """Takes each request through its two steps, within the time that its gateway will wait."""

    def __init__(self, lobby: LobbyParts, restorer: Restorer) -> None:
        self._lobby = lobby
        self._restorer = restorer
        self._loop = asyncio.get_running_loop()

    async def on_request(self, passed: control.Request, gateway: str) -> None:
        """Act on a request and push its reply, or raise its refusal."""
        visitor = passed.visitor
        request = decode(passed.tag, passed.payload)
        handler = _HANDLERS[type(request)]
        call = Call(self._lobby, visitor.user_id, visitor.name, request)
        write_by = self._loop.time() + _prepare_timeout_s(self._lobby.services.hooks) + _WRITE_S
        try:
            call.name = self._current_visit(visitor, gateway).name
            if handler.prepare or not self._restorer.is_done:
                await self._prepare_in_time(self._prepare(call, handler))
                call.name = self._current_visit(visitor, gateway).name
            reply = handler.act(call)
            if isawaitable(reply):
                reply = await _write_in_time(reply, write_by)
        except RoomError as error:
            raise coded(error) from None
        reply = reply or wire.Done()
        reply.request = request.request
        self._lobby.presence.push([visitor.user_id], encode(reply))

    async def _prepare(self, call: Call, handler: Handler) -> None:
        is_quick_play = isinstance(call.request, wire.CreateRoom) and call.request.join_existing
        needs = Needs.A_CHOICE if is_quick_play else handler.needs
        await self._restorer.wait_for(call.user_id, needs)
        if handler.prepare:
            await handler.prepare(call)

    def _current_visit(self, visitor: control.Visitor, gateway: str) -> Visit:
        """Return the user's present login.

        Raises TickwrightError if the request is from an earlier login, or the lobby has closed.
        """
        known = self._lobby.presence.online.get(visitor.user_id)
        if self._lobby.rooms.closed or known is None:
            raise lobby_is_moving()
        if known != Visit.of(visitor, gateway):
            raise TickwrightError(wire.REPLACED, "you logged in from somewhere else")
        return known

    async def _prepare_in_time(self, preparing: Awaitable[None]) -> None:
        timeout_s = _prepare_timeout_s(self._lobby.services.hooks)
        try:
            async with asyncio.timeout(timeout_s):
                await preparing
        except TimeoutError:
            why = f"the request could not be checked within {timeout_s:g} s, so nothing was done"
            raise TickwrightError(wire.TIMED_OUT, why) from None


async def _write_in_time(writing: Awaitable[Any], deadline: float) -> Any:
    try:
        async with asyncio.timeout_at(deadline):
            return await writing
    except TimeoutError:
        why = "the database did not answer in time, so the change may or may not have been made"
        raise TickwrightError(wire.TIMED_OUT, why) from None
