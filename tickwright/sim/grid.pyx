"""A uniform grid over points.

The docstrings of the public names are in grid.pyi.
"""

from tickwright.sim.errors import RulesError

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from tickwright.sim.arguments cimport as_integer
from tickwright.sim.spatial cimport (
    GRID,
    HEADER_CELLS,
    Header,
    Point,
    Source,
    SpatialIndex,
    point_of,
    points_of,
)


cdef enum:
    SPARE_CELLS = 16


cdef class Grid(SpatialIndex):
    cdef int64_t shift

    def __init__(self, cell_size):
        size = <object>as_integer(cell_size, "a grid's cell size")
        if size < 1:
            raise RulesError(f"a grid's cell size must be positive, not {cell_size}")
        self.shift = size.bit_length() - 1

    def __getstate__(self):
        return {**SpatialIndex.__getstate__(self), "_shift": self.shift}

    def __setstate__(self, state):
        rest = dict(state)
        Grid.__init__(self, 1 << rest.pop("_shift"))
        SpatialIndex.__setstate__(self, rest)

    cdef int build(self, Source source) except -1:
        cdef Header shape = shape_for(source, self.shift)
        cdef Py_ssize_t cell_count = shape.across * shape.steps, row, cell
        cdef Header* grid = self.reserve(cell_count + 2, source.count)
        shape.points_at = grid.points_at
        grid[0] = shape

        # A counting sort. Each cell is counted two places on, and filled from one place on,
        # which leaves its start in its own place.
        cdef int64_t* starts = <int64_t*>grid + HEADER_CELLS
        cdef Point* points = points_of(grid)
        cdef Point point
        memset(starts, 0, (cell_count + 2) * sizeof(int64_t))
        for row in range(source.count):
            starts[cell_of(&shape, point_of(source, row)) + 2] += 1
        for cell in range(1, cell_count + 2):
            starts[cell] += starts[cell - 1]
        for row in range(source.count):
            point = point_of(source, row)
            cell = cell_of(&shape, point) + 1
            points[starts[cell]] = point
            starts[cell] += 1
        return 0


cdef Header shape_for(Source source, int64_t shift) noexcept:
    """The smallest grid that covers the points.

    Points spread far apart get larger cells, which keeps memory in step with their number.
    """
    cdef Point low = point_of(source, 0) if source.count else Point(0, 0, 0)
    cdef Point high = low, point
    cdef Py_ssize_t row
    for row in range(source.count):
        point = point_of(source, row)
        low.x = min(low.x, point.x)
        low.y = min(low.y, point.y)
        high.x = max(high.x, point.x)
        high.y = max(high.y, point.y)
    cdef uint64_t most_cells = source.count + SPARE_CELLS
    cdef uint64_t last_column, last_row
    while True:
        last_column = <uint64_t>(high.x >> shift) - <uint64_t>(low.x >> shift)
        last_row = <uint64_t>(high.y >> shift) - <uint64_t>(low.y >> shift)
        if last_row < most_cells and last_column < most_cells // (last_row + 1):
            break
        shift += 1
    return Header(
        shape=GRID,
        points_at=0,
        steps=last_row + 1,
        left=low.x >> shift,
        top=low.y >> shift,
        shift=shift,
        across=last_column + 1,
    )


cdef inline Py_ssize_t cell_of(Header* grid, Point point) noexcept:
    cdef int64_t row = (point.y >> grid.shift) - grid.top
    return row * grid.across + (point.x >> grid.shift) - grid.left
