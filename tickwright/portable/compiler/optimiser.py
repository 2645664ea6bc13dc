"""Lays collected instructions out in their final order, without the waste that inlining leaves."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler.coalescing import coalesce
from tickwright.portable.compiler.instructions import Code, Instruction
from tickwright.portable.compiler.repeats import reuse_results
from tickwright.portable.compiler.values import Register
from tickwright.portable.interpreter import BRANCHES

_OPPOSITES = {
    Op.JUMP_IF_EQUAL: Op.JUMP_IF_NOT_EQUAL,
    Op.JUMP_IF_NOT_EQUAL: Op.JUMP_IF_EQUAL,
    Op.JUMP_IF_LESS: Op.JUMP_IF_NOT_LESS,
    Op.JUMP_IF_NOT_LESS: Op.JUMP_IF_LESS,
}
_LOOK_AHEAD = 12

_Following = dict[Instruction, Instruction]


def laid_out(code: Code) -> list[Instruction]:
    """The instructions, with each jump's moves among them and its target an instruction."""
    instructions = _only_working(code.entries)
    following = dict(pairwise(instructions))
    constants = {register: value for value, register in code.constants.items()}
    for jump in instructions:
        if jump.moves_if_taken:
            _skip_decided_branches(jump, following, constants)
    instructions = _reachable(instructions, following)
    _drop_unread_moves(instructions)
    instructions = _without_needless_jumps(_with_moves_in_line(instructions))
    reuse_results(instructions)
    coalesce(instructions)
    return _without_needless_jumps(_only_working(instructions))


def _only_working(entries: Sequence[object]) -> list[Instruction]:
    """Leave out labels and moves that do nothing. A jump to one goes to whatever follows it."""
    kept: list[Instruction] = []
    targets = {}
    for entry in reversed(entries):
        if isinstance(entry, Instruction) and not (entry.op is Op.MOVE and entry.a == entry.b):
            kept.append(entry)
        targets[entry] = kept[-1]
    for jump in kept:
        if jump.is_jump:
            jump.a = targets[jump.a]
    return kept[::-1]


def _skip_decided_branches(
    jump: Instruction, following: _Following, constants: dict[Register, int]
) -> None:
    """A function that returns True jumps to a test of that. Go straight to where the test leads."""
    known: dict[Register, int | None] = {}
    moves: list[Instruction] = []

    def value_in(register: Register) -> int | None:
        return known.get(register, constants.get(register))

    reached = jump
    for _ in range(_LOOK_AHEAD):
        for move in reached.moves_if_taken:
            known[move.a] = value_in(move.b) if move.op is Op.MOVE else None
        moves += reached.moves_if_taken
        reached = reached.a
        if reached.op in _OPPOSITES:
            first, second = value_in(reached.b), value_in(reached.c)
            if first is None or second is None:
                return
            if not BRANCHES[reached.op](first, second):
                reached = following[reached]
            if reached is jump:
                return
            # Every branch is followed by a jump, so either way there is one to take over.
            jump.moves_if_taken = [each.copy() for each in (*moves, *reached.moves_if_taken)]
            jump.a = reached.a
        elif reached.op is not Op.JUMP or reached is jump:
            return


def _reachable(instructions: list[Instruction], following: _Following) -> list[Instruction]:
    found = set()
    waiting = [instructions[0]]
    while waiting:
        instruction = waiting.pop()
        if instruction not in found:
            found.add(instruction)
            if instruction.is_jump:
                waiting.append(instruction.a)
            if not instruction.ends_path:
                waiting.append(following[instruction])
    return [each for each in instructions if each in found]


def _drop_unread_moves(instructions: list[Instruction]) -> None:
    """Paths bring every variable to where they meet, but many are never used again."""
    sources: dict[Register, list[Register]] = {}
    for instruction in instructions:
        for move in instruction.moves_if_taken:
            sources.setdefault(move.a, []).append(move.b)
    waiting = [register for each in instructions for register in each.registers_read()]
    needed = set()
    while waiting:
        register = waiting.pop()
        needed.add(register)
        waiting += sources.pop(register, ())
    for instruction in instructions:
        if instruction.moves_if_taken:
            instruction.moves_if_taken = [
                move for move in instruction.moves_if_taken if move.a in needed
            ]


def _with_moves_in_line(instructions: list[Instruction]) -> list[Instruction]:
    result: list[Instruction] = []
    starts: _Following = {}
    for place, instruction in enumerate(instructions):
        moves = instruction.moves_if_taken
        if not moves:
            result.append(instruction)
        elif instruction.op is Op.JUMP:
            starts[instruction] = moves[0]
            result += [*moves, instruction]
        else:
            result += [instruction, *moves, Instruction(instruction.place, Op.JUMP, instruction.a)]
            instruction.op = _OPPOSITES[instruction.op]
            instruction.a = instructions[place + 1]
    for jump in result:
        if jump.is_jump:
            jump.a = starts.get(jump.a, jump.a)
    return result


def _without_needless_jumps(instructions: list[Instruction]) -> list[Instruction]:
    """Remove jumps to jumps, jumps to the next instruction, and branches over a jump."""
    jumps = [each for each in instructions if each.is_jump]
    for jump in jumps:
        for _ in range(_LOOK_AHEAD):
            if jump.a.op is not Op.JUMP:
                break
            jump.a = jump.a.a
    arrivals = Counter(jump.a for jump in jumps)
    kept = instructions[:1]
    for instruction in instructions[1:]:
        last = kept[-1]
        if last.ends_path and instruction not in arrivals:
            continue
        if last.op is Op.JUMP and last not in arrivals:
            if last.a is instruction:
                kept.pop()
            elif len(kept) > 1 and kept[-2].op in _OPPOSITES and kept[-2].a is instruction:
                kept.pop()
                kept[-1].op = _OPPOSITES[kept[-1].op]
                kept[-1].a = last.a
        kept.append(instruction)
    return kept
