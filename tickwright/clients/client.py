"""A player's session with a gateway."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from tickwright.clients.gateway_link import GatewayLink
from tickwright.clients.match import Match
from tickwright.clients.room import Room
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.modes import mode_number
from tickwright.sim import Game, load_kernels
from tickwright.sync.match_client import Netcode
from tickwright.sync.state_follower import load_state_kernels
from tickwright.transport.conditions import Conditions
from tickwright.transport.connection import Endpoint


class RoomOptions(TypedDict, total=False):
    mode: str
    title: str
    seats: int
    options: Mapping[str, int | str]
    unlisted: bool
    auto_start: bool
    late_join: bool
    spectators: bool
    spectator_delay_s: int
    pace_control: bool


@asynccontextmanager
async def connect(
    url: str,
    game: Game | None = None,
    *,
    netcode: Netcode | None = None,
    conditions: Conditions | None = None,
) -> AsyncIterator["Client"]:
    """Connect to a gateway at `tcp://host:port`, `kcp://host:port` or `ws://host:port`.

    With `game`, the client can predict and can take the frame feed. `conditions` makes the
    network worse on purpose.
    """
    client = Client(Endpoint.parse(url), game, netcode or Netcode(), conditions)
    await client._link.open()
    try:
        yield client
    finally:
        client._close()


class Client:
    """Made by `connect`. After a drop it logs in again by itself, and keeps its room."""

    def __init__(
        self, endpoint: Endpoint, game: Game | None, netcode: Netcode, conditions: Conditions | None
    ) -> None:
        self.user_id = ""
        self.name = ""
        self.room: Room | None = None
        self.on_loading: Callable[[Room], Awaitable[None]] | None = None
        """Load your assets here. The room waits at its barrier until this returns."""
        self._game = game
        self._netcode = netcode
        self._link = GatewayLink(endpoint, conditions, self._on_push)
        self._matches: list[Match] = []

    @property
    def token(self) -> str:
        """Pass it to `login` to be this user again, for up to 24 hours."""
        return self._link.token

    async def login(self, name: str = "", *, token: str = "") -> None:
        await self._link.request(wire.Login(name=name, token=token))

    async def games(self) -> list[wire.Manifest]:
        return list((await self._link.request(wire.ListGames())).games)

    async def rooms(
        self, game: str = "", *, mode: str = "", joinable: bool = False, offset: int = 0
    ) -> list[wire.RoomListing]:
        """Up to 50 listed rooms, oldest first."""
        query = wire.ListRooms(
            game=game, mode=mode_number(mode), joinable_only=joinable, offset=offset
        )
        return list((await self._link.request(query)).rooms)

    async def create_room(
        self, game: str, *, password: str = "", **settings: Unpack[RoomOptions]
    ) -> Room:
        request = wire.CreateRoom(settings=_settings(game, settings), password=password)
        return await self._enter(request)

    async def join_or_create(self, game: str, **settings: Unpack[RoomOptions]) -> Room:
        """Join an open room with these settings, or make one. It starts when full and ready."""
        settings.setdefault("auto_start", True)
        request = wire.CreateRoom(settings=_settings(game, settings), join_existing=True)
        return await self._enter(request)

    async def join_room(self, id_or_code: str, *, password: str = "") -> Room:
        return await self._enter(wire.JoinRoom(room=id_or_code, password=password))

    async def spectate(self, id_or_code: str, *, password: str = "") -> Match:
        await self._load_kernels()
        ticket = await self._link.request(wire.Spectate(room=id_or_code, password=password))
        return await self._open_match(ticket)

    async def _enter(self, request: Any) -> Room:
        await self._link.request(request)
        if self.room is None:
            raise TickwrightError(wire.NOT_IN_ROOM, "the room closed as you entered it")
        return self.room

    async def _load_kernels(self) -> None:
        if self._netcode.decode:
            await asyncio.to_thread(load_kernels if self._game else load_state_kernels)

    def _rules_hash(self, game_name: str) -> str:
        return self._game.rules_hash if self._game and self._game.name == game_name else ""

    async def _open_match(self, ticket: wire.Ticket) -> Match:
        game = self._game if self._rules_hash(ticket.game) else None
        feed = self._netcode.feed
        if feed == "auto":
            feed = "frame" if game and ticket.mode == wire.MODE_FRAMESYNC else "state"
        if feed == "frame" and game is None:
            message = f"the frame feed needs the rules: pass the {ticket.game} Game to connect()"
            raise TickwrightError(wire.FEED_UNAVAILABLE, message)
        match = Match(ticket, game, replace(self._netcode, feed=feed), self._link)
        self._matches = [each for each in self._matches if not each.closed] + [match]
        await match._open()
        return match

    def _on_push(self, message: Any) -> None:
        if isinstance(message, wire.LoggedIn):
            self.user_id, self.name = message.user_id, message.name
            if message.HasField("room"):
                message = message.room
            else:
                message = wire.RoomLeft(reason="your seat was not kept while you were away")
        if isinstance(message, wire.RoomState):
            self.room = self.room or Room(self, message)
            for match in self._matches:
                if match.id == message.last_result.match_id:
                    match._on_room_result(message.last_result)
        if self.room:
            self.room._on_push(message)
            if isinstance(message, wire.RoomLeft):
                self.room = None

    def _close(self) -> None:
        for match in self._matches:
            match.close()
        self._link.close()


def _settings(game: str, given: RoomOptions) -> wire.RoomSettings:
    fields: dict[str, Any] = {**given, "mode": mode_number(given.get("mode", ""))}
    fields["options"] = {name: str(value) for name, value in given.get("options", {}).items()}
    return wire.RoomSettings(game=game, **fields)
