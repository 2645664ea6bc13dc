"""The service through which a game's rules use the toolkit, and the contexts that it makes.

A context leads back to its `Combat`, so they share this module, on top of all the engine's parts.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from tickwright.combat.content.nodes import Status
from tickwright.combat.engine.areas import Areas
from tickwright.combat.engine.auras import Auras
from tickwright.combat.engine.buff_plans import BuffPlans
from tickwright.combat.engine.buffs import Buffs
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.damage import Damage
from tickwright.combat.engine.notes import Board, CountedTags
from tickwright.combat.engine.projectiles import Projectiles
from tickwright.combat.engine.runs import Runs
from tickwright.combat.engine.shields import Shields
from tickwright.combat.engine.skills import Skills
from tickwright.combat.engine.stats import Stats
from tickwright.combat.engine.targeting import Targeting
from tickwright.combat.engine.travel import Travel
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.engine.units import Units
from tickwright.combat.rules import Rules
from tickwright.combat.space import Movement
from tickwright.combat.tables import NEVER, Hit, Run, Unit
from tickwright.sim import ONE, Fixed, SpatialIndex, World

MAX_TURNS = 1000
"""Repeats in one tick of one run. The rest wait for the next tick."""


StageFunction: TypeAlias = Callable[["Combat", Hit, Unit, Unit], None]
"""Given the hit, its source and its target. It changes `amount`, or sets `blocked`."""


class Combat(Core):
    """Annotate a system's parameter with this class, or call `world.service(Combat)`."""

    def __init__(
        self,
        world: World,
        rules: Rules,
        index: Callable[[], SpatialIndex],
        stages: Mapping[str, StageFunction],
    ) -> None:
        super().__init__(world, rules, partial(Context, self))
        replaced = {name: partial(stage, self) for name, stage in stages.items()}
        self.movement = world.service(Movement)
        self.travel = Travel(self, self.movement)
        self.board = Board(self)
        self.shields = Shields(self)
        self.targets = Targeting(self, index())
        self.runs = Runs(self, partial(RunContext, self))
        self.triggers = Triggers(self, self.runs)
        self.damage = Damage(self, self.triggers, replaced)
        self.areas = Areas(self, self.targets, self.travel)
        buff_plans = BuffPlans(self, self.triggers)
        self.stats = Stats(self, self.runs, buff_plans)
        self.tags = CountedTags(self, self.stats)
        auras = Auras(self, self.targets, buff_plans)
        self.buffs = Buffs(self, auras, self.triggers, buff_plans, self.stats)
        self.projectiles = Projectiles(self, self.targets, self.travel, self.buffs)
        self.skills = Skills(self, self.targets, self.runs, self.triggers, self.buffs)
        self.units = Units(
            self,
            movement=self.movement,
            shields=self.shields,
            targets=self.targets,
            runs=self.runs,
            triggers=self.triggers,
            stats=self.stats,
            buffs=self.buffs,
            skills=self.skills,
        )

    def on_restore(self) -> None:
        self.loops.reset()
        self.targets.moved()

    def by(self, source: Unit | None = None, target: Unit | None = None) -> "Context":
        """A context in which a unit, or else the game itself, causes something."""
        source = source or self.nobody
        return Context(self, source, target or self.nobody, source.id, source.root)

    def by_input(self, seat: int, what: str, source: Unit | None = None) -> "Context":
        """A context whose effects are traced to this tick's input from a seat."""
        key = self.world.new_id()
        context = Context(self, source or self.nobody, self.nobody, key, key)
        if self.trace.recording:
            self.trace.record(key, "input", what, 0, context.source.id, detail=f"seat {seat}")
        return context


class Context(BaseContext):
    """Who is acting, on whom, where, and why. A unit that is absent has id 0 and reads as zeros."""

    def __init__(self, combat: Combat, source: Unit, target: Unit, parent: int, root: int) -> None:
        self.combat = combat
        self.source = source
        self.target = target
        self.team = source.team
        spot = target if target.id else source
        self.x, self.y = spot.x, spot.y
        self.parent = parent
        self.root = root

    @property
    def time(self) -> Fixed:
        return self.combat.tick * ONE // self.combat.tick_hz

    def param(self, name: str) -> Fixed:
        """One of the definition's `params` or tunable fields, with the source's modifiers."""
        definition = self.definition
        constants = self.combat.rules.constant_params.get(id(definition))
        if constants and name in constants:
            return constants[name]
        assert definition is not None
        base = (definition.params.get(name) or getattr(definition, name))(self)
        return self.combat.stats.parameter(self.source, definition, name, base)

    def trace_failure(self, unit: Unit, step: str, why: str) -> None:
        self.combat.trace.decide(unit.id, step, "failed", why, self)


class RunContext(Context):
    """A run while its nodes are being ticked."""

    def __init__(self, combat: Combat, row: Run, state: dict[int, int]) -> None:
        super().__init__(combat, combat.unit(row.source), combat.unit(row.target), row.id, row.root)
        self.row = row
        self.state = state
        self.x, self.y, self.rank = row.x, row.y, row.rank
        self.clock = min(combat.world.tick, row.paused_at) - row.started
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
