"""The server's side of a connection: version agreement, heartbeats, and whose turn it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from google.protobuf.message import Message

from tickwright.protocol import PROTOCOL_VERSION, TickwrightError, decode, encode, wire
from tickwright.transport.connection import Connection
from tickwright.transport.layer import lost
from tickwright.transport.limits import Limits
from tickwright.transport.message_gate import MessageGate

Handlers = dict[type[Message], Callable[[Any], None]]


class SessionRegistry(Protocol):
    """What a session needs of the `AdmissionControl` that let it in."""

    limits: Limits

    def welcome(self) -> wire.Welcome:
        """Return what a new session is told of the server."""

    def count_as_anonymous(self, session: "Session", is_anonymous: bool) -> None:
        """Say whether a session counts towards `max_anonymous`."""

    def next_retry_s(self) -> float:
        """Return how long one more refused client should stay away."""

    def on_closed(self, session: "Session", *, lingers: bool) -> None:
        """Forget a session. If it `lingers`, its socket stays open for a moment yet."""

    def count_refusal(self, code: int) -> None:
        """Count an error that was sent to a peer, or that a peer closed with."""


class Session:
    """Takes a Hello, and then the messages in `first`. A subclass moves on through `expect`."""

    def __init__(self, connection: Connection, registry: SessionRegistry, first: Handlers) -> None:
        self.connection = connection
        self.limits = limits = registry.limits
        self.opened_at = connection.loop.time()
        self.anonymous = True
        self._awaits_server = False
        self._registry = registry
        self._first = first
        self._handlers: Handlers = {wire.Hello: self._hello}
        self._gate = MessageGate(connection, limits)
        connection.attach(self, limits.max_frame_bytes)

    def expect(self, handlers: Handlers) -> None:
        """From now on take only these messages, beside pings and a goodbye."""
        self._handlers = {wire.Goodbye: self._goodbye, **handlers}

    def identified(self) -> None:
        """Lift the limits on the anonymous, because the peer has logged in or shown a ticket."""
        self.anonymous = False
        self._registry.count_as_anonymous(self, False)

    @contextmanager
    def logging_in(self, *, has_token: bool) -> Iterator[None]:
        """Stop the login's timeout while the server works, since that is not the peer's delay.

        A peer that has shown a genuine token also leaves its place among the anonymous to the
        next one. It takes that place again if the login fails.
        """
        waited_s = self.connection.loop.time() - self.opened_at
        # Otherwise a peer could stay for ever, by always having another login under way.
        self._awaits_server = waited_s <= self.limits.login_timeout_s
        self._registry.count_as_anonymous(self, self.anonymous and not has_token)
        try:
            yield
        finally:
            self._awaits_server = False
            self._registry.count_as_anonymous(self, self.anonymous)

    def send(self, message: Message) -> None:
        """Send one message."""
        self.connection.send(encode(message))

    def refuse(self, error: wire.Error) -> None:
        """Decline one request or input. The connection stays."""
        self._registry.count_refusal(error.code)
        self.send(error)

    def on_frame(self, tag: int, payload: bytes) -> None:
        """Give a message to its handler. Raises TickwrightError if it is bad or out of turn."""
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
        self._gate.admit(self.connection.heard_at)
        handler(message)

    def on_close(self, error: TickwrightError | None) -> None:
        """Count the error, if there is one, and leave the registry."""
        is_lost = error is not None and error.code == wire.DISCONNECTED
        if error and not is_lost:
            self._registry.count_refusal(error.code)
        self._registry.on_closed(self, lingers=not is_lost)

    def check(self, now: float) -> None:
        """Raise if the peer has been silent, slow to log in, or slow to read for too long."""
        limits = self.limits
        if now - self.connection.heard_at > limits.idle_timeout_s:
            raise TickwrightError(wire.TIMED_OUT, f"nothing heard for {limits.idle_timeout_s:g} s")
        owes_login = self.anonymous and not self._awaits_server
        if owes_login and now - self.opened_at > limits.login_timeout_s:
            message = f"no login or ticket within {limits.login_timeout_s:g} s"
            raise TickwrightError(wire.TIMED_OUT, message)
        self._gate.check_backlog()

    def _hello(self, hello: wire.Hello) -> None:
        if not hello.min_version <= PROTOCOL_VERSION <= hello.max_version:
            raise TickwrightError(
                wire.VERSION_MISMATCH,
                f"the server speaks version {PROTOCOL_VERSION}, "
                f"not {hello.min_version} to {hello.max_version}",
            )
        self.connection.route(self._gate)
        self.expect(self._first)
        self.send(self._registry.welcome())

    def _goodbye(self, _: wire.Goodbye) -> None:
        self.connection.drop(lost("the client said goodbye"))
