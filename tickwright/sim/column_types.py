"""Turns the annotation and the default of a row class's field into columns."""

from dataclasses import replace
from enum import IntEnum
from typing import Annotated, Any, get_args, get_origin

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.preconditions import is_subclass
from tickwright.sim.schema import Column
from tickwright.sim.text import TextSize, pack_text

_ENUM_VALUES = range(-(1 << 31), 1 << 31)
"""What an enum of any client's language can hold."""


def declare_column(label: str, name: str, hint: object, declared: object) -> list[Column]:
    """One `Column` for each cell of a field, whose class gives it the value `declared`.

    Raises RulesError, with a message that begins with `label`.
    """
    if isinstance(declared, Column):
        given = declared
    elif isinstance(declared, str):
        given = Column(default_text=declared)
    else:
        given = Column(default=declared)  # type: ignore[arg-type]
    if size := _text_size(hint):
        return _text_cells(label, replace(given, name=name, text_bytes=size))
    if hint not in (int, bool, Fixed) and not is_subclass(hint, IntEnum):
        kinds = "int, bool, Fixed, an IntEnum or Text[<bytes>]"
        raise RulesError(f"{label}: a column is {kinds}, not {hint!r}")
    if given.default_text is not None or not isinstance(given.default, int):
        default = given.default if given.default_text is None else given.default_text
        raise RulesError(f"{label}: the default {default!r} is not an integer")
    column = replace(
        given, name=name, default=int(given.default), fixed=hint == Fixed, boolean=hint is bool
    )
    return [_with_enum(label, column, hint) if is_subclass(hint, IntEnum) else column]


def annotation_of(column: Column) -> Any:
    """The annotation that declares a column of this type."""
    if column.text_bytes:
        return TextSize(column.text_bytes)
    if column.boolean:
        return bool
    return column.enum or (Fixed if column.fixed else int)


def _text_size(hint: object) -> int:
    """The `n` of `Text[n]` or of `Annotated[str, Text[n]]`, and otherwise 0."""
    is_annotated_text = get_origin(hint) is Annotated and get_args(hint)[0] is str
    marks = get_args(hint)[1:] if is_annotated_text else (hint,)
    return next((mark.size for mark in marks if isinstance(mark, TextSize)), 0)


def _text_cells(label: str, first: Column) -> list[Column]:
    if first.key or first.predicted or first.smooth or first.drop_bits:
        raise RulesError(f"{label}: text cannot have key, predicted, smooth or precision")
    if first.has_range:
        raise RulesError(f"{label}: text has no range, and cannot be an input; send a command")
    if first.default_text is None and first.default != 0:
        raise RulesError(f"{label}: the default {first.default!r} is not text")
    try:
        cells = pack_text(first.default_text or "", first.text_bytes, "the column")
    except ValueError as error:
        raise RulesError(f"{label}: the default does not fit, since {error}") from None
    rest = [
        Column(name=f"{first.name}.{part}", default=cell, audience=first.audience, text_part=part)
        for part, cell in enumerate(cells[1:], 1)
    ]
    return [replace(first, default=cells[0], default_text=first.default_text or ""), *rest]


def _with_enum(label: str, column: Column, enum: type[IntEnum]) -> Column:
    values = [int(member) for member in enum]
    if not values or not all(value in _ENUM_VALUES for value in values):
        raise RulesError(f"{label}: {enum.__name__} needs members, each of which fits in 32 bits")
    if column.smooth or column.drop_bits:
        raise RulesError(f"{label}: an enum cannot have smooth or precision")
    if column.default in values:
        return replace(column, enum=enum)
    if column.default != 0:
        raise RulesError(f"{label}: the default {column.default} is not a {enum.__name__}")
    return replace(column, enum=enum, default=values[0])
