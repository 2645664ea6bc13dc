from collections.abc import Callable, Iterable
from typing import Any, final

from tickwright.sim.table import Batch, Table

@final
class EventQueue:
    def __init__(
        self, batch: Batch[Any], handlers: Iterable[Callable[[], object]], timers: Table[Any] | None
    ) -> None: ...
