"""The client's half of WebSocket, as a layer over the `websockets` package's protocol."""

import asyncio
import re
from collections.abc import Callable

from websockets.client import ClientProtocol
from websockets.exceptions import InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import WebSocketURI

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import MAX_STATE_BYTES
from tickwright.transport.endpoint import Endpoint
from tickwright.transport.layer import Layer, lost

_MAX_SENT_BYTES = 64 << 10
"""The most bytes in one message. A proxy may buffer each message whole, so more is split."""
_HTTP_VERSION = b"HTTP/1."
_BUSY_STATUSES = (429, 503)


class WebSocketClientLayer(Layer):
    """Sends a stream as binary messages."""

    def __init__(self, endpoint: Endpoint, on_open: Callable[[], None]) -> None:
        """`on_open` is called before anything is passed up, since a full server speaks first."""
        self.opened: asyncio.Future[TickwrightError | None]
        """A future for the end of the handshake, with the reason if it failed."""
        self.opened = asyncio.get_running_loop().create_future()
        uri = WebSocketURI(endpoint.secure, endpoint.host, endpoint.port, endpoint.path, "")
        self._protocol = ClientProtocol(uri, max_size=MAX_STATE_BYTES)
        self.needs_slash = False
        """Whether the server redirected the request to the same path with a slash at the end."""
        self._path = endpoint.path
        self._first_bytes = b""
        self._on_open = on_open

    def start(self) -> None:
        """Send the HTTP request."""
        self._protocol.send_request(self._protocol.connect())
        self._flush()

    def receive(self, data: bytes, arrived_at: float) -> None:
        """Follow the handshake, and then pass up the payloads of binary messages."""
        protocol = self._protocol
        protocol.receive_data(data)
        if not self.opened.done():
            self._follow_handshake(data)
        frames = [event for event in protocol.events_received() if isinstance(event, Frame)]
        self._flush()
        for frame in frames:
            if frame.opcode in (Opcode.BINARY, Opcode.CONT):
                super().receive(bytes(frame.data), arrived_at)
            elif frame.opcode == Opcode.TEXT:
                self.on_fault(TickwrightError(wire.MALFORMED, "send binary messages, not text"))
        if protocol.state in (State.CLOSING, State.CLOSED):
            self.on_eof(may_reply=False)

    def on_eof(self, may_reply: bool) -> None:
        """Fail the handshake if it is still under way, and pass the end up."""
        self._end_handshake(lost("it closed the connection"))
        super().on_eof(may_reply)

    def on_lost(self, error: TickwrightError) -> None:
        """Fail the handshake if it is still under way, and pass the loss up."""
        self._end_handshake(error)
        super().on_lost(error)

    def write(self, data: bytes) -> None:
        """Send bytes as binary messages, if the WebSocket is open."""
        if self._protocol.state is State.OPEN:
            for start in range(0, len(data), _MAX_SENT_BYTES):
                self._protocol.send_binary(data[start : start + _MAX_SENT_BYTES])
            self._flush()

    def finish(self, error: TickwrightError | None) -> None:
        """Send a close frame, and then close gracefully."""
        if self._protocol.state is State.OPEN:
            self._protocol.send_close(1000)
            self._flush()
        super().finish(error)

    def _follow_handshake(self, data: bytes) -> None:
        """End the handshake once it is answered. A redirect fails, as it could lead to plain ws."""
        self._first_bytes = (self._first_bytes + data)[: len(_HTTP_VERSION)]
        failure = self._protocol.handshake_exc
        if isinstance(failure, InvalidStatus):
            locations = failure.response.headers.get_all("Location")
            self.needs_slash = any(each.endswith(f"{self._path}/") for each in locations)
            self._end_handshake(_refusal_in(failure.response))
        elif failure or not _HTTP_VERSION.startswith(self._first_bytes):
            self._end_handshake(lost("it does not speak WebSocket"))
        elif self._protocol.state is not State.CONNECTING:
            self._end_handshake(None)
            self._on_open()

    def _end_handshake(self, failure: TickwrightError | None) -> None:
        if not self.opened.done():
            self.opened.set_result(failure)

    def _flush(self) -> None:
        if data := b"".join(self._protocol.data_to_send()):
            super().write(data)


def _refusal_in(response: Response) -> TickwrightError:
    """Turn an HTTP refusal into an error.

    A relay or a proxy that is only busy says when to come back, in whole seconds.
    """
    why = f"it answered with HTTP status {response.status_code}"
    seconds = "".join(response.headers.get_all("Retry-After")[:1])
    if response.status_code in _BUSY_STATUSES and re.fullmatch("[0-9]{1,6}", seconds):
        return TickwrightError(wire.DISCONNECTED, why, int(seconds))
    return lost(why)
