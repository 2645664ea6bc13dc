from collections.abc import Sequence
from typing import Self, final

from tickwright.sim import Row
from tickwright.sim.schema import Column

@final
class TableFormat:
    def __new__(cls, kind: type[Row], sent: Sequence[Column]) -> Self: ...
    @property
    def kind(self) -> type[Row]: ...
    def shown_values(self, row: Row, clearance: int) -> list[int]: ...
