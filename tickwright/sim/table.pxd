cimport numpy as cnp
from libc.stdint cimport int64_t

from tickwright.sim.keys cimport Index
from tickwright.sim.row_access cimport RowBase, RowLayout
from tickwright.sim.storage cimport Storage


cdef class Table(Storage):
    cdef readonly object kind
    cdef RowLayout row_layout
    cdef dict indexes
    # Set for the seats, the inputs and the like, which have the same rows for a whole match.
    cdef bint has_fixed_rows
    cdef object __weakref__
    cdef dict __dict__

    cdef RowBase row_at(self, Py_ssize_t slot)
    cdef Py_ssize_t place_of(self, column) except -1
    cdef Index index_on(self, column)
    cdef int check_new_ids(self, int64_t first, Py_ssize_t count) except -1
    cdef int check_rows_may_change(self) except -1
    cdef int check_despawnable(self) except -1
    cdef int add_row(self, RowBase row, int64_t entity) except -1
    cdef int64_t* add_rows(self, Py_ssize_t count, int64_t first, int64_t* values) except NULL
    cdef cnp.ndarray matrix_from(self, int64_t* start, Py_ssize_t count)
    cdef bytes to_bytes(self)


cdef class Batch:
    cdef readonly Table table
    cdef public Py_ssize_t count
    cdef object __weakref__
    cdef dict __dict__


cdef bint ids_rise(int64_t* cells, Py_ssize_t count, Py_ssize_t width) noexcept


cdef inline Py_ssize_t batch_size(Batch batch) noexcept:
    """A batch's count, kept within its table whatever has been done to either."""
    return max(min(batch.count, batch.table.slots), 0)
