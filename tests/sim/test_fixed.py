import math
from array import array
from weakref import WeakKeyDictionary

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickwright.sim import ONE, Rng, fixed, kernel

coordinates = st.integers(-32_767 * ONE, 32_767 * ONE)


def everything(a: int, b: int):
    x, y = fixed.resize(a, b, 5 * ONE)
    quotient = fixed.div(a, b) if b else 0
    roots = fixed.sqrt(abs(a)), fixed.length(a, b)
    return fixed.mul(a, b), quotient, roots, fixed.sin(a), fixed.cos(b), fixed.atan2(a, b), x, y


compiled = kernel(everything)


def test_text_converts_to_the_nearest_value():
    assert [fixed.of(each) for each in (3, "1.5", "-0.25", "1/3")] == [196608, 98304, -16384, 21845]
    with pytest.raises(TypeError, match="not a float"):
        fixed.of(1.5)


def test_products_and_quotients_round_down():
    assert (fixed.mul(1, ONE // 2), fixed.mul(-1, ONE // 2)) == (0, -1)
    assert (fixed.div(ONE, 3 * ONE), fixed.div(-ONE, 3 * ONE)) == (21845, -21846)


def test_python_catches_overflow():
    with pytest.raises(OverflowError):
        fixed.mul(50_000 * ONE, 50_000 * ONE)


def test_sine_is_within_one_step_all_the_way_round():
    errors = (fixed.sin(a) - math.sin(a / ONE * math.tau) * ONE for a in range(-ONE, ONE, 7))
    assert max(map(abs, errors)) <= 1.2
    assert [fixed.cos(quarter * ONE // 4) for quarter in range(4)] == [ONE, 0, -ONE, 0]


@given(coordinates, coordinates)
def test_atan2_is_within_two_steps(y, x):
    error = (fixed.atan2(y, x) - math.atan2(y, x) / math.tau * ONE + ONE / 2) % ONE - ONE / 2
    assert abs(error) < 2


@given(coordinates, coordinates)
def test_kernels_agree_with_python(a, b):
    assert compiled(a, b) == everything(a, b)


@kernel
def roll(rng: Rng, bound: int):
    return rng.below(bound)


def test_the_generator_is_xoshiro128_star_star():
    rng = Rng(memoryview(array("q", (1, 2, 3, 4))))
    assert [rng.word() for _ in range(4)] == [11520, 0, 5927040, 70819200]


def test_a_stream_gives_the_same_rolls_compiled_and_differs_by_name():
    first, second, other = Rng.seeded(5), Rng.seeded(5), Rng.seeded(5, "loot")
    rolls = [first.below(6) for _ in range(200)]
    assert rolls == [roll(second, 6) for _ in range(200)] != [other.below(6) for _ in range(200)]
    assert set(rolls) == set(range(6))


def test_a_bot_can_keep_its_memory_under_its_stream():
    rng = Rng.seeded(1)
    memories = WeakKeyDictionary({rng: "went left"})
    assert memories[rng] == "went left"
    del rng
    assert not memories
