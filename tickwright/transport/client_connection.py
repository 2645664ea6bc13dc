"""The client's side of a connection: version agreement, heartbeats and the round trip."""

import asyncio
import ssl
from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message

from tickwright.protocol import PROTOCOL_VERSION, TickwrightError, encode, wire
from tickwright.protocol.frames import MAX_STATE_BYTES, MESSAGE_TYPES, parse
from tickwright.timeouts import AwakeTimeout
from tickwright.transport.conditions import Conditions
from tickwright.transport.connection import Connection
from tickwright.transport.connectors import open_connection
from tickwright.transport.endpoint import SCHEMES, Endpoint
from tickwright.transport.layer import lost

_BEAT_S = 1.0
_SILENCE_S = 6.0
_BEATS_A_PING = 3
"""How many beats pass between pings, after the first few.

A ping costs a server as much as several inputs.
"""


def is_supported(url: str) -> bool:
    """Whether this client has a URL's transport. A newer server may offer others."""
    return url.partition(":")[0] in SCHEMES


class ClientConnection:
    """Agrees a version with a server, and then exchanges messages and heartbeats with it."""

    def __init__(
        self,
        on_message: Callable[[Any], None],
        on_close: Callable[[TickwrightError | None], None],
    ) -> None:
        """`on_close` is called only for a connection that `open` returned from."""
        self._connection: Connection | None = None
        self._beats_a_ping = _BEATS_A_PING
        self._beats = 0
        self._timed = False
        self.round_trip_s = 0.0
        self.seal_key = b""
        self.welcome = wire.Welcome()
        self._on_message = on_message
        self._on_close = on_close
        self._loop = asyncio.get_running_loop()
        self._welcomed: asyncio.Future[TickwrightError | None] = self._loop.create_future()
        self._open = False
        self._heartbeat: asyncio.TimerHandle | None = None
        self._asked_at = 0.0
        self._awaited_echo = 0
        self._streaming = False
        self._ping_due = False
        self._bytes_at_last_beat = 0
        self._silent_beats = 0

    @property
    def connection(self) -> Connection:
        """The underlying connection, once `open` has returned."""
        assert self._connection, "the connection has not been opened"
        return self._connection

    async def open(
        self,
        endpoint: Endpoint,
        conditions: Conditions | None = None,
        trust: ssl.SSLContext | None = None,
    ) -> None:
        """Connect, and wait for the server's Welcome. Raises its refusal, or DISCONNECTED."""
        if endpoint.scheme == "kcps" and not endpoint.key:
            endpoint = endpoint._replace(key=await _fetch_seal_key(endpoint, conditions, trust))
        try:
            async with AwakeTimeout(_SILENCE_S):
                await open_connection(endpoint, conditions, self._attach, trust)
                refusal = await self._welcomed
            if refusal and refusal.code != wire.DISCONNECTED:
                raise refusal
            if refusal or self.connection.closed:
                raise OSError(refusal.message if refusal else "it closed the connection")
            self._open = True
        except OSError as error:
            why = error.strerror or str(error) or "no answer"
            raise lost(f"cannot connect to {endpoint}: {why}") from None
        finally:
            if not self._open and self._connection:
                self._connection.drop(None)

    def send(self, message: Message) -> None:
        """Send one message."""
        self.connection.send(encode(message))

    def stream(self, frames: bytes) -> None:
        """Send a tick's frames, and with them any ping that is due.

        The server timestamps each read only once, so a separate ping would distort an input's time
        of arrival.
        """
        connection = self.connection
        if not self._streaming:
            connection.start_ticking(None)
        due = self._ping_due
        self._ping_due = False
        self._streaming = True
        connection.send(frames + self._ping() if due else frames)

    def on_frame(self, tag: int, payload: bytes) -> None:
        """Handle a frame of the connection's own, or pass its message to `on_message`."""
        if tag not in MESSAGE_TYPES:  # A newer server may have more to say.
            return
        message = parse(MESSAGE_TYPES[tag], payload)
        if tag == wire.TAG_PONG:
            if message.echo == self._awaited_echo:
                self._awaited_echo = 0
                sample_s = max(self._loop.time() - self._asked_at - message.held_us / 1e6, 0)
                # The greeting's figure was only a guess: it may have waited for a tick.
                self.round_trip_s += (sample_s - self.round_trip_s) / (2 if self._timed else 1)
                self._timed = True
        elif tag == wire.TAG_WELCOME:
            self._welcome(message)
        elif tag == wire.TAG_GOODBYE:
            self.connection.drop(lost("the server closed the connection"))
        elif tag == wire.TAG_ERROR and message.fatal:
            self.connection.drop(TickwrightError.from_wire(message))
        else:
            self._on_message(message)

    def on_close(self, error: TickwrightError | None) -> None:
        """Stop the heartbeat, and tell whoever is opening or using the connection."""
        if self._heartbeat:
            self._heartbeat.cancel()
        if not self._welcomed.done():
            self._welcomed.set_result(error)
        if self._open:
            self._on_close(error)

    def _attach(self, connection: Connection) -> None:
        self._connection = connection
        connection.attach(self, MAX_STATE_BYTES)
        self._asked_at = self._loop.time()
        self.send(wire.Hello(min_version=PROTOCOL_VERSION, max_version=PROTOCOL_VERSION))

    def _welcome(self, welcome: wire.Welcome) -> None:
        if self._welcomed.done():
            return
        self.round_trip_s = self._loop.time() - self._asked_at
        self.seal_key = welcome.seal_key
        self.welcome = welcome
        if welcome.idle_timeout_ms < 3000 * _BEAT_S * self._beats_a_ping:
            self._beats_a_ping = 1
        self._heartbeat = self._loop.call_later(_BEAT_S, self._beat)
        self._welcomed.set_result(None)

    def _beat(self) -> None:
        # Counting beats rather than seconds means that a pause of our own is not taken for silence.
        heard = self.connection.bytes_in != self._bytes_at_last_beat
        self._bytes_at_last_beat = self.connection.bytes_in
        self._silent_beats = 0 if heard else self._silent_beats + 1
        if self._silent_beats * _BEAT_S >= _SILENCE_S:
            self.connection.drop(lost(f"the server has been silent for {_SILENCE_S:g} s"))
            return
        self._heartbeat = self._loop.call_later(_BEAT_S, self._beat)
        self._beats += 1
        is_ping_beat = self._beats < _BEATS_A_PING or self._beats % self._beats_a_ping == 0
        is_due = self._ping_due or is_ping_beat
        # While ticks are being sent, the ping waits to go with the next of them.
        self._ping_due = is_due and self._streaming
        self._streaming = False
        if is_due and not self._ping_due:
            self.connection.send(self._ping())

    def _ping(self) -> bytes:
        now = self._loop.time()
        echo = int(now * 1000) | 1
        if not self._awaited_echo:
            self._awaited_echo = echo
            self._asked_at = now
        return encode(wire.Ping(echo=echo))


async def _fetch_seal_key(
    endpoint: Endpoint, conditions: Conditions | None, trust: ssl.SSLContext | None
) -> bytes:
    """Fetch a server's key over TLS at the same port, so that its certificate vouches for it."""
    client = ClientConnection(lambda message: None, lambda error: None)
    await client.open(endpoint._replace(transport="tcp"), conditions, trust)
    client.connection.close()
    return client.seal_key
