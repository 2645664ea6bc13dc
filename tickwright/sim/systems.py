"""Gives systems and handlers the arguments that their annotations ask for."""

from collections.abc import Callable
from functools import lru_cache, partial
from inspect import signature, unwrap
from typing import TYPE_CHECKING, Any, NewType, get_args, get_origin, get_type_hints

from tickwright.sim.errors import RulesError
from tickwright.sim.jumps import Jumps
from tickwright.sim.rng import Rng
from tickwright.sim.stepper import BoundSystem
from tickwright.sim.table import Batch, Table

if TYPE_CHECKING:
    from tickwright.sim.world import World

Tick = NewType("Tick", int)
"""Annotate a system's parameter with this to be given the current tick."""


@lru_cache(maxsize=4096)
def _parameters(system: Callable[..., object]) -> list[tuple[str, Any]]:
    hints = get_type_hints(unwrap(system))
    return [(name, hints.get(name)) for name in signature(system).parameters]


def name_of(system: Callable[..., object]) -> str:
    """What errors and the profiler call a system or a handler."""
    return getattr(system, "__name__", type(system).__name__)


def handled_event(handler: Callable[..., object]) -> type[Any]:
    """The type of event or command in a handler's batch."""
    kinds = [get_args(hint)[0] for _, hint in _parameters(handler) if get_origin(hint) is Batch]
    if len(kinds) != 1:
        raise RulesError(f"handler {name_of(handler)} needs exactly one Batch[...] parameter")
    kind: type[Any] = kinds[0]
    return kind


def bind(system: Any, world: "World", batch: Batch[Any] | None = None) -> Callable[[], object]:
    """A call of `system` with what its annotations ask for. A handler also gets `batch`."""
    arguments: list[object] = []
    changing: list[tuple[int, Callable[[], object]]] = []
    for place, (name, hint) in enumerate(_parameters(system)):
        arguments.append(None)
        if hint is Tick:
            changing.append((place, partial(getattr, world, "tick")))
        elif hint is Jumps:
            changing.append((place, partial(getattr, world, "jumps")))
        elif get_origin(hint) is Table:
            arguments[place] = world[get_args(hint)[0]]
        elif get_origin(hint) is Batch:
            if batch is None:
                raise RulesError(f"{name_of(system)} takes a Batch, so list it in handlers")
            arguments[place] = batch
        elif hint is Rng:
            arguments[place] = world.rng(name)
        elif isinstance(hint, type) and isinstance(world, hint):
            arguments[place] = world
        elif hint not in world.services.declared:
            raise RulesError(
                f"{name_of(system)}: annotate {name!r} as World, Table[...], Rng, Tick, Jumps or "
                "one of the game's services; a handler also takes one Batch[...]"
            )
        elif world.services.is_lasting(hint):
            arguments[place] = world.service(hint)
        else:
            changing.append((place, partial(world.service, hint)))

    run = BoundSystem(system, arguments, changing)
    return world.profiler.timed(name_of(system), run) if world.profiler else run
