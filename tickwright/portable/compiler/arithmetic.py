"""Operators on numbers. Those on constants are worked out by Python itself."""

import ast
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import calls, constants, library
from tickwright.portable.compiler.flow import Flow, Label, Unreachable
from tickwright.portable.compiler.merging import as_cell
from tickwright.portable.compiler.values import (
    NONE,
    Choice,
    Const,
    Items,
    Maybe,
    NotPortable,
    Number,
    Register,
    Value,
    is_integer,
    is_number,
    items_value,
    kind_of,
)

_MAX_CONSTANT_BITS = 4096
_BINARY: dict[type[ast.operator], tuple[str, Op | None]] = {
    ast.Add: ("add", Op.ADD),
    ast.Sub: ("sub", Op.SUBTRACT),
    ast.Mult: ("mul", Op.MULTIPLY),
    ast.FloorDiv: ("floordiv", Op.DIVIDE),
    ast.Mod: ("mod", Op.MODULO),
    ast.BitAnd: ("and", Op.AND),
    ast.BitOr: ("or", Op.OR),
    ast.BitXor: ("xor", Op.XOR),
    ast.LShift: ("lshift", Op.SHIFT_LEFT),
    ast.RShift: ("rshift", Op.SHIFT_RIGHT),
    ast.Pow: ("pow", None),
    ast.Div: ("truediv", None),
    ast.MatMult: ("matmul", None),
}
_UNARY: dict[type[ast.unaryop], tuple[str, Op, int]] = {
    ast.USub: ("neg", Op.SUBTRACT, 0),
    ast.UAdd: ("pos", Op.ADD, 0),
    ast.Invert: ("invert", Op.SUBTRACT, -1),
}


def present(flow: Flow, value: Value) -> Value:
    """The value without its case of None, in which the program fails here, as Python would."""
    if value == NONE:
        flow.fail()
    if not isinstance(value, Maybe):
        return value
    missing, found = Label(), Label()
    flow.branch(Op.JUMP_IF_EQUAL, value.present, flow.code.constant(0), missing, found)
    flow.continue_at(missing)
    with suppress(Unreachable):
        flow.fail()
    flow.continue_at(found)
    return value.value


def register_of(flow: Flow, value: Value) -> Register:
    """The register with a number's value. Raises NotPortable for anything but a number."""
    value = present(flow, value)
    if isinstance(value, Number):
        return value.register
    if isinstance(value, Const) and is_integer(value.value):
        return flow.code.constant(as_cell(value.value))
    if isinstance(value, Const) and isinstance(value.value, float):
        raise NotPortable(f"{value.value} is a float; use integers, or tickwright.sim.fixed")
    raise NotPortable(f"an integer is needed here, not {value.description}")


def binary(flow: Flow, op: ast.operator, left: Value, right: Value) -> Value:
    name, instruction = _BINARY[type(op)]
    left, right = present(flow, left), present(flow, right)
    if method := _overload(left, f"__{name}__"):
        return calls.call(flow, method, [left, right])
    if method := _overload(right, f"__r{name}__"):
        return calls.call(flow, method, [right, left])
    if constants.are_known([left, right]) and not _is_huge(op, left, right):
        return constants.apply(flow, getattr(operator, f"__{name}__"), [left, right])
    if isinstance(op, ast.Add) and (isinstance(left, Items) or isinstance(right, Items)):
        return _joined(flow, left, right)
    if isinstance(op, ast.Pow):
        if right == Const(2):
            return binary(flow, ast.Mult(), left, left)
        return calls.call(flow, Const(library.power), [left, right])
    if instruction is None:
        raise NotPortable("/ gives a float; use //, or fixed.div")
    are_booleans = kind_of(left) is bool and kind_of(right) is bool
    kind = bool if are_booleans and instruction in (Op.AND, Op.OR, Op.XOR) else int
    return flow.compute(instruction, register_of(flow, left), register_of(flow, right), kind)


def unary(flow: Flow, op: ast.unaryop, operand: Value) -> Value:
    name, instruction, first = _UNARY[type(op)]
    operand = present(flow, operand)
    if method := _overload(operand, f"__{name}__"):
        return calls.call(flow, method, [operand])
    if isinstance(operand, Const | Choice):
        function: Callable[[Any], Any] = getattr(operator, name)
        return constants.apply(flow, function, [operand])
    return flow.compute(instruction, flow.code.constant(first), register_of(flow, operand))


def _overload(value: Value, name: str) -> Const | None:
    """The operator that a named tuple defines for itself, as a vector does."""
    kind = kind_of(value)
    method = getattr(kind, name, None) if issubclass(kind, tuple) else None
    return Const(method) if hasattr(method, "__code__") else None


def _is_huge(op: ast.operator, left: Value, right: Value) -> bool:
    """Whether working it out might take all of the memory. The program will overflow instead."""
    grows = isinstance(op, ast.LShift | ast.Pow) and is_number(left) and is_number(right)
    return grows and isinstance(right, Const) and right.value > _MAX_CONSTANT_BITS


def _joined(flow: Flow, left: Value, right: Value) -> Value:
    first, second = constants.items_of(flow, left), constants.items_of(flow, right)
    return items_value([*first, *second], list if kind_of(left) is list else tuple)
