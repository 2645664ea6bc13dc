cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from tickwright.sim.storage cimport Storage


@cython.final
cdef class Field:
    cdef Py_ssize_t place
    cdef bint is_boolean, is_key
    cdef str label


@cython.final
cdef class RowLayout:
    cdef Py_ssize_t width
    cdef cnp.ndarray defaults
    cdef readonly dict fields
    cdef bint is_event


cdef class RowBase:
    cdef readonly int64_t id
    cdef int64_t* cells
    cdef Py_ssize_t width
    # Whether `cells` is this object's own memory, as in a loose row, or is in its table.
    cdef bint owns_cells
    # The table's `epoch` when `cells` was last found there.
    cdef int64_t epoch
    # None for a row that has never been spawned.
    cdef Storage table


cdef RowBase new_row(kind)
cdef int own_copy(RowBase row, int64_t* cells, Py_ssize_t width) except -1
cdef void point_at(RowBase row, Storage table, int64_t* cells) noexcept
cdef int64_t* find_again(RowBase row) except NULL
cdef Field field_named(RowLayout layout, name, spec)
cdef RowBase as_row(value, name)


cdef inline int64_t* current_cells(RowBase row) except NULL:
    """Where a row's cells are now. The pointer is good until its table next changes."""
    if row.owns_cells or (row.cells and row.epoch == row.table.epoch):
        return row.cells
    return find_again(row)
