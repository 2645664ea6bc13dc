import json
import math
import shutil
import subprocess
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.processes import ROOT
from tickwright.combat.space import (
    Obstacle,
    displacement,
    is_free,
    overlaps,
    shapes_overlap,
    slide,
    sweep,
    sweep_obstacles,
)
from tickwright.sim import MISS, ONE, RulesError

seeds = st.integers(0, 1 << 32).map(Random)
scales = st.sampled_from([ONE, 50 * ONE, 8000 * ONE])


def any_shape(random, scale):
    x, y = random.randint(-scale, scale), random.randint(-scale, scale)
    width, height = (random.choice([0, 1, 1, 1]) * random.randint(0, scale) for _ in "wh")
    angle = random.choice([0, ONE // 4, random.randrange(ONE), random.randrange(ONE)])
    if random.random() < 0.3:
        return Obstacle.circle(x, y, width // 2, layer=random.choice([1, 1, 2, 3]))
    return Obstacle.box(x, y, width, height, angle, layer=random.choice([1, 1, 2, 3]))


def distances(x, y, shape):
    """Signed distance in floating point, sharing no code with the product."""
    turned = ((x - shape.x) + 1j * (y - shape.y)) * complex(shape.axis_x, -shape.axis_y) / ONE
    across, down = abs(turned.real) - shape.half_width, abs(turned.imag) - shape.half_height
    outside = np.hypot(np.maximum(across, 0), np.maximum(down, 0))
    return outside + np.minimum(np.maximum(across, down), 0) - shape.radius


@given(seeds, scales)
def test_a_sweep_agrees_with_sampling(random, scale):
    times = np.arange(0, ONE + 1, 16)
    for _ in range(10):
        shapes = [any_shape(random, scale) for _ in range(3)]
        x, y, to_x, to_y = (random.randint(-scale, scale) for _ in range(4))
        dx, dy, radius = to_x - x, to_y - y, random.choice([0, random.randint(0, scale // 4)])
        hit = sweep_obstacles(x, y, dx, dy, radius, 1, shapes)
        solid = [each for each in shapes if each.layer & 1]
        assert hit == min((sweep(x, y, dx, dy, radius, each) for each in solid), default=MISS)
        tolerance = 8 + 2 * math.hypot(dx, dy) / ONE
        for shape in solid:
            gaps = distances(x + dx * times / ONE, y + dy * times / ONE, shape) - radius
            assert (gaps[times < hit] > -tolerance).all()
        if hit != MISS:
            at = x + dx * hit / ONE, y + dy * hit / ONE
            assert min(distances(*at, each) for each in solid) - radius < tolerance


@given(seeds, scales)
def test_overlaps_agree_with_sampling(random, scale):
    first, second = any_shape(random, scale), any_shape(random, scale)
    x, y = np.meshgrid(*[np.linspace(-2 * scale, 2 * scale, 101)] * 2)
    shared = np.maximum(distances(x, y, first), distances(x, y, second)).min()
    assert shapes_overlap(first, second) == shapes_overlap(second, first)
    assert shared < scale / 30 if shapes_overlap(first, second) else shared > -30
    gap = distances(second.x, second.y, first)
    assert overlaps(second.x, second.y, max(int(gap) + 30, 0), first)
    assert gap < 20 or not overlaps(second.x, second.y, int(gap) - 10, first)


def test_boxes_that_cross_overlap_and_boxes_that_touch_do_not():
    beam = Obstacle.box(0, 0, 100 * ONE, 2 * ONE)
    assert shapes_overlap(beam, Obstacle.box(0, 0, 100 * ONE, 2 * ONE, ONE // 8))
    assert not shapes_overlap(beam, Obstacle.edges(0, ONE, 5 * ONE, 5 * ONE))
    with pytest.raises(RulesError, match="size cannot be negative"):
        Obstacle.edges(ONE, 0, 0, ONE)


def wanderings(random, scale, steps):
    shapes = [any_shape(random, scale) for _ in range(10)]
    x, y = random.randint(-scale, scale), random.randint(-scale, scale)
    radius = random.choice([0, scale // 100, scale // 10])
    for step in range(steps):
        if step % 8 == 0:
            aim, slowness = random.choice(shapes), random.choice([1, 5, 40])
            dx, dy = (aim.x - x) // slowness, (aim.y - y) // slowness
        end = slide(x, y, dx, dy, radius, 1, shapes)
        yield (x, y, dx, dy, radius, 1, shapes), end
        x, y = (max(-scale, min(each, scale)) for each in end)


@given(seeds, scales)
def test_a_slide_never_ends_inside_or_gains_speed(random, scale):
    for (x, y, dx, dy, radius, mask, shapes), end in wanderings(random, scale, 40):
        assert math.dist((x, y), end) <= math.hypot(dx, dy) * 1.001 + ONE / 100
        assert is_free(*end, radius, mask, shapes) or not is_free(x, y, radius, mask, shapes)


@given(seeds, st.sampled_from([0, ONE, 10 * ONE]))
def test_nothing_escapes_a_room_of_paper_walls_or_sticks_in_its_corners(random, radius):
    sides, turn = random.choice([3, 4, 6]), random.choice([0, random.random()])
    normals = [np.exp(2j * np.pi * (turn + side / sides)) for side in range(sides)]
    centres = [(round(each.real * 50 * ONE), round(each.imag * 50 * ONE)) for each in normals]
    walls = [
        Obstacle.box(*centre, 0, 400 * ONE, round((turn + side / sides) * ONE))
        for side, centre in enumerate(centres)
    ]
    x = y = 0
    for _ in range(10):
        reach = random.choice([20, 200, 5000]) * ONE
        dx, dy = random.randint(-reach, reach), random.randint(-reach, reach)
        for _ in range(4):
            x, y = slide(x, y, dx, dy, radius, 1, walls)
            assert max((complex(x, y) / each).real for each in normals) < 50.02 * ONE - radius
        assert slide(x, y, -x, -y, radius, 1, walls) == (0, 0)


@pytest.mark.parametrize("radius", [0, ONE // 2, 16 * ONE])
@pytest.mark.parametrize("lean", [1, ONE // 3, 40 * ONE])
def test_a_tiled_wall_costs_no_speed_along_it(radius, lean):
    tiles = [Obstacle.edges(n * 32 * ONE, 0, (n + 1) * 32 * ONE, 32 * ONE) for n in range(-1, 9)]
    x, y = 0, -radius - ONE // 100
    for step in range(1, 60):
        x, y = slide(x, y, 3 * ONE + 7, lean, radius, 1, tiles)
        assert x == step * (3 * ONE + 7) and y <= -radius
    assert slide(32 * ONE, -20 * ONE, 0, 99 * ONE, radius, 1, tiles)[1] <= -radius


def test_a_circle_fits_a_corridor_of_its_width_and_can_leave_a_wall():
    walls = [Obstacle.edges(0, n * ONE, 100 * ONE, (n + 10) * ONE) for n in (-15, 5)]
    assert slide(-20 * ONE, 0, 200 * ONE, 0, 5 * ONE, 1, walls) == (180 * ONE, 0)
    assert slide(50 * ONE, 14 * ONE, 0, 9 * ONE, ONE, 1, walls) == (50 * ONE, 23 * ONE)
    assert slide(50 * ONE, 14 * ONE, 0, -9 * ONE, ONE, 1, walls) == (50 * ONE, 14 * ONE)
    assert slide(50 * ONE, 0, 0, 50 * ONE, ONE, 2, walls) == (50 * ONE, 50 * ONE)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_browser_slides_to_the_same_bit():
    random, names, scenes = Random(1), Obstacle.__table__.index, []
    for scale in [ONE, 50 * ONE, 8000 * ONE] * 25:
        moves = list(wanderings(random, scale, 40))
        shapes = [{name: getattr(each, name) for name in names} for each in moves[0][0][-1]]
        scenes.append([shapes, [move[:-1] for move, _ in moves], [list(end) for _, end in moves]])
    steps = [(random.randint(-(1 << 30), 1 << 30), tick, 30) for tick in range(100)]
    script = """
        import { readFileSync } from "node:fs";
        import { slide, displacement } from "./tickwright/clients/web/sdk/collision.js";
        const [scenes, steps] = JSON.parse(readFileSync(0, "utf8"));
        const ends = scenes.map(([shapes, moves]) => moves.map((move) => slide(...move, shapes)));
        console.log(JSON.stringify([ends, steps.map((step) => displacement(...step))]));
    """
    command, given = ["node", "--input-type=module", "-e", script], json.dumps([scenes, steps])
    done = subprocess.run(
        command, cwd=ROOT, input=given, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [[s[2] for s in scenes], [displacement(*s) for s in steps]]
