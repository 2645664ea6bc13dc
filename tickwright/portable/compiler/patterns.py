"""Compiles `match` statements over numbers, enums and tuples."""

import ast

from tickwright.portable.compiler import conditions, constants, expressions, statements
from tickwright.portable.compiler.flow import Label
from tickwright.portable.compiler.scope import Scope
from tickwright.portable.compiler.values import Const, NotPortable, Value, kind_of


def run_match(scope: Scope, node: ast.Match) -> None:
    flow = scope.flow
    subject = expressions.evaluate(scope, node.subject)
    end = Label()
    for case in node.cases:
        matched, next_case = Label(), Label()
        _test_pattern(scope, case.pattern, subject, matched, next_case)
        if flow.continue_at(matched) and case.guard:
            allowed = Label()
            conditions.test(scope, case.guard, allowed, next_case)
            flow.continue_at(allowed)
        statements.run(scope, case.body)
        flow.jump(end)
        if not flow.continue_at(next_case):
            break
    flow.continue_at(end)


def _test_pattern(
    scope: Scope, pattern: ast.pattern, subject: Value, yes: Label, no: Label
) -> None:
    flow = scope.flow
    match pattern:
        case ast.MatchValue(node):
            conditions.compare(flow, ast.Eq(), subject, expressions.evaluate(scope, node), yes, no)
        case ast.MatchSingleton(value):
            conditions.compare(flow, ast.Is(), subject, Const(value), yes, no)
        case ast.MatchAs(None, name):
            if name:
                scope.write(name, subject)
            flow.jump(yes)
        case ast.MatchOr(alternatives):
            for alternative in alternatives:
                otherwise = Label()
                _test_pattern(scope, alternative, subject, yes, otherwise)
                if not flow.continue_at(otherwise):
                    return
            flow.jump(no)
        case ast.MatchSequence(parts) if issubclass(kind_of(subject), tuple | list):
            _test_sequence(scope, parts, constants.items_of(flow, subject), yes, no)
        case _:
            raise NotPortable(f"a predictor cannot match `{expressions.excerpt(pattern)}`")


def _test_sequence(
    scope: Scope, parts: list[ast.pattern], items: list[Value], yes: Label, no: Label
) -> None:
    if any(isinstance(part, ast.MatchStar) for part in parts):
        raise NotPortable("a predictor cannot match a pattern with * in it")
    if len(parts) != len(items):
        scope.flow.jump(no)
        return
    for part, item in zip(parts, items, strict=True):
        matched = Label()
        _test_pattern(scope, part, item, matched, no)
        if not scope.flow.continue_at(matched):
            return
    scope.flow.jump(yes)
