"""A unit's life: spawning, regeneration, death, revival and removal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tickwright.combat.engine.context import Context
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
from tickwright.sim import Batch, Row, RulesError, fixed

if TYPE_CHECKING:
    from tickwright.combat.engine.combat import Combat

_REGENERATIONS_A_SECOND = 2
"""Few, because each one changes a column that clients are sent."""


class Units:
    def __init__(self, combat: "Combat") -> None:
        self._combat = combat
        self._table = combat.world[Unit]

    def spawn(self, name: str, cause: Context | None = None, /, **columns: int) -> Unit:
        """A unit of this type, at full health and mana. `columns` are such as team, x and y."""
        combat, kind = self._combat, self._combat.rules.units[name]
        if derived := [each for each in columns if each in combat.rules.attributes]:
            raise RulesError(f"{derived[0]} is an attribute; it comes from a unit's type and buffs")
        declared: dict[str, Any] = {
            "kind": kind.id,
            "radius": kind.radius,
            "blocked_by": kind.blocked_by,
            "layer": combat.rules.mask("layers", [kind.layer]),
            **columns,
            "hp": 1,
        }
        unit = combat.world.spawn(combat.rules.unit_table(**declared))
        unit.root = (cause and cause.root) or unit.id
        combat.trace.record(unit.id, "spawn", name, cause.parent if cause else 0, target=unit.id)
        combat.loops.inherit(unit.id, cause.parent if cause else 0)
        for skill in kind.skills:
            combat.skills.learn(unit, skill, min(kind.rank, combat.rules.skills[skill].ranks))
        self._bring_to_life(unit)
        unit.hp = fixed.clamp(columns.get("hp", unit.hp), 1, unit.max_hp)
        unit.mana = fixed.clamp(columns.get("mana", unit.mana), 0, unit.max_mana)
        combat.triggers.fire("spawn", unit)
        return unit

    def revive(self, unit: Unit) -> None:
        """Restore a dead unit that `remains`."""
        if not unit.hp and unit.leaves_at == NEVER:
            unit.hp, unit.last_attacker = 1, 0
            for ability in self._combat.skills.of(unit):
                self._combat.skills.grant_passive(unit, ability)
            self._combat.runs.stop_all(unit, "its unit died")  # If a death's own hook revives it.
            self._bring_to_life(unit)
            self._combat.targets.moved()
            self._combat.triggers.fire("respawn", unit)

    def remove(self, unit: Unit) -> None:
        """Take a unit out of the world at the end of this tick, with no death."""
        unit.leaves_at = self._combat.tick

    def regenerate(self) -> None:
        tick, tick_hz = self._combat.tick, self._combat.tick_hz
        period = max(tick_hz // _REGENERATIONS_A_SECOND, 1)
        if tick % period or not len(self._table):
            return
        column = self._table.column
        alive = column("hp") > 0
        for pool in ("hp", "mana"):
            if (rate := column(f"{pool}_regen")).any():
                gained = column(pool) + alive * (rate * period // tick_hz)
                np.minimum(gained, column(f"max_{pool}"), out=column(pool))

    def mourn(self, deaths: Batch[Died]) -> None:
        combat, dead = self._combat, []
        for death in deaths:
            unit, killer = combat.unit(death.target), combat.unit(death.source)
            if not unit.id:
                continue
            kind = combat.rules.units[unit.kind]
            if combat.trace.recording:
                detail = f"killed by {combat.trace.describe(death.credit)}" if death.credit else ""
                parties = death.source, unit.id
                combat.trace.record(-death.id, "death", kind.name, death.parent, *parties, detail)
            combat.triggers.fire("death", unit, killer, death)
            combat.triggers.fire("kill", combat.unit(death.credit), unit, death)
            if unit.hp:  # A hook has revived it.
                continue
            dead.append(unit.id)
            combat.runs.stop_all(unit, "its unit died")
            combat.shields.clear(unit)
            combat.buffs.shed(unit)
            combat.movement.stop(unit)
            if not kind.remains:
                self.remove(unit)
        combat.movement.forget(dead)

    def sweep(self) -> None:
        """Remove the units whose time is up, with every row that belongs to them."""
        combat = self._combat
        leaving = combat.due(self._table, "leaves_at")
        if not leaving:
            return
        ids = [unit.id for unit in leaving]
        for unit in leaving:
            combat.runs.halt_all(unit)
            if unit.summoner:
                self._bequeath(unit)
        summons = [each for entity in ids for each in self._table.where("summoner", entity)]
        combat.movement.forget(ids)
        belongings: Sequence[type[Row]] = (Buff, Shield, TagCount, Note, Ability)
        for table in map(combat.world.__getitem__, belongings):
            for row in [row for entity in ids for row in table.where("unit", entity)]:
                table.despawn(row.id)
        for entity in ids:
            self._table.despawn(entity)
        for summon in summons:
            if summon.id in self._table:
                combat.stats.refresh(summon)

    def _bequeath(self, summon: Unit) -> None:
        """What a summon leaves behind goes on as its summoner's, so that kills still count."""
        effects: Sequence[type[Row]] = (Buff, Projectile, Area)
        for kind in effects:
            sources = self._combat.world[kind].column("source")
            sources[sources == summon.id] = summon.summoner

    def _bring_to_life(self, unit: Unit) -> None:
        combat, kind = self._combat, self._combat.rules.units[unit.kind]
        combat.stats.refresh(unit)
        unit.hp, unit.mana = unit.max_hp, unit.max_mana
        for buff in kind.buffs:
            if not combat.buffs.stacks(unit, buff):
                combat.buffs.add(unit, buff, combat.by(unit))
        if kind.behaviour:
            combat.runs.start(unit, kind.behaviour)
