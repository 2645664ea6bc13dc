from collections.abc import Callable, Iterable
from typing import Any, Self, final

from tickwright.sim.rows import Row
from tickwright.sim.table import Batch, Table

@final
class EventQueue:
    def __new__(
        cls, batch: Batch[Any], handlers: Iterable[Callable[[], object]], timers: Table[Any] | None
    ) -> Self: ...

def table_of(row: Row) -> Table[Any] | None: ...
