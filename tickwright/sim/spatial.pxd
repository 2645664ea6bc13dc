cimport numpy as cnp
from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport Packed


cdef enum Shape:
    GRID
    SORTED
    TREE


# An index's vector is this header, a directory that depends on its shape, and then its points.
# A grid's directory is where each cell's points start, and a tree's is its nodes.
cdef struct Header:
    int64_t shape
    # Where the points start in the vector.
    int64_t points_at
    # A grid's rows of cells, a tree's nodes, or the sorted points.
    int64_t steps
    # A grid's first cell, the bits of a cell's side, and its cells in a row.
    int64_t left, top, shift, across


cdef struct Point:
    int64_t position, x, y


# Nodes are in depth-first order, and `skip` is the first one that is not a descendant.
cdef struct Node:
    int64_t low_x, low_y, high_x, high_y, first, end, skip


cdef enum:
    HEADER_CELLS = 7
    POINT_CELLS = 3
    NODE_CELLS = 7


# The rows to index. They are numbered from `first_position`.
cdef struct Source:
    int64_t* x
    int64_t* y
    Py_ssize_t stride, count, first_position


cdef class SpatialIndex(Packed):
    # The ids of the rows at the last `rebuild`, and scratch space for `near`.
    cdef cnp.ndarray ids, found
    # How many rows there were then.
    cdef Py_ssize_t count
    cdef object __weakref__
    cdef dict __dict__

    cdef int build(self, Source source) except -1
    cdef Header* reserve(self, Py_ssize_t directory_cells, Py_ssize_t points) except NULL


cdef int64_t search(
    int64_t* cells,
    int64_t x,
    int64_t y,
    int64_t half_width,
    int64_t half_height,
    int64_t is_circle,
    int64_t* found,
    int64_t room,
) noexcept nogil


cdef inline Point point_of(Source source, Py_ssize_t row) noexcept:
    cdef Py_ssize_t offset = row * source.stride
    return Point(source.first_position + row, source.x[offset], source.y[offset])


cdef inline Point* points_of(Header* header) noexcept nogil:
    return <Point*>(<int64_t*>header + header.points_at)
