"""What the compiler knows of an expression's value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NewType

import numpy as np

from tickwright.sim import Row

if TYPE_CHECKING:
    from tickwright.portable.compiler.scope import Scope
    from tickwright.portable.compiler.source import Definition

Register = NewType("Register", int)


class NotPortable(Exception):
    """Python that has no bytecode. `Flow.place` says where it is."""


class Value:
    """What is known of an expression. Two are equal if they are sure to be the same at run time."""

    description = "a value"


@dataclass(frozen=True, eq=False)
class Const(Value):
    """Any Python object that is known while compiling."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and is_same(self.value, other.value)

    @property
    def description(self) -> str:  # type: ignore[override]
        """What error messages call it."""
        return "None" if self.value is None else f"a {type(self.value).__name__}"


@dataclass(frozen=True)
class Number(Value):
    """An integer in a register. `kind` is `bool` or an enum where Python's value is sure to be."""

    register: Register
    kind: type = int
    description = "a number"


@dataclass(frozen=True)
class RowRef(Value):
    """A row of a table. The register has its number, counted from 1."""

    register: Register
    kind: type[Row]

    @property
    def description(self) -> str:  # type: ignore[override]
        """What error messages call it."""
        return f"a row of {self.kind.__table__.name}"


@dataclass(frozen=True)
class Items(Value):
    """A tuple, a named tuple or a list, whose length is known."""

    items: tuple[Value, ...]
    kind: type = tuple

    @property
    def description(self) -> str:  # type: ignore[override]
        """What error messages call it."""
        return f"a {self.kind.__name__} of {len(self.items)}"


@dataclass(frozen=True)
class Maybe(Value):
    """None while the register `present` is 0, and otherwise `value`."""

    present: Register
    value: Value

    @property
    def description(self) -> str:  # type: ignore[override]
        """What error messages call it."""
        return f"{self.value.description} or None"


@dataclass(frozen=True)
class Choice(Value):
    """One of several known objects, such as a definition found by a row's `kind`."""

    index: Register
    options: tuple[Const, ...]

    @property
    def description(self) -> str:  # type: ignore[override]
        """What error messages call it."""
        return self.options[0].description


@dataclass(frozen=True)
class TableRef(Value):
    """One of the view's tables."""

    kind: type[Row]
    description = "a table"


@dataclass(frozen=True)
class TheView(Value):
    """The view that the predictor was given."""

    description = "the view"


@dataclass(frozen=True)
class TheOptions(Value):
    """The `options` of the view that the predictor was given."""

    description = "the view's options"


@dataclass(frozen=True)
class TheInput(Value):
    """The input that the predictor was given."""

    description = "the input"


@dataclass(frozen=True, eq=False)
class Function(Value):
    """A function with its source. One that was made inside another can see the `outer` scope."""

    definition: "Definition"
    globals: Mapping[str, Any]
    captured: Mapping[str, Any]
    """What it closed over before compiling began."""
    defaults: Mapping[str, Value]
    outer: "Scope | None" = None
    description = "a function"


@dataclass(frozen=True)
class Method(Value):
    """A function with its first argument."""

    function: Value
    receiver: Value
    description = "a method"


@dataclass(frozen=True, eq=False)
class Generator(Value):
    """A sequence of unknown length. `run(consume)` emits its code, and `consume` each item's."""

    run: Callable[[Callable[[Value], None]], None]
    description = "a generator"


@dataclass(frozen=True)
class Conflict(Value):
    """A variable that holds different kinds of thing on different paths. It cannot be read."""

    description: str


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
_COMPARED_BY_VALUE = (int, str, bytes, range)


def is_same(first: Any, second: Any) -> bool:
    """Whether either object could stand for the other. Unlike `==`, it tells 1 from True."""
    if first is second:
        return True
    return type(first) is type(second) and type(first) in _COMPARED_BY_VALUE and first == second


def is_integer(value: Any) -> bool:
    """Whether an object is an integer. NumPy's narrower ones are not, since they wrap early."""
    return isinstance(value, int | np.int64)


def is_number(value: Value) -> bool:
    return isinstance(value, Number) or (isinstance(value, Const) and is_integer(value.value))


def common_kind(kinds: set[type]) -> type:
    """The `Number.kind` of something that has one of these types."""
    kind = kinds.pop() if len(kinds) == 1 else int
    return kind if issubclass(kind, int) else int


def kind_of(number: Value) -> type:
    return type(number.value) if isinstance(number, Const) else getattr(number, "kind", int)


def items_value(items: list[Value], kind: type = tuple) -> Value:
    """A tuple or a list, which is a constant if all of its items are."""
    known = [item.value for item in items if isinstance(item, Const)]
    if len(known) < len(items):
        return Items(tuple(items), kind)
    return Const(getattr(kind, "_make", kind)(known))
