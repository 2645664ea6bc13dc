from typing import Final, final

from tickwright.sim.arguments import Packed

OUT_OF_RANGE: Final[int]

@final
class Index(Packed):
    def __init__(self, column: int) -> None: ...
    def first(self, key: int) -> int: ...
    def next(self, position: int) -> int: ...
