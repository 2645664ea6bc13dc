"""Finds the syntax tree of a function, and makes sure that it is that of the code that runs."""

import ast
import linecache
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tickwright.portable.compiler.values import Const, Function, NotPortable, Value


class SourceLine(NamedTuple):
    """A line of a source file."""

    file: str
    line: int

    def __str__(self) -> str:
        path = Path(self.file)
        with suppress(ValueError, OSError):
            path = path.relative_to(Path.cwd())
        return f"{path}, line {self.line}"


class Definition:
    """A `def` or a `lambda`."""

    def __init__(self, node: ast.FunctionDef | ast.Lambda, file: str) -> None:
        self.node = node
        self.file = file
        self.name = node.name if isinstance(node, ast.FunctionDef) else "the lambda"
        self.positional = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        self.keyword_only = [each.arg for each in node.args.kwonlyargs]

    @cached_property
    def body(self) -> list[ast.stmt]:
        """Its statements. A lambda has one, which returns its expression."""
        if isinstance(self.node, ast.FunctionDef):
            return self.node.body
        return [ast.copy_location(ast.Return(self.node.body), self.node.body)]

    @cached_property
    def local_names(self) -> frozenset[str]:
        """Its parameters, and the variables that it assigns other than `nonlocal` ones."""
        rest = [self.node.args.vararg.arg] if self.node.args.vararg else []
        shared = [each.names for each in self._nodes if isinstance(each, ast.Nonlocal)]
        names = {*self.positional, *self.keyword_only, *rest, *_names_bound_by(self._nodes)}
        return frozenset(names.difference(*shared))

    @cached_property
    def is_generator(self) -> bool:
        """Whether it has a `yield`."""
        return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in self._nodes)

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return list(_nodes_in_scope(self.body))


def assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables that these statements may assign in their own scope."""
    return _names_bound_by(_nodes_in_scope(nodes))


def _nodes_in_scope(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node, but for the insides of nested functions and the targets of comprehensions."""
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, ast.comprehension):
            waiting += [node.iter, *node.ifs]
        elif not isinstance(node, ast.FunctionDef | ast.Lambda | ast.Name | ast.Constant):
            waiting += ast.iter_child_nodes(node)


def _names_bound_by(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.MatchAs) and node.name:
            names.add(node.name)
    return names


def place_of_function(function: Any) -> SourceLine:
    """Where a function, or the function inside a partial, a method or a kernel, begins."""
    while isinstance(function, partial):
        function = function.func
    code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
    return (
        SourceLine(code.co_filename, code.co_firstlineno) if code else SourceLine("predictors", 0)
    )


def function_value(function: FunctionType) -> Function:
    """A Python function, ready to be inlined. Raises NotPortable if its source is not to be had."""
    code = function.__code__
    if code not in _definitions:
        _definitions[code] = _find_definition(function)
    definition = _definitions[code]
    captured = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has not been assigned.
            captured[name] = cell.cell_contents
    last_first = zip(definition.positional[::-1], (function.__defaults__ or ())[::-1], strict=False)
    given = {**dict(last_first), **(function.__kwdefaults__ or {})}
    defaults: dict[str, Value] = {name: Const(value) for name, value in given.items()}
    return Function(definition, function.__globals__, captured, defaults)


# Kept, so that content can be reloaded after the source of the running code has been edited.
_definitions: WeakKeyDictionary[CodeType, Definition] = WeakKeyDictionary()


class _File(NamedTuple):
    codes: frozenset[CodeType]
    functions: dict[int, list[ast.FunctionDef | ast.Lambda]]
    """The file's functions, by first line. A decorated function begins at its decorator."""


def _find_definition(function: FunctionType) -> Definition:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text:
        raise NotPortable(f"{function.__name__} has no source file to be compiled from")
    file = _parse(text, code.co_filename)
    if code not in file.codes:
        raise NotPortable(f"the source of {function.__name__} has changed since it was imported")
    is_lambda = code.co_name == "<lambda>"
    nodes = file.functions.get(code.co_firstlineno, [])
    nodes = [each for each in nodes if isinstance(each, ast.Lambda) == is_lambda]
    if len(nodes) > 1:
        nodes = [each for each in nodes if isinstance(each, ast.Lambda) and _spans(each.body, code)]
    if not nodes:
        raise NotPortable(f"{function.__name__} is not a plain def or lambda")
    return Definition(max(nodes, key=lambda each: each.col_offset), code.co_filename)


def _spans(body: ast.expr, code: CodeType) -> bool:
    """Whether all of a lambda's instructions come from this expression, as their columns tell."""
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [
        ((line or 0, column or 0), (last_line or 0, last_column))
        for line, last_line, column, last_column in code.co_positions()
        if last_column
    ]
    return any(start <= first and last <= end for first, last in spans) and not any(
        last <= start or first >= end for first, last in spans
    )


@lru_cache(maxsize=16)
def _parse(text: str, name: str) -> _File:
    try:
        with warnings.catch_warnings(action="ignore"):  # Importing it gave them already.
            tree = ast.parse(text, name)
            codes = [compile(text, name, "exec", dont_inherit=True)]
    except (SyntaxError, ValueError):
        return _File(frozenset(), {})
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    functions: dict[int, list[ast.FunctionDef | ast.Lambda]] = {}
    for node in _function_nodes(tree, search_expressions="lambda" in text):
        first = min([node, *getattr(node, "decorator_list", ())], key=lambda each: each.lineno)
        functions.setdefault(first.lineno, []).append(node)
    return _File(frozenset(codes), functions)


def _function_nodes(
    tree: ast.AST, *, search_expressions: bool
) -> Iterator[ast.FunctionDef | ast.Lambda]:
    """Expressions are most of a tree, and only a lambda can be inside one."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            yield node
        if search_expressions or not isinstance(node, ast.expr):
            waiting += ast.iter_child_nodes(node)
