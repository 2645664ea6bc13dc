from libc.stdint cimport int64_t


cdef enum:
    NO_HIT = 65537


cdef int64_t segment_meets_box(
    int64_t x, int64_t y, int64_t dx, int64_t dy,
    int64_t left, int64_t top, int64_t right, int64_t bottom,
) noexcept nogil
