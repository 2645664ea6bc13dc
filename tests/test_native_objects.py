"""Native classes as Python objects: attributes, weak references, copies and pickles."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

from tests.support.games import Walker, walkers
from tickwright.protocol import FrameDecoder
from tickwright.sim import (
    Batch,
    Bvh,
    Grid,
    Quadtree,
    Rng,
    Row,
    Setup,
    SweepAndPrune,
    Table,
    View,
    World,
    column,
)


class Dot(Row, position=("x", "y")):
    x: int = 0
    y: int = 0
    colour: int = column(key=True)


class NamedGrid(Grid):
    def __init__(self, name):
        super().__init__(16)
        self.name = name


def dots(count, first_id=1):
    table = Table(Dot)
    for n in range(count):
        table.append(Dot(x=n * 7 % 40 * 10, y=n * 11 % 30, colour=n % 2), first_id + n)
    return table


def searched(index):
    found = np.zeros(64, np.int64)
    count = index.in_box(200, 0, 120, 25, found)
    return index.near(100, 0, 50), found[:count].tolist()


SPATIAL = {
    "grid": lambda: Grid(256),
    "subclass": lambda: NamedGrid("mine"),
    "sweep and prune": SweepAndPrune,
    "bvh": Bvh,
    "quadtree": Quadtree,
}
OBJECTS = {
    **SPATIAL,
    "world": lambda: World(walkers, Setup.filled(walkers, 1)),
    "view": lambda: View([Dot], {}),
    "table": lambda: dots(3),
    "batch": lambda: Batch(dots(3)),
    "index": lambda: dots(3).index("colour"),
    "rng": lambda: Rng.seeded(1),
    "decoder": lambda: FrameDecoder(100),
}
COPIERS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda original: pickle.loads(pickle.dumps(original)),
    "text pickle": lambda original: pickle.loads(pickle.dumps(original, 0)),
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object_takes_attributes_and_weak_references(kind):
    made = OBJECTS[kind]()
    made.itself = made
    reference = weakref.ref(made)
    assert reference().itself is made
    del made
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("how", COPIERS)
@pytest.mark.parametrize("kind", SPATIAL)
@pytest.mark.parametrize("counts", [(), (0,), (40,), (60, 25)])
def test_a_spatial_index_copies_to_a_separate_one(kind, how, counts):
    index = SPATIAL[kind]()
    index.note = "kept"
    for count in counts:
        index.rebuild(dots(count))
    before = searched(index)
    twin = COPIERS[how](index)
    index.rebuild(dots(50, first_id=100))
    assert (type(twin), vars(twin), searched(twin)) == (type(index), vars(index), before)
    twin.rebuild(dots(50, first_id=100))
    assert searched(twin) == searched(index) != before


@pytest.mark.parametrize("how", COPIERS)
@pytest.mark.parametrize("cut", [0, 2, 7])
def test_a_decoder_copies_to_a_separate_one_in_mid_frame(how, cut):
    data = b"\x07\0\0\0\x05hello"
    decoder = FrameDecoder(100)
    decoder.exceptions[9] = int
    decoder.note = "kept"
    assert next(iter(decoder.feed(data + data[:cut]))) == (7, b"hello")
    twin = COPIERS[how](decoder)
    assert (twin.max_bytes, twin.exceptions, vars(twin)) == (100, {9: int}, {"note": "kept"})
    for each in (twin, decoder):
        assert list(each.feed(data[cut:])) == [(7, b"hello")]


def test_a_copied_index_finds_the_same_rows():
    index = dots(4).index("colour")
    index.note = "kept"
    twin = copy.copy(index)
    assert (twin.first(1), twin.next(1), twin.next(3), twin.note) == (1, 3, -1, "kept")


def test_a_copied_batch_has_the_same_rows():
    batch = Batch(dots(4))
    batch.count, batch.note = 2, "kept"
    twin = copy.copy(batch)
    batch.count = 3
    assert ([row.id for row in twin], twin.note) == ([1, 2], "kept")


def test_a_copied_row_of_a_table_is_the_same_row():
    row = dots(1)[0]
    copy.copy(row).x = 5
    assert row.x == 5


@pytest.mark.parametrize("how", COPIERS)
@pytest.mark.parametrize(
    ("kind", "advice"),
    [("world", "snapshot"), ("view", "matrix"), ("table", "matrix"), ("rng", "Rng.seeded")],
)
def test_what_cannot_be_copied_says_what_to_do(kind, advice, how):
    with pytest.raises(TypeError, match=f"cannot be copied or pickled: .*{advice}"):
        COPIERS[how](OBJECTS[kind]())


@pytest.mark.parametrize("how", COPIERS)
def test_a_copied_snapshot_makes_a_separate_world(how):
    world, twin = OBJECTS["world"](), OBJECTS["world"]()
    world.spawn(Walker())
    twin.restore(COPIERS[how](world.snapshot()))
    world.step()
    assert twin.tick == 0
    twin.step()
    assert twin.hash() == world.hash()


def test_a_matrix_makes_a_separate_table():
    table, twin = dots(3), Table(Dot)
    twin.load(table.matrix().copy())
    table[1].x = -1
    assert twin.column("x").tolist() == [0, 70, 140]
