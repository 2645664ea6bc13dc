cimport cython
from libc.stdint cimport int64_t

from tickwright.sim.table cimport Table


@cython.final
cdef class History:
    cdef Table past
    cdef int64_t depth
    # (table, place of x, of y, and of z or 0) for each table with `rewind`.
    cdef list tracked

    cdef int record(self, int64_t tick) except -1
    cdef Py_ssize_t first_from(self, int64_t tick) noexcept
