"""Collects instructions, and follows the variables along every path through them."""

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from tickwright.portable.bytecode import MAX_INSTRUCTIONS, Op
from tickwright.portable.compiler.instructions import Code, Instruction
from tickwright.portable.compiler.merging import Copy, copies, merged, shape_of
from tickwright.portable.compiler.source import SourceLine
from tickwright.portable.compiler.values import NONE, Conflict, NotPortable, Number, Value
from tickwright.sim import Game

Variables = dict[Hashable, Value]

_MAX_WORK = 8 * MAX_INSTRUCTIONS
_MAX_LOOP_ATTEMPTS = 12


class Unreachable(Exception):
    """The expression being compiled never gives a value, since every path through it fails."""


class _Edge(NamedTuple):
    jump: Instruction
    variables: Variables
    value: Value


class Label:
    """A place in the code, and the jumps that lead there."""

    def __init__(self) -> None:
        self._edges: list[_Edge] = []

    def add(self, edge: _Edge) -> None:
        """Record a jump that leads here, with the variables that it brings."""
        self._edges.append(edge)

    def forget(self, keys: Iterable[Hashable]) -> None:
        """Leave these variables behind on every path that leads here."""
        for key in keys:
            for edge in self._edges:
                edge.variables.pop(key, None)

    def edges(self) -> list[_Edge]:
        """The jumps that lead here, without those in code that was discarded."""
        return [each for each in self._edges if not each.jump.is_discarded]


class Flow:
    """The state of one compilation: the code so far, and the variables on the present path."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.code = Code()
        self.place = SourceLine("", 0)
        """The line of the game's own code that is being compiled."""
        self.variables: Variables | None = {}
        """The variables of every function being inlined, or None in unreachable code."""
        self.calling: tuple[ast.AST, ...] = ()
        """The functions that are being inlined, outermost first."""
        self._expected_changes: set[Hashable] = set()
        self._work = 0

    @property
    def is_reachable(self) -> bool:
        """Whether any path leads to the code that is being emitted."""
        return self.variables is not None

    def count_work(self) -> None:
        """Count one piece of work, so that compiling ends whatever the source is."""
        self._work += 1
        if self._work > _MAX_WORK:
            raise NotPortable("the predictors are too large, with every call written out in full")

    def emit(self, op: Op, a: Any = None, b: Any = None, c: Any = None) -> Instruction:
        """Add one instruction, marked with the line that is being compiled."""
        self.count_work()
        instruction = Instruction(self.place, op, a, b, c)
        self.code.entries.append(instruction)
        return instruction

    def compute(self, op: Op, b: Any = None, c: Any = None, kind: type = int) -> Number:
        """Emit an instruction that writes a new register."""
        result = self.code.new_register()
        self.emit(op, result, b, c)
        return Number(result, kind)

    def fail(self) -> NoReturn:
        """End this path as an exception would."""
        self.emit(Op.FAIL)
        self.variables = None
        raise Unreachable

    def jump(self, label: Label, value: Value = NONE) -> None:
        """End this path at a label, bringing a value to it."""
        if self.variables is not None:
            label.add(_Edge(self.emit(Op.JUMP, label), self.variables, value))
            self.variables = None

    def branch(self, op: Op, b: Any, c: Any, yes: Label, no: Label) -> None:
        """End this path at one of two labels."""
        assert self.variables is not None
        yes.add(_Edge(self.emit(op, yes, b, c), self.variables.copy(), NONE))
        self.jump(no)

    def continue_at(self, label: Label) -> bool:
        """Carry on from a label, which this path falls into. Returns whether any leads there."""
        self.jump(label)
        edges = label.edges()
        if not edges:
            return False
        self.code.entries.append(label)
        variables = edges[0].variables.copy()
        for edge in edges[1:]:
            if edge.variables.keys() != variables.keys():
                variables = {key: each for key, each in variables.items() if key in edge.variables}
        differing = {
            key: None
            for edge in edges[1:]
            for key, value in variables.items()
            if edge.variables[key] is not value
        }
        for key in differing:
            variables[key] = self._merge(edges, [edge.variables[key] for edge in edges])
        self.variables = variables
        return True

    def continue_with_value(self, label: Label) -> Value:
        """Carry on from a label, with the value that its jumps brought."""
        if not self.continue_at(label):
            raise Unreachable
        edges = label.edges()
        value = self._merge(edges, [edge.value for edge in edges])
        if isinstance(value, Conflict):
            raise NotPortable(f"the result is {value.description}")
        return value

    @contextmanager
    def expecting_changes(self, keys: set[Hashable]) -> Iterator[None]:
        """Tell the loops begun meanwhile that these variables will change. It only saves time."""
        earlier = self._expected_changes
        self._expected_changes = earlier | keys
        try:
            yield
        finally:
            self._expected_changes = earlier

    def loop(self, assigned: set[Hashable], body: Callable[[], None]) -> None:
        """Emit `body`, and a jump from its end back to its start.

        What changes in a loop needs registers that can hold its value on every pass. `assigned` is
        a first guess at those variables. If the body proves it too narrow, it is compiled again.
        """
        entry = self.variables
        assert entry is not None
        expected = self._expected_changes
        changing = assigned | expected
        shapes = {key: shape_of([value]) for key, value in entry.items() if key in changing}
        length = len(self.code.entries)
        for _ in range(_MAX_LOOP_ATTEMPTS):
            start = Label()
            carried = {key: merged([each], self.code.new_register) for key, each in shapes.items()}
            self.variables = entry
            self.jump(start)
            self.code.entries.append(start)
            self.variables = entry | carried
            self._expected_changes = set()
            body()
            self._expected_changes = expected
            self.jump(start)
            edges = start.edges()
            wider = shapes.copy()
            for key, value in edges[-1].variables.items():
                if key in shapes or (key in entry and value != entry[key]):
                    wider[key] = shape_of([shapes.get(key, entry[key]), value])
            if wider == shapes:
                for edge in edges:
                    self._carry(edge, carried)
                return
            shapes = wider
            self.code.discard_from(length)
        raise NotPortable("a variable takes a new kind of value on every pass of this loop")

    def _merge(self, edges: list[_Edge], values: list[Value]) -> Value:
        if all(each == values[0] for each in values[1:]):
            return values[0]
        result = merged(values, self.code.new_register)
        for edge, value in zip(edges, values, strict=True):
            self._copy_on(edge, copies(self.code, result, value))
        return result

    def _carry(self, edge: _Edge, carried: Variables) -> None:
        """Give a loop's registers their next values, which may be each other's present ones."""
        wanted = [
            copy
            for key, target in carried.items()
            for copy in copies(self.code, target, edge.variables[key])
            if copy.target != copy.source or copy.through
        ]
        targets = {copy.target for copy in wanted}
        overwritten = sorted(targets.intersection(copy.source for copy in wanted))
        saved = {source: self.code.new_register() for source in overwritten}
        self._copy_on(edge, (Copy(spare, source) for source, spare in saved.items()))
        self._copy_on(edge, (it._replace(source=saved.get(it.source, it.source)) for it in wanted))

    def _copy_on(self, edge: _Edge, wanted: Iterable[Copy]) -> None:
        for target, source, array in wanted:
            self.count_work()
            op = Op.PICK if array else Op.MOVE
            edge.jump.moves_if_taken.append(Instruction(edge.jump.place, op, target, source, array))
