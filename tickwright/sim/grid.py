"""A uniform grid over points."""

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.kernels import Ints, Matrix, kernel
from tickwright.sim.spatial import (
    COLUMNS,
    DIRECTORY,
    GRID,
    KIND,
    LEFT,
    POINTS,
    SHIFT,
    STEPS,
    TOP,
    SpatialIndex,
)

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
    points = DIRECTORY + across * down + 2
    cells[KIND], cells[LEFT], cells[TOP], cells[SHIFT] = GRID, left, top, shift
    cells[COLUMNS], cells[STEPS], cells[POINTS] = across, down, points

    for place in range(DIRECTORY, points):
        cells[place] = 0
    for row in range(first, len(rows)):
        cell = ((rows[row, y_column] >> shift) - top) * across + (rows[row, x_column] >> shift)
        cells[DIRECTORY + cell - left + 2] += 1
    for place in range(DIRECTORY + 1, points):
        cells[place] += cells[place - 1]
    for row in range(first, len(rows)):
        x, y = rows[row, x_column], rows[row, y_column]
        start = DIRECTORY + ((y >> shift) - top) * across + (x >> shift) - left + 1
        place = points + 3 * cells[start]
        cells[start] += 1
        cells[place], cells[place + 1], cells[place + 2] = row, x, y


class Grid(SpatialIndex):
    """The quickest index to rebuild, and the one to try first."""

    def __init__(self, cell_size: Fixed) -> None:
        """`cell_size` is rounded down to a power of two. Half the usual radius works well."""
        if cell_size < 1:
            raise RulesError(f"a grid's cell size must be positive, not {cell_size}")
        super().__init__()
        self._shift = cell_size.bit_length() - 1

    def index_rows(self, rows: Matrix, first: int, x_column: int, y_column: int) -> None:
        self._reserve(DIRECTORY + _SPARE_CELLS + 2 + 4 * len(rows))
        _build(rows, first, x_column, y_column, self._shift, self.cells)
