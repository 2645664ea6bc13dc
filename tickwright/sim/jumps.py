"""Marks that say a row jumped rather than moved, so that no client draws it on the way.

A mark is output, like an announced event, and not state: it is in no snapshot and no hash. Whoever
runs a tick again makes the same marks again.
"""

from typing import TYPE_CHECKING, NamedTuple, NewType

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tickwright.sim.rows import Row

Jumps = NewType("Jumps", NDArray[np.int64])
"""Annotate a kernel's parameter with this to be given the log that `mark_jump` writes to."""

ANY_ROW = 0
"""In place of an id, this says that any row may have jumped. No row has it."""
JUMPS_KEPT = 1024

# A log's cells: the number of marks ever made, the tick being run, and a ring of (id, tick) pairs.
# `view_jumps.pyx` reads the first.
_COUNT, _TICK, _RING = range(3)


class Jump(NamedTuple):
    """One mark: the id of the row that jumped, and the tick in which it did."""

    id: int
    tick: int


def mark_jump(jumps: Jumps, row: "Row") -> None:
    """In a kernel, note that a row jumped rather than moved, as `World.mark_jump` does."""
    place = _RING + 2 * (jumps[_COUNT] % JUMPS_KEPT)
    jumps[place] = row.id
    jumps[place + 1] = jumps[_TICK]
    jumps[_COUNT] += 1


class JumpLog:
    """A world's latest marks. It is a ring, so a tick that makes none has nothing to clear."""

    def __init__(self) -> None:
        self.cells = Jumps(np.zeros(_RING + 2 * JUMPS_KEPT, np.int64))
        self._complete_from = 0
        self._last_read: tuple[range, tuple[Jump, ...]] = range(0), ()
        """The last answer of `since`, which every view of a world asks for in turn."""

    @property
    def count(self) -> int:
        """How many marks there have been. A reader keeps this, to give to `since`."""
        return self.cells.item(_COUNT)

    def for_tick(self, tick: int) -> Jumps:
        """The cells, ready for `mark_jump` to record this tick's marks in."""
        self.cells[_TICK] = tick
        return self.cells

    def note_gap(self) -> None:
        """Note that the world has gone to another tick, so that earlier marks are unknown."""
        self.cells[_COUNT] += 1
        self._complete_from = self.count

    def since(self, count: int) -> tuple[Jump, ...] | None:
        """The marks made since there were `count`, or None if some of them are not known."""
        numbers = range(count, self.count)
        if count < self._complete_from or len(numbers) > JUMPS_KEPT:
            return None
        if numbers != self._last_read[0]:
            self._last_read = numbers, tuple(map(self._jump, numbers))
        return self._last_read[1]

    def ids_at(self, tick: int) -> list[int]:
        """The rows that jumped in the tick just run, or `ANY_ROW` if they are too many to keep."""
        ids: list[int] = []
        for number in reversed(range(self._complete_from, self.count)):
            jump = self._jump(number)
            if jump.tick != tick:
                break
            if len(ids) == JUMPS_KEPT:
                return [ANY_ROW]
            ids.append(jump.id)
        return ids

    def _jump(self, number: int) -> Jump:
        place = _RING + 2 * (number % JUMPS_KEPT)
        return Jump(self.cells.item(place), self.cells.item(place + 1))
