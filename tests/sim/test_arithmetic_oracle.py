"""Fixed point, random streams, rays and searches give what the released ones gave."""

from random import Random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.oracles import fixed as released_fixed
from tests.oracles import rays as released_rays
from tests.oracles import rng as released_rng
from tests.oracles import spatial as released_spatial
from tickwright import sim
from tickwright.sim import ONE, Box, Rng, Row, Table, fixed

EDGES = [
    sign * ((1 << bits) + offset)
    for bits in (0, 16, 31, 32, 47, 62)
    for offset in (-1, 0, 1)
    for sign in (1, -1)
] + [(1 << 63) - 1, -(1 << 63)]


def any_integer(random, most_bits=63):
    """Every order of magnitude is as likely as another, and the edges more so."""
    edge = random.choice(EDGES)
    if random.random() < 0.3 and (most_bits == 63 or edge.bit_length() <= most_bits):
        return edge
    return random.choice((1, -1)) * random.getrandbits(random.randint(1, most_bits))


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (OverflowError, ValueError, ZeroDivisionError) as error:
        return type(error)


ARITIES = {"mul": 2, "div": 2, "sqrt": 1, "length": 2, "resize": 3, "clamp": 3, "atan2": 2}


@pytest.mark.parametrize("name", [*ARITIES, "sin", "cos"])
@settings(max_examples=20)
@given(seed=st.integers(0))
def test_fixed_point_gives_the_released_value_or_raises_alike(name, seed):
    random = Random(seed)
    for _ in range(200):
        arguments = [any_integer(random) for _ in range(ARITIES.get(name, 1))]
        expected = outcome(getattr(released_fixed, name), *arguments)
        assert outcome(getattr(fixed, name), *arguments) == expected, arguments


def test_every_angle_and_every_slope_gives_the_released_value():
    assert all(fixed.sin(angle) == released_fixed.sin(angle) for angle in range(ONE))
    assert all(fixed.atan2(y, ONE) == released_fixed.atan2(y, ONE) for y in range(ONE + 1))


def test_the_one_quotient_that_does_not_fit_is_no_trap():
    assert fixed.div(-(1 << 47), -1) == released_fixed.div(-(1 << 47), -1) == 1 << 63


@settings(max_examples=30)
@given(st.integers(), st.text(st.characters(codec="utf-8"), max_size=5))
def test_a_stream_gives_the_released_rolls(seed, stream):
    random = Random(seed)
    ours = Rng.seeded(seed, stream)
    theirs = released_rng.Rng(released_rng.seeded_state(seed, stream))
    for _ in range(100):
        name, arity = random.choice([("word", 0), ("below", 1), ("between", 2), ("chance", 1)])
        arguments = [any_integer(random, 33) for _ in range(arity)]
        expected = outcome(getattr(theirs, name), *arguments)
        assert outcome(getattr(ours, name), *arguments) == expected


@settings(max_examples=40)
@given(st.integers(0), st.sampled_from([3, 8, 24, 30, 45]))
def test_rays_hit_where_the_released_ones_did(seed, bits):
    random = Random(seed)

    def some(count):
        return [random.randrange(-(1 << bits), 1 << bits) for _ in range(count)]

    for _ in range(50):
        ray = some(4)
        boxes = [
            Box(left=x, top=y, right=x + abs(width), bottom=y + abs(height))
            for x, y, width, height in (some(4) for _ in range(3))
        ]
        circle = (*some(2), abs(some(1)[0]))
        for name, shape in (("ray_box", boxes[:1]), ("ray_boxes", [boxes]), ("ray_circle", circle)):
            expected = outcome(getattr(released_rays, name), *ray, *shape)
            assert outcome(getattr(sim, name), *ray, *shape) == expected


def test_a_box_too_large_to_divide_raises_as_it_did():
    wall = Box(left=5, top=-(1 << 60), right=6, bottom=1 << 60)
    for ray_box in (sim.ray_box, released_rays.ray_box):
        assert ray_box(0, 0, 10, 0, wall) == ONE // 2
        assert outcome(ray_box, 0, 0, 10, 1, wall) is OverflowError


class Dot(Row, position=("x", "y")):
    x: int
    y: int


def scatter(random, count, bits):
    """Dots in a few clusters, with some on one spot."""
    dots = Table(Dot)
    centres = [(any_integer(random, bits), any_integer(random, bits)) for _ in range(3)]
    for row in dots.extend(count, 1):
        spread = 1 << random.randint(0, bits)
        row[1:] = [each + random.randrange(spread) for each in random.choice(centres)]
    return dots


def make_index(module, name, cell_size):
    return module.Grid(cell_size) if name == "Grid" else getattr(module, name)()


INDEXES = ["Grid", "Bvh", "Quadtree", "SweepAndPrune"]


@pytest.mark.parametrize("name", INDEXES)
@settings(max_examples=25)
@given(seed=st.integers(0), count=st.integers(0, 120), bits=st.integers(1, 28))
@example(seed=0, count=0, bits=4)
def test_a_search_finds_rows_in_the_released_order(name, seed, count, bits):
    random = Random(seed)
    cell_size = random.randint(1, 1 << bits)
    indexes = [make_index(module, name, cell_size) for module in (sim, released_spatial)]
    for rows in (count, count // 3):  # The second is built over what the first left.
        dots = scatter(random, rows, bits)
        for index in indexes:
            index.rebuild(dots)
        for _ in range(5):
            x, y = random.choice([(dot.x, dot.y) for dot in dots] or [(0, 0)])
            width, height = (random.randrange(-1, 2 << random.randint(0, bits)) for _ in range(2))
            ours, theirs = (searches(each, rows, x + 1, y, width, height) for each in indexes)
            assert ours == theirs


def searches(index, rows, x, y, width, height):
    found = np.zeros(rows, np.int64)
    circle = found[: index.in_circle(x, y, width, found)].tolist()
    box = found[: index.in_box(x, y, width, height, found)].tolist()
    return circle, box, index.near(x, y, width)


@pytest.mark.parametrize("name", INDEXES)
@settings(max_examples=25)
@given(seed=st.integers(0))
def test_positions_that_overflow_are_indexed_and_each_is_found_where_it_is(name, seed):
    random = Random(seed)
    dots, index = Table(Dot), make_index(sim, name, 1)
    for row in dots.extend(40, 1):
        row[1:] = any_integer(random), any_integer(random)
    index.rebuild(dots)
    for dot in dots:
        assert dot.id in index.near(dot.x, dot.y, 0)
        assert len(index.near(dot.x, dot.y, any_integer(random))) <= len(dots)
