from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.games import Walker, walkers
from tickwright.sim import (
    MISS,
    ONE,
    Box,
    Bvh,
    Grid,
    Ints,
    Quadtree,
    Setup,
    SpatialIndex,
    SweepAndPrune,
    World,
    lazy_kernel,
    ray_box,
    ray_circle,
)

INDEXES = {
    "fine grid": lambda: Grid(1),
    "grid": lambda: Grid(64),
    "coarse grid": lambda: Grid(1 << 20),
    "sweep and prune": SweepAndPrune,
    "bvh": Bvh,
    "quadtree": Quadtree,
}


@lazy_kernel
def boxed(index: SpatialIndex, x: int, y: int, wide: int, high: int, found: Ints) -> int:
    return index.in_box(x, y, wide, high, found)


@pytest.mark.parametrize("kind", INDEXES)
@settings(max_examples=50)
@given(
    st.integers(0, 1 << 32),
    st.sampled_from([0, 1, 10, 1000, 1 << 29]),
    st.lists(st.sampled_from([0, 1, 9, 40, 300]), min_size=1, max_size=2),
)
def test_an_index_agrees_with_brute_force(kind, seed, reach, counts):
    random, index = np.random.default_rng(seed), INDEXES[kind]()
    for count in counts:
        world = World(walkers, Setup(seats=1, roster=[]))
        # Shifting some points towards the origin makes clusters and duplicates.
        xs, ys = random.integers(-reach, reach + 1, (2, count)) >> random.choice([0, 0, 8], count)
        world.spawn_many(Walker, count, seat=0, x=xs, y=ys)
        index.rebuild(world[Walker])
        found = np.zeros(count, np.int64)
        for x, y, wide, high in random.integers(-reach, reach + 1, (4, 4)).tolist():
            wide, high = abs(wide), abs(high)
            inside = (xs - x) ** 2 + (ys - y) ** 2 <= wide**2
            assert index.near(x, y, wide) == world[Walker].column("id")[inside].tolist()
            inside = (abs(xs - x) <= wide) & (abs(ys - y) <= high)
            hits = boxed(index, x, y, wide, high, found)
            assert sorted(found[:hits]) == np.flatnonzero(inside).tolist()


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_is_empty_until_it_is_built(kind):
    assert INDEXES[kind]().near(0, 0, ONE) == []


@given(*[st.integers(-30, 30)] * 4)
def test_a_ray_meets_a_box_where_exact_arithmetic_says(x, y, dx, dy):
    box = Box(left=-5 * ONE, top=-8 * ONE, right=7 * ONE, bottom=3 * ONE)
    times = [Fraction(0)] + [Fraction(e - x, dx) for e in (-5, 7) if dx]
    times += [Fraction(e - y, dy) for e in (-8, 3) if dy]
    hits = [t for t in times if 0 <= t <= 1 and -5 <= x + t * dx <= 7 and -8 <= y + t * dy <= 3]
    expected = int(min(hits) * ONE) if hits else MISS
    assert ray_box(x * ONE, y * ONE, dx * ONE, dy * ONE, box) == expected


def test_a_ray_and_a_circle():
    def cast(x, y):
        return ray_circle(0, 0, 100 * ONE, 0, x * ONE, y * ONE, 5 * ONE)

    assert (cast(54, 3), cast(2, 2)) == (ONE // 2, 0)
    assert cast(50, 6) == cast(-6, 0) == cast(106, 0) == MISS


def test_a_short_ray_does_not_slip_into_a_large_circle():
    assert ray_circle(-300 * ONE - 30, -400 * ONE - 40, 70, 90, 0, 0, 500 * ONE) < ONE // 2
