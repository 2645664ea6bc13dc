"""Numeric expressions, parsed into closures. All values are `Fixed`, and true is 1."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Annotated, Any, TypeAlias

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from tickwright.combat.content.names import Names, describe, fold
from tickwright.combat.content.tags import tags_of
from tickwright.combat.content.values import from_fixed, names_of, to_fixed
from tickwright.combat.problems import unknown
from tickwright.sim import ONE, Fixed, fixed

Evaluate: TypeAlias = Callable[[Any], Fixed]

MAX_LENGTH = 1000
MAX_DEPTH = 32
MAX_VALUE = 1 << 46
"""Results are clamped to this, about a thousand million, so that they fit any column."""

_AMBIGUOUS = re.compile(r"-?\d+,\d+|-?\d{1,3}(,\d{3})*,0\d\d(,\d{3})*")

ROLES = ("source", "target")
EVENT_FIELDS = {
    "amount": True,
    "absorbed": True,
    "dealt": True,
    "overkill": True,
    "attack": False,
    "critical": False,
    "killed": False,
}
_OWN = {"rank": False, "stacks": False, "strength": True}

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda a, b: a * b >> fixed.BITS,
    ast.Div: lambda a, b: (a << fixed.BITS) // b if b else 0,
    ast.Mod: lambda a, b: a % b if b else 0,
}
_COMPARISONS: dict[type, Callable[[int, int], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_PURE: dict[str, tuple[int, Callable[..., int]]] = {
    "min": (2, min),
    "max": (2, max),
    "abs": (1, abs),
    "clamp": (3, fixed.clamp),
    "floor": (1, lambda value: value - value % ONE),
}
_IN_CONTEXT = {"has": 2, "stacks_of": 2, "distance": 2, "chance": 1, "exists": 1, "about": 1}


class Expression:
    """A compiled amount. Call it with a `Context` for its value, which is `Fixed`."""

    __slots__ = ("evaluate", "reads", "source")

    def __init__(self, source: Any, evaluate: Evaluate, reads: Sequence[str] = ()) -> None:
        self.source = source
        """A number, text or a list by rank, in canonical spelling."""
        self.evaluate = evaluate
        self.reads = reads

    def __call__(self, context: Any) -> Fixed:
        """The value in a context, clamped so that it fits any column."""
        value = self.evaluate(context)
        return (
            value if -MAX_VALUE <= value <= MAX_VALUE else fixed.clamp(value, -MAX_VALUE, MAX_VALUE)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self.source == other.source

    def __hash__(self) -> int:
        return hash(str(self.source))

    def __repr__(self) -> str:
        return f"Expression({self.source!r})"

    @property
    def is_constant(self) -> bool:
        """Whether its value is the same in every context."""
        return not self.reads and not isinstance(self.source, list)

    @property
    def varies_by_target(self) -> bool:
        """Whether it must be evaluated again for each unit of a selection."""
        return "target" in self.reads or "chance" in self.reads


def constant(number: int | str) -> Expression:
    value = to_fixed(number)
    return Expression(from_fixed(value), lambda _: value)


def _read(get: Evaluate, is_fixed: bool) -> Evaluate:
    return get if is_fixed else lambda context: get(context) * ONE


class _Compiler:
    """Knows numbers, operators and pure functions. Subclasses say what names mean."""

    functions: Sequence[str] = tuple(_PURE)

    def __init__(self, names: Names) -> None:
        self.names = names
        self.reads: list[str] = []

    def expression(self, value: object) -> Expression:
        if isinstance(value, bool):
            return constant(int(value))
        if isinstance(value, int | float | Decimal):
            return constant(str(value))
        if isinstance(value, list | tuple):
            return self._by_rank(value)
        if not isinstance(value, str):
            raise ValueError(f"expected a number or an expression, not {describe(value)}")
        if _AMBIGUOUS.fullmatch(value.strip()):
            raise ValueError(
                f"{value!r} is ambiguous; write one number with no comma, or a list with spaces"
            )
        if len(value) > MAX_LENGTH:
            raise ValueError(f"an expression may be {MAX_LENGTH} characters, not {len(value)}")
        try:
            tree = ast.parse(" ".join(value.lower().split()), mode="eval").body
        except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
            if not isinstance(error, SyntaxError | ValueError) or "nested" in str(error):
                raise ValueError(f"this is nested more than {MAX_DEPTH} deep") from None
            raise ValueError(f"{describe(value)} is not a number or an expression") from None
        if isinstance(tree, ast.Tuple | ast.List):
            for each in tree.elts:
                self.node(each, 1)
            return self._by_rank([ast.unparse(each) for each in tree.elts])
        evaluate = self.node(tree, 0)
        if not self.reads:
            return constant(str(from_fixed(evaluate(None))))
        if len(source := ast.unparse(tree)) > MAX_LENGTH:
            raise ValueError(f"an expression may be {MAX_LENGTH} characters with its spaces put in")
        return Expression(source, evaluate, self.reads)

    def _by_rank(self, values: Sequence[object]) -> Expression:
        if not values or any(isinstance(each, list | tuple) for each in values):
            raise ValueError("expected one value for each rank")
        if len(values) == 1:
            return type(self)(self.names).expression(values[0])
        self.name("rank")
        ranks = [type(self)(self.names).expression(each) for each in values]
        reads = [name for each in ranks for name in each.reads]

        def evaluate(context: Any) -> Fixed:
            return ranks[fixed.clamp(context.rank, 1, len(ranks)) - 1].evaluate(context)

        return Expression([each.source for each in ranks], evaluate, reads)

    def node(self, node: ast.expr, depth: int) -> Evaluate:
        if depth > MAX_DEPTH:
            raise ValueError(f"this is nested more than {MAX_DEPTH} deep")

        def each_of(*nodes: ast.expr) -> list[Evaluate]:
            return [self.node(each, depth + 1) for each in nodes]

        match node:
            case ast.Constant(value=int() | float() as number):
                value = to_fixed(number)
                node.value = from_fixed(value)
                return lambda _: value
            case ast.Name(id="true" | "false" as word):
                return lambda _: ONE * (word == "true")
            case ast.Name(id=name):
                node.id = fold(name)
                self.reads.append(node.id)
                return self.name(node.id)
            case ast.Attribute(value=ast.Name(id=owner), attr=name):
                self.reads.append(owner)
                node.attr = fold(name)
                return self.member(owner, node.attr)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() | ast.Not() as sign):
                (operand,) = each_of(node.operand)
                if isinstance(sign, ast.Not):
                    return lambda context: 0 if operand(context) else ONE
                return operand if isinstance(sign, ast.UAdd) else lambda context: -operand(context)
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                apply = _ARITHMETIC[type(node.op)]
                (left, right) = each_of(node.left, node.right)
                if isinstance(node.op, ast.Div | ast.Mod) and ast.unparse(node.right) == "0":
                    raise ValueError("this divides by zero")
                return lambda context: apply(left(context), right(context))
            case ast.BoolOp():
                parts = each_of(*node.values)
                join = all if isinstance(node.op, ast.And) else any
                return lambda context: ONE * join(part(context) for part in parts)
            case ast.Compare() if all(type(each) in _COMPARISONS for each in node.ops):
                tests = [_COMPARISONS[type(each)] for each in node.ops]
                sides = each_of(node.left, *node.comparators)

                def compare(context: Any) -> Fixed:
                    values = [side(context) for side in sides]
                    return ONE * all(map(operator.call, tests, values, values[1:]))

                return compare
            case ast.IfExp():
                test, then, otherwise = each_of(node.test, node.body, node.orelse)
                return lambda context: then(context) if test(context) else otherwise(context)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if name not in self.functions:
                    raise ValueError(unknown("function", name, self.functions))
                count = _PURE[name][0] if name in _PURE else _IN_CONTEXT[name]
                if len(arguments) != count:
                    raise ValueError(f"{name} takes {count} arguments, not {len(arguments)}")
                if name not in _PURE:
                    self.reads.append(name)
                    return self.call(name, arguments, depth)
                function = _PURE[name][1]
                parts = each_of(*arguments)
                return lambda context: function(*[part(context) for part in parts])
        raise ValueError(
            "an expression has numbers, names, calls, + - * / %, comparisons, "
            "and, or, not and if-else, and nothing more"
        )

    def name(self, name: str) -> Evaluate:
        if name not in _OWN:
            raise ValueError(unknown("name", name, _OWN))
        return _read(operator.attrgetter(name), _OWN[name])

    def member(self, owner: str, name: str) -> Evaluate:
        raise ValueError(f"{owner}.{name} cannot be read here")

    def call(self, name: str, arguments: Sequence[ast.expr], depth: int) -> Evaluate:
        raise NotImplementedError


class _FormulaCompiler(_Compiler):
    """Reads a dictionary of a unit's other attributes and its level."""

    def name(self, name: str) -> Evaluate:
        return operator.itemgetter(
            name if name == "level" else self.names.resolve("attributes", name)
        )


class _ContextCompiler(_Compiler):
    functions = (*_PURE, *_IN_CONTEXT)

    def name(self, name: str) -> Evaluate:
        if name in self.names.params:
            self.reads.append("target")  # A parameter is an expression too, and may read it.
            return lambda context: context.param(name)
        known = _OWN | {"charge": True, "time": True}
        if name not in known:
            members = (f"{role}.{each}" for role in ROLES[:1] for each in self.names.columns)
            raise ValueError(unknown("name", name, (*known, *self.names.params, *members)))
        return _read(operator.attrgetter(name), known[name])

    def member(self, owner: str, name: str) -> Evaluate:
        if owner == "board":
            key = self.names.resolve("board", name)
            return lambda context: context.combat.board.get(context.source, key)
        if owner not in (*ROLES, "event"):
            raise ValueError(unknown("name", owner, (*ROLES, "event", "board")))
        known = EVENT_FIELDS if owner == "event" else self.names.columns
        if name not in known:
            raise ValueError(
                unknown("event field" if owner == "event" else "attribute", name, known)
            )
        if owner == "event":
            self._need_trigger(f"event.{name}")
            if name in ("dealt", "overkill", "killed") and self.names.stage not in (None, "health"):
                raise ValueError(f'event.{name} is not known yet; give stage = "health"')
            return _read(lambda context: getattr(context.event, name, 0), known[name])
        return _read(operator.attrgetter(f"{owner}.{name}"), known[name])

    def call(self, name: str, arguments: Sequence[ast.expr], depth: int) -> Evaluate:
        if name == "chance":
            percent = self.node(arguments[0], depth + 1)
            return lambda context: ONE * context.combat.rng.chance(percent(context) // 100)
        if name == "about":
            self._need_trigger("about")
            subject = self._quoted(arguments[0], "subjects")
            return lambda context: ONE * (context.subject == subject)
        unit = self._role(arguments[0])
        if name == "exists":
            return lambda context: ONE * (unit(context).hp > 0)
        if name == "has":
            bit = self.names.place("tags", self._quoted(arguments[1], "tags"))
            return lambda context: ONE * (tags_of(unit(context)) >> bit & 1)
        if name == "stacks_of":
            buff = self._quoted(arguments[1], "buffs")
            return lambda context: ONE * context.combat.buffs.stacks(unit(context), buff)
        other = self._role(arguments[1])

        def distance(context: Any) -> Fixed:
            first, second = unit(context), other(context)
            return fixed.length(first.x - second.x, first.y - second.y)

        return distance

    def _need_trigger(self, what: str) -> None:
        if self.names.event is None:
            raise ValueError(f"{what} can only be used in a trigger")

    def _role(self, node: ast.expr) -> Callable[[Any], Any]:
        if not isinstance(node, ast.Name) or node.id not in ROLES:
            raise ValueError("expected source or target as the unit")
        self.reads.append(node.id)
        return operator.attrgetter(node.id)

    def _quoted(self, node: ast.expr, section: str) -> str:
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
            raise ValueError("expected a name in quotes")
        node.value = fold(node.value)
        return self.names.resolve(section, node.value)


def _compiled_by(compiler: type[_Compiler]) -> PlainValidator:
    def read(value: object, info: ValidationInfo) -> Expression:
        return compiler(names_of(info)).expression(value)

    return PlainValidator(read)


_AS_SOURCE = PlainSerializer(lambda expression: expression.source)

Amount: TypeAlias = Annotated[Expression, _compiled_by(_ContextCompiler), _AS_SOURCE]
"""A content field that takes a number, an expression, or a list of them with one for each rank.

Call its value with a `Context` to get a `Fixed`, which is clamped to about a thousand million.
"""
Formula: TypeAlias = Annotated[Expression, _compiled_by(_FormulaCompiler), _AS_SOURCE]
BuffAmount: TypeAlias = Annotated[Expression, _compiled_by(_Compiler), _AS_SOURCE]
"""An amount that reads only `rank`, `stacks` and `strength`, so it changes only with its buff."""

ZERO = constant(0)
UNITY = constant(1)
