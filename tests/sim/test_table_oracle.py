"""Whatever is done to a native table, it gives what the released one gave."""

from itertools import count
from random import Random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.oracles import table as released
from tickwright.sim import Row, RulesError, Table, column

LIMIT = 70


class Thing(Row, limit=LIMIT):
    group: int = column(key=True)
    hp: int = 3


class NativeSide:
    def __init__(self):
        self.table = Table(Thing)

    def loose(self, group, hp):
        return Thing(group=group, hp=hp)

    def read(self, row):
        return row.id, row.group, row.hp

    def write(self, row, place, value):
        setattr(row, Thing.__table__.columns[place].name, value)


class ReleasedSide:
    def __init__(self):
        self.table = released.Table(Thing)

    def loose(self, group, hp):
        return released.Row([group, hp])

    def read(self, row):
        return row.id, row.read(1), row.read(2)

    def write(self, row, place, value):
        row.write(place, value)


class Script:
    """One table, with rows and a loop that are kept while it changes. Each `do_` takes a number."""

    def __init__(self, side):
        self.side, self.table = side, side.table
        self.next_id = 1
        self.kept = []
        self.loop = iter(())

    def shown(self, rows):
        rows = [row for row in rows if row is not None]
        self.kept = (self.kept + rows[:2])[-8:]
        return [self.side.read(row) for row in rows]

    def some_id(self, number):
        return self.next_id - number % 24

    def do_append(self, number):
        if len(self.table) == LIMIT:
            return None
        self.next_id += 1 + number % 2
        row = self.side.loose(key_for(number), number)
        return self.shown([self.table.append(row, self.next_id - 1)])

    def do_extend(self, number):
        added = min(number % 20, LIMIT - len(self.table))
        values = [0, key_for(number), number] if number % 3 else None
        self.next_id += added
        return self.table.extend(added, self.next_id - added, values).tolist()

    def do_despawn(self, number):
        self.table.despawn(self.some_id(number))

    def do_despawn_where(self, number):
        self.table.despawn_where(np.arange(len(self.table)) % 9 == number % 12)

    def do_get(self, number):
        entity = self.some_id(number)
        return entity in self.table, self.shown([self.table.get(entity)])

    def do_getitem(self, number):
        return self.shown([self.table[number % 40 - 20]])

    def do_where(self, number):
        return self.shown(self.table.where("group", key_for(number)))

    def do_at_most(self, number):
        return self.shown(self.table.at_most("hp", number))

    def do_index(self, number):
        name, key = ("group", key_for(number)) if number % 3 else ("id", self.some_id(number))
        index = self.table.index(name)
        positions = [index.first(key)]
        while positions[-1] != -1:
            positions.append(index.next(positions[-1]))
        return positions

    def do_column(self, number):
        self.table.column("hp")[::3] = number

    def do_load(self, number):
        self.table.load(self.table.matrix()[number % 3 :: 1 + number % 2].copy())

    def do_read_kept(self, number):
        return self.side.read(self.kept[number % len(self.kept)]) if self.kept else None

    def do_write_kept(self, number):
        if self.kept:
            self.side.write(self.kept[number % len(self.kept)], 1 + number % 2, key_for(number))

    def do_start_loop(self, number):
        some = min(number % 9, len(self.table))
        self.loop = iter(self.table) if number % 2 else self.table.first(some)
        return self.do_go_on(0)

    def do_go_on(self, number):
        return self.shown([next(self.loop, None) for _ in range(1 + number % 3)])

    def run(self, operation, number):
        """The result, and what caches of the table go by, which must change at the same times."""
        try:
            result = getattr(self, operation)(number)
        except (RulesError, IndexError) as error:
            result = repr(error)
        return result, len(self.table), self.table.layout


def key_for(number):
    """Few keys, some of which share a bucket."""
    return (number % 5 - 1) << (62 if number % 7 == 0 else 0) if number % 5 < 3 else number % 11


OPERATIONS = [name for name in vars(Script) if name.startswith("do_")]
WEIGHTED = OPERATIONS + ["do_append", "do_despawn", "do_go_on"] * 3


@settings(max_examples=150)
@given(st.integers(0), st.integers(1, 200))
def test_any_operations_give_the_released_results_and_change_the_layout_alike(seed, length):
    random = Random(seed)
    ours, theirs = Script(NativeSide()), Script(ReleasedSide())
    for _ in range(length):
        step = random.choice(WEIGHTED), random.randrange(1000)
        assert ours.run(*step) == theirs.run(*step), step
    assert ours.table.matrix().tolist() == theirs.table.matrix().tolist()


def test_a_table_that_is_emptied_and_refilled_at_its_limit_settles_when_the_released_one_did():
    ours, theirs = Script(NativeSide()), Script(ReleasedSide())
    numbers = count()
    for operation in ["do_extend"] * 20 + ["do_despawn", "do_append", "do_where"] * 40:
        step = operation, next(numbers)
        assert ours.run(*step) == theirs.run(*step), step
    assert len(ours.table) == LIMIT
