"""A room, as one of its members sees it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tickwright.clients.match import Match
from tickwright.clients.match_link import MatchState
from tickwright.clients.waiting import Changes, with_backoff
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.tickets import TICKET_LIFE_S

if TYPE_CHECKING:
    from tickwright.clients.client import Client


class Room:
    """A room that you are in, where players gather and get ready for a match.

    Get one from a `Client`. Once a request returns, `state` shows its effect. A request that is
    refused raises TickwrightError: with WRONG_PHASE if the room is not at a point that allows it,
    NOT_ALLOWED if only the owner may ask, or NOT_IN_ROOM if you have left.
    """

    def __init__(self, client: "Client", state: wire.RoomState) -> None:
        self.state = state
        """The server's latest description: the phase, settings, members and last result."""
        self.on_change: Callable[[wire.RoomState], None] | None = None
        """A function to call with each new `state`."""
        self.on_chat: Callable[[wire.Chat], None] | None = None
        """A function to call with each line of chat."""
        self._client = client
        self._session = client.session
        self._changes = Changes()
        self._ticket: wire.Ticket | None = None
        self._ticket_at = 0.0
        self._entered: Match | None = None
        self._loading: asyncio.Task[None] | None = None
        self._loaded_generation = 0
        self._start_failure: BaseException | None = None
        self._departure: TickwrightError | None = None

    @property
    def code(self) -> str:
        """The short code that others give to `Client.join_room`."""
        return self.state.code

    @property
    def me(self) -> wire.Member:
        """Your own entry among the members of `state`."""
        return next(each for each in self.state.members if each.user_id == self._client.user_id)

    async def ready(self, ready: bool = True) -> None:
        """Say that you are ready for the match to start, or with False, that you are not."""
        self._start_failure = None
        await self._request(wire.SetReady(ready=ready))

    async def set_team(self, team: int) -> None:
        """Move to a team, counted from 0.

        Raises TEAM_FULL, or INVALID_ARGUMENT if there is none such.
        """
        await self._request(wire.SetTeam(team=team))

    async def set_pick(self, pick: int) -> None:
        """Choose one of the game's `picks` by its place.

        Raises INVALID_ARGUMENT if there is none such.
        """
        await self._request(wire.SetPick(pick=pick))

    async def say(self, text: str) -> None:
        """Send a line of chat to the room. Raises INVALID_ARGUMENT if it is empty or too long."""
        await self._request(wire.Say(text=text))

    async def kick(self, user_id: str) -> None:
        """As the owner, remove a player or a bot.

        Raises INVALID_ARGUMENT if they are not in the room.
        """
        await self._request(wire.Kick(user_id=user_id))

    async def add_bot(self) -> None:
        """As the owner, give a free seat to the game's bot. Raises ROOM_FULL if there is none."""
        await self._request(wire.AddBot())

    async def start(self) -> None:
        """As the owner, have the room load and start its match.

        Raises NOT_READY, with the reason, if there are too few players or some are not ready.
        """
        self._start_failure = None
        await self._request(wire.Start())

    async def cancel_start(self) -> None:
        """As the owner, take a room that is loading back to its lobby."""
        await self._request(wire.CancelStart())

    async def rematch(self) -> None:
        """Vote to play again. This first waits for the last match's result to reach the room."""
        await self.until(lambda state: state.phase != wire.PHASE_IN_BATTLE)
        self._start_failure = None
        await self._request(wire.Rematch())

    async def leave(self) -> None:
        """Leave the room, and give up your seat in any match that it is playing."""
        await self._request(wire.LeaveRoom())

    async def step_out(self) -> None:
        """Leave the room of an event-driven match, and keep your seat. Its `Match` closes."""
        match_id = self.state.match_id
        await self._request(wire.StepOut())
        self._session.close_match(match_id)

    async def until(self, condition: Callable[[wire.RoomState], object]) -> wire.RoomState:
        """Wait until `condition(state)` is true, and return that state.

        Raises TickwrightError if you leave the room first, or the client closes.
        """
        await self._changes.until(lambda: condition(self.state))
        return self.state

    async def match(self) -> Match:
        """Wait for the room's next match, or its current one, and join it.

        Raises if a start fails and the room goes back to its lobby, or if your seat is refused.
        """
        with self._explaining_departure():
            await self._started(self._has_match_to_join)
            await self._session.load_kernels(self.state.settings.mode)
            ticket = await with_backoff(self._get_ticket)
        self._entered = await self._session.open_match(ticket, wire.GetTicket)
        return self._entered

    async def open_or_next_match(self) -> Match:
        """As `match`, but it gives one that is open already. It is not part of the public API."""
        return self._entered if self._entered and not self._entered.closed else await self.match()

    async def ticket(self) -> str:
        """Wait for a match as `match` does, and give its ticket for `open_channel`."""
        with self._explaining_departure():
            await self._started(lambda: self.state.match_id)
            return (await with_backoff(self._get_ticket)).ticket

    @contextmanager
    def _explaining_departure(self) -> Iterator[None]:
        """Replace NOT_IN_ROOM with the reason and the code that the server gave, if it has."""
        try:
            yield
        except TickwrightError as error:
            if error.code == wire.NOT_IN_ROOM and self._departure:
                raise self._departure from None
            raise

    async def _request(self, message: Any) -> Any:
        """Send a request, unless the player has left: it would act on their new room."""
        client = self._client
        await self._session.link.ready()
        if self._changes.failure and not (client.room and client.room.code == self.code):
            raise self._changes.failure
        return await self._session.link.request(message)

    async def _started(self, condition: Callable[[], object]) -> None:
        await self._changes.until(lambda: self._start_failure or condition())
        if failure := self._start_failure:
            self._start_failure = None
            raise failure

    def _has_match_to_join(self) -> bool:
        entered = self._entered
        running = self.state.match_id
        has_entered = entered and entered.id == running and entered.state is not MatchState.CLOSED
        return bool(running) and not has_entered

    async def _get_ticket(self, _: int) -> wire.Ticket:
        ticket = self._ticket
        age_s = asyncio.get_running_loop().time() - self._ticket_at
        if ticket and age_s < TICKET_LIFE_S / 2 and ticket.match_id == self.state.match_id:
            return ticket
        try:
            return await self._request(wire.GetTicket())  # type: ignore[no-any-return]
        except TickwrightError as error:
            if error.code == wire.WRONG_PHASE and self.state.match_id:  # Still being seated.
                raise TickwrightError(wire.TIMED_OUT, error.message) from None
            raise

    def receive(self, message: Any) -> None:
        """Take what the gateway has pushed. The client calls this; it is not public API."""
        if isinstance(message, wire.RoomState):
            self._take_state(message)
        elif isinstance(message, wire.Ticket):
            self._ticket = message
            self._ticket_at = asyncio.get_running_loop().time()
        elif isinstance(message, wire.Chat) and self.on_chat:
            asyncio.get_running_loop().call_soon(self.on_chat, message)
        elif isinstance(message, wire.RoomLeft | TickwrightError):
            if isinstance(message, wire.RoomLeft):
                self._departure = TickwrightError(message.code or wire.NOT_IN_ROOM, message.reason)
                message = TickwrightError(wire.NOT_IN_ROOM, message.reason)
            self._changes.fail(message)
            if self._loading:
                self._loading.cancel()
        self._changes.notify()

    def _take_state(self, state: wire.RoomState) -> None:
        was_starting = self.state.phase in (wire.PHASE_LOADING, wire.PHASE_STARTING)
        self.state = state
        if state.phase == wire.PHASE_LOBBY and was_starting and state.notice:
            self._start_failure = self._start_failure or TickwrightError(
                wire.NOT_READY, state.notice
            )
        if state.phase == wire.PHASE_LOADING and state.generation != self._loaded_generation:
            if self._loading:
                self._loading.cancel()
            self._loaded_generation = state.generation
            self._start_failure = None
            self._loading = asyncio.create_task(self._load(state.generation))
        if self.on_change:
            # Later, so that an exception in the caller's code does not close the connection.
            asyncio.get_running_loop().call_soon(self.on_change, state)

    async def _load(self, generation: int) -> None:
        client = self._client
        rules_hash = self._session.rules_hash_to_report(self.state.settings.game)
        try:
            await self._session.load_kernels(self.state.settings.mode)
            if client.on_loading:
                await client.on_loading(self)
            report = wire.Loaded(generation=generation, rules_hash=rules_hash)
            await with_backoff(lambda _: self._request(report))
        except Exception as error:
            self._start_failure = error
            self._changes.notify()
