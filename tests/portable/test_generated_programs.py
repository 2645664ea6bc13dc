"""Random programs give the same results as bytecode in Node.js as they do in CPython."""

import ast
import shutil
from collections import Counter
from random import Random

import pytest

from tests.portable import bench
from tests.portable.bench import THINGS, Thing
from tests.portable.generator import PRELUDE, Writer
from tickwright.portable.programs import compiled_predictors

PROGRAMS, CASES = 100, 1000
# An input has 53 bits at most, so each carries a shift that takes it to the full 64.
PREDICTOR = """
def widened(number):
    shift = number & 15
    return (number >> 4 << shift) + shift % 3 - (shift > 0)


def predictor_of(function):
    def predict(view, seat, given):
        things = view[Thing]
        arguments = [widened(each) for each in (given.a, given.b, given.c, given.d)]
        result = function(things, *arguments)
        things[0].other, things[1].other = result >> 32, result & 0xFFFFFFFF

    return predict
"""
FAULTS = {
    ZeroDivisionError: "division",
    ValueError: "negative",
    IndexError: "raised",
    OverflowError: "overflow",
}


def random_input(random):
    kind = random.random()
    if kind < 0.6:
        return random.randint(-20, 20) << 4
    if kind < 0.8:
        return random.randint(-(1 << 30), 1 << 30) << 4
    if kind < 0.9:
        return random.randint(-(1 << 52), 1 << 52)
    # Beside 2**53 and 2**63, on either side of zero.
    size, shift = random.choice([(1 << 48, 5), (1 << 47, 6), (1 << 46, 7), ((1 << 48) - 1, 15)])
    return random.choice([size, -size]) << 4 | shift


def fitting(value):
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
        raise OverflowError
    return value


class Checked(ast.NodeTransformer):
    """Makes every result that leaves 64 bits raise OverflowError."""

    def _check(self, node):
        return ast.Call(ast.Name("fitting", ast.Load()), [self.generic_visit(node)], [])

    visit_BinOp = visit_UnaryOp = visit_Call = _check

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        return [node, ast.parse(f"fitting({node.target.id})").body[0]]


def checked_functions(source):
    tree = ast.fix_missing_locations(Checked().visit(ast.parse(source)))
    names = {"fitting": fitting, "divmod": lambda a, b: tuple(map(fitting, divmod(a, b)))}
    exec(compile(tree, "checked", "exec"), names)
    return names


def in_python(function, things, arguments):
    """What the predictor leaves in the rows, or the fault that matches its exception."""
    first, second, third = things
    first.value, second.value, third.value = THINGS[0][2], THINGS[1][2], THINGS[2][2]
    try:
        result = function(things, *arguments)
    except tuple(FAULTS) as error:
        return FAULTS[type(error)]
    return [first.value, second.value, third.value, result >> 32, result & 0xFFFFFFFF]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_node_gives_what_python_gives_or_stops_at_a_true_overflow(tmp_path, seed=1):
    random, writer = Random(seed), Writer(seed)
    sources = {f"case{number}": writer.module(f"case{number}") for number in range(PROGRAMS + 10)}
    source = "\n".join([PRELUDE, PREDICTOR, *sources.values()])
    plain = vars(bench.imported(tmp_path / "generated.py", source))
    checked = checked_functions(source)
    programs = {}
    for name in sources:
        game = bench.game_with(plain["predictor_of"](plain[name]))
        program, problems = compiled_predictors(game)
        assert all("does not fit in 64" in it.message for it in problems), (problems, sources[name])
        if program and len(programs) < PROGRAMS:
            programs[name] = program.hex()
    cases = [[random_input(random) for _ in range(4)] for _ in range(CASES)]
    given = {
        "schema": bench.SCHEMA.to_message().SerializeToString().hex(),
        "programs": list(programs.values()),
        "values": [[row[0], row[2]] for row in THINGS],
        "cases": cases,
    }
    outcomes = bench.under_node("run_cases.js", given)

    things, seen = bench.new_view()[Thing], Counter()
    widened = [[plain["widened"](each) for each in case] for case in cases]
    for name, found in zip(programs, outcomes, strict=True):
        for arguments, outcome in zip(widened, found, strict=True):
            function = (checked if outcome == "overflow" else plain)[name]
            expected = in_python(function, things, arguments)
            assert outcome == expected, (sources[name], arguments)
            seen[outcome if isinstance(outcome, str) else "result"] += 1
    assert seen.total() == PROGRAMS * CASES == 100_000
    assert seen["result"] > 60_000 and seen["overflow"] > 3000, seen
    assert min(seen["division"], seen["negative"], seen["raised"]) > 50, seen
