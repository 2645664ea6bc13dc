"""Reads a program, and checks all that an interpreter relies on. Nothing in it is trusted."""

from itertools import pairwise

from google.protobuf.message import DecodeError

from tickwright.portable import bytecode
from tickwright.portable.bytecode import OPERANDS, Fault, Op, Operand, ProgramError
from tickwright.protocol import wire


def need(holds: object, otherwise: str) -> None:
    """Refuse a program as damaged unless something holds."""
    if not holds:
        raise ProgramError(Fault.DAMAGED, f"the program is damaged: {otherwise}")


def read_program(data: bytes) -> wire.Program:
    """Parse and check a program. Raises ProgramError if it is damaged or of another version."""
    need(len(data) <= bytecode.MAX_PROGRAM_BYTES, "it is too large")
    program = wire.Program()
    try:
        program.ParseFromString(data)
    except DecodeError:
        need(False, "it cannot be decoded")
    if program.version != bytecode.VERSION:
        reason = f"the program is of version {program.version}, not {bytecode.VERSION}"
        raise ProgramError(Fault.VERSION, reason)
    count, spare = divmod(len(program.code), bytecode.WORDS_PER_INSTRUCTION)
    need(1 <= count <= bytecode.MAX_INSTRUCTIONS and not spare, "its code has a bad length")
    need(
        len(program.constants) <= program.registers <= bytecode.MAX_REGISTERS,
        "it has a bad number of registers",
    )
    for each in (program.arrays, program.tables, program.columns, program.inputs, program.options):
        need(len(each) <= bytecode.MAX_NAMES, "one of its lists is too long")
    for column in program.columns:
        need(column.table < len(program.tables), "a column has no table")
    names = {(program.tables[column.table], column.name) for column in program.columns}
    need(len(names) == len(program.columns), "a column is listed twice")
    _check_code(program)
    return program


def instructions_of(program: wire.Program) -> list[tuple[int, int, int, int]]:
    """Each instruction's opcode and its three operands."""
    words = iter(program.code)
    return list(zip(words, words, words, words, strict=True))


def place_of(program: wire.Program, instruction: int) -> str:
    """The file and line that an instruction came from, or "" if the program does not say."""
    words = iter(program.lines)
    place = ""
    for first, file, line in zip(words, words, words, strict=False):
        if first <= instruction and file < len(program.files):
            place = f"{program.files[file]}, line {line}"
    return place


def _check_code(program: wire.Program) -> None:
    instructions = instructions_of(program)
    allowed = {
        Operand.UNUSED: range(1),
        Operand.READ: range(program.registers),
        Operand.WRITE: range(len(program.constants), program.registers),
        Operand.TARGET: range(len(instructions)),
        Operand.TABLE: range(len(program.tables)),
        Operand.COLUMN: range(len(program.columns)),
        Operand.INPUT: range(len(program.inputs)),
        Operand.OPTION: range(len(program.options)),
        Operand.ARRAY: range(len(program.arrays)),
    }
    ascending = [all(a < b for a, b in pairwise(each.values)) for each in program.arrays]
    for number, (op, *operands) in enumerate(instructions):
        need(op in OPERANDS, f"instruction {number} has no such opcode")
        for kind, operand in zip(OPERANDS[Op(op)], operands, strict=True):
            need(operand in allowed[kind], f"instruction {number} has a bad operand")
        if op == Op.STORE:
            need(program.columns[operands[2]].name != "id", f"instruction {number} writes an id")
        if op == Op.SEARCH:
            need(ascending[operands[2]], f"instruction {number} searches an unsorted array")
    need(instructions[-1][0] in (Op.STOP, Op.FAIL, Op.JUMP), "its code runs past its end")
