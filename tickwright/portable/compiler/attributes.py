"""`value.name` and `value[key]`, for every kind of value."""

from enum import Enum
from inspect import getattr_static
from types import FunctionType
from typing import Any

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import calls, constants, intrinsics, library, tables
from tickwright.portable.compiler.arithmetic import present
from tickwright.portable.compiler.flow import Flow
from tickwright.portable.compiler.values import (
    Choice,
    Const,
    Items,
    Maybe,
    Method,
    NotPortable,
    Number,
    RowRef,
    TableRef,
    TheInput,
    TheOptions,
    TheView,
    Value,
)
from tickwright.sim import Seat

_ABSENT = object()


def read_attribute(flow: Flow, owner: Value, name: str) -> Value:
    owner = _usable(flow, owner)
    match owner:
        case RowRef(kind=kind) if name in kind.__table__.index:
            return tables.read_column(flow, owner, name)
        case TheInput() if name in flow.game.input.__table__.index:
            return tables.read_input(flow, name)
        case TheInput():
            return _class_attribute(flow, owner, flow.game.input, name)
        case Items(items, kind) if name in (fields := getattr(kind, "_fields", ())):
            return items[fields.index(name)]
        case Items() if name == "_replace":
            return Method(Const(intrinsics.replace_fields), owner)
        case RowRef(kind=kind) | Items(kind=kind):
            return _class_attribute(flow, owner, kind, name)
        case Const() | Choice():
            return _known_attribute(flow, owner, name)
        case Number(register, kind) if issubclass(kind, Enum):
            if name == "value":
                return Number(register)
            return _enum_attribute(flow, owner, kind, name)
        case TheView():
            return _view_attribute(flow, name)
        case TableRef() if name in _TABLE_METHODS:
            return Method(Const(_TABLE_METHODS[name]), owner)
    raise NotPortable(f"a predictor cannot use .{name} of {owner.description}")


def write_attribute(flow: Flow, owner: Value, name: str, value: Value) -> None:
    owner = _usable(flow, owner)
    if not isinstance(owner, RowRef):
        raise NotPortable(f"a predictor can change only rows of its view, not {owner.description}")
    member = getattr_static(owner.kind, name, None)
    if isinstance(member, property) and member.fset:
        calls.call(flow, Const(member.fset), [present(flow, owner), value])
    else:
        tables.write_column(flow, owner, name, value)


def read_item(flow: Flow, container: Value, key: Value) -> Value:
    container = present(flow, container)
    match container:
        case Const() | Choice() | Items():
            return constants.subscript(flow, container, key)
        case TableRef():
            return calls.call(flow, Const(library.row_at), [container, key])
        case TheOptions():
            return tables.read_option(flow, key)
        case TheView() if isinstance(key, Const):
            return tables.table_named(flow, key.value)
    raise NotPortable(f"a predictor cannot index {container.description} by {key.description}")


def _usable(flow: Flow, owner: Value) -> Value:
    """A row that is None has the number 0, for which its columns fail by themselves."""
    if isinstance(owner, Maybe) and isinstance(owner.value, RowRef):
        return owner.value
    return present(flow, owner)


_TABLE_METHODS = {
    "get": intrinsics.row_with_id,
    "where": library.rows_where,
    "at_most": library.rows_at_most,
}
_VIEW_METHODS = {
    "option": intrinsics.numeric_option,
    "owned": library.owned,
    "mark_jump": intrinsics.mark_jump,
}


def _view_attribute(flow: Flow, name: str) -> Value:
    if name == "tick":
        return flow.compute(Op.TICK)
    if name == "seats":
        return TableRef(Seat)
    if name == "options":
        return TheOptions()
    if name in _VIEW_METHODS:
        return Method(Const(_VIEW_METHODS[name]), TheView())
    raise NotPortable(f"a predictor has a view and not a world, so it has no {name}")


def _class_attribute(flow: Flow, owner: Value, kind: type, name: str) -> Value:
    """A method, a property or a constant that a class gives its instances."""
    member = getattr_static(kind, name, _ABSENT)
    if member is _ABSENT:
        raise NotPortable(f"{owner.description} has no {name}")
    if isinstance(member, property):
        return calls.call(flow, Const(member.fget), [owner])
    if isinstance(member, FunctionType):
        return Method(Const(member), owner)
    if kind is list:
        raise NotPortable(f"a predictor's lists cannot change, and have no {name}")
    return Const(getattr(kind, name))


def _known_attribute(flow: Flow, owner: Const | Choice, name: str) -> Value:
    options = owner.options if isinstance(owner, Choice) else (owner,)
    kinds = {type(each.value) for each in options}
    kind: Any = kinds.pop()
    if not kinds and name == "_replace" and hasattr(kind, "_fields"):
        items = Items(tuple(constants.items_of(flow, owner)), kind)
        return Method(Const(intrinsics.replace_fields), items)
    is_method = isinstance(getattr_static(kind, name, None), FunctionType)
    if isinstance(owner, Choice) and not kinds and is_method:
        return Method(Const(getattr(kind, name)), owner)  # So that it is inlined only once.
    return constants.apply(flow, lambda known: getattr(known, name), [owner])


def _enum_attribute(flow: Flow, member: Number, kind: Any, name: str) -> Value:
    if isinstance(getattr_static(kind, name, None), FunctionType | property):
        return _class_attribute(flow, member, kind, name)
    values = Const({int(each): getattr(each, name) for each in kind})
    return constants.subscript(flow, values, member)
