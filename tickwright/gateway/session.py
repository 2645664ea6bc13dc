"""One client's connection to the gateway: turns requests into lobby and room calls."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from tickwright.gateway.lobby import Lobby
from tickwright.gateway.messages import coded
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.rate import TokenBucket
from tickwright.protocol.tickets import User
from tickwright.room.errors import RoomError
from tickwright.room.room import Room
from tickwright.room.text import MAX_CHAT_CHARS, MAX_NAME_CHARS, clean_text
from tickwright.transport.connection import Connection
from tickwright.transport.session import Limits, Session

_CHATS_A_SECOND, _CHAT_BURST = 2, 10

_ROOM_REQUESTS: dict[Any, Callable[[Room, str, Any, float], None]] = {
    wire.LeaveRoom: lambda room, user, _, now: room.leave(user, now),
    wire.SetTeam: lambda room, user, request, _: room.set_team(user, request.team),
    wire.SetPick: lambda room, user, request, _: room.set_pick(user, request.pick),
    wire.SetReady: lambda room, user, request, now: room.set_ready(user, request.ready, now),
    wire.Kick: lambda room, user, request, now: room.kick(user, request.user_id, now),
    wire.AddBot: lambda room, user, _, now: room.add_bot(user, now),
    wire.Start: lambda room, user, _, now: room.start(user, now),
    wire.CancelStart: lambda room, user, _, __: room.cancel_start(user),
    wire.Rematch: lambda room, user, _, now: room.rematch(user, now),
    wire.Loaded: lambda room, user, request, _: room.report_loaded(
        user, request.generation, request.rules_hash
    ),
}


class GatewaySession(Session):
    _user: User

    def __init__(self, connection: Connection, limits: Limits, lobby: Lobby) -> None:
        super().__init__(connection, limits, {wire.Login: partial(self._answer, self._login)})
        self._lobby = lobby
        self._chat_allowance = TokenBucket(_CHATS_A_SECOND, _CHAT_BURST)

    def on_close(self, error: TickwrightError | None) -> None:
        super().on_close(error)
        if not self.anonymous:
            self._lobby.depart(self._user, self.connection)

    def _answer(self, handler: Callable[[Any], Any], request: Any) -> None:
        """A request that is well formed but refused gets an Error, and the connection stays."""
        try:
            reply = handler(request) or wire.Done()
        except RoomError as error:
            reply = coded(error).to_wire()
        except TickwrightError as error:
            reply = error.to_wire()
        reply.request = request.request
        self.send(reply)

    def _login(self, request: wire.Login) -> wire.LoggedIn:
        lobby = self._lobby
        if request.token:
            user = lobby.signer.read_token(request.token)
        else:
            user = User(secrets.token_hex(8), clean_text(request.name, "name", MAX_NAME_CHARS))
        self._user = user
        self.identified()
        requests: dict[Any, Callable[[Any], Any]] = {
            wire.ListGames: lambda _: wire.GameList(games=lobby.fleet.games().values()),
            wire.ListRooms: lobby.list_rooms,
            wire.CreateRoom: partial(lobby.create, user),
            wire.JoinRoom: partial(lobby.join, user),
            wire.Spectate: partial(lobby.spectate, user),
            wire.GetTicket: lambda _: lobby.room_of(user).ticket(user.id),
            wire.Say: self._say,
            **dict.fromkeys(_ROOM_REQUESTS, self._act_in_room),
        }
        self.expect({kind: partial(self._answer, each) for kind, each in requests.items()})
        hosted = lobby.arrive(user, self.connection)
        return wire.LoggedIn(
            user_id=user.id,
            name=user.name,
            token=lobby.signer.token(user),
            room=hosted.state() if hosted else None,
        )

    def _act_in_room(self, request: Any) -> None:
        hosted = self._lobby.room_of(self._user)
        _ROOM_REQUESTS[type(request)](hosted.room, self._user.id, request, self.connection.heard_at)
        hosted.settle()

    def _say(self, request: wire.Say) -> None:
        hosted = self._lobby.room_of(self._user)
        text = clean_text(request.text, "message", MAX_CHAT_CHARS)
        if not self._chat_allowance.take(self.connection.heard_at):
            raise TickwrightError(wire.RATE_LIMITED, "you are chatting too fast")
        hosted.broadcast(encode(wire.Chat(user_id=self._user.id, name=self._user.name, text=text)))
