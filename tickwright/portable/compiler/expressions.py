"""Compiles expressions."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from tickwright.portable.compiler import (
    arithmetic,
    attributes,
    calls,
    conditions,
    loops,
    statements,
)
from tickwright.portable.compiler.flow import Label, Unreachable
from tickwright.portable.compiler.scope import Scope
from tickwright.portable.compiler.source import Definition, assigned_names
from tickwright.portable.compiler.values import (
    NONE,
    Const,
    Function,
    Generator,
    Maybe,
    NotPortable,
    Value,
    items_value,
)


def evaluate(scope: Scope, node: ast.expr) -> Value:
    """Emit the code for an expression, and return what is known of its value."""
    return storable(evaluate_iterable(scope, node))


def storable(value: Value) -> Value:
    """Return a value that is to be kept. Raises NotPortable for a generator, which cannot be."""
    if isinstance(value, Generator):
        raise NotPortable(
            "a sequence whose length varies cannot be kept: use it at once, "
            "in a for loop or in sum, min, max, any, all or next"
        )
    return value


def evaluate_iterable(scope: Scope, node: ast.expr) -> Value:
    """Like `evaluate`, for a caller that can also take a generator."""
    scope.visit(node)
    flow = scope.flow
    match node:
        case ast.Name(name):
            return scope.read(name)
        case ast.Attribute(owner, name):
            return attributes.read_attribute(flow, evaluate(scope, owner), name)
        case ast.Constant(value):
            return Const(value)
        case ast.BinOp(left, op, right):
            return arithmetic.binary(flow, op, evaluate(scope, left), evaluate(scope, right))
        case ast.Call():
            return _call(scope, node)
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return conditions.as_boolean(flow, lambda *to: conditions.test(scope, node, *to))
        case ast.UnaryOp(op, operand):
            return arithmetic.unary(flow, op, evaluate(scope, operand))
        case ast.BoolOp():
            return _first_that_decides(scope, node)
        case ast.IfExp():
            return _conditional(scope, node)
        case ast.Tuple(items):
            return items_value(_evaluate_all(scope, items, evaluate))
        case ast.List(items):
            return items_value(_evaluate_all(scope, items, evaluate), list)
        case ast.Subscript(container, key):
            return attributes.read_item(flow, evaluate(scope, container), evaluate(scope, key))
        case ast.NamedExpr(target, value_node):
            result = evaluate(scope, value_node)
            scope.write(target.id, result)
            return result
        case ast.Lambda():
            return define(scope, node)
        case ast.GeneratorExp():
            return _generator(scope, node)
        case ast.ListComp():
            return items_value(loops.collect(flow, _generator(scope, node)), list)
        case ast.Slice(lower, upper, step):
            parts = [
                each or ast.copy_location(ast.Constant(None), node) for each in (lower, upper, step)
            ]
            return Const(slice(*_constants(scope, parts, "a slice")))
        case ast.Set(items):
            return Const(frozenset(_constants(scope, items, "a set")))
        case ast.Dict(keys, values) if all(keys):
            known = _constants(scope, [each for each in keys if each], "a dict")
            return Const(dict(zip(known, _constants(scope, values, "a dict"), strict=True)))
    raise NotPortable(f"a predictor cannot use `{excerpt(node)}`")


def excerpt(node: ast.AST) -> str:
    """The start of some code, for a message."""
    return f"{ast.unparse(node).splitlines()[0]:.60}"


def define(scope: Scope, node: ast.FunctionDef | ast.Lambda) -> Function:
    """A function that is made inside another."""
    definition = Definition(node, scope.function.definition.file)
    first = len(definition.positional) - len(node.args.defaults)
    names = [*definition.positional[first:], *definition.keyword_only]
    given = zip(names, [*node.args.defaults, *node.args.kw_defaults], strict=True)
    defaults = {name: evaluate(scope, default) for name, default in given if default}
    return replace(scope.function, definition=definition, defaults=defaults, outer=scope)


def _constants(scope: Scope, nodes: Sequence[ast.expr], what: str) -> list[object]:
    values = [evaluate(scope, each) for each in nodes]
    known = [each.value for each in values if isinstance(each, Const)]
    if len(known) < len(values):
        raise NotPortable(f"{what} in a predictor must be made of constants; use a tuple")
    return known


def _evaluate_all(
    scope: Scope, nodes: Sequence[ast.expr], evaluate_one: Callable[[Scope, ast.expr], Value]
) -> list[Value]:
    values = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += loops.collect(scope.flow, evaluate_iterable(scope, node.value))
        else:
            values.append(evaluate_one(scope, node))
    return values


def _call(scope: Scope, node: ast.Call) -> Value:
    function = evaluate(scope, node.func)
    arguments = _evaluate_all(scope, node.args, evaluate_iterable)
    keywords = {}
    for keyword in node.keywords:
        if keyword.arg is None:
            raise NotPortable("a predictor cannot pass arguments with **")
        keywords[keyword.arg] = evaluate(scope, keyword.value)
    scope.visit(node)
    return calls.call(scope.flow, function, arguments, keywords)


def _first_that_decides(scope: Scope, node: ast.BoolOp) -> Value:
    """Compile `and` or `or`, which gives one of its operands and so need not be a bool."""
    flow = scope.flow
    is_and = isinstance(node.op, ast.And)
    end = Label()
    with suppress(Unreachable):
        for operand in node.values[:-1]:
            value = evaluate(scope, operand)
            decided, undecided = Label(), Label()
            labels = (undecided, decided) if is_and else (decided, undecided)
            conditions.test_value(flow, value, *labels)
            if flow.continue_at(decided):
                flow.jump(end, _knowing_truth(value, is_true=not is_and))
            if not flow.continue_at(undecided):
                raise Unreachable
        flow.jump(end, evaluate(scope, node.values[-1]))
    return flow.continue_with_value(end)


def _knowing_truth(value: Value, *, is_true: bool) -> Value:
    """Narrow a value whose truth is known, so that `hero and hero.hp` is never a row."""
    if not isinstance(value, Maybe):
        return value
    if is_true:
        return value.value
    return NONE if conditions.is_always_true(value.value) else value


def _conditional(scope: Scope, node: ast.IfExp) -> Value:
    flow = scope.flow
    yes, no, end = Label(), Label(), Label()
    conditions.test(scope, node.test, yes, no)
    for label, outcome in ((yes, node.body), (no, node.orelse)):
        if flow.continue_at(label):
            with suppress(Unreachable):
                flow.jump(end, evaluate(scope, outcome))
    return flow.continue_with_value(end)


def _generator(scope: Scope, node: ast.GeneratorExp | ast.ListComp) -> Generator:
    flow = scope.flow
    clauses = node.generators
    outermost = evaluate_iterable(scope, clauses[0].iter)

    def run(consume: Callable[[Value], None]) -> None:
        inner = Scope(flow, scope.function, assigned_names(it.target for it in clauses), scope)

        def emit_clause(depth: int, iterable: Value) -> None:
            def emit_body(item: Value) -> None:
                statements.assign(inner, clauses[depth].target, item)
                skip = Label()
                for condition in clauses[depth].ifs:
                    wanted = Label()
                    conditions.test(inner, condition, wanted, skip)
                    if not flow.continue_at(wanted):
                        break
                else:
                    with suppress(Unreachable):
                        if depth + 1 < len(clauses):
                            emit_clause(
                                depth + 1, evaluate_iterable(inner, clauses[depth + 1].iter)
                            )
                        else:
                            consume(evaluate(inner, node.elt))
                flow.continue_at(skip)

            loops.iterate(flow, iterable, emit_body)

        emit_clause(0, outermost)
        inner.leave()

    return Generator(run)
