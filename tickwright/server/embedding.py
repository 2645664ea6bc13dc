"""The server inside a studio's own program."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import structlog
from aiohttp import web

from tickwright.gateway.accounts import Accounts
from tickwright.gateway.backend.handlers import (
    LiveMatch,
    Occupant,
    add_event_handler,
    event_name,
)
from tickwright.gateway.economy import Leaderboards, Wallet
from tickwright.gateway.facade import Facade
from tickwright.gateway.hooks import (
    Hooks,
    JoinAttempt,
    LoginAttempt,
    PickAttempt,
    Refusal,
    SeatAttempt,
    WriteAttempt,
)
from tickwright.gateway.match_handles import MatchHandle, OpenedRoom, ReservedSeat, RoomHandle
from tickwright.gateway.starting_data import NEW_ACCOUNT, StartingData
from tickwright.gateway.storage import Storage
from tickwright.protocol import topics
from tickwright.protocol.documents import GLOBAL
from tickwright.room.matchmaking import Matcher, Queue, Ticket, match_by_rating
from tickwright.server.logs import configure_logs
from tickwright.server.node import Node, running_server, serve_until_stopped
from tickwright.server.settings import load_settings
from tickwright.store.board_rules import Leaderboard
from tickwright.store.documents import Write

__all__ = [
    "GLOBAL",
    "Accounts",
    "JoinAttempt",
    "Leaderboard",
    "Leaderboards",
    "LiveMatch",
    "LoginAttempt",
    "MatchHandle",
    "Occupant",
    "OpenedRoom",
    "PickAttempt",
    "Queue",
    "Refusal",
    "ReservedSeat",
    "RoomHandle",
    "SeatAttempt",
    "Server",
    "StartingData",
    "Storage",
    "Ticket",
    "Wallet",
    "Write",
    "WriteAttempt",
    "match_by_rating",
]

Login = TypeVar("Login", bound=Callable[[LoginAttempt], object])
Join = TypeVar("Join", bound=Callable[[JoinAttempt], object])
Pick = TypeVar("Pick", bound=Callable[[PickAttempt], object])
Vet = TypeVar("Vet", bound=Callable[[WriteAttempt], object])
Seat = TypeVar("Seat", bound=Callable[[SeatAttempt], object])
Handler = TypeVar("Handler", bound=Callable[[LiveMatch, Any, str], object])
Result = TypeVar("Result", bound=Callable[[dict[str, Any]], object])


class Server(Facade):
    """Add hooks and routes, and then `run()` it or use it with `async with`."""

    _node: Node

    def __init__(
        self,
        config: str | Path | None = None,
        *,
        role: Literal["serve", "gateway"] = "serve",
        **settings: Any,
    ) -> None:
        """It takes the settings of `tickwright serve`, which come before variables and `config`."""
        super().__init__(Hooks())
        self.settings = load_settings(Path(config) if config else None, settings)
        self.routes = web.RouteTableDef()
        """aiohttp's, as in `@server.routes.get("/news")`."""
        self._role = role
        self._stack = AsyncExitStack()

    def on_login(self, hook: Login) -> Login:
        self.hooks.add("login", hook)
        return hook

    def on_new_account(self, hook: Login) -> Login:
        """Add a hook that returns the `StartingData` of each account that is about to be made."""
        self.hooks.add(NEW_ACCOUNT, hook)
        return hook

    def on_join(self, hook: Join) -> Join:
        self.hooks.add("join", hook)
        return hook

    def on_pick(self, hook: Pick) -> Pick:
        self.hooks.add("pick", hook)
        return hook

    def on_write(self, key: str) -> Callable[[Vet], Vet]:
        """Vet players' puts and deletes of a key or, with `*` at its end, of all that begin so."""

        def add(hook: Vet) -> Vet:
            self.hooks.add_for_writes(key, hook)
            return hook

        return add

    def on_seat(self, hook: Seat) -> Seat:
        """Add a hook that returns the external events with which each seat enters a match."""
        self.hooks.add("seat", hook)
        return hook

    def on_result(self, hook: Result) -> Result:
        self.hooks.add("result", hook)
        return hook

    def on_match_ended(self, hook: Result) -> Result:
        """As `on_result`, but after the match's events, and again until the hook returns."""
        self.hooks.add(topics.RESULT, hook)
        return hook

    def on_account_deleted(self, hook: Result) -> Result:
        """Hear of each deleted account and each expired guest, again until the hook returns."""
        self.hooks.add(topics.ACCOUNT_DELETED, hook)
        return hook

    def on_room_cancelled(self, hook: Result) -> Result:
        """Hear of each reserved room that closes with no match, again until the hook returns."""
        self.hooks.add(topics.ROOM_CANCELLED, hook)
        return hook

    def on_event(self, event: type | str) -> Callable[[Handler], Handler]:
        """Decorates a `handler(match, event, key)`, which is called until it returns.

        With a backend event's class the handler gets instances of it, and with a name it gets
        dicts. Raises TypeError for anything else, and ValueError for another audience's class.
        """
        event_name(event)

        def add(handler: Handler) -> Handler:
            add_event_handler(self.hooks, event, handler)
            return handler

        return add

    def matcher(self, function: Matcher) -> Matcher:
        self.hooks.matcher = function
        return function

    @property
    def addresses(self) -> dict[str, Any]:
        """While it runs: what the ready file holds."""
        return self._node.addresses()

    async def user_of(self, request: web.BaseRequest) -> str:
        """The id of the player whose token a request bears. Otherwise it answers 401."""
        return await self._node.api.user_of(request)

    def run(self, *, open_page: bool = False) -> None:
        """Serve until Ctrl-C or SIGTERM, as the command does.

        With `open_page`, it prints the page's address, and opens it if there is a desktop.
        """

        def on_ready() -> None:
            if open_page:
                from tickwright.server.commands.browser import show_page

                show_page("Play at", self.addresses["http"], open_browser=True)

        serve_until_stopped(
            self.settings, self._role, self.hooks, self.routes, self._adopt, on_ready=on_ready
        )

    async def __aenter__(self) -> Self:
        if not structlog.is_configured():  # Its own default would print a traceback's variables.
            configure_logs(self.settings.log_level, self.settings.log_format)
        running = running_server(self.settings, self._role, self.hooks, self.routes, self._adopt)
        await self._stack.enter_async_context(running)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def _adopt(self, node: Node) -> None:
        self._node = node
