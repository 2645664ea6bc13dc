"""Delivers each event to each of its handlers exactly once, in the tick it arose."""

from collections.abc import Callable, Sequence
from typing import Any

from tickwright.sim.errors import RulesError
from tickwright.sim.rows import Event, loose_row
from tickwright.sim.schema import Audience
from tickwright.sim.table import Batch, Table

MAX_PASSES = 100_000


class EventQueue:
    """One event type's pending rows, which are world state, and its handlers."""

    def __init__(self, table: Table[Any]) -> None:
        self.table = table
        self.batch = Batch(table)
        self.handlers: list[Callable[[], object]] = []


def dispatch(
    queues: Sequence[EventQueue], loops: dict[EventQueue, int], announced: list[Event]
) -> None:
    """Run passes until nothing is pending, adding what players may be told of to `announced`.

    `loops` counts each type's turns in this tick.
    """
    for _ in range(MAX_PASSES + 1):
        served = None
        for queue in queues:
            table = queue.table
            if not len(table) or loops.get(queue, 0) == table.spec.max_loops:
                continue
            loops[queue] = loops.get(queue, 0) + 1
            count = queue.batch.count = len(table)
            for handler in queue.handlers:
                handler()
            if table.spec.audience is not Audience.NOBODY:
                rows = table.matrix()[:count, 1:].tolist()
                announced += [loose_row(table.kind, values) for values in rows]
            table.drop_first(count)
            served = table
        if served is None:
            return
    busiest = max(loops, key=loops.__getitem__)
    raise RulesError(
        f"event {busiest.table.spec.name} was still being raised after {MAX_PASSES:,} passes in "
        "one tick; break the loop, or give the event max_loops"
    )
