"""Keeps a unit's tags and attributes true to its type and buffs. It runs only on a change."""

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.modifiers import modified
from tickwright.combat.content.sheets import Applied
from tickwright.combat.content.tags import (
    DEAD,
    ROOTED,
    STATE,
    STUNNED,
    lineage,
    store_tags,
    tags_of,
)
from tickwright.combat.content.triggers import IMMUNE
from tickwright.combat.engine.buff_plans import BuffPlans
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.runs import Runs
from tickwright.combat.tables import Buff, TagCount, Unit
from tickwright.sim import Fixed

_CHANGES_A_BUFF = 8
"""How often, on average, buffs may pause and resume each other before that counts as a loop."""


class Stats:
    """Works out units' tags and attributes from their types and buffs. It is `combat.stats`."""

    def __init__(self, core: Core, runs: Runs, buff_plans: BuffPlans) -> None:
        self._core = core
        self._runs = runs
        self._buff_plans = buff_plans
        self._rules = core.rules
        self._buffs = core.world[Buff]
        self._tag_counts = core.world[TagCount]
        self._units = core.world[Unit]

    def refresh(self, unit: Unit) -> None:
        """Work out a unit's tags and attributes again.

        Call this after changing its `level`. Buffs and tags call it themselves.
        """
        core = self._core
        rules = self._rules
        kind = rules.units[unit.kind]
        before = tags_of(unit)
        buffs = self._buffs.where("unit", unit.id)
        innate = kind.tags.held | self.counted_tags(unit) | (0 if unit.hp else DEAD | STATE)
        tags, ended = self._pause_and_end_buffs(buffs, innate)
        store_tags(unit, tags)
        unit.rooted = bool(tags & (DEAD | STUNNED | ROOTED))

        listens = rules.global_listeners.mask | rules.unit_listeners[kind.id].mask
        immune = kind.immune_to.exact
        for buff in buffs:
            if not buff.paused:
                listens |= rules.buff_listeners[buff.kind].mask
                immune |= rules.buffs[buff.kind].immune_to.exact
        unit.listens = listens | (IMMUNE if immune else 0)

        for buff, _ in ended:
            core.world.despawn(buff)
        self._store_attributes(unit, buffs)
        if tags != before:
            self._runs.check_requirements(unit)
        for buff, why in ended:
            self._buff_plans.after_removal(buff, unit, why)

    def parameter(self, unit: Unit, definition: Definition, name: str, base: Fixed) -> Fixed:
        """`base` after the unit's modifiers for that parameter of a skill, projectile or area."""
        buffs = self._buffs.where("unit", unit.id)
        if not buffs:
            return base
        sheets = self._rules.sheets
        stats = self._rules.stats_of(definition, name)
        if sheets.modified_stats.isdisjoint(stats):
            return base
        return modified(base, sheets.changes(self._applied(buffs), stats))

    def counted_tags(self, unit: Unit) -> int:
        """The mask of the tags that code has given a unit, and of those above them."""
        order = self._rules.tags
        mask = 0
        for row in self._tag_counts.where("unit", unit.id):
            for tag in lineage(order[row.tag]):
                mask |= 1 << order.index(tag)
        return mask

    def _applied(self, buffs: list[Buff]) -> tuple[Applied, ...]:
        """The buffs that are modifying their unit."""
        applied = []
        for buff in buffs:
            if not buff.paused and self._rules.buffs[buff.kind].modifiers:
                applied.append(Applied(buff.kind, buff.rank, buff.stacks, buff.strength))
        return tuple(applied)

    def _store_attributes(self, unit: Unit, buffs: list[Buff]) -> None:
        max_hp = unit.max_hp
        max_mana = unit.max_mana
        passed_on = self._applied(self._buffs.where("unit", unit.summoner)) if unit.summoner else ()
        sheet = self._rules.sheets.attributes(
            unit.kind, unit.level, self._applied(buffs), passed_on
        )
        for name, value in sheet:
            setattr(unit, name, value)
        # Pools keep their share, so that switching a bonus on and off gains nothing.
        if unit.hp and max_hp not in (0, unit.max_hp):
            unit.hp = max(unit.hp * unit.max_hp // max_hp, 1)
        if max_mana not in (0, unit.max_mana):
            unit.mana = unit.mana * unit.max_mana // max_mana
        if self._rules.sheets.reach_summons:
            for summon in self._units.where("summoner", unit.id):
                self._store_attributes(summon, self._buffs.where("unit", summon.id))

    def _pause_and_end_buffs(
        self, buffs: list[Buff], innate: int
    ) -> tuple[int, list[tuple[Buff, str]]]:
        """Pause, resume and end buffs until none would change. Ended ones leave the list."""
        kinds = self._rules.buffs
        order = self._rules.tags
        was_paused = {buff.id: buff.paused for buff in buffs if kinds[buff.kind].ongoing}
        ended: list[tuple[Buff, str]] = []
        changes_left = _CHANGES_A_BUFF * len(was_paused)
        while True:
            tags = innate
            for buff in buffs:
                tags |= 0 if buff.paused else kinds[buff.kind].grants.held
            for buff in buffs:
                kind = kinds[buff.kind]
                if kind.ends_on and kind.ends_on.matches(tags):
                    buffs.remove(buff)
                    ended.append((buff, f"its unit {kind.ends_on.explain(tags, order)}"))
                    break
                if kind.ongoing and kind.ongoing.matches(tags) == buff.paused:
                    changes_left -= 1
                    # Past the bound a buff may still pause, so this always comes to rest.
                    if changes_left >= 0 or not buff.paused:
                        buff.paused = not buff.paused
                        break
                    self._core.loops.report(f"buff {kind.name} keeps pausing and resuming")
            else:
                break
        for buff in buffs if was_paused and self._core.trace.recording else ():
            kind = kinds[buff.kind]
            if kind.ongoing and buff.paused != was_paused[buff.id]:
                why = f"its unit {kind.ongoing.explain(tags, order)}"
                decision = "paused" if buff.paused else "resumed"
                self._core.trace.record(0, decision, kind.name, buff.id, 0, buff.unit, why)
        return tags, ended
