from typing import Final, Self, final

from tickwright.sim.jumps import JumpLog

JUMPS_REMEMBERED: Final[int]
HISTORY_TICKS: Final[int]

@final
class ViewJumps:
    def __new__(cls, log: JumpLog) -> Self: ...
