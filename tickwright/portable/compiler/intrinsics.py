"""Built-in and native functions. Each is an instruction or two, or has a twin in `library`.

A function here takes the flow and then the call's own arguments, as values.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from inspect import signature
from itertools import combinations
from types import BuiltinFunctionType
from typing import Any, cast

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import (
    arithmetic,
    attributes,
    calls,
    conditions,
    constants,
    fixed_point,
    library,
    loops,
    tables,
)
from tickwright.portable.compiler.flow import Flow
from tickwright.portable.compiler.values import (
    NONE,
    Choice,
    Const,
    Generator,
    Items,
    Maybe,
    NotPortable,
    Number,
    RowRef,
    TableRef,
    Value,
    is_number,
    items_value,
)
from tickwright.sim import fixed
from tickwright.sim.slabs import slab_test


def _abs(flow: Flow, value: Value) -> Value:
    return flow.compute(Op.ABS, arithmetic.register_of(flow, value))


def _isqrt(flow: Flow, value: Value) -> Value:
    return flow.compute(Op.SQRT, arithmetic.register_of(flow, value))


def _int(flow: Flow, value: Value) -> Value:
    return Number(arithmetic.register_of(flow, value))


def _bool(flow: Flow, value: Value) -> Value:
    return conditions.as_boolean(flow, lambda *to: conditions.test_value(flow, value, *to))


def _len(flow: Flow, value: Value) -> Value:
    value = arithmetic.present(flow, value)
    if isinstance(value, TableRef):
        return flow.compute(Op.COUNT, None, value.kind.__table__.name)
    if isinstance(value, Generator):
        return calls.call(flow, Const(library.count_of), [value])
    if isinstance(value, Const | Choice):
        return constants.apply(flow, len, [value])
    return Const(len(constants.items_of(flow, value)))


def _extreme(op: Op, twin: Callable[..., Any]) -> Callable[..., Value]:
    def extreme(flow: Flow, first: Value, *others: Value, **keywords: Value) -> Value:
        values = (first, *others)
        if others and not keywords and all(map(is_number, values)):
            registers = [arithmetic.register_of(flow, each) for each in values]
            return Number(reduce(lambda a, b: flow.compute(op, a, b).register, registers))
        return calls.call(flow, Const(twin), [Items(values) if others else first], keywords)

    return extreme


def _range(flow: Flow, first: Value, stop: Value | None = None, step: Value | None = None) -> Value:
    bounds = [first, stop] if stop else [Const(0), first]
    return calls.call(flow, Const(library.count_through), [*bounds, step or Const(1)])


def _zip(flow: Flow, *iterables: Value, strict: Value = NONE) -> Value:
    columns = [loops.collect(flow, each) for each in iterables]
    if strict == Const(True) and len(set(map(len, columns))) > 1:
        flow.fail()
    pairs = items_value([items_value(list(row)) for row in zip(*columns, strict=False)])
    return Generator(lambda consume: loops.iterate(flow, pairs, consume))


def _reversed(flow: Flow, sequence: Value) -> Value:
    if isinstance(sequence, Const) and isinstance(sequence.value, range):
        return loops.counting(flow, sequence.value[::-1])
    if isinstance(sequence, Generator):
        raise NotPortable("this cannot be reversed; count down with range(last, -1, -1)")
    if isinstance(sequence, TableRef | Choice):
        return calls.call(flow, Const(library.each_item_backwards), [sequence])
    backwards = items_value(constants.items_of(flow, sequence)[::-1])
    return Generator(lambda consume: loops.iterate(flow, backwards, consume))


def _tuple(flow: Flow, items: Value) -> Value:
    return items_value(loops.collect(flow, items))


def _list(flow: Flow, items: Value) -> Value:
    return items_value(loops.collect(flow, items), list)


def _combinations(flow: Flow, items: Value, count: Value) -> Value:
    if not (isinstance(items, TableRef) and count == Const(2)):
        raise NotPortable("a predictor can call combinations only as combinations(table, 2)")
    return calls.call(flow, Const(library.pairs_of), [items])


def _cast(flow: Flow, kind: Value, value: Value) -> Value:
    return value


def _name_in(value: Value) -> str:
    if not (isinstance(value, Const) and isinstance(value.value, str)):
        raise NotPortable("the name of a column or an attribute must be a constant")
    return value.value


def _getattr(flow: Flow, owner: Value, name: Value) -> Value:
    return attributes.read_attribute(flow, owner, _name_in(name))


def _setattr(flow: Flow, owner: Value, name: Value, value: Value) -> Value:
    attributes.write_attribute(flow, owner, _name_in(name), value)
    return NONE


def _dict_get(flow: Flow, mapping: Const, key: Value, default: Value = NONE) -> Value:
    if isinstance(key, Number) and isinstance(default, Const):
        return constants.look_up(flow, mapping.value, key, default.value)
    return calls.call(flow, Const(library.get), [mapping, key, default])


def _owner_column(flow: Flow, table: TableRef) -> Value:
    if table.kind.__table__.owner is None:
        raise NotPortable(f"table {table.kind.__table__.name} declares no owner")
    return Const(table.kind.__table__.owner)


def _row_numbered(flow: Flow, table: TableRef, number: Value) -> Value:
    return RowRef(arithmetic.register_of(flow, number), table.kind)


def row_with_id(flow: Flow, table: TableRef, entity: Value) -> Value:
    """`table.get`."""
    wanted = arithmetic.register_of(flow, entity)
    number = flow.compute(Op.FIND, wanted, table.kind.__table__.name).register
    return Maybe(number, RowRef(number, table.kind))


def numeric_option(flow: Flow, view: Value, name: Value) -> Value:
    """`view.option`."""
    value = tables.read_option(flow, name)
    if not isinstance(value, Number):
        raise NotPortable("that option has choices, so read it as view.options[name]")
    return value


def mark_jump(flow: Flow, view: Value, row: Value) -> Value:
    """`view.mark_jump`."""
    row = arithmetic.present(flow, row)
    if not isinstance(row, RowRef):
        raise NotPortable(f"mark_jump takes a row, not {row.description}")
    flow.emit(Op.MARK_JUMP, None, row.register, row.kind.__table__.name)
    return NONE


def replace_fields(flow: Flow, original: Items, /, **changes: Value) -> Value:
    """A named tuple's `_replace`."""
    fields = dict(zip(getattr(original.kind, "_fields", ()), original.items, strict=True))
    return calls.call(flow, Const(original.kind), [], fields | changes)


_EMITTERS: dict[Any, Callable[..., Value]] = {
    abs: _abs,
    bool: _bool,
    cast: _cast,
    combinations: _combinations,
    getattr: _getattr,
    int: _int,
    len: _len,
    list: _list,
    max: _extreme(Op.MAX, library.largest),
    min: _extreme(Op.MIN, library.smallest),
    range: _range,
    reversed: _reversed,
    setattr: _setattr,
    tuple: _tuple,
    zip: _zip,
    dict.get: _dict_get,
    math.isqrt: _isqrt,
    library.owner_column: _owner_column,
    library.row_numbered: _row_numbered,
    **{each: each for each in (row_with_id, numeric_option, mark_jump, replace_fields)},
}
_TWINS: dict[Any, Callable[..., Any]] = {
    all: library.all_of,
    any: library.any_of,
    divmod: library.quotient_and_remainder,
    enumerate: library.numbered,
    next: library.first_of,
    pow: library.power,
    sum: library.total,
    fixed.atan2: fixed_point.atan2,
    fixed.clamp: fixed_point.clamp,
    fixed.cos: fixed_point.cos,
    fixed.div: fixed_point.div,
    fixed.length: fixed_point.length,
    fixed.mul: fixed_point.mul,
    fixed.of: fixed_point.of,
    fixed.resize: fixed_point.resize,
    fixed.sin: fixed_point.sin,
    fixed.sqrt: fixed_point.sqrt,
    slab_test: fixed_point.slab_test,
}
_PURE = {
    *(abs, all, any, bool, divmod, float, frozenset, getattr, hasattr, int, isinstance),
    *(issubclass, len, list, max, min, range, round, sorted, sum, tuple),
    *(math.ceil, math.floor, math.gcd, math.isqrt),
    *(dict.get, dict.items, dict.keys, dict.values, list.index, tuple.index, int.bit_length),
    *(each for each in _TWINS if each not in (enumerate, next, pow)),
}
"""The functions that are called while compiling, if all of their arguments are known."""


def call_if_known(
    flow: Flow, callee: Any, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value | None:
    """Compile a call of one of these functions. Returns None for any other."""
    owner = getattr(callee, "__self__", None) if isinstance(callee, BuiltinFunctionType) else None
    for kind in (dict, list, tuple, int):
        if isinstance(owner, kind):
            callee = getattr(kind, callee.__name__, callee)
            arguments = [Const(owner), *arguments]
    if type(callee).__hash__ is None or isinstance(callee, tuple):
        return None
    if callee in _PURE and not keywords and constants.are_known(arguments):
        if NONE in arguments[:1] and callee not in (bool, isinstance):
            flow.fail()
        return constants.apply(flow, callee, arguments)
    if callee in _TWINS:
        return calls.call(flow, Const(_TWINS[callee]), arguments, keywords)
    if callee not in _EMITTERS:
        return None
    emit = _EMITTERS[callee]
    try:
        _signature(emit).bind(flow, *arguments, **keywords)
    except TypeError:
        raise NotPortable(f"a predictor cannot call {callee.__name__} like this") from None
    return emit(flow, *arguments, **keywords)


_signature = cache(signature)
