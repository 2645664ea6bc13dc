"""The part of a game's schema that travels: enough to read the state feed with no game code."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Audience, Event, Game, Input, Row, RulesError, Seat, SeatChanged
from tickwright.sim.commands import COMMAND_FIELDS_START
from tickwright.sim.row_access import loose_row
from tickwright.sim.rows import INPUT_FIELDS_START, row_class
from tickwright.sim.schema import MAX_TURN, Column, TableSpec
from tickwright.sync.table_format import TableFormat

_NO_CLIENT = (Audience.NOBODY, Audience.BACKEND)
_MAX_UPDATE_PERIOD = 3
"""Rows that are updated more seldom are partly extrapolated, rather than all being delayed."""


def sent_columns(spec: TableSpec) -> list[Column]:
    """The columns that anyone is sent. The id is not among them."""
    return [each for each in spec.columns[1:] if each.audience is not Audience.NOBODY]


class WireSchema:
    """The tables, events, input and commands that clients are told of, and how each is sent."""

    def __init__(
        self,
        tables: Sequence[type[Row]],
        events: Sequence[type[Event]],
        controls: type[Input],
        *,
        commands: Sequence[wire.TableSchema] = (),
        exact: bool = False,
        update_period: int = 1,
    ) -> None:
        """An `exact` schema ignores each column's `precision`, and sends all its bits."""
        self.update_period = min(max(update_period, 1), _MAX_UPDATE_PERIOD)
        """The ticks between one row's updates that the interpolation delay covers."""
        self.tables = tables
        self.events = events
        self.input = controls
        self.commands = commands
        self.input_fields = controls.__table__.columns[INPUT_FIELDS_START:]
        self.columns = [sent_columns(kind.__table__) for kind in tables]
        if exact:
            self.columns = [[replace(c, drop_bits=0) for c in each] for each in self.columns]
        self.formats = tuple(map(TableFormat, tables, self.columns))
        self.event_formats = tuple(TableFormat(it, sent_columns(it.__table__)) for it in events)
        self._event_types = {kind: place for place, kind in enumerate(events)}

    def event_message(self, tick: int, event: Event, clearance: int) -> wire.WorldEvent:
        """An event as a viewer with this clearance is told of it."""
        place = self._event_types[type(event)]
        values = self.event_formats[place].shown_values(event, clearance)
        return wire.WorldEvent(tick=tick, type=place, values=values)

    def event_from(self, message: wire.WorldEvent) -> Event:
        """An event as a loose row. Raises MALFORMED if it does not fit the schema."""
        try:
            kind = self.events[message.type]
            spec = kind.__table__
            cells = [0 if each.is_text else each.default for each in spec.columns]
            for each, value in zip(sent_columns(spec), message.values, strict=True):
                cells[spec.index[each.name]] = value
        except (IndexError, ValueError):
            raise TickwrightError(wire.MALFORMED, "an event does not fit the schema") from None
        event: Event = loose_row(kind, cells[1:])
        return event

    def to_message(self) -> wire.Schema:
        """The schema as a joining client is sent it."""
        return wire.Schema(
            update_period=self.update_period,
            tables=[
                _table_message(kind.__table__, columns)
                for kind, columns in zip(self.tables, self.columns, strict=True)
            ],
            events=[_table_message(e.__table__, sent_columns(e.__table__)) for e in self.events],
            input=[_column_message(each, ranged=True) for each in self.input_fields],
            commands=self.commands,
        )

    @classmethod
    def from_message(cls, message: wire.Schema) -> "WireSchema":
        """Declare row classes from a server's schema. Raises MALFORMED if it is unusable."""
        try:
            return cls(
                [Seat if each.name == "seat" else _declare(Row, each) for each in message.tables],
                [_declare(Event, each) for each in message.events],
                row_class(Input, "input", [column_from(each) for each in message.input]),
                commands=list(message.commands),
                update_period=message.update_period,
            )
        except RulesError as error:
            raise TickwrightError(wire.MALFORMED, f"the schema is unusable: {error}") from None


@lru_cache(maxsize=64)  # Each reload of content makes a new game.
def schema_of(game: Game, *, exact: bool = False) -> WireSchema:
    def sent(kinds: Sequence[Any]) -> list[Any]:
        return [kind for kind in kinds if kind.__table__.audience not in _NO_CLIENT]

    # Tables that depend on position go last, so that one index covers a single run of rows.
    tables = sorted(
        sent([Seat, *game.tables]), key=lambda k: k.__table__.audience is Audience.VIEWERS
    )
    events = sent([SeatChanged, *game.events])
    commands = [full_schema(kind, COMMAND_FIELDS_START) for kind in game.commands]
    return WireSchema(
        tables,
        events,
        game.input,
        commands=commands,
        exact=exact,
        update_period=_update_period(game),
    )


def _update_period(game: Game) -> int:
    """The most ticks that one row may wait between its updates."""
    if not game.interest:
        return 1
    return _MAX_UPDATE_PERIOD if game.interest.budget_bytes else int(max(game.interest.periods))


def full_schema(kind: type[Row], first: int = 1) -> wire.TableSchema:
    """A kind of row that enters or leaves a match, as `protocol.rows` needs it.

    It has every column from the place `first` on, whatever its audience, with its range and its
    default.
    """
    spec = kind.__table__
    message = wire.TableSchema(name=spec.name, limit=int(spec.limit))
    for each in spec.columns[first:]:
        message.columns.append(_column_message(each, ranged=not each.is_text))
        message.columns[-1].default = each.default
    return message


def _enum_message(enum: type[IntEnum]) -> wire.EnumSchema:
    members = [wire.EnumMember(name=each.name, value=each.value) for each in enum]
    return wire.EnumSchema(name=enum.__name__, members=members)


def _column_message(each: Column, *, ranged: bool = False) -> wire.ColumnSchema:
    """A column's declaration for the wire, with its range only if it is `ranged`."""
    return wire.ColumnSchema(
        name=each.name,
        fixed=each.fixed,
        audience=f"AUDIENCE_{each.audience.name}",
        drop_bits=each.drop_bits,
        smooth=each.smooth,
        predicted=each.predicted,
        turn=each.turn,
        low=each.low if ranged else 0,
        high=each.high if ranged else 0,
        once=each.once,
        boolean=each.boolean,
        text_bytes=each.text_bytes,
        text_part=each.text_part,
        enumeration=_enum_message(each.enum) if each.enum else None,
    )


def _table_message(spec: TableSpec, columns: Sequence[Column]) -> wire.TableSchema:
    names = {each.name for each in columns}
    return wire.TableSchema(
        name=spec.name,
        columns=[_column_message(each) for each in columns],
        limit=spec.limit,
        owner=spec.owner if spec.owner in names else "",
        team=spec.team if spec.team in names else "",
        position=spec.position if names.issuperset(spec.position or ()) else (),
        shared=spec.shared,
    )


def column_from(each: wire.ColumnSchema) -> Column:
    """Read a column's declaration.

    A boolean stays a number, as a client with no game code expects.
    """
    if each.text_bytes or each.text_part:
        return Column(name=each.name, text_bytes=each.text_bytes, text_part=each.text_part)
    members = tuple((member.name, member.value) for member in each.enumeration.members)
    return Column(
        name=each.name,
        enum=_enum_from(each.enumeration.name, members) if members else None,
        fixed=each.fixed,
        drop_bits=min(each.drop_bits, 63),
        smooth=each.smooth,
        turn=min(each.turn, MAX_TURN),
        low=each.low,
        high=each.high,
        once=each.once,
    )


@lru_cache(maxsize=256)  # So that columns of one enum read as members of one class.
def _enum_from(name: str, members: tuple[tuple[str, int], ...]) -> Any:
    try:
        return IntEnum(name, members)
    except (TypeError, ValueError, AttributeError) as error:
        raise RulesError(f"the enum {name!r:.60} cannot be made: {error}") from None


def _table_column_from(each: wire.ColumnSchema, table: wire.TableSchema) -> Column:
    """Read a table's column, which is predicted only if the client can tell in which rows."""
    column = column_from(each)
    if not (each.predicted and (table.owner or table.shared)):
        return column
    is_private = table.owner and each.audience != wire.AUDIENCE_EVERYONE
    audience = Audience.OWNER if is_private else Audience.EVERYONE
    return replace(column, predicted=True, audience=audience)


def _declare(base: type[Row], table: wire.TableSchema) -> Any:
    kind = row_class(
        base,
        table.name,
        [_table_column_from(each, table) for each in table.columns],
        limit=table.limit,
        owner=table.owner or None,
        team=table.team or None,
        position=tuple(table.position) or None,
        shared=table.shared,
    )
    names = [each.name for each in kind.__table__.columns[1:]]
    if names != [each.name for each in table.columns]:
        raise RulesError(f"the cells of table {table.name} do not match its columns")
    return kind
