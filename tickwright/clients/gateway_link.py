"""The connection to the gateway: requests and replies, and logging in again after a drop."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

from tickwright.clients.waiting import (
    RESUME_FOR_S,
    Changes,
    RetrySchedule,
    Waiting,
    is_transient,
    with_backoff,
)
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.tickets import TOKEN_LIFE_S
from tickwright.transport.client_connection import ClientConnection
from tickwright.transport.conditions import Conditions
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.layer import lost

UndoStep = Callable[[], Any]
"""Gives the request that takes back part of another's effect, or None if none is needed."""

_LAST_UNDO_S = 1.0
_FETCH_KEY_EVERY_TRIES = 4


class GatewayLink:
    """Matches replies to requests, keeps the token fresh, and resumes the login after a drop."""

    def __init__(
        self,
        endpoint: Endpoint,
        conditions: Conditions | None,
        trust: ssl.SSLContext | None,
        on_push: Callable[[Any], None],
        is_playing: Callable[[], bool],
    ) -> None:
        """`on_push` gets each pushed message, each LoggedIn, and the error that ends the link.

        While the user `is_playing` in a live match, the link hurries back after a drop.
        """
        self.endpoint = endpoint
        self.conditions = conditions
        self.trust = trust
        self.token = ""
        self.max_document_bytes = 0
        """The largest document that may be stored, as the server said at the last login."""
        self.changes = Changes()
        self.waits_if_busy = False
        """Whether connecting and the first login also wait, when the server says "later"."""
        self.waiting: Waiting | None = None
        self.on_waiting: Callable[[Waiting | None], None] | None = None
        self._on_push = on_push
        self._is_playing = is_playing
        self._backoff: RetrySchedule | None = None
        """The tries to log in, while there are any."""
        self._welcome = wire.Welcome()
        """The last one, if it came over an encrypted connection."""
        self._server: ClientConnection | None = None
        self._login_ms = 0
        self._requests = 0
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._resuming: asyncio.Task[None] | None = None
        self._renewing: asyncio.Task[None] | None = None
        self._undoing: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        """Connect for the first time."""
        await self._try_until_let_in(self._connect)

    async def log_in(self, request: wire.Login) -> None:
        """Log in for the first time."""

        async def attempt(tries: int) -> None:
            if self._server is None:
                await self._connect(tries)
            try:
                await self.request_undoable(copy(request))  # Sending gives it a number.
            except TickwrightError as error:
                if self.waits_if_busy and error.retry_after_s:
                    self._hang_up()  # It would time out while this client stays away.
                raise

        try:
            await self._try_until_let_in(attempt)
        finally:
            if self._server is None and not self.token:
                self._fail(lost("the connection to the gateway was lost"))

    async def ready(self) -> None:
        """Wait out a reconnection, and the undoing of any cancelled request."""
        await self.changes.until(lambda: self._is_connected() and not self._undoing)

    async def request(self, message: Any) -> Any:
        """Send a request and return its reply. If a drop cuts it off, it is not sent again."""
        await self.ready()
        return await self._ask(message)

    async def request_undoable(self, message: Any, *steps: UndoStep) -> None:
        """Send a request that puts the player somewhere, and leave them there only on returning.

        If the call is cancelled, `steps` undo it. If a drop cuts it off, they tell whether it took
        effect, since the next login brings the player's state.
        """
        await self.ready()
        reply = self._send(message)
        try:
            await self._confirm(reply, steps)
        except asyncio.CancelledError:
            self.undo(*steps, after=reply)
            raise

    def undo(self, *steps: UndoStep, after: asyncio.Future[Any] | None = None) -> None:
        """Take these steps in the background, unless `after` is a refusal. Other requests wait."""
        task = asyncio.create_task(self._undo(steps, after))
        self._undoing.add(task)
        task.add_done_callback(self._undoing.discard)
        task.add_done_callback(lambda _: self.changes.notify())

    async def finish_undoing(self) -> None:
        """Before closing, give what is being undone a moment to reach the server."""
        if self._undoing:
            await asyncio.wait(self._undoing, timeout=_LAST_UNDO_S)

    def close(self) -> None:
        """Disconnect for good. Whatever is waiting raises DISCONNECTED."""
        self._fail(lost("the client is closed"))
        for task in (self._resuming, *self._undoing):
            if task:
                task.cancel()
        if self._server:
            self._server.connection.close()

    async def _connect(self, tries: int) -> None:
        endpoint = self.endpoint
        # Fetching the key again would take a second handshake. Now and then it may have changed.
        if endpoint.scheme == "kcps" and not endpoint.key and (tries + 1) % _FETCH_KEY_EVERY_TRIES:
            endpoint = endpoint._replace(key=self._welcome.seal_key)
        server = ClientConnection(self._receive, lambda error: self._dropped(server, error))
        await server.open(endpoint, self.conditions, self.trust)
        self._server = server
        if endpoint.secure:
            self._welcome = server.welcome

    def _hang_up(self) -> None:
        if server := self._server:
            self._server = None
            server.connection.close()

    async def _try_until_let_in(self, attempt: Callable[[int], Awaitable[None]]) -> None:
        """Try once or, with `waits_if_busy`, for as long as the server answers "later"."""
        was_told_to_wait = False

        def retries(error: TickwrightError) -> bool:
            nonlocal was_told_to_wait
            was_told_to_wait |= bool(error.retry_after_s)
            # A busy server may also leave a handshake unanswered, or be restarting.
            is_unreachable = error.code == wire.DISCONNECTED
            is_busy = bool(error.retry_after_s) or (was_told_to_wait and is_unreachable)
            return self.waits_if_busy and is_busy and not self.changes.failure

        self._backoff = backoff = RetrySchedule(on_wait=self._set_waiting)
        try:
            await backoff.run(attempt, retries)
        finally:
            if self._backoff is backoff:
                self._backoff = None
                self._set_waiting(None)

    def _set_waiting(self, waiting: Waiting | None) -> None:
        if waiting != self.waiting:
            self.waiting = waiting
            if self.on_waiting:
                # Later, so that an exception in the caller's code does not close the connection.
                asyncio.get_running_loop().call_soon(self.on_waiting, waiting)

    def _is_connected(self) -> bool:
        return self._server is not None and self._resuming is None

    def _send(self, message: Any) -> asyncio.Future[Any]:
        """Returns the future reply. After a drop, that is an Error that names no request."""
        if self._server is None:
            raise lost("the connection to the gateway was lost")
        self._requests += 1
        message.request = self._requests
        reply = self._replies[message.request] = asyncio.get_running_loop().create_future()
        self._server.send(message)
        return reply

    async def _ask(self, message: Any) -> Any:
        reply = await self._send(message)
        if isinstance(reply, wire.Error):
            raise TickwrightError.from_wire(reply)
        return reply

    async def _confirm(self, reply: asyncio.Future[Any], steps: Sequence[UndoStep]) -> None:
        """Wait for a request's outcome, and raise unless it took effect."""
        answer = await asyncio.shield(reply)
        if not isinstance(answer, wire.Error):
            return
        if steps and not answer.request:
            await self.changes.until(self._is_connected)
            if any(step() is not None for step in steps):
                return
        raise TickwrightError.from_wire(answer)

    async def _undo(self, steps: Sequence[UndoStep], after: asyncio.Future[Any] | None) -> None:
        async def attempt(step: UndoStep, _: int) -> None:
            await self.changes.until(self._is_connected)
            if (message := step()) is not None:
                await self._ask(message)

        # A refusal leaves nothing to undo. After any other failure, `Client` shows what is left.
        with suppress(TickwrightError):
            if after:
                await self._confirm(after, steps)
            for step in steps:
                await with_backoff(partial(attempt, step))

    def _receive(self, message: Any) -> None:
        if isinstance(message, wire.Queued):
            self._on_queued(message)
            return
        if isinstance(message, wire.LoggedIn):
            self._login_ms = message.login_ms
            self.max_document_bytes = message.max_document_bytes
            self._set_waiting(None)
        if isinstance(message, wire.LoggedIn | wire.Token):
            self.token = message.token
            self._renewing = self._renewing or asyncio.create_task(self._keep_token_fresh())
        if not getattr(message, "request", 0) or isinstance(message, wire.LoggedIn):
            self._on_push(message)
        waiting = self._replies.pop(getattr(message, "request", 0), None)
        if waiting and not waiting.done():
            waiting.set_result(message)

    def _on_queued(self, queued: wire.Queued) -> None:
        if self._backoff:
            self._backoff.extend()
        why = "the server is letting others in first"
        wait_s = queued.wait_ms / 1000
        self._set_waiting(Waiting(why, wait_s, is_server_busy=True, ahead=queued.ahead))

    def _dropped(self, server: ClientConnection, error: TickwrightError | None) -> None:
        if server is not self._server:
            return
        self._server = None
        error = error or lost("the client is closed")
        for waiting in self._replies.values():
            if not waiting.done():
                waiting.set_result(error.to_wire())
        self._replies.clear()
        if self.changes.failure or self._resuming:
            return
        is_told_to_wait = self.waits_if_busy and self._backoff and error.retry_after_s
        if self.token and is_transient(error):
            self._resuming = asyncio.create_task(self._resume(error))
        elif not is_told_to_wait:
            self._fail(error)

    async def _resume(self, drop: TickwrightError) -> None:
        async def attempt(tries: int) -> None:
            if self._server is None:
                await self._connect(tries)
            login = wire.Login(token=self.token, resumes_login_ms=self._login_ms)
            login.takes_room_changes = True
            await self._ask(login)
            if self._server is None:
                raise lost("the connection to the gateway was lost again")

        self._backoff = RetrySchedule(
            give_up_after_s=RESUME_FOR_S + self._welcome.handshake_wait_ms / 1000,
            longest_wait_s=self._welcome.longest_backoff_ms / 1000,
            is_urgent=self._is_playing,
            on_wait=self._set_waiting,
        )
        try:
            await self._backoff.pause_after_drop(drop)
            await self._backoff.run(attempt)
        except TickwrightError as error:
            self._fail(error)
            self._hang_up()
        self._backoff = None
        self._resuming = None
        self.changes.notify()

    async def _keep_token_fresh(self) -> None:
        while True:
            await asyncio.sleep(TOKEN_LIFE_S / 4)
            with suppress(TickwrightError):
                await self.request(wire.RenewToken())

    def _fail(self, error: TickwrightError) -> None:
        if self._renewing:
            self._renewing.cancel()
        self._set_waiting(None)
        if not self.changes.failure:
            self.changes.fail(error)
            self._on_push(error)
