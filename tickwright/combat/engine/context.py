"""What a plan, an expression or a hook runs with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.nodes import Action
from tickwright.combat.tables import Unit
from tickwright.sim import ONE, Fixed, fixed


@dataclass
class Verdict:
    """What triggers have decided about an event."""

    cancel: bool = False
    stop: bool = False
    block: bool = False


class BaseContext:
    """A `Context` as the engine's parts see it: without its way back to the whole `Combat`."""

    source: Unit
    target: Unit
    team: int
    x: Fixed
    y: Fixed
    parent: int
    root: int
    rank = 1
    stacks = 1
    strength: Fixed = ONE
    charge: Fixed = 0
    definition: Definition | None = None
    """The skill, buff, projectile or area whose plan this is."""
    event: Any = None
    """In a trigger, the event's row, such as the `Hit`."""
    subject = ""
    """In a trigger, the name of the buff, skill or damage type."""
    heading: Fixed | None = None
    verdict: Verdict

    def copy(self, **changes: Any) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__ | changes
        return twin

    @property
    def angle(self) -> Fixed:
        """The aim: from the source to the point, or the way a projectile or an area faces."""
        if self.heading is not None:
            return self.heading
        dx, dy = self.x - self.source.x, self.y - self.source.y
        return fixed.atan2(dy, dx) if dx or dy else self.source.facing

    def spot(self, which: str) -> tuple[Fixed, Fixed]:
        """Where the source, the target or the point is. An absent unit is at the point."""
        unit = None if which == "point" else self.source if which == "source" else self.target
        return (unit.x, unit.y) if unit and unit.id else (self.x, self.y)

    def param(self, name: str) -> Fixed:
        """One of the definition's `params` or tunable fields, with the source's modifiers."""
        raise NotImplementedError

    def perform(self, plan: Sequence[Action]) -> None:
        for action in plan:
            action.perform(self)

    def cancel(self) -> None:
        """From a hook: what the event announces does not happen."""
        self.verdict.cancel = True
