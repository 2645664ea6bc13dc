"""What every part of the engine uses: the world, its rules, the clock and the trace."""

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
        """The match's world."""
        self.rules = rules
        """The content, checked and compiled."""
        self.tick_hz = world.game.tick_hz
        """The game's ticks a second."""
        self.rng = world.rng(STREAM)
        """The toolkit's own random stream, which is called "combat"."""
        self.absent = Table(rules.unit_table)
        """Holds one row, `nobody`, which stands in for a unit that is not there."""
        self.nobody = self.absent.append(rules.unit_table(team=-1), 0)
        self._units = world[Unit]
        self.revised = SECOND_REVISION in world.game.revisions
        """False in a match that began on the toolkit's first revision."""
        self.new_context = new_context
        self.trace = Trace(world, rules)
        """The record of what caused what, once it is started."""
        self.loops = Loops()
        """The guard against triggers that keep setting each other off."""

    @property
    def tick(self) -> int:
        """The world's present tick."""
        return self.world.tick

    def ticks(self, seconds: Fixed) -> int:
        """The nearest number of ticks to `Fixed` seconds, and at least 1 for any positive time."""
        if seconds <= 0:
            return 0
        return (seconds * self.tick_hz + _HALF) // ONE or 1

    def lasts(self, declared: Expression, seconds: Fixed) -> int:
        """The ticks of a duration.

        One that is written as 0 is `NEVER`; one that comes to 0 is 1.
        """
        return NEVER if declared.source == 0 else max(self.ticks(seconds), 1)

    def has_room(self, kind: type[Row], count: int = 1) -> bool:
        """Whether a table can take `count` more rows."""
        table = self.world[kind]
        return len(table) + count <= table.spec.limit

    def unit(self, entity: int) -> Unit:
        """The unit with this id, or if there is none, a stand-in whose id and health are 0."""
        return (self._units.get(entity) if entity else None) or self.nobody

    def by(self, source: Unit | None = None, target: Unit | None = None) -> BaseContext:
        """A context in which a unit, or else the game itself, causes something."""
        raise NotImplementedError

    def by_input(self, seat: int, what: str, source: Unit | None = None) -> BaseContext:
        """A context whose effects are traced to this tick's input from a seat."""
        raise NotImplementedError

    def due(self, table: Table[R], column: str) -> list[R]:
        """The rows whose `column` holds this tick or an earlier one, in order of id."""
        return table.at_most(column, self.world.tick)
