"""A table, and as much of a row as goes with it."""

from bisect import bisect_left

import numpy as np

from tests.oracles.keys import Index
from tickwright.sim import RulesError

_FIRST_CAPACITY = 16
_SCANNED_IN_PYTHON = 48
"""For so few rows, NumPy costs more to call than it saves."""


def _fill(rows, values, first_entity):
    for row in range(len(rows)):
        for cell in range(1, len(values)):
            rows[row, cell] = values[cell]
        rows[row, 0] = first_entity + row


def _compact(rows, removed):
    kept = 0
    for row in range(len(removed)):
        if not removed[row]:
            for cell in range(rows.shape[1] if kept < row else 0):
                rows[kept, cell] = rows[row, cell]
            kept += 1
    return kept


class Row:
    """A table releases its memoryview whenever rows move, and a stale row then finds itself."""

    def __init__(self, values=()):
        self._cells = memoryview(np.array([0, *values], np.int64)).cast("B").cast("q")
        self._base, self._id, self._table = 0, 0, None

    @property
    def id(self):
        return self._id

    def read(self, place):
        try:
            return self._cells[self._base + place]
        except ValueError:
            self._table.rebind(self)
            return self._cells[self._base + place]

    def write(self, place, value):
        self.read(place)
        self._cells[self._base + place] = value
        if self._table.spec.columns[place].key:
            self._table.layout += 1


class Table:
    """The rows of one kind. Iteration is in order of id, and `table[0]` is the first row.

    A loop skips rows despawned during it, and does not visit rows spawned during it.
    """

    def __init__(self, kind):
        self.kind = kind
        self.spec = kind.__table__
        self._width = self.spec.width
        self._count = 0
        # Removal waits for `settle`, so that a system which despawns many rows moves the rest once.
        self._removed = {}
        self.layout = 0
        """Rises whenever a row's position or key changes."""
        self._indexes = {}
        self._cells = memoryview(b"")
        self._adopt(np.zeros((min(_FIRST_CAPACITY, self.spec.limit), self._width), np.int64))

    def __len__(self):
        return self._count - len(self._removed)

    def __iter__(self):
        return self.first(self._count)

    def __getitem__(self, position):
        self.settle()
        if not -self._count <= position < self._count:
            raise IndexError(f"table {self.spec.name} has no row {position}; it has {self._count}")
        return self._row(position % self._count)

    def __contains__(self, entity):
        return self._find(entity) >= 0 and entity not in self._removed

    def get(self, entity):
        """The row with this id, or None."""
        slot = self._find(entity)
        return None if slot < 0 or entity in self._removed else self._row(slot)

    def where(self, column, key):
        """The rows whose key column has this value, in order of id."""
        if not self._count:
            return []
        index, rows = self._index(column), []
        slot = index.first(key)
        while slot >= 0:
            if self._ids[slot] not in self._removed:
                rows.append(self._row(slot))
            slot = index.next(slot)
        return rows

    def at_most(self, column, value):
        """The rows in which a column holds no more than a value, such as those that are due."""
        if len(self) > _SCANNED_IN_PYTHON or column not in self.spec.index:
            return [
                self._row(slot) for slot in (self.column(column) <= value).nonzero()[0].tolist()
            ]
        if self._removed:
            self.settle()
        cells = self._flat[self.spec.index[column] : self._count * self._width : self._width]
        if not cells or min(cells) > value:
            return []
        return [self._row(slot) for slot, cell in enumerate(cells) if cell <= value]

    def index(self, column="id"):
        """The positions of rows by a key column or by id, for a kernel."""
        self.settle()
        return self._index(column)

    def column(self, name):
        """One column as a writable array. It is good until the next spawn or despawn."""
        if name not in self.spec.index:
            raise RulesError(f"table {self.spec.name} has no column {name!r}")
        return self.matrix()[:, self.spec.index[name]]

    def despawn(self, entity):
        """Remove the row with this id, if it is there."""
        slot = self._find(entity)
        if slot >= 0:
            self._removed[entity] = slot
            # At once, or whether the row could still be read would depend on the table's capacity.
            self._invalidate()

    def despawn_where(self, mask):
        """Remove the rows picked by a mask, such as `table.column("hp") <= 0`."""
        if len(mask) != len(self):
            raise RulesError(f"table {self.spec.name} has {len(self)} rows, not {len(mask)}")
        self.settle()
        if (count := _compact(self._data, np.ascontiguousarray(mask, np.uint8))) != self._count:
            self._resize(count)

    def first(self, count):
        cells = self._cells
        for slot, entity in enumerate(self._ids[:count].tolist()):
            if cells is self._cells and not self._removed:
                yield self._row(slot)
            elif (row := self.get(entity)) is not None:
                yield row

    def matrix(self):
        if self._removed:
            self.settle()
        return self._data[: self._count]

    def append(self, row, entity):
        """Copy a loose row in under a new, higher id, and make `row` refer to the copy."""
        if row._table is not None:
            raise RulesError(f"{self.spec.name} {row.id} is already in a world")
        if self._count == len(self._data):
            self._reserve(1)
        base = self._count * self._width
        self._flat[base : base + len(row._cells)] = row._cells
        self._flat[base] = entity
        self._count += 1
        row._cells, row._base, row._id, row._table = self._cells, base, entity, self
        return row

    def extend(self, count, first_entity, values=None):
        """Add `count` rows of these values or the defaults, and return them to be filled in."""
        self._reserve(count)
        rows = self._data[self._count : self._count + count]
        _fill(rows, np.array(values or self.spec.defaults, np.int64), first_entity)
        self._count += count
        return rows

    def settle(self):
        if not self._removed:
            return
        slots = sorted(self._removed.values())
        for gone, (slot, end) in enumerate(zip(slots, [*slots[1:], self._count], strict=True)):
            self._move(slot - gone, slot + 1, end)
        self._count -= len(slots)
        self._removed.clear()
        self.layout += 1
        self._invalidate()

    def rebind(self, row):
        slot = self._find(row._id)
        if slot < 0 or row._id in self._removed:
            raise RulesError(f"{self.spec.name} {row._id} was used after it was despawned")
        row._cells, row._base = self._cells, slot * self._width

    def load(self, rows):
        self.reset(len(rows))[:] = rows

    def reset(self, count):
        """Hold exactly `count` rows, and return them to be overwritten."""
        self._resize(count)
        return self._data[:count]

    def _resize(self, count):
        self._removed.clear()
        self._count = 0
        if count > len(self._data):
            self._reserve(count)
        self._count = count
        self.layout += 1
        self._invalidate()

    def _index(self, column):
        index = self._indexes.get(column)
        if index is None:
            place = self.spec.index.get(column)
            if place is None or (place and not self.spec.columns[place].key):
                raise RulesError(f"{self.spec.name}.{column} must be declared as column(key=True)")
            index = self._indexes[column] = Index(place)
        index.catch_up(self._data, self._count, self.layout)
        return index

    def _row(self, slot):
        row = Row()
        row._cells, row._base, row._id = self._cells, slot * self._width, self._ids[slot]
        row._table = self
        return row

    def _find(self, entity):
        slot = bisect_left(self._ids, entity, 0, self._count)
        return slot if slot < self._count and self._ids[slot] == entity else -1

    def _move(self, to, start, end):
        width, flat = self._width, self._flat
        flat[to * width : (to + end - start) * width] = flat[start * width : end * width]

    def _reserve(self, extra):
        if self._count + extra <= len(self._data):
            return
        self.settle()
        needed = self._count + extra
        if needed > self.spec.limit:
            raise RulesError(f"table {self.spec.name} is full: its limit is {self.spec.limit} rows")
        if needed > len(self._data):
            capacity = min(max(needed, 2 * len(self._data)), self.spec.limit)
            grown = np.zeros((capacity, self._width), np.int64)
            grown[: self._count] = self._data[: self._count]
            self._adopt(grown)

    def _adopt(self, data):
        self._data = data
        self._bytes = data.data.cast("B")
        self._flat = self._bytes.cast("q")
        self._ids = self._flat[:: self._width]
        self._invalidate()

    def _invalidate(self):
        self._cells.release()
        self._cells = self._flat[:]
