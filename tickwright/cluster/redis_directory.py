"""The cluster's directory on Redis or Valkey: messages between processes, and the lobby's lease."""

import asyncio
from contextlib import suppress
from typing import Any

from tickwright.cluster.background import Background, wait_for_event
from tickwright.cluster.directory import EVERYONE, Listener
from tickwright.cluster.errors import StoreError
from tickwright.cluster.redis_connection import REDIS_ERRORS, RedisConnection, Script

_RETRY_S = 0.25
_PROBE_EVERY_S = 1.0
_MAX_SILENT_PROBES = 4
_MAX_QUEUED_BYTES = 64 << 20

# The DEL lets this script run on a full server. Only a lobby can free the journals there.
_HOLD = Script("""
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
""")
_RELEASE = Script("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end")


class RedisDirectory:
    """A `Directory` on Redis. It checks, renews and closes the connection that it is given.

    The link is up while a probe can write, and the probe's message comes back by the subscription.
    Otherwise every connection is dropped and made again, which finds a new primary.
    """

    _listener: Listener

    def __init__(self, connection: RedisConnection) -> None:
        self.health = connection.health
        self._connection = connection
        self._lease_key = connection.prefix + "lobby"
        self._queued: list[tuple[str, bytes]] = []
        self._queued_bytes = 0
        self._has_queued = asyncio.Event()
        self._tasks = Background()

    async def open(self, listener: Listener) -> None:
        """Check the server, and subscribe to this process's messages. Raises StoreError."""
        self._listener = listener
        await self._connection.check(self._own_channel)
        subscription = await self._connection.call(self._subscribe)
        self._connection.start_reporting()
        self._tasks.spawn(self._stay_linked(subscription))
        listener.on_link(True)

    def send(self, to: str, data: bytes) -> None:
        """Queue a message to publish. Past `_MAX_QUEUED_BYTES` the link goes down instead."""
        self._queued_bytes += len(data)
        if self._queued_bytes <= _MAX_QUEUED_BYTES:
            self._queued.append((self._connection.prefix + to, data))
        self._has_queued.set()

    async def hold(self, seconds: float) -> bool:
        """Take or renew the lobby's lease. False if another has it, or Redis does not answer."""
        with suppress(StoreError):
            values = [self._listener.id, int(seconds * 1000)]
            return bool(await self._connection.run(_HOLD, [self._lease_key], values))
        return False

    async def release(self) -> None:
        """Give up the lease, if this process has it and Redis answers."""
        with suppress(StoreError):
            await self._connection.run(_RELEASE, [self._lease_key], [self._listener.id])

    async def close(self) -> None:
        """Publish what is queued, and disconnect."""
        await self._tasks.close()
        with suppress(StoreError):
            await self._connection.call(self._publish_queued)
        await self._connection.close()

    @property
    def _own_channel(self) -> str:
        return self._connection.prefix + self._listener.id

    async def _subscribe(self, client: Any) -> Any:
        subscription = client.pubsub()
        channels = [self._own_channel, self._connection.prefix + EVERYONE]
        try:
            await subscription.subscribe(*channels)
            for _ in channels:
                await subscription.get_message(timeout=None)
        except BaseException:
            await _unsubscribe(subscription)
            raise
        return subscription

    async def _stay_linked(self, subscription: Any) -> None:
        while True:
            try:
                async with asyncio.TaskGroup() as link:
                    link.create_task(self._receive(subscription))
                    link.create_task(self._publish())
                    link.create_task(self._keep_probing())
            except* StoreError:  # The connection has logged the failure.
                self._listener.on_link(False)
            finally:
                await _unsubscribe(subscription)
            subscription = await self._link_again()
            self._queued = []
            self._queued_bytes = 0
            self._listener.on_link(True)

    async def _link_again(self) -> Any:
        """Wait until the address leads to a server that takes writes, and subscribe there."""
        while True:
            await self._connection.reconnect()
            await asyncio.sleep(_RETRY_S)
            with suppress(StoreError):
                await self._connection.probe(self._own_channel)
                return await self._connection.call(self._subscribe)

    async def _keep_probing(self) -> None:
        while True:
            await wait_for_event(self._connection.call_failed, _PROBE_EVERY_S)
            await self._connection.probe(self._own_channel)

    async def _receive(self, subscription: Any) -> None:
        # Counting waits rather than seconds means that a pause of our own is not taken for silence.
        silent_waits = 0
        try:
            while silent_waits < _MAX_SILENT_PROBES:
                message = await subscription.get_message(timeout=_PROBE_EVERY_S)
                silent_waits = 0 if message else silent_waits + 1
                if message and message["type"] == "message" and message["data"]:
                    self._listener.on_data(message["data"])
        except REDIS_ERRORS as error:
            raise self._connection.report(error) from None
        raise self._connection.report(TimeoutError("it delivers no messages"))

    async def _publish(self) -> None:
        while True:
            await self._has_queued.wait()
            self._has_queued.clear()
            if self._queued_bytes > _MAX_QUEUED_BYTES:
                raise self._connection.report(TimeoutError("it is not keeping up"))
            await self._connection.call(self._publish_queued)

    async def _publish_queued(self, client: Any) -> None:
        pipeline = client.pipeline(transaction=False)
        for channel, data in self._queued:
            pipeline.publish(channel, data)
        self._queued = []
        self._queued_bytes = 0
        await pipeline.execute()


async def _unsubscribe(subscription: Any) -> None:
    """Close the subscription. Older clients raise if a TLS server does not answer the goodbye."""
    with suppress(*REDIS_ERRORS):
        await subscription.aclose()
