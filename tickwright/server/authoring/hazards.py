"""Finds what can make rules differ between machines, by reading their source."""

import ast
import tokenize
from collections.abc import Iterator
from pathlib import Path

from tickwright.sim.problems import Problem

ALLOW = "# check: allow"

_CLOCK = "a clock differs between machines; use the tick"
_RANDOM = "global randomness does not roll back; use an Rng stream"
_FLOAT = "floats round differently between machines; use // and tickwright.sim.fixed"
_SET = "a set has no fixed order; use sorted(...), a list or a dict"
_HAZARDS = {
    "time": _CLOCK,
    "datetime": _CLOCK,
    "random": _RANDOM,
    "secrets": _RANDOM,
    "uuid": _RANDOM,
    "os.urandom": _RANDOM,
    "numpy.random": _RANDOM,
    "float": _FLOAT,
    "math": _FLOAT,
    "cmath": _FLOAT,
    "statistics": _FLOAT,
    **{f"numpy.{name}": _FLOAT for name in ("sqrt", "hypot", "mean", "sin", "cos", "divide")},
    **{f"numpy.{name}": _FLOAT for name in ("float16", "float32", "float64", "arctan2")},
    "hash": "hash() differs between processes",
    "id": "id() differs between processes; use a row's id",
}
_WHOLE_NUMBERS = {f"math.{name}" for name in ("isqrt", "gcd", "lcm", "comb", "perm", "prod")}
_ORDER_BLIND = {"sorted", "len", "any", "all", "sum", "set", "frozenset", "min", "max", "bool"}
_ORDER_KEEPING = {"list", "tuple", "enumerate", "zip", "map", "filter", "iter", "next"}
_SET_METHODS = {"union", "intersection", "difference", "symmetric_difference", "copy"}


def hazards_in(package: Path) -> Iterator[Problem]:
    """Yield each place in a game's source that may not be deterministic.

    Bots and tests are left out, since they run outside the simulation.
    """
    for path in sorted(package.rglob("*.py")) if package.is_dir() else [package]:
        name = path.relative_to(package.parent)
        if any(part.removesuffix(".py") in ("bot", "bots", "tests") for part in name.parts[1:]):
            continue
        try:
            with tokenize.open(path) as file:
                text = file.read()
            found = sorted(set(_Reader(ast.parse(text)).hazards()))
        except (SyntaxError, ValueError, RecursionError, OSError) as error:
            yield Problem(str(name), f"it cannot be read as Python: {error}")
            continue
        lines = text.split("\n")
        for line, message in found:
            if ALLOW not in lines[line - 1]:
                yield Problem(f"{name}, line {line}", message)


class _Reader:
    """Finds the hazards in one module's syntax tree."""

    def __init__(self, tree: ast.Module) -> None:
        self._nodes = list(ast.walk(tree))
        self._parents = {child: it for it in self._nodes for child in ast.iter_child_nodes(it)}
        self._names = {name: name for name in ("float", "hash", "id")}
        self._sets: set[tuple[ast.AST | None, str]] = set()
        self._paths: set[str] = set()
        for node in self._nodes:
            self._learn(node)

    def hazards(self) -> Iterator[tuple[int, str]]:
        for node in self._nodes:
            match node:
                case ast.Constant(value=float() | complex()):
                    yield node.lineno, _FLOAT
                case ast.BinOp(op=ast.Div()) if not self._is_path(node):
                    yield node.lineno, _FLOAT
                case ast.AugAssign(op=ast.Div()) if not self._is_path(node.value):
                    yield node.lineno, _FLOAT
                case ast.Name() | ast.Attribute() if message := self._hazard_of(node):
                    yield node.lineno, message
            if isinstance(node, ast.expr) and self._is_set(node) and self._is_iterated(node):
                yield node.lineno, _SET

    def _learn(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names=names):
                for each in names:
                    top = each.name.partition(".")[0]
                    self._names[each.asname or top] = each.name if each.asname else top
            case ast.ImportFrom(module=module, names=names):
                for each in names:
                    self._names[each.asname or each.name] = (
                        f"{'.' * node.level}{module}.{each.name}"
                    )
            case (
                ast.Assign(targets=[target], value=value)
                | ast.NamedExpr(target=target, value=value)
            ):
                if self._is_set(value):
                    self._sets.add((self._scope(node), ast.unparse(target)))
                if self._is_path(value):
                    self._paths.add(ast.unparse(target))
            case ast.AnnAssign(annotation=hint) | ast.arg(annotation=ast.expr() as hint):
                name = node.arg if isinstance(node, ast.arg) else ast.unparse(node.target)
                if ast.unparse(hint).partition("[")[0].lower() in ("set", "frozenset"):
                    self._sets.add((self._scope(node), name))

    def _scope(self, node: ast.AST) -> ast.AST | None:
        while node in self._parents and not isinstance(node, ast.FunctionDef):
            node = self._parents[node]
        return node if isinstance(node, ast.FunctionDef) else None

    def _hazard_of(self, node: ast.expr) -> str | None:
        parent = self._parents[node]
        first, dot, rest = ast.unparse(node).partition(".")
        if isinstance(parent, ast.Attribute) or first not in self._names:
            return None
        name = self._names[first] + dot + rest
        if name in ("hash", "id") and not (isinstance(parent, ast.Call) and parent.func is node):
            return None
        prefixes = (".".join(name.split(".")[:end]) for end in (1, 2))
        found = next((_HAZARDS[each] for each in prefixes if each in _HAZARDS), None)
        return None if name in _WHOLE_NUMBERS else found

    def _is_path(self, node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):
            return self._is_path(node.left) or self._is_path(node.right)
        text = ast.unparse(node)
        is_text = isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", 0), str)
        return is_text or text.startswith("Path(") or text in self._paths

    def _is_set(self, node: ast.expr) -> bool:
        match node:
            case ast.Set() | ast.SetComp() | ast.Call(func=ast.Name(id="set" | "frozenset")):
                return True
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _SET_METHODS:
                return self._is_set(owner)
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.BitXor() | ast.Sub()):
                sides = (node.left, node.right)
                return any(self._is_set(it) or ast.unparse(it).endswith(".keys()") for it in sides)
            case ast.Name() | ast.Attribute():
                name = ast.unparse(node)
                return not self._sets.isdisjoint({(self._scope(node), name), (None, name)})
        return False

    def _is_iterated(self, node: ast.expr) -> bool:
        parent = self._parents[node]
        match parent:
            case ast.For() if parent.iter is node:
                return True
            case ast.comprehension() if parent.iter is node:
                built = self._parents[parent]
                return (
                    not isinstance(built, ast.SetComp) and self._callee(built) not in _ORDER_BLIND
                )
            case ast.Starred() | ast.Attribute(attr="pop"):
                return True
        picks_among_equals = isinstance(parent, ast.Call) and parent.keywords
        callee = self._callee(node)
        return callee in _ORDER_KEEPING or bool(callee in ("min", "max") and picks_among_equals)

    def _callee(self, argument: ast.AST) -> str:
        call = self._parents.get(argument)
        return ast.unparse(call.func) if isinstance(call, ast.Call) else ""
