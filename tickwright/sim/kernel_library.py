"""What `fixed`, `Rng`, `Index` and `SpatialIndex` mean inside a kernel.

Anything with real logic calls the same C function that Python does. The few lines of arithmetic
that are written again here are inlined, and wrap where Python's would raise OverflowError.
"""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import (
    get_cython_function_address,
    intrinsic,
    models,
    overload,
    overload_method,
    register_model,
)

from tickwright.sim import fixed
from tickwright.sim.borrowing import borrowers
from tickwright.sim.fixed import BITS, ONE
from tickwright.sim.keys import OUT_OF_RANGE, Index
from tickwright.sim.pipelines import HELPER_OPTIONS
from tickwright.sim.rng import BAD_BOUND, Rng
from tickwright.sim.slabs import slab_test
from tickwright.sim.spatial import NO_ROOM, SpatialIndex

_WORD = ir.IntType(64)
_VECTOR = types.Array(types.int64, 1, "C")


class RngType(types.Opaque):  # type: ignore[misc]
    """Numba's type for an `Rng`, which is the address of its cells."""


class IndexType(types.Opaque):  # type: ignore[misc]
    """Numba's type for an `Index`, which is the address of its cells."""


class SpatialIndexType(types.Opaque):  # type: ignore[misc]
    """Numba's type for a `SpatialIndex`, which is the address of its cells."""


PACKED_TYPES = {
    Rng: RngType("Rng"),
    Index: IndexType("Index"),
    SpatialIndex: SpatialIndexType("SpatialIndex"),
}
for _type in PACKED_TYPES.values():
    register_model(type(_type))(models.OpaqueModel)


def _native(module: str, name: str, *parameters: Any) -> Any:
    """An intrinsic that calls a `cdef` function. A vector goes as its address and its length.

    The call is by symbol and not by address, so that the machine code can be cached.
    """
    symbol = f"tickwright_{name}"
    llvm.add_symbol(symbol, get_cython_function_address(f"tickwright.sim.{module}", name))

    def generate(context: Any, builder: Any, call: Any, packed: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, packed[0]), call.args[0], parameters, strict=True)
        values = []
        for value, kind, wanted in given:
            if wanted == _VECTOR:
                array = cgutils.create_struct_proxy(kind)(context, builder, value)
                values += [array.data, array.nitems]
            else:
                values.append(context.cast(builder, value, kind, wanted))
        prototype = ir.FunctionType(_WORD, [each.type for each in values])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, prototype, symbol), values
        )

    def choose(typing: Any, *given: Any) -> Any:
        for kind, wanted in zip(given, parameters, strict=True):
            if typing.can_convert(kind, wanted) is None:
                return None
        return types.int64(types.StarArgTuple.from_types(given)), generate

    function = intrinsic(choose)
    borrowers.add(function)
    return function


def _chosen(implementation: Any) -> Callable[..., Any]:
    """An overload that always picks `implementation`. Numba wants their signatures to agree."""

    def choose(*_: Any, **__: Any) -> Any:
        return implementation

    vars(choose)["__signature__"] = signature(implementation)
    return choose


def _stands_for(function: Any) -> Callable[[Any], Any]:
    def register(implementation: Any) -> Any:
        overload(function, strict=False, jit_options=HELPER_OPTIONS)(_chosen(implementation))
        return implementation

    return register


def _method(owner: type, name: str) -> Callable[[Any], Any]:
    def register(implementation: Any) -> Any:
        borrowers.add(name)
        kind = type(PACKED_TYPES[owner])
        overload_method(kind, name, strict=False, jit_options=HELPER_OPTIONS)(
            _chosen(implementation)
        )
        return implementation

    return register


_INTEGER = types.int64
_square_root = _native("fixed", "square_root", _INTEGER)
_sine = _native("fixed", "sine", _INTEGER)
_arctangent = _native("fixed", "arctangent", _INTEGER, _INTEGER)
_segment_meets_box = _native("slabs", "segment_meets_box", *[_INTEGER] * 8)
_next_word = _native("rng", "next_word", PACKED_TYPES[Rng])
_next_below = _native("rng", "next_below", PACKED_TYPES[Rng], _INTEGER)
_first_with_key = _native("keys", "first_with_key", PACKED_TYPES[Index], _INTEGER)
_next_with_key = _native("keys", "next_with_key", PACKED_TYPES[Index], _INTEGER)
_search = _native("spatial", "search", PACKED_TYPES[SpatialIndex], *[_INTEGER] * 5, _VECTOR)


@_stands_for(math.isqrt)
def _isqrt(value: int) -> Any:
    if value < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    return _square_root(value)


@_stands_for(fixed.mul)
def _mul(a: int, b: int) -> int:
    return a * b >> BITS


@_stands_for(fixed.div)
def _div(a: int, b: int) -> int:
    return (a << BITS) // b


@_stands_for(fixed.sqrt)
def _sqrt(value: int) -> int:
    return math.isqrt(value << BITS)


@_stands_for(fixed.length)
def _length(x: int, y: int) -> int:
    return math.isqrt(x * x + y * y)


@_stands_for(fixed.resize)
def _resize(x: int, y: int, size: int) -> tuple[int, int]:
    current = fixed.length(x, y)
    if current == 0:
        return 0, 0
    across = abs(x) * size // current
    down = abs(y) * size // current
    return (across if x >= 0 else -across), (down if y >= 0 else -down)


@_stands_for(fixed.clamp)
def _clamp(value: int, low: int, high: int) -> int:
    return low if value < low else high if value > high else value


@_stands_for(fixed.sin)
def _sin(angle: int) -> Any:
    return _sine(angle)


@_stands_for(fixed.cos)
def _cos(angle: int) -> Any:
    return _sine(angle + ONE // 4)


@_stands_for(fixed.atan2)
def _atan2(y: int, x: int) -> Any:
    return _arctangent(y, x)


@_stands_for(slab_test)
def _slab_test(
    x: int, y: int, dx: int, dy: int, left: int, top: int, right: int, bottom: int
) -> Any:
    return _segment_meets_box(x, y, dx, dy, left, top, right, bottom)


@_method(Rng, "word")
def _word(self: Rng) -> Any:
    return _next_word(self)


@_method(Rng, "below")
def _below(self: Rng, bound: int) -> Any:
    if bound < 1 or bound > 1 << 32:
        raise ValueError(BAD_BOUND)
    return _next_below(self, bound)


@_method(Rng, "between")
def _between(self: Rng, low: int, high: int) -> int:
    return low + self.below(high - low + 1)


@_method(Rng, "chance")
def _chance(self: Rng, probability: int) -> bool:
    return self.below(ONE) < probability


@_method(Index, "first")
def _first(self: Index, key: int) -> Any:
    return _first_with_key(self, key)


@_method(Index, "next")
def _next(self: Index, position: int) -> Any:
    following = _next_with_key(self, position)
    if following == OUT_OF_RANGE:
        raise IndexError("the index has no such position")
    return following


@_method(SpatialIndex, "in_circle")
def _in_circle(self: SpatialIndex, x: int, y: int, radius: int, found: Any) -> Any:
    count = _search(self, x, y, radius, radius, 1, found)
    if count < 0:
        raise IndexError(NO_ROOM)
    return count


@_method(SpatialIndex, "in_box")
def _in_box(
    self: SpatialIndex, x: int, y: int, half_width: int, half_height: int, found: Any
) -> Any:
    count = _search(self, x, y, half_width, half_height, 0, found)
    if count < 0:
        raise IndexError(NO_ROOM)
    return count
