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

BITS: Final[int]
ONE: Final[int]

def of(value: int | str) -> Fixed: ...
def mul(a: Fixed, b: Fixed) -> Fixed: ...
def div(a: Fixed, b: Fixed) -> Fixed: ...
def sqrt(value: Fixed) -> Fixed: ...
def length(x: Fixed, y: Fixed) -> Fixed: ...
def resize(x: Fixed, y: Fixed, size: Fixed) -> tuple[Fixed, Fixed]: ...
def clamp(value: int, low: int, high: int) -> int: ...
def sin(angle: Fixed) -> Fixed: ...
def cos(angle: Fixed) -> Fixed: ...
def atan2(y: Fixed, x: Fixed) -> Fixed: ...
