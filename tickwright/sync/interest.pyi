from typing import Final, Self, final

from tickwright.sim import Interest

MAX_COORDINATE: Final[int]

@final
class AreaOfInterest:
    def __new__(cls, interest: Interest, is_spectator: bool, has_budget: bool) -> Self: ...
    def set_viewport(self, x: int, y: int, half_width: int, half_height: int) -> None: ...
