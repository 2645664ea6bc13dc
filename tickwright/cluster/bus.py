"""Calls, answers and notices between processes, and which of them holds the lobby."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from inspect import iscoroutine
from typing import Any, NamedTuple

import structlog
from google.protobuf.message import DecodeError, Message

from tickwright.cluster.background import Background, wait_for_event
from tickwright.cluster.directory import EVERYONE, LEASE_S, Directory
from tickwright.cluster.errors import QueueFullError, SlowQueryError, StoreError
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.timeouts import AwakeTimeout

log = structlog.get_logger()

Handler = Callable[[Any, str], Any]
"""Handles a message, given it and its sender. Its result, awaited if need be, answers a call."""

BEAT_S = 1.0
CALL_TIMEOUT_S = 5.0
_HELLO_TIMEOUT_S = 30.0
"""How long a hello waits for its answer.

The wait is long because a hello is much work for the lobby, and whatever could lose a hello also
ends the call sooner.
"""
_MAX_PROGRESS_S = 600
"""How long a handler may keep its caller waiting by reporting progress.

Work that takes longer is assumed to be stuck.
"""
_BEHIND_AFTER_S = 1.25 * BEAT_S
_FIELDS = {
    each.message_type: each.name
    for each in control.Control.DESCRIPTOR.oneofs_by_name["body"].fields
}


def unavailable(why: str) -> TickwrightError:
    """Make an UNAVAILABLE error, which tells the caller to try again."""
    return TickwrightError(wire.UNAVAILABLE, why)


def lobby_is_moving() -> TickwrightError:
    """Make the error for a request that met a change of lobby, and can be repeated."""
    return unavailable("the lobby is moving; try again shortly")


def as_refusal(error: Exception) -> TickwrightError:
    """Make the error that a caller is told of. A store's own error may name hosts, so is hidden."""
    if isinstance(error, TickwrightError):
        return error
    if isinstance(error, SlowQueryError):
        return unavailable("the request took too long in the server's database; try again shortly")
    if isinstance(error, QueueFullError):
        return unavailable("too many requests wait for the server's database; try again shortly")
    if isinstance(error, StoreError):
        return unavailable("the server's database is unavailable; try again shortly")
    log.error("a request failed", exc_info=error)
    return TickwrightError(wire.INTERNAL, "handling that request failed; see the server's log")


class _Call(NamedTuple):
    """A call that waits for its answer."""

    to: str
    answer: asyncio.Future[Any]
    timeout: AwakeTimeout


class Bus:
    """One process's end of the bus. Handlers start in the order that their messages were sent."""

    def __init__(self, node_id: str, directory: Directory) -> None:
        self.id = node_id
        self.directory = directory
        self.handlers: dict[type[Message], Handler] = {}
        self.term = 0
        """The lobby's term while this process holds the lobby, and otherwise 0."""
        self.lobby = ""
        """The id of the process that holds the lobby, or nothing while none is known to."""
        self.up = False
        self.link_losses = 0
        """How often the link to the directory has gone down. Messages may be lost each time."""
        self._loop = asyncio.get_running_loop()
        self._lobby_handlers: Mapping[type[Message], Handler] = {}
        self._lobby_term = 0
        self._silent_beats = 0
        self._enrolled = False
        self._hello_answered = asyncio.Event()
        self._report_due = asyncio.Event()
        self._calls = 0
        self._answers: dict[int, _Call] = {}
        self._hellos = 0
        self._echo_at: float | None = None
        self._tasks = Background()

    @property
    def enrolled(self) -> bool:
        """Whether the present lobby knows this process."""
        return self._enrolled and bool(self.lobby)

    @property
    def is_behind(self) -> bool:
        """Whether the lobby is behind with its messages, so that others' silence proves nothing.

        A shared directory sends back the lobby's own beat, in line with everything else. While
        that is overdue, so is whatever the others have sent.
        """
        return self._echo_at is not None and self._loop.time() - self._echo_at > _BEHIND_AFTER_S

    async def open(self) -> None:
        """Connect to the directory, and begin to take messages. Raises StoreError."""
        await self.directory.open(self)
        self._tasks.spawn(self._watch_for_silence())

    async def close(self) -> None:
        """Cancel the handlers that are under way, and disconnect."""
        await self._tasks.close()
        await self.directory.close()

    def notify(self, to: str, message: Message) -> None:
        """Send a message, with no answer and no word of whether it arrived."""
        self._send(to, _envelope(message))

    async def call(
        self,
        to: str,
        message: Message,
        timeout_s: float = CALL_TIMEOUT_S,
        *,
        with_progress: bool = False,
    ) -> Any:
        """Wait until the other side has acted, or raise TickwrightError.

        `with_progress` is for long work. The other side says on every beat that it is still at it,
        and the timeout then limits only its silence.
        """
        if not (to and self.up):
            raise unavailable("the lobby is unavailable; try again shortly")
        self._calls += 1
        envelope = _envelope(message)
        envelope.call = number = self._calls
        envelope.wants_progress = with_progress
        call = _Call(to, self._loop.create_future(), AwakeTimeout(timeout_s))
        self._answers[number] = call
        try:
            async with call.timeout:
                self._send(to, envelope)
                reply = await call.answer
        except TimeoutError:
            raise TickwrightError(wire.TIMED_OUT, f"no answer within {timeout_s:g} s") from None
        finally:
            del self._answers[number]
        if isinstance(reply, wire.Error):
            raise TickwrightError.from_wire(reply)
        return reply

    def give_up_on(self, node_id: str, why: str) -> None:
        """Fail the calls that wait for a process, or for EVERYONE."""
        for to, answer, _ in self._answers.values():
            if node_id in (to, EVERYONE) and not answer.done():
                answer.set_result(unavailable(why).to_wire())

    def keep_enrolled(
        self,
        hello: Callable[[], Message],
        report: Callable[[], Message],
        on_enrolled: Callable[[Any], None] = lambda _: None,
    ) -> None:
        """Report to the lobby on every beat, or say hello if it may have missed something."""
        self._tasks.spawn(self._report(hello, report, on_enrolled))

    async def wait_until_enrolled(self, timeout_s: float) -> None:
        """Return once a lobby has answered this process's first hello, or the time is up."""
        await wait_for_event(self._hello_answered, timeout_s)

    def report_now(self, *, afresh: bool = False) -> None:
        """Report without waiting for the beat. With `afresh`, say hello again instead."""
        if afresh:
            self._enrolled = False
        self._report_due.set()

    def lead(self, term: int, handlers: Mapping[type[Message], Handler]) -> None:
        """Act as the lobby for this term, and take these messages too until `stop_leading`."""
        self.term = term
        self._lobby_handlers = handlers

    def stop_leading(self) -> None:
        """Stop acting as the lobby."""
        self.term = 0
        self._lobby_handlers = {}
        if self.lobby == self.id:
            self._follow("", self._lobby_term + 1)  # So that its own last messages do not count.

    def on_data(self, data: bytes) -> None:
        """Take one message from the directory."""
        try:
            envelope = control.Control.FromString(data)
        except DecodeError:
            log.warning("ignored a message that is not from Tickwright")
            return
        if envelope.sender != self.id:
            self._take(envelope)
        elif envelope.HasField("leading"):
            self._echo_at = self._loop.time()

    def on_link(self, up: bool) -> None:
        """Note that the directory's link has come up or gone down. A loss fails every call."""
        self.up = up
        if up:
            self.notify(EVERYONE, control.WhoLeads())
        else:
            self.give_up_on(EVERYONE, "the server's directory is unavailable; try again shortly")
            self._follow("", self._lobby_term)
            self.link_losses += 1

    async def _report(
        self,
        hello: Callable[[], Message],
        report: Callable[[], Message],
        on_enrolled: Callable[[Any], None],
    ) -> None:
        """Send a hello or a report on every beat, even if the last has not been answered."""
        while True:
            if self._enrolled:
                self._tasks.spawn(self._send_report(report))
            elif self.lobby:
                # Set first, so that whatever clears it during the call has the last word.
                self._enrolled = True
                self._hellos += 1
                self._tasks.spawn(self._send_hello(hello, on_enrolled))
            await wait_for_event(self._report_due, BEAT_S)

    async def _send_hello(
        self, hello: Callable[[], Message], on_enrolled: Callable[[Any], None]
    ) -> None:
        number = self._hellos
        try:
            on_enrolled(await self.call(self.lobby, hello(), _HELLO_TIMEOUT_S))
            self._hello_answered.set()
        except TickwrightError:
            if number == self._hellos:
                # If a later hello has been sent, its outcome decides instead.
                self._enrolled = False

    async def _send_report(self, report: Callable[[], Message]) -> None:
        number = self._hellos
        try:
            await self.call(self.lobby, report(), LEASE_S)
        except TickwrightError as error:
            # A lobby that is slow has missed nothing, and a hello would only slow it further.
            if error.code != wire.TIMED_OUT and number == self._hellos:
                self._enrolled = False

    async def _watch_for_silence(self) -> None:
        # Counting beats rather than seconds means that a pause of our own is not taken for silence.
        while True:
            await asyncio.sleep(BEAT_S)
            self._silent_beats += 1
            if self._silent_beats * BEAT_S > LEASE_S:
                self._follow("", self._lobby_term)
            if self._silent_beats * BEAT_S > 10 * LEASE_S:
                self._lobby_term = 0  # The database may have been restored, and its terms with it.

    def _follow(self, lobby: str, term: int) -> None:
        """Record which process holds the lobby. An empty `lobby` means that none does."""
        if (lobby, term) != (self.lobby, self._lobby_term):
            if self.lobby not in ("", lobby):
                self.give_up_on(self.lobby, "the lobby is moving; try again shortly")
            self.lobby = lobby
            self._lobby_term = term
            self.report_now(afresh=True)

    def _send(self, to: str, envelope: control.Control) -> None:
        envelope.sender = self.id
        envelope.term = self.term
        if to in (self.id, EVERYONE):
            self._loop.call_soon(self._take, envelope)
        if to not in (self.id, "") and self.up:
            self.directory.send(to, envelope.SerializeToString())

    def _take(self, envelope: control.Control) -> None:
        if envelope.term:
            if envelope.term < self._lobby_term:
                return
            self._silent_beats = 0
            self._follow(envelope.sender, envelope.term)
        name = envelope.WhichOneof("body")
        message = getattr(envelope, name) if name else None
        kind: Any = type(message)
        if envelope.answers:
            call = self._answers.get(envelope.answers)
            if call and not call.answer.done():
                call.answer.set_result(message)
        elif envelope.working_on:
            if call := self._answers.get(envelope.working_on):
                call.timeout.restart()
        elif isinstance(message, control.WhoLeads):
            if self.term:
                self.notify(envelope.sender, control.Leading())
        elif handler := self.handlers.get(kind) or self._lobby_handlers.get(kind):
            self._handle(envelope, handler, message)
        else:
            self._answer(envelope, lobby_is_moving().to_wire())

    def _handle(self, envelope: control.Control, handler: Handler, message: Any) -> None:
        try:
            reply = handler(message, envelope.sender)
        except Exception as error:
            reply = as_refusal(error).to_wire()
        if iscoroutine(reply):
            self._tasks.spawn(self._answer_later(envelope, reply)).add_done_callback(
                # The task may have been cancelled before the handler began.
                lambda _: reply.close()
            )
        else:
            self._answer(envelope, reply)

    async def _answer_later(self, envelope: control.Control, work: Awaitable[Any]) -> None:
        telling = envelope.wants_progress and self._tasks.spawn(self._tell_progress(envelope))
        try:
            reply = await work
        except Exception as error:
            reply = as_refusal(error).to_wire()
        finally:
            if telling:
                telling.cancel()
        self._answer(envelope, reply)

    async def _tell_progress(self, asked: control.Control) -> None:
        for _ in range(int(_MAX_PROGRESS_S / BEAT_S)):
            await asyncio.sleep(BEAT_S)
            self._send(asked.sender, control.Control(working_on=asked.call))

    def _answer(self, asked: control.Control, reply: Message | None) -> None:
        if asked.call:
            answer = control.Control() if reply is None else _envelope(reply)
            answer.answers = asked.call
            self._send(asked.sender, answer)


def _envelope(message: Message) -> control.Control:
    fields: dict[str, Any] = {_FIELDS[message.DESCRIPTOR]: message}
    return control.Control(**fields)
