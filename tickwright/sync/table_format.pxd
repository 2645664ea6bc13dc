cimport cython
from libc.stdint cimport int64_t


# The values of `sim.Audience`. The first three are also clearances, from least to most.
cdef enum:
    EVERYONE = 0
    TEAM = 1
    OWNER = 2
    VIEWERS = 4


# No seat, no team, no row or no column.
cdef enum:
    NONE = -1


cdef struct SentColumn:
    # Its place among the columns sent, and in a row of the world's table.
    Py_ssize_t number, place
    int64_t drop_bits, audience


@cython.final
cdef class TableFormat:
    cdef readonly object kind
    cdef int64_t audience, priority
    cdef bint is_shared
    cdef Py_ssize_t limit, row_width
    # The columns in the order sent, and again with the `public_count` for everyone first.
    cdef SentColumn* columns
    cdef SentColumn* public_first
    cdef Py_ssize_t column_count, public_count
    # Places in a row of the world's table, or NONE.
    cdef Py_ssize_t owner, team, x, y, z, sight


cdef inline bint has_private_columns(TableFormat table) noexcept:
    return table.public_count < table.column_count
