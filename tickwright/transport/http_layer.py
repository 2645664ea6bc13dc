"""Lets aiohttp serve requests from the top of a stack of layers."""

import asyncio
from collections.abc import Callable
from typing import Any, NoReturn

from tickwright.protocol import TickwrightError
from tickwright.transport.layer import Layer, lost
from tickwright.transport.sockets import Stream


class HttpLayer(Layer):
    """Gives bytes to an aiohttp handler, until the socket closes or becomes a WebSocket."""

    def __init__(
        self,
        stream: Stream,
        handler: asyncio.Protocol,
        extra_info: dict[str, Any],
        on_done: Callable[[], None],
    ) -> None:
        """`extra_info` is what the handler's transport will say of itself."""
        self.closing = False
        self._stream = stream
        self._handler: asyncio.Protocol | None = handler
        self._on_done = on_done
        self._loop = asyncio.get_running_loop()
        self._deadline: asyncio.TimerHandle | None = None
        handler.connection_made(_Transport(self, extra_info))

    def set_deadline(self, seconds: float) -> None:
        """Abort after this long, unless this is called again first."""
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self._loop.call_later(seconds, self.abort)

    def hand_over(self) -> Layer | None:
        """Leave the stack, and return the layer below for another to sit on, if it is open."""
        below = None if self.closing else self.below
        if below:
            self.set_reading(True)
            self.on_lost(lost("it is a WebSocket now"))
        return below

    def set_reading(self, reading: bool) -> None:
        if self._handler is None:
            return
        if reading:
            self._stream.resume_reading()
        else:
            self._stream.pause_reading()

    def close(self) -> None:
        """Send what has been written, and then close."""
        if not self.closing:
            self.closing = True
            self.finish(None)

    def receive(self, data: bytes, arrived_at: float) -> None:
        if self._handler and not self.closing:
            self._handler.data_received(data)

    def on_eof(self, may_reply: bool) -> None:
        self.close()

    def on_congestion(self, congested: bool) -> None:
        if self._handler is None:
            return
        if congested:
            self._handler.pause_writing()
        else:
            self._handler.resume_writing()

    def on_lost(self, error: TickwrightError) -> None:
        super().on_lost(error)
        if self._handler is None:
            return
        # Later, as asyncio's transports do, since this may be inside one of the handler's writes.
        self._loop.call_soon(self._handler.connection_lost, None)
        self._handler = None
        self.closing = True
        if self._deadline:
            self._deadline.cancel()
        self._on_done()


class _Transport(asyncio.Transport):
    """The layer, as aiohttp expects a socket to look."""

    def __init__(self, layer: HttpLayer, extra_info: dict[str, Any]) -> None:
        super().__init__(extra_info)
        self._layer = layer

    @property
    def _sendfile_compatible(self) -> NoReturn:
        """asyncio's `sendfile` asks. Only on this error does aiohttp write the file instead."""
        raise NotImplementedError

    def write(self, data: Any) -> None:
        self._layer.write(bytes(data))

    def get_write_buffer_size(self) -> int:
        return self._layer.unsent_bytes()

    def is_closing(self) -> bool:
        return self._layer.closing

    def pause_reading(self) -> None:
        self._layer.set_reading(False)

    def resume_reading(self) -> None:
        self._layer.set_reading(True)

    def close(self) -> None:
        self._layer.close()

    def abort(self) -> None:
        self._layer.abort()
