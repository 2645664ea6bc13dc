from collections.abc import Callable, Iterable
from typing import Any, Self, final

from tickwright.sim.table import Batch, Table

@final
class EventQueue:
    def __new__(
        cls, batch: Batch[Any], handlers: Iterable[Callable[[], object]], timers: Table[Any] | None
    ) -> Self: ...
