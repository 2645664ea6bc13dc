"""Where a player's inputs reach the server: checked, limited, queued and acknowledged."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from tests.oracles.inputs import InputQueue, Stamped
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.frames import parse
from tickwright.protocol.rate import TokenBucket
from tickwright.sim.schema import Column
from tickwright.sync.inputs import input_fault
from tickwright.sync.schedule import Schedule

MAX_TICKS_AHEAD = 120
MAX_QUEUED = 256
INPUT_BURST = 128
_INPUTS_A_REPORT = 6
_MAX_SEQUENCE = (1 << 31) - 1
"""Half of what the wire holds, so that InputAgain cannot count past the end."""


@dataclass(frozen=True, kw_only=True)
class InputLimits:
    max_bytes: int = 4096
    per_tick: int = 2


INPUT_LIMITS = InputLimits()


class Inbox:
    """The server's gate on one player's inputs. Nothing it refuses reaches a world."""

    def __init__(
        self,
        fields: Sequence[Column],
        queue: InputQueue,
        tick_hz: int,
        limits: InputLimits = INPUT_LIMITS,
    ) -> None:
        self.queue = queue
        self.received = 0
        self.refusals: deque[wire.Error] = deque(maxlen=INPUT_BURST)
        """Repeated on resuming, or a client that missed one would take that input as delivered."""
        self._rewinds = True
        self._fields = fields
        self.max_bytes = limits.max_bytes
        self._per_second = limits.per_tick * tick_hz
        self._allowance = TokenBucket(self._per_second, INPUT_BURST)
        self._tick_hz = tick_hz
        self._last: Stamped | None = None
        """The last input on this connection. It is never queued itself."""
        self._as_held: tuple[int, ...] = ()
        self._least_margin_s = 0.0
        self._margin_from = 0
        self._margins = 0

    def accept(self, payload: bytes, now: float, pace: Schedule) -> wire.Error | None:
        """Queue an encoded Input, or return why not. Raises if it should cost the connection."""
        if len(payload) > self.max_bytes:
            excess = f"an input of {len(payload)} bytes is over the limit of {self.max_bytes}"
            raise TickwrightError(wire.TOO_LARGE, excess)
        message = parse(wire.Input, payload)
        if (sequence := message.sequence) > _MAX_SEQUENCE:
            raise TickwrightError(wire.MALFORMED, f"an input's sequence is at most {_MAX_SEQUENCE}")
        values, view_tick = tuple(message.values[:]), message.view_tick if self._rewinds else 0
        self._last = Stamped(sequence, message.tick, values, view_tick)
        self._as_held = (0, *values)
        return self.accept_again(now, pace, 0)

    def accept_again(self, now: float, pace: Schedule, step: int = 1) -> wire.Error | None:
        """As `accept`, for the last input with its numbers moved on."""
        last, queue = self._last, self.queue
        if last is None:
            raise TickwrightError(wire.OUT_OF_TURN, "InputAgain is out of turn; expected Input")
        if not self._allowance.take(now):
            raise self._too_many()
        sequence = last.sequence = last.sequence + step
        tick = last.tick = last.tick + step
        if last.view_tick:
            last.view_tick += step
        if sequence <= self.received:
            queue.changed = True
            return None
        self.received = sequence
        ahead = (tick - pace.next_tick) // pace.speed
        if pace.paused:
            queue.changed = True  # No margin will be reported, and the sender may be waiting.
        else:
            margin_s = pace.next_at + ahead / self._tick_hz - now
            if not self._margins:
                self._margin_from, self._least_margin_s = sequence, margin_s
            elif margin_s < self._least_margin_s:
                self._least_margin_s = margin_s
            self._margins += 1
        if ahead >= MAX_TICKS_AHEAD and tick >= pace.promised_tick:
            fault = f"tick {tick} is more than {MAX_TICKS_AHEAD} ticks after {pace.next_tick - 1}"
        elif not (queue.waiting or last.view_tick) and queue.held == self._as_held:
            queue.applied = sequence  # Most inputs only repeat what is held, so need no queueing.
            return None
        elif not (fault := self._enqueue(last)):
            return None
        self.refusals.append(wire.Error(request=sequence, code=wire.INPUT_REFUSED, message=fault))
        return self.refusals[-1]

    def _enqueue(self, last: Stamped) -> str:
        queue, values = self.queue, last.values
        before = queue.waiting[-1] if queue.waiting else None
        if before and before.values == values:
            plain = not (last.view_tick or before.view_tick or queue.sets_once_field(values))
            if plain and before.tick <= last.tick:
                # Or one early input would have all that follow it queued too.
                before.sequence = last.sequence
                return ""
        elif fault := input_fault(self._fields, values):
            return fault
        if len(queue.waiting) >= MAX_QUEUED:
            return f"{MAX_QUEUED} inputs are already waiting"
        queue.push(Stamped(last.sequence, last.tick, values, last.view_tick))
        return ""

    def _too_many(self) -> TickwrightError:
        return TickwrightError(wire.RATE_LIMITED, f"more than {self._per_second} inputs a second")

    def acknowledgement(self) -> bytes:
        """An InputAck frame, if the player has anything to be told."""
        queue = self.queue
        # Inputs that changed nothing cannot upset a prediction, so they wait for the next report.
        if not queue.changed and self._margins < _INPUTS_A_REPORT:
            return b""
        applied, queue.changed = queue.applied, False
        if self._margins < _INPUTS_A_REPORT:
            return encode(wire.InputAck(sequence=applied))
        self._margins, margin_ms = 0, round(min(max(self._least_margin_s, -1000), 1000) * 1000)
        return encode(
            wire.InputAck(sequence=applied, margin_ms=margin_ms, margin_from=self._margin_from)
        )
