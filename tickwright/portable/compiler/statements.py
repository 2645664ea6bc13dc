"""Compiles statements."""

import ast
from collections.abc import Sequence
from contextlib import suppress

from tickwright.portable.compiler import (
    arithmetic,
    attributes,
    conditions,
    expressions,
    loops,
    patterns,
)
from tickwright.portable.compiler.flow import Label, Unreachable
from tickwright.portable.compiler.scope import Loop, Scope
from tickwright.portable.compiler.source import assigned_names
from tickwright.portable.compiler.values import (
    NONE,
    Const,
    NotPortable,
    Value,
    items_value,
    kind_of,
)


def run(scope: Scope, statements: Sequence[ast.stmt]) -> None:
    """Emit the code for a block. What no path reaches is not compiled, so it may be anything."""
    with suppress(Unreachable):
        for statement in statements:
            if not scope.flow.is_reachable:
                return
            scope.visit(statement)
            _run_one(scope, statement)


def _run_one(scope: Scope, node: ast.stmt) -> None:
    flow = scope.flow
    match node:
        case ast.Assign(targets, value_node):
            unpacks = len(targets) == 1 and isinstance(targets[0], ast.Tuple | ast.List)
            evaluate = expressions.evaluate_iterable if unpacks else expressions.evaluate
            value = evaluate(scope, value_node)
            for target in targets:
                assign(scope, target, value)
        case ast.If():
            _if(scope, node)
        case ast.Return(result):
            flow.jump(scope.on_return, expressions.evaluate(scope, result) if result else NONE)
        case ast.AugAssign():
            _augmented_assign(scope, node)
        case ast.AnnAssign(target=target, value=given):
            if given:
                assign(scope, target, expressions.evaluate(scope, given))
        case ast.Expr(ast.Yield(item)) if scope.on_yield:
            scope.on_yield(expressions.evaluate(scope, item) if item else NONE)
        case ast.Expr(ast.YieldFrom(items)) if scope.on_yield:
            loops.iterate(flow, expressions.evaluate_iterable(scope, items), scope.on_yield)
        case ast.Expr(expression):
            expressions.evaluate(scope, expression)
        case ast.For():
            _for(scope, node)
        case ast.While():
            _while(scope, node)
        case ast.Break():
            flow.jump(scope.loops[-1].on_break)
        case ast.Continue():
            flow.jump(scope.loops[-1].on_continue)
        case ast.Match():
            patterns.run_match(scope, node)
        case ast.Raise():
            flow.fail()
        case ast.Assert(condition):
            _assert(scope, condition)
        case ast.FunctionDef(name=name, decorator_list=[]):
            scope.write(name, expressions.define(scope, node))
        case ast.Pass() | ast.Nonlocal():
            pass
        case _:
            raise NotPortable(f"a predictor cannot use `{expressions.excerpt(node)}`")


def assign(scope: Scope, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            scope.write(name, value)
        case ast.Attribute(owner, name):
            attributes.write_attribute(scope.flow, expressions.evaluate(scope, owner), name, value)
        case ast.Tuple(targets) | ast.List(targets):
            _unpack(scope, targets, loops.collect(scope.flow, value))
        case _:
            raise NotPortable(
                f"a predictor can assign only variables and columns, "
                f"not `{expressions.excerpt(target)}`"
            )


def _unpack(scope: Scope, targets: Sequence[ast.expr], items: list[Value]) -> None:
    for place, target in enumerate(targets):
        if isinstance(target, ast.Starred) and len(items) >= len(targets) - 1:
            end = len(items) - (len(targets) - place - 1)
            items[place:end] = [items_value(items[place:end], list)]
    if len(items) != len(targets):
        raise NotPortable(f"{len(items)} values cannot be unpacked into {len(targets)}")
    for target, item in zip(targets, items, strict=True):
        assign(scope, target.value if isinstance(target, ast.Starred) else target, item)


def _augmented_assign(scope: Scope, node: ast.AugAssign) -> None:
    flow = scope.flow

    def changed(old: Value) -> Value:
        if kind_of(old) in (list, set, dict):
            raise NotPortable(f"a predictor cannot change {old.description}; use a tuple")
        return arithmetic.binary(flow, node.op, old, expressions.evaluate(scope, node.value))

    if isinstance(node.target, ast.Attribute):  # Its owner is evaluated only once.
        owner, name = expressions.evaluate(scope, node.target.value), node.target.attr
        value = changed(attributes.read_attribute(flow, owner, name))
        attributes.write_attribute(flow, owner, name, value)
    else:
        assign(scope, node.target, changed(expressions.evaluate(scope, node.target)))


def _if(scope: Scope, node: ast.If) -> None:
    flow = scope.flow
    yes, no, end = Label(), Label(), Label()
    conditions.test(scope, node.test, yes, no)
    for label, block in ((yes, node.body), (no, node.orelse)):
        flow.continue_at(label)
        run(scope, block)
        flow.jump(end)
    flow.continue_at(end)


def _assert(scope: Scope, condition: ast.expr) -> None:
    holds, broken = Label(), Label()
    conditions.test(scope, condition, holds, broken)
    if scope.flow.continue_at(broken):
        with suppress(Unreachable):
            scope.flow.fail()
    scope.flow.continue_at(holds)


def _loop_body(scope: Scope, body: Sequence[ast.stmt], on_break: Label) -> None:
    loop = Loop(on_break, Label())
    scope.loops.append(loop)
    run(scope, body)
    scope.loops.pop()
    scope.flow.continue_at(loop.on_continue)


def _while(scope: Scope, node: ast.While) -> None:
    flow = scope.flow
    finished, end = Label(), Label()

    def emit_pass() -> None:
        again = Label()
        conditions.test(scope, node.test, again, finished)
        flow.continue_at(again)
        _loop_body(scope, node.body, end)
        scope.visit(node)

    flow.loop(scope.keys(assigned_names([node.test, *node.body])), emit_pass)
    flow.continue_at(finished)
    run(scope, node.orelse)
    flow.continue_at(end)


def _for(scope: Scope, node: ast.For) -> None:
    flow = scope.flow
    end = Label()

    def emit_pass(item: Value) -> None:
        assign(scope, node.target, item)
        _loop_body(scope, node.body, end)
        scope.visit(node)

    iterable = expressions.evaluate_iterable(scope, node.iter)
    if isinstance(iterable, Const) and isinstance(iterable.value, range):
        iterable = loops.counting(flow, iterable.value)  # The body may be long.
    changing = scope.keys(assigned_names([node.target, *node.body]))
    with suppress(Unreachable), flow.expecting_changes(changing):
        loops.iterate(flow, iterable, emit_pass)
    run(scope, node.orelse)
    flow.continue_at(end)
