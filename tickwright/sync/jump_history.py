"""The jumps that a client has been told of, for as long as it keeps the states around them.

`sdk/jumps.js` is the same for the browser.

A client is told of a jump only if it sees the row both before and after, whichever of the row's
columns are hidden. It is told even if it missed the tick, or gets the row at a lower rate. It has
to take every row as having jumped:

- after more than 1,024 marks in a world between two updates;
- when it has missed more than 600 ticks, or more than 256 jumps in its view;
- for the ticks that it missed while its match moved to another worker, or that a checkpoint
  replaces on the frame feed.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from tickwright.protocol import wire
from tickwright.sim.jumps import ANY_ROW, Jump

NEVER = 1 << 40
_SPARE_TICKS = 128
"""A row that is seldom updated is older than the state that has it, so jumps are kept longer."""


def jumps_in(state: wire.State, previous_tick: int) -> list[Jump]:
    """What a state adds to the knowledge of a client whose last one was of `previous_tick`.

    An `ANY_ROW` jump says that any row may have jumped after `previous_tick` and up to its own.
    """
    if state.back and not state.jumps:
        return []
    jumps = [Jump(min(each.id, 1 << 62), state.tick - each.age) for each in state.jumps]
    if not state.back:
        jumps.insert(0, Jump(ANY_ROW, state.tick - state.jump_history))
    return [each for each in jumps if each.tick > previous_tick]


class JumpHistory:
    """Says how long after one of a row's updates its path is known to be unbroken."""

    def __init__(self) -> None:
        self._jumps: deque[Jump] = deque()
        self._gaps: deque[tuple[int, int]] = deque()
        """The first and last tick of each span in which any row may have jumped."""
        self._forgotten_through = -1

    def add(self, jumps: list[Jump], previous_tick: int) -> None:
        """Keep what `jumps_in` found in the state after the one of `previous_tick`."""
        for each in jumps:
            if each.id == ANY_ROW:
                self._gaps.append((previous_tick + 1, each.tick))
            else:
                self._jumps.append(each)

    def forget_before(self, oldest_state_tick: int) -> None:
        """Drop the jumps that are too old to matter to any state that is kept."""
        tick = oldest_state_tick - _SPARE_TICKS
        while self._jumps and self._jumps[0].tick < tick:
            self._forgotten_through = max(self._forgotten_through, self._jumps.popleft().tick)
        while self._gaps and self._gaps[0][1] < tick:
            self._forgotten_through = max(self._forgotten_through, self._gaps.popleft()[1])

    def has_any_at(self, tick: int) -> bool:
        """Whether any row may have jumped on this tick."""
        is_in_gap = any(first <= tick <= last for first, last in self._gaps)
        return is_in_gap or any(each.tick == tick for each in self._jumps)

    def first_after(self, ids: NDArray[np.int64], ticks: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each row, the first tick after its own at which it may have jumped, or `NEVER`.

        The ids are in rising order, and there is at least one.
        """
        found = np.where(ticks < self._forgotten_through, ticks + 1, NEVER)
        for first, last in self._gaps:
            found = np.minimum(found, np.where(ticks < last, np.maximum(ticks + 1, first), NEVER))
        if self._jumps:
            jumped_ids, jumped_at = np.array(self._jumps).T
            places = np.searchsorted(ids, jumped_ids).clip(max=len(ids) - 1)
            applies = (ids[places] == jumped_ids) & (jumped_at > ticks[places])
            np.minimum.at(found, places[applies], jumped_at[applies])
        return found
