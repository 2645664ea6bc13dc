"""The tables and events that travel, as matrices."""

import numpy as np

from tickwright.protocol import wire
from tickwright.sim import Audience, Seat, SeatChanged

# `WireSchema.layout` has a row for each table: these, and then each column's audience.
WIDTH, AUDIENCE, PRIORITY, COLUMN_AUDIENCES = range(4)


def sent_columns(spec):
    return [each for each in spec.columns[1:] if each.audience is not Audience.NOBODY]


class WireSchema:
    def __init__(self, tables, events):
        self.tables = tables
        self.events = events
        self.columns = [sent_columns(kind.__table__) for kind in tables]
        self.max_width = max(map(len, self.columns), default=0)
        self.max_rows = sum(kind.__table__.limit for kind in tables)
        self.layout = np.zeros((len(tables), COLUMN_AUDIENCES + self.max_width), np.int64)
        self.plans = []
        """For each table, (place in the full row, dropped bits) of each column sent."""
        for place, (kind, columns) in enumerate(zip(tables, self.columns, strict=True)):
            spec = kind.__table__
            row = [len(columns), spec.audience, spec.priority, *(c.audience for c in columns)]
            self.layout[place, : len(row)] = row
            plan = [(spec.index[each.name], each.drop_bits) for each in columns]
            self.plans.append(np.array(plan, np.int64).reshape(-1, 2))

    def event_message(self, tick, event, clearance):
        spec, cells = (
            event.__table__,
            [getattr(event, each.name) for each in event.__table__.columns],
        )
        values = [
            cells[spec.index[each.name]] if each.audience <= clearance else 0
            for each in sent_columns(spec)
        ]
        return wire.WorldEvent(tick=tick, type=self.events.index(type(event)), values=values)


def schema_of(game):
    def sent(kinds):
        return [kind for kind in kinds if kind.__table__.audience is not Audience.NOBODY]

    # Tables that depend on position go last, so that one index covers a single run of rows.
    tables = sorted(
        sent([Seat, *game.tables]), key=lambda k: k.__table__.audience is Audience.VIEWERS
    )
    return WireSchema(tables, sent([SeatChanged, *game.events]))
