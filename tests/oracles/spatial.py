"""The spatial indexes."""

import numpy as np

# The vector holds this header, a directory that depends on the kind, then (position, x, y) of
# each point. A grid's directory is where each cell's points start, and a tree's is its nodes.
KIND, POINTS, STEPS, LEFT, TOP, SHIFT, COLUMNS, DIRECTORY = range(8)
GRID, SORTED, TREE = range(3)
# Nodes are in depth-first order, and SKIP is the first one that is not a descendant.
LOW_X, LOW_Y, HIGH_X, HIGH_Y, FIRST, END, SKIP, NODE = range(8)


def _search(cells, x, y, half_width, half_height, circle, found):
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


class SpatialIndex:
    """Finds the rows of a table near a point. It is a cache: rebuild it before each use."""

    def __init__(self):
        self.cells = np.zeros(DIRECTORY, np.int64)
        self._ids = np.zeros(0, np.int64)

    def rebuild(self, table):
        """Index a table by its declared `position`."""
        x_column, y_column = (table.spec.index[name] for name in table.spec.position)
        self.index_rows(table.matrix(), 0, x_column, y_column)
        self._ids = table.column("id").copy()

    def near(self, x, y, radius):
        """The ids within `radius` of a point, lowest first."""
        found = np.empty(len(self._ids), np.int64)
        count = self.in_circle(x, y, radius, found)
        return sorted(self._ids[found[:count]].tolist())

    def in_circle(self, x, y, radius, found):
        """Write the table positions of the rows in a circle to `found`; return how many.

        Their order is repeatable, but differs between kinds of index.
        """
        return _search(self.cells, x, y, radius, radius, True, found)

    def in_box(self, x, y, half_width, half_height, found):
        """Like `in_circle`, for a box centred on the point."""
        return _search(self.cells, x, y, half_width, half_height, False, found)

    def _reserve(self, size):
        if len(self.cells) < size:
            self.cells = np.zeros(2 * size, np.int64)


class SweepAndPrune(SpatialIndex):
    """Points sorted by x. It suits a world that is much wider than it is high."""

    def index_rows(self, rows, first, x_column, y_column):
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


_SPARE_CELLS = 16


def _build(rows, first, x_column, y_column, shift, cells):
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

    def __init__(self, cell_size):
        """`cell_size` is rounded down to a power of two. Half the usual radius works well."""
        super().__init__()
        self._shift = cell_size.bit_length() - 1

    def index_rows(self, rows, first, x_column, y_column):
        self._reserve(DIRECTORY + _SPARE_CELLS + 2 + 4 * len(rows))
        _build(rows, first, x_column, y_column, self._shift, self.cells)


_LEAF_POINTS = 8


def _partition(cells, first, end, axis, split):
    """Move the points below `split` to the front of a run; return where the others start."""
    for point in range(first, end):
        here, front = cells[POINTS] + 3 * point, cells[POINTS] + 3 * first
        if cells[here + axis] < split:
            for k in range(3):
                cells[here + k], cells[front + k] = cells[front + k], cells[here + k]
            first += 1
    return first


def _build_tree(cells, count, quarters, ends):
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
    def index_rows(self, rows, first, x_column, y_column):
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
