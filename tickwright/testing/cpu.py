"""A model of CPU time for the virtual clock: a core for each process, and games that cost time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tickwright.sim import Game, World
from tickwright.testing.process import CURRENT_PROCESS

Cost = float | Callable[[World], float]
"""CPU seconds, or a function that works them out from the world."""

_SETUP_STEP_S = 0.002


def spend_cpu(seconds: float) -> None:
    """Charge CPU time to the process that is running. It does nothing in one that has no `Cpu`."""
    process = CURRENT_PROCESS.get()
    if process and process.cpu:
        process.cpu.spend(seconds)


def with_cpu_cost(game: Game, tick_s: Cost, setup_s: float = 0) -> Game:
    """Return a copy of a game whose ticks and setup take a simulated worker's CPU time.

    `tick_s` is the seconds for each tick, or a function that works them out from the world.
    `setup_s` is the seconds for each setup. A restore pays for the setup, and for each tick that it
    runs again. The cost counts only in a `virtual_server` that has a `cpu_share`, and clients pay
    nothing.
    """

    def spend_on_tick(world: World) -> None:
        spend_cpu(tick_s(world) if callable(tick_s) else tick_s)

    def set_up(world: World) -> Iterator[None]:
        for _ in range(round(setup_s / _SETUP_STEP_S)):
            spend_cpu(_SETUP_STEP_S)
            yield
        steps = game.setup(world) if game.setup else None
        if isinstance(steps, Iterator):
            yield from steps

    return replace(game, setup=set_up, systems=[*game.systems, spend_on_tick])
