cimport cython


@cython.final
cdef class TokenBucket:
    # How long one token, and a whole burst, take to come back.
    cdef double token_s
    cdef double depth_s
    cdef double full_at

    cpdef bint take(self, double now) noexcept
