"""Rate limiting."""

from collections import OrderedDict

cimport cython
from libc.math cimport INFINITY


@cython.final
cdef class TokenBucket:
    """Allows a steady rate and a burst. It keeps only the time at which it will be full again."""

    def __cinit__(self, per_second, burst):
        self.token_s = 1 / per_second
        # A thousandth over, so that rounding never costs a burst its last token.
        self.depth_s = (burst + 0.001) / per_second
        self.full_at = -INFINITY

    cpdef bint take(self, double now) noexcept:
        """Spend one token, if there is one."""
        cdef double full_at = max(self.full_at, now) + self.token_s
        if full_at - now > self.depth_s:
            return False
        self.full_at = full_at
        return True

    def refund(self):
        """Give back the token that was taken last."""
        self.full_at -= self.token_s


@cython.final
cdef class KeyedBuckets:
    """A bucket for each key. Past `limit` keys, the one used longest ago is forgotten."""

    cdef object per_second, burst, buckets
    cdef Py_ssize_t limit

    def __cinit__(self, per_second, burst, limit=100_000):
        self.per_second = per_second
        self.burst = burst
        self.limit = limit
        self.buckets = OrderedDict()

    def __getitem__(self, key):
        bucket = self.buckets.setdefault(key, TokenBucket(self.per_second, self.burst))
        self.buckets.move_to_end(key)
        if len(self.buckets) > self.limit:
            self.buckets.popitem(last=False)
        return bucket
