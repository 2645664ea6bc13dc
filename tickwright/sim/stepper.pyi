from collections.abc import Callable, Iterable, Sequence
from typing import Self, final

from tickwright.sim.events import EventQueue
from tickwright.sim.game import Game
from tickwright.sim.history import History
from tickwright.sim.seats import SeatChange
from tickwright.sim.world import World

@final
class BoundSystem:
    def __new__(
        cls,
        system: Callable[..., object],
        arguments: Iterable[object],
        fetched: Iterable[tuple[int, Callable[[], object]]],
    ) -> Self: ...
    def __call__(self) -> object: ...

@final
class Stepper:
    def __new__(
        cls,
        world: World,
        game: Game,
        before_tick: Iterable[Callable[[], object]],
        systems: Iterable[Callable[[], object]],
        after_tick: Iterable[Callable[[], object]],
        queues: Iterable[EventQueue],
        history: History,
    ) -> Self: ...
    def step_if_plain(self, frame: object) -> bool: ...
    def step(
        self,
        inputs: Sequence[Sequence[int]],
        changes: Iterable[SeatChange],
        deliver_rows: Callable[[], object] | None,
    ) -> None: ...
    def dispatch_events(self) -> None: ...
    def close_tick(self) -> None: ...
