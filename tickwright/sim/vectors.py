"""Fixed-point vectors with three components. `fixed` exports these.

They are plain functions, so kernels and portable predictors compile these very lines. As in any
plain function, Python is exact where an intermediate passes 64 bits and a kernel wraps. Components
under 26,000 in real terms are safe.
"""

import math

_BITS = 16
"""The same as `fixed.BITS`, which cannot be imported from here."""


def length3(x: int, y: int, z: int) -> int:
    """The length of the vector (x, y, z), rounded down."""
    return math.isqrt(x * x + y * y + z * z)


def resize3(x: int, y: int, z: int, size: int) -> tuple[int, int, int]:
    """The vector of length `size` along (x, y, z). Rounds towards zero, so it has no drift."""
    current = length3(x, y, z)
    if current == 0:
        return 0, 0, 0
    return _scaled(x, size, current), _scaled(y, size, current), _scaled(z, size, current)


def dot3(ax: int, ay: int, az: int, bx: int, by: int, bz: int) -> int:
    """The dot product of a and b, rounded towards negative infinity."""
    return (ax * bx + ay * by + az * bz) >> _BITS


def cross3(ax: int, ay: int, az: int, bx: int, by: int, bz: int) -> tuple[int, int, int]:
    """The cross product of a and b, rounded towards negative infinity."""
    return (ay * bz - az * by) >> _BITS, (az * bx - ax * bz) >> _BITS, (ax * by - ay * bx) >> _BITS


def _scaled(component: int, size: int, current: int) -> int:
    magnitude = (abs(component) * size) // current
    return magnitude if component >= 0 else -magnitude
