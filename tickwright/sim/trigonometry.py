"""The tables behind `fixed.sin` and `fixed.atan2`.

They are summed in integers, so that no platform's libm has a say in them.
"""

_UNIT = 10**30
_PI = 3_141592653589793238462643383279


def sine(step: int, steps: int, one: int) -> int:
    """The sine of `step / steps` of a quarter turn, in units of `1 / one`."""
    angle = _PI * step // (2 * steps)
    total = 0
    term = angle
    for n in range(1, 14):
        total += term if n % 2 else -term
        term = term * angle * angle // (_UNIT * _UNIT * 2 * n * (2 * n + 1))
    return (total * one + _UNIT // 2) // _UNIT


def arctangent(step: int, steps: int, one: int) -> int:
    """The arctangent of `step / steps`, in units of `1 / one` of a turn."""
    # Euler's series, which halves its term or better each time round.
    square = step * step
    whole = step * step + steps * steps
    total = 0
    term = _UNIT * step * steps // whole
    for n in range(1, 32):
        total += term
        term = term * 2 * n * square // ((2 * n + 1) * whole)
    return (total * one + _PI) // (2 * _PI)
