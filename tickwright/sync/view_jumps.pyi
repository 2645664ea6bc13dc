from typing import Final, Self, final

from tickwright.sim.jumps import JumpLog

ANY_ROW: Final[int]
JUMPS_KEPT: Final[int]
JUMPS_REMEMBERED: Final[int]
HISTORY_TICKS: Final[int]

@final
class ViewJumps:
    def __new__(cls, log: JumpLog) -> Self: ...
