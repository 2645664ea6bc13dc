"""What a plan, an expression or a hook runs with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from tickwright.combat.content.definitions import Definition
from tickwright.combat.steps.base import Action, Status
from tickwright.combat.tables import NEVER, Run, Unit
from tickwright.sim import ONE, Fixed, fixed

if TYPE_CHECKING:
    from tickwright.combat.engine.combat import Combat

MAX_TURNS = 1000
"""Repeats in one tick of one run. The rest wait for the next tick."""


@dataclass
class Verdict:
    """What triggers have decided about an event."""

    cancel: bool = False
    stop: bool = False
    block: bool = False


class Context:
    """Who is acting, on whom, where, and why. A unit that is absent has id 0 and reads as zeros."""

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

    def __init__(
        self, combat: "Combat", source: Unit, target: Unit, parent: int, root: int
    ) -> None:
        self.combat = combat
        self.source = source
        self.target = target
        self.team = source.team
        spot = target if target.id else source
        self.x, self.y = spot.x, spot.y
        self.parent = parent
        self.root = root

    def copy(self, **changes: Any) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **changes)
        return twin

    @property
    def time(self) -> Fixed:
        return self.combat.tick * ONE // self.combat.tick_hz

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
        definition = self.definition
        assert definition is not None
        base = (definition.params.get(name) or getattr(definition, name))(self)
        return self.combat.stats.parameter(self.source, definition, name, base)

    def perform(self, plan: Sequence[Action]) -> None:
        for action in plan:
            action.perform(self)

    def cancel(self) -> None:
        """From a hook: what the event announces does not happen."""
        self.verdict.cancel = True


class RunContext(Context):
    """A run while its nodes are being ticked."""

    def __init__(self, combat: "Combat", row: Run, state: dict[int, int]) -> None:
        super().__init__(combat, combat.unit(row.source), combat.unit(row.target), row.id, row.root)
        self.row = row
        self.state = state
        self.x, self.y, self.rank = row.x, row.y, row.rank
        self.clock = min(combat.tick, row.paused_at) - row.started
        """Ticks since it began, without pauses."""
        self.charge = min(self.clock, row.released) * ONE // combat.tick_hz
        self.wake = NEVER
        self.completed = False
        self._turns = 0
        self._consumed: list[str] = []

    def wait(self, ticks: int) -> Status:
        """Ask to be ticked again within so many ticks."""
        self.wake = min(self.wake, self.combat.tick + ticks)
        return Status.RUNNING

    def poll(self, seconds: Fixed) -> Status:
        return self.wait(self.combat.ticks(seconds) or 1)

    def take_turn(self) -> bool:
        self._turns += 1
        return self._turns <= MAX_TURNS

    def heard(self, signal: str, was_waiting: bool) -> bool:
        """Whether it came since the run's last tick. A release is never forgotten.

        A node that has only just started does not hear one that another node has consumed.
        """
        if signal == "release":
            return self.row.released != NEVER
        came = self.row.signals >> self.combat.rules.place("events", signal) & 1
        return bool(came) and (was_waiting or signal not in self._consumed)

    def consume(self, signal: str) -> None:
        self._consumed.append(signal)

    def aim_at(self, unit: Unit) -> None:
        self.target, self.x, self.y = unit, unit.x, unit.y
        self.row.target, self.row.x, self.row.y = unit.id, unit.x, unit.y
