"""Events that wait for a later tick. Each timed event type has a table of them."""

from functools import cache
from typing import TYPE_CHECKING, Any

from tickwright.sim.errors import RulesError
from tickwright.sim.rows import Event, Row, cells_of, loose_row, row_class
from tickwright.sim.schema import Audience, Column

if TYPE_CHECKING:
    from tickwright.sim.world import World

_DUE, _EVERY, _PAYLOAD = 1, 2, 3


@cache
def timer_table(kind: type[Event]) -> type[Row]:
    spec = kind.__table__
    payload = [Column(name=each.name, fixed=each.fixed) for each in spec.columns[1:]]
    columns = [Column(name="timer_due"), Column(name="timer_every"), *payload]
    table: type[Row] = row_class(
        Row, f"{spec.name}_timer", columns, audience=Audience.NOBODY, limit=spec.limit
    )
    return table


class Timers:
    def __init__(self, world: "World") -> None:
        self._world = world
        self._tables: dict[type[Event], Any] = {
            kind: world[timer_table(kind)] for kind in world.game.events if kind.__table__.timed
        }

    def start(self, ticks: int, event: Event, every: int) -> int:
        table = self._tables.get(type(event))
        if table is None:
            raise RulesError(f"event {event.__table__.name} needs timed=True and a place in events")
        if ticks < 1 or every < 0:
            raise RulesError(f"a timer cannot be due in {ticks} ticks and then every {every}")
        values = (self._world.tick + ticks, every, *cells_of(event)[1:])
        timer: Row = self._world.spawn(loose_row(table.kind, values))
        return timer.id

    def cancel(self, timer: int) -> None:
        for table in self._tables.values():
            table.despawn(timer)

    def fire(self, tick: int) -> None:
        for kind, table in self._tables.items():
            if not (len(table) and table.at_most("timer_due", tick)):
                continue
            rows = table.matrix()
            due = rows[:, _DUE] <= tick
            fired = rows[due, _PAYLOAD:]
            self._world.spawn_many(kind, len(fired))[:, 1:] = fired
            rows[due, _DUE] += rows[due, _EVERY]
            table.despawn_where(rows[:, _DUE] <= tick)
