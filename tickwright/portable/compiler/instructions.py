"""Instructions as the compiler collects them, before registers and names have their numbers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tickwright.portable.bytecode import OPERANDS, Op, Operand
from tickwright.portable.compiler.source import SourceLine
from tickwright.portable.compiler.values import Register

_ENDS_OF_PATHS = {Op.JUMP, Op.STOP, Op.FAIL}
_PLACES_READ = {
    op: [place for place, kind in enumerate(kinds) if kind is Operand.READ]
    for op, kinds in OPERANDS.items()
}


class ColumnName(NamedTuple):
    """An operand that names a table's column."""

    table: str
    name: str
    scratch: bool
    """Whether nobody is sent it, so that a program keeps it only for the length of a step."""


class OptionName(NamedTuple):
    """An operand that names a match's option, with its choices if it has any."""

    name: str
    choices: tuple[str, ...]


@dataclass(eq=False, slots=True)
class Instruction:
    """One instruction. Its operands are registers, labels, names or arrays, as `OPERANDS` says."""

    place: SourceLine
    op: Op
    a: Any = None
    b: Any = None
    c: Any = None
    moves_if_taken: list["Instruction"] = field(default_factory=list)
    """For a jump: the moves to make if it is taken. They are known once all paths have met."""
    is_discarded: bool = False

    @property
    def writes(self) -> bool:
        """Whether `a` is a register that it writes."""
        return OPERANDS[self.op][0] is Operand.WRITE

    @property
    def is_jump(self) -> bool:
        """Whether `a` is its target."""
        return OPERANDS[self.op][0] is Operand.TARGET

    @property
    def ends_path(self) -> bool:
        """Whether it never goes on to the next instruction."""
        return self.op in _ENDS_OF_PATHS

    def rename(self, names: dict[Register, Register]) -> None:
        """Use other registers. No operand of another kind is an integer."""
        self.a = names.get(self.a, self.a)
        self.b = names.get(self.b, self.b)
        if isinstance(self.c, int):
            self.c = names.get(Register(self.c), self.c)

    def copy(self) -> "Instruction":
        """The same operation and operands, without a jump's moves."""
        return Instruction(self.place, self.op, self.a, self.b, self.c)

    def registers_read(self) -> list[Register]:
        """The registers among its operands that it reads."""
        operands = (self.a, self.b, self.c)
        return [operands[place] for place in _PLACES_READ[self.op]]


class Code:
    """A program's instructions and labels in order, and its registers."""

    def __init__(self) -> None:
        self.entries: list[object] = []
        self.constants: dict[int, Register] = {}
        self._registers = 0

    def new_register(self) -> Register:
        """A register that nothing has used yet."""
        self._registers += 1
        return Register(self._registers)

    def constant(self, value: int) -> Register:
        """The register that always holds this value."""
        if value not in self.constants:
            self.constants[value] = self.new_register()
        return self.constants[value]

    def discard_from(self, length: int) -> None:
        """Go back to when there were so many entries."""
        for entry in self.entries[length:]:
            if isinstance(entry, Instruction):
                entry.is_discarded = True
        del self.entries[length:]
