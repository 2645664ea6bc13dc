"""Converts between a row's named values and its integer cells, with only a `TableSchema`.

The gateway loads no game, so this is how it checks what enters a match and reads what leaves one.
Cells never include the id. To make or check them, a schema needs its ranges, as a manifest's has.

Values come in two forms. Plain values are what a row's attributes hold: fixed point is its raw
integer, and an enum is a number. In JSON, fixed point is in whole units, and an enum is a name.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import index
from typing import Any

from tickwright.protocol.channel import FIXED_ONE, Json, invalid, number
from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire

BYTES_PER_CELL = 6
"""Of text. `sim/text.py` describes the layout."""
_CELL_MASK = (1 << 8 * BYTES_PER_CELL) - 1
_SHOWN_CHARS = 50


class FieldError(TickwrightError):
    """One field of a command or an external event has a value that does not fit.

    The code is TOO_LARGE for long text, and otherwise INVALID_ARGUMENT.
    """

    def __init__(
        self, table: str, field: str, why: str, code: wire.ErrorCode = wire.INVALID_ARGUMENT
    ) -> None:
        super().__init__(code, f"{table}.{field} {why}")
        self.field = field
        """The name of that field."""


def name_and_values(row: object) -> tuple[str, dict[str, Any]]:
    """The table name and the plain values of an instance of a game's row class.

    Raises TypeError for any other object.
    """
    given: Any = row
    if isinstance(row, type) or not (hasattr(row, "__table__") and hasattr(row, "_asdict")):
        raise TypeError(f"expected an instance of an Event or Command class, not {row!r:.60}")
    return given.__table__.name, given._asdict()


def find_schema(
    schemas: Sequence[wire.TableSchema], name: str, kind: str = "event"
) -> tuple[int, wire.TableSchema]:
    """The place and the schema with this name. Raises INVALID_ARGUMENT, and names the `kind`."""
    names = [each.name for each in schemas]
    if name not in names:
        known = ", ".join(names) or "none"
        raise invalid(f"there is no {kind} {_shown(name)}; the game has {known}")
    place = names.index(name)
    return place, schemas[place]


def cells_from(schema: wire.TableSchema, values: Mapping[str, object]) -> list[int]:
    """Checked cells from plain values. An enum may also be given by its name.

    A field that is left out takes its default. Raises FieldError.
    """
    return _cells(schema, values, _plain_cell)


def cells_from_json(schema: wire.TableSchema, values: Mapping[str, object]) -> list[int]:
    """As `cells_from`, but with fixed point in whole units, such as 1.5."""
    return _cells(schema, values, _json_cell)


def check_cells(schema: wire.TableSchema, cells: Sequence[int]) -> None:
    """Check cells that a peer packed. Raises FieldError, or MALFORMED for the wrong number."""
    _check_width(schema, cells)
    for column, own in _fields(schema, cells):
        if not column.text_bytes:
            _check_number(schema.name, column, own[0])
        elif not _is_packed_text(own, column.text_bytes):
            why = f"must be at most {column.text_bytes} bytes of UTF-8, padded with zeros"
            raise FieldError(schema.name, column.name, why)


def values_from(schema: wire.TableSchema, cells: Sequence[int]) -> dict[str, Any]:
    """The plain values of cells, from which the row's class can make the row again."""
    _check_width(schema, cells)
    return {
        column.name: _unpack_text(own, column.text_bytes) if column.text_bytes else own[0]
        for column, own in _fields(schema, cells)
    }


def json_from(schema: wire.TableSchema, cells: Sequence[int]) -> Json:
    """The values of cells as JSON has them. A boolean is 0 or 1, as it is in its cell."""
    values = values_from(schema, cells)
    for column in schema.columns:
        if column.name in values and not column.text_bytes:
            cell = values[column.name]
            names = (each.name for each in column.enumeration.members if each.value == cell)
            values[column.name] = next(names, number(cell, column.fixed))
    return values


def translated(
    schema: wire.TableSchema,
    cells: Sequence[int],
    newer: Sequence[wire.TableSchema],
    kind: str = "event",
) -> tuple[int, list[int]]:
    """A row that was made before an upgrade, as its place among newer schemas and its cells there.

    Fields are matched by name, and keep their values. Raises TickwrightError if it does not fit.
    """
    place, target = find_schema(newer, schema.name, kind)
    old_values = json_from(schema, cells)
    plain = values_from(schema, cells)
    old_columns = {each.name: each for each in schema.columns}
    values = {}
    for column in (each for each in target.columns if each.name in plain):
        old = old_columns[column.name]
        value = plain[column.name]
        if old.enumeration.members and column.enumeration.members:
            value = old_values[column.name]
        elif bool(old.text_bytes) != bool(column.text_bytes):
            raise FieldError(target.name, column.name, "has changed between text and a number")
        elif column.fixed and not old.fixed:
            value *= FIXED_ONE
        elif old.fixed and not column.fixed:
            value = value / FIXED_ONE if value % FIXED_ONE else value // FIXED_ONE
        values[column.name] = value
    return place, cells_from(target, values)


def _fields(
    schema: wire.TableSchema, cells: Sequence[int]
) -> Iterator[tuple[wire.ColumnSchema, list[int]]]:
    """Each named column, with its own cells."""
    for place, column in enumerate(schema.columns):
        if not column.text_part:
            count = max(1, -(-column.text_bytes // BYTES_PER_CELL))
            yield column, list(cells[place : place + count])


def _check_width(schema: wire.TableSchema, cells: Sequence[int]) -> None:
    if len(cells) != len(schema.columns):
        why = f"{schema.name} has {len(schema.columns)} cells, not {len(cells)}"
        raise TickwrightError(wire.MALFORMED, why)


def _cells(
    schema: wire.TableSchema,
    values: Mapping[str, object],
    cell_of: Callable[[str, wire.ColumnSchema, object], int],
) -> list[int]:
    table = schema.name
    if not isinstance(values, Mapping):
        raise invalid(f"the fields of {table} must be given by name, not as {_shown(values)}")
    fields = list(_fields(schema, [each.default for each in schema.columns]))
    names = [column.name for column, _ in fields]
    for name in values:
        if name not in names:
            shown = ascii(str(name)[:_SHOWN_CHARS])[1:-1]
            raise FieldError(table, shown, f"is not a field; there are {', '.join(names)}")
    cells: list[int] = []
    for column, defaults in fields:
        if column.name not in values:
            if not column.text_bytes and not column.low <= column.default <= column.high:
                raise FieldError(table, column.name, "must be given")
            cells += defaults
        elif column.text_bytes:
            cells += _text_cells(table, column, values[column.name])
        else:
            cells.append(cell_of(table, column, values[column.name]))
            _check_number(table, column, cells[-1], in_units=cell_of is _json_cell)
    return cells


def _plain_cell(table: str, column: wire.ColumnSchema, value: Any) -> int:
    members = column.enumeration.members
    if members and isinstance(value, str):
        for each in members:
            if each.name == value:
                return each.value
        raise _not_a_member(table, column, value)
    try:
        return int(index(value))
    except TypeError:
        why = f"must be a whole number, not {_shown(value)}"
        raise FieldError(table, column.name, why) from None


def _json_cell(table: str, column: wire.ColumnSchema, value: object) -> int:
    if column.fixed:
        scaled = value * FIXED_ONE if isinstance(value, int | float) else math.nan
        if isinstance(scaled, float) and not math.isfinite(scaled):
            raise FieldError(table, column.name, f"must be a number, not {_shown(value)}")
        return round(scaled)
    # JSON has one kind of number, and some languages write 3 as 3.0.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return _plain_cell(table, column, value)


def _check_number(table: str, column: wire.ColumnSchema, cell: int, in_units: bool = False) -> None:
    members = column.enumeration.members
    if members and all(each.value != cell for each in members):
        raise _not_a_member(table, column, cell)
    if column.boolean and cell not in (0, 1):
        raise FieldError(table, column.name, f"must be true or false, not {_shown(cell)}")
    if not column.low <= cell <= column.high:
        fixed = column.fixed and in_units
        bounds = f"from {number(column.low, fixed)} to {number(column.high, fixed)}"
        given = number(cell, fixed) if cell.bit_length() <= 64 else cell
        raise FieldError(table, column.name, f"must be {bounds}, not {_shown(given)}")


def _not_a_member(table: str, column: wire.ColumnSchema, value: object) -> FieldError:
    names = ", ".join(each.name for each in column.enumeration.members)
    return FieldError(table, column.name, f"cannot be {_shown(value)}; it is one of {names}")


def _text_cells(table: str, column: wire.ColumnSchema, text: object) -> list[int]:
    if not isinstance(text, str):
        raise FieldError(table, column.name, f"must be text, not {_shown(text)}")
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise FieldError(table, column.name, "cannot hold a lone surrogate") from None
    if len(data) > column.text_bytes:
        why = f"holds {column.text_bytes} bytes of UTF-8, not {len(data)}"
        raise FieldError(table, column.name, why, wire.TOO_LARGE)
    if 0 in data:
        raise FieldError(table, column.name, "cannot hold a NUL character")
    return _pack(data, column.text_bytes)


def _pack(data: bytes, size: int) -> list[int]:
    starts = range(0, size, BYTES_PER_CELL)
    return [int.from_bytes(data[start : start + BYTES_PER_CELL], "little") for start in starts]


def _unpack_text(cells: Sequence[int], size: int) -> str:
    data = b"".join((cell & _CELL_MASK).to_bytes(BYTES_PER_CELL, "little") for cell in cells)
    return data[:size].partition(b"\0")[0].decode(errors="replace")


def _is_packed_text(cells: list[int], size: int) -> bool:
    data = _unpack_text(cells, size).encode()
    return len(data) <= size and _pack(data, size) == cells


def _shown(value: object) -> str:
    """A peer's value, short enough to quote. Nothing large is formatted first."""
    if isinstance(value, str):
        return repr(value[:_SHOWN_CHARS])
    if isinstance(value, int) and value.bit_length() > 64:
        return "a number of more than 64 bits"
    if value is None or isinstance(value, int | float):
        return repr(value)
    return f"a {type(value).__name__}"
