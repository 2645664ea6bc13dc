"""Kernels give what their Python gives, whoever owns the arrays in them."""

import copy
import sys

import numpy as np
import pytest

from tickwright.sim import Ints, lazy_kernel


def total(values):
    result = 0
    for value in values[1:]:
        result += value
    return result


def tail(values):
    return values[1:]


def scratch(values):
    spare = np.zeros(3, np.int64)
    spare[1] = values[0]
    return total(spare)


def item(values, place):
    print("item", place)
    return values[place]


def checked(values, place):
    if place < 0:
        raise ValueError("before the start", place)
    return values[place]


@lazy_kernel
def borrows(values: Ints, place: int):
    return total(values) + scratch(values) + checked(values, place) + item(values, place)


@lazy_kernel
def owns(values: Ints):
    return tail(values), total(tail(values))


def test_helpers_may_allocate_print_and_raise_and_their_indexes_are_checked(capsys):
    borrows.load()
    values = np.arange(1, 5)
    references = sys.getrefcount(values)
    assert borrows(values, 2) == 9 + 1 + 3 + 3
    assert capsys.readouterr().out == "item 2\n"
    assert sys.getrefcount(values) == references
    with pytest.raises(IndexError):
        borrows(values, 4)
    with pytest.raises(ValueError, match="'before the start', -7"):
        borrows(values, -7)


def test_a_view_that_a_kernel_returns_keeps_its_array_alive_and_no_longer():
    owns.load()
    values = np.arange(1, 5)
    references = sys.getrefcount(values)
    view, result = owns(values)
    assert (view.tolist(), result) == ([2, 3, 4], 7)
    assert sys.getrefcount(values) == references + 1
    del view
    assert sys.getrefcount(values) == references


def test_what_holds_a_kernel_can_be_copied():
    assert copy.deepcopy({"systems": [owns]})["systems"][0] is owns
