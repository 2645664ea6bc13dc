"""The channel itself. Frames, gRPC and MQTT all come here, so they share its rules and limits."""

import asyncio
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hmac import compare_digest
from typing import Any

from tickwright.cluster.bus import CALL_TIMEOUT_S, Bus, as_refusal
from tickwright.gateway.channel.routes import Routes
from tickwright.gateway.channel.subscription import Subscription
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import (
    EXPLAIN_TIMEOUT_S,
    QUERIES,
    TYPED_COMMAND,
    Needs,
    failed_command,
    failed_query,
    invalid,
)
from tickwright.protocol.errors import with_retry_time
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.rate import KeyedBuckets
from tickwright.protocol.tickets import SPECTATOR, TOKEN_LIFE_S, Admission, Signer
from tickwright.transport.limits import LOGINS_A_SECOND, Limits
from tickwright.transport.retry_times import SOONEST_S, RetryTimes

Caller = control.Viewer

OPERATOR = Caller(operator=True, seat=SPECTATOR)
MAX_SUBSCRIPTIONS_A_TICKET = 4
# This is the rate of the fastest game's inbox. The inbox has the real limit, and this one only
# protects the bus.
COMMANDS_A_SECOND = 240
COMMAND_BURST = 256


class ChannelService:
    """Checks the channel's credentials and rate limits, and passes its requests to workers."""

    def __init__(self, bus: Bus, limits: Limits, services: Services) -> None:
        self.limits = limits
        self._bus = bus
        self._options = services.options
        key, *spares = services.ticket_keys
        self._tickets = Signer(key, services.clock, spares)
        self._routes = Routes(bus)
        self._loop = asyncio.get_running_loop()
        self._requests = KeyedBuckets(limits.messages_per_second, limits.message_burst)
        self._commands = KeyedBuckets(COMMANDS_A_SECOND, COMMAND_BURST)
        self._subscriptions: Counter[str] = Counter()
        self._retry_times = RetryTimes()
        self.counts: Counter[str] = Counter()

    def metrics(self) -> Metrics:
        """Return the counts of requests, refusals and subscriptions."""
        return {**self.counts, "channel_subscriptions": self._subscriptions.total()}

    def is_open_to(self, host: str) -> bool:
        """Whether this peer may query as an operator, with no credential."""
        return self._options.open_queries and self.limits.is_this_machine(host)

    def identify(self, credential: str) -> Caller:
        """Return the caller that a ticket or the admin token names. Raises TickwrightError."""
        credential = credential.strip()
        admin_token = self._options.admin_token.encode()
        if admin_token and compare_digest(credential.encode(errors="replace"), admin_token):
            return OPERATOR
        if credential.count(".") != 2 or not credential.isascii():
            why = "that is neither a ticket nor the admin token" if credential else "it is missing"
            raise TickwrightError(wire.BAD_TOKEN, f"the channel needs a credential, and {why}")
        # The ticket's epoch is ignored here, because the seat is checked on every call.
        ticket = self._tickets.read_ticket(credential)
        return Caller(match_id=ticket.match_id, seat=ticket.seat, user_id=ticket.user_id)

    def open(self, caller: Caller) -> wire.ChannelOpened:
        """Make the reply to OpenChannel. A player gets a ticket that lasts as long as a token."""
        opened = wire.ChannelOpened(match_id=caller.match_id, seat=caller.seat)
        if not caller.operator:  # No worker has epoch 0, so this one is good for the channel only.
            admission = Admission(caller.match_id, 0, caller.seat, caller.user_id)
            opened.ticket = self._tickets.ticket(admission, TOKEN_LIFE_S)
        return opened

    async def command(self, caller: Caller, command: wire.PlayerCommand) -> wire.CommandAck:
        """Send a player's command to their match. A failure is in the ack, and is not raised."""
        try:
            self._spend(caller, "command", self._commands)
            if caller.seat == SPECTATOR:
                raise TickwrightError(wire.NOT_ALLOWED, "only a player's ticket can send commands")
            asked = control.Locate(caller=caller, player_name=command.player_name)
            call = control.ChannelCall(command=command)
            if command.msg_type == TYPED_COMMAND and not command.key:
                # A key makes the command safe for the gateway to repeat.
                call.command.key = secrets.token_hex(16)
            _, reply = await self._routes.call(asked, call)
        except Exception as error:
            return failed_command(self.refusal(error))
        if not isinstance(reply, wire.CommandReply):
            return wire.CommandAck(ok=True)
        ack = wire.CommandAck(ok=True)
        if reply.code:
            ack = failed_command(self.refusal(TickwrightError(reply.code, reply.message)))
        ack.tick = reply.tick
        ack.reason = reply.reason
        ack.field = reply.field
        return ack

    async def query(self, caller: Caller, query: wire.GameStateRequest) -> wire.GameStateResponse:
        """Ask the lobby or a worker. A failure is in the response, and is not raised."""
        try:
            self._spend(caller, "query", self._requests)
            response: wire.GameStateResponse = await self._query(caller, query)
        except Exception as error:
            return failed_query(self.refusal(error))
        return response

    @asynccontextmanager
    async def subscribe(
        self, caller: Caller, request: wire.SubscribeRequest
    ) -> AsyncIterator[Subscription]:
        """Open a subscription for the length of the block. Opening or reading it may raise."""
        self._spend(caller, "subscribe", self._requests)
        by_user = self._subscriptions
        most = self._options.max_subscriptions
        if by_user.total() >= most:
            raise TickwrightError(wire.SERVER_FULL, f"the gateway has {most} subscriptions already")
        if not caller.operator and by_user[caller.user_id] >= MAX_SUBSCRIPTIONS_A_TICKET:
            why = f"you have {MAX_SUBSCRIPTIONS_A_TICKET} subscriptions already"
            raise TickwrightError(wire.RATE_LIMITED, why)
        by_user[caller.user_id] += 1
        try:
            gaps = ["channel_gaps_total"]
            subscription = Subscription(self._routes, lambda: self.counts.update(gaps))
            await subscription.open(caller, request)
            yield subscription
        finally:
            by_user[caller.user_id] -= 1
            if not by_user[caller.user_id]:
                del by_user[caller.user_id]

    def refusal(self, error: Exception) -> TickwrightError:
        """Count a failure, and return what its caller may be told."""
        refusal = with_retry_time(
            as_refusal(error), lambda: self._retry_times.take(self._loop.time(), LOGINS_A_SECOND)
        )
        self.counts[labelled("channel_refusals_total", refusal.code_name)] += 1
        return refusal

    def _spend(self, caller: Caller, kind: str, allowance: KeyedBuckets) -> None:
        self.counts[labelled("channel_requests_total", kind)] += 1
        if not (caller.operator or allowance[caller.user_id].take(self._loop.time())):
            why = f"too many {kind} requests a second"
            raise TickwrightError(wire.RATE_LIMITED, why, SOONEST_S)

    async def _query(self, caller: Caller, query: wire.GameStateRequest) -> Any:
        kind = query.query_type
        call = control.ChannelCall(viewer=caller, query=query)
        if kind not in QUERIES:
            raise invalid(f"unknown query {kind[:50]!r}; there are {', '.join(QUERIES)}")
        if QUERIES[kind] is Needs.LOBBY:
            return await self._bus.call(self._bus.lobby, call)
        asked = control.Locate(
            caller=caller, player_name=query.player_name, match_id=query.match_id
        )
        if QUERIES[kind] is Needs.CONTENT:
            asked.game = query.game
        if kind == "get_ability_detail" and not query.ability:
            # A client that can send only a type and a player's name puts the ability in the name.
            call.query.ability = query.player_name
            asked.player_name = ""
        timeout_s = CALL_TIMEOUT_S + (EXPLAIN_TIMEOUT_S if kind == "explain_damage" else 0)
        return (await self._routes.call(asked, call, timeout_s=timeout_s))[1]
