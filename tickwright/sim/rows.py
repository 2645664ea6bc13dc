"""Rows: classes that declare a table, and whose instances read and write one row of it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, dataclass_transform, get_origin, get_type_hints

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.row_access import RowBase, RowLayout
from tickwright.sim.schema import Audience, Column, TableSpec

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
class Row(RowBase, metaclass=_Slotted):
    """Subclass this to declare a table: each annotated field is an int64 column.

    `Hero(hp=100)` makes a loose row, and `world.spawn` puts it in its table.
    """

    __table__: ClassVar[TableSpec]
    __layout__: ClassVar[RowLayout]
    _is_event: ClassVar[bool] = False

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
        hints = get_type_hints(cls, include_extras=True)
        declared = [each for each in cls.__annotations__ if get_origin(hints[each]) is not ClassVar]
        for field in declared:
            columns[field] = _declare(cls, field, hints[field])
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
        booleans = {field for field in columns if hints.get(field) is bool}
        cls.__layout__ = RowLayout(cls.__table__, booleans, cls._is_event)
        for field in declared:
            setattr(cls, field, cls.__layout__.fields[field])


def extended_kinds(kind: type[Row]) -> list[type[Row]]:
    """The extensible tables that `kind` stands in for."""
    bases = (base for base in kind.__mro__[1:] if issubclass(base, Row) and base is not Row)
    return [base for base in bases if base.__table__.extensible]


def row_class(base: type[Row], name: str, columns: Sequence[Column], **keywords: Any) -> Any:
    """Declare a table at run time, from a schema or from content."""
    if "\0" in name:
        raise RulesError(f"a table cannot be called {name!r}")
    for each in columns:  # Before the class is made, where a name such as __slots__ has a meaning.
        _check_column_name(name, each.name)
    namespace: dict[str, Any] = {each.name: each for each in columns}
    namespace["__annotations__"] = {each.name: Fixed if each.fixed else int for each in columns}
    return _Slotted(name, (base,), namespace, name=name, **keywords)


def _check_column_name(table: str, field: str) -> None:
    if field == "id" or field.startswith("_"):
        why = "a column cannot be called id or start with an underscore"
        raise RulesError(f"{table}.{field}: {why}")


def _declare(cls: type, field: str, hint: object) -> Column:
    place = f"{cls.__name__}.{field}"
    _check_column_name(cls.__name__, field)
    if hint not in (int, bool, Fixed):
        raise RulesError(f"{place}: a column is int, bool or Fixed, not {hint!r}")
    declared = cls.__dict__.get(field, 0)
    spec = declared if isinstance(declared, Column) else Column(default=declared)
    if not isinstance(spec.default, int):
        raise RulesError(f"{place}: the default {spec.default!r} is not an integer")
    return replace(spec, name=field, default=int(spec.default), fixed=hint == Fixed)


class Event(Row, audience=Audience.NOBODY):
    """Subclass this to declare an event. With an `audience`, players are told of it too."""

    _is_event: ClassVar[bool] = True


class Input(Row, audience=Audience.NOBODY):
    """Subclass this to declare what a player sends, with `held` and `once` fields."""

    seat: int = 0
    lag: int = 0
    """How many ticks behind this seat's screen was, for lag compensation. The server sets it."""


INPUT_FIELDS_START = Input.__table__.width
