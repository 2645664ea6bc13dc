"""Recent positions, kept in the world so that lag-compensated hits replay exactly."""

from collections.abc import Sequence
from typing import Any

from tickwright.sim.fixed import Fixed
from tickwright.sim.kernels import Matrix, kernel
from tickwright.sim.rows import Row
from tickwright.sim.schema import Audience
from tickwright.sim.table import Table

MAX_REWIND_MS = 400


class Past(Row, audience=Audience.NOBODY, limit=1 << 20):
    tick: int
    entity: int
    x: Fixed
    y: Fixed


def max_lag_ticks(tick_hz: int) -> int:
    return MAX_REWIND_MS * tick_hz // 1000


@kernel
def _first_from(past: Table[Past], tick: int) -> int:
    low, high = 0, len(past)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if past[middle].tick < tick else (low, middle)
    return low


@kernel
def _record(past: Table[Past], rows: Matrix, x_column: int, y_column: int, tick: int) -> None:
    for row in range(len(rows)):
        entry = past[len(past) - len(rows) + row]
        entry.tick, entry.entity = tick, rows[row, 0]
        entry.x, entry.y = rows[row, x_column], rows[row, y_column]


@kernel
def _find(past: Table[Past], first: int, tick: int, entity: int) -> int:
    for place in range(first, len(past)):
        if past[place].tick != tick:
            break
        if past[place].entity == entity:
            return place
    return -1


class History:
    def __init__(self, past: Table[Past], tables: Sequence[Table[Any]], tick_hz: int) -> None:
        self._past = past
        self._depth = max_lag_ticks(tick_hz)
        self._tracked = [
            (table, table.spec.index[position[0]], table.spec.index[position[1]])
            for table in tables
            if table.spec.rewind and (position := table.spec.position)
        ]

    def record(self, tick: int) -> None:
        if not self._tracked:
            return
        past = self._past
        next_id = past[-1].id + 1 if len(past) else 1
        past.drop_first(_first_from(past, tick + 1 - self._depth))
        for table, x_column, y_column in self._tracked:
            past.extend(len(table), next_id)
            next_id += len(table)
            _record(past, table.matrix(), x_column, y_column, tick)

    def position(self, entity: int, tick: int) -> tuple[Fixed, Fixed] | None:
        place = _find(self._past, _first_from(self._past, tick), tick, entity)
        return None if place < 0 else (self._past[place].x, self._past[place].y)
