from typing import Self, final

from tickwright.sim.fixed import Fixed
from tickwright.sim.view import View

@final
class History:
    def __new__(cls, world: View, tick_hz: int) -> Self: ...
    def position(self, entity: int, tick: int) -> tuple[Fixed, ...] | None: ...
