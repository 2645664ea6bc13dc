"""The instruction set, its limits, and the ways in which a program can fail."""

from enum import Enum, IntEnum, StrEnum, auto

VERSION = 1
WORDS_PER_INSTRUCTION = 4
WORDS_PER_LINE = 3

MAX_PROGRAM_BYTES = 1 << 20
MAX_INSTRUCTIONS = 1 << 15
MAX_REGISTERS = 1 << 16
MAX_NAMES = 4096
"""The most arrays, tables, columns, inputs or options in a program."""
MAX_STEPS = 1_000_000
"""The most instructions that one tick of prediction may run."""
MAX_CELL = (1 << 53) - 1
"""The largest magnitude that may pass between a program and its view. JavaScript rounds beyond."""


class Op(IntEnum):
    """The instructions' opcodes. docs/bytecode.md says what each does."""

    STOP = 0
    FAIL = 1
    MOVE = 2
    ADD = 3
    SUBTRACT = 4
    MULTIPLY = 5
    DIVIDE = 6
    MODULO = 7
    AND = 8
    OR = 9
    XOR = 10
    SHIFT_LEFT = 11
    SHIFT_RIGHT = 12
    MIN = 13
    MAX = 14
    ABS = 15
    SQRT = 16
    JUMP = 17
    JUMP_IF_EQUAL = 18
    JUMP_IF_NOT_EQUAL = 19
    JUMP_IF_LESS = 20
    JUMP_IF_NOT_LESS = 21
    TICK = 22
    SEAT = 23
    INPUT = 24
    OPTION = 25
    COUNT = 26
    FIND = 27
    LOAD = 28
    STORE = 29
    MARK_JUMP = 30
    PICK = 31
    SEARCH = 32


class Operand(Enum):
    """What one of an instruction's three operands refers to."""

    UNUSED = auto()
    READ = auto()
    """Any register."""
    WRITE = auto()
    """A register that is not one of the constants."""
    TARGET = auto()
    """An instruction."""
    TABLE = auto()
    COLUMN = auto()
    INPUT = auto()
    OPTION = auto()
    ARRAY = auto()


_UNUSED, _READ, _WRITE = Operand.UNUSED, Operand.READ, Operand.WRITE
_UNARY = (_WRITE, _READ, _UNUSED)
_BINARY = (_WRITE, _READ, _READ)
_BRANCH = (Operand.TARGET, _READ, _READ)

OPERANDS: dict[Op, tuple[Operand, Operand, Operand]] = {
    Op.STOP: (_UNUSED, _UNUSED, _UNUSED),
    Op.FAIL: (_UNUSED, _UNUSED, _UNUSED),
    Op.MOVE: _UNARY,
    Op.ADD: _BINARY,
    Op.SUBTRACT: _BINARY,
    Op.MULTIPLY: _BINARY,
    Op.DIVIDE: _BINARY,
    Op.MODULO: _BINARY,
    Op.AND: _BINARY,
    Op.OR: _BINARY,
    Op.XOR: _BINARY,
    Op.SHIFT_LEFT: _BINARY,
    Op.SHIFT_RIGHT: _BINARY,
    Op.MIN: _BINARY,
    Op.MAX: _BINARY,
    Op.ABS: _UNARY,
    Op.SQRT: _UNARY,
    Op.JUMP: (Operand.TARGET, _UNUSED, _UNUSED),
    Op.JUMP_IF_EQUAL: _BRANCH,
    Op.JUMP_IF_NOT_EQUAL: _BRANCH,
    Op.JUMP_IF_LESS: _BRANCH,
    Op.JUMP_IF_NOT_LESS: _BRANCH,
    Op.TICK: (_WRITE, _UNUSED, _UNUSED),
    Op.SEAT: (_WRITE, _UNUSED, _UNUSED),
    Op.INPUT: (_WRITE, _UNUSED, Operand.INPUT),
    Op.OPTION: (_WRITE, _UNUSED, Operand.OPTION),
    Op.COUNT: (_WRITE, _UNUSED, Operand.TABLE),
    Op.FIND: (_WRITE, _READ, Operand.TABLE),
    Op.LOAD: (_WRITE, _READ, Operand.COLUMN),
    Op.STORE: (_READ, _READ, Operand.COLUMN),
    Op.MARK_JUMP: (_UNUSED, _READ, Operand.TABLE),
    Op.PICK: (_WRITE, _READ, Operand.ARRAY),
    Op.SEARCH: (_WRITE, _READ, Operand.ARRAY),
}


class Fault(StrEnum):
    """Why a program was refused as it loaded (the first two), or stopped as it ran."""

    VERSION = "version"
    DAMAGED = "damaged"
    RAISED = "raised"
    OVERFLOW = "overflow"
    DIVISION = "division"
    NEGATIVE = "negative"
    MISSING = "missing"
    INEXACT = "inexact"
    ENDLESS = "endless"


EXPLANATIONS = {
    Fault.RAISED: "it raised an exception",
    Fault.OVERFLOW: "a result does not fit in 64 bits",
    Fault.DIVISION: "it divided by zero",
    Fault.NEGATIVE: "it shifted by a negative count, or took the root of a negative number",
    Fault.MISSING: "it used a row or an item that is not there",
    Fault.INEXACT: "a column, an input or an option does not fit in 53 bits",
    Fault.ENDLESS: f"it ran over {MAX_STEPS:,} instructions in one tick",
}


class ProgramError(Exception):
    """A program that was refused or stopped. `place` is its file and line, where that is known."""

    def __init__(self, fault: Fault, reason: str, place: str = "") -> None:
        super().__init__(f"{place}: {reason}" if place else reason)
        self.fault = fault
        self.reason = reason
        self.place = place

    @property
    def is_final(self) -> bool:
        """Whether prediction is given up. Any other fault costs only the tick that met it."""
        return self.fault in (Fault.VERSION, Fault.DAMAGED, Fault.ENDLESS)
