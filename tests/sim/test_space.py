from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from tests.support.games import Walker, walkers
from tickwright.sim import MISS, ONE, Box, Grid, Setup, World, ray_box, ray_circle

spread = st.sampled_from([10, 1000, 1 << 29])


@given(st.data(), spread, st.sampled_from([1, 64, 1 << 20]))
def test_the_grid_agrees_with_brute_force(data, reach, cell):
    number = st.integers(-reach, reach)
    world = World(walkers, Setup(seats=1, roster=[]))
    for x, y in data.draw(st.lists(st.tuples(number, number), max_size=60)):
        world.spawn(Walker(seat=0, x=x, y=y))
    grid = Grid(cell)
    grid.rebuild(world[Walker])
    x, y, radius = data.draw(number), data.draw(number), abs(data.draw(number))
    expected = [w.id for w in world[Walker] if (w.x - x) ** 2 + (w.y - y) ** 2 <= radius**2]
    assert grid.near(x, y, radius) == expected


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
