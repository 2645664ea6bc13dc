"""From inputs as they were sent to inputs as they apply, on the server and in prediction."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tickwright.sim.schema import Column

_LONG_WAIT = 32


@dataclass(slots=True)
class Stamped:
    sequence: int
    tick: int
    values: tuple[int, ...]
    view_tick: int = 0


class InputQueue:
    """One seat's waiting inputs.

    A late input applies on the next tick. Several that are due together merge, the last one
    winning, except that each input that sets a `once` field gets a tick to itself.
    """

    def __init__(self, fields: Sequence[Column], max_lag: int = 0) -> None:
        self.waiting: deque[Stamped] = deque()
        self.held = (0,) * (1 + len(fields))
        """(lag, *fields) as the world has them between ticks."""
        self.applied = 0
        """The sequence of the last input taken."""
        self.changed = False
        """Set when an input has had an effect, until the caller clears it."""
        self._once = [place for place, each in enumerate(fields) if each.once]
        self.max_lag = max_lag

    def restart(self, held: Sequence[int], waiting: Iterable[Stamped]) -> None:
        self.held, self.waiting = tuple(held), deque(waiting)

    def push(self, stamped: Stamped) -> None:
        # After a change of pace the stamps step back. Earlier inputs must not hold up later ones.
        if self.waiting and self.waiting[-1].tick > stamped.tick:
            for earlier in self.waiting:
                earlier.tick = min(earlier.tick, stamped.tick)
        self.waiting.append(stamped)

    def take(self, tick: int) -> tuple[int, ...] | None:
        """(lag, *fields) for this tick, or None if the held input simply repeats."""
        waiting = self.waiting
        if not waiting or waiting[0].tick > tick:
            return None
        has_once_field = False
        if waiting[-1].sequence - self.applied > _LONG_WAIT:
            self.changed = True  # Their sender may have stopped until it hears of them.
        while waiting and waiting[0].tick <= tick and not has_once_field:
            taken = waiting.popleft()
            self.applied, values, view_tick = taken.sequence, taken.values, taken.view_tick
            for place in self._once:
                has_once_field = has_once_field or values[place] != 0
        lag = min(max(tick - view_tick, 0), self.max_lag) if view_tick else 0
        entry = (lag, *values)
        if has_once_field:
            self.held = (lag, *self.held_part_of(values))
        elif entry == self.held:
            return None
        else:
            self.held = entry
        self.changed = True
        return entry

    def release(self) -> tuple[int, ...] | None:
        """Let go of everything, as for a player who has gone. None if nothing was held."""
        if not any(self.held):
            return None
        self.held = (0,) * len(self.held)
        return self.held

    def sets_once_field(self, values: Sequence[int]) -> bool:
        return any(values[place] for place in self._once)

    def held_part_of(self, values: Sequence[int]) -> tuple[int, ...]:
        return tuple(0 if place in self._once else each for place, each in enumerate(values))
