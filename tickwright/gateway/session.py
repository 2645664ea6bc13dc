"""One client's connection to a gateway. Its requests are answered one at a time, in order."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus, as_refusal, unavailable
from tickwright.gateway.accounts import tell_lobby_of_change
from tickwright.gateway.auth import Authenticator, deletion_error
from tickwright.gateway.channel.frames import ChannelFrames
from tickwright.gateway.channel.service import ChannelService
from tickwright.gateway.guesses import Peer
from tickwright.gateway.lobby_requests import LOBBY_REQUESTS, answer_timeout_s
from tickwright.gateway.login_queue import LoginKind
from tickwright.gateway.login_turns import LoginTurns
from tickwright.gateway.messages import coded
from tickwright.gateway.player_requests import PLAYER_REQUESTS
from tickwright.gateway.request_queue import RequestQueue
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.errors import with_retry_time
from tickwright.protocol.frames import TAGS
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.rate import TokenBucket
from tickwright.protocol.tickets import User
from tickwright.room.errors import RoomError
from tickwright.room.text import clean_text
from tickwright.transport.connection import Connection
from tickwright.transport.session import Handlers, Session, SessionRegistry

_CHAT_BURST_S = 5
_PUT_MARGIN_BYTES = 4096
"""How far a PutDocument's frame may exceed the largest value.

The margin holds the key, and lets a value that is just too large get a clear error.
"""
_REQUEST_RETRY_S = 0.25
"""The retry time of a refused request.

These are cheap to refuse, so they do not take the spaced-out retry times that logins get.
"""


class SessionOwner(Protocol):
    """What a session needs of its `Gateway`."""

    bus: Bus
    services: Services
    authenticator: Authenticator
    login_turns: LoginTurns
    channel: ChannelService
    tasks: Background
    is_closing: bool
    sessions: dict[int, "GatewaySession"]


class GatewaySession(Session):
    """Logs a client in, and then answers its requests or passes them to the lobby."""

    _user: User

    def __init__(
        self, connection: Connection, registry: SessionRegistry, gateway: SessionOwner, number: int
    ) -> None:
        super().__init__(connection, registry, {wire.Login: self._take})
        self.visitor = control.Visitor(session=number)
        self._gateway = gateway
        self._logged_in = False
        self._closed: asyncio.Future[None] = connection.loop.create_future()
        self._requests = RequestQueue(self._answer, self.limits.message_burst, gateway.tasks)
        self._channel = ChannelFrames(self, gateway.channel, gateway.tasks)
        for kind in (wire.GameStateRequest, wire.PlayerCommand):
            self._handlers[kind] = self._channel.take_before_hello
        chats = gateway.services.options.chats_per_second
        self._chat_allowance = TokenBucket(chats, chats * _CHAT_BURST_S)

    def expect(self, handlers: Handlers) -> None:
        """Take these messages from now on, as well as the channel's."""
        super().expect(handlers | self._channel.handlers)

    def on_frame(self, tag: int, payload: bytes) -> None:
        """Pass a frame to the channel, or to its handler."""
        # Commands are inputs, which have a budget of their own.
        if tag == wire.TAG_PLAYER_COMMAND and self._channel.opened:
            self._channel.take_command(payload)
        elif tag == wire.TAG_GAME_STATE_REQUEST and self._channel.is_operator:
            self._channel.take_query(payload)
        elif tag == wire.TAG_JOIN_MATCH:
            why = "this is a gateway, not a match's worker; behind one port it needs public_url"
            raise TickwrightError(wire.OUT_OF_TURN, why)
        else:
            super().on_frame(tag, payload)

    def on_close(self, error: TickwrightError | None) -> None:
        """Tell the lobby that the user has gone."""
        super().on_close(error)
        self._closed.set_result(None)
        self._channel.close()
        # A client can send any error before it closes, and must not lengthen its own seat's hold.
        self._depart(grace_s=error.retry_after_s if error and self._gateway.is_closing else 0)

    def on_renamed(self, name: str) -> None:
        """Take the account's new name, and tell the client if that is news."""
        if name != self.visitor.name:
            self.visitor.name = name
            self.send(wire.Renamed(name=name))

    def _depart(self, *, for_good: bool = False, grace_s: float = 0) -> None:
        bus = self._gateway.bus
        if self._gateway.sessions.pop(self.visitor.session, None):
            departure = control.Depart(
                visitor=self.visitor, for_good=for_good, grace_ms=int(grace_s * 1000)
            )
            bus.notify(bus.lobby, departure)

    def _take(self, request: Any) -> None:
        self._requests.put(request)
        if isinstance(request, wire.Login):
            # The client may send requests behind its login, without waiting for the reply.
            self.expect(dict.fromkeys(_AFTER_LOGIN, self._take))

    async def _answer(self, request: Any) -> None:
        if self.connection.closed:
            return
        try:
            if isinstance(request, wire.Login):
                await self._queue_login(request)
            elif not self._logged_in:
                raise TickwrightError(wire.OUT_OF_TURN, "log in first")
            elif reply := await _AFTER_LOGIN[type(request)](self, request):
                reply.request = request.request
                self.send(reply)
        except Exception as error:
            self._refuse_request(request, error)

    def _refuse_request(self, request: Any, error: Exception) -> None:
        refusal = coded(error) if isinstance(error, RoomError) else as_refusal(error)
        is_login = isinstance(request, wire.Login)
        if is_login:
            self._depart()
            self.expect({wire.Login: self._take})
        if self.connection.closed:
            return
        retry_after_s = self._registry.next_retry_s if is_login else lambda: _REQUEST_RETRY_S
        refusal = with_retry_time(refusal, retry_after_s)
        if is_login and refusal.code == wire.SERVER_FULL:
            # An open connection would keep an anonymous place that a player with a token needs.
            self.connection.close(refusal)
        else:
            self.refuse(refusal.to_wire(request.request))

    async def _queue_login(self, request: wire.Login) -> None:
        """Wait for the login's turn, and then make it. Until then, only a token is looked at."""
        bearer = None
        if request.token:
            bearer = self._gateway.services.tokens.read_token(request.token)
            kind = LoginKind.TOKEN
        elif request.credentials.username or request.credentials.password:
            kind = LoginKind.PASSWORD
        else:
            kind = LoginKind.OTHER
        user_id = bearer.id if bearer else ""
        turns = self._gateway.login_turns
        with self.logging_in(has_token=bearer is not None):
            async with turns.turn(kind, user_id, closed=self._closed, notify=self.send):
                await self._login(request, bearer)

    async def _login(self, request: wire.Login, bearer: User | None) -> None:
        gateway = self._gateway
        visitor = self.visitor
        self._require_lobby()
        user = self._user = await gateway.authenticator.login(request, self._peer, bearer)
        if request.rename:
            await tell_lobby_of_change(gateway.bus)
        if self.connection.closed:
            await gateway.authenticator.abandon(request, user)
            return
        visitor.user_id = user.id
        visitor.name = user.name
        visitor.since_ms = gateway.services.database.now_ms()
        visitor.login_ms = min(request.resumes_login_ms or visitor.since_ms, visitor.since_ms)
        visitor.takes_room_changes = request.takes_room_changes
        self.connection.set_frame_limit(wire.TAG_PUT_DOCUMENT, self._largest_put_bytes)
        gateway.sessions[visitor.session] = self
        token = gateway.services.tokens.token(user)
        reply = wire.LoggedIn(
            request=request.request,
            user_id=user.id,
            name=user.name,
            token=token,
            login_ms=visitor.login_ms,
            max_document_bytes=gateway.services.documents.limits.max_document_bytes,
        )
        try:
            await self._ask_lobby(control.Arrive(visitor=visitor, reply=reply))
        except TickwrightError:
            await gateway.authenticator.abandon(request, user)
            raise
        self._logged_in = True
        self.identified()

    async def _pass_to_lobby(self, request: Any) -> None:
        tag = TAGS[type(request)]
        payload = request.SerializeToString()
        with self._gateway.authenticator.limiting_room_guesses(request, self._peer):
            await self._ask_lobby(control.Request(visitor=self.visitor, tag=tag, payload=payload))

    async def _say(self, request: wire.Say) -> None:
        if not self._chat_allowance.take(self.connection.heard_at):
            raise TickwrightError(wire.RATE_LIMITED, "you are chatting too fast")
        clean_text(request.text, "message", self._gateway.services.options.max_chat_chars)
        await self._pass_to_lobby(request)

    async def _link_account(self, request: wire.LinkAccount) -> wire.Done:
        authenticator = self._gateway.authenticator
        await authenticator.link(self._user, request.credentials, self._peer)
        return wire.Done()

    async def _change_password(self, request: wire.ChangePassword) -> wire.Token:
        authenticator = self._gateway.authenticator
        self._user = await authenticator.change_password(self._user, request, self._peer)
        return wire.Token(token=self._gateway.services.tokens.token(self._user))

    async def _renew_token(self, _: wire.RenewToken) -> wire.Token:
        user = await self._gateway.authenticator.renew(self._user)
        return wire.Token(token=self._gateway.services.tokens.token(user))

    async def _logout(self, request: wire.Logout) -> None:
        await self._gateway.services.accounts.void_tokens(self._user.id)
        self._depart(for_good=True)
        self.send(wire.Done(request=request.request))
        self.connection.close(TickwrightError(wire.BAD_TOKEN, "you have logged out"))

    async def _rename(self, request: wire.Rename) -> wire.Done:
        self._user = await self._gateway.authenticator.rename(self._user, request.name, self._peer)
        self.on_renamed(self._user.name)
        await tell_lobby_of_change(self._gateway.bus)
        return wire.Done()

    async def _delete_account(self, request: wire.DeleteAccount) -> None:
        gateway = self._gateway
        await gateway.authenticator.delete_account(self._user, request.password, self._peer)
        self.send(wire.Done(request=request.request))
        self.connection.close(deletion_error())
        await tell_lobby_of_change(gateway.bus)

    async def _answer_from_database(self, request: Any) -> Any:
        return await PLAYER_REQUESTS[type(request)](self._gateway.services, self._user.id, request)

    def _largest_put_bytes(self) -> int:
        value_bytes = self._gateway.services.documents.limits.max_document_bytes
        return max(self.limits.max_frame_bytes, value_bytes + _PUT_MARGIN_BYTES)

    @property
    def _peer(self) -> Peer:
        return Peer(self.connection.host, self.visitor.session)

    def _require_lobby(self) -> None:
        if not self._gateway.bus.enrolled:
            raise unavailable("the lobby is unavailable; try again shortly")

    async def _ask_lobby(self, message: Any) -> None:
        self._require_lobby()
        bus = self._gateway.bus
        hooks = self._gateway.services.hooks
        await bus.call(bus.lobby, message, answer_timeout_s(hooks))


_AFTER_LOGIN: dict[Any, Callable[[GatewaySession, Any], Awaitable[Any]]] = {
    **dict.fromkeys(LOBBY_REQUESTS, GatewaySession._pass_to_lobby),
    **dict.fromkeys(PLAYER_REQUESTS, GatewaySession._answer_from_database),
    wire.Say: GatewaySession._say,
    wire.LinkAccount: GatewaySession._link_account,
    wire.ChangePassword: GatewaySession._change_password,
    wire.RenewToken: GatewaySession._renew_token,
    wire.Logout: GatewaySession._logout,
    wire.Rename: GatewaySession._rename,
    wire.DeleteAccount: GatewaySession._delete_account,
}
"""The handler of each request of a logged-in user. It returns the reply, or sends it itself."""
