"""Finds instructions that work out again what a register still holds, by local value numbering."""

from collections.abc import Hashable, Sequence

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler.instructions import Instruction
from tickwright.portable.compiler.values import Register


def reuse_results(instructions: Sequence[Instruction]) -> None:
    """Turn each repeat into a move, within every run of code that no jump enters."""
    targets = {each.a for each in instructions if each.is_jump}
    writers: dict[Hashable, Hashable] = {}
    """What last changed each register and each column. It stands for the value."""
    results: dict[Hashable, tuple[Register, Hashable]] = {}

    def value_of(operand: Hashable) -> Hashable:
        return writers.get(operand, operand)

    for each in instructions:
        if each in targets:
            writers.clear()
            results.clear()
        if each.op is Op.STORE:
            writers[each.c] = each
            results[Op.LOAD, value_of(each.b), each] = (each.a, value_of(each.a))
        elif each.op is Op.MOVE:
            writers[each.a] = value_of(each.b)
        elif each.writes:
            key = (each.op, value_of(each.b), value_of(each.c))
            holder, value = results.get(key, (each.a, each))
            if value_of(holder) == value:
                each.op, each.b, each.c = Op.MOVE, holder, None
                writers[each.a] = value
            else:
                results[key] = (each.a, each)
                writers[each.a] = each
