"""The channel between a gateway and a battle worker: calls, answers and notices."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import structlog
from google.protobuf.message import Message

from tickwright.protocol import FrameDecoder, TickwrightError, wire
from tickwright.protocol.frames import frame, parse
from tickwright.protocol.pb.control_pb2 import Control

log = structlog.get_logger()

Handler = Callable[[Any], Awaitable[None] | None]
"""Takes a message. Returning answers a call; raising TickwrightError fails it."""

CALL_TIMEOUT_S = 5.0
_MAX_FRAME_BYTES = 1 << 20
_MAX_BACKLOG_BYTES = 16 << 20
_FIELDS = {
    each.message_type: each.name for each in Control.DESCRIPTOR.oneofs_by_name["body"].fields
}


class Channel(Protocol):
    def notify(self, message: Message) -> None: ...

    async def call(self, message: Message) -> None:
        """Wait until the other side has acted, or raise TickwrightError."""


class StreamChannel:
    """A channel over a byte stream. Handlers start in the order their messages were sent."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._calls = 0
        self._answers: dict[int, asyncio.Future[TickwrightError | None]] = {}

    def notify(self, message: Message) -> None:
        self._send(_envelope(message))

    async def call(self, message: Message) -> None:
        if self._writer.is_closing():
            raise _closed()
        self._calls += 1
        envelope = _envelope(message)
        envelope.call = self._calls
        answer = self._answers[envelope.call] = asyncio.get_running_loop().create_future()
        self._send(envelope)
        try:
            async with asyncio.timeout(CALL_TIMEOUT_S):
                error = await answer
        except TimeoutError:
            error = TickwrightError(wire.TIMED_OUT, f"no answer within {CALL_TIMEOUT_S:g} s")
        finally:
            del self._answers[envelope.call]
        if error:
            raise error

    async def serve(self, handler: Handler) -> None:
        """Handle what arrives until the stream ends and the last handler has returned."""
        decoder = FrameDecoder(_MAX_FRAME_BYTES)
        async with asyncio.TaskGroup() as handling:
            try:
                while data := await self._reader.read(1 << 16):
                    for _, payload in decoder.feed(data):
                        envelope = parse(Control, payload)
                        if envelope.answers:
                            self._take_answer(envelope)
                        else:
                            handling.create_task(self._handle(envelope, handler))
            except (OSError, TickwrightError) as error:
                log.warning("the worker channel broke", error=str(error))
            finally:
                self.close()

    def close(self) -> None:
        self._writer.close()
        for answer in self._answers.values():
            if not answer.done():
                answer.set_result(_closed())

    def _take_answer(self, envelope: Control) -> None:
        answer = self._answers.get(envelope.answers)
        if answer and not answer.done():
            failed = envelope.HasField("error")
            answer.set_result(TickwrightError.from_wire(envelope.error) if failed else None)

    async def _handle(self, envelope: Control, handler: Handler) -> None:
        answer = Control(answers=envelope.call)
        try:
            body = envelope.WhichOneof("body")
            if body is None:
                raise TickwrightError(wire.UNKNOWN_TAG, "this build does not know that message")
            if (work := handler(getattr(envelope, body))) is not None:
                await work
        except TickwrightError as error:
            answer.error.CopyFrom(error.to_wire())
        except Exception as error:
            log.exception("a channel message's handler failed")
            answer.error.CopyFrom(TickwrightError(wire.INTERNAL, repr(error)).to_wire())
        if envelope.call:
            self._send(answer)

    def _send(self, envelope: Control) -> None:
        if self._writer.is_closing():
            return
        self._writer.write(frame(0, envelope.SerializeToString()))
        if self._writer.transport.get_write_buffer_size() > _MAX_BACKLOG_BYTES:
            self._writer.transport.abort()


def _envelope(message: Message) -> Control:
    fields: dict[str, Any] = {_FIELDS[message.DESCRIPTOR]: message}
    return Control(**fields)


def _closed() -> TickwrightError:
    return TickwrightError(wire.DISCONNECTED, "the worker channel is closed")
