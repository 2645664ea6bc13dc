"""Learning and casting skills."""

from enum import IntEnum

from tickwright.combat.content.definitions import Skill
from tickwright.combat.content.tags import tags_of
from tickwright.combat.engine.buffs import Buffs
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.runs import Runs
from tickwright.combat.engine.targeting import Targeting
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.space.bodies import Point
from tickwright.combat.tables import NEVER, Ability, Run, Unit
from tickwright.sim import RulesError


class Refusal(IntEnum):
    """Why a skill cannot be cast. `NONE`, which is false, means that it can."""

    NONE = 0
    """The skill can be cast."""
    NOT_LEARNED = 1
    """The unit does not have the skill, or has it at rank 0."""
    PASSIVE = 2
    """The skill has no `phases`, so there is nothing to cast."""
    DEAD = 3
    """The unit is dead."""
    UNABLE = 4
    """The unit's tags fail the skill's `requires`, as when it is stunned or silenced."""
    BUSY = 5
    """The unit is casting another skill, and neither is `concurrent`."""
    COOLING_DOWN = 6
    """The skill has no charge ready."""
    NO_MANA = 7
    """The unit has less mana than the skill's `cost`."""
    BAD_TARGET = 8
    """The skill is aimed at a unit, and the target is missing or fails its `targets`."""
    OUT_OF_RANGE = 9
    """The aim is beyond the skill's `range`."""
    CANCELLED = 10
    """A trigger or a combat hook on "cast" cancelled it."""


class Skills:
    """Teaches units skills, and casts them. It is `combat.skills`.

    A method raises RulesError for a skill that the content lacks.
    """

    def __init__(
        self, core: Core, targets: Targeting, runs: Runs, triggers: Triggers, buffs: Buffs
    ) -> None:
        self._core = core
        self._targets = targets
        self._runs = runs
        self._triggers = triggers
        self._buffs = buffs
        self._kinds = core.rules.skills
        self._table = core.world[Ability]

    def of(self, unit: Unit) -> list[Ability]:
        """A unit's skills, in the order that its type lists them, and then as they were learned."""
        return self._table.where("unit", unit.id)

    def ability(self, unit: Unit, name: str) -> Ability | None:
        """The row of one of a unit's skills, with its rank and cooldown, or None if it lacks it."""
        kind = self._kinds[name].id
        for each in self._table.where("unit", unit.id):
            if each.kind == kind:
                return each
        return None

    def learn(self, unit: Unit, name: str, rank: int = 1) -> Ability:
        """Give a unit a skill or change its rank. At rank 0 it cannot be cast.

        Raises RulesError for a rank that the skill does not have.
        """
        core = self._core
        skill = self._kinds[name]
        if not 0 <= rank <= skill.ranks:
            raise RulesError(f"skill {name} has ranks 0 to {skill.ranks}, not {rank}")
        ability = self.ability(unit, name)
        ability = ability or core.world.spawn(Ability(unit=unit.id, seat=unit.seat, kind=skill.id))
        if skill.passive and ability.rank:
            self._buffs.remove(unit, skill.passive)
        ability.rank = rank
        self.grant_passive(unit, ability)
        return ability

    def grant_passive(self, unit: Unit, ability: Ability) -> None:
        """Apply a learned skill's passive buff, if it has one, at the skill's rank."""
        if ability.rank and (passive := self._kinds[ability.kind].passive):
            cause = self._core.by(unit).copy(rank=ability.rank)
            self._buffs.add(unit, passive, cause, seconds=0)

    def check(
        self, unit: Unit, name: str, *, target: Unit | None = None, point: Point | None = None
    ) -> Refusal:
        """What `press` would answer, triggers aside. It changes nothing."""
        skill = self._kinds[name]
        ability = self.ability(unit, name)
        return self._refusal(skill, ability, self._aimed(unit, skill, ability, target, point))

    def press(
        self,
        unit: Unit,
        name: str,
        *,
        target: Unit | None = None,
        point: Point | None = None,
        cause: BaseContext | None = None,
    ) -> Refusal:
        """Pay for a skill and start its cast, aimed at `target` or `point`.

        Returns `Refusal.NONE`, which is false, or else why it was not cast. With no `cause`, the
        cast of a seat's unit is traced to that seat's input.
        """
        core = self._core
        skill = self._kinds[name]
        ability = self.ability(unit, name)
        context = self._aimed(unit, skill, ability, target, point)
        refusal = self._refusal(skill, ability, context)
        if not refusal and not cause and unit.seat >= 0:
            cause = core.by_input(unit.seat, name, unit)
        if cause:
            context.parent = cause.parent
            context.root = cause.root
        if not refusal and self._triggers.fire("cast", unit, context.target, context, name):
            refusal = Refusal.CANCELLED
        if refusal or ability is None:
            why = refusal.name.lower().replace("_", " ")
            core.trace.decide(unit.id, name, "refused", why, context)
            return refusal
        unit.mana = max(unit.mana - max(context.param("cost"), 0), 0)
        recharge = core.ticks(context.param("cooldown"))
        ability.full_at = max(ability.full_at, core.world.tick) + recharge
        ability.ready_at = ability.full_at - (skill.charges - 1) * recharge
        unit.facing = context.angle
        run = self._runs.spawn(Run(skill=skill.id), unit, context)
        if core.trace.recording:
            core.trace.record(run.id, "cast", name, run.parent, unit.id, run.target)
        return Refusal.NONE

    def hold(
        self, unit: Unit, name: str, *, target: Unit | None = None, point: Point | None = None
    ) -> None:
        """Move the aim of a cast whose key is still down."""
        for run in self.casting(unit, name):
            if run.released == NEVER:
                aimed = self._aimed(unit, self._kinds[name], None, target, point)
                aimed.rank = run.rank
                if not self._bad_aim(self._kinds[name], aimed):
                    run.target = aimed.target.id
                    run.x, run.y = aimed.x, aimed.y
                    unit.facing = aimed.angle

    def release(self, unit: Unit, name: str) -> None:
        """Let go of the key, which fixes the cast's `charge` and ends `wait_for = "release"`."""
        core = self._core
        for run in self.casting(unit, name):
            if run.released == NEVER:
                run.released = min(core.tick, run.paused_at) - run.started
                self._runs.wake(run)
                self._triggers.fire("release", unit, core.unit(run.target), subject=name)

    def cancel(self, unit: Unit, name: str | None = None) -> None:
        """Stop a unit's casts, or those of one skill, even if not `interruptible`.

        Nothing is refunded.
        """
        for run in self.casting(unit, name):
            self._runs.stop(run, "it was cancelled")

    def interrupt(self, unit: Unit) -> None:
        """Stop those of a unit's casts that are `interruptible`."""
        for run in self.casting(unit):
            if self._kinds[run.skill].interruptible:
                self._runs.stop(run, "it was interrupted")

    def casting(self, unit: Unit, name: str | None = None) -> list[Run]:
        """The runs of a unit's casts that are under way, or those of one skill."""
        runs = [run for run in self._runs.of(unit) if run.skill]
        return runs if name is None else [it for it in runs if it.skill == self._kinds[name].id]

    def is_busy(self, unit: Unit) -> bool:
        """Whether a unit is casting a skill that is not `concurrent`."""
        return any(not self._kinds[run.skill].concurrent for run in self.casting(unit))

    def _aimed(
        self,
        unit: Unit,
        skill: Skill,
        ability: Ability | None,
        target: Unit | None,
        point: Point | None,
    ) -> BaseContext:
        context = self._core.by(unit, unit if skill.aim == "self" else target)
        context.definition = skill
        context.rank = ability.rank if ability else 1
        if point and skill.aim == "point":
            context.x, context.y = point
        return context

    def _refusal(self, skill: Skill, ability: Ability | None, context: BaseContext) -> Refusal:
        unit = context.source
        if not (ability and ability.rank):
            return Refusal.NOT_LEARNED
        if skill.phases is None:
            return Refusal.PASSIVE
        if not unit.hp:
            return Refusal.DEAD
        if not skill.requires.matches(tags_of(unit)):
            return Refusal.UNABLE
        if self._core.world.tick < ability.ready_at:
            return Refusal.COOLING_DOWN
        if not skill.concurrent and self.is_busy(unit):
            return Refusal.BUSY
        if unit.mana < context.param("cost"):
            return Refusal.NO_MANA
        return self._bad_aim(skill, context)

    def _bad_aim(self, skill: Skill, context: BaseContext) -> Refusal:
        unit = context.source
        target = context.target
        if skill.aim == "unit" and not self._targets.accepts(skill.targets, target, context):
            return Refusal.BAD_TARGET
        if (reach := context.param("range")) > 0:
            reach += unit.radius + target.radius if skill.aim == "unit" else 0
            dx, dy = context.x - unit.x, context.y - unit.y
            if dx * dx + dy * dy > reach * reach:
                return Refusal.OUT_OF_RANGE
        return Refusal.NONE
