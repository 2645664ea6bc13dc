"""The names of one call of a function."""

import ast
import builtins
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import NamedTuple

from tickwright.portable.compiler.flow import Flow, Label
from tickwright.portable.compiler.source import SourceLine
from tickwright.portable.compiler.values import Conflict, Const, Function, NotPortable, Value

_ENGINE = ("tickwright.sim.", "tickwright.combat.", "tickwright.portable.")


class Loop(NamedTuple):
    """Where `break` and `continue` lead, in a loop that is being compiled."""

    on_break: Label
    on_continue: Label


class Scope:
    """A function as it is inlined, or a comprehension. Its variables' values are in the `Flow`."""

    def __init__(
        self, flow: Flow, function: Function, names: Collection[str], outer: "Scope | None"
    ) -> None:
        self.flow = flow
        self.function = function
        self.on_return = Label()
        self.on_yield: Callable[[Value], None] | None = None
        self.loops: list[Loop] = []
        self.is_engine_code = str(function.globals.get("__name__")).startswith(_ENGINE)
        self._names = names
        self._outer = outer

    def visit(self, node: ast.stmt | ast.expr) -> None:
        """Note the line being compiled. Inside the engine, it stays the game's calling line."""
        flow = self.flow
        flow.count_work()
        if not self.is_engine_code:
            flow.place = SourceLine(self.function.definition.file, node.lineno)

    def keys(self, names: Iterable[str]) -> set[Hashable]:
        """The keys under which the flow stores these variables."""
        return {(self._owner(name), name) for name in names}

    def read(self, name: str) -> Value:
        """The value of a variable or a global.

        Raises NotPortable unless every path gives it one.
        """
        owner = self._owner(name)
        if owner is None:
            for known in (self.function.captured, self.function.globals, vars(builtins)):
                if name in known:
                    return Const(known[name])
            raise NotPortable(f"{name} is not defined")
        assert self.flow.variables is not None
        value = self.flow.variables.get((owner, name))
        if value is None:
            raise NotPortable(f"{name} may have no value here; give it one on every path")
        if isinstance(value, Conflict):
            raise NotPortable(f"{name} is {value.description}")
        return value

    def write(self, name: str, value: Value) -> None:
        """Assign a variable on the present path. Raises NotPortable for a global."""
        owner = self._owner(name)
        if owner is None:
            raise NotPortable(f"{name} would outlast the tick; keep it in a column")
        assert self.flow.variables is not None
        self.flow.variables[owner, name] = value

    def leave(self) -> Value:
        """Carry on from where the scope returns, without its variables. Gives what it returned."""
        self.flow.jump(self.on_return)
        self.on_return.forget((self, name) for name in self._names)
        return self.flow.continue_with_value(self.on_return)

    def _owner(self, name: str) -> "Scope | None":
        if name in self._names:
            return self
        return self._outer._owner(name) if self._outer else None
