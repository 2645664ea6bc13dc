"""The server's side of a connection: version agreement, heartbeats, and whose turn it is."""

from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message

from tickwright.protocol import PROTOCOL_VERSION, TickwrightError, decode, encode, wire
from tickwright.protocol.rate import TokenBucket
from tickwright.transport.connection import Connection, lost
from tickwright.transport.limits import Limits

Handlers = dict[type[Message], Callable[[Any], None]]


class Session:
    """A subclass says what it accepts at each stage through `expect`."""

    def __init__(self, connection: Connection, limits: Limits, first: Handlers) -> None:
        self.connection = connection
        self.limits = limits
        self.opened_at = connection.loop.time()
        self.anonymous = True
        self.seal_key = b""
        self.on_identified: Callable[[], None] = lambda: None
        self.on_gone: Callable[[], None] = lambda: None
        self.on_refusal: Callable[[int], None] = lambda code: None
        self._first = first
        self._handlers: Handlers = {wire.Hello: self._hello}
        self._allowance = TokenBucket(limits.messages_per_second, limits.message_burst)
        connection.decoder.max_bytes = limits.max_frame_bytes
        connection.receiver = self

    def expect(self, handlers: Handlers) -> None:
        self._handlers = {wire.Ping: self._ping, wire.Goodbye: self._goodbye, **handlers}

    def identified(self) -> None:
        self.anonymous = False
        self.on_identified()

    def send(self, message: Message) -> None:
        self.connection.send(encode(message))

    def refuse(self, error: wire.Error) -> None:
        """Decline one request or input. The connection stays."""
        self.on_refusal(error.code)
        self.send(error)

    def on_frame(self, tag: int, payload: bytes) -> None:
        message = decode(tag, payload)
        handler = self._handlers.get(type(message))
        if handler is None:
            if isinstance(message, wire.Error):
                self.connection.drop(TickwrightError.from_wire(message))
                return
            expected = ", ".join(kind.__name__ for kind in self._handlers)
            raise TickwrightError(
                wire.OUT_OF_TURN, f"{type(message).__name__} is out of turn; expected {expected}"
            )
        if not self._allowance.take(self.connection.heard_at):
            rate = self.limits.messages_per_second
            raise TickwrightError(wire.RATE_LIMITED, f"more than {rate} messages a second")
        self._check_backlog()
        handler(message)

    def on_close(self, error: TickwrightError | None) -> None:
        if error and error.code != wire.DISCONNECTED:
            self.on_refusal(error.code)
        self.on_gone()

    def check(self, now: float) -> None:
        """Raise if the peer has been silent, slow to log in, or slow to read for too long."""
        limits = self.limits
        if now - self.connection.heard_at > limits.idle_timeout_s:
            raise TickwrightError(wire.TIMED_OUT, f"nothing heard for {limits.idle_timeout_s:g} s")
        if self.anonymous and now - self.opened_at > limits.login_timeout_s:
            message = f"no login or ticket within {limits.login_timeout_s:g} s"
            raise TickwrightError(wire.TIMED_OUT, message)
        self._check_backlog()

    def _check_backlog(self) -> None:
        if self.connection.backlog > self.limits.max_backlog_bytes:
            message = f"more than {self.limits.max_backlog_bytes} bytes are waiting to be read"
            raise TickwrightError(wire.TOO_SLOW, message)

    def _hello(self, hello: wire.Hello) -> None:
        if not hello.min_version <= PROTOCOL_VERSION <= hello.max_version:
            raise TickwrightError(
                wire.VERSION_MISMATCH,
                f"the server speaks version {PROTOCOL_VERSION}, "
                f"not {hello.min_version} to {hello.max_version}",
            )
        self.expect(self._first)
        idle_ms = int(self.limits.idle_timeout_s * 1000)
        self.send(
            wire.Welcome(version=PROTOCOL_VERSION, seal_key=self.seal_key, idle_timeout_ms=idle_ms)
        )

    def _ping(self, ping: wire.Ping) -> None:
        self.send(wire.Pong(echo=ping.echo, held_us=int(self.connection.held_s * 1e6)))

    def _goodbye(self, _: wire.Goodbye) -> None:
        self.connection.drop(lost("the client said goodbye"))
