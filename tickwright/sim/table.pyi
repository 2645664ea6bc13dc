from collections.abc import Iterator, Sequence
from types import GenericAlias
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.keys import Index
from tickwright.sim.rows import Row
from tickwright.sim.storage import Storage

_R = TypeVar("_R", bound=Row)

class Table(Storage, Generic[_R]):
    """The rows of one `Row` class, in order of id.

    A system gets one by annotating a parameter as `Table[Hero]`, or from `world[Hero]`.
    `len(table)` counts the rows, `table[0]` is the row at the first position, and `entity in table`
    looks for an id. Positions change when rows are despawned, so store ids instead.

    A loop skips rows despawned during it, and does not visit rows spawned during it. A method that
    names a column raises RulesError if the table lacks it, or if it holds text. Copying or pickling
    a table raises TypeError.
    """

    def __init__(self, kind: type[_R]) -> None: ...
    @classmethod
    def __class_getitem__(cls, kind: Any) -> GenericAlias: ...
    @property
    def kind(self) -> type[_R]:
        """The `Row` class of the table's rows."""
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_R]: ...
    def __getitem__(self, position: int, /) -> _R: ...
    def __contains__(self, entity: int, /) -> bool: ...
    def get(self, entity: int) -> _R | None:
        """The row with this id, or None."""
    def where(self, column: str, key: int) -> list[_R]:
        """The rows whose key column has this value, in order of id.

        Raises RulesError unless the column is declared with `key=True`.
        """
    def at_most(self, column: str, value: int) -> list[_R]:
        """The rows in which a column holds no more than `value`, such as those that are due."""
    def index(self, column: str = "id") -> Index:
        """An `Index` of the rows by id or by a key column, to pass to a kernel.

        Raises RulesError unless the column is `id`, or is declared with `key=True`.
        """
    def column(self, name: str) -> NDArray[np.int64]:
        """One column as a writable NumPy array, which is valid until the next spawn or despawn.

        Writes are not checked. Do not change a key column this way, since its index would not
        notice.
        """
    def matrix(self) -> NDArray[np.int64]:
        """Every cell as a writable NumPy array, with one row for each row and the ids in column 0.

        It is valid until the next spawn or despawn.
        """
    def despawn(self, entity: int) -> None:
        """Remove the row with this id, if it is there.

        Raises RulesError for a table of events, seats or inputs.
        """
    def despawn_where(self, mask: NDArray[np.bool_]) -> None:
        """Remove the rows that a mask picks, such as `table.column("hp") <= 0`.

        Raises RulesError as `despawn` does, and unless the mask has one entry for each row.
        """
    def first(self, count: int) -> Iterator[_R]:
        """Iterate over the first `count` rows."""
    def append(self, row: _R, entity: int) -> _R:
        """Copy a loose row in under the id `entity`, and return it, now referring to the copy.

        This is for a table outside any world. In a world, use `World.spawn`, which chooses the id.
        Raises RulesError if the table is full, or the id is not above all that it has.
        """
    def extend(
        self, count: int, first_entity: int, values: Sequence[int] | None = None
    ) -> NDArray[np.int64]:
        """Add `count` rows with ids from `first_entity`, and return them as a matrix to fill in.

        Each starts as `values`, which has every cell with the id first, or else as the defaults.
        Like `append`, this is for a table outside any world, and raises as that does.
        """
    def reset(self, count: int) -> NDArray[np.int64]:
        """Make a table outside any world hold exactly `count` rows, and return them as a matrix.

        The caller must overwrite every cell, with ids in rising order. Raises RulesError if `count`
        is over the table's limit.
        """
    def load(self, rows: NDArray[np.int64]) -> None:
        """Replace every row of a table outside any world with those of a matrix.

        Raises ValueError unless the matrix is as wide as the table, with rising ids in column 0.
        """

class Batch(Generic[_R]):
    """The pending events of one type, or the one command, that a handler is given.

    Annotate one parameter of a handler as `Batch[Kill]`, and loop over it. The events are removed
    once every handler has seen them, so do not keep their rows.
    """

    count: int
    """How many of the table's first rows are in the batch. The engine sets it."""
    def __init__(self, table: Table[_R]) -> None: ...
    @classmethod
    def __class_getitem__(cls, kind: Any) -> GenericAlias: ...
    @property
    def table(self) -> Table[_R]:
        """The table of pending events, which also has any that were raised during this batch."""
    def __copy__(self) -> Self: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_R]: ...
    def __getitem__(self, position: int, /) -> _R: ...
    def column(self, name: str) -> NDArray[np.int64]:
        """One column as a writable NumPy array, valid until another such event is raised."""
