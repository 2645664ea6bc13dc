"""Natural code compiles and does what Python does. The rest is named by file and line."""

import math
import random
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import partial
from itertools import combinations, product
from typing import NamedTuple, cast

import numpy as np
import pytest

from tests.portable import bench
from tests.portable.bench import Mood, Numbers, Thing
from tickwright.games import arena, moba, starter, swarm
from tickwright.portable.bytecode import ProgramError
from tickwright.portable.programs import compiled_predictors
from tickwright.sim import ONE, Box, EntityPredictor, fixed, kernel, ray_boxes, ray_circle

INPUTS = [Numbers(a=a, b=b) for a, b in product((-7, -1, 0, 1, 2, 3, 40), (-2, 0, 1, 3))]
TILES = ("#..#", "#.~", "....")
HEIGHTS = np.arange(12).reshape(3, 4) ** 2
BOXES = (Box(left=0, top=-ONE, right=ONE, bottom=ONE), Box(left=-9, top=0, right=4, bottom=9 * ONE))
UNITS = moba.game.source.rules.units


class Vector(NamedTuple):
    x: int
    y: int = 0

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, times):
        return Vector(*(times * each for each in self))

    def __neg__(self):
        return -1 * self

    @property
    def size(self):
        return abs(self.x) + abs(self.y)


@dataclass(frozen=True)
class Surface:
    grip: int
    bounce: tuple = (1, 2)
    limit: int | None = None

    def slowed(self, speed):
        return min(speed * self.grip, self.limit or 99)


SURFACES = {0: Surface(3), 1: Surface(5, (7, 8), limit=4), 3: Surface(-1)}
MOVES = (lambda x: x + 1, lambda x: x * 2, partial(max, 2))


@kernel
def tripled(value: int) -> int:
    return 3 * value


def scaled(value, by=2, /, *more, offset=0):
    return value * by + sum(more) + offset


def collision(a, b):
    if a <= b:
        return None
    return a - b, a + b


def pairs(things):
    for first in things:
        for second in things:
            if first.id < second.id:
                yield first, second


def arguments(view, a, b):
    return scaled(a), scaled(a, b, offset=1), scaled(*(a, b, a, 4)), tripled(b), MOVES[a % 3](b)


def vectors(view, a, b):
    position = Vector(0)
    for _ in range(abs(b)):
        position += 2 * Vector(a, y=b) + -Vector(1, 1)
    first, *rest = (*position._replace(y=a), 9)
    return position.size, first, rest[-1], position == (0, 0), position[::-1][0], (a, b)[b % 2]


def optional_values(view, a, b):
    nearest = None
    for thing in view[Thing]:
        if thing.value > a and (nearest is None or thing.value < nearest.value):
            nearest = thing
    depth, reach = collision(a, b) or (0, 0)
    found = view[Thing].get(a)
    return nearest.id if nearest else -1, depth, reach, (found and found.value) or 0


def tables(view, a, b):
    things = view["thing"]
    mine = view.owned(Thing, b)
    return (
        len(things) + len(view.seats) + (a in things) + things[-1].id,
        sum(each.value for each in things.where("seat", b)) + len(things.at_most("value", a)),
        sum(place * each.id for place, each in enumerate(reversed(things), start=a)),
        max((one.value - other.value for one, other in pairs(things) if one != mine), default=7),
        len([each for each in (a, b)]) + all(each.seat == b for each in things),  # noqa: C416
    )


def columns(view, a, b):
    thing = view[Thing][a % 3]
    thing.bump()
    thing.bump(by=b)
    thing.hidden = a
    thing.awake = not thing.awake if b else a
    was_cross = thing.mood is Mood.CROSS
    thing.mood = Mood.CALM if was_cross and a > 0 else Mood.CROSS
    for name in ("value", "other"):
        setattr(thing, name, getattr(thing, name) + thing.hidden)
    return thing.total, thing.awake + 1, thing.mood.doubled(), thing.mood.name == "CALM", was_cross


def the_match(view, a, b):
    return view.tick, view.option("gravity"), view.options["mode"] == "fast", view.options["ticks"]


def look_ups(view, a, b):
    surface = SURFACES.get(b, SURFACES[0]) if a else SURFACES[3]
    across, down = surface.bounce
    tile = TILES[a % 3][b % 3]
    side = "left" if a < 0 else "right"
    total = sum(key * each.grip for key, each in SURFACES.items())
    walls = sum(each == "#" for each in TILES[b % 3])
    return (
        surface.slowed(a) + across * down + total,
        tile in "#~",
        {"left": -1, "right": 1}[side],
        HEIGHTS[a % 3, b] + HEIGHTS[1][b],
        walls + (b in {0, 3}) + fixed.of("1.5") + round(0.25 * ONE),
    )


FIRST_UNIT, LAST_UNIT = min(each.id for each in UNITS), max(each.id for each in UNITS)


def content(view, a, b):
    kind = FIRST_UNIT + min(a, 0) if b else LAST_UNIT
    return UNITS["bram"].radius, UNITS[kind].radius if kind in UNITS else -1


def closures(view, a, b):
    total = 0

    def add(amount=b):
        nonlocal total
        total += amount * a

    for step, weight in zip((1, 2), (a, b), strict=True):
        add(step * weight)
    while total < 20 and a * b > 0:
        add()
    return (total,)


def rays(view, a, b):
    start, direction = (-2 * ONE, b * ONE // 2), (a * ONE, ONE // 3)
    return (
        ray_boxes(*start, *direction, BOXES),
        ray_circle(*start, *direction, 0, 0, ONE),
        fixed.length3(a * ONE, b, ONE),
        *fixed.resize3(a, b, 1, ONE),
    )


class Buttons(IntFlag):
    JUMP = 1
    FIRE = 2


def pairs_and_flags(view, a, b):
    order = 0
    for first, second in combinations(view[Thing], 2):
        first.value += cast(int, a)
        order = order * 100 + first.id * 10 + second.id
    return order, bool(b & Buttons.FIRE), b & Buttons(3) == Buttons.JUMP


def exceptions(view, a, b):
    if a == -7:
        raise ValueError(f"{a} is too low")
    return view[Thing].get(a + 1).value // b, Mood(b % 2 * 3), TILES[1][b] == "#"


def assert_same_as_python(function, inputs):
    """Each of the function's results is compared, through a column. Returns how often it raised."""

    def predict(view, seat, given):
        results = function(view, given.a, given.b)
        view[Thing][0].other = results[given.d % len(results)]

    interpreter, raised = bench.interpreter_of(predict), 0
    for given, place in product(inputs, range(6)):
        given.d = place
        expected, found = bench.new_view(), bench.new_view()
        try:
            predict(expected, 1, given)
        except Exception:
            raised += 1
            with pytest.raises(ProgramError):
                interpreter.step(found, 1, given)
            expected = bench.new_view()
        else:
            interpreter.step(found, 1, given)
        sent = [each[Thing].matrix()[:, :-1].tolist() for each in (found, expected)]
        assert sent[0] == sent[1], given
    return raised


@pytest.mark.parametrize(
    "function",
    [
        *(arguments, vectors, optional_values, tables, columns),
        *(the_match, look_ups, content, closures, rays, pairs_and_flags),
    ],
)
def test_natural_code_does_what_python_does(function):
    assert assert_same_as_python(function, INPUTS) == 0


def test_a_program_is_stopped_wherever_python_raises():
    assert 0 < assert_same_as_python(exceptions, INPUTS) < 6 * len(INPUTS)


def test_an_assertion_stops_a_program(tmp_path):
    source = "def checked(view, a, b):\n    assert a < b, f'{a} is too high'\n    return (a,)\n"
    module = bench.imported(tmp_path / "asserting.py", source)
    assert assert_same_as_python(module.checked, [Numbers(a=1, b=2), Numbers(a=2, b=1)]) == 6


def test_fixed_point_matches_the_native_functions_bit_for_bit():
    def angles(view, a, b):
        return fixed.sin(a), fixed.cos(a), fixed.atan2(a, b), fixed.sqrt(abs(a)), fixed.of(b)

    def products(view, a, b):
        return fixed.mul(a, b), fixed.div(a, b | 1), *fixed.resize(a, b, a ^ b), fixed.length(a, b)

    rng = random.Random(1)
    edges = [0, 1, -1, ONE // 8, ONE // 4, ONE // 2, -ONE]
    pairs = [*product(edges, repeat=2)]
    pairs += [[rng.randint(-(1 << bits), 1 << bits) for _ in "ab"] for bits in [9, 17, 30] * 20]
    for function in (angles, products):
        assert assert_same_as_python(function, [Numbers(a=a, b=b) for a, b in pairs]) == 0


def test_an_entity_predictor_steps_the_seats_own_rows_and_may_mark_a_jump():
    def step(view, thing, given):
        thing.value += given.a + given.seat
        if thing.value > 100:
            view.mark_jump(thing)

    view = bench.new_view()
    doubling = EntityPredictor(Thing, lambda view, thing, _: thing.bump(thing.value))
    bench.interpreter_of(EntityPredictor(Thing, step), doubling).step(view, 1, Numbers(a=9))
    assert [each.value for each in view[Thing]] == [5, -60, 620]
    assert view.take_jumped_ids() == {4}


HEADER = """\
import enum, itertools, math, random
from tests.portable.bench import Ledger, Sign, Thing
from tickwright.sim import fixed
SEEN, FLAGS = [], enum.IntFlag('Flags', 'A B')
def again(n):
    return n and again(n - 1)
def predict(view, seat, given):
    thing = view[Thing][0]
"""


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ("thing.value = given.a / 2", 9, "/ gives a float"),
        ("thing.value = given.a * 0.5", 9, "0.5 is a float"),
        ("thing.value = fixed.mul(given.a, 0.5)", 9, "0.5 is a float"),
        ("thing.value = math.sqrt(given.a)", 9, "cannot call sqrt"),
        ("thing.value = random.randint(1, 6)", 9, "cannot call randint"),
        ("FLAGS(seat)", 9, "test a number's bits with &"),
        ("itertools.combinations(view[Thing], 3)", 9, "only as combinations(table, 2)"),
        ("print(seat)", 9, "cannot call print"),
        ("thing.value = again(given.a)", 6, "again calls itself"),
        ("thing.value = again()", 9, "again needs a value for n"),
        ("thing.valeu = 1", 9, "thing has no column valeu"),
        ("thing.value = given.lag", 9, "only the server knows"),
        ("thing.value = speed", 9, "speed is not defined"),
        ("thing.value = given.a + (1 << 63)", 9, "does not fit in 64"),
        ("thing.value = view[Ledger][0].total", 9, "which no seat is sent"),
        ("thing.value = len(view[Sign][0].words)", 9, "sign.words is text"),
        ("thing.value = view.option('wind')", 9, "no option 'wind'"),
        ("thing.id = 1", 9, "id cannot be changed"),
        ("given.a = 1", 9, "can change only rows"),
        ("view.spawn(thing)", 9, "a view and not a world"),
        ("Thing(seat=seat)", 9, "cannot make a Thing"),
        ("SEEN.append(seat)", 9, "cannot call append"),
        ("SEEN[0] = seat", 9, "only variables and columns"),
        ("global SEEN", 9, "cannot use `global SEEN`"),
        ("near = [each for each in view[Thing]]", 9, "list whose length varies"),
        ("near = [each for each in (1, 2) if each > seat]", 9, "list whose length varies"),
        ("near = (each for each in view[Thing])", 9, "cannot be kept"),
        ("thing.awake = thing is view[Thing][1]", 9, "compare with =="),
        ("if seat:\n        x = 1\n    thing.value = x", 11, "x may have no value"),
        ("x = 1\n    if seat:\n        x = thing\n    thing.value = x", 12, "x is a "),
        ("try:\n        pass\n    finally:\n        pass", 9, "cannot use `try:`"),
        ("x = ''\n    while given.a:\n        x += 'a'", 10, "on every pass"),
        ("thing.value = " + " + ".join(["seat"] * 900), 9, "nest too deeply"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_cannot_be_compiled_is_named_by_file_and_line(tmp_path, code, line, words):
    module = bench.imported(tmp_path / "rules.py", f"{HEADER}    {code}\n")
    program, (problem,) = compiled_predictors(bench.game_with(module.predict))
    assert (program, problem.place) == (b"", f"{tmp_path / 'rules.py'}, line {line}")
    assert words in problem.message


def test_only_the_predictor_that_is_not_portable_is_left_out():
    def first(view, thing, given):
        thing.value += 1

    def halved(view, thing, given):
        thing.value = 99
        thing.other = given.a / 2

    def last(view, thing, given):
        thing.value *= 2

    predictors = [EntityPredictor(Thing, each) for each in (first, halved, last)]
    program, (problem,) = compiled_predictors(bench.game_with(*predictors))
    assert problem.place.endswith(f"line {halved.__code__.co_firstlineno + 2}")
    assert program == bench.program_of(predictors[0], predictors[2]) != b""


def test_a_program_that_is_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("tickwright.portable.bytecode.MAX_INSTRUCTIONS", 500)
    (problem,) = compiled_predictors(replace(arena.game)).problems
    assert "movement.py" in problem.place and "the most is 500" in problem.message


def test_source_that_is_missing_or_was_edited_is_never_compiled_in_place_of_the_code(tmp_path):
    source = "def predict(view, seat, given):\n    view['thing'][0].value = {}\n"
    names = {}
    exec(source.format(1), names)
    edited, compiled = (bench.imported(tmp_path / f"{n}.py", source.format(n)) for n in (2, 3))
    program = bench.program_of(compiled.predict)
    for name in ("2.py", "3.py"):
        (tmp_path / name).write_text(source.format(44))
    problems = compiled_predictors(bench.game_with(names["predict"], edited.predict)).problems
    assert [each.message for each in problems] == [
        "predict has no source file to be compiled from",
        "the source of predict has changed since it was imported",
    ]
    assert bench.program_of(compiled.predict) == program  # As for content that is reloaded.


def test_lambdas_on_one_line_are_told_apart():
    functions = (lambda _, a, b: (a,), lambda _, a, b: (b, 7), (lambda: lambda _, a, b: (a * b,))())
    for function in functions:
        assert_same_as_python(function, INPUTS[:3])


def test_a_fault_inside_the_engine_is_placed_at_the_games_own_line():
    def predict(view, seat, given):
        view[Thing][0].value = 1
        view[Thing][0].other = fixed.div(ONE, given.a) + math.isqrt(given.b)

    with pytest.raises(ProgramError) as caught:
        bench.interpreter_of(predict).step(bench.new_view(), 0, Numbers())
    line = predict.__code__.co_firstlineno + 2
    assert str(caught.value) == f"test_subset.py, line {line}: it divided by zero"


@pytest.mark.parametrize("game", [arena.game, moba.game, swarm.game, starter.game])
def test_the_bundled_games_are_portable_and_are_compiled_once(game):
    compiled = compiled_predictors(game)
    assert compiled.program and not compiled.problems
    assert compiled_predictors(game) is compiled
