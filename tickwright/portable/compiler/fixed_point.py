"""Python that is compiled in place of the native functions of `fixed` and of the ray casts.

The tests hold each to its native twin, bit for bit.
"""

from math import isqrt

from tickwright.sim import MISS, fixed
from tickwright.sim.fixed import BITS, ONE

_QUARTER = ONE // 4
_HALF = ONE // 2
_STEPS = 256
# The last entry is spare, so that interpolating at the end needs no special case.
_SINES = tuple(fixed.sin(step * _QUARTER // _STEPS) for step in range(_STEPS + 2))
_ARCTANGENTS = tuple(fixed.atan2(step, _STEPS) for step in range(_STEPS + 2))


def of(value: int) -> int:
    return value * ONE


def mul(a: int, b: int) -> int:
    return a * b >> BITS


def div(a: int, b: int) -> int:
    return a * ONE // b


def sqrt(value: int) -> int:
    return isqrt(value * ONE)


def length(x: int, y: int) -> int:
    return isqrt(x * x + y * y)


def resize(x: int, y: int, size: int) -> tuple[int, int]:
    current = length(x, y)
    if current == 0:
        return 0, 0
    across = abs(x) * size // current
    down = abs(y) * size // current
    return (across if x >= 0 else -across), (down if y >= 0 else -down)


def clamp(value: int, low: int, high: int) -> int:
    return low if value < low else high if value > high else value


def _interpolate(table: tuple[int, ...], at: int, step_size: int) -> int:
    step = at // step_size
    low = table[step]
    return low + ((table[step + 1] - low) * (at % step_size) + step_size // 2) // step_size


def sin(angle: int) -> int:
    within_half = angle & (_HALF - 1)
    value = _interpolate(_SINES, min(within_half, _HALF - within_half), _QUARTER // _STEPS)
    return -value if angle & _HALF else value


def cos(angle: int) -> int:
    return sin((angle & (ONE - 1)) + _QUARTER)


def atan2(y: int, x: int) -> int:
    across, down = abs(x), abs(y)
    if across == 0 and down == 0:
        return 0
    slope = min(across, down) * ONE // max(across, down)
    angle = _interpolate(_ARCTANGENTS, slope, ONE // _STEPS)
    if down > across:
        angle = _QUARTER - angle
    if x < 0:
        angle = _HALF - angle
    return (-angle if y < 0 else angle) & (ONE - 1)


def slab_test(
    x: int, y: int, dx: int, dy: int, left: int, top: int, right: int, bottom: int
) -> int:
    if not (_overlaps(x, dx, left, right) and _overlaps(y, dy, top, bottom)):
        return MISS
    enter_x, leave_x = _slab(x, dx, left, right)
    enter_y, leave_y = _slab(y, dy, top, bottom)
    enter = max(enter_x, enter_y, 0)
    return enter if enter <= min(leave_x, leave_y, ONE) else MISS


def _overlaps(start: int, step: int, low: int, high: int) -> bool:
    return max(start, start + step) >= low and min(start, start + step) <= high


def _slab(start: int, step: int, low: int, high: int) -> tuple[int, int]:
    if step == 0:
        return 0, ONE
    first, second = div(low - start, step), div(high - start, step)
    return min(first, second), max(first, second)
