"""What every part of the engine stands on: the world, its rules, the clock and the trace."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from tickwright.combat.content.expressions import Expression
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.loops import Loops
from tickwright.combat.engine.trace import Trace
from tickwright.combat.rules import Rules
from tickwright.combat.space.revisions import SECOND_REVISION
from tickwright.combat.tables import NEVER, Unit
from tickwright.sim import ONE, Fixed, Row, Table, World

R = TypeVar("R", bound=Row)

STREAM = "combat"
_HALF = ONE // 2

NewContext: TypeAlias = Callable[[Unit, Unit, int, int], BaseContext]
"""Given the source, the target, the parent cause and the first cause."""


class Core:
    """The base of `Combat`. It holds no part, so a part reaches only the parts it was given."""

    def __init__(self, world: World, rules: Rules, new_context: NewContext) -> None:
        self.world = world
        self.rules = rules
        self.tick_hz = world.game.tick_hz
        self.rng = world.rng(STREAM)
        self.absent = Table(rules.unit_table)
        """Holds one row, `nobody`, which stands in for a unit that is not there."""
        self.nobody = self.absent.append(rules.unit_table(team=-1), 0)
        self._units = world[Unit]
        self.revised = SECOND_REVISION in world.game.revisions
        """False in a match that began on the toolkit's first revision."""
        self.new_context = new_context
        self.trace = Trace(world, rules)
        self.loops = Loops()

    @property
    def tick(self) -> int:
        return self.world.tick

    def ticks(self, seconds: Fixed) -> int:
        """The nearest number of ticks, and at least 1 for any time at all."""
        if seconds <= 0:
            return 0
        return (seconds * self.tick_hz + _HALF) // ONE or 1

    def lasts(self, declared: Expression, seconds: Fixed) -> int:
        """The ticks of a duration. Only one written as 0 is for good, not one that comes to 0."""
        return NEVER if declared.source == 0 else max(self.ticks(seconds), 1)

    def has_room(self, kind: type[Row], count: int = 1) -> bool:
        table = self.world[kind]
        return len(table) + count <= table.spec.limit

    def unit(self, entity: int) -> Unit:
        """The unit with this id, or `nobody`."""
        return (self._units.get(entity) if entity else None) or self.nobody

    def by(self, source: Unit | None = None, target: Unit | None = None) -> BaseContext:
        """A context in which a unit, or else the game itself, causes something."""
        raise NotImplementedError

    def by_input(self, seat: int, what: str, source: Unit | None = None) -> BaseContext:
        """A context whose effects are traced to this tick's input from a seat."""
        raise NotImplementedError

    def due(self, table: Table[R], column: str) -> list[R]:
        """The rows whose column holds this tick or an earlier one."""
        return table.at_most(column, self.world.tick)
