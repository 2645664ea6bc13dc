"""The view, its tables and their rows, and the input."""

from typing import Any

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import constants
from tickwright.portable.compiler.arithmetic import register_of
from tickwright.portable.compiler.flow import Flow
from tickwright.portable.compiler.instructions import ColumnName, OptionName
from tickwright.portable.compiler.values import (
    Const,
    NotPortable,
    Number,
    RowRef,
    TableRef,
    Value,
)
from tickwright.sim import Audience, Row, Seat
from tickwright.sim.rows import extended_kinds
from tickwright.sim.schema import Column


def table_named(flow: Flow, key: Any) -> TableRef:
    """`view[key]`, for a row class or a table's name."""
    kinds: list[type[Row]] = [Seat, *flow.game.tables, flow.game.input]
    for kind in kinds:
        spec = kind.__table__
        if key in (kind, spec.name, *extended_kinds(kind)):
            if spec.audience is Audience.NOBODY:
                raise NotPortable(f"it reads the table {spec.name}, which no seat is sent")
            return TableRef(kind)
    raise NotPortable(f"the game has no table {getattr(key, '__name__', key)}")


def column_named(kind: type[Row], name: str) -> Column:
    spec = kind.__table__
    if name not in spec.index:
        raise NotPortable(f"{spec.name} has no column {name}")
    column = spec.columns[spec.index[name]]
    if column.is_text:
        raise NotPortable(f"{spec.name}.{name} is text, and a predictor has only numbers")
    return column


def read_column(flow: Flow, row: RowRef, name: str) -> Value:
    column = column_named(row.kind, name)
    return _typed(flow, flow.compute(Op.LOAD, row.register, _operand(row, column)), column)


def write_column(flow: Flow, row: RowRef, name: str, value: Value) -> None:
    if name == "id":
        raise NotPortable("a row's id cannot be changed")
    column = _operand(row, column_named(row.kind, name))
    flow.emit(Op.STORE, register_of(flow, value), row.register, column)


def read_input(flow: Flow, name: str) -> Value:
    if name == "seat":
        return flow.compute(Op.SEAT)
    column = column_named(flow.game.input, name)
    if column not in flow.game.input_fields:
        raise NotPortable(f"it reads the input's {name}, which only the server knows")
    return _typed(flow, flow.compute(Op.INPUT, None, name), column)


def read_option(flow: Flow, name: Value) -> Value:
    """`view.options[name]`, which is a number or one of the option's choices."""
    if not isinstance(name, Const):
        raise NotPortable("an option's name must be a constant")
    for option in flow.game.all_options:
        if option.name == name.value:
            choices = tuple(option.choices)
            value = flow.compute(Op.OPTION, None, OptionName(option.name, choices))
            return constants.choose(flow, value.register, choices) if choices else value
    raise NotPortable(f"the game has no option {name.value!r}")


def _operand(row: RowRef, column: Column) -> ColumnName:
    return ColumnName(row.kind.__table__.name, column.name, column.audience is Audience.NOBODY)


def _typed(flow: Flow, cell: Number, column: Column) -> Number:
    """A cell as its column's attribute reads it."""
    if column.boolean:  # Its cell may have been given any integer.
        size = flow.compute(Op.ABS, cell.register)
        return flow.compute(Op.MIN, size.register, flow.code.constant(1), bool)
    return Number(cell.register, column.enum or int)
