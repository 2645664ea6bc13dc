"""A process's connections to Redis or Valkey, which the directory and the journals share.

A process tries a write every second. If that fails for any cause but `maxmemory`, the process drops
all its connections and looks the address up again, which is how it follows a failover.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import redis
import structlog
from redis import exceptions
from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from tickwright.cluster.errors import Condition, OutageError, StoreError
from tickwright.cluster.health import StoreHealth
from tickwright.timeouts import AwakeTimeout

log = structlog.get_logger()

TIMEOUT_S = 2.0
REDIS_ERRORS = (redis.RedisError, OSError)
_FORMAT = 1
_MAX_QUEUED_CALLS_AT_ONCE = 16
_MAX_CONNECTIONS = 64
_FIRST_TO_CHECK_HOST_NAMES = 6
_CLUSTER_ERRORS = (
    exceptions.ClusterDownError,
    exceptions.ClusterCrossSlotError,
    exceptions.AskError,
)
_NOT_ALLOWED = ("no permissions", "can't run this command", "can't publish", "unknown command")


class Script:
    """A Lua script, which Redis runs atomically.

    A Redis that has reached `maxmemory` refuses a script's first write if that could take memory,
    and none of the later ones. So a script that must work even then begins with a DEL.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._digest = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()

    async def run(self, client: Any, keys: Sequence[str | bytes], values: Sequence[object]) -> Any:
        """Send the script's digest, and its text only if this server has not seen it."""
        try:
            return await client.evalsha(self._digest, len(keys), *keys, *values)
        except exceptions.NoScriptError:
            return await client.eval(self._source, len(keys), *keys, *values)


# It tries each command that the other scripts use, and returns 1 if Redis is full. Redis Cluster
# refuses it, since its two keys are in different slots.
_PROBE = Script("""
local refusal = redis.pcall('SET', KEYS[1], '', 'PX', 5000)
if refusal.err and not string.find(refusal.err, 'OOM') then return refusal end
redis.call('DEL', KEYS[1], KEYS[2])
redis.call('SETRANGE', KEYS[2], 0, 'x')
redis.call('EXPIRE', KEYS[2], 5)
redis.call('STRLEN', KEYS[2])
redis.call('GETRANGE', KEYS[2], 0, 0)
redis.call('GET', KEYS[2])
redis.call('UNLINK', KEYS[2])
redis.call('HSET', KEYS[2], 'x', '')
redis.call('HGET', KEYS[2], 'x')
redis.call('HMGET', KEYS[2], 'x')
redis.call('HDEL', KEYS[2], 'x')
redis.call('SADD', KEYS[2], 'x')
redis.call('SRANDMEMBER', KEYS[2])
redis.call('SREM', KEYS[2], 'x')
redis.call('PUBLISH', ARGV[1], '')
return refusal.err and 1 or 0
""")


class RedisConnection:
    """A pool of connections to one address, and that server's health.

    Every call has a time limit and raises OutageError, which says what to change where it can.
    """

    def __init__(self, url: str) -> None:
        """Raises StoreError for a URL that cannot work. Nothing connects until the first call."""
        parts = urlsplit(url)
        self.place = parts.netloc.rpartition("@")[2] or parts.path
        """The address, without its password."""
        self.health = StoreHealth("directory")
        self.call_failed = asyncio.Event()
        """An event that is set at each failed call, to wake the task that probes the server."""
        self._options = _pool_options(url)
        # Channels, unlike keys, are shared by all of a server's numbered databases.
        self.prefix = f"tickwright:{_FORMAT}:{self._options.get('db', 0)}:"
        self._client = self._new_client()
        self._is_reporting = False
        self._deadlines: set[AwakeTimeout] = set()
        self._queue = asyncio.Semaphore(_MAX_QUEUED_CALLS_AT_ONCE)

    async def check(self, channel: str) -> None:
        """Check the server as a process starts. Raises OutageError if it cannot be used."""
        try:
            await self.probe(channel)
        except OutageError as error:
            if error.condition is not Condition.UNAVAILABLE:
                raise
            # Mixing up TLS and plain looks like silence one way, and like a reset the other.
            advice = "check its address, and that the URL is rediss:// if it has TLS, or redis://"
            raise OutageError(f"{error} ({advice})") from None
        await self._warn_of_eviction()

    def start_reporting(self) -> None:
        """Note failures in `health` from now on.

        Earlier ones are only raised, and end the start.
        """
        self._is_reporting = True

    async def probe(self, channel: str) -> None:
        """Try a write, and publish an empty message. A full server still serves, so it passes."""
        if await self.run(_PROBE, [f"{self.prefix}probe:a", f"{self.prefix}probe:b"], [channel]):
            self.report_full()
        else:
            self.health.succeed()

    async def call(
        self, command: Callable[[Any], Awaitable[Any]], timeout_s: float = TIMEOUT_S
    ) -> Any:
        """Run a command on the client at once. The caller must make only one call at a time."""
        client = self._client
        try:
            async with AwakeTimeout(timeout_s) as deadline:
                self._deadlines.add(deadline)
                try:
                    return await command(client)
                finally:
                    self._deadlines.remove(deadline)
        except REDIS_ERRORS as error:
            if client is self._client:
                raise self.report(error) from None
            dropped = OutageError(f"the connection to the directory at {self.place} was dropped")
            # The failure for which `reconnect` dropped this connection has been reported.
            dropped.is_reported = True
            raise dropped from None

    async def call_in_turn(
        self, command: Callable[[Any], Awaitable[Any]], timeout_s: float = TIMEOUT_S
    ) -> Any:
        """Run a command that may come in a burst. Such calls queue, so the lease never has to."""
        had_to_wait = self._queue.locked()
        async with self._queue:
            failure = self.health.failure
            if had_to_wait and failure and failure.condition is Condition.UNAVAILABLE:
                raise OutageError(str(failure))
            return await self.call(command, timeout_s)

    async def run(
        self, script: Script, keys: Sequence[str | bytes], values: Sequence[object]
    ) -> Any:
        """Run a script at once."""
        return await self.call(lambda client: script.run(client, keys, values))

    def report(self, error: Exception) -> OutageError:
        """Put one of the client's errors in an operator's words, and note it in `health`."""
        condition, why = _diagnose(error)
        outage = OutageError(f"cannot use the directory at {self.place}: {why}", condition)
        if self._is_reporting:
            self.health.fail(outage)
            self.call_failed.set()
        return outage

    def report_full(self) -> OutageError:
        """Note in `health` that the server has reached `maxmemory`."""
        message = f"the directory at {self.place} has reached its maxmemory; raise that"
        outage = OutageError(message, Condition.FULL)
        self.health.fail(outage)
        return outage

    async def reconnect(self) -> None:
        """Drop every connection, so that the next call looks the address up again.

        After a failover the old primary may keep its connections open, as a replica.
        """
        old_client = self._client
        self._client = self._new_client()
        for deadline in self._deadlines:
            deadline.expire()
        with suppress(*REDIS_ERRORS):
            await old_client.connection_pool.disconnect(inuse_connections=False)

    async def close(self) -> None:
        """Drop every connection for good."""
        self._is_reporting = False
        await self.health.close()
        with suppress(*REDIS_ERRORS):
            await self._client.connection_pool.disconnect()

    def _new_client(self) -> Any:
        return Redis(connection_pool=ConnectionPool(**self._options))

    async def _warn_of_eviction(self) -> None:
        with suppress(StoreError):  # Some hosts do not allow INFO.
            memory = await self.call(lambda client: client.info("memory"))
            policy = memory.get("maxmemory_policy", "noeviction")
            if memory.get("maxmemory") and policy != "noeviction":
                log.warning(
                    "Redis may evict journals; set its maxmemory-policy to noeviction",
                    policy=policy,
                )


def _pool_options(url: str) -> dict[str, Any]:
    """Merge the URL's connection options with the server's own.

    Raises StoreError if the client would not take them.
    """
    url = url.replace("valkey", "redis", 1) if url.startswith("valkey") else url
    parts = urlsplit(url)
    major_version = int(redis.__version__.partition(".")[0])
    if parts.scheme == "rediss" and major_version < _FIRST_TO_CHECK_HOST_NAMES:
        raise StoreError(
            f"redis-py {redis.__version__} does not check the host name in a certificate; "
            "run: pip install --upgrade redis"
        )
    number = parts.path.strip("/")
    is_bad_number = bool(number) and not number.isdecimal()
    if parts.scheme != "unix" and (is_bad_number or not parts.hostname):
        raise StoreError(
            "the directory's URL should be redis://host:port/number; in a password, write / as %2F"
        )
    try:
        options: dict[str, Any] = {
            "socket_connect_timeout": None,  # Connecting is part of a call, which has a limit.
            **parse_url(url),
            # The client's own retries could publish twice, or hide a gap in a subscription.
            "retry": Retry(NoBackoff(), 0),
            "socket_timeout": None,
            "protocol": 2,
            "max_connections": _MAX_CONNECTIONS,
            "decode_responses": False,
        }
        ConnectionPool(**options).make_connection()  # type: ignore[no-untyped-call]
    except (TypeError, ValueError, redis.RedisError) as error:
        raise StoreError(f"the directory's URL has a bad option; remove it: {error}") from None
    return options


def _diagnose(error: Exception) -> tuple[Condition, str]:
    """Return the condition and the cause that a client's error shows.

    An error from inside a script can be recognized only by its text.
    """
    # An unknown command's error goes on to quote its arguments.
    text = str(error).partition(", with args")[0] or "no answer"
    if isinstance(error, _CLUSTER_ERRORS) or "cluster mode" in text:
        return Condition.REFUSING, "it is a Redis Cluster; use one primary, with cluster-enabled no"
    if "read only replica" in text:
        return Condition.READ_ONLY, "it is a read-only replica; use an address of the primary"
    if "DB index" in text:
        return Condition.REFUSING, f"{text}; end its URL with a lower number, such as /0"
    if isinstance(error, exceptions.AuthenticationError):
        return Condition.REFUSING, f"{text} (check the user and password in its URL)"
    if any(words in text.lower() for words in _NOT_ALLOWED):
        needs = "+@scripting +@pubsub +@read +@write +@connection ~tickwright:* &tickwright:*"
        return Condition.REFUSING, f"{text} (it needs Lua scripts, and a user with {needs})"
    if isinstance(error, exceptions.ResponseError):
        return Condition.REFUSING, text
    return Condition.UNAVAILABLE, text
