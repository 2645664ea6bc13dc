cimport cython
from libc.stdint cimport int64_t

from tickwright.sync.view_snapshot cimport ViewSnapshot


@cython.final
cdef class ViewJumps:
    cdef object log
    # The log's count of marks, in its own memory, and that count at the view's last update.
    cdef int64_t* mark_count
    cdef int64_t marks_read
    # The latest jumps that the view was told of. It has every one after `complete_after`.
    cdef object told
    cdef int64_t complete_after
    # The tick of each row's jump, for those whose new values the view has yet to be sent.
    cdef dict held_back

    cdef void start(self, int64_t tick) noexcept
    cdef bytes for_delta(self, ViewSnapshot old, ViewSnapshot new)
    cdef int add_to_full_state(self, state) except -1
