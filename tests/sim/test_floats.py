"""A float that would be cut short in silence gets a warning, since games with one already run."""

import numba
import numpy as np
import pytest
from numba.extending import register_jitable

from tickwright.sim import Grid, Ints, Rng, Row, Table, lazy_kernel
from tickwright.sim.errors import KernelWarning


class Dot(Row, position=("x", "y")):
    x: int = 0
    y: int = 0


def plain(cells):
    cells[0] = cells[0] / 2


def through_another(cells):
    plain(cells)


@numba.njit
def jitted(cells):
    cells[0] = cells[0] / 2


@register_jitable
def jitable(cells):
    cells[0] = cells[0] / 2


def with_no_slash(cells):
    cells[0] = np.sqrt(cells[0] + 2)


@pytest.mark.parametrize(
    ("helper", "culprit"),
    [
        (plain, "plain"),
        (through_another, "plain"),
        (jitted, "jitted"),
        (jitable, "jitable"),
        (with_no_slash, "with_no_slash"),
    ],
)
def test_a_helper_that_computes_a_float_is_named(helper, culprit):
    @lazy_kernel
    def halve(cells: Ints):
        helper(cells)

    with pytest.warns(KernelWarning, match=f"^{culprit}, which kernel .*halve calls, computes a"):
        halve.load()
    cells = np.array([7])
    halve(cells)
    assert cells[0] == 3


@lazy_kernel
def doubled(n: int):
    return 2 * n


def dots():
    table = Table(Dot)
    table.append(Dot(x=2), 1)
    return table


def near(radius):
    grid = Grid(4)
    grid.rebuild(dots())
    return grid.near(0, 0, radius)


@pytest.mark.parametrize(
    ("call", "name", "result"),
    [
        (lambda: doubled(2.5), "doubled", 4),
        (lambda: doubled(np.float32(-2.5)), "doubled", -4),
        (lambda: len(dots().at_most("x", 1.9)), "at_most's value", 0),
        (lambda: near(2.9), "radius", [1]),
        (lambda: Rng.seeded(0).chance(65535.5), "probability", True),
    ],
)
def test_a_float_argument_is_named(call, name, result):
    with pytest.warns(KernelWarning, match=f"{name}.* was given a float"):
        assert call() == result
