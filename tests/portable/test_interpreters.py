"""Both interpreters pass the golden programs, and agree on damaged ones."""

import json
import shutil
from random import Random

import pytest

from tests.portable import bench, vectors
from tickwright.portable import bytecode
from tickwright.portable.bytecode import Op, ProgramError
from tickwright.portable.interpreter import Interpreter
from tickwright.protocol import wire
from tickwright.sync.replica import Replica
from tickwright.sync.schema import WireSchema

GOLDEN = json.loads(vectors.GOLDEN.read_text())
GIVEN = GOLDEN["given"]
SCHEMA = WireSchema.from_message(wire.Schema.FromString(bytes.fromhex(GIVEN["schema"])))
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


def in_python(vector):
    view = Replica(SCHEMA, GIVEN["options"])
    view.shown_tick = GIVEN["tick"]
    view["ball"].load([list(row.values()) for row in GIVEN["tables"]["ball"]])
    try:
        interpreter = Interpreter(bytes.fromhex(vector["program"]), view, SCHEMA.input)
    except ProgramError as error:
        return {"refused": error.fault}
    steps = vector.get("steps", 1)
    try:
        for _ in range(steps):
            interpreter.step(view, GIVEN["seat"], SCHEMA.input(**GIVEN["input"]))
        registers = interpreter.registers[len(interpreter.program.constants) :]
        outcome = {"steps": steps, "registers": " ".join(map(str, registers)), "jumped": []}
    except ProgramError as error:
        outcome = {"stopped": error.fault, "place": error.place}
    if jumped := view.take_jumped_ids():
        outcome["jumped"] = sorted(jumped)
    tables = {"ball": [{"id": row.id, **row._asdict()} for row in view["ball"]], "empty": []}
    return outcome if tables == GIVEN["tables"] else outcome | {"tables": tables}


def in_node(programs):
    return bench.under_node("run_vectors.js", {"given": GIVEN, "vectors": programs})


def assert_golden(outcomes):
    for vector, outcome in zip(GOLDEN["vectors"], outcomes, strict=True):
        assert {"name": vector["name"], "program": vector["program"], **outcome} == vector


def test_the_golden_programs_are_current_and_run_every_opcode():
    assert vectors.GOLDEN.read_text() == vectors.golden_text()
    running = [bytes.fromhex(it["program"]) for it in GOLDEN["vectors"] if "refused" not in it]
    assert {op for each in running for op in wire.Program.FromString(each).code[::4]} == set(Op)
    faults = {each.get("stopped") or each.get("refused") for each in GOLDEN["vectors"]}
    assert faults == {None, *bytecode.Fault}


def test_python_passes_the_golden_programs():
    assert_golden(map(in_python, GOLDEN["vectors"]))


@needs_node
def test_node_passes_the_golden_programs():
    assert_golden(in_node(GOLDEN["vectors"]))


@needs_node
def test_a_program_at_each_limit_of_size_runs_and_one_past_it_is_refused():
    def with_instructions(count):
        return vectors.assemble(code=[Op.JUMP, count - 1, 0, 0, *[0] * 4 * (count - 1)])

    def with_bytes(count):
        return vectors.assemble(files=["x" * (count - 12)])

    assert len(with_bytes(bytecode.MAX_PROGRAM_BYTES)) == bytecode.MAX_PROGRAM_BYTES
    limits = {with_instructions: bytecode.MAX_INSTRUCTIONS, with_bytes: bytecode.MAX_PROGRAM_BYTES}
    programs = [{"program": make(limits[make] + by).hex()} for make in limits for by in (0, 1)]
    for outcomes in (in_node(programs), map(in_python, programs)):
        assert [each.get("refused") for each in outcomes] == [None, "damaged"] * 2


@needs_node
def test_both_make_the_same_of_programs_with_a_word_changed():
    random, programs = Random(5), []
    originals = [each for each in vectors.state() if "registers" in each]
    for _ in range(500):
        program = wire.Program.FromString(bytes.fromhex(random.choice(originals)["program"]))
        place = random.randrange(len(program.code))
        opcodes = [op for op in range(len(Op) + 1) if "JUMP" not in Op(op % len(Op)).name[:4]]
        program.code[place] = random.randrange(6) if place % 4 else random.choice(opcodes)
        programs.append({"program": program.SerializeToString().hex()})
    outcomes = list(map(in_python, programs))
    assert in_node(programs) == outcomes
    for kind in ("refused", "stopped", "registers"):
        assert sum(kind in each for each in outcomes) > 10
