"""`tickwright check` fails on each KernelWarning, and says where."""

from tests.support.processes import ROOT, tickwright

HELPERS = """
def half(n):
    return int(n / 2)  # check: allow
"""

GAME = """
import warnings
from dataclasses import replace

import numba
import plain_game
from helpers import half
from tickwright.sim import kernel, lazy_kernel

warnings.simplefilter("ignore")

@kernel
def halved(n: int):
    return half(n)

@kernel
def doubled(n: int):
    return n * 2

@kernel
def tripled(n: int):
    return n * 3

@lazy_kernel
def negated(n: int):
    return -n

@numba.vectorize
def opaque(n):
    return n + 1

@kernel
def uncached(n: int):
    return opaque(n)

def system(world: plain_game.World):
    doubled(world.tick / 2)  # check: allow
    negated(world.tick / 2)  # check: allow

game = replace(plain_game.game, systems=[system])
"""


def line_of(words):
    return next(at for at, line in enumerate(GAME.split("\n"), 1) if words in line)


def test_check_names_each_kernel_warning_once_with_a_cold_cache_and_a_warm_one(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "floaty.py").write_text(GAME)
    env = {"PYTHONPATH": str(ROOT / "benchmarks"), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    expected = {
        "helpers.py, line 3": "half, which kernel halved calls, computes a float",
        f"floaty.py, line {line_of('def uncached') - 1}": "never cached",
        f"floaty.py, line {line_of('doubled(world')}": "was given a float",
        f"floaty.py, line {line_of('negated(world')}": "was given a float",
    }
    for _ in ("a child compiles the three that can be cached", "they come from the cache"):
        done = tickwright("check", "floaty:game", "--ticks", 3, "--json", env=env, cwd=tmp_path)
        problems = done.summary["problems"]
        assert done.returncode == 1
        assert sorted(each["place"] for each in problems) == sorted(expected), problems
        assert all(expected[each["place"]] in each["message"] for each in problems), problems
