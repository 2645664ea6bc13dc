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
    """The service through which a game's rules use the toolkit in one match.

    Annotate a system's parameter with this class, or call `world.service(Combat)`. The game needs
    `combat_part` in its systems. Distances and seconds are `Fixed`.
    """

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
        """Pushes, teleports and paths."""
        self.travel = Travel(self, self.movement)
        self.board = Board(self)
        """Numbers that are kept for each unit by name."""
        self.shields = Shields(self)
        """Layers that absorb damage."""
        self.targets = Targeting(self, index())
        """Searches for units."""
        self.runs = Runs(self, partial(RunContext, self))
        """The behaviours and casts that are under way."""
        self.triggers = Triggers(self, self.runs)
        """Signals, and running the triggers that listen to an event."""
        self.damage = Damage(self, self.triggers, replaced)
        """Damage and healing."""
        self.areas = Areas(self, self.targets, self.travel)
        """Areas that notice units."""
        buff_plans = BuffPlans(self, self.triggers)
        self.stats = Stats(self, self.runs, buff_plans)
        """Attributes and parameters, after modifiers."""
        self.tags = CountedTags(self, self.stats)
        """Tests a unit's tags, and gives it more."""
        auras = Auras(self, self.targets, buff_plans)
        self.buffs = Buffs(self, auras, self.triggers, buff_plans, self.stats)
        """Applies, removes and finds buffs."""
        self.projectiles = Projectiles(self, self.targets, self.travel, self.buffs)
        """Fires projectiles."""
        self.skills = Skills(self, self.targets, self.runs, self.triggers, self.buffs)
        """Learning and casting skills."""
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
        """Spawns, revives and removes units."""

    def on_restore(self) -> None:
        """Drop what was cached from the former state. The world calls it after a restore."""
        self.loops.reset()
        self.targets.moved()

    def by(self, source: Unit | None = None, target: Unit | None = None) -> "Context":
        """A context in which `source`, or else the game itself, acts on `target`.

        Pass it as a cause.
        """
        source = source or self.nobody
        return Context(self, source, target or self.nobody, source.id, source.root)

    def by_input(self, seat: int, what: str, source: Unit | None = None) -> "Context":
        """A context whose effects are traced to this tick's input from a seat, named as `what`."""
        key = self.world.new_id()
        context = Context(self, source or self.nobody, self.nobody, key, key)
        if self.trace.recording:
            self.trace.record(key, "input", what, 0, context.source.id, detail=f"seat {seat}")
        return context


class Context(BaseContext):
    """What an action, a hook or an expression runs with: who acts, on whom, where, and why.

    Make one with `Combat.by`. A unit that is absent has the id 0, and its columns read as their
    defaults.
    """

    def __init__(self, combat: Combat, source: Unit, target: Unit, parent: int, root: int) -> None:
        self.combat = combat
        """The match's toolkit."""
        self.source = source
        """The unit that acts. In a trigger or a hook, it is the unit that has it."""
        self.target = target
        """The unit that is acted on. In a trigger or a hook, it is the other party."""
        self.team = source.team
        """The team whose enemies and allies a selection means."""
        spot = target if target.id else source
        self.x, self.y = spot.x, spot.y
        self.parent = parent
        """The id of the direct cause, such as a cast or a buff, for the trace."""
        self.root = root
        """The id of the first cause, such as a player's input."""

    @property
    def time(self) -> Fixed:
        """The seconds since the match began."""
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
        """Record in the trace that an action failed on a unit, and why."""
        self.combat.trace.decide(unit.id, step, "failed", why, self)


class RunContext(Context):
    """The `Context` of a cast or a behaviour, which each of its nodes is given as `run`."""

    def __init__(self, combat: Combat, row: Run, state: dict[int, int]) -> None:
        super().__init__(combat, combat.unit(row.source), combat.unit(row.target), row.id, row.root)
        self.row = row
        """The run's row in the world."""
        self.state = state
        """The slots in which nodes remember things. A node owns `at` and `at + 1`."""
        self.x, self.y = row.x, row.y
        self.rank = row.rank
        """The rank of the skill or the behaviour, which its expressions read."""
        self.clock = min(combat.world.tick, row.paused_at) - row.started
        """Ticks since the run began, without pauses."""
        self.charge = min(self.clock, row.released) * ONE // combat.tick_hz
        """The seconds from the start of the cast until its key was released, or until now."""
        self.wake = NEVER
        self.completed = False
        self._turns = 0
        self._consumed: list[str] = []

    def wait(self, ticks: int) -> Status:
        """Ask to be ticked again within so many ticks.

        It returns RUNNING, for `advance` to return.
        """
        self.wake = min(self.wake, self.combat.tick + ticks)
        return Status.RUNNING

    def poll(self, seconds: Fixed) -> Status:
        """As `wait`, for so many seconds, and at least one tick."""
        return self.wait(self.combat.ticks(seconds) or 1)

    def take_turn(self) -> bool:
        """Count one repeat, and return False once the run has had its share for this tick."""
        self._turns += 1
        return self._turns <= MAX_TURNS

    def heard(self, signal: str, was_waiting: bool) -> bool:
        """Whether a signal came since the run's last tick. A "release" is never forgotten.

        A node that has only just started does not hear one that another node has consumed.
        """
        if signal == "release":
            return self.row.released != NEVER
        came = self.row.signals >> self.combat.rules.place("events", signal) & 1
        return bool(came) and (was_waiting or signal not in self._consumed)

    def consume(self, signal: str) -> None:
        """Keep a signal from the nodes that start later in this tick."""
        self._consumed.append(signal)

    def aim_at(self, unit: Unit) -> None:
        """Make a unit the run's target, and its position the run's point."""
        self.target = unit
        self.x, self.y = unit.x, unit.y
        self.row.target = unit.id
        self.row.x, self.row.y = unit.x, unit.y
