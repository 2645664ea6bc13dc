cimport cython
from libc.stdint cimport int64_t, uint8_t

from tickwright.sync.view_snapshot cimport ViewSnapshot, TableSnapshot
from tickwright.sync.replicated_table cimport Pick
from tickwright.sync.replicated_world cimport Positioned, ReplicatedWorld
from tickwright.sync.table_format cimport NONE, TableFormat


@cython.final
cdef class AreaOfInterest:
    cdef int64_t radius, margin, largest_viewport, budget
    cdef int64_t[3] periods
    # Its shape now: a circle round the followed row, or else the viewport.
    cdef bint is_following
    cdef int64_t x, y, half_width, half_height
    # Round a followed row with three coordinates, the circle is a sphere.
    cdef bint is_sphere
    cdef int64_t z
    # The last row that the budget's rotation served.
    cdef int64_t cursor_table, cursor_id

    cdef bint covers(self, int64_t x, int64_t y, int64_t dz, int64_t margin) noexcept
    cdef uint8_t* mark_candidates(self, ReplicatedWorld replicated, int64_t seat) except NULL
    cdef bint rank_if_in_reach(
        self, Pick* pick, Positioned row, int64_t dz, TableSnapshot old, int64_t tick
    ) noexcept
    cdef int apply_budget(
        self, ReplicatedWorld replicated, ViewSnapshot old, Pick* picks, Py_ssize_t count
    ) except -1


cdef inline int64_t height_above(AreaOfInterest area, TableFormat format, int64_t* row) noexcept:
    """How far a row is from the area's centre on the third axis, or 0 unless both have one."""
    return row[format.z] - area.z if area.is_sphere and format.z != NONE else 0
