"""Tests. Each ends the present path at one of two labels, `yes` or `no`."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from enum import Enum
from typing import Any

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import calls, constants, expressions, library
from tickwright.portable.compiler.arithmetic import register_of
from tickwright.portable.compiler.flow import Flow, Label, Unreachable
from tickwright.portable.compiler.scope import Scope
from tickwright.portable.compiler.values import (
    FALSE,
    NONE,
    TRUE,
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
    is_integer,
    is_number,
    kind_of,
)

_NEGATIONS: dict[type[ast.cmpop], ast.cmpop] = {
    ast.NotEq: ast.Eq(),
    ast.IsNot: ast.Is(),
    ast.NotIn: ast.In(),
}
_PYTHON: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.In: lambda item, container: item in container,
}
_JUMPS: dict[type[ast.cmpop], tuple[Op, bool]] = {
    ast.Eq: (Op.JUMP_IF_EQUAL, False),
    ast.Lt: (Op.JUMP_IF_LESS, False),
    ast.GtE: (Op.JUMP_IF_NOT_LESS, False),
    ast.Gt: (Op.JUMP_IF_LESS, True),
    ast.LtE: (Op.JUMP_IF_NOT_LESS, True),
}
"""The instruction for each comparison, and whether it takes the operands in reverse."""


def as_boolean(flow: Flow, emit_test: Callable[[Label, Label], None]) -> Value:
    """The outcome of a test, as True or False."""
    yes, no, end = Label(), Label(), Label()
    emit_test(yes, no)
    for label, outcome in ((yes, TRUE), (no, FALSE)):
        flow.continue_at(label)
        flow.jump(end, outcome)
    return flow.continue_with_value(end)


def test(scope: Scope, node: ast.expr, yes: Label, no: Label) -> None:
    """Branch on an expression."""
    flow = scope.flow
    with suppress(Unreachable):
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                test(scope, operand, no, yes)
            case ast.BoolOp(op, [*earlier, last]):
                for operand in earlier:
                    undecided = Label()
                    labels = (undecided, no) if isinstance(op, ast.And) else (yes, undecided)
                    test(scope, operand, *labels)
                    if not flow.continue_at(undecided):
                        return
                test(scope, last, yes, no)
            case ast.Compare():
                _test_chain(scope, node, yes, no)
            case _:
                test_value(flow, expressions.evaluate(scope, node), yes, no)


def _test_chain(scope: Scope, node: ast.Compare, yes: Label, no: Label) -> None:
    left = expressions.evaluate(scope, node.left)
    for op, operand in zip(node.ops, node.comparators, strict=True):
        if isinstance(op, ast.In | ast.NotIn):
            right = expressions.evaluate_iterable(scope, operand)
        else:
            right = expressions.evaluate(scope, operand)
        holds = yes if operand is node.comparators[-1] else Label()
        compare(scope.flow, op, left, right, holds, no)
        if holds is not yes and not scope.flow.continue_at(holds):
            return
        left = right


def test_value(flow: Flow, value: Value, yes: Label, no: Label) -> None:
    """Branch on a value's truth."""
    zero = flow.code.constant(0)
    match value:
        case Const(known):
            flow.jump(yes if known else no)
        case Choice():
            test_value(flow, constants.apply(flow, bool, [value]), yes, no)
        case Number(register):
            flow.branch(Op.JUMP_IF_NOT_EQUAL, register, zero, yes, no)
        case Maybe(present, inner):
            is_present = Label()
            flow.branch(Op.JUMP_IF_NOT_EQUAL, present, zero, is_present, no)
            flow.continue_at(is_present)
            test_value(flow, inner, yes, no)
        case TableRef(kind):
            test_value(flow, flow.compute(Op.COUNT, None, kind.__table__.name), yes, no)
        case RowRef(kind=kind) | Items(kind=kind) if hasattr(kind, "__bool__"):
            test_value(flow, calls.call(flow, Const(kind.__bool__), [value]), yes, no)
        case Items(items):
            flow.jump(yes if items else no)
        case _:
            flow.jump(yes)


def is_always_true(value: Value) -> bool:
    if isinstance(value, Const):
        return bool(value.value)
    has_content = isinstance(value, RowRef) or (isinstance(value, Items) and bool(value.items))
    return has_content and not hasattr(kind_of(value), "__bool__")


def compare(flow: Flow, op: ast.cmpop, left: Value, right: Value, yes: Label, no: Label) -> None:
    """Branch on one comparison."""
    if type(op) in _NEGATIONS:
        op, yes, no = _NEGATIONS[type(op)], no, yes
    with suppress(Unreachable):
        if isinstance(left, Maybe):
            _test_both_cases(flow, left, lambda case: compare(flow, op, case, right, yes, no))
        elif isinstance(right, Maybe):
            _test_both_cases(flow, right, lambda case: compare(flow, op, left, case, yes, no))
        elif constants.are_known([left, right]) and not _orders_none(op, left, right):
            test_value(flow, constants.apply(flow, _PYTHON[type(op)], [left, right]), yes, no)
        elif isinstance(op, ast.In):
            test_value(flow, _contains(flow, right, left), yes, no)
        elif isinstance(op, ast.Is):
            _compare_identity(flow, left, right, yes, no)
        elif isinstance(left, Choice) and isinstance(right, Choice):
            test_value(flow, _compare_choices(flow, op, left, right), yes, no)
        elif isinstance(left, Items) or isinstance(right, Items):
            _compare_items(flow, op, left, right, yes, no)
        elif isinstance(op, ast.Eq) and not (is_number(left) and is_number(right)):
            _compare_objects(flow, left, right, yes, no)
        else:
            jump, is_reversed = _JUMPS[type(op)]
            operands = [register_of(flow, left), register_of(flow, right)]
            first, second = operands[::-1] if is_reversed else operands
            flow.branch(jump, first, second, yes, no)


def _orders_none(op: ast.cmpop, left: Value, right: Value) -> bool:
    return isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) and NONE in (left, right)


def _test_both_cases(flow: Flow, value: Maybe, emit_test: Callable[[Value], None]) -> None:
    is_present, is_none = Label(), Label()
    flow.branch(Op.JUMP_IF_NOT_EQUAL, value.present, flow.code.constant(0), is_present, is_none)
    for label, case in ((is_present, value.value), (is_none, NONE)):
        flow.continue_at(label)
        emit_test(case)


def _compare_identity(flow: Flow, left: Value, right: Value, yes: Label, no: Label) -> None:
    kind = kind_of(left)
    if NONE in (left, right) or object in (kind, kind_of(right)):  # `object()` is a sentinel.
        flow.jump(no)
    elif kind is kind_of(right) and issubclass(kind, bool | Enum):
        compare(flow, ast.Eq(), left, right, yes, no)
    else:
        raise NotPortable("`is` works only for None, bools and enums; compare with ==")


def _compare_choices(flow: Flow, op: ast.cmpop, left: Choice, right: Choice) -> Value:
    def compare_option(position: int) -> Value:
        return constants.apply(flow, _PYTHON[type(op)], [left.options[position], right])

    return constants.for_each_case(flow, left.index, len(left.options), compare_option)


def _compare_objects(flow: Flow, left: Value, right: Value, yes: Label, no: Label) -> None:
    """`==`, for anything but two numbers or two sequences."""
    if isinstance(left, RowRef) and isinstance(right, RowRef):
        if left.kind is right.kind:
            flow.branch(Op.JUMP_IF_EQUAL, left.register, right.register, yes, no)
        else:
            flow.jump(no)
    elif NONE in (left, right):
        flow.jump(no)
    else:
        raise NotPortable(f"{left.description} cannot be compared with {right.description}")


def _compare_items(
    flow: Flow, op: ast.cmpop, left: Value, right: Value, yes: Label, no: Label
) -> None:
    """The first pair of items that differ decides. If none does, the lengths decide."""
    if NONE in (left, right):
        if not isinstance(op, ast.Eq):
            flow.fail()
        flow.jump(no)
        return
    if (kind_of(left) is list) != (kind_of(right) is list):
        raise NotPortable(f"{left.description} cannot be compared with {right.description}")
    firsts, seconds = constants.items_of(flow, left), constants.items_of(flow, right)
    for first, second in zip(firsts, seconds, strict=False):
        equal, different = Label(), no if isinstance(op, ast.Eq) else Label()
        compare(flow, ast.Eq(), first, second, equal, different)
        if different is not no and flow.continue_at(different):
            compare(flow, op, first, second, yes, no)
        if not flow.continue_at(equal):
            return
    flow.jump(yes if _PYTHON[type(op)](len(firsts), len(seconds)) else no)


def _contains(flow: Flow, container: Value, item: Value) -> Value:
    if isinstance(container, TableRef):
        return flow.compute(Op.FIND, register_of(flow, item), container.kind.__table__.name)
    if isinstance(container, Const) and isinstance(item, Number):
        known = container.value
        if isinstance(known, range):
            bounds = [Const(known.start), Const(known.stop), Const(known.step)]
            return calls.call(flow, Const(library.is_in_range), [item, *bounds])
        members = constants.listed(known)
        if not isinstance(known, Sequence | Set | Mapping):  # A section of content has ids.
            members = [getattr(each, "id", each) for each in members]
        if all(map(is_integer, members)):
            return Number(constants.search(flow, sorted(set(members)), item))
    if isinstance(container, Const | Choice | Items | Generator):
        return calls.call(flow, Const(library.contains), [container, item])
    raise NotPortable(f"a predictor cannot search {container.description}")
