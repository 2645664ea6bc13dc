"""The two spatial trees. They share a layout, and differ in where they split a node."""

import numpy as np

from tickwright.sim.kernels import Ints, Matrix, lazy_kernel
from tickwright.sim.spatial import (
    DIRECTORY,
    END,
    FIRST,
    HIGH_X,
    HIGH_Y,
    KIND,
    LOW_X,
    LOW_Y,
    NODE,
    POINTS,
    SKIP,
    STEPS,
    TREE,
    SpatialIndex,
)

_LEAF_POINTS = 8


def _partition(cells: Ints, first: int, end: int, axis: int, split: int) -> int:
    """Move the points below `split` to the front of a run; return where the others start."""
    for point in range(first, end):
        here, front = cells[POINTS] + 3 * point, cells[POINTS] + 3 * first
        if cells[here + axis] < split:
            for k in range(3):
                cells[here + k], cells[front + k] = cells[front + k], cells[here + k]
            first += 1
    return first


@lazy_kernel
def _build_tree(cells: Ints, count: int, quarters: bool, ends: Ints) -> None:
    """`ends` is scratch: the end of the run that is waiting to become a node at each point."""
    points, nodes, first = cells[POINTS], 0, 0
    ends[0] = count
    origin_x = origin_y = 0
    while first < count:
        end, node = ends[first], DIRECTORY + nodes * NODE
        left = right = cells[points + 3 * first + 1]
        top = bottom = cells[points + 3 * first + 2]
        sum_x = sum_y = 0
        for point in range(first, end):
            x, y = cells[points + 3 * point + 1], cells[points + 3 * point + 2]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
            sum_x, sum_y = sum_x + x, sum_y + y
        cells[node + LOW_X], cells[node + HIGH_X], cells[node + FIRST] = left, right, first
        cells[node + LOW_Y], cells[node + HIGH_Y], cells[node + END] = top, bottom, end
        if nodes == 0:
            origin_x, origin_y = left, top
        nodes += 1
        if end - first <= _LEAF_POINTS or (left == right and top == bottom):
            first = end
            continue
        split_x, split_y = left, top
        if quarters:
            # The centre of the smallest square of the quadtree that holds all these points.
            right, bottom, level = right - origin_x, bottom - origin_y, 0
            while (((left - origin_x) ^ right) | ((top - origin_y) ^ bottom)) >> level > 1:
                level += 1
            split_x = origin_x + ((right >> level | 1) << level)
            split_y = origin_y + ((bottom >> level | 1) << level)
        elif right - left >= bottom - top:
            split_x = sum_x // (end - first) + 1
        else:
            split_y = sum_y // (end - first) + 1
        lower = _partition(cells, first, end, 2, split_y)
        upper_right = _partition(cells, first, lower, 1, split_x)
        lower_right = _partition(cells, lower, end, 1, split_x)
        start = first
        for stop in (upper_right, lower, lower_right, end):
            if stop > start:
                ends[start], start = stop, stop
    # Going backwards, `ends` becomes the outermost node that starts at each point.
    ends[count] = nodes
    for step in range(nodes - 1, -1, -1):
        node = DIRECTORY + step * NODE
        cells[node + SKIP] = ends[cells[node + END]]
        ends[cells[node + FIRST]] = step
    cells[KIND], cells[STEPS] = TREE, nodes


class _Tree(SpatialIndex):
    _quarters: bool

    def __init__(self) -> None:
        super().__init__()
        _build_tree.load()

    def index_rows(self, rows: Matrix, first: int, x_column: int, y_column: int) -> None:
        count = len(rows) - first
        start = DIRECTORY + 2 * count * NODE
        self._reserve(start + 3 * count)
        self.cells[POINTS] = start
        points = self.cells[start : start + 3 * count]
        points[::3] = np.arange(first, len(rows))
        points[1::3], points[2::3] = rows[first:, x_column], rows[first:, y_column]
        _build_tree(self.cells, count, self._quarters, np.empty(count + 1, np.int64))


class Bvh(_Tree):
    """A bounding volume hierarchy, split at the mean of the longer side. It suits clusters."""

    _quarters = False


class Quadtree(_Tree):
    """Squares split into quarters. It suits a world that is crowded in places and mostly empty."""

    _quarters = True
