"""The connection to the gateway: requests and replies, and logging in again after a drop."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tickwright.clients.waiting import Changes, may_pass, with_backoff
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.tickets import TOKEN_LIFE_S
from tickwright.transport.client_connection import ClientConnection
from tickwright.transport.conditions import Conditions
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.layer import lost


class GatewayLink:
    def __init__(
        self,
        endpoint: Endpoint,
        conditions: Conditions | None,
        trust: ssl.SSLContext | None,
        on_push: Callable[[Any], None],
    ) -> None:
        """`on_push` gets each pushed message, each LoggedIn, and the error that ends the link."""
        self.endpoint = endpoint
        self.conditions = conditions
        self.trust = trust
        self.token = ""
        self.changes = Changes()
        self._on_push = on_push
        self._server: ClientConnection | None = None
        self._login_ms = 0
        self._requests = 0
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._resuming: asyncio.Task[None] | None = None
        self._renewing: asyncio.Task[None] | None = None

    async def open(self) -> None:
        server = ClientConnection(self._receive, lambda error: self._dropped(server, error))
        await server.open(self.endpoint, self.conditions, self.trust)
        self._server = server

    async def request(self, message: Any) -> Any:
        """Waits out a reconnection. A request that a drop cuts off fails rather than repeats."""
        await self.changes.until(lambda: self._server and not self._resuming)
        return await self._ask(message)

    def tell(self, message: Any) -> None:
        """Send a request now if there is a connection, and do not wait for its reply."""
        if self._server:
            message.request = self._requests = self._requests + 1
            self._server.send(message)

    def close(self) -> None:
        self._fail(lost("the client is closed"))
        if self._resuming:
            self._resuming.cancel()
        if self._server:
            self._server.connection.close()

    async def _ask(self, message: Any) -> Any:
        if self._server is None:
            raise lost("the connection to the gateway was lost")
        self._requests += 1
        message.request = self._requests
        waiting = self._replies[message.request] = asyncio.get_running_loop().create_future()
        self._server.send(message)
        try:
            reply = await waiting
        finally:
            del self._replies[message.request]
        if isinstance(reply, wire.Error):
            raise TickwrightError.from_wire(reply)
        return reply

    def _receive(self, message: Any) -> None:
        if isinstance(message, wire.LoggedIn):
            self._login_ms = message.login_ms
        if isinstance(message, wire.LoggedIn | wire.Token):
            self.token = message.token
            self._renewing = self._renewing or asyncio.create_task(self._keep_token_fresh())
        if not getattr(message, "request", 0) or isinstance(message, wire.LoggedIn):
            self._on_push(message)
        waiting = self._replies.get(getattr(message, "request", 0))
        if waiting and not waiting.done():
            waiting.set_result(message)

    def _dropped(self, server: ClientConnection, error: TickwrightError | None) -> None:
        if server is not self._server:
            return
        self._server, error = None, error or lost("the client is closed")
        for waiting in self._replies.values():
            if not waiting.done():
                waiting.set_result(error.to_wire())
        if self.changes.failure or self._resuming:
            return
        if self.token and may_pass(error):
            self._resuming = asyncio.create_task(self._resume())
        else:
            self._fail(error)

    async def _resume(self) -> None:
        async def attempt(_: int) -> None:
            if self._server is None:
                await self.open()
            await self._ask(wire.Login(token=self.token, resumes_login_ms=self._login_ms))
            if self._server is None:
                raise lost("the connection to the gateway was lost again")

        try:
            await with_backoff(attempt)
        except TickwrightError as error:
            self._fail(error)
            if self._server:
                self._server.connection.close()
            self._server = None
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
        if not self.changes.failure:
            self.changes.fail(error)
            self._on_push(error)
