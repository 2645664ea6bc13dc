"""A client's side of a match, with no sockets and no clock: messages in, messages out."""

import json
import logging
import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from operator import index as as_integer
from typing import Any

from google.protobuf.message import Message

from tickwright.portable.bytecode import ProgramError
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.rows import name_and_values
from tickwright.sim import Command, Game, GlobalPredictor, Input, View
from tickwright.sim.game import Moves
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sim.schema import Column
from tickwright.sync.audience import NONE
from tickwright.sync.command_outbox import CommandOutbox
from tickwright.sync.event_clock import EventClock
from tickwright.sync.follower import Follower, Stats
from tickwright.sync.frame_follower import MAX_PREDICTION, FrameFollower
from tickwright.sync.input_clock import InputClock
from tickwright.sync.inputs import TimedInput, input_fault
from tickwright.sync.late_pace import LatePaceDetector
from tickwright.sync.messages import input_values, listed_moves, options_from, setup_from
from tickwright.sync.occupants import Occupants
from tickwright.sync.outbox import Outbox
from tickwright.sync.render_clock import MAX_FIXED_DELAY_S
from tickwright.sync.replica import Replica, ReplicaByName
from tickwright.sync.schema import WireSchema, schema_of
from tickwright.sync.served_predictor import ServedPredictor
from tickwright.sync.state_follower import StateFollower

MAX_QUEUED_ONCE_INPUTS = 64
# Fewer than the server's burst allowance, so that a stall never ends in a refusal.
_MAX_UNACKNOWLEDGED = 100


@dataclass(frozen=True, kw_only=True)
class Netcode:
    """How a client follows its matches, for `connect`.

    Raises ValueError for a value out of range.
    """

    feed: str = "auto"
    """Which feed to take: "frame", "state" or "auto".

    "auto" takes frames if the room is framesync and the client has the game.
    """
    max_prediction: int = MAX_PREDICTION
    """The most ticks to predict on the frame feed, up to 30.

    0 is lockstep on the frame feed, and turns prediction off on the state feed.
    """
    margin_ms: float = 10
    """How long before their ticks inputs should reach the server."""
    decode: bool = True
    """Whether to read the feed. A load test's clients set it to False, and only count ticks."""
    interpolation_delay_ms: float | None = None
    """How far behind the state feed to draw. By default the delay follows the measured jitter."""

    def __post_init__(self) -> None:
        if self.feed not in ("auto", "frame", "state"):
            raise ValueError(f'feed is "auto", "frame" or "state", not {self.feed!r}')
        if not 0 <= self.max_prediction <= MAX_PREDICTION:
            raise ValueError(f"max_prediction is from 0 to {MAX_PREDICTION}")
        longest_ms = MAX_FIXED_DELAY_S * 1000
        if not 0 <= (self.interpolation_delay_ms or 0) <= longest_ms:
            raise ValueError(f"interpolation_delay_ms is from 0 to {longest_ms:g}, or None")


def _input_value(name: str, value: Any) -> int:
    try:
        return as_integer(value)
    except TypeError:
        raise TypeError(f"input {name} must be an integer, not {value!r:.60}") from None


def _within(field: Column, value: int) -> int:
    """The value if an input's field can hold it, and otherwise the field's rest value."""
    return value if field.low <= value <= field.high else 0


class MatchClient:
    """A client's state in one match: its clock, inputs, commands and feed.

    It lasts for the whole match, across any number of connections. Give it each message with
    `receive`, call `advance` at `clock.next_at`, and send what `take_outgoing` returns.
    """

    def __init__(self, joined: wire.MatchJoined, game: Game | None, netcode: Netcode) -> None:
        """`netcode.feed` must by now be "frame" or "state"."""
        self.seat = joined.seat
        self.tick_hz = joined.tick_hz
        self.rules_id = joined.rules_id
        self.version = joined.game_version
        self.netcode = netcode
        self.content: Mapping[str, Any] = json.loads(joined.content_json)
        self.schema = schema_of(game) if game else WireSchema.from_message(joined.schema)
        self.stats = Stats()
        self.occupants = Occupants()
        self.result: wire.MatchResult | None = None
        self.controller: Callable[[View], Moves] | None = None
        self.commands = CommandOutbox(self.schema.commands)
        self.event_clock = EventClock(joined.tick_hz) if joined.event_driven else None
        self.clock = self.event_clock or InputClock(joined.tick_hz, netcode.margin_ms / 1000)
        self._delay_ticks = joined.delay_ticks
        self._late_pace = LatePaceDetector(joined.tick_hz)
        self._has_unseen_change = False
        """In an event-driven match: there is something that the controller has not been shown."""
        self.connected = False
        self.local_tick = 0
        self.epoch = joined.epoch
        self.followed_epoch = joined.epoch
        self._fields = self.schema.input_fields
        self._outbox = Outbox(self._fields)
        self._held = (0,) * len(self._fields)
        self._held_as_sent = self._held
        self._once_inputs: deque[tuple[int, ...]] = deque()
        self._retries: deque[tuple[int, ...]] = deque()
        self._acknowledged = 0
        self._driven_commands: list[int] = []
        """The sequences of those that the controller last gave."""
        self._progressed_at = math.inf
        self._gathering = True
        self._outgoing: list[Message] = []
        self._repeat_of_last: TimedInput | None = None
        """What InputAgain would stand for."""
        self.prediction_failure: ProgramError | None = None
        self._served: ServedPredictor | None = None
        self._is_upgraded = False
        self._former_fields: dict[str, Column] = {}
        """By name, the input's fields as they were before an upgrade."""
        self._next_follower: Follower | None = None
        """After an upgrade, the follower that takes over when the first new state comes."""
        self.follower = self._make_follower(joined, game, netcode)

    def follow_upgrade(self, joined: wire.MatchJoined, game: Game | None) -> None:
        """Switch to a match's new rules, which have put this client on the state feed.

        Call this before `on_joined`. Inputs and commands on their way are matched by name.
        """
        self.rules_id = joined.rules_id
        self.version = joined.game_version
        self._is_upgraded = True
        self.netcode = replace(self.netcode, feed="state")
        self.content = json.loads(joined.content_json)
        self.schema = schema_of(game) if game else WireSchema.from_message(joined.schema)
        self.commands.follow_upgrade(self.schema.commands)
        former = self._fields
        self._fields = self.schema.input_fields
        self._former_fields |= {each.name: each for each in former}

        def carried(values: tuple[int, ...]) -> tuple[int, ...]:
            by_name = {each.name: value for each, value in zip(former, values, strict=True)}
            return tuple(_within(each, by_name.get(each.name, 0)) for each in self._fields)

        self._outbox = self._outbox.converted(self._fields, carried)
        self._held = self._outbox.plan.held_part_of(carried(self._held))
        self._held_as_sent = self._outbox.plan.held_part_of(carried(self._held_as_sent))
        self._once_inputs = deque(map(carried, self._once_inputs))
        self._retries = deque(map(carried, self._retries))
        self.prediction_failure = None
        self._served = None
        self._next_follower = self._make_follower(joined, game, self.netcode)
        self._next_follower.set_pace(self.clock.speed, self._shows_newest)

    def take_outgoing(self) -> list[Message]:
        """The messages to send now, each of which is returned only once."""
        messages = self._outgoing + self.follower.replies
        self._outgoing = []
        self.follower.replies = []
        if self.connected and (self.commands.schemas or self.commands.oldest_unanswered):
            messages += self.commands.take_unsent()
        return messages

    def present_tick(self, now: float) -> int:
        """The match's time, which in an event-driven match goes on between states."""
        received = self.follower.received_tick
        if self.event_clock is None or self.result:
            return received
        return max(self.event_clock.tick_at(now) - self._delay_ticks, received)

    def note_change(self) -> None:
        """In an event-driven match, have a tick soon, in which the controller is asked."""
        if self.event_clock:
            self._has_unseen_change = True
            self.event_clock.ask_for_tick()

    def resume_point(self, join: wire.JoinMatch) -> None:
        """Fill in where the client has got to, for joining again after a drop or a move."""
        join.oldest_unanswered = self.commands.oldest_unanswered
        join.rules_id = self.rules_id
        if self.follower.received_tick >= 0:
            join.epoch = self.followed_epoch
            self.follower.resume_point(join)

    def on_joined(self, joined: wire.MatchJoined) -> None:
        """Take a new connection's greeting.

        Inputs that the server never received go again, once.
        """
        self.connected = True
        self.epoch = joined.epoch
        outbox = self._outbox
        outbox.sequence = max(outbox.sequence, joined.last_input)
        self.commands.reconnect(joined.last_command)
        self.occupants.on_joined(joined)
        self._repeat_of_last = None
        # The server lets go of held inputs when their player drops.
        if any(self._held):
            self._held_as_sent = ()
        self._outgoing = [
            self._message_for(each)
            for each in outbox.unacknowledged
            if each.sequence > joined.last_input
        ]

    def set_input(self, changes: Input | Mapping[str, int]) -> None:
        """Change held fields, and queue the input if any of its `once` fields is not 0."""
        if self._former_fields and isinstance(changes, Input | Mapping):
            changes = self._for_present_rules(changes)
        if isinstance(changes, Input):
            values = input_values(changes)
        elif not isinstance(changes, Mapping):
            raise TypeError(f"controls must be an Input, or fields by name, not {changes!r:.60}")
        else:
            names = [each.name for each in self._fields]
            if unknown := [name for name in changes if name not in names]:
                raise ValueError(f"there is no input {unknown[0]!r}, only {', '.join(names)}")
            pairs = zip(names, self._held, strict=True)
            values = tuple(_input_value(name, changes.get(name, held)) for name, held in pairs)
        if fault := input_fault(self._fields, values):
            raise ValueError(fault)
        held = self._outbox.plan.held_part_of(values)
        if held != values:
            if len(self._once_inputs) >= MAX_QUEUED_ONCE_INPUTS:
                message = f"{MAX_QUEUED_ONCE_INPUTS} inputs with once fields are already waiting"
                raise TickwrightError(wire.RATE_LIMITED, message)
            self._once_inputs.append(values)
        self._held = held
        self._ask_to_send()

    def add_command(self, command: Command | str, fields: Mapping[str, object]) -> int:
        """Queue a typed command, given whole or by its name and fields. Returns its sequence."""
        if not isinstance(command, str):
            if fields or not isinstance(command, Command):
                raise TypeError(f"give a Command, or a name and fields, not {command!r:.60}")
            command, values = name_and_values(command)
            fields = {name: value for name, value in values.items() if name != "seat"}
        if self.seat == NONE:
            raise TickwrightError(wire.NOT_ALLOWED, "only a player can send commands")
        return self.commands.add(command, fields)

    def receive(self, message: Any, now: float, round_trip_s: float) -> None:
        """Take one message from the worker. Raises TickwrightError if the feed is malformed."""
        if isinstance(message, wire.InputAck):
            self._acknowledged = message.sequence
            if message.HasField("margin_ms"):
                self.clock.steer(message, self._outbox.sequence)
                self.stats.input_margin_ms = message.margin_ms
        elif isinstance(message, wire.State | wire.Frame | wire.Checkpoint):
            self._follow(message, now)
            if pace := self._late_pace.better_pace(message.tick + self._delay_ticks, now):
                self._set_clock(pace, now, round_trip_s)
        elif isinstance(message, wire.Pace):
            self._set_clock(message, now, round_trip_s)
            (self._next_follower or self.follower).set_pace(self.clock.speed, self._shows_newest)
            self._ask_to_send()
            self._confirm()
            self._gathering = message.gathering
            if message.paused and not message.gathering:  # The wait after a move is a stall.
                self._progressed_at = math.inf
        elif isinstance(message, wire.MatchResult):
            self.result = message
            self.follower.set_pace(1, paused=True)
            self._confirm()
        elif isinstance(message, wire.Occupant):
            self.occupants.add(message)
        elif isinstance(message, wire.CommandReply):
            self._take_reply(message)
        elif isinstance(message, wire.Error) and message.code == wire.INPUT_REFUSED:
            # Ranges are checked here first, so it was a matter of timing: a `once` goes again.
            self.stats.inputs_refused += 1
            refused = self._outbox.withdraw(message.request)
            if refused and self._outbox.plan.sets_once_field(refused.values):
                self._retries.append(refused.values)
                self._ask_to_send()

    def advance(self, now: float) -> bool:
        """Run the client's own tick, if one is due: send an input and update the view.

        Returns whether the view may have changed.
        """
        return self._run_tick(self.clock.take_due(now), now)

    def advance_early(self, now: float) -> bool:
        """As `advance`, but while predicting, run the next tick even if it is not yet due."""
        if self.predicted_tick is None or not isinstance(self.clock, InputClock):
            return False
        return self._run_tick(self.clock.take_early(now), now)

    @property
    def predicted_tick(self) -> int | None:
        """The tick that the predicted rows have reached, or None while nothing is predicted."""
        if self._shows_newest or self.result:
            return None
        return self.follower.predicted_tick

    def _set_clock(self, pace: wire.Pace, now: float, round_trip_s: float) -> None:
        self.clock.set_pace(pace, now, round_trip_s, self._outbox.sequence)
        self._late_pace.note_pace(pace, now)

    def _run_tick(self, tick: int | None, now: float) -> bool:
        follower = self.follower
        if tick is None or self.result:
            return False
        if follower.received_tick < 0 or self._next_follower:  # It has no state to go on from.
            return False
        can_send = self.connected and len(self._outbox.unacknowledged) < _MAX_UNACKNOWLEDGED
        if self.event_clock:
            return self._advance_on_event(is_playing=self.seat != NONE and can_send)
        if self.seat != NONE and can_send:
            if self.controller:
                self._drive(self.controller)
            self._send_input(tick, follower.view_tick(now))
        self.local_tick = tick + self.clock.speed - 1
        follower.advance(self.local_tick)
        if self._served and self._served.failure:
            self._note_prediction_failure(self._served.failure)
        self.commands.release_through(follower.applied_tick)
        follower.begin_drawing_tick(self.clock.next_at - 1 / self.tick_hz, now)
        return True

    @property
    def _shows_newest(self) -> bool:
        """Whether each state is shown as it arrives, rather than on the client's own tick."""
        return self.clock.paused or self.event_clock is not None

    @property
    def _has_input_to_send(self) -> bool:
        return bool(self._retries or self._once_inputs) or self._held != self._held_as_sent

    def _ask_to_send(self) -> None:
        if self.event_clock and self._has_input_to_send:
            self.event_clock.ask_for_tick()

    def _advance_on_event(self, *, is_playing: bool) -> bool:
        """Run a tick of an event-driven match. Returns whether the match had changed."""
        had_change = self._has_unseen_change
        self._has_unseen_change = False
        if is_playing:
            if self.controller and had_change:
                self._drive(self.controller)
            if self._has_input_to_send:
                self._send_input(0, 0)  # It applies as soon as it arrives.
            self._ask_to_send()
        return had_change

    def _send_input(self, tick: int, view_tick: int) -> None:
        queued = self._retries or self._once_inputs
        values = queued.popleft() if queued else self._held
        timed = self._outbox.add(tick, values, view_tick)
        self._outgoing.append(self._message_for(timed))
        self.stats.inputs_sent += 1
        if self.event_clock:
            self._held_as_sent = self._outbox.plan.held_part_of(values)

    def _for_present_rules(self, changes: Input | Mapping[str, int]) -> dict[str, int]:
        """Fit an input to upgraded rules, in which fields may have gone or narrowed."""
        if isinstance(changes, Input):
            names = [each.name for each in changes.__table__.columns[INPUT_FIELDS_START:]]
            changes = dict(zip(names, input_values(changes), strict=True))
        fields = {each.name: each for each in self._fields}
        kept = {}
        for name, value in changes.items():
            former = self._former_fields.get(name)
            if former is None or not former.low <= _input_value(name, value) <= former.high:
                kept[name] = value
            elif name in fields:
                kept[name] = _within(fields[name], value)
        return kept

    def _note_prediction_failure(self, failure: ProgramError) -> None:
        if failure is self.prediction_failure:
            return
        self.prediction_failure = failure
        log = logging.getLogger("tickwright")
        if not failure.is_final:
            log.warning("could not predict a tick: %s", failure)
            return
        assert isinstance(self.follower, StateFollower)
        self.follower.stop_predicting()
        self._served = None
        log.warning("playing on without prediction: %s", failure)

    def _drive(self, controller: Callable[[View], Moves]) -> None:
        """Ask the controller for moves, unless the view has yet to show its last commands."""
        if any(map(self.commands.is_pending, self._driven_commands)):
            return
        self._driven_commands = []
        for move in listed_moves(controller(self.follower.view)):
            if isinstance(move, Command):
                self._driven_commands.append(self.add_command(move, {}))
            else:
                self.set_input(move)

    def _take_reply(self, reply: wire.CommandReply) -> None:
        if not self.commands.receive(reply):
            return
        if reply.code:
            self.stats.commands_refused += 1
        else:
            self.stats.commands_accepted += 1
        if self._shows_newest:  # No tick of the client's own will release it.
            self._confirm()
        if reply.tick <= self.follower.received_tick:  # No state will follow it.
            self.note_change()

    def _confirm(self) -> None:
        self.follower.confirm()
        self.commands.release_through(self.follower.applied_tick)

    def _message_for(self, timed: TimedInput) -> Message:
        is_repeat = timed == self._repeat_of_last
        self._repeat_of_last = timed.repeated()
        if is_repeat:
            return wire.InputAgain()
        return wire.Input(
            sequence=timed.sequence, tick=timed.tick, values=timed.values, view_tick=timed.view_tick
        )

    def _follow(self, message: Any, now: float) -> None:
        before = self.follower.received_tick
        is_first = before < 0 or self._next_follower is not None
        if self._next_follower:
            self._next_follower.observer = self.follower.observer
            self._next_follower.notices = self.follower.notices
            self.follower = self._next_follower
            self._next_follower = None
        follower = self.follower
        stats = self.stats
        follower.receive(message, self._acknowledged, now)
        # Not on joining: until now, what this client had was still the last owner's.
        self.followed_epoch = self.epoch
        if is_first or self._shows_newest:
            self._confirm()
        self.note_change()
        gained = follower.received_tick - before
        if before < 0 or not gained:
            return
        stats.confirmed_ticks_lost += max(-gained, 0)
        if not (self._gathering or self.event_clock):
            stats.longest_stall_ms = max(stats.longest_stall_ms, (now - self._progressed_at) * 1000)
            self._progressed_at = math.inf if self.clock.paused else now

    def _make_follower(
        self, joined: wire.MatchJoined, game: Game | None, netcode: Netcode
    ) -> Follower:
        shared = (self._outbox, self.stats)
        if not netcode.decode:
            return Follower(*shared)
        if game and netcode.feed == "frame":
            setup = setup_from(joined.setup)
            return FrameFollower(game, setup, self.seat, *shared, netcode.max_prediction)
        predictors = game.predictors if game else ()
        if not netcode.max_prediction or self.seat == NONE:
            predictors = ()
        elif not game and joined.schema.predictor:
            self._served = ServedPredictor(joined.schema.predictor)
            predictors = [GlobalPredictor(self._served.step)]
        options = options_from(joined.setup)
        delay_ms = netcode.interpolation_delay_ms
        delay_s = None if delay_ms is None else delay_ms / 1000
        replica = ReplicaByName if self._is_upgraded else Replica
        return StateFollower(
            self.schema, options, self.tick_hz, self.seat, predictors, *shared, delay_s, replica
        )
