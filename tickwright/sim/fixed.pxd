from libc.stdint cimport int64_t


cdef enum:
    FIXED_BITS = 16
    FIXED_ONE = 65536


cdef int64_t square_root(int64_t value) noexcept nogil
cdef int64_t sine(int64_t angle) noexcept nogil
cdef int64_t arctangent(int64_t y, int64_t x) noexcept nogil


cdef inline int64_t magnitude(int64_t value) noexcept nogil:
    return -value if value < 0 else value


cdef inline int64_t floor_divide(int64_t a, int64_t b) noexcept nogil:
    """`a // b` as Python rounds it, for a `b` above 0."""
    cdef int64_t quotient = a // b
    return quotient - 1 if a % b < 0 else quotient
