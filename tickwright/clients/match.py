"""A match, as one player or spectator follows it."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, TypeVar

from tickwright.clients.gateway_link import GatewayLink
from tickwright.clients.match_link import LinkHandlers, MatchLink, MatchState
from tickwright.clients.pending_commands import PendingCommands, too_late
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.sim import Command, Event, Game, Input, View
from tickwright.sim.game import Moves
from tickwright.sync.follower import Certainty, Stats
from tickwright.sync.match_client import MatchClient, Netcode
from tickwright.transport.layer import lost

E = TypeVar("E", bound=Event)

_HOLD_FIRST_EVENTS_S = 1.0


class Match:
    """A running match, as one player or spectator follows it. Get one from `Room.match`.

    `async for view in match` yields once for each of the client's ticks, until the result.

    In an event-driven match it yields at once, and then whenever the view has changed.

    After a drop it resumes by itself, on another transport if its own stays down, and on another
    worker if the match has moved.
    """

    def __init__(
        self,
        ticket: wire.Ticket,
        game: Game | None,
        netcode: Netcode,
        gateway: GatewayLink,
        ticket_request: Callable[[], Any],
    ) -> None:
        self.id = ticket.match_id
        """The match's id, which its result and its replay also have."""
        self.on_refusal: Callable[[TickwrightError], None] | None = None
        """A function to call with a refusal of `set_pace`, or of a command nobody awaits."""
        self.on_upgrade: Callable[[], None] | None = None
        """A function to call once `view` shows the first state under new rules."""
        self._owes_upgrade_call = False
        handlers = LinkHandlers(
            self._prepare_join, self._on_message, self._on_state, self._awaits_reply
        )
        self.link = MatchLink(ticket, game, gateway, ticket_request, handlers)
        """The connection, for the rest of the SDK. It is not part of the public API."""
        self._netcode = netcode
        self._joined_core: MatchClient | None = None
        """The match's core, or None until a worker has answered the first join."""
        self._pending_commands: PendingCommands | None = None
        self._loop = asyncio.get_running_loop()
        self._changes = self.link.changes
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = math.inf
        self._is_busy = False
        """Whether a tick or a message is being handled, during which no other tick may start."""
        self._steps = 0
        self._hold_events_until = math.inf
        self._viewport: wire.Viewport | None = None
        self._viewport_due = False
        self._handlers: defaultdict[tuple[str, Certainty], list[Callable[[Any], None]]]
        self._handlers = defaultdict(list)

    @property
    def state(self) -> MatchState:
        """Whether the match is connected, resuming, ended or closed."""
        return self.link.state

    @property
    def transport(self) -> str:
        """The transport of the present connection: "tcp", "kcp" or "ws"."""
        return self.link.transport

    @property
    def seat(self) -> int:
        """Your seat's number, or -1 for a spectator."""
        return self._core.seat

    @property
    def view(self) -> View:
        """The newest state, with your own and shared rows predicted. Read it; do not change it.

        The view is reused from tick to tick, so copy any values that you want to keep. Raises
        TickwrightError if `Netcode.decode` is off.
        """
        return self._core.follower.view

    def interpolated(self) -> View:
        """What to draw now: predicted rows glide between ticks, and others a little behind."""
        return self._core.follower.interpolated(self._loop.time())

    @property
    def prediction_failure(self) -> Exception | None:
        """The fault that the server's predictors met here, in a client with no game code, or None.

        It is the first fault, unless a later one has ended prediction.
        """
        return self._core.prediction_failure

    @property
    def content(self) -> Mapping[str, Any]:
        """The game's content, as JSON data, in the form that this match has it."""
        return self._core.content

    @property
    def version(self) -> int:
        """The `Game.version` of the match's rules. It changes if the match is upgraded."""
        return self._core.version

    @property
    def confirmed_tick(self) -> int:
        """The newest tick that has come from the server. `view` may be predicted beyond it."""
        return self._core.follower.received_tick

    @property
    def predicted_tick(self) -> int | None:
        """The tick that your own and shared rows have been predicted to, or None if they are not.

        On the state feed it is later than the `tick` of `view`, which is that of the other rows.
        """
        return self._core.predicted_tick

    @property
    def present_tick(self) -> int:
        """The match's time, for a countdown. In an event-driven match it goes on between states."""
        return self._core.present_tick(self._loop.time())

    @property
    def epoch(self) -> int:
        """A number that rises whenever the match moves to another worker."""
        return self._core.epoch

    @property
    def paused(self) -> bool:
        """Whether the match is paused, as it also is until its players have connected."""
        return self._core.clock.paused

    @property
    def speed(self) -> int:
        """How many times faster than normal the match runs, from 1 to 16."""
        return self._core.clock.speed

    @property
    def connected(self) -> bool:
        """Whether `state` is CONNECTED."""
        return self.state is MatchState.CONNECTED

    @property
    def closed(self) -> bool:
        """Whether `state` is ENDED or CLOSED, so that nothing more will arrive."""
        return self.link.is_closed

    @property
    def stats(self) -> Stats:
        """The client's measurements of its connection and its prediction."""
        stats = self._core.stats
        stats.bytes_in, stats.bytes_out = self.link.bytes_in_and_out()
        if server := self.link.server:
            stats.round_trip_ms = server.round_trip_s * 1000
        return stats

    def occupant_at(self, seat: int, tick: int | None = None) -> wire.Member | None:
        """Who had a seat at a recent tick, or had last had it. By default, at the confirmed one."""
        return self._core.occupants.at(seat, self.confirmed_tick if tick is None else tick)

    def send(self, controls: Input | None = None, /, **fields: int) -> None:
        """Set the input for the next tick, whole or by field. Held fields keep their values.

        Up to 64 inputs with a `once` field wait their turn, one a tick. Raises ValueError for an
        unknown field or a value out of range, TypeError for one that is not an integer, and
        TickwrightError with the code RATE_LIMITED for a 65th.
        """
        self._core.set_input(fields if controls is None else controls)
        self._set_timer()

    def flush_input(self) -> None:
        """Send and predict the next tick's input now, so that a press shows on the next frame.

        The input still applies on the same tick as it would have. This does nothing if that would
        put the client more than a tick early, if nothing is being predicted, or if it is called
        from a handler, an observer or a controller.
        """
        if self.connected and not self._is_busy:
            self._run_tick(self._core.advance_early)

    async def command(self, command: Command | str, /, **fields: object) -> int:
        """Send a typed command, whole or by name and fields, and return the tick that accepted it.

        It applies once and in the order sent, across resumes and moves, and `view` then shows what
        it did. Cancelling the wait does not take it back.

        Raises CommandRefused with the rules' reason, FieldError for a value that does not fit, and
        otherwise TickwrightError. Only with the code DISCONNECTED may the command have applied.
        """
        if self.closed or self._pending_commands is None:
            raise too_late(has_result=self.link.result is not None)
        reply = self._pending_commands.expect(self._core.add_command(command, fields))
        if self.connected and self.link.server:
            for message in self._core.commands.take_unsent():
                self.link.server.send(message)
        return await reply

    def drive(self, controller: Callable[[View], Moves] | None) -> None:
        """Have `controller` choose each input at the last moment, just before it is sent.

        Like a game's bot, it may also give commands. It then rests until they have their replies.
        In an event-driven match it is asked once, and then after each change.
        """
        self._core.controller = controller
        self._core.note_change()
        self._set_timer()

    def watch(self, observer: Callable[[View], None]) -> None:
        """Call `observer` with each state that the server confirms, with nothing predicted."""
        self._core.follower.observer = observer

    def on(
        self,
        event: type[E] | str,
        handler: Callable[[E], None],
        *,
        early: bool = False,
        undo: Callable[[E], None] | None = None,
    ) -> None:
        """Call `handler` once for each event of a type, when the server confirms it.

        With `early` it is called as soon as the frame feed predicts the event, and `undo` is called
        if the event then does not happen.

        Raises ValueError unless the game has such an event for players. An exception in a handler
        closes the match.
        """
        name = event if isinstance(event, str) else event.__table__.name
        known = [kind.__table__.name for kind in self._core.schema.events]
        if name not in known:
            raise ValueError(f"there is no event {name!r} for players, only {', '.join(known)}")
        self._handlers[name, Certainty.EARLY if early else Certainty.CONFIRMED].append(handler)
        self._hold_events_until = 0
        if self._core.event_clock:  # No state may come soon, with which to deliver the first.
            self._core.event_clock.ask_for_tick()
            self._set_timer()
        if early and undo:
            self._handlers[name, Certainty.UNDONE].append(undo)

    def set_viewport(self, x: int, y: int, half_width: int, half_height: int) -> None:
        """Ask to be sent what is in the box centred on (x, y), in a game with an `Interest`.

        The numbers are in the units of the game's positions, and are limited by its `max_viewport`.
        The newest box is sent at most ten times a second. On the frame feed this does nothing.
        """
        viewport = wire.Viewport(x=x, y=y, half_width=half_width, half_height=half_height)
        if self._netcode.feed == "state":
            self._viewport = viewport
            self._viewport_due = True

    def set_pace(self, *, speed: int = 0, paused: bool | None = None) -> None:
        """Pause, resume, or set a speed from 1 to 16, in a room with `pace_control`.

        A speed alone leaves a pause as it is. With no arguments, this resumes.

        A refusal goes to `on_refusal`. Raises TickwrightError if the match is not connected.
        """
        if self.link.server is None:
            raise lost("the match is not connected")
        self.link.server.send(wire.SetPace(speed=speed, paused=paused))

    async def __aiter__(self) -> AsyncIterator[View]:
        seen = -1 if self._core.event_clock else self._steps
        while True:
            await self._changes.until(lambda: self._steps != seen or self.link.result)  # noqa: B023
            if self.link.result:
                return
            seen = self._steps
            yield self.view

    async def started(self) -> None:
        """Wait for the first tick. A match starts once all its players have joined."""
        await self._changes.until(lambda: self.confirmed_tick > 0 or self.link.result)

    async def result(self) -> wire.MatchResult:
        """Wait for the match to end, and return its result.

        If the match closes first, this raises the cause: a TickwrightError, or the exception from
        one of your own handlers.
        """
        await self._changes.until(lambda: self.link.result)
        assert self.link.result
        return self.link.result

    def close(self) -> None:
        """Disconnect. The seat stays yours until you leave the room."""
        self.link.close()

    async def open(self) -> None:
        """Join, and wait for the first state. The SDK calls this before it hands a match out."""
        try:
            await self.link.open()
            await self._changes.until(lambda: self.confirmed_tick >= 0 or self.link.result)
            self._hold_events_until = self._loop.time() + _HOLD_FIRST_EVENTS_S
        except BaseException:
            self.close()
            raise

    @property
    def _core(self) -> MatchClient:
        if self._joined_core is None:
            raise lost("the match has not been joined")
        return self._joined_core

    def _prepare_join(self, join: wire.JoinMatch) -> None:
        join.feed = wire.FEED_FRAME if self._netcode.feed == "frame" else wire.FEED_STATE
        if self.state is MatchState.RESUMING:
            self._core.resume_point(join)

    def _on_state(self, state: MatchState) -> None:
        if self._joined_core:
            self._joined_core.connected = state is MatchState.CONNECTED
        if self.closed and self._timer:
            self._timer.cancel()
        if self.closed and self._pending_commands:
            self._pending_commands.close(
                has_result=self.link.result is not None,
                has_all_replies=self._core.result is not None,
            )

    def _awaits_reply(self) -> bool:
        return not self.closed and self._core.commands.is_in_doubt

    def _on_message(self, message: Any) -> None:
        self._is_busy = True
        try:
            self._handle(message)
        finally:
            self._is_busy = False

    def _handle(self, message: Any) -> None:
        assert self.link.server
        if isinstance(message, wire.MatchJoined):
            self._on_joined(message)
        elif isinstance(message, wire.Error) and message.code != wire.INPUT_REFUSED:
            if self.on_refusal:
                self.on_refusal(TickwrightError.from_wire(message))
        else:
            self._core.receive(message, self._loop.time(), self.link.server.round_trip_s)
        if self._owes_upgrade_call and isinstance(message, wire.State):
            self._owes_upgrade_call = False
            if self.on_upgrade:
                self.on_upgrade()
        self._deliver()

    def _on_joined(self, joined: wire.MatchJoined) -> None:
        if self.state is MatchState.JOINING:
            self._joined_core = MatchClient(joined, self.link.game, self._netcode)
            self._pending_commands = PendingCommands(self._core.commands, self.link.game)
        else:
            self._core.stats.reconnects += 1
            if self._core.rules_id and joined.rules_id != self._core.rules_id:
                self._core.follow_upgrade(joined, self.link.follow_upgrade(joined))
                self._netcode = self._core.netcode
                self._owes_upgrade_call = True
        self._core.on_joined(joined)
        self._viewport_due = self._viewport is not None

    def _on_timer(self) -> None:
        self._run_tick(self._core.advance)

    def _run_tick(self, advance: Callable[[float], bool]) -> None:
        self._timer_at = math.inf
        self._is_busy = True
        try:
            self._steps += advance(self._loop.time())
            self._send_viewport()
            self._deliver()
        except Exception as error:
            self.link.close(error)
        finally:
            self._is_busy = False

    def _send_viewport(self) -> None:
        """Send at most ten a second, however often the camera moves."""
        every = max(self._core.tick_hz // 10, 1)
        is_due = self._viewport_due and self._steps % every == 0
        if is_due and self._viewport and self.link.server:
            self._viewport_due = False
            self.link.server.send(self._viewport)

    def _deliver(self) -> None:
        """Send what the core has to send, run event handlers, and wake whoever is waiting."""
        core = self._core
        if (outgoing := core.take_outgoing()) and self.link.server:
            self.link.server.stream(b"".join(map(encode, outgoing)))
        # The first events come with the first state, before the caller can have called `on`.
        if self._loop.time() >= self._hold_events_until:
            notices, core.follower.notices = core.follower.notices, []
            for certainty, event in notices:
                for handler in self._handlers.get((event.__table__.name, certainty), ()):
                    handler(event)
        for refusal in self._pending_commands.settle() if self._pending_commands else ():
            if self.on_refusal:
                self.on_refusal(refusal)
        self._set_timer()
        self._changes.notify()

    def _set_timer(self) -> None:
        next_at = self._core.clock.next_at
        if next_at < self._timer_at and not self.closed:
            if self._timer:
                self._timer.cancel()
            self._timer_at = next_at
            self._timer = self._loop.call_at(next_at, self._on_timer)
