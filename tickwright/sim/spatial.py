"""The one interface of the spatial indexes, and the search that they share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.kernels import Ints, Matrix, Packed, kernel
from tickwright.sim.table import Table

# The vector holds this header, a directory that depends on the kind, then (position, x, y) of
# each point. A grid's directory is where each cell's points start, and a tree's is its nodes.
KIND, POINTS, STEPS, LEFT, TOP, SHIFT, COLUMNS, DIRECTORY = range(8)
GRID, SORTED, TREE = range(3)
# Nodes are in depth-first order, and SKIP is the first one that is not a descendant.
LOW_X, LOW_Y, HIGH_X, HIGH_Y, FIRST, END, SKIP, NODE = range(8)


def _search(
    cells: Ints, x: int, y: int, half_width: int, half_height: int, circle: bool, found: Ints
) -> int:
    kind, points, shift, across = cells[KIND], cells[POINTS], cells[SHIFT], cells[COLUMNS]
    left, right, top, bottom = x - half_width, x + half_width, y - half_height, y + half_height
    count, step, steps = 0, 0, cells[STEPS]
    if kind == GRID:
        left = max((left >> shift) - cells[LEFT], 0)
        right = min((right >> shift) - cells[LEFT], across - 1)
        step = max((top >> shift) - cells[TOP], 0)
        steps = min((bottom >> shift) - cells[TOP] + 1, steps) if left <= right else 0
    # Each step picks one run of points that may be inside.
    while step < steps:
        if kind == GRID:
            row = DIRECTORY + step * across
            first, end = cells[row + left], cells[row + right + 1]
            step += 1
        elif kind == TREE:
            node = DIRECTORY + step * NODE
            first, end, skip = cells[node + FIRST], cells[node + END], cells[node + SKIP]
            step += 1
            apart_x = max(cells[node + LOW_X] - right, left - cells[node + HIGH_X])
            if max(apart_x, max(cells[node + LOW_Y] - bottom, top - cells[node + HIGH_Y])) > 0:
                step, end = skip, first
            elif skip != step:
                end = first
        else:
            first, end = 0, steps
            while first < end:
                middle = (first + end) >> 1
                if cells[points + 3 * middle + 1] < left:
                    first = middle + 1
                else:
                    end = middle
            while end < steps and cells[points + 3 * end + 1] <= right:
                end += 1
            step = steps
        for point in range(first, end):
            place = points + 3 * point
            dx, dy = abs(cells[place + 1] - x), abs(cells[place + 2] - y)
            inside = dx <= half_width and dy <= half_height
            if inside and (not circle or dx * dx + dy * dy <= half_width * half_width):
                found[count] = cells[place]
                count += 1
    return count


class SpatialIndex(Packed, ABC):
    """Finds the rows of a table near a point. It is a cache: rebuild it before each use.

    A kernel's parameter annotated with this class takes any kind of index.
    """

    kernel_methods = ("in_circle", "in_box")

    def __init__(self) -> None:
        self.cells = np.zeros(DIRECTORY, np.int64)
        self._ids = np.zeros(0, np.int64)

    def rebuild(self, table: Table[Any]) -> None:
        """Index a table by its declared `position`."""
        if table.spec.position is None:
            raise RulesError(f"table {table.spec.name} needs a position to go in a spatial index")
        x_column, y_column = (table.spec.index[name] for name in table.spec.position)
        self.index_rows(table.matrix(), 0, x_column, y_column)
        self._ids = table.column("id").copy()

    @abstractmethod
    def index_rows(self, rows: Matrix, first: int, x_column: int, y_column: int) -> None:
        """Index the rows of a matrix, from `first` on."""

    def near(self, x: Fixed, y: Fixed, radius: Fixed) -> list[int]:
        """The ids within `radius` of a point, lowest first."""
        found = np.empty(len(self._ids), np.int64)
        count = _in_circle(self, x, y, radius, found)
        return sorted(self._ids[found[:count]].tolist())

    def in_circle(self, x: Fixed, y: Fixed, radius: Fixed, found: Ints) -> int:
        """Write the table positions of the rows in a circle to `found`; return how many.

        Their order is repeatable, but differs between kinds of index.
        """
        return _search(self.cells, x, y, radius, radius, True, found)

    def in_box(self, x: Fixed, y: Fixed, half_width: Fixed, half_height: Fixed, found: Ints) -> int:
        """Like `in_circle`, for a box centred on the point."""
        return _search(self.cells, x, y, half_width, half_height, False, found)

    def _reserve(self, size: int) -> None:
        if len(self.cells) < size:
            self.cells = np.zeros(2 * size, np.int64)


class SweepAndPrune(SpatialIndex):
    """Points sorted by x. It suits a world that is much wider than it is high."""

    def index_rows(self, rows: Matrix, first: int, x_column: int, y_column: int) -> None:
        order = np.argsort(rows[first:, x_column], kind="stable") + first
        end = DIRECTORY + 3 * len(order)
        self._reserve(end)
        self.cells[KIND], self.cells[POINTS], self.cells[STEPS] = SORTED, DIRECTORY, len(order)
        points = self.cells[DIRECTORY:end]
        points[::3], points[1::3], points[2::3] = (
            order,
            rows[order, x_column],
            rows[order, y_column],
        )


@kernel
def _in_circle(index: SpatialIndex, x: Fixed, y: Fixed, radius: Fixed, found: Ints) -> int:
    return index.in_circle(x, y, radius, found)
