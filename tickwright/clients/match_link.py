"""The connection to a match's worker: joining, and joining again after a drop or a move."""

import asyncio
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from tickwright.clients.gateway_link import GatewayLink
from tickwright.clients.waiting import Changes, RetrySchedule, is_transient, jitter
from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Game
from tickwright.sim.builds import find_build
from tickwright.transport.client_connection import ClientConnection, is_supported
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.layer import lost

_ANY_HOST = ("0.0.0.0", "::")
_TRIES_A_TRANSPORT = 2
_ASK_EVERY_S = 1.0
_LAST_REPLY_WAIT_S = 5.0
_MAY_HAVE_MOVED = (wire.MATCH_NOT_FOUND, wire.BAD_TICKET)


class MatchState(Enum):
    """Where a client stands with its match.

    ```text
    JOINING --> CONNECTED <--> RESUMING
    any of those --> ENDED, or CLOSED --> ENDED if the room then reports the result
    ```
    """

    JOINING = auto()
    """No worker has let this client in yet."""
    CONNECTED = auto()
    """The client is following the match."""
    RESUMING = auto()
    """The connection dropped or the match moved, and the client is joining again."""
    ENDED = auto()
    """The match has a result."""
    CLOSED = auto()
    """The client closed it, or gave up, before there was a result."""


_FINAL_STATES = (MatchState.ENDED, MatchState.CLOSED)


class LinkHandlers(NamedTuple):
    """What a `MatchLink` calls. If `on_message` raises, the link closes with that error."""

    prepare_join: Callable[[wire.JoinMatch], None]
    """Fills in the feed, and where a resuming client had got to."""
    on_message: Callable[[Any], None]
    on_state: Callable[[MatchState], None]
    awaits_reply: Callable[[], bool]
    """Whether a command may have applied, and only a worker can say."""


class MatchLink:
    """Keeps a client connected to whichever worker has its match, and owns the `MatchState`."""

    def __init__(
        self,
        ticket: wire.Ticket,
        game: Game | None,
        gateway: GatewayLink,
        ticket_request: Callable[[], Any],
        handlers: LinkHandlers,
    ) -> None:
        self.state = MatchState.JOINING
        self.game = game
        """The game's rules. Joining replaces them with the match's own content and revisions."""
        self._given_game = game
        self.transport = gateway.endpoint.transport
        self.ticket = ticket
        self.server: ClientConnection | None = None
        self.result: wire.MatchResult | None = None
        self.changes = Changes()
        self._gateway = gateway
        self._ticket_request = ticket_request
        self._handlers = handlers
        self._has_resume_ticket = False
        """The worker's own ticket lasts, while the gateway's must be replaced as it ages."""
        self._awaits_gateway = False
        """Until the gateway says where the match is, a silent worker is no reason to give up."""
        self._joined_epoch: int | None = None
        """The epoch of the last worker that let this client in."""
        self._join_answer: asyncio.Future[TickwrightError | None] | None = None
        self._joining: asyncio.Task[None] | None = None
        self._asking: asyncio.Task[None] | None = None
        self._room_result: wire.MatchResult | None = None
        self._last_reply_timer: asyncio.TimerHandle | None = None
        self._earlier_bytes = (0, 0)

    @property
    def is_closed(self) -> bool:
        """Whether the link has ended for good, with or without a result."""
        return self.state in _FINAL_STATES

    def bytes_in_and_out(self) -> tuple[int, int]:
        """The totals over every connection so far."""
        received, sent = self._earlier_bytes
        if self.server is None:
            return received, sent
        return received + self.server.connection.bytes_in, sent + self.server.connection.bytes_out

    async def open(self) -> None:
        """Join for the first time. Raises whatever made the link give up."""
        self._connect()
        await self.changes.until(lambda: self._joined_epoch is not None)

    def on_ticket(self, ticket: wire.Ticket) -> None:
        """Take a ticket from the gateway, and follow the match if it has moved."""
        if ticket.match_id != self.ticket.match_id or self.is_closed:
            return
        if ticket.epoch > self.ticket.epoch:
            self.ticket = ticket
            self._has_resume_ticket = False
            self._connect()
        elif ticket.epoch == self.ticket.epoch and not self._has_resume_ticket:
            self.ticket = ticket

    def follow_upgrade(self, joined: wire.MatchJoined) -> Game | None:
        """Find the build of the match's new rules, or return None to go on with no game code.

        An edit under `--reload` has an id that is more than its hash, and no client has its code.
        """
        builds = self._given_game.builds if self._given_game else ()
        self.game = next((each for each in builds if each.rules_hash == joined.rules_id), None)
        return self.game

    def on_room_result(self, result: wire.MatchResult) -> None:
        """Take the stored result. A client that follows its owner lets the last ticks arrive."""
        self._room_result = result
        if self._joined_epoch is None:
            self.close(TickwrightError(wire.MATCH_NOT_FOUND, "the match is over"))
        elif self.state is not MatchState.CONNECTED or self._joined_epoch != result.epoch:
            self._end_once_answered(result)

    def close(self, error: BaseException | None = None) -> None:
        """Disconnect for good. Whoever is still waiting for something gets `error`."""
        if self._last_reply_timer:
            self._last_reply_timer.cancel()
            self.result = self.result or self._room_result
        self.changes.fail(error or lost("the match was closed"))
        self._enter(MatchState.ENDED if self.result else MatchState.CLOSED)
        for task in (self._joining, self._asking):
            if task:
                task.cancel()
        if self.server:
            self.server.connection.close()

    def _enter(self, state: MatchState) -> None:
        if state is not self.state:
            self.state = state
            self._handlers.on_state(state)

    def _end(self, result: wire.MatchResult) -> None:
        self.result = self.result or result
        self.close()

    def _end_once_answered(self, result: wire.MatchResult) -> None:
        """End with this result, after a short wait for the reply to any command that is in doubt.

        A worker keeps an ended match for a while, so the reply to a winning move can be fetched.
        """
        if not self._handlers.awaits_reply():
            self._end(result)
        elif self._last_reply_timer is None:
            loop = asyncio.get_running_loop()
            self._last_reply_timer = loop.call_later(_LAST_REPLY_WAIT_S, self._end, result)

    def _connect(self, drop: TickwrightError | None = None) -> None:
        """Try the worker that the ticket names. Meanwhile, ask whether there is a newer one."""
        if self._joining:
            self._joining.cancel()
        if server := self.server:
            self._forget_server()
            server.connection.close()
        self._joining = asyncio.create_task(self._join_with_retries(drop))
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask_for_tickets())

    def _forget_server(self) -> None:
        self._earlier_bytes = self.bytes_in_and_out()
        self.server = None
        if self.state is MatchState.CONNECTED:
            self._enter(MatchState.RESUMING)

    def _endpoints(self) -> list[Endpoint]:
        """One for each transport, ours first. After an encrypted login, none is plain."""
        secure = self._gateway.endpoint.secure
        chosen = dict[str, Endpoint]()
        offered = [Endpoint.parse(url) for url in self.ticket.urls if is_supported(url)]
        offered.sort(key=lambda each: (each.transport != self.transport, each.secure != secure))
        for each in offered:
            if each.secure or not secure:
                chosen.setdefault(each.transport, each)
        if not chosen:
            raise TickwrightError(wire.NOT_ALLOWED, "the match has no address that is safe to use")
        return list(chosen.values())

    async def _join_with_retries(self, drop: TickwrightError | None) -> None:
        backoff = RetrySchedule(must_keep_trying=lambda: self._awaits_gateway)
        try:
            if drop:
                await backoff.pause_after_drop(drop)
            await backoff.run(self._join)
        except Exception as error:
            self.close(error)

    async def _join(self, tries: int) -> None:
        endpoints = self._endpoints()
        endpoint = endpoints[tries // _TRIES_A_TRANSPORT % len(endpoints)]
        if endpoint.host in _ANY_HOST:
            endpoint = endpoint._replace(host=self._gateway.endpoint.host)
        rules_hash = self.game.rules_hash if self.game else ""
        join = wire.JoinMatch(ticket=self.ticket.ticket, rules_hash=rules_hash)
        server = ClientConnection(self._receive, lambda error: self._dropped(server, error))
        await server.open(endpoint, self._gateway.conditions, self._gateway.trust)
        self._handlers.prepare_join(join)
        self.server = server
        self._join_answer = asyncio.get_running_loop().create_future()
        server.send(join)
        error = await self._join_answer
        if error is None:
            self.transport = endpoint.transport
            return
        if error.code == wire.BAD_TICKET:  # A world can outlast even the worker's ticket.
            self._has_resume_ticket = False
        if error.code in _MAY_HAVE_MOVED:  # Only the gateway can say whether it is gone for good.
            raise TickwrightError(wire.MATCH_MOVED, error.message)
        if error.code == wire.RULES_MISMATCH and await self._adopt_content(endpoint):
            raise TickwrightError(wire.MATCH_MOVED, error.message)
        raise error

    async def _adopt_content(self, endpoint: Endpoint) -> bool:
        """Make the game again with the match's content and revisions, and say if it changed."""
        ours = self.game
        if self.state is not MatchState.JOINING or ours is None:
            return False
        answers: asyncio.Queue[Any] = asyncio.Queue()
        server = ClientConnection(answers.put_nowait, answers.put_nowait)
        await server.open(endpoint, self._gateway.conditions, self._gateway.trust)
        try:
            server.send(wire.GetContent(ticket=self.ticket.ticket))
            answer = await answers.get()
        finally:
            server.connection.close()
        if not isinstance(answer, wire.Content):
            raise lost("the match's content could not be fetched")
        game: Game | None
        if answer.rules_hash:
            wanted = (answer.rules_hash, answer.content_json, answer.revisions, None)
            game = await asyncio.to_thread(find_build, ours, *wanted)
        else:  # A worker of the first release does not say.
            game = await asyncio.to_thread(ours.with_content, answer.content_json)
            game = game.with_revisions(answer.revisions)
        self.game = game or ours
        return self.game.rules_hash != ours.rules_hash

    async def _ask_for_tickets(self) -> None:
        """Ask the gateway where the match is, until connected.

        A player is also pushed a ticket, but a spectator is not, and a push can be lost.
        """
        while True:
            await asyncio.sleep(_ASK_EVERY_S / 4)
            if self.state is MatchState.CONNECTED:
                return
            self._awaits_gateway = True
            try:
                self.on_ticket(await self._fetch_ticket())
                self._awaits_gateway = False
            except TickwrightError as error:
                self._awaits_gateway = is_transient(error) and not self._gateway.changes.failure
                if error.code in (wire.NOT_IN_ROOM, wire.ROOM_NOT_FOUND):
                    self.close(error)
                elif self._gateway.changes.failure:
                    return
            await asyncio.sleep(jitter(0.75, 1.25) * _ASK_EVERY_S)

    async def _fetch_ticket(self) -> wire.Ticket:
        """Ask the gateway for a ticket, and first wake the match if it has gone to sleep."""
        try:
            ticket: wire.Ticket = await self._gateway.request(self._ticket_request())
        except TickwrightError as error:
            if error.code != wire.NOT_IN_ROOM or not self.ticket.keeps_seat:
                raise
            try:
                await self._gateway.request(wire.ReturnToMatch(match_id=self.ticket.match_id))
            except TickwrightError as refusal:
                raise (refusal if is_transient(refusal) else error) from None
            ticket = await self._gateway.request(self._ticket_request())
        return ticket

    def _receive(self, message: Any) -> None:
        if self.server is None or self.is_closed:
            return
        if isinstance(message, wire.MatchResult):
            self.result = message
        try:
            self._handlers.on_message(message)
        except Exception as error:
            self.close(error)
            return
        if self.result:
            self.close()
        elif isinstance(message, wire.MatchJoined) and not self.is_closed:
            self._on_joined(message)

    def _on_joined(self, joined: wire.MatchJoined) -> None:
        self._joined_epoch = joined.epoch
        self.ticket.ticket = joined.resume_ticket
        self._has_resume_ticket = True
        self._enter(MatchState.CONNECTED)
        if self._join_answer and not self._join_answer.done():
            self._join_answer.set_result(None)
        self.changes.notify()

    def _dropped(self, server: ClientConnection, error: TickwrightError | None) -> None:
        if server is not self.server:
            return
        self._forget_server()
        if self._join_answer and not self._join_answer.done():
            self._join_answer.set_result(error or lost("the match was closed"))
        elif error and is_transient(error) and not self.is_closed:
            if self._room_result:
                self._end_once_answered(self._room_result)
            if not self.is_closed:
                self._connect(error)
        elif error:
            self.close(error)
