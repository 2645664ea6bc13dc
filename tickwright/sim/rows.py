"""Rows: classes that declare a table, and whose instances read and write one row of it."""

import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import index as as_integer
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Self,
    dataclass_transform,
    get_origin,
    get_type_hints,
)

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.schema import INT64_MAX, INT64_MIN, Audience, Column, TableSpec

if TYPE_CHECKING:
    from tickwright.sim.table import Table

_ROOT = TableSpec(
    name="row", columns=(Column(name="id"),), limit=65_536, audience=Audience.EVERYONE
)


class _Slotted(type):
    """Denies rows a `__dict__`, so a misspelt column is an error rather than hidden state."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], /, **keywords: Any
    ) -> "_Slotted":
        return super().__new__(cls, name, bases, {"__slots__": (), **namespace}, **keywords)


@dataclass_transform(kw_only_default=True, eq_default=False)
class Row(metaclass=_Slotted):
    """Subclass this to declare a table: each annotated field is an int64 column.

    `Hero(hp=100)` makes a loose row, and `world.spawn` puts it in its table.
    """

    __slots__ = ("_base", "_cells", "_id", "_table")
    __table__: ClassVar[TableSpec]

    _cells: memoryview
    _base: int
    _id: int
    _table: "Table[Any] | None"

    def __init_subclass__(
        cls,
        *,
        name: str | None = None,
        limit: int | None = None,
        audience: Audience | None = None,
        owner: str | None = None,
        team: str | None = None,
        position: tuple[str, str] | None = None,
        sight: str | None = None,
        priority: int | None = None,
        rewind: bool | None = None,
        max_loops: int | None = None,
        timed: bool | None = None,
        extensible: bool | None = None,
    ) -> None:
        parent = getattr(cls, "__table__", _ROOT)
        columns = {each.name: each for each in parent.columns}
        hints = get_type_hints(cls, localns={"Table": list}, include_extras=True)
        for field in cls.__annotations__:
            if get_origin(hints[field]) is not ClassVar:
                columns[field] = _declare(cls, field, hints[field])
                accessor = _accessor(list(columns).index(field), field, hints[field] is bool)
                setattr(cls, field, _keyed(accessor) if columns[field].key else accessor)
        given: dict[str, Any] = {
            "name": name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower(),
            "columns": tuple(columns.values()),
            "limit": limit,
            "audience": audience,
            "owner": owner,
            "team": team,
            "position": position,
            "sight": sight,
            "priority": priority,
            "rewind": rewind,
            "max_loops": max_loops,
            "timed": timed,
            "extensible": extensible,
        }
        # What is not given is inherited, so a subclass of a private table is private too.
        cls.__table__ = replace(parent, **{k: v for k, v in given.items() if v is not None})

    def __init__(self, **values: int) -> None:
        spec = self.__table__
        cells = memoryview(array("q", spec.defaults))
        self._cells, self._base, self._id, self._table = cells, 0, 0, None
        for field, value in values.items():
            place = spec.index.get(field)
            if not place:
                known = ", ".join(each.name for each in spec.columns[1:])
                raise RulesError(f"{spec.name} has no column {field!r}; it has {known}")
            try:
                cells[place] = value
            except (TypeError, ValueError):
                cells[place] = _storable(self, field, value)

    @property
    def id(self) -> int:
        """Stable for the entity's life and never used again; 0 for a loose row."""
        return self._id

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Row) or type(other) is not type(self):
            return NotImplemented
        if self._id or other._id:
            return self._id == other._id
        return cells_of(self) == cells_of(other)

    def __hash__(self) -> int:
        return self._id

    def __repr__(self) -> str:
        try:
            pairs = zip(self.__table__.columns, cells_of(self), strict=True)
        except RulesError:
            return f"{type(self).__name__}(id={self._id}, despawned)"
        return f"{type(self).__name__}({', '.join(f'{c.name}={value}' for c, value in pairs)})"

    def _follow(self) -> Self:
        """Find this row again after its table has moved it."""
        assert self._table is not None
        self._table.rebind(self)
        return self


def cells_of(row: Row) -> list[int]:
    """Every column of a row, the id first."""
    try:
        return row._cells[row._base : row._base + row.__table__.width].tolist()
    except ValueError:
        return cells_of(row._follow())


def loose_row(kind: type[Row], values: Sequence[int]) -> Any:
    """A row outside any table, from every column but the id."""
    row = kind()
    row._cells[1:] = array("q", values)
    return row


def extended_kinds(kind: type[Row]) -> list[type[Row]]:
    """The extensible tables that `kind` stands in for."""
    bases = (base for base in kind.__mro__[1:] if issubclass(base, Row) and base is not Row)
    return [base for base in bases if base.__table__.extensible]


def row_class(base: type[Row], name: str, columns: Sequence[Column], **keywords: Any) -> Any:
    """Declare a table at run time, from a schema or from content."""
    namespace: dict[str, Any] = {each.name: each for each in columns}
    namespace["__annotations__"] = {each.name: Fixed if each.fixed else int for each in columns}
    return _Slotted(name, (base,), namespace, name=name, **keywords)


def _declare(cls: type, field: str, hint: object) -> Column:
    place = f"{cls.__name__}.{field}"
    if field == "id" or field.startswith("_"):
        raise RulesError(f"{place}: a column cannot be called id or start with an underscore")
    if hint not in (int, bool, Fixed):
        raise RulesError(f"{place}: a column is int, bool or Fixed, not {hint!r}")
    declared = cls.__dict__.get(field, 0)
    spec = declared if isinstance(declared, Column) else Column(default=declared)
    if not isinstance(spec.default, int):
        raise RulesError(f"{place}: the default {spec.default!r} is not an integer")
    return replace(spec, name=field, default=int(spec.default), fixed=hint == Fixed)


def _storable(row: Row, field: str, value: Any) -> int:
    place = f"{row.__table__.name}.{field}"
    try:
        whole = as_integer(value)
    except TypeError:
        raise TypeError(
            f"{place} holds integers, not the {type(value).__name__} {value!r}; "
            "use // or tickwright.sim.fixed"
        ) from None
    if not INT64_MIN <= whole <= INT64_MAX:
        raise OverflowError(f"{place} cannot hold {whole}, which does not fit in 64 bits")
    return whole


def _accessor(place: int, field: str, boolean: bool) -> property:
    # A table releases its memoryview whenever rows move. A stale row then gets ValueError and
    # looks itself up again, so the usual case pays for no check.
    def read(row: Row) -> int:
        try:
            return row._cells[row._base + place]
        except ValueError:
            return row._follow()._cells[row._base + place]

    def write(row: Row, value: int) -> None:
        try:
            row._cells[row._base + place] = value
        except (TypeError, ValueError):
            whole = _storable(row, field, value)
            row._follow()._cells[row._base + place] = whole

    getter: Callable[[Row], int] = (lambda row: read(row) != 0) if boolean else read
    return property(getter, write)


def _keyed(accessor: property) -> property:
    def write(row: Row, value: int) -> None:
        accessor.__set__(row, value)
        if row._table is not None:
            row._table.layout += 1

    return property(accessor.fget, write)


class Event(Row, audience=Audience.NOBODY):
    """Subclass this to declare an event. With an `audience`, players are told of it too."""


class Input(Row, audience=Audience.NOBODY):
    """Subclass this to declare what a player sends, with `held` and `once` fields."""

    seat: int = 0
    lag: int = 0
    """How many ticks behind this seat's screen was, for lag compensation. The server sets it."""


INPUT_FIELDS_START = Input.__table__.width
