"""Read access to a set of tables: a whole world, or the part of one that a seat was sent."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, overload

from tickwright.sim.errors import RulesError
from tickwright.sim.rows import Row, extended_kinds
from tickwright.sim.seats import Seat
from tickwright.sim.table import Table

R = TypeVar("R", bound=Row)


class View:
    """Tables by row class or by name: `view[Hero]`, `view["hero"]`."""

    def __init__(self, kinds: Iterable[type[Row]], options: Mapping[str, int | str]) -> None:
        self.options = options
        self.tables: tuple[Table[Any], ...] = tuple(Table(kind) for kind in kinds)
        self._by_key: dict[object, Table[Any]] = {
            key: table for table in self.tables for key in (table.kind, table.spec.name)
        }
        for table in self.tables:
            for base in extended_kinds(table.kind):
                if self._by_key.setdefault(base, table) is not table:
                    both = f"{self._by_key[base].spec.name} and {table.spec.name}"
                    raise RulesError(f"only one table may extend {base.__name__}, not {both}")

    @overload
    def __getitem__(self, key: type[R]) -> Table[R]: ...
    @overload
    def __getitem__(self, key: str) -> Table[Any]: ...
    def __getitem__(self, key: type[Row] | str) -> Table[Any]:
        try:
            return self._by_key[key]
        except KeyError:
            name = key if isinstance(key, str) else key.__name__
            known = ", ".join(table.spec.name for table in self.tables)
            raise RulesError(f"there is no table {name} here, only {known}") from None

    @property
    def tick(self) -> int:
        raise NotImplementedError

    @property
    def seats(self) -> Table[Seat]:
        return self[Seat]

    def option(self, name: str) -> int:
        """The value of a numeric option. For one with choices, read `options[name]`."""
        value = self.options.get(name)
        if not isinstance(value, int):
            raise RulesError(f"there is no numeric option {name!r}")
        return value

    def owned(self, kind: type[R], seat: int) -> R | None:
        """The seat's first row in a table that declares an `owner`, or None."""
        table = self[kind]
        if table.spec.owner is None:
            raise RulesError(f"table {table.spec.name} declares no owner")
        owners = table.column(table.spec.owner).tolist()
        return table[owners.index(seat)] if seat in owners else None
