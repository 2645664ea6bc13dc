"""How far each unit has come in this tick, so that a sweep can follow it on its way."""

import numpy as np

from tickwright.combat.engine.core import Core
from tickwright.combat.space import Movement
from tickwright.combat.space.stepping import BODY, FROM_X, FROM_Y, TO_X, TO_Y
from tickwright.combat.tables import Unit
from tickwright.sim import Fixed, Matrix, Table, kernel

_ID, _X, _Y, _START_WIDTH = range(4)
_ROUNDING = 16


def _skip_to(rows: Matrix, row: int, column: int, entity: int) -> int:
    while row < len(rows) and rows[row, column] < entity:
        row += 1
    return row


@kernel
def _note_starts(units: Table[Unit], starts: Matrix) -> None:
    for place in range(len(units)):
        starts[place, _ID] = units[place].id
        starts[place, _X] = units[place].x
        starts[place, _Y] = units[place].y


@kernel
def _measure(
    units: Table[Unit], starts: Matrix, strides: Matrix, offsets: Matrix, tick_hz: int
) -> Fixed:
    """Fill `offsets`, and return the longest on either axis. All three are in order of id."""
    start = stride = farthest = 0
    for place in range(len(units)):
        unit = units[place]
        x, y = unit.x, unit.y  # This is traced back to where its last unbroken move began.
        jumped = False
        stride = _skip_to(strides, stride, BODY, unit.id)
        if stride < len(strides) and strides[stride, BODY] == unit.id:
            jumped = x != strides[stride, TO_X] or y != strides[stride, TO_Y]
            if not jumped:
                x, y = strides[stride, FROM_X], strides[stride, FROM_Y]
        start = _skip_to(starts, start, _ID, unit.id)
        if not jumped and start < len(starts) and starts[start, _ID] == unit.id:
            # The game's own rules may have moved it: a walk if its speed allows, or else a jump.
            moved = max(abs(x - starts[start, _X]), abs(y - starts[start, _Y]))
            if moved <= unit.speed // tick_hz + _ROUNDING:
                x, y = starts[start, _X], starts[start, _Y]
        offsets[place, 0], offsets[place, 1] = unit.x - x, unit.y - y
        farthest = max(farthest, abs(unit.x - x), abs(unit.y - y))
    return farthest


class Travel:
    """Measures each unit's movement within a tick. It keeps nothing from one tick to the next."""

    def __init__(self, core: Core, movement: Movement) -> None:
        self._core = core
        self._movement = movement
        self._units = core.world[Unit]
        self._starts = np.zeros((0, _START_WIDTH), np.int64)
        self._offsets = np.zeros((0, 2), np.int64)

    def open_tick(self) -> None:
        """Note where each unit starts the tick."""
        if len(self._starts) != len(self._units):
            self._starts = np.zeros((len(self._units), _START_WIDTH), np.int64)
        _note_starts(self._units, self._starts)

    def measure(self) -> tuple[Matrix, Fixed]:
        """Each unit's (dx, dy) by its place in the table, and the longest on either axis.

        A jump counts as no travel: the unit was never on the line between its two ends.
        """
        units = self._units
        if len(self._offsets) < len(units):
            self._offsets = np.zeros((2 * len(units), 2), np.int64)
        if not self._core.revised:  # The first revision takes every unit as still.
            return self._offsets, 0
        strides = self._movement.strides()
        tick_hz = self._core.tick_hz
        return self._offsets, _measure(units, self._starts, strides, self._offsets, tick_hz)
