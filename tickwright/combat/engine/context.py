"""What a plan, an expression or a hook runs with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.nodes import Action
from tickwright.combat.tables import Unit
from tickwright.sim import ONE, Fixed, fixed


@dataclass
class TriggerResult:
    """What triggers have decided about an event: to cancel it, or to keep it from others."""

    cancel: bool = False
    stop: bool = False
    block: bool = False


class BaseContext:
    """The part of a `Context` that the engine uses, without the way back to the whole `Combat`."""

    source: Unit
    target: Unit
    team: int
    x: Fixed
    """The x of the point that is aimed at. It starts at the target, or else at the source."""
    y: Fixed
    """The y of that point."""
    parent: int
    root: int
    rank = 1
    """The rank of the skill or the buff whose plan this is."""
    stacks = 1
    strength: Fixed = ONE
    """The number that was given to the buff, projectile or area whose plan this is."""
    charge: Fixed = 0
    """In a cast, the seconds for which its key was held."""
    definition: Definition | None = None
    """The skill, buff, projectile or area whose plan this is."""
    event: Any = None
    """In a trigger, the event's row, such as the `Hit`."""
    subject = ""
    """In a trigger, the name of the buff, skill or damage type."""
    heading: Fixed | None = None
    verdict: TriggerResult

    def copy(self, **changes: Any) -> Self:
        """Another context, with these attributes changed, as in `context.copy(target=unit)`."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__ | changes
        return twin

    @property
    def angle(self) -> Fixed:
        """The aim in turns: from the source to the point, or a projectile's or area's own."""
        if self.heading is not None:
            return self.heading
        dx, dy = self.x - self.source.x, self.y - self.source.y
        return fixed.atan2(dy, dx) if dx or dy else self.source.facing

    def spot(self, which: str) -> tuple[Fixed, Fixed]:
        """The position of the "source", the "target" or the "point".

        An absent unit is at the point.
        """
        unit = None if which == "point" else self.source if which == "source" else self.target
        return (unit.x, unit.y) if unit and unit.id else (self.x, self.y)

    def param(self, name: str) -> Fixed:
        """One of the definition's `params` or tunable fields, with the source's modifiers."""
        raise NotImplementedError

    def perform(self, plan: Sequence[Action]) -> None:
        """Run each action of a plan in this context, whether or not some fail."""
        for action in plan:
            action.perform(self)

    def cancel(self) -> None:
        """In a hook, prevent the hit, heal, cast or buff that is about to happen."""
        self.verdict.cancel = True
