"""Constants, content and look-up tables, including those indexed by what only a client knows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import arithmetic, calls, library
from tickwright.portable.compiler.flow import Flow, Label, Unreachable
from tickwright.portable.compiler.merging import as_cell
from tickwright.portable.compiler.values import (
    Choice,
    Const,
    Items,
    Maybe,
    NotPortable,
    Register,
    Value,
    common_kind,
    is_integer,
    is_same,
)

MAX_ITEMS = 1 << 16
SEQUENCES = (tuple, list, str, bytes, range, np.ndarray)
_RUN_TIME_ERRORS = (ArithmeticError, LookupError, ValueError)
"""Valid code may raise these on a path that it never takes, so they fail only if it does."""


def are_known(values: Sequence[Value]) -> bool:
    """Whether `apply` can take these: constants, and choices that share one index."""
    indexes = {each.index for each in values if isinstance(each, Choice)}
    return len(indexes) <= 1 and all(isinstance(each, Const | Choice) for each in values)


def apply(flow: Flow, function: Callable[..., Any], values: Sequence[Value]) -> Value:
    """Call a function that has no side effects now, once for each option if there is a choice."""
    choice = next((each for each in values if isinstance(each, Choice)), None)
    results = []
    for position in range(len(choice.options) if choice else 1):
        given = [each.options[position] if isinstance(each, Choice) else each for each in values]
        try:
            results.append(function(*(each.value for each in given if isinstance(each, Const))))
        except _RUN_TIME_ERRORS:
            results.append(_Raised())
    if choice:
        return choose(flow, choice.index, results)
    if isinstance(results[0], _Raised):
        flow.fail()
    return Const(results[0])


class _Raised:
    """Stands for an option whose evaluation raised an exception."""


def choose(flow: Flow, index: Register, options: Sequence[Any]) -> Value:
    """The option at an index that is sure to be in range."""
    if all(is_same(each, options[0]) for each in options) and not isinstance(options[0], _Raised):
        return Const(options[0])
    usable = [each for each in options if not isinstance(each, _Raised)]
    if not usable:
        flow.fail()
    if len(usable) < len(options):
        flags = tuple(int(not isinstance(each, _Raised)) for each in options)
        arithmetic.present(flow, Maybe(flow.compute(Op.PICK, index, flags).register, Const(0)))
        return choose(flow, index, [usable[0] if isinstance(it, _Raised) else it for it in options])
    if any(each is None for each in options):
        filler = next(each for each in options if each is not None)
        is_present = flow.compute(Op.PICK, index, tuple(int(it is not None) for it in options))
        value = choose(flow, index, [filler if each is None else each for each in options])
        return Maybe(is_present.register, value)
    if all(map(is_integer, options)):
        kind = common_kind(set(map(type, options)))
        return flow.compute(Op.PICK, index, tuple(map(as_cell, options)), kind)
    return Choice(index, tuple(map(Const, options)))


def listed(collection: Iterable[Any]) -> list[Any]:
    """A known collection's items, as a loop would give them."""
    if not (hasattr(collection, "__len__") and hasattr(collection, "__iter__")):
        raise NotPortable(f"a predictor cannot loop over a {type(collection).__name__}")
    if len(collection) > MAX_ITEMS:  # type: ignore[arg-type]
        raise NotPortable(f"a look-up table can have at most {MAX_ITEMS:,} items")
    return list(collection)


def items_of(flow: Flow, value: Value) -> list[Value]:
    """The items of something whose length is known."""
    value = arithmetic.present(flow, value)
    if isinstance(value, Items):
        return list(value.items)
    if isinstance(value, Const):
        return list(map(Const, listed(value.value)))
    if isinstance(value, Choice):
        options = [listed(each.value) for each in value.options]
        if len(set(map(len, options))) == 1:
            return [choose(flow, value.index, column) for column in zip(*options, strict=True)]
    raise NotPortable(f"the length of {value.description} is not known here")


def for_each_case(flow: Flow, index: Register, count: int, emit: Callable[[int], Value]) -> Value:
    """Emit separate code for each value of an index, which fails unless it is below `count`."""
    end = Label()
    for position in range(count):
        this, others = Label(), Label()
        flow.branch(Op.JUMP_IF_EQUAL, index, flow.code.constant(position), this, others)
        flow.continue_at(this)
        with suppress(Unreachable):
            flow.jump(end, emit(position))
        flow.continue_at(others)
    with suppress(Unreachable):
        flow.fail()
    return flow.continue_with_value(end)


def subscript(flow: Flow, container: Const | Choice | Items, key: Value) -> Value:
    """`container[key]`."""
    if isinstance(container, Items):
        return _item_of(flow, container, key)
    if are_known([container, key]):
        return apply(flow, lambda known, at: known[at], [container, key])
    if isinstance(container, Choice):
        return _item_of_choice(flow, container, key)
    if isinstance(container.value, np.ndarray) and isinstance(key, Items):
        row = subscript(flow, container, key.items[0])
        for each in key.items[1:]:
            assert isinstance(row, Const | Choice)
            row = subscript(flow, row, each)
        return row
    if isinstance(container.value, SEQUENCES):
        items = listed(container.value)
        return choose(flow, _position(flow, key, Const(len(items))), items or [_Raised()])
    return look_up(flow, container.value, key, _Raised())


def look_up(flow: Flow, mapping: Any, key: Value, default: Any) -> Value:
    """The value for an integer in a mapping, or in a section of content, or else the default."""
    if isinstance(mapping, Mapping):
        entries = {each: mapping[each] for each in listed(mapping) if is_integer(each)}
    else:
        entries = {each.id: mapping[each.id] for each in listed(mapping)}
    keys = sorted(entries)
    number = search(flow, keys, key)
    return choose(flow, number, [default, *(entries[each] for each in keys)])


def search(flow: Flow, keys: Sequence[int], key: Value) -> Register:
    """A key's number among keys that are in order, counted from 1. It is 0 if it is not there."""
    wanted = arithmetic.register_of(flow, key)
    return flow.compute(Op.SEARCH, wanted, tuple(map(as_cell, keys))).register


def _position(flow: Flow, key: Value, length: Value) -> Register:
    position = calls.call(flow, Const(library.position_in), [key, length])
    return arithmetic.register_of(flow, position)


def _item_of(flow: Flow, container: Items, key: Value) -> Value:
    items = container.items
    if not isinstance(key, Const):
        position = _position(flow, key, Const(len(items)))
        return for_each_case(flow, position, len(items), items.__getitem__)
    if isinstance(key.value, slice):
        return Items(items[key.value], list if container.kind is list else tuple)
    if not -len(items) <= key.value < len(items):
        flow.fail()
    item: Value = items[key.value]
    return item


def _item_of_choice(flow: Flow, container: Choice, key: Value) -> Value:
    """The options, such as the rows of a grid, are laid end to end in one array."""
    options = container.options
    if not all(isinstance(each.value, SEQUENCES) for each in options):
        return for_each_case(
            flow, container.index, len(options), lambda at: subscript(flow, options[at], key)
        )
    starts = []
    items: list[Any] = []
    for option in options:
        starts.append(len(items))
        items += listed(option.value)
    position = _position(flow, key, apply(flow, len, [container]))
    start = arithmetic.register_of(flow, choose(flow, container.index, starts))
    return choose(
        flow, flow.compute(Op.ADD, start, position).register, listed(items) or [_Raised()]
    )
