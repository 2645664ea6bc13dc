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
WriteHook = TypeVar("WriteHook", bound=Callable[[WriteAttempt], object])
Seat = TypeVar("Seat", bound=Callable[[SeatAttempt], object])
Handler = TypeVar("Handler", bound=Callable[[LiveMatch, Any, str], object])
Result = TypeVar("Result", bound=Callable[[dict[str, Any]], object])


class Server(Facade):
    """A Tickwright server inside your own program, with your hooks and HTTP routes.

    Add hooks with the `on_` decorators, and then call `run()` or use the server with `async with`.
    Hooks of one kind run in the order in which they were added. An `async` hook runs on the
    gateway's event loop and must not block it; a plain function runs on a thread.

    A hook that is asked about a request may raise `Refusal` to refuse it. If the hook raises
    anything else, or takes longer than `hook_timeout_s`, that request fails with `UNAVAILABLE`.
    """

    _node: Node

    def __init__(
        self,
        config: str | Path | None = None,
        *,
        role: Literal["serve", "gateway"] = "serve",
        **settings: Any,
    ) -> None:
        """Read the settings. Nothing starts yet.

        `settings` are those of `tickwright serve`, with underscores in their names. They override
        `TICKWRIGHT_` environment variables, which override the TOML file that `config` names. With
        `role="gateway"`, the server starts no battle workers.

        Raises `SettingsError` for a setting that is unknown or wrong.
        """
        super().__init__(Hooks())
        self.settings = load_settings(Path(config) if config else None, settings)
        """The settings in force, read-only, as in `server.settings.port`."""
        self.routes = web.RouteTableDef()
        """Your own HTTP routes: an aiohttp `RouteTableDef`, as in `@server.routes.get("/news")`.

        The gateway serves them on its HTTP port. Where a path is also the server's, that one wins.
        """
        self._role = role
        self._stack = AsyncExitStack()

    def on_login(self, hook: Login) -> Login:
        """Add a hook that gets each `LoginAttempt` and may refuse it.

        The hook runs after the credentials are checked and before a new account is stored. It is
        also asked about reconnections and renames.
        """
        self.hooks.add("login", hook)
        return hook

    def on_new_account(self, hook: Login) -> Login:
        """Add a hook that returns the `StartingData` of each account that is about to be made."""
        self.hooks.add(NEW_ACCOUNT, hook)
        return hook

    def on_join(self, hook: Join) -> Join:
        """Add a hook that gets each `JoinAttempt` and may refuse it.

        The hook runs before a player creates or joins a room, queues or spectates. No seat is kept
        meanwhile, so the room may be full after a slow hook.
        """
        self.hooks.add("join", hook)
        return hook

    def on_pick(self, hook: Pick) -> Pick:
        """Add a hook that gets each `PickAttempt` and may refuse it.

        The hook runs before a pick or a search. It is not asked about a room's default pick.
        """
        self.hooks.add("pick", hook)
        return hook

    def on_write(self, key: str) -> Callable[[WriteHook], WriteHook]:
        """Return a decorator for a hook that gets each `WriteAttempt` and may refuse it.

        The hook is asked about players' puts and deletes of the document `key`. A `key` that ends
        in `*` covers every key that begins with the rest. The decorator raises `ValueError` for a
        pattern that is not valid.
        """

        def add(hook: WriteHook) -> WriteHook:
            self.hooks.add_for_writes(key, hook)
            return hook

        return add

    def on_seat(self, hook: Seat) -> Seat:
        """Add a hook that returns the external events with which each seat enters a match."""
        self.hooks.add("seat", hook)
        return hook

    def on_result(self, hook: Result) -> Result:
        """Add a hook that gets each match's result as a dict, at most once.

        A crash or a database fault can skip the call, and a failure is only logged. For anything
        that must not be missed, such as a reward, use `on_match_ended`.
        """
        self.hooks.add("result", hook)
        return hook

    def on_match_ended(self, hook: Result) -> Result:
        """Add a hook that gets each match's result as a dict, at least once.

        The hook is called after the handlers of the match's backend events, and again until it
        returns, so it must be safe to repeat.
        """
        self.hooks.add(topics.RESULT, hook)
        return hook

    def on_account_deleted(self, hook: Result) -> Result:
        """Add a hook that hears of each deleted account and each expired guest, at least once.

        The hook gets a dict with the `user_id` and the `reason`. It is called until it returns.
        """
        self.hooks.add(topics.ACCOUNT_DELETED, hook)
        return hook

    def on_room_cancelled(self, hook: Result) -> Result:
        """Add a hook that hears of each reserved room that closes with no match, at least once.

        The hook gets a dict with the `room_key`, the `reason` and who was `absent`. It is called
        until it returns.
        """
        self.hooks.add(topics.ROOM_CANCELLED, hook)
        return hook

    def on_event(self, event: type | str) -> Callable[[Handler], Handler]:
        """Return a decorator for a `handler(match, event, key)` of one backend event.

        The handler is called until it returns, so it must be safe to repeat; `key` is the same each
        time. With a backend event's class the handler gets instances of that class, and with a name
        it gets dicts.

        Raises `TypeError` if `event` is neither, and `ValueError` for a class of another audience.
        """
        event_name(event)

        def add(handler: Handler) -> Handler:
            add_event_handler(self.hooks, event, handler)
            return handler

        return add

    def matcher(self, function: Matcher) -> Matcher:
        """Replace `match_by_rating` with a function that chooses who plays whom.

        The function takes a `Queue`, its `Ticket`s from the oldest, and the time. It yields each
        match as a list of teams, and each team as a list of tickets. It runs on a thread. If it
        raises, times out or overfills a team, `match_by_rating` makes that pass.
        """
        self.hooks.matcher = function
        return function

    @property
    def addresses(self) -> dict[str, Any]:
        """The running server's URLs and process ids, as in its ready file.

        The keys include `http`, `ws`, `tcp` and `kcp` for the gateway, and `battle_urls` for the
        workers. Read this only after the server has started.
        """
        return self._node.addresses()

    async def user_of(self, request: web.BaseRequest) -> str:
        """Return the id of the player whose token is in a request's `Authorization: Bearer`.

        Raises aiohttp's `HTTPUnauthorized` (401) if the token is missing or not valid, and
        `HTTPServiceUnavailable` (503) if the database fails. A route can let both through.
        """
        return await self._node.api.user_of(request)

    def run(self, *, open_page: bool = False) -> None:
        """Serve until Ctrl-C or SIGTERM, as `tickwright serve` does.

        With `open_page`, print the page's address, and open the page if there is a desktop.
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
