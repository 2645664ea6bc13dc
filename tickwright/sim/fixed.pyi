"""Fixed-point arithmetic with 16 fractional bits, the same in Python and in kernels.

A `Fixed` is an `int` that counts 65,536ths, so `+`, `-`, comparisons and multiplying by a plain
integer need no function. An angle is a fixed-point number of turns: `ONE` is a full circle, and 0
points along +x.

Every intermediate must fit in 64 bits, so a product must stay under 2^31 in real terms, and a
vector's components under 32,768. Python raises OverflowError beyond that. A compiled kernel wraps,
which `tickwright sim --check-overflow` detects. A float or an array raises TypeError.
"""

from typing import Annotated, Final, TypeAlias

from tickwright.sim.vectors import cross3, dot3, length3, resize3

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

Fixed: TypeAlias = Annotated[int, "fixed"]
"""The annotation of a fixed-point number or column: an `int` in which `ONE` stands for 1."""

BITS: Final[int]
"""The number of fractional bits, which is 16."""
ONE: Final[int]
"""The fixed-point value of 1, which is 65,536. As an angle it is a full turn."""

def of(value: int | str) -> Fixed:
    """The nearest fixed-point value to an integer, or to text such as "1.5" or "1/3".

    Use it for constants; a kernel cannot call it. Raises TypeError for a float, and ValueError for
    text that is not a number.
    """

def mul(a: Fixed, b: Fixed) -> Fixed:
    """The product of two fixed-point numbers, rounded towards negative infinity."""

def div(a: Fixed, b: Fixed) -> Fixed:
    """`a` divided by `b`, rounded towards negative infinity.

    Raises ZeroDivisionError if `b` is 0.
    """

def sqrt(value: Fixed) -> Fixed:
    """The square root, rounded down. Raises ValueError for a negative value."""

def length(x: Fixed, y: Fixed) -> Fixed:
    """The length of the vector (x, y), rounded down."""

def resize(x: Fixed, y: Fixed, size: Fixed) -> tuple[Fixed, Fixed]:
    """The vector of length `size` along (x, y), or (0, 0) for the zero vector.

    Each component is rounded towards zero, so movement does not drift in any one direction.
    """

def clamp(value: int, low: int, high: int) -> int:
    """`value`, or the nearer of `low` and `high` if it is outside them."""

def sin(angle: Fixed) -> Fixed:
    """The sine of an angle in turns, from `-ONE` to `ONE`."""

def cos(angle: Fixed) -> Fixed:
    """The cosine of an angle in turns, from `-ONE` to `ONE`."""

def atan2(y: Fixed, x: Fixed) -> Fixed:
    """The angle of (x, y) in turns, from 0 up to but not including `ONE`; 0 for the zero vector."""
