"""Events that wait for a later tick. Each timed event type has a table of them."""

from functools import cache
from typing import TYPE_CHECKING, Any

from tickwright.sim.errors import RulesError
from tickwright.sim.preconditions import check_integer
from tickwright.sim.row_access import cells_of, loose_row
from tickwright.sim.rows import Event, Row, row_class
from tickwright.sim.schema import Audience, Column

if TYPE_CHECKING:
    from tickwright.sim.world import World


@cache
def timer_table(kind: type[Event]) -> type[Row]:
    """The table in which events of this type wait. `events.pyx` fires them."""
    spec = kind.__table__
    payload = [
        Column(name=each.name, fixed=each.fixed, enum=each.enum, text_bytes=each.text_bytes)
        for _, each in spec.named_columns[1:]
    ]
    columns = [Column(name="timer_due"), Column(name="timer_every"), *payload]
    table: type[Row] = row_class(
        Row, f"{spec.name}_timer", columns, audience=Audience.NOBODY, limit=spec.limit
    )
    return table


class Timers:
    """Starts and cancels a world's timers."""

    def __init__(self, world: "World") -> None:
        self._world = world
        self._tables: dict[type[Event], Any] = {
            kind: world[timer_table(kind)] for kind in world.game.events if kind.__table__.timed
        }

    def start(self, ticks: int, event: Event, every: int) -> int:
        """Add a timer, as `World.after` describes, and return its id."""
        if not isinstance(event, Event):
            raise TypeError(f"a timer raises an instance of an Event class, not {event!r}")
        check_integer(ticks, "a timer's ticks")
        check_integer(every, "a timer's every")
        table = self._tables.get(type(event))
        if table is None:
            raise RulesError(f"event {event.__table__.name} needs timed=True and a place in events")
        if ticks < 1 or every < 0:
            raise RulesError(f"a timer cannot be due in {ticks} ticks and then every {every}")
        values = (self._world.tick + ticks, every, *cells_of(event)[1:])
        timer: Row = self._world.spawn(loose_row(table.kind, values))
        return timer.id

    def first_due(self) -> int:
        """The tick at which the earliest timer is due, or 0 if there is none."""
        tables = [each for each in self._tables.values() if len(each)]
        return min((int(each.column("timer_due").min()) for each in tables), default=0)

    def cancel(self, timer: int) -> None:
        """Remove the timer with this id, if it is still waiting."""
        check_integer(timer, "the timer to cancel")
        for table in self._tables.values():
            table.despawn(timer)
