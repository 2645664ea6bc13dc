"""The channel as JSON on MQTT topics, for the length of one connection to the broker."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import aiomqtt
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from tickwright.cluster.background import Background
from tickwright.gateway.channel.service import Caller, ChannelService
from tickwright.gateway.request_queue import RequestQueue
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import Json, dumps, event_json, invalid, loads

M = TypeVar("M", bound=Message)

MAX_WAITING = 4096
SUBSCRIPTION_S = 60


@dataclass
class _Stream:
    """A client's subscription: the task that publishes it, and the lease that ends it."""

    task: asyncio.Task[None]
    lease: asyncio.Timeout


class Requests:
    """Answers the requests that MQTT clients publish, in order for each client."""

    def __init__(
        self, channel: ChannelService, client: aiomqtt.Client, prefix: str, tasks: Background
    ) -> None:
        self._channel = channel
        self._client = client
        self._prefix = prefix
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._queues: dict[str, RequestQueue[tuple[str, bytes]]] = {}
        """By the name of each client that has requests waiting: their kinds and payloads."""
        self._waiting_in_all = 0
        self._handlers: dict[str, Callable[[str, Caller, Json], Awaitable[Json]]] = {
            "open": self._open,
            "command": self._command,
            "query": self._query,
            "subscribe": self._subscribe,
            "renew": self._renew,
            "unsubscribe": self._unsubscribe,
        }
        """The handler of each kind of request.

        A handler takes the client's name, the caller and the request's fields, and returns the
        reply's fields.
        """
        self._streams: dict[tuple[str, bytes], _Stream] = {}
        """The subscriptions, by client and caller, so that nobody can end another's."""

    async def read(self) -> None:
        """Take requests until the connection is lost."""
        with suppress(aiomqtt.MqttError):
            async for message in self._client.messages:
                if not message.retain:
                    # A retained request would be obeyed again at each reconnection.
                    name, _, kind = message.topic.value.split("/")[-3:]
                    self._take(name, kind, message.payload)

    def _take(self, name: str, kind: str, payload: bytes) -> None:
        """Queue a request. Past the limit, it is counted and dropped with no reply."""
        limits = self._channel.limits
        queue = self._queues.get(name) or RequestQueue(
            partial(self._answer, name),
            limits.message_burst,
            self._tasks,
            on_idle=partial(self._queues.pop, name),
        )
        try:
            if self._waiting_in_all >= MAX_WAITING:
                raise TickwrightError(wire.RATE_LIMITED, "too many requests are waiting")
            queue.put((kind, payload[: limits.max_frame_bytes + 1]))
        except TickwrightError as error:
            self._channel.refusal(error)
        else:
            self._queues[name] = queue
            self._waiting_in_all += 1

    async def _answer(self, name: str, request: tuple[str, bytes]) -> None:
        reply = await self._reply_to(name, *request)
        with suppress(aiomqtt.MqttError, ValueError):
            # ValueError means that the topic is too long.
            await self._client.publish(f"{self._prefix}/{name}/reply", dumps(reply), qos=1)
        self._waiting_in_all -= 1

    async def _reply_to(self, name: str, kind: str, payload: bytes) -> Json:
        reply: Json = {"request": kind, "id": None}
        try:
            if len(payload) > (most := self._channel.limits.max_frame_bytes):
                raise TickwrightError(wire.TOO_LARGE, f"the request is over {most} bytes")
            fields = loads(payload, "the request")
            if not isinstance(number := fields.pop("id", None), str | int | None):
                raise invalid("id should be a string or a whole number")
            reply["id"] = number
            if kind not in self._handlers:
                known = ", ".join(self._handlers)
                raise invalid(f"unknown request {kind[:50]!r}; there are {known}")
            caller = self._channel.identify(str(fields.pop("credential", "")))
            return reply | {"ok": True} | await self._handlers[kind](name, caller, fields)
        except Exception as error:
            return reply | _failure(self._channel.refusal(error))

    async def _open(self, _: str, caller: Caller, __: Json) -> Json:
        opened = self._channel.open(caller)
        return {"ticket": opened.ticket, "match_id": opened.match_id, "seat": opened.seat}

    async def _command(self, _: str, caller: Caller, fields: Json) -> Json:
        data = dumps(fields.pop("data", {}))
        command = _parse(wire.PlayerCommand(), fields)
        command.data_json = data
        ack = await self._channel.command(caller, command)
        typed = {"tick": ack.tick, "reason": ack.reason, "field": ack.field}
        reply: Json = {name: value for name, value in typed.items() if value}
        if not ack.ok:
            reply |= _failure(TickwrightError(ack.code, ack.message, ack.retry_after_ms / 1000))
        return reply

    async def _query(self, _: str, caller: Caller, fields: Json) -> Json:
        response = await self._channel.query(caller, _parse(wire.GameStateRequest(), fields))
        if not response.success:
            retry_after_s = response.retry_after_ms / 1000
            return _failure(TickwrightError(response.code, response.error, retry_after_s))
        return {"data": json.loads(response.data_json)}

    async def _subscribe(self, name: str, caller: Caller, fields: Json) -> Json:
        request = _parse(wire.SubscribeRequest(), fields)
        key = _stream_key(name, caller)
        await self._end_stream(key)
        begun: asyncio.Future[Json] = self._loop.create_future()
        lease = asyncio.timeout(SUBSCRIPTION_S)
        task = self._tasks.spawn(self._stream(name, caller, request, lease, begun))
        self._streams[key] = _Stream(task, lease)
        task.add_done_callback(lambda _: self._streams.pop(key))
        return await asyncio.shield(begun)

    async def _renew(self, name: str, caller: Caller, _: Json) -> Json:
        with suppress(KeyError, RuntimeError):  # The latter is for one that has just ended.
            lease = self._streams[_stream_key(name, caller)].lease
            lease.reschedule(self._loop.time() + SUBSCRIPTION_S)
            return {}
        raise TickwrightError(wire.NOT_FOUND, "there is no subscription; subscribe again")

    async def _unsubscribe(self, name: str, caller: Caller, fields: Json) -> Json:
        _parse(wire.SubscribeRequest(), fields)  # Parsing serves only to refuse an unknown field.
        await self._end_stream(_stream_key(name, caller))
        return {}

    async def _end_stream(self, key: tuple[str, bytes]) -> None:
        if stream := self._streams.get(key):
            stream.task.cancel()
            await asyncio.wait([stream.task])

    async def _stream(
        self,
        name: str,
        caller: Caller,
        request: wire.SubscribeRequest,
        lease: asyncio.Timeout,
        begun: asyncio.Future[Json],
    ) -> None:
        topic = f"{self._prefix}/{name}"
        try:
            async with lease, self._channel.subscribe(caller, request) as subscription:
                begun.set_result({})
                async for events in subscription:
                    for event in events:
                        await self._client.publish(f"{topic}/event", dumps(event_json(event)))
            return
        except aiomqtt.MqttError:
            error = TickwrightError(wire.UNAVAILABLE, "the broker did not take an event")
        except TimeoutError:
            error = TickwrightError(wire.TIMED_OUT, f"not renewed within {SUBSCRIPTION_S} s")
        except Exception as other:
            error = self._channel.refusal(other)
        if not begun.done():
            begun.set_result(_failure(error))
            return
        with suppress(aiomqtt.MqttError, ValueError):
            notice = {"request": "subscribe", "id": None} | _failure(error)
            await self._client.publish(f"{topic}/reply", dumps(notice), qos=1)


def _stream_key(name: str, caller: Caller) -> tuple[str, bytes]:
    return name, caller.SerializeToString()


def _parse(message: M, fields: dict[str, Any]) -> M:
    try:
        return ParseDict(fields, message)
    except ParseError as error:
        raise invalid(" ".join(str(error).split())) from None


def _failure(error: TickwrightError) -> Json:
    sent = error.to_wire()
    retry = {"retry_after_ms": sent.retry_after_ms} if sent.retry_after_ms else {}
    return {"ok": False, "error": sent.message, "code": error.code_name, **retry}
