"""A client of the command and query channel. See docs/channel.md."""

import asyncio
import json
import ssl
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from google.protobuf.message import Message

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import TYPED_COMMAND, Json, dumps, event_json
from tickwright.protocol.commands import error_of
from tickwright.transport.client_connection import ClientConnection
from tickwright.transport.endpoint import Endpoint, is_local
from tickwright.transport.layer import lost

_MAX_UNREAD_EVENTS = 4096


@asynccontextmanager
async def open_channel(
    url: str,
    *,
    ticket: str = "",
    admin_token: str = "",
    trust: ssl.SSLContext | None = None,
    trusted_network: bool = False,
) -> AsyncIterator["Channel"]:
    """Open a gateway's command and query channel, as `async with open_channel(url) as channel`.

    - `url`: The gateway's address, as for `connect`.
    - `ticket`: A match's ticket, from `Room.ticket`, to act for its seat.
    - `admin_token`: The server's admin token. With neither this nor a ticket, the channel can only
      query a server that has `--open-queries`.
    - `trust`: Checks certificates, in place of the system's authorities.
    - `trusted_network`: Lets the admin token travel unencrypted beyond loopback.

    Raises TickwrightError if `url` is malformed, if the server cannot be reached or refuses the
    credential, or if the token would travel in the clear (NOT_ALLOWED).
    """
    endpoint = Endpoint.parse(url)
    may_send_secrets = endpoint.secure or trusted_network or is_local(endpoint.host)
    if admin_token and not may_send_secrets:
        why = "the admin token would travel in the clear; use a kcps://, tls:// or wss:// address"
        raise TickwrightError(wire.NOT_ALLOWED, why)
    channel = Channel(endpoint, trust, ticket or admin_token)
    async with _Link(channel) as channel._link:
        yield channel


class Channel:
    """Queries and commands a match in JSON, with no feed and no game code.

    Get one from `open_channel`. Each method raises TickwrightError if the server refuses it, or the
    connection is lost.
    """

    _link: "_Link"

    def __init__(self, endpoint: Endpoint, trust: ssl.SSLContext | None, credential: str) -> None:
        self.ticket = ""
        """A ticket with the same rights as the one that opened the channel, good for 24 hours."""
        self._endpoint = endpoint
        self._trust = trust
        self._credential = credential

    async def query(self, query_type: str, player_name: str = "", **arguments: Any) -> Json:
        """Ask one of the channel's queries, such as "list_matches", and return its JSON answer.

        `player_name` says whose match and view it is about, and `arguments` are further fields of
        `wire.GameStateRequest`.
        """
        request = wire.GameStateRequest(query_type=query_type, player_name=player_name, **arguments)
        response = await self._link.ask(request)
        if not response.success:
            raise TickwrightError(response.code, response.error, response.retry_after_ms / 1000)
        found: Json = json.loads(response.data_json)
        return found

    async def send(self, **fields: float | str) -> None:
        """Set some of the input's fields. Held ones stay until they are changed or released."""
        await self._set_input("set", fields)

    async def release(self) -> None:
        """Put every held field of the input back to 0."""
        await self._set_input("release", {})

    async def command(self, name: str, fields: Json | None = None, *, key: str = "") -> int:
        """Send one of the game's typed commands, and return the tick that accepted it.

        A repeat with the same `key` gets the first answer, and is not applied. Raises
        CommandRefused with the name of the rules' reason, or FieldError for a bad value.
        """
        data = dumps(fields or {})
        command = wire.PlayerCommand(msg_type=TYPED_COMMAND, action=name, data_json=data, key=key)
        ack: wire.CommandAck = await self._link.ask(command)
        if not ack.ok:
            raise error_of(ack)
        return ack.tick

    async def events(
        self, player_name: str = "", *, match_id: str = "", cursor: str = ""
    ) -> AsyncIterator[Json]:
        """Yield a match's events as JSON objects, until the match ends.

        To carry on after an earlier stream, give its last event's `cursor`.
        """
        while True:
            # A connection each, so that one stream cannot be taken for another.
            async with _Link(self) as link:
                link.tell(
                    wire.SubscribeRequest(player_name=player_name, match_id=match_id, cursor=cursor)
                )
                while event := await link.next_event():
                    cursor = event.cursor
                    yield event_json(event)
                    if event.event.msg_type == "match":
                        return

    async def _set_input(self, action: str, fields: Json) -> None:
        command = wire.PlayerCommand(msg_type="input", action=action, data_json=dumps(fields))
        if not (ack := await self._link.ask(command)).ok:
            raise TickwrightError(ack.code, ack.message, ack.retry_after_ms / 1000)


class _Link:
    """One connection. Its replies come in the order of its requests."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._server = ClientConnection(self._receive, self._fail)
        self._replies: deque[asyncio.Future[Any]] = deque()
        self._events: asyncio.Queue[wire.GameEvent | None] = asyncio.Queue()
        self._failure: TickwrightError | None = None
        self._overflowed = False

    async def __aenter__(self) -> "_Link":
        channel = self._channel
        await self._server.open(channel._endpoint, None, channel._trust)
        try:
            if credential := channel.ticket or channel._credential:
                channel.ticket = (await self.ask(wire.OpenChannel(credential=credential))).ticket
        except BaseException:
            self._server.connection.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.connection.close()

    def tell(self, request: Message) -> None:
        if self._failure:
            raise self._failure
        self._server.send(request)

    async def ask(self, request: Message) -> Any:
        self.tell(request)
        self._replies.append(waiting := asyncio.get_running_loop().create_future())
        if isinstance(reply := await waiting, TickwrightError):
            raise reply
        return reply

    async def next_event(self) -> wire.GameEvent | None:
        """Wait for the next event. Returns None if the reader fell behind and must ask again."""
        event = await self._events.get()
        if event is None and self._failure and not self._overflowed:
            raise self._failure
        return event

    def _receive(self, message: Any) -> None:
        if isinstance(message, wire.Error):
            message = TickwrightError.from_wire(message)
        if isinstance(message, wire.GameEvent):
            self._events.put_nowait(message)
            if self._events.qsize() >= _MAX_UNREAD_EVENTS:
                self._overflowed = True
                self._server.connection.close()
        elif self._replies:
            if not (waiting := self._replies.popleft()).done():
                waiting.set_result(message)
        elif isinstance(message, TickwrightError):
            self._fail(message)

    def _fail(self, error: TickwrightError | None) -> None:
        self._failure = self._failure or error or lost("the channel is closed")
        self._events.put_nowait(None)
        while self._replies:
            self._receive(self._failure)
