"""Turns collected instructions into a `wire.Program`, with a number for each register and name."""

from pathlib import PurePath
from typing import Any

from tickwright.portable import bytecode
from tickwright.portable.bytecode import OPERANDS, Operand
from tickwright.portable.compiler.instructions import Code, Instruction
from tickwright.portable.compiler.optimiser import laid_out
from tickwright.portable.compiler.values import NotPortable
from tickwright.protocol import wire


def assemble(code: Code) -> wire.Program:
    """Lay out and encode a program. Raises NotPortable if it is too large for an interpreter."""
    program = _encode(laid_out(code), code)
    count = len(program.code) // bytecode.WORDS_PER_INSTRUCTION
    for size, most, what in (
        (count, bytecode.MAX_INSTRUCTIONS, "instructions"),
        (program.registers, bytecode.MAX_REGISTERS, "registers"),
        (len(program.arrays), bytecode.MAX_NAMES, "look-up tables"),
        (len(program.columns), bytecode.MAX_NAMES, "columns"),
        (program.ByteSize(), bytecode.MAX_PROGRAM_BYTES, "bytes"),
    ):
        if size > most:
            raise NotPortable(f"the predictors take {size:,} {what}, and the most is {most:,}")
    return program


def _encode(instructions: list[Instruction], code: Code) -> wire.Program:
    read = {register for each in instructions for register in each.registers_read()}
    constants = {value: register for value, register in code.constants.items() if register in read}
    numbers: dict[Operand, dict[Any, int]] = {kind: {} for kind in Operand}
    registers = {register: number for number, register in enumerate(constants.values())}
    numbers[Operand.READ] = numbers[Operand.WRITE] = registers
    numbers[Operand.TARGET] = {each: number for number, each in enumerate(instructions)}
    words = []
    for each in instructions:
        words.append(int(each.op))
        for kind, operand in zip(OPERANDS[each.op], (each.a, each.b, each.c), strict=True):
            words.append(_number_in(numbers[kind], operand))
    tables = numbers[Operand.TABLE]
    columns = [
        wire.ProgramColumn(table=_number_in(tables, table), name=name, scratch=scratch)
        for table, name, scratch in numbers[Operand.COLUMN]
    ]
    files, lines = _line_table(instructions)
    return wire.Program(
        version=bytecode.VERSION,
        code=words,
        registers=len(registers),
        constants=list(constants),
        arrays=[wire.ProgramArray(values=values) for values in numbers[Operand.ARRAY]],
        tables=list(tables),
        columns=columns,
        inputs=list(numbers[Operand.INPUT]),
        options=[wire.ProgramOption(**each._asdict()) for each in numbers[Operand.OPTION]],
        files=files,
        lines=lines,
    )


def _number_in(numbers: dict[Any, int], key: Any) -> int:
    return numbers.setdefault(key, len(numbers))


def _line_table(instructions: list[Instruction]) -> tuple[list[str], list[int]]:
    """Players are sent this, so a file has its name but not the server's path to it."""
    files: dict[str, int] = {}
    lines = []
    place = None
    for number, instruction in enumerate(instructions):
        if instruction.place != place:
            place = instruction.place
            lines += [number, _number_in(files, place.file), place.line]
    return [PurePath(file).name for file in files], lines
