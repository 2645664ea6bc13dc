from libc.stdint cimport int64_t

from tickwright.sim.table cimport Table
from tickwright.sim.view cimport View


# The columns of `Progress`.
cdef enum:
    TICK = 1
    NEXT_ENTITY = 2
    NEXT_EVENT = 3
    FINISHED = 4


cdef class WorldState(View):
    # The last tick's events that have an audience. This is output, not state.
    cdef public list announced
    # The table `Progress`. Its limit is one row, so its cells never move.
    cdef Table progress_table
    cdef int64_t* progress

    cdef int64_t* next_id_for(self, Table table) noexcept
    cdef int64_t* spawn_copies(self, Table table, Py_ssize_t count, int64_t* values) except NULL
