"""Players' requests about rooms, parties and queues, as gateways pass them to the lobby.

A request has two steps. **Preparing** does all that must be waited for, such as a hook, a rating
or a saved room, and may be cut short at any point. **Acting** makes the checks and the change
together, with no `await` between them. So a request that is refused, or abandoned, leaves nothing
behind.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tickwright.cluster.bus import unavailable
from tickwright.gateway.codes import as_issued
from tickwright.gateway.hooks import Hooks, JoinAttempt, PickAttempt
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.messages import coded
from tickwright.gateway.ongoing_matches import OngoingMatches
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.presence import Presence, Visit
from tickwright.gateway.restorer import Needs, Restorer
from tickwright.gateway.room_locks import check_password_length
from tickwright.gateway.room_spec import RoomSpec
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.services import Services
from tickwright.gateway.worlds import Worlds
from tickwright.protocol import TickwrightError, decode, encode, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.errors import RoomError
from tickwright.room.room import Room
from tickwright.room.text import MAX_CHAT_CHARS, MAX_NAME_CHARS, clean_text
from tickwright.store.ratings import NEWCOMER

_DATABASE_WAIT_S = 3.0
_BUS_WAIT_S = 2.0


def _prepare_timeout_s(hooks: Hooks) -> float:
    return 2 * hooks.timeout_s + _DATABASE_WAIT_S


def answer_timeout_s(hooks: Hooks) -> float:
    """How long a gateway waits for the lobby.

    The lobby gives up sooner, so it does not act on a request that the player was told had failed.
    """
    return _prepare_timeout_s(hooks) + _BUS_WAIT_S


@dataclass
class _Call:
    """One user's request, and what preparing it has found out."""

    user_id: str
    name: str
    request: Any
    rating: int = NEWCOMER
    ongoing: Sequence[wire.OngoingMatch] = ()
    woken_world: HostedRoom | None = None


class LobbyRequests:
    def __init__(
        self,
        services: Services,
        presence: Presence,
        fleet: Fleet,
        rooms: Rooms,
        matchmaker: Matchmaker,
        restorer: Restorer,
        worlds: Worlds,
        ongoing: OngoingMatches,
    ) -> None:
        self._ongoing = ongoing
        self._services = services
        self._presence = presence
        self._fleet = fleet
        self._rooms = rooms
        self._matchmaker = matchmaker
        self._restorer = restorer
        self._worlds = worlds
        self._loop = asyncio.get_running_loop()

    async def on_request(self, passed: control.Request, gateway: str) -> None:
        """Act on a request and push its reply, or raise its refusal."""
        visitor, request = passed.visitor, decode(passed.tag, passed.payload)
        call, handler = _Call(visitor.user_id, visitor.name, request), _HANDLERS[type(request)]
        try:
            call.name = self._current_visit(visitor, gateway).name
            if handler.prepare or not self._restorer.is_done:
                await self._in_time(self._prepare(call, handler))
                call.name = self._current_visit(visitor, gateway).name
            reply = handler.act(self, call) or wire.Done()
        except RoomError as error:
            raise coded(error) from None
        reply.request = request.request
        self._presence.push([visitor.user_id], encode(reply))

    async def _prepare(self, call: _Call, handler: "_Handler") -> None:
        is_quick_play = isinstance(call.request, wire.CreateRoom) and call.request.join_existing
        needs = Needs.A_CHOICE if is_quick_play else handler.needs
        await self._restorer.wait_for(call.user_id, needs)
        if handler.prepare:
            await handler.prepare(self, call)

    def _current_visit(self, visitor: control.Visitor, gateway: str) -> Visit:
        """The user's present login. Raises unless the request is from it, and the lobby is open."""
        known = self._presence.online.get(visitor.user_id)
        if self._rooms.closed or known is None:
            raise unavailable("the lobby is moving; try again shortly")
        if known != Visit.of(visitor, gateway):
            raise TickwrightError(wire.REPLACED, "you logged in from somewhere else")
        return known

    async def _in_time(self, preparing: Awaitable[None]) -> None:
        timeout_s = _prepare_timeout_s(self._services.hooks)
        try:
            async with asyncio.timeout(timeout_s):
                await preparing
        except TimeoutError:
            why = f"the request could not be checked within {timeout_s:g} s, so nothing was done"
            raise TickwrightError(wire.TIMED_OUT, why) from None

    # ---- Lists and tickets ----

    def _list_games(self, _: _Call) -> wire.GameList:
        listed = wire.GameList(games=self._fleet.games().values())
        for manifest in listed.games:  # These are between the game and the studio's own code.
            manifest.ClearField("external_events")
            manifest.ClearField("backend_events")
        return listed

    def _list_rooms(self, call: _Call) -> wire.RoomList:
        return self._rooms.listed(call.request)

    def _get_room(self, call: _Call) -> None:
        self._presence.push([call.user_id], encode(self._rooms.state_for(call.user_id)))

    def _get_ticket(self, call: _Call) -> wire.Ticket:
        return self._rooms.room_of(call.user_id).ticket(call.user_id)

    # ---- Entering a room ----

    async def _prepare_create(self, call: _Call) -> None:
        self._rooms.require_no_room(call.user_id)
        await self._ongoing.require_place(call.user_id, self._destination(call)[0].manifest)
        # The room that quick play leads to may fill, or appear, while the hook is being asked.
        allowed_ids: list[str | None] = []
        while True:
            if isinstance(call.request, wire.Play):
                await self._wake_world(call)
            spec, existing = self._destination(call)
            room_id = existing.id if existing else None
            if room_id in allowed_ids:
                return
            if existing:
                await self._consult_join_hook(call, "join", existing.spec(), existing.id)
            else:
                await self._consult_join_hook(call, "create", spec)
            allowed_ids.append(room_id)

    def _create(self, call: _Call) -> None:
        rooms = self._rooms
        rooms.require_no_room(call.user_id)
        spec, hosted = self._destination(call)
        if hosted is None:
            rooms.require_space()
            rooms.charge_opening(call.user_id)
            hosted = rooms.create(spec, password=call.request.password)
        self._enter(call, hosted)

    def _destination(self, call: _Call) -> tuple[RoomSpec, HostedRoom | None]:
        """The room that a CreateRoom or Play asks for, and the open one that it joins instead."""
        request = call.request
        if isinstance(request, wire.Play):
            spec = self._world_spec(request)
            # A world that has slept may be of an earlier build, which `choose` passes over.
            woken = (
                call.woken_world if call.woken_world and call.woken_world.room.joinable else None
            )
            return spec, self._worlds.choose(spec, call.user_id) or woken
        spec = RoomSpec.check(self._fleet, request.settings)
        check_password_length(request.password)
        if request.join_existing and not request.password:
            return spec, self._rooms.pick_for_quick_play(spec, call.user_id)
        return spec, None

    async def _prepare_join(self, call: _Call) -> None:
        if self._is_placed_there(call):
            return
        self._rooms.require_no_room(call.user_id)
        await self._ongoing.wake_world_by_code(call.request.room)
        hosted = self._rooms.find(call.request.room)
        await self._ongoing.require_place(call.user_id, hosted.manifest)
        await self._consult_join_hook(call, "join", hosted.spec(), hosted.id)
        # A world that has only just woken may have gone back to sleep while the hook was asked.
        await self._ongoing.wake_world_by_code(call.request.room)

    def _join(self, call: _Call) -> None:
        if self._is_placed_there(call):
            return
        self._rooms.require_no_room(call.user_id)
        hosted = self._rooms.find(call.request.room)
        hosted.check_password(call.request.password)
        self._enter(call, hosted)

    def _is_placed_there(self, call: _Call) -> bool:
        """Whether a JoinRoom names a reserved room that the user has already been put in."""
        hosted = self._rooms.of_user.get(call.user_id)
        if hosted is None or hosted.reservation is None:
            return False
        return as_issued(call.request.room) in (hosted.id, hosted.code)

    def _enter(self, call: _Call, hosted: HostedRoom) -> None:
        member = hosted.room.join(call.user_id, call.name)
        self._matchmaker.stop(call.user_id, f"{call.name} went into a room")
        self._rooms.entered(hosted, member)
        hosted.settle()

    async def _prepare_spectate(self, call: _Call) -> None:
        hosted = self._rooms.find(call.request.room)
        await self._consult_join_hook(call, "spectate", hosted.spec(), hosted.id)

    def _spectate(self, call: _Call) -> wire.Ticket:
        hosted = self._rooms.find(call.request.room)
        hosted.check_password(call.request.password)
        if not hosted.room.settings.spectators:
            raise TickwrightError(wire.NOT_ALLOWED, "this room does not allow spectators")
        if call.user_id in hosted.room.members:
            raise TickwrightError(wire.NOT_ALLOWED, "you cannot spectate your own match")
        return hosted.ticket(call.user_id)

    # ---- Worlds ----

    async def _prepare_play(self, call: _Call) -> None:
        if not self._is_in_that_world(call):
            spec = self._world_spec(call.request)
            await self._consult_pick_hook(call, spec.manifest)
            await self._prepare_create(call)

    async def _wake_world(self, call: _Call) -> None:
        """Wake a world if none is open. One may have fallen asleep while a hook was asked."""
        spec = self._world_spec(call.request)
        woken = await self._ongoing.wake_world(spec, lambda: self._destination(call)[1] is None)
        call.woken_world = woken or call.woken_world

    def _play(self, call: _Call) -> None:
        if self._is_in_that_world(call):
            return
        rooms = self._rooms
        rooms.require_no_room(call.user_id)
        spec, hosted = self._destination(call)
        if hosted is None:
            rooms.require_space()
            rooms.charge_opening(call.user_id)
            hosted = rooms.create(spec)
        pick = call.request.pick if call.request.pick < len(hosted.manifest.picks) else 0
        self._worlds.enter(hosted, call.user_id, call.name, pick)

    def _is_in_that_world(self, call: _Call) -> bool:
        hosted = self._rooms.of_user.get(call.user_id)
        if hosted is None or not hosted.manifest.drop_in:
            return False
        return bool(hosted.manifest.name == call.request.settings.game)

    def _world_spec(self, request: wire.Play) -> RoomSpec:
        """Only the settings that name a kind of world are kept."""
        asked = request.settings
        settings = wire.RoomSettings(
            game=asked.game,
            mode=asked.mode,
            seats=asked.seats,
            options=asked.options,
            spectators=asked.spectators,
        )
        spec = RoomSpec.check(self._fleet, settings, _region_of(request))
        if not spec.game.drop_in:
            why = f"{spec.game.name} is not a drop-in world; create a room or find a match"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        return spec

    # ---- Inside a room ----

    def _say(self, call: _Call) -> None:
        text = clean_text(call.request.text, "message", MAX_CHAT_CHARS)
        line = wire.Chat(user_id=call.user_id, name=call.name, text=text)
        self._rooms.room_of(call.user_id).say(line)

    async def _prepare_pick(self, call: _Call) -> None:
        await self._consult_pick_hook(call, self._rooms.room_of(call.user_id).manifest)

    def _change_room(self, call: _Call, transition: "_Transition") -> None:
        hosted = self._rooms.room_of(call.user_id)
        hosted.follow_newest_build()
        try:
            transition(hosted.room, call.user_id, call.request, self._loop.time())
        finally:
            hosted.settle()

    # ---- Matches that outlast a stay in their rooms ----

    def _step_out(self, call: _Call) -> None:
        hosted = self._rooms.room_of(call.user_id)
        hosted.step_out(call.user_id, "you stepped out")
        hosted.settle()

    async def _prepare_ongoing(self, call: _Call) -> None:
        call.ongoing = await self._ongoing.of_player(call.user_id)

    def _list_ongoing(self, call: _Call) -> wire.OngoingMatchList:
        return wire.OngoingMatchList(matches=call.ongoing)

    async def _prepare_return(self, call: _Call) -> None:
        if call.user_id not in self._rooms.of_user:
            await self._ongoing.wake_for(call.user_id, call.request.match_id)

    def _return(self, call: _Call) -> None:
        present = self._rooms.of_user.get(call.user_id)
        if present and present is self._rooms.of_match(call.request.match_id):
            return
        self._rooms.require_no_room(call.user_id)
        hosted = self._ongoing.room_of(call.user_id, call.request.match_id)
        self._matchmaker.stop(call.user_id, f"{call.name} went back to a match")
        self._rooms.of_user[call.user_id] = hosted
        hosted.step_in(call.user_id, call.name)

    async def _resign(self, call: _Call) -> None:
        """This makes its change while it prepares, since a sleeping match's is in the database."""
        await self._ongoing.resign(call.user_id, call.request.match_id)

    # ---- Queues and parties ----

    async def _prepare_search(self, call: _Call) -> None:
        self._rooms.require_no_room(call.user_id)
        spec = self._queue_spec(call.request)
        await self._ongoing.require_place(call.user_id, spec.manifest)
        await self._consult_join_hook(call, "queue", spec)
        await self._consult_pick_hook(call, spec.manifest)
        for each in await self._services.results.ratings(call.user_id):
            if each.game == spec.game.name:
                call.rating = each.rating

    def _search(self, call: _Call) -> None:
        self._rooms.require_no_room(call.user_id)
        spec = self._queue_spec(call.request)
        self._matchmaker.seek(call.user_id, call.name, spec, call.request.pick, call.rating)

    def _queue_spec(self, request: wire.FindMatch) -> RoomSpec:
        """Only the settings that name a queue are kept."""
        asked = request.settings
        settings = wire.RoomSettings(
            game=asked.game,
            mode=asked.mode,
            seats=asked.seats,
            options=asked.options,
            late_join=asked.late_join,
            spectators=asked.spectators,
            unlisted=True,
        )
        spec = RoomSpec.check(self._fleet, settings, _region_of(request))
        if spec.game.drop_in:
            why = f"{spec.game.name} is a drop-in world, which has no queue; use play"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        return spec

    def _cancel_search(self, call: _Call) -> None:
        self._matchmaker.stop(call.user_id, f"{call.name} cancelled the search")

    def _create_party(self, call: _Call) -> None:
        self._matchmaker.create_party(call.user_id, call.name)

    def _join_party(self, call: _Call) -> None:
        self._matchmaker.join_party(call.user_id, call.name, call.request.code)

    def _leave_party(self, call: _Call) -> None:
        self._matchmaker.leave_party(call.user_id)

    # ---- The studio's hooks ----

    async def _consult_join_hook(
        self, call: _Call, how: str, spec: RoomSpec, room_id: str = ""
    ) -> None:
        attempt = JoinAttempt(
            user_id=call.user_id,
            name=call.name,
            how=how,
            game=spec.game.name,
            mode=spec.settings.mode,
            seats=spec.settings.seats,
            options=dict(spec.settings.options),
            region=spec.region,
            room_id=room_id,
        )
        await self._services.hooks.consult("join", attempt)

    async def _consult_pick_hook(self, call: _Call, manifest: wire.Manifest) -> None:
        pick, picks = call.request.pick, manifest.picks
        if pick < len(picks):
            attempt = PickAttempt(
                user_id=call.user_id, name=call.name, game=manifest.name, pick=picks[pick]
            )
            await self._services.hooks.consult("pick", attempt)
        elif pick:
            why = f"no pick {pick}; the game has {len(picks)}"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)


def _region_of(request: wire.FindMatch | wire.Play) -> str:
    return clean_text(request.region, "region", MAX_NAME_CHARS, optional=True).casefold()


_Prepare = Callable[[LobbyRequests, _Call], Awaitable[None]]
_Transition = Callable[[Room, str, Any, float], None]
"""Takes the user's room, their id, the request, and the time."""


class _Handler(NamedTuple):
    act: Callable[[LobbyRequests, _Call], Any]
    """Returns the reply, or None for a plain Done."""
    prepare: _Prepare | None = None
    needs: Needs = Needs.OWN_RECORDS
    """What it waits for just after a change of lobby."""


def _among_all(act: Callable[[LobbyRequests, _Call], Any], prepare: _Prepare | None) -> _Handler:
    """For a request that looks up a code, or makes a room or a party."""
    return _Handler(act, prepare, Needs.ALL_READ)


def _in_room(transition: _Transition, prepare: _Prepare | None = None) -> _Handler:
    return _Handler(lambda requests, call: requests._change_room(call, transition), prepare)


_HANDLERS: dict[Any, _Handler] = {
    wire.LeaveRoom: _in_room(lambda room, user, _, now: room.leave(user, now)),
    wire.SetTeam: _in_room(lambda room, user, asked, _: room.set_team(user, asked.team)),
    wire.SetPick: _in_room(
        lambda room, user, asked, _: room.set_pick(user, asked.pick), LobbyRequests._prepare_pick
    ),
    wire.SetReady: _in_room(lambda room, user, asked, now: room.set_ready(user, asked.ready, now)),
    wire.Kick: _in_room(lambda room, user, asked, now: room.kick(user, asked.user_id, now)),
    wire.AddBot: _in_room(lambda room, user, _, now: room.add_bot(user, now)),
    wire.Start: _in_room(lambda room, user, _, now: room.start(user, now)),
    wire.CancelStart: _in_room(lambda room, user, _, __: room.cancel_start(user)),
    wire.Rematch: _in_room(lambda room, user, _, now: room.rematch(user, now)),
    wire.Loaded: _in_room(
        lambda room, user, asked, _: room.report_loaded(user, asked.generation, asked.rules_hash)
    ),
    wire.ListGames: _Handler(LobbyRequests._list_games),
    wire.ListRooms: _Handler(LobbyRequests._list_rooms, needs=Needs.A_CHOICE),
    wire.GetRoom: _Handler(LobbyRequests._get_room),
    wire.GetTicket: _Handler(LobbyRequests._get_ticket),
    wire.StepOut: _Handler(LobbyRequests._step_out),
    wire.ListOngoingMatches: _Handler(LobbyRequests._list_ongoing, LobbyRequests._prepare_ongoing),
    wire.ReturnToMatch: _Handler(LobbyRequests._return, LobbyRequests._prepare_return),
    wire.Resign: _Handler(lambda *_: None, LobbyRequests._resign),
    wire.Say: _Handler(LobbyRequests._say),
    wire.CreateRoom: _among_all(LobbyRequests._create, LobbyRequests._prepare_create),
    wire.Play: _among_all(LobbyRequests._play, LobbyRequests._prepare_play),
    wire.JoinRoom: _among_all(LobbyRequests._join, LobbyRequests._prepare_join),
    wire.Spectate: _among_all(LobbyRequests._spectate, LobbyRequests._prepare_spectate),
    wire.FindMatch: _among_all(LobbyRequests._search, LobbyRequests._prepare_search),
    wire.CancelSearch: _Handler(LobbyRequests._cancel_search),
    wire.CreateParty: _among_all(LobbyRequests._create_party, None),
    wire.JoinParty: _among_all(LobbyRequests._join_party, None),
    wire.LeaveParty: _Handler(LobbyRequests._leave_party),
}
LOBBY_REQUESTS = tuple(_HANDLERS)
"""The kinds of request that a gateway passes to the lobby."""
