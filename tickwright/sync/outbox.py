"""Where a player's inputs wait on the client, for resending and for prediction."""

from collections import deque
from collections.abc import Callable, Sequence

from tickwright.sim.schema import Column
from tickwright.sync.inputs import InputQueue, TimedInput


class Outbox:
    """A client's inputs, kept until the server says that they have applied."""

    def __init__(self, fields: Sequence[Column]) -> None:
        self.sequence = 0
        self.unacknowledged: deque[TimedInput] = deque()
        self.plan = InputQueue(fields)
        """The inputs as the server is expected to apply them, for prediction to take from."""
        self._held = self.plan.held

    def add(self, tick: int, values: tuple[int, ...], view_tick: int) -> TimedInput:
        """Number an input for a tick, keep it, and return it to be sent."""
        self.sequence += 1
        timed = TimedInput(self.sequence, tick, values, view_tick)
        self.unacknowledged.append(timed)
        self.plan.push(timed)
        return timed

    def acknowledge(self, sequence: int) -> None:
        """Forget the inputs up to this one, which the server has applied."""
        while self.unacknowledged and self.unacknowledged[0].sequence <= sequence:
            self._held = (0, *self.plan.held_part_of(self.unacknowledged.popleft().values))
        self.plan.remove_through(sequence)

    def withdraw(self, sequence: int) -> TimedInput | None:
        """Forget an input that the server refused."""
        refused = next((each for each in self.unacknowledged if each.sequence == sequence), None)
        if refused:
            self.unacknowledged.remove(refused)
            self.plan.remove(refused)
        return refused

    def converted(
        self, fields: Sequence[Column], convert: Callable[[tuple[int, ...]], tuple[int, ...]]
    ) -> "Outbox":
        """An outbox with the same inputs, for rules whose input has other fields."""
        outbox = Outbox(fields)
        outbox.sequence = self.sequence
        outbox.unacknowledged.extend(
            TimedInput(each.sequence, each.tick, convert(each.values), each.view_tick)
            for each in self.unacknowledged
        )
        outbox._held = (0, *outbox.plan.held_part_of(convert(self._held[1:])))
        outbox.plan.restart(outbox._held, outbox.unacknowledged, self.plan.applied)
        return outbox

    def replan(self, held: Sequence[int] | None = None) -> None:
        """Start the plan again from the last acknowledged input."""
        self.plan.restart(held or self._held, self.unacknowledged, self.plan.applied)
