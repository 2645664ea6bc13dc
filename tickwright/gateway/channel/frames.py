"""The channel on a gateway's own connections: tags 0x01 to 0x06, answered in order."""

import asyncio
from dataclasses import replace
from typing import Any

from tickwright.cluster.background import Background
from tickwright.gateway.channel.service import (
    COMMAND_BURST,
    COMMANDS_A_SECOND,
    OPERATOR,
    Caller,
    ChannelService,
)
from tickwright.gateway.request_queue import RequestQueue
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.channel import failed_command, failed_query
from tickwright.protocol.frames import parse
from tickwright.protocol.rate import TokenBucket
from tickwright.transport.session import Handlers, Session

_REQUESTS = (wire.OpenChannel, wire.PlayerCommand, wire.SubscribeRequest, wire.GameStateRequest)
OPEN_QUERIES_IDLE_S = 600.0
"""The idle timeout of a tool that skips the handshake, and so does not know to send pings."""
_PAUSE_ABOVE_BYTES = 16 << 10
_LOOK_EVERY_S = 0.05


class ChannelFrames:
    """Takes one session's channel requests, and sends their answers and events."""

    def __init__(self, session: Session, channel: ChannelService, tasks: Background) -> None:
        connection = session.connection
        self.handlers: Handlers = dict.fromkeys(_REQUESTS, self._take)
        self.is_operator = False
        """Whether the client showed the admin token, which lifts the rate limit on its queries."""
        self._may_query_freely = not connection.forwarded and channel.is_open_to(connection.host)
        # A command past the channel's allowance fails. This far past it, the connection is closed.
        self._flood = TokenBucket(2 * COMMANDS_A_SECOND, 2 * COMMAND_BURST)
        self._session = session
        self._channel = channel
        self._tasks = tasks
        self._caller: Caller | None = None
        self._requests = RequestQueue(
            self._answer, session.limits.message_burst, tasks, on_idle=connection.end_replies
        )
        self._streaming: asyncio.Task[None] | None = None

    @property
    def opened(self) -> bool:
        """Whether the client has shown a ticket or the admin token."""
        return self._caller is not None

    def take_command(self, payload: bytes) -> None:
        """Queue a `PlayerCommand`. Raises RATE_LIMITED for a flood."""
        if not self._flood.take(self._session.connection.heard_at):
            why = f"more than {2 * COMMANDS_A_SECOND} commands a second"
            raise TickwrightError(wire.RATE_LIMITED, why)
        self._take(parse(wire.PlayerCommand, payload))

    def take_query(self, payload: bytes) -> None:
        """Queue an operator's `GameStateRequest`, which the session's rate limit does not count."""
        self._take(parse(wire.GameStateRequest, payload))

    def take_before_hello(self, request: wire.GameStateRequest | wire.PlayerCommand) -> None:
        """Take a request from a tool that skips the handshake, if `open_queries` allows it."""
        session = self._session
        if not self._may_query_freely:
            why = "send Hello and OpenChannel first, or query from loopback with --open-queries"
            refusal = TickwrightError(wire.NOT_ALLOWED, why)
            self._refuse(request, refusal)
            raise refusal
        idle_s = max(session.limits.idle_timeout_s, OPEN_QUERIES_IDLE_S)
        session.limits = replace(session.limits, idle_timeout_s=idle_s)
        self._take(request)

    def close(self) -> None:
        """End the session's subscription, if it has one."""
        if self._streaming:
            self._streaming.cancel()

    def _take(self, request: Any) -> None:
        if self._requests.is_idle:
            self._session.connection.begin_replies()
        self._requests.put(request)

    async def _answer(self, request: Any) -> None:
        if self._session.connection.closed:
            return
        try:
            await self._act(request)
        except Exception as error:
            self._refuse(request, error)

    async def _act(self, request: Any) -> None:
        session = self._session
        channel = self._channel
        caller = self._caller
        if isinstance(request, wire.OpenChannel):
            self.close()
            self._caller = None
            self.is_operator = False
            self._caller = channel.identify(request.credential)
            self.is_operator = self._caller.operator
            opened = channel.open(self._caller)
            opened.request = request.request
            session.identified()
            session.send(opened)
        elif isinstance(request, wire.GameStateRequest) and (caller or self._may_query_freely):
            caller = caller or OPERATOR
            self.is_operator = caller.operator
            session.identified()
            await self._until_read()
            session.send(await channel.query(caller, request))
        elif caller is None:
            why = "send OpenChannel first, with a ticket or the admin token"
            raise TickwrightError(wire.NOT_ALLOWED, why)
        elif isinstance(request, wire.PlayerCommand):
            session.send(await channel.command(caller, request))
        else:
            self.close()
            self._streaming = self._tasks.spawn(self._stream(caller, request))

    def _refuse(self, request: Any, error: Exception) -> None:
        refusal = self._channel.refusal(error)
        if isinstance(request, wire.PlayerCommand):
            self._session.send(failed_command(refusal))
        elif isinstance(request, wire.GameStateRequest):
            self._session.send(failed_query(refusal))
        else:
            self._session.send(refusal.to_wire(getattr(request, "request", 0)))

    async def _stream(self, caller: Caller, request: wire.SubscribeRequest) -> None:
        try:
            async with self._channel.subscribe(caller, request) as subscription:
                async for events in subscription:
                    self._session.connection.send(b"".join(map(encode, events)))
                    await self._until_read()
        except Exception as error:
            self._refuse(request, error)

    async def _until_read(self) -> None:
        connection = self._session.connection
        while connection.backlog > _PAUSE_ABOVE_BYTES and not connection.closed:  # noqa: ASYNC110 (no transport signals this)
            await asyncio.sleep(_LOOK_EVERY_S)
