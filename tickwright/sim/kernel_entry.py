"""Generates a kernel's entry point, which reads the arguments that `kernel_call.pyx` laid out.

It takes one address, so Numba has no types to work out on a call and no arrays to unbox.
"""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.extending import intrinsic

from tickwright.sim.kernel_library import PACKED_TYPES
from tickwright.sim.parameters import WORDS_PER_ARGUMENT, Parameter, Passing

_WORD = ir.IntType(64)
_CELL_BYTES = 8

# Each copy of `_entry` has its own values for these two.
body: Any = None
read_arguments: Any = None


def _entry(address: int) -> Any:
    return body(*read_arguments(address))


def type_of(parameter: Parameter) -> Any:
    """A parameter's type inside a kernel."""
    if parameter.passing is Passing.INTEGER:
        return types.int64
    if parameter.passing is Passing.PACKED:
        return PACKED_TYPES[parameter.kind]
    if parameter.passing is Passing.ROWS:
        spec = parameter.kind.__table__
        # The table that extends an extensible one has wider rows, so those are strided.
        return types.Array(numba.from_dtype(spec.record_type), 1, "A" if spec.extensible else "C")
    return types.Array(types.int64, 1 if parameter.passing is Passing.VECTOR else 2, "C")


def entry_point(
    function: Any, compiled_body: Any, argument_types: Sequence[Any], name: str
) -> Callable[[int], Any]:
    """The Python source of an entry point. It claims the kernel's file, to be cached beside it."""
    source = function.__code__
    code = _entry.__code__.replace(co_filename=source.co_filename, co_firstlineno=1)
    scope = {
        "__name__": function.__module__,
        "body": compiled_body,
        "read_arguments": _reader(argument_types),
    }
    entry = FunctionType(code, scope)
    entry.__qualname__ = name
    return entry


def _reader(argument_types: Sequence[Any]) -> Any:
    """An intrinsic that gives all the arguments at an address, as a tuple."""
    result = types.Tuple(tuple(argument_types))

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        block = builder.inttoptr(given[0], _WORD.as_pointer())
        values = []
        for place, kind in enumerate(argument_types):
            offsets = range(place * WORDS_PER_ARGUMENT, (place + 1) * WORDS_PER_ARGUMENT)
            words = [builder.load(builder.gep(block, [_WORD(each)])) for each in offsets]
            values.append(_value(context, builder, kind, *words))
        return context.make_tuple(builder, result, values)

    return intrinsic(lambda typing, address: (result(types.intp), generate))


def _value(context: Any, builder: Any, kind: Any, first: Any, length: Any, width: Any) -> Any:
    if kind == types.int64:
        return first
    if not isinstance(kind, types.Array):
        return builder.inttoptr(first, context.get_value_type(kind))
    # With no `meminfo` and no `parent`, the array only borrows its memory.
    array = cgutils.create_struct_proxy(kind)(context, builder)
    shape = [length, width][: kind.ndim]
    strides = [builder.mul(width, _WORD(_CELL_BYTES)), _WORD(_CELL_BYTES)][: kind.ndim]
    array.data = builder.inttoptr(first, array.data.type)
    array.nitems = length if kind.ndim == 1 else builder.mul(length, width)
    array.itemsize = _WORD(getattr(kind.dtype, "size", _CELL_BYTES))
    array.shape = cgutils.pack_array(builder, shape)
    array.strides = cgutils.pack_array(builder, strides)
    return array._getvalue()
