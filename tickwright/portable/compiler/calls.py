"""Compiles calls, by writing the callee's code out in place."""

import sys
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, Flag
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from tickwright.portable.compiler import (
    arithmetic,
    constants,
    expressions,
    intrinsics,
    statements,
)
from tickwright.portable.compiler.flow import Flow
from tickwright.portable.compiler.scope import Scope
from tickwright.portable.compiler.source import function_value
from tickwright.portable.compiler.values import (
    Choice,
    Const,
    Function,
    Generator,
    Items,
    Method,
    NotPortable,
    Value,
    items_value,
)
from tickwright.sim import Row
from tickwright.sim.kernels import Kernel

Keywords = Mapping[str, Value]


def call(
    flow: Flow, callee: Value, arguments: Sequence[Value], keywords: Keywords | None = None
) -> Value:
    """Emit the code for a call, and return what is known of its result."""
    keywords = keywords or {}
    callee = arithmetic.present(flow, callee)
    match callee:
        case Function():
            return _call_function(flow, callee, arguments, keywords)
        case Method(function, receiver):
            return call(flow, function, [receiver, *arguments], keywords)
        case Choice(index, options):
            return constants.for_each_case(
                flow, index, len(options), lambda at: call(flow, options[at], arguments, keywords)
            )
        case Const(known):
            return _call_object(flow, known, arguments, keywords)
    raise NotPortable(f"{callee.description} cannot be called")


def _call_object(flow: Flow, callee: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if (result := intrinsics.call_if_known(flow, callee, arguments, keywords)) is not None:
        return result
    name = getattr(callee, "__name__", type(callee).__name__)
    match callee:
        case Kernel():
            return _call_object(flow, callee.function, arguments, keywords)
        case partial():
            given = {key: Const(value) for key, value in callee.keywords.items()} | dict(keywords)
            return _call_object(flow, callee.func, [*map(Const, callee.args), *arguments], given)
        case MethodType():
            receiver = Const(callee.__self__)
            return _call_object(flow, callee.__func__, [receiver, *arguments], keywords)
        case FunctionType() if not _is_foreign(callee):
            return _call_function(flow, function_value(callee), arguments, keywords)
        case type() if issubclass(callee, Flag):
            if keywords or not constants.are_known(arguments):
                raise NotPortable(f"a predictor cannot make a {name}; test a number's bits with &")
            return constants.apply(flow, callee, arguments)
        case type() if issubclass(callee, Enum) and len(arguments) == 1 and not keywords:
            members = {each.value: each for each in callee.__members__.values()}
            return constants.subscript(flow, Const(members), arguments[0])
        case type() if issubclass(callee, tuple) and hasattr(callee, "_fields"):
            return _named_tuple(callee, arguments, keywords)
        case type() if issubclass(callee, Row):
            raise NotPortable(f"a predictor cannot make a {name}; it can only change rows")
        case type():
            raise NotPortable(f"a predictor cannot make a {name}; use a tuple or a NamedTuple")
    if isinstance(method := getattr(type(callee), "__call__", None), FunctionType):  # noqa: B004
        return _call_object(flow, method, [Const(callee), *arguments], keywords)
    raise NotPortable(f"a predictor cannot call {name}")


def _is_foreign(function: FunctionType) -> bool:
    """Whether a function is NumPy's or the standard library's.

    No such function would compile, so the fault is reported at the game's own call to it.
    """
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    is_library = package == "numpy" or package in sys.stdlib_module_names
    return is_library and function.__code__.co_filename.startswith(
        (sys.base_prefix, sys.prefix, "<")
    )


def _named_tuple(kind: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    fields = kind._fields
    defaults = {name: Const(value) for name, value in kind._field_defaults.items()}
    given: Keywords = {**defaults, **dict(zip(fields, arguments, strict=False)), **keywords}
    if len(arguments) + len(keywords) > len(fields) or given.keys() != set(fields):
        raise NotPortable(f"{kind.__name__} takes {', '.join(fields)}")
    return items_value([expressions.storable(given[name]) for name in fields], kind)


def _call_function(
    flow: Flow, function: Function, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    parameters = _bind(function, arguments, keywords)
    if not function.definition.is_generator:
        return _inline(flow, function, parameters, None)

    def run(consume: Callable[[Value], None]) -> None:
        _inline(flow, function, parameters, consume)

    return Generator(run)


def _bind(function: Function, arguments: Sequence[Value], keywords: Keywords) -> dict[str, Value]:
    definition = function.definition
    name, positional = definition.name, definition.positional
    signature = definition.node.args
    if signature.kwarg:
        raise NotPortable(f"a predictor cannot call {name}, which takes **{signature.kwarg.arg}")
    bound = dict(zip(positional, arguments, strict=False))
    if signature.vararg:
        bound[signature.vararg.arg] = Items(tuple(arguments[len(positional) :]))
    elif len(arguments) > len(positional):
        raise NotPortable(f"{name} takes {len(positional)} arguments, not {len(arguments)}")
    names = [*positional, *definition.keyword_only]
    for keyword in keywords:
        if keyword in bound or keyword not in names:
            raise NotPortable(f"{name} cannot be given {keyword} here")
    bound = {**function.defaults, **bound, **keywords}
    if missing := [each for each in names if each not in bound]:
        raise NotPortable(f"{name} needs a value for {missing[0]}")
    return bound


def _inline(
    flow: Flow,
    function: Function,
    parameters: Mapping[str, Value],
    consume: Callable[[Value], None] | None,
) -> Value:
    definition = function.definition
    scope = Scope(flow, function, definition.local_names, function.outer)
    callers, place = flow.calling, flow.place
    if definition.node in callers and not scope.is_engine_code:
        raise NotPortable(f"{definition.name} calls itself; use a loop")
    for name, value in parameters.items():
        # The engine's functions loop over a generator only once.
        scope.write(name, value if scope.is_engine_code else expressions.storable(value))

    def on_yield(item: Value) -> None:
        assert consume
        within, flow.calling = flow.calling, callers
        try:
            consume(item)
        finally:
            flow.calling = within

    scope.on_yield = on_yield if consume else None
    flow.calling = (*callers, definition.node)
    try:
        statements.run(scope, definition.body)
    finally:
        flow.calling = callers
    result = scope.leave()
    flow.place = place
    return result
