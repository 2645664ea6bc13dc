"""What the client's halves of the two feeds have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from google.protobuf.message import Message

from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Event, View
from tickwright.sync.outbox import Outbox


@dataclass
class Stats:
    """A client's measurements of one match.

    Times and depths are current, and the rest are totals.
    """

    round_trip_ms: float = 0
    """The time for a message to reach the worker and be answered."""
    input_margin_ms: float = 0
    """How early inputs reach the server; negative is late."""
    input_delay: int = 0
    """Ticks between an input and seeing its effect, on the frame feed."""
    rollback_depth: int = 0
    """Ticks replayed by the last rollback or correction."""
    rollbacks: int = 0
    """Times that the server disagreed with the prediction, on either feed."""
    hash_checks: int = 0
    """Times that the client compared its world's hash with the server's, on the frame feed."""
    desyncs: int = 0
    """Times that those hashes differed."""
    event_gaps: int = 0
    """Times that events were missed, because the client was too far behind."""
    inputs_sent: int = 0
    """Inputs that the client has sent."""
    inputs_refused: int = 0
    """Inputs that the server refused for their timing."""
    confirmed_ticks_lost: int = 0
    """Confirmed ticks that a new worker lacked. It stays 0 unless the journal's store failed."""
    longest_stall_ms: float = 0
    """The longest wait between two confirmed ticks, other than in a pause."""
    reconnects: int = 0
    """Times that the client joined again, after a drop or a move."""
    bytes_in: int = 0
    """Bytes received from the match's workers."""
    bytes_out: int = 0
    """Bytes sent to the match's workers."""
    commands_accepted: int = 0
    """Typed commands that the rules accepted."""
    commands_refused: int = 0
    """Typed commands that the rules or the server refused."""
    interpolation_delay_ms: float = 0
    """How far behind the state feed `interpolated` draws, as of its last call."""


class Certainty(Enum):
    """How sure a client is that an event has happened."""

    EARLY = auto()
    """First seen, in prediction if possible."""
    CONFIRMED = auto()
    UNDONE = auto()
    """It was predicted, but did not happen."""


class Notice(NamedTuple):
    """An event to give to the game's handlers, and how certain it is."""

    certainty: Certainty
    event: Event


class Follower:
    """Follows a feed. This base only counts ticks, which is all a load test's client needs."""

    def __init__(self, outbox: Outbox, stats: Stats) -> None:
        self.received_tick = -1
        self.notices: list[Notice] = []
        self.replies: list[Message] = []
        self.observer: Callable[[View], None] | None = None
        self._outbox = outbox
        self._stats = stats

    @property
    def view(self) -> View:
        """The newest state, with any prediction.

        This base has none, and raises FEED_UNAVAILABLE.
        """
        raise TickwrightError(wire.FEED_UNAVAILABLE, "this client does not decode its feed")

    @property
    def applied_tick(self) -> int:
        """The last of the server's ticks that the view includes, after `advance` or `confirm`."""
        return self.received_tick

    @property
    def predicted_tick(self) -> int | None:
        """The tick that the view's predicted rows have reached, or None if it has none."""
        return None

    def interpolated(self, now: float) -> View:
        """The state to draw at this moment."""
        return self.view

    def view_tick(self, now: float) -> int:
        """The tick on the player's screen, for lag compensation; 0 for none."""
        return 0

    def resume_point(self, join: wire.JoinMatch) -> None:
        """Fill in where the client has got to, for joining again after a drop."""
        join.last_tick = self.received_tick

    def set_pace(self, speed: int, paused: bool) -> None:
        """Note that the server's clock has started, stopped or changed speed."""

    def receive(self, message: Any, acknowledged: int, now: float) -> None:
        """Take a Frame, Checkpoint or State, which includes inputs up to `acknowledged`."""
        self.received_tick = message.tick
        self._outbox.acknowledge(acknowledged)

    def confirm(self) -> None:
        """Show everything received, as when the pace has changed or the match has ended."""

    def advance(self, local_tick: int) -> None:
        """Bring the view up to the client's own tick."""

    def begin_drawing_tick(self, due_at: float, now: float) -> None:
        """Start gliding towards the view that `advance` made, for a tick due at `due_at`."""
