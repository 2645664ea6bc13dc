"""The declarations of tables and columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import ONE
from tickwright.sim.preconditions import check_declared_number
from tickwright.sim.text import cell_count, is_packed_text, unpack_text

INT64_MIN = -(1 << 63)
INT64_MAX = (1 << 63) - 1
MAX_PRIORITY = 15
MAX_TURN = 1 << 48
"""The largest whole turn of an angle. JavaScript adds such numbers exactly."""
NOT_HASHED = {"hashed": False}
"""The metadata of a field of `Column` or `TableSpec` that the rules hash leaves out."""
_CELL_BYTES = 8


class Audience(IntEnum):
    """Who the state feed tells about a column, a table's rows or an event."""

    EVERYONE = 0
    """Every player and spectator. It is the default for tables and columns."""
    TEAM = 1
    """The players on the row's team."""
    OWNER = 2
    """The player in the row's seat."""
    NOBODY = 3
    """No client. It is the default for events."""
    VIEWERS = 4
    """Those whose interest and vision cover its position. For tables and events only."""
    BACKEND = 5
    """The studio's own server code, and no player or spectator. For events only."""


@dataclass(frozen=True, kw_only=True)
class Column:
    """One cell of a row. Text takes a run of cells, the first of which has the field's name."""

    name: str = ""
    default: int = 0
    fixed: bool = False
    audience: Audience = Audience.EVERYONE
    drop_bits: int = 0
    smooth: bool = False
    predicted: bool = False
    low: int = INT64_MIN
    high: int = INT64_MAX
    once: bool = False
    key: bool = False
    turn: int = field(default=0, metadata=NOT_HASHED)
    """For an angle, the value of a whole turn."""
    boolean: bool = field(default=False, metadata=NOT_HASHED)
    enum: type[IntEnum] | None = None
    text_bytes: int = 0
    """On the first cell of a text: the most bytes that it holds."""
    text_part: int = 0
    """On each further cell of a text: 1, 2 and so on."""
    default_text: str | None = field(default=None, metadata=NOT_HASHED)
    """A text's default as it was declared. Its cells have it as their `default`."""

    @property
    def has_range(self) -> bool:
        """Whether `low` or `high` was declared."""
        return (self.low, self.high) != (INT64_MIN, INT64_MAX)

    @property
    def is_text(self) -> bool:
        """Whether this is any of the cells of a text."""
        return bool(self.text_bytes or self.text_part)

    @cached_property
    def width(self) -> int:
        """How many cells the field that begins here takes."""
        return cell_count(self.text_bytes) or 1

    @cached_property
    def members(self) -> dict[int, IntEnum]:
        """An enum's members by value."""
        return {int(member): member for member in self.enum or ()}

    def value_of(self, cells: Sequence[int]) -> int | str:
        """This field's own cells as text, as a member of its enum, or else as a number."""
        if self.text_bytes:
            return unpack_text(cells, self.text_bytes)
        return self.members.get(cells[0], cells[0])

    def fault_in(self, cells: Sequence[int]) -> str:
        """Why this field's own cells may not enter a match, or "" if they may."""
        if self.text_bytes:
            wanted = f"at most {self.text_bytes} bytes of UTF-8, padded with zeros"
            return "" if is_packed_text(cells, self.text_bytes) else f"must be {wanted}"
        (cell,) = cells
        if self.enum and cell not in self.members:
            return f"must be a {self.enum.__name__}, not {cell}"
        if self.boolean and cell not in (0, 1):
            return f"must be true or false, not {cell}"
        if not self.low <= cell <= self.high:
            return f"must be from {self.low} to {self.high}, not {cell}"
        return ""


def column(
    default: int | str = 0,
    *,
    audience: Audience = Audience.EVERYONE,
    precision: int = 1,
    smooth: bool = False,
    predicted: bool = False,
    key: bool = False,
    low: int = INT64_MIN,
    high: int = INT64_MAX,
    angle: bool | int = False,
) -> Any:
    """Declare a column with more than a default, as in `x: Fixed = column(predicted=True)`.

    - `default`: The value in a new row.
    - `audience`: Who is sent the column on the state feed. Others read 0, or "".
    - `precision`: A power of two. The state feed rounds the value down to a multiple of it.
    - `smooth`: Whether clients interpolate it, as they do a position.
    - `predicted`: Whether the game's predictors write it. It is then always sent exactly.
    - `key`: Whether `table.where` and `table.index` may find rows by it. Change a key only through
      a row, never in a kernel or an array.
    - `low`: For a command or an external event, the least value that may enter a match.
    - `high`: The greatest such value.
    - `angle`: Has clients interpolate it the short way round. True is for `Fixed` turns, and a
      number, such as 360, is the value of a whole turn.

    Raises RulesError if the declaration cannot be used.
    """
    if not (isinstance(low, int) and isinstance(high, int)):
        raise RulesError(f"a column's low and high must be integers, not {low!r} and {high!r}")
    if not INT64_MIN <= low <= high <= INT64_MAX:
        raise RulesError(f"a column needs low <= high, both in 64 bits; got {low} to {high}")
    if not isinstance(precision, int) or precision < 1 or precision & (precision - 1):
        raise RulesError(f"a column's precision must be a power of two, not {precision!r}")
    audience = _as_audience(audience, "a column's audience")
    if audience is Audience.VIEWERS:
        raise RulesError("Audience.VIEWERS is for a whole table or event, not for a column")
    if audience is Audience.BACKEND:
        raise RulesError("Audience.BACKEND is for a whole event, not for a column")
    if predicted and audience is Audience.NOBODY:
        raise RulesError("a predicted column must reach its owner, so it cannot be for NOBODY")
    turn = ONE if angle is True else angle
    if angle is not False and not (isinstance(turn, int) and 2 <= turn <= MAX_TURN):
        wanted = f"True, or the value of a whole turn from 2 to {MAX_TURN}"
        raise RulesError(f"a column's angle must be {wanted}, not {angle!r:.60}")
    drop_bits = 0 if predicted else precision.bit_length() - 1
    return Column(
        default=0 if isinstance(default, str) else default,
        default_text=default if isinstance(default, str) else None,
        audience=audience,
        drop_bits=drop_bits,
        smooth=smooth,
        predicted=predicted,
        key=key,
        low=int(low),
        high=int(high),
        turn=int(turn),
    )


def held(low: int, high: int) -> Any:
    """Declare an input field that keeps its value until the player changes it, like a stick.

    Its values are from `low` to `high`. Raises RulesError unless that includes 0, which is its
    value at the start and while its player is disconnected.
    """
    return _input_field(low, high, once=False)


def once(low: int = 0, high: int = 1) -> Any:
    """Declare an input field that applies on exactly one tick and is otherwise 0, like a cast.

    Its values are from `low` to `high`. Raises RulesError unless that includes 0.
    """
    return _input_field(low, high, once=True)


def shown_value(value: object) -> str:
    """A column's value as source code would have it, such as `7`, `'hi'` or `Suit.CLUBS`."""
    return f"{type(value).__name__}.{value.name}" if isinstance(value, IntEnum) else repr(value)


def json_value(value: int | str | None) -> int | str | None:
    """A column's value as reports give it, with an enum's member by its name."""
    return value.name if isinstance(value, IntEnum) else value


def _as_audience(value: Any, name: str) -> Audience:
    """A plain number would slip past each test of `is`, and so past the checks that follow it."""
    try:
        return Audience(value)
    except ValueError:
        raise RulesError(f"{name} must be an Audience, not {value!r:.60}") from None


def _input_field(low: int, high: int, *, once: bool) -> Column:
    check_declared_number(low, "an input's low")
    check_declared_number(high, "an input's high")
    if not INT64_MIN <= low <= 0 <= high <= INT64_MAX:
        raise RulesError(f"an input's range must include 0, its rest value; got {low} to {high}")
    return Column(low=low, high=high, once=once)


@dataclass(frozen=True, kw_only=True)
class TableSpec:
    """A table's declaration. It has a `Column` for each cell, and `columns[0]` is the id."""

    name: str
    columns: tuple[Column, ...]
    limit: int
    audience: Audience
    owner: str | None = None
    team: str | None = None
    position: tuple[str, ...] | None = None
    sight: str | None = None
    priority: int = 0
    rewind: bool = False
    max_loops: int | None = None
    timed: bool = False
    extensible: bool = False
    external: bool = False
    shared: bool = field(default=False, metadata=NOT_HASHED)

    def __post_init__(self) -> None:
        self._need(isinstance(self.name, str), "text as its name")
        audience = _as_audience(self.audience, f"table {self.name}'s audience")
        object.__setattr__(self, "audience", audience)
        for number in ("limit", "priority", "max_loops"):
            if (value := getattr(self, number)) is not None:
                check_declared_number(value, f"table {self.name}'s {number}")
        if self.position is not None and (
            not isinstance(self.position, tuple | list) or len(self.position) not in (2, 3)
        ):
            wanted = "two columns as position, or three"
            raise RulesError(f"table {self.name} needs {wanted}: {self.position!r}")
        self._need(isinstance(self.shared, bool), "True or False as shared")
        why = "players see shared rows in the present"
        self._need(not (self.shared and self.rewind), f"only one of shared and rewind: {why}")
        roles = [(role, getattr(self, role)) for role in ("owner", "team", "sight")]
        named = [(role, name) for role, name in roles if name is not None]
        for role, name in (*named, *(("position", name) for name in self.position or ())):
            if not (isinstance(name, str) and name in self.index):
                raise RulesError(f"table {self.name} has no column {name!r}, for its {role}")
            chosen = self.columns[self.index[name]]
            is_distance = role in ("position", "sight")
            is_number = not (chosen.is_text or (chosen.enum and is_distance))
            self._need(is_number, f"a number as its {role}, which {name} is not")
        self._need(len(self.index) == self.width, "a different name for each column")
        audiences = {self.audience, *(each.audience for each in self.columns)}
        self._need(self.limit >= 1, "a limit of at least 1")
        self._need(0 <= self.priority <= MAX_PRIORITY, f"a priority from 0 to {MAX_PRIORITY}")
        self._need(self.max_loops is None or self.max_loops >= 1, "max_loops of at least 1")
        owner = 'owner="<column>", to say which seat a row belongs to, since'
        for each in self.columns:
            if each.predicted:
                why = f"{each.name} has predicted=True; or shared=True, for everyone to predict it"
                self._need(self.owner or self.shared, f"{owner} {why}")
            if each.turn:
                is_number = not (each.is_text or each.enum or each.boolean)
                self._need(is_number, f"a number as an angle, which {each.name} is not")
        if Audience.OWNER in audiences:
            self._need(self.owner, f"{owner} it or a column has Audience.OWNER")
        if Audience.TEAM in audiences or self.sight:
            cause = "sight" if self.sight else "Audience.TEAM"
            self._need(self.team or self.owner, f'team="<column>" or owner="<column>", for {cause}')
        if self.sight:
            self._need(self.audience is not Audience.NOBODY, "an audience, since it has sight")
        if self.audience is Audience.VIEWERS or self.sight or self.rewind:
            cause = "sight" if self.sight else "rewind" if self.rewind else "Audience.VIEWERS"
            self._need(self.position, f'position=("<x column>", "<y column>"), for {cause}')

    def _need(self, present: object, what: str) -> None:
        if not present:
            raise RulesError(f"table {self.name} needs {what}")

    @cached_property
    def index(self) -> dict[str, int]:
        """The place of each cell in a row, by its column's name."""
        return {each.name: place for place, each in enumerate(self.columns)}

    @cached_property
    def width(self) -> int:
        """The number of cells in a row, the id included."""
        return len(self.columns)

    @cached_property
    def defaults(self) -> Sequence[int]:
        """The cells of a new row, the id first."""
        return [each.default for each in self.columns]

    @cached_property
    def record_type(self) -> np.dtype[np.void]:
        """A row as a kernel sees it, which is without its text."""
        places = {each.name: place for place, each in enumerate(self.columns) if not each.is_text}
        layout: Any = {
            "names": list(places),
            "formats": [np.int64] * len(places),
            "offsets": [place * _CELL_BYTES for place in places.values()],
            "itemsize": self.width * _CELL_BYTES,
        }
        record: np.dtype[np.void] = np.dtype(layout, align=True)
        return record

    @cached_property
    def named_columns(self) -> tuple[tuple[int, Column], ...]:
        """The place and the first column of each field that a row has, the id included."""
        return tuple((place, each) for place, each in enumerate(self.columns) if not each.text_part)

    def values_of(self, cells: Sequence[int]) -> dict[str, int | str]:
        """A row's cells, the id first, as values by name."""
        return {
            each.name: each.value_of(cells[place : place + each.width])
            for place, each in self.named_columns
        }

    def fault_in(self, cells: Sequence[int]) -> str:
        """Why a row's cells, the id first, may not enter a match, or "" if they may."""
        if len(cells) != self.width:
            return f"{self.name} has {self.width - 1} cells, not {len(cells) - 1}"
        for place, each in self.named_columns:
            if fault := each.fault_in(cells[place : place + each.width]):
                return f"{self.name}.{each.name} {fault}"
        return ""
