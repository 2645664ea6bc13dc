"""Objects that systems ask for by type. They are caches: nothing in one is part of a match."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tickwright.sim.errors import RulesError

if TYPE_CHECKING:
    from tickwright.sim.world import World


class Lifetime(Enum):
    """How often a `Service`'s object is made."""

    PROCESS = auto()
    """Made once, with no argument, and shared by every match."""
    MATCH = auto()
    """Made from the world, and again after a restore unless it has an `on_restore` method."""
    USE = auto()
    """Made from the world each time it is asked for."""


@dataclass(frozen=True, eq=False)
class Service:
    """Declares an object that systems ask for by annotating a parameter with its class.

    A service is a cache and never state: snapshots leave it out, so the rules must give the same
    results if it is made afresh. Raises RulesError if nothing can be called to make it.
    """

    kind: type
    """The class by which systems and `World.service` ask for it."""
    factory: Callable[..., object] | None = None
    """The function that makes it. By default that is `kind` itself."""
    lifetime: Lifetime = Lifetime.MATCH
    """How often it is made, and whether it is made from the world."""

    def __post_init__(self) -> None:
        if not callable(self.factory or self.kind):
            raise RulesError(f"a service's kind or factory must be callable, in {self!r:.120}")
        if not isinstance(self.lifetime, Lifetime):
            raise RulesError(f"a service's lifetime must be a Lifetime, not {self.lifetime!r:.60}")

    @cached_property
    def shared(self) -> object:
        """The process's one object, for a service with `Lifetime.PROCESS`."""
        return (self.factory or self.kind)()


class Services:
    """Makes and keeps the services of one world."""

    def __init__(self, declared: Iterable[Service], world: "World") -> None:
        self.declared = {each.kind: each for each in declared}
        self._world = world
        self._made: dict[type, Any] = {}
        self._making: list[type] = []

    def get(self, kind: type) -> Any:
        """The service of this class, made if need be. Raises RulesError if none is declared."""
        if kind in self._made:
            return self._made[kind]
        service = self.declared.get(kind)
        if service is None:
            name = getattr(kind, "__name__", repr(kind))
            raise RulesError(f"game {self._world.game.name} declares no service {name}")
        if service.lifetime is Lifetime.PROCESS:
            return service.shared
        if kind in self._making:
            circle = " -> ".join(each.__name__ for each in (*self._making, kind))
            raise RulesError(f"services need each other in a circle: {circle}")
        self._making.append(kind)
        try:
            made = (service.factory or kind)(self._world)
        finally:
            self._making.pop()
        if service.lifetime is Lifetime.MATCH:
            self._made[kind] = made
        return made

    def is_lasting(self, kind: type) -> bool:
        """Whether a system may be handed the same object for the whole match."""
        lifetime = self.declared[kind].lifetime
        if lifetime is Lifetime.USE:
            return False
        made = self.get(kind)
        return lifetime is Lifetime.PROCESS or hasattr(made, "on_restore")

    def restore(self) -> None:
        """After a restore, call `on_restore` on each service that has it, and drop the others."""
        self._made = {kind: it for kind, it in self._made.items() if hasattr(it, "on_restore")}
        for each in list(self._made.values()):
            each.on_restore()
