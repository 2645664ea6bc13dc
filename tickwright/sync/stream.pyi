from collections import deque
from typing import Final, Self, final

from tickwright.protocol import wire
from tickwright.sim.jumps import JumpLog
from tickwright.sync.delta_encoder import DeltaEncoder
from tickwright.sync.subscriber import Subscriber
from tickwright.sync.viewpoint import Viewpoint

EVENTS_KEPT: Final[int]

@final
class ShownEvent:
    def __new__(cls, message: wire.WorldEvent) -> Self: ...
    @property
    def message(self) -> wire.WorldEvent: ...

@final
class Stream:
    first_tick: int
    def __new__(
        cls, viewpoint: Viewpoint, encoder: DeltaEncoder, jump_log: JumpLog, first_tick: int
    ) -> Self: ...
    @property
    def viewpoint(self) -> Viewpoint: ...
    @property
    def subscribers(self) -> list[Subscriber]: ...
    @property
    def events(self) -> deque[wire.WorldEvent]: ...
    @property
    def next_event(self) -> int: ...
    def add_event(self, event: ShownEvent) -> None: ...
    def publish(self, tick: int, last: bool) -> None: ...
