"""Rows: classes that declare a table, and whose instances read and write one row of it."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, dataclass_transform, get_origin, get_type_hints

from tickwright.sim.column_types import annotation_of, declare_column
from tickwright.sim.errors import RulesError
from tickwright.sim.row_access import RowBase, RowLayout
from tickwright.sim.schema import Audience, Column, TableSpec
from tickwright.sim.typed_fields import EnumField, TextField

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
    """Subclass this to declare a table, in which each annotated field is a column.

    A column is an `int`, a `bool`, a `Fixed`, an `IntEnum` or a `Text[n]`. Give it a default, or
    `column(...)` for more. `Hero(hp=100)` makes a loose row, and `world.spawn` puts that in its
    table. Storing a float raises TypeError, and an integer beyond 64 bits OverflowError.

    Class keywords, as in `class Hero(Row, owner="seat")`, describe the table: see
    `__init_subclass__`.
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
        position: tuple[str, ...] | None = None,
        sight: str | None = None,
        priority: int | None = None,
        rewind: bool | None = None,
        max_loops: int | None = None,
        timed: bool | None = None,
        extensible: bool | None = None,
        external: bool | None = None,
        shared: bool | None = None,
    ) -> None:
        """Declare the table. A keyword that is left out is inherited, except for `name`.

        - `name`: The table's name. By default it is the class's, in snake case.
        - `limit`: The most rows, 65,536 by default. Spawning one more raises RulesError.
        - `audience`: Who is sent the rows on the state feed.
        - `owner`: The column that holds the seat that a row belongs to.
        - `team`: The column that holds a row's team. By default a row has its owner's team.
        - `position`: The x and y columns, and optionally a third.
        - `sight`: The column that holds how far a row sees for its team, under `Vision`.
        - `priority`: From 0 to 15. Higher tables go first when an `Interest` has a budget.
        - `rewind`: Whether recent positions are kept, for `World.seen_by`.
        - `max_loops`: For an event, the most batches in one tick. The rest wait for the next.
        - `timed`: For an event, whether `World.after` may raise it.
        - `extensible`: Whether a subclass's table stands in for this one, also in kernels.
        - `external`: For an event, whether the server's own code may raise it.
        - `shared`: Whether every player predicts all the rows, as for a ball.

        Raises RulesError if a column or a keyword cannot be used.
        """
        parent = getattr(cls, "__table__", _ROOT)
        hints = get_type_hints(cls, include_extras=True)
        declared = [each for each in cls.__annotations__ if get_origin(hints[each]) is not ClassVar]
        _warn_of_missing_annotations(cls, declared)
        given: dict[str, Any] = {
            "name": name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower(),
            "columns": _columns_of(cls, parent, {field: hints[field] for field in declared}),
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
            "external": external,
            "shared": shared,
        }
        # What is not given is inherited, so a subclass of a private table is private too.
        cls.__table__ = replace(parent, **{k: v for k, v in given.items() if v is not None})
        if not cls._is_event and cls.__table__.external:
            raise RulesError(f"{cls.__name__}: only an Event can be external")
        if not cls._is_event and cls.__table__.audience is Audience.BACKEND:
            raise RulesError(f"{cls.__name__}: only an Event can have Audience.BACKEND")
        cls.__layout__ = RowLayout(cls.__table__, cls._is_event)
        for field in declared:
            setattr(cls, field, _descriptor(cls, field))

    def _asdict(self) -> dict[str, Any]:
        """Every column's value by name, without the id, as a named tuple gives them."""
        return {each.name: getattr(self, each.name) for _, each in self.__table__.named_columns[1:]}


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
    fields = [each for each in columns if not each.text_part]
    namespace: dict[str, Any] = {each.name: each for each in fields}
    namespace["__annotations__"] = {each.name: annotation_of(each) for each in fields}
    return _Slotted(name, (base,), namespace, name=name, **keywords)


def _check_column_name(table: str, field: str) -> None:
    if field == "id" or field.startswith("_"):
        why = "a column cannot be called id or start with an underscore"
        raise RulesError(f"{table}.{field}: {why}")


def _warn_of_missing_annotations(cls: type, declared: list[str]) -> None:
    """Warn of a `column`, `held` or `once` that no annotated field uses.

    It is not an error, because a game that never reads the field runs correctly.
    """
    used = [cls.__dict__.get(field) for field in declared]
    for field, value in cls.__dict__.items():
        if isinstance(value, Column) and not any(value is each for each in used):
            wanted = f"an annotation, as in `{field}: int = ...`"
            message = f"{cls.__name__}.{field}: a column needs {wanted}"
            warnings.warn(message, SyntaxWarning, stacklevel=4)  # At the class statement.


def _columns_of(cls: type, parent: TableSpec, declared: dict[str, object]) -> tuple[Column, ...]:
    """The parent's columns, and then those of the fields in `declared`, which has their hints."""
    fields = {
        each.name: parent.columns[place : place + each.width]
        for place, each in parent.named_columns
    }
    for field, hint in declared.items():
        label = f"{cls.__name__}.{field}"
        _check_column_name(cls.__name__, field)
        cells = tuple(declare_column(label, field, hint, cls.__dict__.get(field, 0)))
        # The inherited columns after it must stay where they are.
        if len(fields.get(field, cells)) != len(cells):
            raise RulesError(f"{label}: a subclass cannot change the size of a column")
        fields[field] = cells
    return tuple(each for cells in fields.values() for each in cells)


def _descriptor(cls: type[Row], field: str) -> object:
    spec = cls.__table__
    place = spec.index[field]
    column = spec.columns[place]
    label = f"{spec.name}.{field}"
    if column.text_bytes:
        return TextField(place, label, column.text_bytes)
    if column.enum:
        return EnumField(place, label, column.enum, column.key)
    return cls.__layout__.fields[field]


class Event(Row, audience=Audience.NOBODY):
    """Subclass this to declare an event, and list it in the game's `events`.

    `world.emit` raises one, and each handler that takes a `Batch` of it sees it once. With an
    `audience`, players are told of it too. The server's own code can raise an event that is
    `external`, and hears one for `Audience.BACKEND`.
    """

    _is_event: ClassVar[bool] = True


class Input(Row, audience=Audience.NOBODY):
    """Subclass this to declare a player's controls, with `held` and `once` fields.

    Give the class to `Game.input`. Its table has one row for each seat, so `keys[hero.seat]` is
    that player's input for the present tick.
    """

    seat: int = 0
    """The seat whose input this is. The server sets it."""
    lag: int = 0
    """How many ticks behind this seat's screen was, for lag compensation. The server sets it."""


def how_to_declare(kind: type[Row]) -> str:
    """What to do so that a game has a table of this class."""
    if issubclass(kind, Input):
        return f"give the game input={kind.__name__}"
    if issubclass(kind, Event):
        return f"add {kind.__name__} to the game's events"
    if kind._is_event:  # A command has no table.
        return f"read it in a handler that takes Batch[{kind.__name__}]"
    return f"add {kind.__name__} to the game's tables"


INPUT_FIELDS_START = Input.__table__.width
