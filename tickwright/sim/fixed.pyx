"""Fixed-point arithmetic with 16 fractional bits, the same in Python and in kernels.

The docstrings of the public names are in fixed.pyi.
"""

from fractions import Fraction
from typing import Annotated

from tickwright.sim import trigonometry
from tickwright.sim.vectors import cross3, dot3, length3, resize3

cimport cython
from libc cimport math
from libc.stdint cimport INT32_MAX, INT64_MAX, int64_t, uint64_t

from tickwright.sim.arguments cimport as_integer, as_python_integer, read_plain_integer

__all__ = [
    "BITS",
    "ONE",
    "Fixed",
    "atan2",
    "clamp",
    "cos",
    "cross3",
    "div",
    "dot3",
    "length",
    "length3",
    "mul",
    "of",
    "resize",
    "resize3",
    "sin",
    "sqrt",
]

Fixed = Annotated[int, "fixed"]

BITS = FIXED_BITS
ONE = FIXED_ONE


cdef enum:
    QUARTER = FIXED_ONE // 4
    HALF = FIXED_ONE // 2
    STEPS = 256
    ENTRIES = STEPS + 2  # One is spare, so that interpolating at the end needs no special case.


cdef int64_t[ENTRIES] SINES
cdef int64_t[ENTRIES] ARCTANGENTS
SINES[:] = [trigonometry.sine(step, STEPS, ONE) for step in range(ENTRIES)]
ARCTANGENTS[:] = [trigonometry.arctangent(step, STEPS, ONE) for step in range(ENTRIES)]


def of(value):
    if isinstance(value, float):
        raise TypeError(f'fixed.of takes an integer or text such as "{value}", not a float')
    if not isinstance(value, str):
        return as_python_integer(value, "fixed.of's value") * ONE
    try:
        return round(Fraction(value) * ONE)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"fixed.of's value must be a number, not {repr(value)[:60]}") from None


def mul(a, b):
    return product(as_integer(a, "fixed.mul's a"), as_integer(b, "fixed.mul's b")) >> FIXED_BITS


def div(a, b):
    cdef int64_t scaled = product(as_integer(a, "fixed.div's a"), FIXED_ONE)
    cdef int64_t divisor = as_integer(b, "fixed.div's b")
    if divisor == 0:
        raise ZeroDivisionError("fixed.div's b is 0: division by zero")
    if divisor == -1:  # The processor would trap on the one quotient that does not fit.
        return -<object>scaled
    with cython.cdivision(False):
        return scaled // divisor


def sqrt(value):
    cdef int64_t whole = as_integer(value, "fixed.sqrt's value")
    cdef int64_t scaled = product(whole, FIXED_ONE)
    if whole < 0:
        raise ValueError(f"fixed.sqrt's value must be nonnegative, not {whole}")
    return square_root(scaled)


def length(x, y):
    return hypotenuse(as_integer(x, "fixed.length's x"), as_integer(y, "fixed.length's y"))


def resize(x, y, size):
    cdef int64_t along_x = as_integer(x, "fixed.resize's x")
    cdef int64_t along_y = as_integer(y, "fixed.resize's y")
    cdef int64_t wanted = as_integer(size, "fixed.resize's size")
    cdef int64_t current = hypotenuse(along_x, along_y)
    if current == 0:
        return 0, 0
    cdef int64_t across = floor_divide(product(magnitude(along_x), wanted), current)
    cdef int64_t down = floor_divide(product(magnitude(along_y), wanted), current)
    return (across if along_x >= 0 else -across), (down if along_y >= 0 else -down)


def clamp(value, low, high):
    return low if value < low else high if value > high else value


def sin(angle):
    return sine(as_angle(angle, "fixed.sin's angle"))


def cos(angle):
    return sine(as_angle(angle, "fixed.cos's angle") + QUARTER)


def atan2(y, x):
    # The lowest integer has no magnitude in 64 bits, and the next gives the same angle.
    cdef int64_t down = max(as_integer(y, "fixed.atan2's y"), -INT64_MAX)
    cdef int64_t across = max(as_integer(x, "fixed.atan2's x"), -INT64_MAX)
    if min(magnitude(down), magnitude(across)) >> (63 - FIXED_BITS):
        overflow()
    return arctangent(down, across)


cdef int overflow() except -1:
    raise OverflowError("a fixed-point intermediate does not fit in 64 bits")


cdef inline int64_t product(int64_t a, int64_t b) except? -1:
    """`a * b`, or OverflowError."""
    if -INT32_MAX <= a <= INT32_MAX and -INT32_MAX <= b <= INT32_MAX:
        return a * b
    try:
        with cython.overflowcheck(True):
            return a * b
    except OverflowError:
        pass
    return overflow()


cdef inline int64_t hypotenuse(int64_t x, int64_t y) except -1:
    cdef uint64_t square = <uint64_t>product(x, x) + <uint64_t>product(y, y)
    if square > <uint64_t>INT64_MAX:
        overflow()
    return square_root(square)


cdef int64_t square_root(int64_t value) noexcept nogil:
    """The square root of a value that is not negative, rounded down, for Python and for kernels."""
    # The float is only a first guess. The integer steps after it make the answer exact.
    cdef uint64_t root = <uint64_t>math.sqrt(<double>value)
    while root * root > <uint64_t>value:
        root -= 1
    while (root + 1) * (root + 1) <= <uint64_t>value:
        root += 1
    return root


cdef inline int64_t as_angle(angle, name) except? -1:
    """An angle may be an integer of any size, since whole turns make no difference."""
    cdef int64_t whole = 0
    if read_plain_integer(angle, &whole):
        return whole
    return as_python_integer(angle, name) % ONE


cdef inline int64_t between(int64_t low, int64_t high, int64_t part, int64_t whole) noexcept nogil:
    """The nearest value to `part / whole` of the way from `low` to `high`."""
    return low + floor_divide((high - low) * part + whole // 2, whole)


cdef int64_t sine(int64_t angle) noexcept nogil:
    """`sin` for Python and for kernels."""
    cdef int64_t within_half = angle & (HALF - 1)
    cdef int64_t from_axis = min(within_half, HALF - within_half)
    cdef int64_t step_size = QUARTER // STEPS
    cdef int64_t step = from_axis // step_size
    cdef int64_t value = between(SINES[step], SINES[step + 1], from_axis % step_size, step_size)
    return -value if angle & HALF else value


cdef int64_t arctangent(int64_t y, int64_t x) noexcept nogil:
    """`atan2` for Python and for kernels. Only in a kernel can the slope wrap."""
    cdef int64_t across = magnitude(x), down = magnitude(y)
    if max(across, down) <= 0:
        return 0
    cdef int64_t slope = floor_divide(min(across, down) * FIXED_ONE, max(across, down))
    cdef int64_t step_size = FIXED_ONE // STEPS
    cdef int64_t step = floor_divide(slope, step_size) + ENTRIES
    cdef int64_t low = ARCTANGENTS[<uint64_t>step % ENTRIES]
    cdef int64_t high = ARCTANGENTS[<uint64_t>(step + 1) % ENTRIES]
    cdef int64_t angle = between(low, high, slope & (step_size - 1), step_size)
    if down > across:
        angle = QUARTER - angle
    if x < 0:
        angle = HALF - angle
    return (-angle if y < 0 else angle) & (FIXED_ONE - 1)
