cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport Packed
from tickwright.sim.storage cimport Storage


@cython.final
cdef class Index(Packed):
    cdef Py_ssize_t column
    # How many rows the vector has room for, and how many it holds.
    cdef Py_ssize_t room, count
    # The table's `layout` when the vector was last cleared.
    cdef int64_t layout
    cdef object __weakref__
    cdef dict __dict__

    cdef int catch_up(self, Storage table) except -1
    cdef int clear(self, Py_ssize_t rows) except -1


cdef int64_t first_with_key(int64_t* cells, int64_t key) noexcept nogil
cdef int64_t next_with_key(int64_t* cells, int64_t position) noexcept nogil
