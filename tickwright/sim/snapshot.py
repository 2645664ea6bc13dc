"""A world's whole state as bytes: hashing it, storing it, and comparing two field by field."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from tickwright.sim.errors import SnapshotError
from tickwright.sim.preconditions import check_instance, check_integer
from tickwright.sim.schema import INT64_MAX, TableSpec, shown_value

_CELL_BYTES = 8
LARGEST_ID = INT64_MAX >> 1
"""Far beyond any match, and far enough from overflow that a restored world can go on."""


class Difference(NamedTuple):
    """One field that differs between two snapshots.

    A row that only one side has is reported once, under the field `id`.
    """

    table: str
    """The name of the row's table."""
    entity: int
    """The id of the row."""
    field: str
    """The name of the column."""
    left: int | str | None
    """The value in the snapshot whose `diff` was called, or None if it lacks the row."""
    right: int | str | None
    """The value in the other snapshot, or None if it lacks the row."""

    def __str__(self) -> str:
        sides = (self.left, self.right)
        left, right = ("absent" if side is None else shown_value(side) for side in sides)
        return f"{self.table} {self.entity} {self.field}: {left} != {right}"


class Snapshot(NamedTuple):
    """An unchanging copy of a world's whole state, from `World.snapshot`. It can be pickled."""

    specs: Sequence[TableSpec]
    """The declaration of each table."""
    tables: tuple[bytes, ...]
    """The bytes of each table's rows, in the order of `World.tables`."""

    def hash(self) -> int:
        """A 64-bit hash of the state, which is the same on every machine."""
        return xxhash.xxh3_64_intdigest(self.to_bytes())

    def to_bytes(self) -> bytes:
        """The state as bytes: each table's size, then each table's rows, as little-endian int64."""
        sizes = struct.pack(f"<{len(self.tables)}Q", *map(len, self.tables))
        return b"".join((sizes, *self.tables))

    @classmethod
    def from_bytes(cls, specs: Sequence[TableSpec], data: bytes) -> "Snapshot":
        """Read what `to_bytes` gave. Raises SnapshotError if it does not fit these tables."""
        offset = _CELL_BYTES * len(specs)
        sizes = struct.unpack_from(f"<{len(specs)}Q", data) if len(data) >= offset else ()
        if offset + sum(sizes) != len(data):
            raise SnapshotError(f"{len(data)} bytes do not match the state's own table sizes")
        tables = []
        for spec, size in zip(specs, sizes, strict=True):
            count, spare = divmod(size, spec.width * _CELL_BYTES)
            if spare or count > spec.limit:
                raise SnapshotError(f"table {spec.name} cannot be {size} bytes long")
            tables.append(data[offset : offset + size])
            offset += size
            ids = _rows(spec, tables[-1])[:, 0]
            if count and (ids[0] < 1 or (ids[1:] <= ids[:-1]).any()):
                raise SnapshotError(f"the ids in table {spec.name} are not in rising order")
            if count and ids[-1] > LARGEST_ID:
                raise SnapshotError(f"table {spec.name} cannot have the id {ids[-1]}")
        return cls(specs, tuple(tables))

    def check_fits(self, specs: Sequence[TableSpec]) -> None:
        """Raise SnapshotError unless these tables have the widths that the snapshot's have."""
        if len(specs) != len(self.specs):
            raise SnapshotError(f"the snapshot has {len(self.specs)} tables, not {len(specs)}")
        for ours, theirs in zip(self.specs, specs, strict=True):
            if ours.width != theirs.width:
                raise SnapshotError(f"the snapshot's table {ours.name} does not fit {theirs.name}")

    def rows(self, table: int) -> NDArray[np.int64]:
        """The cells of the table at this place in `tables`, as a read-only matrix.

        Raises IndexError if there is no such table.
        """
        check_integer(table, "a table's place")
        if not -len(self.specs) <= table < len(self.specs):
            raise IndexError(f"the snapshot has no table {table}; it has {len(self.specs)}")
        return _rows(self.specs[table], self.tables[table])

    def diff(self, other: "Snapshot") -> Iterator[Difference]:
        """Every field that differs from `other`, by table, then id, then column.

        Raises SnapshotError if the two have different tables.
        """
        check_instance(other, Snapshot, "the other snapshot")
        other.check_fits(self.specs)
        return self._differences(other)

    def _differences(self, other: "Snapshot") -> Iterator[Difference]:
        for place, spec in enumerate(self.specs):
            if self.tables[place] != other.tables[place]:
                yield from _diff_rows(spec, self.rows(place), other.rows(place))


def _rows(spec: TableSpec, data: bytes) -> NDArray[np.int64]:
    return np.frombuffer(data, np.int64).reshape(-1, spec.width)


def _diff_rows(
    spec: TableSpec, left: NDArray[np.int64], right: NDArray[np.int64]
) -> Iterator[Difference]:
    shared, in_left, in_right = np.intersect1d(left[:, 0], right[:, 0], return_indices=True)
    changed = shared[(left[in_left] != right[in_right]).any(axis=1)]
    for entity in np.union1d(changed, np.setxor1d(left[:, 0], right[:, 0])).tolist():
        ours, theirs = _find(left, entity), _find(right, entity)
        if ours is None or theirs is None:
            sides = (None, entity) if ours is None else (entity, None)
            yield Difference(spec.name, entity, "id", *sides)
            continue
        for field, mine, yours in _diff_fields(spec, ours, theirs):
            yield Difference(spec.name, entity, field, mine, yours)


def _diff_fields(
    spec: TableSpec, left: list[int], right: list[int]
) -> Iterator[tuple[str, int | str, int | str]]:
    for first, column in spec.named_columns:
        own = slice(first, first + column.width)
        if left[own] == right[own]:
            continue
        mine = column.value_of(left[own])
        yours = column.value_of(right[own])
        if mine != yours:
            yield column.name, mine, yours
            continue
        # Cells that were not written as text can differ and still read alike.
        for each, mine, yours in zip(spec.columns[own], left[own], right[own], strict=True):
            if mine != yours:
                yield each.name, mine, yours


def _find(rows: NDArray[np.int64], entity: int) -> list[int] | None:
    place = np.searchsorted(rows[:, 0], entity)
    return rows[place].tolist() if place < len(rows) and rows[place, 0] == entity else None
