"""The one interface of the spatial indexes, and the search that they share.

The docstrings of the public names are in spatial.pyi.
"""

import copyreg

import numpy as np

from tickwright.sim.errors import RulesError

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.stdlib cimport qsort

from tickwright.sim.arguments cimport (
    Packed,
    as_array,
    as_integer,
    cells_in,
    integer_array,
    without_fraction,
    zeros,
)
from tickwright.sim.fixed cimport magnitude
from tickwright.sim.storage cimport settled_count
from tickwright.sim.table cimport Table

cnp.import_array()

NO_ROOM = "found is too short for the rows that a search found"


# One search, and what it has found so far.
cdef struct Query:
    int64_t x, y, half_width, half_height
    bint is_circle
    int64_t* found
    int64_t room, count


cdef class SpatialIndex(Packed):
    def __cinit__(self):
        self.cells = zeros(HEADER_CELLS)
        self.ids = zeros(0)
        self.found = zeros(0)

    def __init__(self):
        pass  # It is here for its signature. `__cinit__` does the work.

    def __reduce__(self):
        return copyreg.__newobj__, (type(self),), self.__getstate__()

    def __getstate__(self):
        return {**vars(self), "cells": self.cells.copy(), "_ids": self.ids[:self.count].copy()}

    def __setstate__(self, state):
        """Index the saved points afresh, because a search trusts the offsets in its vector."""
        attributes = dict(state)
        cells = integer_array(attributes.pop("cells"), "a saved index's cells")
        ids = np.array(integer_array(attributes.pop("_ids"), "a saved index's ids")).ravel()
        cdef Py_ssize_t count = len(ids), points_at = cells[1]
        saved = cells[points_at:points_at + POINT_CELLS * count].reshape(count, POINT_CELLS)
        cdef cnp.ndarray points = np.ascontiguousarray(saved[np.argsort(saved[:, 0])])
        if count:
            self.build(Source(cells_in(points) + 1, cells_in(points) + 2, POINT_CELLS, count, 0))
            self.ids = ids
            self.found = zeros(count)
            self.count = count
        vars(self).update(attributes)

    def rebuild(self, table):
        if not isinstance(table, Table):
            raise TypeError(f"a spatial index is rebuilt from a Table, not {repr(table)[:60]}")
        cdef Table rows = table
        position = rows.spec.position
        if position is None:
            raise RulesError(f"table {rows.spec.name} needs a position to go in a spatial index")
        cdef Py_ssize_t x = rows.place_of(position[0]), y = rows.place_of(position[1])
        cdef Py_ssize_t count = settled_count(rows), row
        if len(self.ids) < count:
            self.ids = zeros(2 * count)
            self.found = zeros(2 * count)
        self.build(Source(rows.cells + x, rows.cells + y, rows.width, count, 0))
        self.count = count
        for row in range(count):
            cells_in(self.ids)[row] = rows.cells[row * rows.width]

    def near(self, x, y, radius):
        cdef int64_t reach = distance(radius, "a search's radius")
        cdef Py_ssize_t count = checked_search(self, x, y, reach, reach, True, self.found), place
        cdef int64_t* positions = cells_in(self.found)
        cdef list ids = [cells_in(self.ids)[positions[place]] for place in range(count)]
        ids.sort()
        return ids

    def in_circle(self, x, y, radius, found):
        cdef int64_t reach = distance(radius, "a search's radius")
        return checked_search(self, x, y, reach, reach, True, found)

    def in_box(self, x, y, half_width, half_height, found):
        cdef int64_t across = distance(half_width, "a search's half_width")
        cdef int64_t down = distance(half_height, "a search's half_height")
        return checked_search(self, x, y, across, down, False, found)

    cdef int build(self, Source source) except -1:
        """Fill the vector. Each kind of index has its own way."""
        raise TypeError("SpatialIndex is abstract: use Grid, Bvh, Quadtree or SweepAndPrune")

    cdef Header* reserve(self, Py_ssize_t directory_cells, Py_ssize_t points) except NULL:
        """Make room in the vector, at the cost of its contents, and return its header."""
        cdef Py_ssize_t size = HEADER_CELLS + directory_cells + POINT_CELLS * points
        if cnp.PyArray_DIM(self.cells, 0) < size:
            self.cells = zeros(2 * size)
        cdef Header* header = <Header*>cells_in(self.cells)
        header.points_at = HEADER_CELLS + directory_cells
        return header


cdef class SweepAndPrune(SpatialIndex):
    cdef int build(self, Source source) except -1:
        cdef Header* header = self.reserve(0, source.count)
        cdef Point* points = points_of(header)
        cdef Py_ssize_t row
        header.shape = SORTED
        header.steps = source.count
        for row in range(source.count):
            points[row] = point_of(source, row)
        qsort(points, source.count, sizeof(Point), compare_by_x)
        return 0


cdef int compare_by_x(const void* left, const void* right) noexcept nogil:
    """Ties go by position, so every C library sorts alike."""
    cdef const Point* a = <const Point*>left
    cdef const Point* b = <const Point*>right
    if a.x != b.x:
        return -1 if a.x < b.x else 1
    return (a.position > b.position) - (a.position < b.position)


cdef inline int64_t distance(value, name) except? -1:
    return as_integer(without_fraction(value, int, name), name)


cdef Py_ssize_t checked_search(
    SpatialIndex index, x, y, int64_t half_width, int64_t half_height, bint is_circle, found
) except -1:
    cdef int64_t centre_x = distance(x, "a search's x"), centre_y = distance(y, "a search's y")
    cdef cnp.ndarray results = as_array(found, 1, "found")
    cdef int64_t count = search(
        cells_in(index.cells), centre_x, centre_y, half_width, half_height, is_circle,
        cells_in(results), cnp.PyArray_DIM(results, 0),
    )
    if count < 0:
        raise IndexError(NO_ROOM)
    return count


cdef int64_t search(
    int64_t* cells,
    int64_t x,
    int64_t y,
    int64_t half_width,
    int64_t half_height,
    int64_t is_circle,
    int64_t* found,
    int64_t room,
) noexcept nogil:
    """`in_circle` and `in_box` for Python and for kernels. Returns -1 if `room` is too little."""
    cdef Header* header = <Header*>cells
    cdef Query query = Query(x, y, half_width, half_height, is_circle != 0, found, room, 0)
    if header.shape == GRID:
        search_grid(header, &query)
    elif header.shape == TREE:
        search_tree(header, &query)
    else:
        search_sorted(header, &query)
    return query.count if query.count <= room else -1


cdef inline void search_grid(Header* grid, Query* query) noexcept nogil:
    cdef int64_t left = ((query.x - query.half_width) >> grid.shift) - grid.left
    cdef int64_t right = ((query.x + query.half_width) >> grid.shift) - grid.left
    cdef int64_t top = ((query.y - query.half_height) >> grid.shift) - grid.top
    cdef int64_t bottom = ((query.y + query.half_height) >> grid.shift) - grid.top
    cdef int64_t* starts
    cdef int64_t row
    left = max(left, 0)
    right = min(right, grid.across - 1)
    if left > right:
        return
    for row in range(max(top, 0), min(bottom, grid.steps - 1) + 1):
        starts = <int64_t*>grid + HEADER_CELLS + row * grid.across
        test_points(points_of(grid), starts[left], starts[right + 1], query)


cdef inline void search_tree(Header* tree, Query* query) noexcept nogil:
    cdef int64_t left = query.x - query.half_width, right = query.x + query.half_width
    cdef int64_t top = query.y - query.half_height, bottom = query.y + query.half_height
    cdef int64_t number = 0
    cdef Node* node
    while number < tree.steps:
        node = <Node*>(<int64_t*>tree + HEADER_CELLS) + number
        number += 1
        if node.low_x > right or node.high_x < left or node.low_y > bottom or node.high_y < top:
            number = node.skip
        elif node.skip == number:  # A leaf.
            test_points(points_of(tree), node.first, node.end, query)


cdef inline void search_sorted(Header* header, Query* query) noexcept nogil:
    cdef Point* points = points_of(header)
    cdef int64_t first = 0, end = header.steps, middle
    while first < end:
        middle = (first + end) >> 1
        if points[middle].x < query.x - query.half_width:
            first = middle + 1
        else:
            end = middle
    while end < header.steps and points[end].x <= query.x + query.half_width:
        end += 1
    test_points(points, first, end, query)


cdef inline void test_points(
    Point* points, int64_t first, int64_t end, Query* query
) noexcept nogil:
    """Add those of a run of points that are inside the query's shape."""
    cdef int64_t place, dx, dy
    for place in range(first, end):
        dx = magnitude(points[place].x - query.x)
        dy = magnitude(points[place].y - query.y)
        if dx > query.half_width or dy > query.half_height:
            continue
        if query.is_circle and dx * dx + dy * dy > query.half_width * query.half_width:
            continue
        if query.count < query.room:
            query.found[query.count] = points[place].position
        query.count += 1
