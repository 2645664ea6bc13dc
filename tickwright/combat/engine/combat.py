"""The service through which a game's rules use the toolkit."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from tickwright.combat.content.expressions import Expression
from tickwright.combat.engine.areas import Areas
from tickwright.combat.engine.buffs import Buffs
from tickwright.combat.engine.context import Context
from tickwright.combat.engine.damage import Damage, StageFunction
from tickwright.combat.engine.loops import Loops
from tickwright.combat.engine.notes import Board, CountedTags
from tickwright.combat.engine.projectiles import Projectiles
from tickwright.combat.engine.runs import Runs
from tickwright.combat.engine.shields import Shields
from tickwright.combat.engine.skills import Skills
from tickwright.combat.engine.stats import Stats
from tickwright.combat.engine.targeting import Targeting
from tickwright.combat.engine.trace import Trace
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.engine.units import Units
from tickwright.combat.rules import Rules
from tickwright.combat.space import Movement
from tickwright.combat.tables import NEVER, Unit
from tickwright.sim import ONE, Fixed, Row, SpatialIndex, Table, World

R = TypeVar("R", bound=Row)

STREAM = "combat"


class Combat:
    """Annotate a system's parameter with this class, or call `world.service(Combat)`."""

    def __init__(
        self,
        world: World,
        rules: Rules,
        index: Callable[[], SpatialIndex],
        stages: Mapping[str, StageFunction],
    ) -> None:
        self.world = world
        self.rules = rules
        self.tick_hz = world.game.tick_hz
        self.rng = world.rng(STREAM)
        self.absent = Table(rules.unit_table)
        """Holds one row, `nobody`, which stands in for a unit that is not there."""
        self.nobody = self.absent.append(rules.unit_table(team=-1), 0)
        self._units = world[Unit]

        self.movement = world.service(Movement)
        self.trace = Trace(self)
        self.loops = Loops()
        self.units = Units(self)
        self.stats = Stats(self)
        self.tags = CountedTags(self)
        self.board = Board(self)
        self.triggers = Triggers(self)
        self.buffs = Buffs(self)
        self.shields = Shields(self)
        self.damage = Damage(self, stages)
        self.runs = Runs(self)
        self.skills = Skills(self)
        self.targets = Targeting(self, index())
        self.projectiles = Projectiles(self)
        self.areas = Areas(self)

    def on_restore(self) -> None:
        self.loops.reset()
        self.targets.moved()

    @property
    def tick(self) -> int:
        return self.world.tick

    def ticks(self, seconds: Fixed) -> int:
        """The nearest number of ticks, and at least 1 for any time at all."""
        return max((seconds * self.tick_hz + ONE // 2) // ONE, 1) if seconds > 0 else 0

    def lasts(self, declared: Expression, seconds: Fixed) -> int:
        """The ticks of a duration. Only one written as 0 is for good, not one that comes to 0."""
        return NEVER if declared.source == 0 else max(self.ticks(seconds), 1)

    def has_room(self, kind: type[Row], count: int = 1) -> bool:
        table = self.world[kind]
        return len(table) + count <= table.spec.limit

    def unit(self, entity: int) -> Unit:
        """The unit with this id, or `nobody`."""
        return (self._units.get(entity) if entity else None) or self.nobody

    def by(self, source: Unit | None = None, target: Unit | None = None) -> Context:
        """A context in which a unit, or else the game itself, causes something."""
        source = source or self.nobody
        return Context(self, source, target or self.nobody, source.id, source.root)

    def by_input(self, seat: int, what: str, source: Unit | None = None) -> Context:
        """A context whose effects are traced to this tick's input from a seat."""
        key = self.world.new_id()
        context = Context(self, source or self.nobody, self.nobody, key, key)
        self.trace.record(key, "input", what, 0, context.source.id, detail=f"seat {seat}")
        return context

    def due(self, table: Table[R], column: str) -> list[R]:
        """The rows whose column holds this tick or an earlier one."""
        return table.at_most(column, self.world.tick) if len(table) else []
