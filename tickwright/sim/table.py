"""Storage for one table: dense int64 rows, always in order of id."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.errors import RulesError
from tickwright.sim.kernels import Ints, Matrix, Octets, kernel
from tickwright.sim.keys import Index
from tickwright.sim.rows import Event, Row

R = TypeVar("R", bound=Row)

_FIRST_CAPACITY = 16
_CELL_BYTES = 8
_SCANNED_IN_PYTHON = 48
"""For so few rows, NumPy costs more to call than it saves."""


@kernel
def _fill(rows: Matrix, values: Ints, first_entity: int) -> None:
    for row in range(len(rows)):
        for cell in range(1, len(values)):
            rows[row, cell] = values[cell]
        rows[row, 0] = first_entity + row


@kernel
def _compact(rows: Matrix, removed: Octets) -> int:
    kept = 0
    for row in range(len(removed)):
        if not removed[row]:
            for cell in range(rows.shape[1] if kept < row else 0):
                rows[kept, cell] = rows[row, cell]
            kept += 1
    return kept


class Table(Generic[R]):
    """The rows of one kind. Iteration is in order of id, and `table[0]` is the first row.

    A loop skips rows despawned during it, and does not visit rows spawned during it.
    """

    def __init__(self, kind: type[R]) -> None:
        self.kind = kind
        self.spec = kind.__table__
        self._width = self.spec.width
        self._count = 0
        # Removal waits for `settle`, so that a system which despawns many rows moves the rest once.
        self._removed: dict[int, int] = {}
        self.layout = 0
        """Rises whenever a row's position or key changes."""
        self._indexes: dict[str, Index] = {}
        self._cells = memoryview(b"")
        self._adopt(np.zeros((min(_FIRST_CAPACITY, self.spec.limit), self._width), np.int64))

    def __len__(self) -> int:
        return self._count - len(self._removed)

    def __iter__(self) -> Iterator[R]:
        return self.first(self._count)

    def __getitem__(self, position: int) -> R:
        self.settle()
        if not -self._count <= position < self._count:
            raise IndexError(f"table {self.spec.name} has no row {position}; it has {self._count}")
        return self._row(position % self._count)

    def __contains__(self, entity: int) -> bool:
        return self._find(entity) >= 0 and entity not in self._removed

    def get(self, entity: int) -> R | None:
        """The row with this id, or None."""
        slot = self._find(entity)
        return None if slot < 0 or entity in self._removed else self._row(slot)

    def where(self, column: str, key: int) -> list[R]:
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

    def at_most(self, column: str, value: int) -> list[R]:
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

    def index(self, column: str = "id") -> Index:
        """The positions of rows by a key column or by id, for a kernel."""
        self.settle()
        return self._index(column)

    def column(self, name: str) -> NDArray[np.int64]:
        """One column as a writable array. It is good until the next spawn or despawn."""
        if name not in self.spec.index:
            raise RulesError(f"table {self.spec.name} has no column {name!r}")
        return self.matrix()[:, self.spec.index[name]]

    def despawn(self, entity: int) -> None:
        """Remove the row with this id, if it is there."""
        self._refuse_events()
        slot = self._find(entity)
        if slot >= 0:
            self._removed[entity] = slot
            # At once, or whether the row could still be read would depend on the table's capacity.
            self._invalidate()

    def despawn_where(self, mask: NDArray[np.bool_]) -> None:
        """Remove the rows picked by a mask, such as `table.column("hp") <= 0`."""
        self._refuse_events()
        if len(mask) != len(self):
            raise RulesError(f"table {self.spec.name} has {len(self)} rows, not {len(mask)}")
        self.settle()
        if (count := _compact(self._data, np.ascontiguousarray(mask, np.uint8))) != self._count:
            self._resize(count)

    # The rest serves the engine; rules have no need of it.

    def first(self, count: int) -> Iterator[R]:
        cells = self._cells
        for slot, entity in enumerate(self._ids[:count].tolist()):
            if cells is self._cells and not self._removed:
                yield self._row(slot)
            elif (row := self.get(entity)) is not None:
                yield row

    def matrix(self) -> NDArray[np.int64]:
        if self._removed:
            self.settle()
        return self._data[: self._count]

    def fixed_cells(self) -> "memoryview[int]":
        """Every cell, for a table that never grows again. It stays good across restores."""
        return self._flat

    def kernel_value(self) -> NDArray[Any]:
        if self._removed:
            self.settle()
        return self._records[: self._count]

    def records_as(self, base: type[Row]) -> NDArray[Any]:
        """Only the leading columns, which this table has from an extensible one."""
        if self._removed:
            self.settle()
        if base not in self._leading:
            if not issubclass(self.kind, base):
                raise RulesError(f"table {self.spec.name} does not extend {base.__name__}")
            stride = (self._width * _CELL_BYTES,)
            kind = base.__table__.record_type
            self._leading[base] = np.ndarray(len(self._data), kind, self._data, 0, stride)
        return self._leading[base][: self._count]

    def append(self, row: R, entity: int) -> R:
        """Copy a loose row in under a new, higher id, and make `row` refer to the copy."""
        if row._table is not None:
            raise RulesError(f"{self.spec.name} {row.id} is already in a world")
        if self._count == len(self._data):
            self._reserve(1)
        if type(row) is not self.kind:  # A row of the table that this one extends.
            self._data[self._count] = self.spec.defaults
        base = self._count * self._width
        self._flat[base : base + len(row._cells)] = row._cells
        self._flat[base] = entity
        self._count += 1
        row._cells, row._base, row._id, row._table = self._cells, base, entity, self
        return row

    def extend(
        self, count: int, first_entity: int, values: Sequence[int] | None = None
    ) -> NDArray[np.int64]:
        """Add `count` rows of these values or the defaults, and return them to be filled in."""
        self._reserve(count)
        rows = self._data[self._count : self._count + count]
        _fill(rows, np.array(values or self.spec.defaults, np.int64), first_entity)
        self._count += count
        return rows

    def drop_first(self, count: int) -> None:
        self.settle()
        self._move(0, count, self._count)
        self._count -= count
        self.layout += 1
        self._invalidate()

    def settle(self) -> None:
        if not self._removed:
            return
        slots = sorted(self._removed.values())
        for gone, (slot, end) in enumerate(zip(slots, [*slots[1:], self._count], strict=True)):
            self._move(slot - gone, slot + 1, end)
        self._count -= len(slots)
        self._removed.clear()
        self.layout += 1
        self._invalidate()

    def rebind(self, row: R) -> None:
        slot = self._find(row._id)
        if slot < 0 or row._id in self._removed:
            raise RulesError(f"{self.spec.name} {row._id} was used after it was despawned")
        row._cells, row._base = self._cells, slot * self._width

    def dump(self) -> bytes:
        if self._removed:
            self.settle()
        return self._flat[: self._count * self._width].tobytes()

    def load(self, rows: NDArray[np.int64]) -> None:
        self.reset(len(rows))[:] = rows

    def reset(self, count: int) -> NDArray[np.int64]:
        """Hold exactly `count` rows, and return them to be overwritten."""
        self._resize(count)
        return self._data[:count]

    def load_bytes(self, data: bytes) -> None:
        self._resize(len(data) // (self._width * _CELL_BYTES))
        self._bytes[: len(data)] = data

    def _refuse_events(self) -> None:
        if issubclass(self.kind, Event):
            raise RulesError(f"event {self.spec.name} cannot be despawned: every handler sees it")

    def _resize(self, count: int) -> None:
        self._removed.clear()
        self._count = 0
        if count > len(self._data):
            self._reserve(count)
        self._count = count
        self.layout += 1
        self._invalidate()

    def _index(self, column: str) -> Index:
        index = self._indexes.get(column)
        if index is None:
            place = self.spec.index.get(column)
            if place is None or (place and not self.spec.columns[place].key):
                raise RulesError(f"{self.spec.name}.{column} must be declared as column(key=True)")
            index = self._indexes[column] = Index(place)
        index.catch_up(self._data, self._count, self.layout)
        return index

    def _row(self, slot: int) -> R:
        row = object.__new__(self.kind)
        row._cells, row._base, row._id = self._cells, slot * self._width, self._ids[slot]
        row._table = self
        return row

    def _find(self, entity: int) -> int:
        slot = bisect_left(self._ids, entity, 0, self._count)
        return slot if slot < self._count and self._ids[slot] == entity else -1

    def _move(self, to: int, start: int, end: int) -> None:
        width, flat = self._width, self._flat
        flat[to * width : (to + end - start) * width] = flat[start * width : end * width]

    def _reserve(self, extra: int) -> None:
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

    def _adopt(self, data: NDArray[np.int64]) -> None:
        self._data = data
        self._records = data.reshape(-1).view(self.spec.record_type)
        self._leading: dict[type[Row], NDArray[Any]] = {}
        self._bytes = data.data.cast("B")
        self._flat = self._bytes.cast("q")
        self._ids = self._flat[:: self._width]
        self._invalidate()

    def _invalidate(self) -> None:
        self._cells.release()
        self._cells = self._flat[:]


class Batch(Generic[R]):
    """The pending events of one type, as a handler receives them."""

    def __init__(self, table: Table[R]) -> None:
        self.table = table
        self.count = 0

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[R]:
        return self.table.first(self.count)

    def __getitem__(self, position: int) -> R:
        return self.table[range(self.count)[position]]

    def kernel_value(self) -> NDArray[Any]:
        return self.table.kernel_value()[: self.count]

    def records_as(self, base: type[Row]) -> NDArray[Any]:
        return self.table.records_as(base)[: self.count]

    def column(self, name: str) -> NDArray[np.int64]:
        """One column as a writable array. It is good until the next event of this type."""
        return self.table.column(name)[: self.count]
