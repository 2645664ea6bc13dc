"""Gives systems and handlers the arguments that their annotations ask for."""

from collections.abc import Callable
from functools import lru_cache, partial
from inspect import signature, unwrap
from typing import TYPE_CHECKING, Any, NewType, get_args, get_origin, get_type_hints

from tickwright.sim.errors import RulesError
from tickwright.sim.rng import Rng
from tickwright.sim.rows import Event
from tickwright.sim.table import Batch, Table

if TYPE_CHECKING:
    from tickwright.sim.world import World

Tick = NewType("Tick", int)
"""Annotate a system's parameter with this to be given the current tick."""


@lru_cache(maxsize=4096)
def _parameters(system: Callable[..., object]) -> list[tuple[str, Any]]:
    hints = get_type_hints(unwrap(system))
    return [(name, hints.get(name)) for name in signature(system).parameters]


def handled_event(handler: Callable[..., object]) -> type[Event]:
    kinds = [get_args(hint)[0] for _, hint in _parameters(handler) if get_origin(hint) is Batch]
    if len(kinds) != 1:
        raise RulesError(f"handler {handler.__name__} needs exactly one Batch[...] parameter")
    kind: type[Event] = kinds[0]
    return kind


def bind(
    system: Callable[..., object], world: "World", batch: Batch[Any] | None = None
) -> Callable[[], object]:
    arguments: list[object] = []
    tick_places = []
    for name, hint in _parameters(system):
        if hint is Tick:
            tick_places.append(len(arguments))
            arguments.append(0)
        elif get_origin(hint) is Table:
            arguments.append(world[get_args(hint)[0]])
        elif get_origin(hint) is Batch and batch is not None:
            arguments.append(batch)
        elif hint is Rng:
            arguments.append(world.rng(name))
        elif isinstance(hint, type) and isinstance(world, hint):
            arguments.append(world)
        else:
            raise RulesError(
                f"{system.__name__}: annotate {name!r} as World, Table[...], Rng or Tick; "
                "a handler also takes one Batch[...]"
            )

    def run_with_tick() -> object:
        for place in tick_places:
            arguments[place] = world.tick
        return system(*arguments)

    return run_with_tick if tick_places else partial(system, *arguments)
