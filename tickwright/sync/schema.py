"""The part of a game's schema that travels: enough to read the state feed with no game code."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Audience, Event, Game, Input, Row, RulesError, Seat, SeatChanged
from tickwright.sim.rows import INPUT_FIELDS_START, row_class
from tickwright.sim.schema import Column, TableSpec
from tickwright.sync.table_format import TableFormat


def sent_columns(spec: TableSpec) -> list[Column]:
    """The columns that anyone is sent. The id is not among them."""
    return [each for each in spec.columns[1:] if each.audience is not Audience.NOBODY]


class WireSchema:
    def __init__(
        self,
        tables: Sequence[type[Row]],
        events: Sequence[type[Event]],
        controls: type[Input],
        *,
        exact: bool = False,
    ) -> None:
        """An `exact` schema ignores each column's `precision`, and sends all its bits."""
        self.tables = tables
        self.events = events
        self.input = controls
        self.input_fields = controls.__table__.columns[INPUT_FIELDS_START:]
        self.columns = [sent_columns(kind.__table__) for kind in tables]
        if exact:
            self.columns = [[replace(c, drop_bits=0) for c in each] for each in self.columns]
        self.formats = tuple(map(TableFormat, tables, self.columns))
        self.event_formats = tuple(TableFormat(it, sent_columns(it.__table__)) for it in events)
        self._event_types = {kind: place for place, kind in enumerate(events)}

    def event_message(self, tick: int, event: Event, clearance: int) -> wire.WorldEvent:
        place = self._event_types[type(event)]
        values = self.event_formats[place].shown_values(event, clearance)
        return wire.WorldEvent(tick=tick, type=place, values=values)

    def event_from(self, message: wire.WorldEvent) -> Event:
        try:
            kind = self.events[message.type]
            names = [each.name for each in sent_columns(kind.__table__)]
            return kind(**dict(zip(names, message.values, strict=True)))
        except (IndexError, ValueError):
            raise TickwrightError(wire.MALFORMED, "an event does not fit the schema") from None

    def to_message(self) -> wire.Schema:
        return wire.Schema(
            tables=[
                _table_message(kind.__table__, columns)
                for kind, columns in zip(self.tables, self.columns, strict=True)
            ],
            events=[_table_message(e.__table__, sent_columns(e.__table__)) for e in self.events],
            input=[_column_message(each, ranged=True) for each in self.input_fields],
        )

    @classmethod
    def from_message(cls, message: wire.Schema) -> "WireSchema":
        try:
            return cls(
                [Seat if each.name == "seat" else _declare(Row, each) for each in message.tables],
                [_declare(Event, each) for each in message.events],
                row_class(Input, "input", [_column_from(each) for each in message.input]),
            )
        except RulesError as error:
            raise TickwrightError(wire.MALFORMED, f"the schema is unusable: {error}") from None


@lru_cache(maxsize=64)  # Each reload of content makes a new game.
def schema_of(game: Game, *, exact: bool = False) -> WireSchema:
    def sent(kinds: Sequence[Any]) -> list[Any]:
        return [kind for kind in kinds if kind.__table__.audience is not Audience.NOBODY]

    # Tables that depend on position go last, so that one index covers a single run of rows.
    tables = sorted(
        sent([Seat, *game.tables]), key=lambda k: k.__table__.audience is Audience.VIEWERS
    )
    return WireSchema(tables, sent([SeatChanged, *game.events]), game.input, exact=exact)


def _column_message(each: Column, *, ranged: bool = False) -> wire.ColumnSchema:
    return wire.ColumnSchema(
        name=each.name,
        fixed=each.fixed,
        audience=f"AUDIENCE_{each.audience.name}",
        drop_bits=each.drop_bits,
        smooth=each.smooth,
        predicted=each.predicted,
        low=each.low if ranged else 0,
        high=each.high if ranged else 0,
        once=each.once,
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
    )


def _column_from(each: wire.ColumnSchema) -> Column:
    return Column(
        name=each.name,
        fixed=each.fixed,
        drop_bits=min(each.drop_bits, 63),
        smooth=each.smooth,
        low=each.low,
        high=each.high,
        once=each.once,
    )


def _declare(base: type[Row], table: wire.TableSchema) -> Any:
    return row_class(
        base,
        table.name,
        [_column_from(each) for each in table.columns],
        limit=table.limit,
        owner=table.owner or None,
        team=table.team or None,
        position=tuple(table.position) or None,
    )
