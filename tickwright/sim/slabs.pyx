"""The slab test of a segment against a box, behind `ray_box` and a team's line of sight."""

from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport as_integer
from tickwright.sim.fixed cimport FIXED_BITS, FIXED_ONE, floor_divide

MISS = NO_HIT


cdef struct Span:
    int64_t enter, leave


def slab_test(x, y, dx, dy, left, top, right, bottom):
    """How far along a segment it first touches a box, from 0 to `ONE`, or `MISS`."""
    cdef int64_t from_x = coordinate(x, "a ray's x"), from_y = coordinate(y, "a ray's y")
    cdef int64_t across = coordinate(dx, "a ray's dx"), down = coordinate(dy, "a ray's dy")
    cdef int64_t low_x = as_integer(left, "a box's left"), low_y = as_integer(top, "a box's top")
    cdef int64_t high_x = as_integer(right, "a box's right")
    cdef int64_t high_y = as_integer(bottom, "a box's bottom")
    if overlaps(from_x, across, low_x, high_x) and overlaps(from_y, down, low_y, high_y):
        check_span(from_x, across, low_x, high_x)
        check_span(from_y, down, low_y, high_y)
    return segment_meets_box(from_x, from_y, across, down, low_x, low_y, high_x, high_y)


cdef int64_t coordinate(value, name) except? -1:
    cdef int64_t whole = as_integer(value, name)
    if not can_be_divided(whole):
        raise OverflowError(f"{name} of {whole} does not fit in 64 bits once it is divided")
    return whole


cdef int check_span(int64_t start, int64_t step, int64_t low, int64_t high) except -1:
    """Python raises where a kernel wraps, which is how `--check-overflow` finds it."""
    if step and not (can_be_divided(low - start) and can_be_divided(high - start)):
        raise OverflowError(f"a box from {low} to {high} is too large to cast a ray at")
    return 0


cdef inline bint can_be_divided(int64_t value) noexcept:
    return value >> (63 - FIXED_BITS) in (0, -1)


cdef inline bint overlaps(int64_t start, int64_t step, int64_t low, int64_t high) noexcept nogil:
    return max(start, start + step) >= low and min(start, start + step) <= high


cdef int64_t segment_meets_box(
    int64_t x, int64_t y, int64_t dx, int64_t dy,
    int64_t left, int64_t top, int64_t right, int64_t bottom,
) noexcept nogil:
    """`slab_test` for Python, for kernels and for the state feed."""
    if not (overlaps(x, dx, left, right) and overlaps(y, dy, top, bottom)):
        return NO_HIT
    cdef Span across = slab(x, dx, left, right), down = slab(y, dy, top, bottom)
    cdef int64_t enter = max(across.enter, down.enter, 0)
    return enter if enter <= min(across.leave, down.leave, <int64_t>FIXED_ONE) else NO_HIT


cdef inline Span slab(int64_t start, int64_t step, int64_t low, int64_t high) noexcept nogil:
    """When a segment that overlaps the span from `low` to `high` enters and leaves it."""
    if step == 0:
        return Span(0, FIXED_ONE)
    cdef int64_t sign = 1 if step > 0 else -1
    cdef int64_t first = floor_divide((low - start) * FIXED_ONE * sign, step * sign)
    cdef int64_t second = floor_divide((high - start) * FIXED_ONE * sign, step * sign)
    return Span(min(first, second), max(first, second))
