"""Makes one value of those that a variable has on several paths.

A register is written in only one place, so variables can share it freely. The exception is here:
where paths meet, a variable gets new registers, and each path moves its own value into them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tickwright.portable.compiler.instructions import Code
from tickwright.portable.compiler.values import (
    NONE,
    Choice,
    Conflict,
    Const,
    Items,
    Maybe,
    NotPortable,
    Number,
    Register,
    RowRef,
    Value,
    common_kind,
    is_integer,
    is_number,
    kind_of,
)
from tickwright.sim.schema import INT64_MAX, INT64_MIN

SHORT = 8
"""A constant sequence up to this long is handled an item at a time, a longer one as an array."""


class Copy(NamedTuple):
    """A move from one register to another, which is made on one path into a label."""

    target: Register
    source: Register
    through: tuple[int, ...] | None = None
    """An array in which to look the source up."""


def as_cell(value: int) -> int:
    """A constant as a register holds it. Raises NotPortable if it does not fit."""
    if not INT64_MIN <= value <= INT64_MAX:
        raise NotPortable(f"a constant of {int(value).bit_length()} bits does not fit in 64")
    return int(value)


def merged(values: Sequence[Value], new_register: Callable[[], Register]) -> Value:
    """A value in new registers that can hold any of these, or a `Conflict` if there is none."""
    present = [each.value if isinstance(each, Maybe) else each for each in values if each != NONE]
    if not present:
        return NONE
    value = _merged_present(present, new_register)
    may_be_none = len(present) < len(values) or any(isinstance(each, Maybe) for each in values)
    if may_be_none and not isinstance(value, Conflict):
        return Maybe(new_register(), value)
    return value


def shape_of(values: Sequence[Value]) -> Value:
    """What `merged` would give, in a form that compares equal whatever its registers."""
    return merged(values, lambda: Register(0))


def _merged_present(values: Sequence[Value], new_register: Callable[[], Register]) -> Value:
    first = values[0]
    if conflict := next((each for each in values if isinstance(each, Conflict)), None):
        return conflict
    if all(map(is_number, values)):
        return Number(new_register(), common_kind(set(map(kind_of, values))))
    if isinstance(first, RowRef) and all(
        isinstance(each, RowRef) and each.kind is first.kind for each in values
    ):
        return RowRef(new_register(), first.kind)
    if sequences := _alike_sequences(values):
        columns = zip(*(each.items for each in sequences), strict=True)
        items = tuple(merged(column, new_register) for column in columns)
        conflicts = (each for each in items if isinstance(each, Conflict))
        return next(conflicts, Items(items, sequences[0].kind))
    if all(isinstance(each, Const | Choice) for each in values):
        options: list[Const] = []
        for each in values:
            options += [option for option in _options_of(each) if option not in options]
        return options[0] if len(options) == 1 else Choice(new_register(), tuple(options))
    if all(each == first for each in values):
        return first
    other = next(each for each in values if each != first)
    return Conflict(f"{first.description} on one path and {other.description} on another")


def _options_of(value: Value) -> tuple[Const, ...]:
    assert isinstance(value, Const | Choice)
    return value.options if isinstance(value, Choice) else (value,)


def _as_items(value: Value) -> Items | None:
    """A sequence an item at a time. The items of a choice are choices that share its index."""
    if isinstance(value, Items):
        return value
    if not isinstance(value, Const | Choice):
        return None
    known = [each.value for each in _options_of(value)]
    kind = type(known[0])
    if not issubclass(kind, tuple | list) or len(known[0]) > SHORT:
        return None
    if any(type(each) is not kind or len(each) != len(known[0]) for each in known):
        return None
    if isinstance(value, Const):
        return Items(tuple(map(Const, value.value)), kind)
    columns = list(zip(*known, strict=True))
    if not all(is_integer(item) for column in columns for item in column):
        return None
    return Items(tuple(_Picked(value.index, column) for column in columns), kind)


def _alike_sequences(values: Sequence[Value]) -> list[Items]:
    """Each value's items, if all are of one type and length. Otherwise nothing."""
    sequences = [items for each in values if (items := _as_items(each))]
    alike = len({(each.kind, len(each.items)) for each in sequences}) == 1
    return sequences if alike and len(sequences) == len(values) else []


class _Picked(Number):
    """A number that has yet to be looked up in an array, by the index in its register."""

    array: tuple[int, ...]

    def __init__(self, index: Register, array: Sequence[int]) -> None:
        super().__init__(index, common_kind(set(map(type, array))))
        object.__setattr__(self, "array", tuple(map(as_cell, array)))


def copies(code: Code, target: Value, value: Value) -> Iterator[Copy]:
    """What puts a value into the registers of a `merged` one that can hold it."""
    if isinstance(target, Maybe):
        if value == NONE:
            # With its row number 0 too, a missing row fails when it is used and needs no test.
            yield from (Copy(each, code.constant(0)) for each in _registers_of(target))
        elif isinstance(value, Maybe):
            yield Copy(target.present, value.present)
            yield from copies(code, target.value, value.value)
        else:
            yield Copy(target.present, code.constant(1))
            yield from copies(code, target.value, value)
    elif isinstance(target, Number | RowRef):
        if isinstance(value, Const):
            yield Copy(target.register, code.constant(as_cell(value.value)))
        else:
            assert isinstance(value, Number | RowRef)
            yield Copy(target.register, value.register, getattr(value, "array", None))
    elif isinstance(target, Items):
        given = _as_items(value)
        assert given
        for place, item in zip(target.items, given.items, strict=True):
            yield from copies(code, place, item)
    elif isinstance(target, Choice):
        positions = tuple(map(target.options.index, _options_of(value)))
        if isinstance(value, Choice):
            yield Copy(target.index, value.index, positions)
        else:
            yield Copy(target.index, code.constant(positions[0]))


def _registers_of(value: Value) -> list[Register]:
    match value:
        case Number(register) | RowRef(register) | Choice(register):
            return [register]
        case Maybe(present, inner):
            return [present, *_registers_of(inner)]
        case Items(items):
            return [register for item in items for register in _registers_of(item)]
    return []
