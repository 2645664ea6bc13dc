"""A unit's life: spawning, regeneration, death, revival and removal."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tickwright.combat.engine.buffs import Buffs
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.runs import Runs
from tickwright.combat.engine.shields import Shields
from tickwright.combat.engine.skills import Skills
from tickwright.combat.engine.stats import Stats
from tickwright.combat.engine.targeting import Targeting
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.space import Movement
from tickwright.combat.tables import (
    NEVER,
    Ability,
    Area,
    Buff,
    Died,
    Note,
    Projectile,
    Shield,
    TagCount,
    Unit,
)
from tickwright.sim import Batch, Row, RulesError, fixed, mark_jump

_REGENERATIONS_A_SECOND = 2
"""Few, because each one changes a column that clients are sent."""


class Units:
    """Spawns, revives and removes units. It is `combat.units`."""

    def __init__(
        self,
        core: Core,
        *,
        movement: Movement,
        shields: Shields,
        targets: Targeting,
        runs: Runs,
        triggers: Triggers,
        stats: Stats,
        buffs: Buffs,
        skills: Skills,
    ) -> None:
        self._core = core
        self._movement = movement
        self._shields = shields
        self._targets = targets
        self._runs = runs
        self._triggers = triggers
        self._stats = stats
        self._buffs = buffs
        self._skills = skills
        self._table = core.world[Unit]
        self._regeneration_period = max(core.tick_hz // _REGENERATIONS_A_SECOND, 1)

    def spawn(self, name: str, cause: BaseContext | None = None, /, **columns: int) -> Unit:
        """Spawn a unit of a type in the content, at full health and mana, and return its row.

        `columns` are such as `seat`, `team`, `level`, `x` and `y`. Raises RulesError for an unknown
        type, a full table, or a column that is an attribute.
        """
        core = self._core
        kind = self._core.rules.units[name]
        if derived := [each for each in columns if each in core.rules.attributes]:
            raise RulesError(f"{derived[0]} is an attribute; it comes from a unit's type and buffs")
        declared: dict[str, Any] = {
            "kind": kind.id,
            "radius": kind.radius,
            "blocked_by": kind.blocked_by,
            "layer": core.rules.mask("layers", [kind.layer]),
            **columns,
            "hp": 1,
        }
        unit = core.world.spawn(core.rules.unit_table(**declared))
        unit.root = (cause and cause.root) or unit.id
        core.trace.record(unit.id, "spawn", name, cause.parent if cause else 0, target=unit.id)
        core.loops.inherit(unit.id, cause.parent if cause else 0)
        for skill in kind.skills:
            self._skills.learn(unit, skill, min(kind.rank, core.rules.skills[skill].ranks))
        self._bring_to_life(unit)
        unit.hp = fixed.clamp(columns.get("hp", unit.hp), 1, unit.max_hp)
        unit.mana = fixed.clamp(columns.get("mana", unit.mana), 0, unit.max_mana)
        self._triggers.fire("spawn", unit)
        return unit

    def revive(self, unit: Unit) -> None:
        """Restore a dead unit that `remains`. It counts as a jump, so move it in the same tick."""
        if not unit.hp and unit.leaves_at == NEVER:
            unit.hp = 1
            unit.last_attacker = 0
            for ability in self._skills.of(unit):
                self._skills.grant_passive(unit, ability)
            self._runs.stop_all(unit, "its unit died")  # If a death's own hook revives it.
            self._bring_to_life(unit)
            mark_jump(self._core.world.jumps, unit)
            self._targets.moved()
            self._triggers.fire("respawn", unit)

    def remove(self, unit: Unit) -> None:
        """Take a unit out of the world at the end of this tick, with no death."""
        unit.leaves_at = self._core.tick

    def regenerate(self) -> None:
        """Twice a second, add each living unit's regeneration to its health and mana."""
        period = self._regeneration_period
        if self._core.world.tick % period or not len(self._table):
            return
        tick_hz = self._core.tick_hz
        column = self._table.column
        alive = column("hp") > 0
        for pool in ("hp", "mana"):
            if np.count_nonzero(rate := column(f"{pool}_regen")):
                gained = column(pool) + alive * (rate * period // tick_hz)
                np.minimum(gained, column(f"max_{pool}"), out=column(pool))

    def resolve_deaths(self, deaths: Batch[Died]) -> None:
        """Run each death's triggers, then clear the dead unit's runs, shields and buffs."""
        core = self._core
        dead = []
        for death in deaths:
            unit = core.unit(death.target)
            killer = core.unit(death.source)
            if not unit.id:
                continue
            kind = core.rules.units[unit.kind]
            if core.trace.recording:
                detail = f"killed by {core.trace.describe(death.credit)}" if death.credit else ""
                parties = death.source, unit.id
                core.trace.record(-death.id, "death", kind.name, death.parent, *parties, detail)
            self._triggers.fire("death", unit, killer, death)
            self._triggers.fire("kill", core.unit(death.credit), unit, death)
            if unit.hp:  # A hook has revived it.
                continue
            dead.append(unit.id)
            self._runs.stop_all(unit, "its unit died")
            self._shields.clear(unit)
            self._buffs.remove_on_death(unit)
            self._movement.stop(unit)
            if not kind.remains:
                self.remove(unit)
        self._movement.forget(dead)

    def sweep(self) -> None:
        """Remove the units whose time is up, with all their rows. The toolkit calls it."""
        core = self._core
        leaving = core.due(self._table, "leaves_at")
        if not leaving:
            return
        ids = [unit.id for unit in leaving]
        for unit in leaving:
            self._runs.halt_all(unit)
            if unit.summoner:
                self._give_effects_to_summoner(unit)
        summons = [each for entity in ids for each in self._table.where("summoner", entity)]
        self._movement.forget(ids)
        belongings: Sequence[type[Row]] = (Buff, Shield, TagCount, Note, Ability)
        for table in map(core.world.__getitem__, belongings):
            for row in [row for entity in ids for row in table.where("unit", entity)]:
                table.despawn(row.id)
        for entity in ids:
            self._table.despawn(entity)
        for summon in summons:
            if summon.id in self._table:
                self._stats.refresh(summon)

    def _give_effects_to_summoner(self, summon: Unit) -> None:
        """What a summon leaves behind goes on as its summoner's, so that kills still count."""
        effects: Sequence[type[Row]] = (Buff, Projectile, Area)
        for kind in effects:
            sources = self._core.world[kind].column("source")
            sources[sources == summon.id] = summon.summoner

    def _bring_to_life(self, unit: Unit) -> None:
        core = self._core
        kind = self._core.rules.units[unit.kind]
        self._stats.refresh(unit)
        unit.hp = unit.max_hp
        unit.mana = unit.max_mana
        for buff in kind.buffs:
            if not self._buffs.stacks(unit, buff):
                self._buffs.add(unit, buff, core.by(unit))
        if kind.behaviour:
            self._runs.start(unit, kind.behaviour)
