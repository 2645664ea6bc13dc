"""Lets aiohttp serve requests from the top of a stack of layers."""

import asyncio
from collections.abc import Callable
from typing import Any, NoReturn

from tickwright.protocol import TickwrightError
from tickwright.transport.layer import Layer, lost
from tickwright.transport.sockets import Stream

STALL_S = 60.0
"""How long a request or its response may go with no byte moving."""


class HttpLayer(Layer):
    """Gives bytes to an aiohttp handler, until the socket closes or becomes a WebSocket.

    A request may take any time while its bytes keep moving. The socket is aborted if they stall,
    or if the peer takes too long to send a request's headers.
    """

    def __init__(
        self,
        stream: Stream,
        handler: asyncio.Protocol,
        extra_info: dict[str, Any],
        on_done: Callable[[], None],
        *,
        next_request_s: float,
    ) -> None:
        """`extra_info` is what the handler's transport will say of itself."""
        self.closing = False
        self._stream = stream
        self._handler: asyncio.Protocol | None = handler
        self._on_done = on_done
        self._next_request_s = next_request_s
        self._loop = asyncio.get_running_loop()
        self._requests_open = 0
        self._bytes_moved = 0
        """The bytes of responses and request bodies so far.

        A trickle of headers is not progress.
        """
        self._timer = self._loop.call_later(next_request_s, self.abort)
        handler.connection_made(_Transport(self, extra_info))

    def begin_request(self, next_request_s: float) -> None:
        """Note that a request's headers have arrived.

        After its response, the next request has `next_request_s` to come.
        """
        self._next_request_s = next_request_s
        self._requests_open += 1
        self._restart_timer()

    def end_request(self) -> None:
        """Note that a whole response has been written, though some of it may be unsent."""
        self._requests_open -= 1
        self._restart_timer()

    def hand_over(self) -> Layer | None:
        """Leave the stack, and return the layer below for another to sit on, if it is open."""
        below = None if self.closing else self.below
        if below:
            self.set_reading(True)
            self.on_lost(lost("it is a WebSocket now"))
        return below

    def set_reading(self, reading: bool) -> None:
        """Pause or resume reading from the socket."""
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

    def write(self, data: bytes) -> None:
        """Send bytes of a response, and count them as progress."""
        self._bytes_moved += len(data)
        super().write(data)

    def receive(self, data: bytes, arrived_at: float) -> None:
        """Give bytes to the handler. Those of a request's body count as progress."""
        if self._requests_open:
            self._bytes_moved += len(data)
        if self._handler and not self.closing:
            self._handler.data_received(data)

    def on_eof(self, may_reply: bool) -> None:
        """Close, once what has been written is sent."""
        self.close()

    def on_congestion(self, congested: bool) -> None:
        """Have the handler pause or resume its writing."""
        if self._handler is None:
            return
        if congested:
            self._handler.pause_writing()
        else:
            self._handler.resume_writing()

    def on_lost(self, error: TickwrightError) -> None:
        """Tell the handler and the listener that the socket has gone."""
        super().on_lost(error)
        if self._handler is None:
            return
        # Later, as asyncio's transports do, since this may be inside one of the handler's writes.
        self._loop.call_soon(self._handler.connection_lost, None)
        self._handler = None
        self.closing = True
        self._timer.cancel()
        self._on_done()

    def _progress(self) -> tuple[int, int]:
        return self._bytes_moved, self.unsent_bytes()

    def _restart_timer(self) -> None:
        self._timer.cancel()
        if self._handler:
            busy = self._requests_open or self.unsent_bytes()
            wait_s = STALL_S if busy else self._next_request_s
            self._timer = self._loop.call_later(wait_s, self._abort_if_stalled, self._progress())

    def _abort_if_stalled(self, earlier_progress: tuple[int, int]) -> None:
        if self._progress() == earlier_progress:
            self.abort()
        else:
            self._restart_timer()


class _Transport(asyncio.Transport):
    """The layer, as aiohttp expects a socket to look."""

    def __init__(self, layer: HttpLayer, extra_info: dict[str, Any]) -> None:
        super().__init__(extra_info)
        self._layer = layer

    @property
    def _sendfile_compatible(self) -> NoReturn:
        """Tells asyncio that `sendfile` is unsupported, in the way that makes aiohttp fall back."""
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
