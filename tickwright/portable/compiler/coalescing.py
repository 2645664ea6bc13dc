"""Gives the two sides of a move one register wherever it is safe, so that the move can go."""

from collections.abc import Sequence

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler.instructions import Instruction
from tickwright.portable.compiler.values import Register


def coalesce(instructions: Sequence[Instruction]) -> None:
    """Rename registers in place. A move that is no longer needed is left as one to itself."""
    written = {each.a for each in instructions if each.writes}
    moves = [each for each in instructions if each.op is Op.MOVE and each.b in written]
    candidates = sorted({register for move in moves for register in (move.a, move.b)})
    # A set of these registers is an integer, with a bit for each.
    bits = {register: 1 << place for place, register in enumerate(candidates)}
    clashes = dict.fromkeys(candidates, 0)
    for instruction, live in zip(instructions, _live_after(instructions, bits), strict=True):
        if instruction.writes and instruction.a in bits:
            same = bits.get(instruction.b, 0) if instruction.op is Op.MOVE else 0
            clashes[instruction.a] |= live & ~same

    renamed: dict[Register, Register] = {}

    def name_of(register: Register) -> Register:
        while register in renamed:
            register = renamed[register]
        return register

    for move in reversed(moves):  # A loop's own moves come after those that lead into it.
        target, source = name_of(move.a), name_of(move.b)
        if target != source and not clashes[target] & bits[source] | clashes[source] & bits[target]:
            renamed[source] = target
            bits[target] |= bits[source]
            clashes[target] |= clashes[source]
    names = {register: name_of(register) for register in renamed}
    for instruction in instructions:
        instruction.rename(names)


def _live_after(instructions: Sequence[Instruction], bits: dict[Register, int]) -> list[int]:
    """For each instruction, the registers whose values may still be read after it."""
    places = {instruction: place for place, instruction in enumerate(instructions)}
    facts = []
    for place, instruction in enumerate(instructions):
        read = 0
        for register in instruction.registers_read():
            read |= bits.get(register, 0)
        kept = ~bits.get(instruction.a, 0) if instruction.writes else -1
        # The place past the end stands for no successor, since nothing is live there.
        following = len(instructions) if instruction.ends_path else place + 1
        target = places[instruction.a] if instruction.is_jump else following
        facts.append((place, read, kept, following, target))
    before = [0] * (len(instructions) + 1)
    earlier = None
    while before != earlier:
        earlier = before.copy()
        for place, read, kept, following, target in reversed(facts):
            before[place] = (before[following] | before[target]) & kept | read
    return [before[following] | before[target] for *_, following, target in facts]
