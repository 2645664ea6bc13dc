"""Python that is compiled in place of built-in functions and of the methods of views and tables.

It is never run, and keeps to what the compiler can do without it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tickwright.sim import Row, Table, View

_REQUIRED: Any = object()
"""In place of a default that was not given."""


def owner_column(table: Table[Any]) -> str:
    """The name of a table's owner column. `intrinsics` supplies it."""
    raise NotImplementedError


def row_numbered(table: Table[Any], number: int) -> Any:
    """A row by its number from 1. `intrinsics` supplies it."""
    raise NotImplementedError


def step_rows(
    step: Callable[..., None],
    view: View,
    table: Table[Any],
    owner: str | None,
    seat: int,
    controls: Row,
) -> None:
    """Run an `EntityPredictor` on the seat's rows, or on all rows of a table that has no owner."""
    for row in table:
        if owner is None or getattr(row, owner) == seat:
            step(view, row, controls)


def owned(view: View, kind: type[Row], seat: int | None) -> Any:
    table = view[kind]
    for row in table:
        if getattr(row, owner_column(table)) == seat:
            return row
    return None


def rows_where(table: Table[Any], column: str, key: int) -> Iterator[Any]:
    for row in table:
        if getattr(row, column) == key:
            yield row


def rows_at_most(table: Table[Any], column: str, value: int) -> Iterator[Any]:
    for row in table:
        if getattr(row, column) <= value:
            yield row


def position_in(index: int, length: int) -> int:
    """An index as a position from the start, since a negative one counts from the end."""
    position = index + length if index < 0 else index
    if not 0 <= position < length:
        raise IndexError
    return position


def row_at(table: Table[Any], index: int) -> Any:
    return row_numbered(table, position_in(index, len(table)) + 1)


def count_through(start: int, stop: int, step: int) -> Iterator[int]:
    if step == 0:
        raise ValueError
    number = +start
    while number < stop if step > 0 else number > stop:
        yield number
        number += step


def is_in_range(number: int, start: int, stop: int, step: int) -> bool:
    is_between = start <= number < stop if step > 0 else stop < number <= start
    return is_between and (step == 1 or (number - start) % step == 0)


def each_item(sequence: Sequence[Any]) -> Iterator[Any]:
    for position in count_through(0, len(sequence), 1):
        yield sequence[position]


def each_item_backwards(sequence: Sequence[Any]) -> Iterator[Any]:
    for position in count_through(len(sequence) - 1, -1, -1):
        yield sequence[position]


def pairs_of(table: Table[Any]) -> Iterator[tuple[Any, Any]]:
    for first in count_through(1, len(table), 1):
        for second in count_through(first + 1, len(table) + 1, 1):
            yield row_numbered(table, first), row_numbered(table, second)


def numbered(iterable: Iterable[Any], start: int = 0) -> Iterator[tuple[int, Any]]:
    for item in iterable:
        yield start, item
        start += 1


def contains(items: Iterable[Any], wanted: Any) -> bool:
    return any_of(item == wanted for item in items)


def get(mapping: Mapping[Any, Any], key: Any, default: Any) -> Any:
    if key not in mapping:
        return default
    return mapping[key]


def any_of(items: Iterable[Any]) -> bool:
    return bool(first_of((True for item in items if item), False))


def all_of(items: Iterable[Any]) -> bool:
    return bool(first_of((False for item in items if not item), True))


def first_of(items: Iterable[Any], default: Any = _REQUIRED) -> Any:
    for item in items:
        return item
    return _unless_required(default)


def total(items: Iterable[Any], start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def count_of(items: Iterable[Any]) -> Any:
    return total(1 for _ in items)


def smallest(items: Iterable[Any], *, key: Any = None, default: Any = _REQUIRED) -> Any:
    return _extreme(items, key, default, lambda rank, best: rank < best)


def largest(items: Iterable[Any], *, key: Any = None, default: Any = _REQUIRED) -> Any:
    return _extreme(items, key, default, lambda rank, best: rank > best)


def _extreme(items: Iterable[Any], key: Any, default: Any, beats: Callable[..., bool]) -> Any:
    best = None
    for item in items:
        rank = item if key is None else key(item)
        if best is None or beats(rank, best[0]):
            best = (rank, item)
    return _unless_required(default) if best is None else best[1]


def _unless_required(default: Any) -> Any:
    if default is _REQUIRED:
        raise ValueError
    return default


def quotient_and_remainder(a: int, b: int) -> tuple[int, int]:
    return a // b, a % b


def power(base: int, exp: int) -> int:
    if exp < 0:
        raise ValueError  # Python would give a float.
    result = 1
    while exp:
        if exp & 1:
            result *= base
        exp >>= 1
        if exp:
            base *= base
    return result
