"""A connection to an MQTT broker, on any event loop.

aiomqtt needs `add_reader`, which the loop on Windows lacks. There it runs on a thread that has a
loop of its own.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from threading import Thread
from typing import Any, TypeVar, cast

import aiomqtt

from tickwright.transport.windows_sockets import is_proactor

T = TypeVar("T")


@asynccontextmanager
async def connected(new_client: Callable[[], aiomqtt.Client]) -> AsyncIterator[aiomqtt.Client]:
    """Yield a connected client. Use only its `subscribe`, `publish` and `messages`."""
    if not is_proactor(asyncio.get_running_loop()):
        async with new_client() as client:
            yield client
        return
    threaded = _ThreadedClient()
    try:
        await threaded.connect(new_client)
        yield cast(aiomqtt.Client, threaded)
    finally:
        await threaded.close()


class _ThreadedClient:
    """Passes each call to a client on another thread, and waits for its result."""

    _client: aiomqtt.Client

    def __init__(self) -> None:
        self._loop = asyncio.SelectorEventLoop()
        self._connection = AsyncExitStack()
        self._closing = asyncio.Event()
        self._thread = Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    async def connect(self, new_client: Callable[[], aiomqtt.Client]) -> None:
        async def on_thread() -> None:
            self._client = await self._connection.enter_async_context(new_client())

        await self._call(on_thread())

    async def subscribe(self, *arguments: Any, **options: Any) -> Any:
        return await self._call(self._client.subscribe(*arguments, **options))

    async def publish(self, *arguments: Any, **options: Any) -> None:
        await self._call(self._client.publish(*arguments, **options))

    @property
    async def messages(self) -> AsyncIterator[aiomqtt.Message]:
        while True:
            yield await self._call(self._client.messages.__anext__())

    async def close(self) -> None:
        try:
            await self._call(self._connection.aclose())
        finally:
            self._loop.call_soon_threadsafe(self._closing.set)
            await asyncio.to_thread(self._thread.join)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())

    async def _call(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
