"""Writes proto/golden_programs.json. Run `python -m tests.portable.vectors`.

No interpreter has a part in what is expected: it is written here, or is Python's own arithmetic.
"""

import copy
import json
import math
import operator
from itertools import product

from tests.support.processes import ROOT
from tickwright.portable import bytecode
from tickwright.portable.bytecode import OPERANDS, Op, Operand
from tickwright.protocol import wire

GOLDEN = ROOT / "proto" / "golden_programs.json"
MAX, MIN, SAFE = (1 << 63) - 1, -(1 << 63), (1 << 53) - 1

SCHEMA = wire.Schema(
    tables=[
        wire.TableSchema(name="ball", limit=8, columns=[{"name": "x"}, {"name": "y"}]),
        wire.TableSchema(name="empty", limit=8, columns=[{"name": "x"}]),
    ],
    input=[{"name": "kick", "low": -9, "high": 9}, {"name": "huge", "high": 1 << 60}],
)
GIVEN = {
    "tick": 41,
    "seat": 2,
    "options": {"gravity": -7, "mode": "fast", "huge": 1 << 53},
    "input": {"kick": -3, "huge": 1 << 53},
    "tables": {
        "ball": [
            {"id": 3, "x": 10, "y": -20},
            {"id": 8, "x": SAFE, "y": -SAFE},
            {"id": 9, "x": 1 << 53, "y": 0},
        ],
        "empty": [],
    },
}
NAMES = {
    "tables": ["ball", "empty"],
    "columns": [
        {"table": 0, "name": "y"},
        {"table": 0, "name": "x"},
        {"table": 0, "name": "id"},
        {"table": 0, "name": "spin", "scratch": True},
        {"table": 1, "name": "x"},
    ],
    "inputs": ["huge", "kick"],
    "options": [
        {"name": "mode", "choices": ["slow", "fast"]},
        {"name": "gravity"},
        {"name": "huge"},
    ],
    "arrays": [{"values": [MIN, -5, 0, 7, SAFE + 2, MAX]}, {"values": [4, 4]}, {}],
}
BALL, EMPTY = range(2)
Y, X, ID, SPIN, EMPTY_X = range(5)
SORTED, UNSORTED, NO_ITEMS = range(3)

EDGES = (0, 1, -1, 7, -3, 1 << 31, 94_906_267, SAFE, -SAFE - 1, SAFE + 2, MAX, MIN)
COUNTS = (0, 1, 31, 32, 53, 62, 63, 64, 1000, MAX)
ROOTS = (0, 1, 3, 4, (1 << 52) - 1, 67_108_865**2 - 1, 94_906_265**2 - 1, 3_037_000_499**2 - 1, MAX)
ARITHMETIC = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.floordiv,
    Op.MODULO: operator.mod,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.MIN: min,
    Op.MAX: max,
    Op.SHIFT_LEFT: lambda value, count: value << min(count, 99),
    Op.SHIFT_RIGHT: operator.rshift,
}
BRANCHES = {
    Op.JUMP_IF_EQUAL: operator.eq,
    Op.JUMP_IF_NOT_EQUAL: operator.ne,
    Op.JUMP_IF_LESS: operator.lt,
    Op.JUMP_IF_NOT_LESS: operator.ge,
}


def assemble(*instructions, stop=True, **changes):
    """A register is a number, for that constant, or else a name. A target is relative."""
    rows = [(*each, 0, 0, 0)[:4] for each in (*instructions, *[(Op.STOP,)] * stop)]
    registers = [
        operand
        for op, *operands in rows
        for kind, operand in zip(OPERANDS[op], operands, strict=True)
        if kind in (Operand.READ, Operand.WRITE)
    ]
    constants = [each for each in dict.fromkeys(registers) if isinstance(each, int)]
    order = constants + [each for each in dict.fromkeys(registers) if isinstance(each, str)]
    code = []
    for number, (op, *operands) in enumerate(rows):
        code.append(op)
        for kind, operand in zip(OPERANDS[op], operands, strict=True):
            is_register = kind in (Operand.READ, Operand.WRITE)
            offset = number if kind is Operand.TARGET else 0
            code.append(order.index(operand) if is_register else operand + offset)
    is_named = any(OPERANDS[op][2] not in (Operand.READ, Operand.UNUSED) for op, *_ in rows)
    fields = {"version": 1, "code": code, "constants": constants, "registers": len(order)}
    return wire.Program(**fields | (NAMES if is_named else {}) | changes).SerializeToString()


def runs(name, program, results, *, changed=(), jumped=(), steps=1):
    """`results` are the registers after the constants, in the order of their first use."""
    tables = copy.deepcopy(GIVEN["tables"])
    for position, column, value in changed:
        tables["ball"][position][column] = value
    vector = {"name": name, "program": program.hex(), "steps": steps}
    vector["registers"] = " ".join(map(str, results))
    return vector | ({"tables": tables} if changed else {}) | {"jumped": list(jumped)}


def stops(name, program, fault, place=""):
    return {"name": name, "program": program.hex(), "stopped": fault, "place": place}


def refused(name, program, fault="damaged"):
    return {"name": name, "program": program.hex(), "refused": fault}


def table_of(op, cases):
    """One instruction for each (operands, result)."""
    program = assemble(*((op, f"r{at}", *operands) for at, (operands, _) in enumerate(cases)))
    return runs(op.name, program, [result for _, result in cases])


def arithmetic():
    for op, function in ARITHMETIC.items():
        pairs = product(EDGES, COUNTS if "SHIFT" in op.name else EDGES)
        pairs = [pair for pair in pairs if pair[1] or op not in (Op.DIVIDE, Op.MODULO)]
        cases = [(pair, function(*pair)) for pair in pairs]
        yield table_of(op, [case for case in cases if MIN <= case[1] <= MAX])
    yield table_of(Op.MOVE, [((each,), each) for each in EDGES])
    yield table_of(Op.ABS, [((each,), abs(each)) for each in EDGES if each != MIN])
    yield table_of(Op.SQRT, [((each,), math.isqrt(each)) for each in ROOTS])
    for fault, op, *operands in [
        ("overflow", Op.ADD, MAX, 1),
        ("overflow", Op.ADD, MIN, -1),
        ("overflow", Op.SUBTRACT, MIN, 1),
        ("overflow", Op.SUBTRACT, 0, MIN),
        ("overflow", Op.MULTIPLY, 1 << 32, 1 << 31),
        ("overflow", Op.MULTIPLY, 1 << 32, 1 << 32),
        ("overflow", Op.MULTIPLY, -1, MIN),
        ("overflow", Op.MULTIPLY, MIN, -1),
        ("overflow", Op.DIVIDE, MIN, -1),
        ("overflow", Op.ABS, MIN),
        ("overflow", Op.SHIFT_LEFT, 1, 63),
        ("overflow", Op.SHIFT_LEFT, -1, 64),
        ("overflow", Op.SHIFT_LEFT, 5, 62),
        ("overflow", Op.SHIFT_LEFT, 1, MAX),
        ("division", Op.DIVIDE, 1, 0),
        ("division", Op.DIVIDE, 0, 0),
        ("division", Op.MODULO, MAX, 0),
        ("negative", Op.SHIFT_LEFT, 0, -1),
        ("negative", Op.SHIFT_RIGHT, 1, MIN),
        ("negative", Op.SQRT, -1),
        ("negative", Op.SQRT, MIN),
    ]:
        yield stops(f"{op.name} of {operands}", assemble((op, "r", *operands)), fault)


def counting(passes, *first):
    return assemble(*first, (Op.ADD, "n", "n", 1), (Op.JUMP_IF_LESS, -1, "n", passes))


def control():
    pairs = list(product((0, -1, SAFE + 1, SAFE + 2, MAX, MIN), repeat=2))
    for op, holds in BRANCHES.items():
        tests = [((op, 2, *pair), (Op.MOVE, f"r{at}", 1)) for at, pair in enumerate(pairs)]
        program = assemble(*(each for test in tests for each in test))
        yield runs(op.name, program, [int(not holds(*pair)) for pair in pairs])
    yield runs("STOP", assemble((Op.STOP,), (Op.FAIL,)), [])
    yield runs("JUMP", assemble((Op.JUMP, 2), (Op.STOP,), (Op.JUMP, -1), stop=False), [])
    yield runs("registers begin each step at 0", assemble((Op.ADD, "n", "n", 5)), [5], steps=2)
    yield stops("FAIL", assemble((Op.FAIL,)), "raised")
    lines = {"files": ["a.py", "b.py"], "lines": [0, 0, 7, 1, 1, 12, 2, 0, 30]}
    failing = assemble((Op.MOVE, "r", 1), (Op.FAIL,), **lines)
    yield stops("a fault has its file and line", failing, "raised", "b.py, line 12")
    yield stops("bad lines are ignored", assemble((Op.FAIL,), lines=[0, 5, 1, 0]), "raised")
    yield stops("a jump to itself", assemble((Op.JUMP, 0)), "endless")
    most = bytecode.MAX_STEPS // 2
    yield runs("the most instructions", counting(most - 1, (Op.MOVE, "n", 0)), [most - 1])
    yield stops("one instruction more", counting(most), "endless")


def state():
    yield runs("TICK and SEAT", assemble((Op.TICK, "t"), (Op.SEAT, "s")), [41, 2])
    yield runs("INPUT", assemble((Op.INPUT, "r", 0, 1)), [-3])
    yield runs("OPTION", assemble((Op.OPTION, "a", 0, 0), (Op.OPTION, "b", 0, 1)), [1, -7])
    yield table_of(Op.COUNT, [((0, BALL), 3), ((0, EMPTY), 0)])
    ids = {3: 1, 8: 2, 9: 3, 0: 0, 4: 0, 10: 0, -1: 0, (1 << 32) + 3: 0, MAX: 0}
    yield table_of(Op.FIND, [*(((it, BALL), ids[it]) for it in ids), ((3, EMPTY), 0)])
    cells = {(1, X): 10, (1, Y): -20, (3, ID): 9, (2, X): SAFE, (2, Y): -SAFE, (1, SPIN): 0}
    yield table_of(Op.LOAD, list(cells.items()))
    values = NAMES["arrays"][SORTED]["values"]
    yield table_of(Op.PICK, [((at, SORTED), value) for at, value in enumerate(values)])
    keys = {**{value: at + 1 for at, value in enumerate(values)}, 1: 0, SAFE + 1: 0, MAX - 1: 0}
    yield table_of(Op.SEARCH, [*(((it, SORTED), keys[it]) for it in keys), ((0, NO_ITEMS), 0)])

    storing = assemble((Op.STORE, 5, 1, X), (Op.STORE, -SAFE, 3, Y), (Op.LOAD, "r", 1, X))
    yield runs("STORE", storing, [5], changed=[(0, "x", 5), (2, "y", -SAFE)])
    zero = assemble((Op.MULTIPLY, "r", 0, -1), (Op.STORE, "r", 1, X))
    yield runs("zero has no sign", zero, [0], changed=[(0, "x", 0)])

    def adding(column):
        return (Op.LOAD, "a", 1, column), (Op.ADD, "b", "a", 4), (Op.STORE, "b", 1, column)

    yield runs("a column lasts", assemble(*adding(X)), [14, 18], changed=[(0, "x", 18)], steps=2)
    scratch = assemble(*adding(SPIN), (Op.LOAD, "c", 1, SPIN), (Op.LOAD, "d", 2, SPIN))
    yield runs("scratch lasts for one step", scratch, [0, 4, 4, 0], steps=2)
    yield runs("MARK_JUMP", assemble((Op.MARK_JUMP, 0, 2, BALL)), [], jumped=[8])
    undone = [*adding(X), *adding(X), (Op.STORE, 1, 2, Y), (Op.MARK_JUMP, 0, 1, BALL)]
    yield stops("a fault undoes the step", assemble(*undone, (Op.FAIL,)), "raised")

    for number in (0, -1, 4, (1 << 32) + 1, MAX):
        yield stops(f"LOAD of row {number}", assemble((Op.LOAD, "r", number, X)), "missing")
        yield stops(f"STORE in row {number}", assemble((Op.STORE, 1, number, X)), "missing")
    for index in (-1, 6, 1 << 32, MIN):
        yield stops(f"PICK of item {index}", assemble((Op.PICK, "r", index, SORTED)), "missing")
    for name, fault, instruction in [
        ("LOAD from an empty table", "missing", (Op.LOAD, "r", 1, EMPTY_X)),
        ("LOAD of scratch in no row", "missing", (Op.LOAD, "r", 4, SPIN)),
        ("MARK_JUMP of no row", "missing", (Op.MARK_JUMP, 0, 0, BALL)),
        ("STORE of too much in no row", "missing", (Op.STORE, MAX, 0, X)),
        ("LOAD of 2**53", "inexact", (Op.LOAD, "r", 3, X)),
        ("STORE of -2**53", "inexact", (Op.STORE, -SAFE - 1, 1, X)),
        ("STORE of 2**53 in scratch", "inexact", (Op.STORE, SAFE + 1, 1, SPIN)),
        ("INPUT of 2**53", "inexact", (Op.INPUT, "r", 0, 0)),
        ("OPTION of 2**53", "inexact", (Op.OPTION, "r", 0, 2)),
    ]:
        yield stops(name, assemble(instruction), fault)


def malformed():
    yield refused("a later version", assemble(version=2, code=[99]), "version")
    yield refused("no version", assemble(version=0), "version")
    yield refused("cut short", assemble((Op.MOVE, "r", 300))[:-1])
    yield refused("not a message", b"\xff\xff\xff")
    stop, ball = [0, 0, 0, 0], {"tables": ["ball"]}
    for name, changes in {
        "no code": {"code": []},
        "part of an instruction": {"code": [*stop, 0]},
        "an unknown opcode": {"code": [len(Op), 0, 0, 0, *stop]},
        "an opcode of 2**16": {"code": [1 << 16, 0, 0, 0, *stop]},
        "an unused operand that is not 0": {"code": [0, 0, 0, 1]},
        "a read of no register": {"code": [Op.MOVE, 0, 1, 0, *stop], "registers": 1},
        "a write to no register": {"code": [Op.MOVE, 1 << 16, 0, 0, *stop], "registers": 1},
        "too many registers": {"registers": bytecode.MAX_REGISTERS + 1},
        "more constants than registers": {"constants": [1]},
        "too many arrays": {"arrays": [{}] * (bytecode.MAX_NAMES + 1)},
        "a column with no table": {"columns": [{"name": "x"}]},
        "a column twice": ball | {"columns": [{"name": "x"}, {"name": "x", "scratch": True}]},
        "an unknown table": {"tables": ["constructor"]},
        "an unknown column": ball | {"columns": [{"name": "__proto__"}]},
        "an unknown input": {"inputs": ["seat"]},
        "an unknown option": {"options": [{"name": "wind"}]},
        "a choice as a number": {"options": [{"name": "mode"}]},
        "a number as a choice": {"options": [{"name": "gravity", "choices": ["-7"]}]},
        "an unknown choice": {"options": [{"name": "mode", "choices": ["slow"]}]},
    }.items():
        yield refused(name, assemble(**changes))
    for name, instruction in {
        "a write to a constant": (Op.MOVE, 1, 2),
        "a jump past the end": (Op.JUMP, 2),
        "a branch past the end": (Op.JUMP_IF_LESS, 2, 0, 0),
        "no such table": (Op.COUNT, "r", 0, 2),
        "no such column": (Op.LOAD, "r", 1, 5),
        "no such input": (Op.INPUT, "r", 0, 2),
        "no such option": (Op.OPTION, "r", 0, 3),
        "no such array": (Op.PICK, "r", 0, 3),
        "a write to an id": (Op.STORE, 1, 1, ID),
        "a search of an unsorted array": (Op.SEARCH, "r", 4, UNSORTED),
    }.items():
        yield refused(name, assemble(instruction))
    yield refused("code that runs past its end", assemble((Op.JUMP_IF_EQUAL, 0, 0, 1), stop=False))


def golden_text():
    given = {"schema": SCHEMA.SerializeToString().hex(), **GIVEN}
    vectors = [*arithmetic(), *control(), *state(), *malformed()]
    lines = ",\n".join(f"  {json.dumps(each)}" for each in vectors)
    return f'{{\n "given": {json.dumps(given)},\n "vectors": [\n{lines}\n ]\n}}\n'


if __name__ == "__main__":
    GOLDEN.write_text(golden_text())
