"""Keeps the fuzz targets working, and gives each a few seeded mutations."""

from random import Random

import pytest

from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_seeds_are_refused_or_harmless(name):
    seeds, feed = TARGETS[name]()
    random = Random(name)
    for seed in seeds:
        feed(seed)
    for _ in range(10 if name == "tables" else 100):
        damaged = bytearray(random.choice(seeds))
        damaged[random.randrange(len(damaged))] = random.randrange(256)
        feed(bytes(damaged))
