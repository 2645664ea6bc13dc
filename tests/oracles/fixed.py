"""Fixed-point arithmetic."""

from math import isqrt

import numpy as np

BITS = 16
ONE = 1 << BITS

_INT64_MAX = (1 << 63) - 1
_QUARTER = ONE // 4
_STEPS = 256
# The tables are summed in integers so that no platform's libm has a say in them.
_UNIT = 10**30
_PI = 3_141592653589793238462643383279


def _fit(value):
    if value > _INT64_MAX or value < -_INT64_MAX - 1:
        raise OverflowError("a fixed-point intermediate does not fit in 64 bits")
    return value


def mul(a, b):
    return _fit(a * b) >> BITS


def div(a, b):
    return _fit(a << BITS) // b


def sqrt(value):
    return isqrt(_fit(value << BITS))


def length(x, y):
    return isqrt(_fit(x * x + y * y))


def resize(x, y, size):
    """The vector of length `size` along (x, y). Rounds towards zero, so it has no drift."""
    current = length(x, y)
    if current == 0:
        return 0, 0
    across, down = _fit(abs(x) * size) // current, _fit(abs(y) * size) // current
    return (across if x >= 0 else -across), (down if y >= 0 else -down)


def clamp(value, low, high):
    return low if value < low else high if value > high else value


def _sine_entry(step):
    angle = _PI * step // (2 * _STEPS)
    total, term = 0, angle
    for n in range(1, 14):
        total += term if n % 2 else -term
        term = term * angle * angle // (_UNIT * _UNIT * 2 * n * (2 * n + 1))
    return (total * ONE + _UNIT // 2) // _UNIT


def _arctangent_entry(step):
    # Euler's series, which halves its term or better each time round.
    square, whole = step * step, step * step + _STEPS * _STEPS
    total, term = 0, _UNIT * step * _STEPS // whole
    for n in range(1, 32):
        total += term
        term = term * 2 * n * square // ((2 * n + 1) * whole)
    return (total * ONE + _PI) // (2 * _PI)


# One spare entry each, so that interpolating at the very end needs no special case.
_SINES = np.array([_sine_entry(step) for step in range(_STEPS + 2)], np.int64)
_ARCTANGENTS = np.array([_arctangent_entry(step) for step in range(_STEPS + 2)], np.int64)


def _between(low, high, part, whole):
    return int(low + ((high - low) * part + whole // 2) // whole)


def sin(angle):
    within_half = angle % (2 * _QUARTER)
    step, part = divmod(min(within_half, 2 * _QUARTER - within_half), _QUARTER // _STEPS)
    value = _between(_SINES[step], _SINES[step + 1], part, _QUARTER // _STEPS)
    return value if angle % ONE < 2 * _QUARTER else -value


def cos(angle):
    return sin(angle + _QUARTER)


def atan2(y, x):
    """The angle of (x, y), from 0 up to but not including `ONE`; 0 for the zero vector."""
    across, down = abs(x), abs(y)
    if across == 0 and down == 0:
        return 0
    step, part = divmod(div(min(across, down), max(across, down)), ONE // _STEPS)
    angle = _between(_ARCTANGENTS[step], _ARCTANGENTS[step + 1], part, ONE // _STEPS)
    if down > across:
        angle = _QUARTER - angle
    if x < 0:
        angle = 2 * _QUARTER - angle
    return (-angle if y < 0 else angle) % ONE
