"""A uniform grid over points. It is a cache: rebuild it from the tables before each use."""

from typing import Any

import numpy as np

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.kernels import Ints, Matrix, Packed, kernel
from tickwright.sim.table import Table

# The vector holds this header, each cell's start, then (position, x, y) of the points by cell.
_LEFT, _TOP, _SHIFT, _COLUMNS, _ROWS, _POINTS, _STARTS = range(7)
_SPARE_CELLS = 16


@kernel
def _build(rows: Matrix, first: int, x_column: int, y_column: int, shift: int, cells: Ints) -> None:
    count = len(rows) - first
    left = right = rows[first, x_column] if count else 0
    top = bottom = rows[first, y_column] if count else 0
    for row in range(first, len(rows)):
        left, right = min(left, rows[row, x_column]), max(right, rows[row, x_column])
        top, bottom = min(top, rows[row, y_column]), max(bottom, rows[row, y_column])
    # Points spread far apart get larger cells, which keeps memory in step with their number.
    while (right >> shift) - (left >> shift) + 1 > (count + _SPARE_CELLS) // (
        (bottom >> shift) - (top >> shift) + 1
    ):
        shift += 1
    left, top = left >> shift, top >> shift
    across, down = (right >> shift) - left + 1, (bottom >> shift) - top + 1
    points = _STARTS + across * down + 2
    cells[_LEFT], cells[_TOP], cells[_SHIFT] = left, top, shift
    cells[_COLUMNS], cells[_ROWS], cells[_POINTS] = across, down, points

    for place in range(_STARTS, points):
        cells[place] = 0
    for row in range(first, len(rows)):
        cell = ((rows[row, y_column] >> shift) - top) * across + (rows[row, x_column] >> shift)
        cells[_STARTS + cell - left + 2] += 1
    for place in range(_STARTS + 1, points):
        cells[place] += cells[place - 1]
    for row in range(first, len(rows)):
        x, y = rows[row, x_column], rows[row, y_column]
        start = _STARTS + ((y >> shift) - top) * across + (x >> shift) - left + 1
        place = points + 3 * cells[start]
        cells[start] += 1
        cells[place], cells[place + 1], cells[place + 2] = row, x, y


def _search(
    cells: Ints, x: int, y: int, half_width: int, half_height: int, circle: bool, found: Ints
) -> int:
    shift, across, points = cells[_SHIFT], cells[_COLUMNS], cells[_POINTS]
    first_column = max(((x - half_width) >> shift) - cells[_LEFT], 0)
    last_column = min(((x + half_width) >> shift) - cells[_LEFT], across - 1)
    first_row = max(((y - half_height) >> shift) - cells[_TOP], 0)
    last_row = min(((y + half_height) >> shift) - cells[_TOP], cells[_ROWS] - 1)
    count = 0
    if first_column > last_column:
        return count
    for row in range(first_row, last_row + 1):
        start = _STARTS + row * across
        for point in range(cells[start + first_column], cells[start + last_column + 1]):
            place = points + 3 * point
            dx, dy = abs(cells[place + 1] - x), abs(cells[place + 2] - y)
            inside = dx <= half_width and dy <= half_height
            if inside and (not circle or dx * dx + dy * dy <= half_width * half_width):
                found[count] = cells[place]
                count += 1
    return count


class Grid(Packed):
    """Finds the rows of a table near a point. Pass it to a kernel to search from there."""

    kernel_methods = ("in_circle", "in_box")

    def __init__(self, cell_size: Fixed) -> None:
        """`cell_size` is rounded down to a power of two. Half the usual radius works well."""
        if cell_size < 1:
            raise RulesError(f"a grid's cell size must be positive, not {cell_size}")
        self._shift = cell_size.bit_length() - 1
        self.cells = np.zeros(_STARTS, np.int64)
        self._ids = np.zeros(0, np.int64)

    def rebuild(self, table: Table[Any]) -> None:
        """Index a table by its declared `position`."""
        if table.spec.position is None:
            raise RulesError(f"table {table.spec.name} needs a position to go in a grid")
        x_column, y_column = (table.spec.index[name] for name in table.spec.position)
        self.index_rows(table.matrix(), 0, x_column, y_column)
        self._ids = table.column("id").copy()

    def index_rows(self, rows: Matrix, first: int, x_column: int, y_column: int) -> None:
        needed = _STARTS + _SPARE_CELLS + 2 + 4 * len(rows)
        if len(self.cells) < needed:
            self.cells = np.zeros(2 * needed, np.int64)
        _build(rows, first, x_column, y_column, self._shift, self.cells)

    def near(self, x: Fixed, y: Fixed, radius: Fixed) -> list[int]:
        """The ids within `radius` of a point, lowest first."""
        found = np.empty(len(self._ids), np.int64)
        count = _in_circle(self, x, y, radius, found)
        return sorted(self._ids[found[:count]].tolist())

    def in_circle(self, x: Fixed, y: Fixed, radius: Fixed, found: Ints) -> int:
        """Write the table positions of the rows in a circle to `found`; return how many."""
        return _search(self.cells, x, y, radius, radius, True, found)

    def in_box(self, x: Fixed, y: Fixed, half_width: Fixed, half_height: Fixed, found: Ints) -> int:
        """Like `in_circle`, for a box centred on the point."""
        return _search(self.cells, x, y, half_width, half_height, False, found)


@kernel
def _in_circle(grid: Grid, x: Fixed, y: Fixed, radius: Fixed, found: Ints) -> int:
    return grid.in_circle(x, y, radius, found)
