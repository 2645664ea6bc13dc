"""Damage and healing: asking for them, and taking each hit through the pipeline."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from tickwright.combat.content.triggers import STAGES
from tickwright.combat.engine import stages
from tickwright.combat.engine.context import Context
from tickwright.combat.engine.requests import Recipients, request
from tickwright.combat.engine.trace import number
from tickwright.combat.problems import unknown
from tickwright.combat.tables import MAX_POWER, Block, Died, Heal, Hit, Shield, Unit
from tickwright.sim import Batch, Fixed, Ints, RulesError

if TYPE_CHECKING:
    from tickwright.combat.engine.combat import Combat

StageFunction: TypeAlias = Callable[["Combat", Hit, Unit, Unit], None]
"""Given the hit, its source and its target. It changes `amount`, or sets `blocked`."""

_DEFENCES = {"none": stages.NO_DEFENCE, "armour": stages.ARMOUR, "resistance": stages.RESISTANCE}
_BLOCKS = {
    Block.GONE: "its target is gone",
    Block.DEAD: "its target is dead",
    Block.INVULNERABLE: "its target has state.invulnerable",
}


class Damage:
    def __init__(self, combat: "Combat", replaced: Mapping[str, StageFunction]) -> None:
        for name in replaced:
            if name not in STAGES:
                raise RulesError(unknown("damage stage", name, STAGES))
        self._combat = combat
        self._units, self._shields = combat.world[Unit], combat.world[Shield]
        self._types = list(combat.rules.damage_types)
        self._defences = np.array([_DEFENCES[each.defence] for each in self._types], np.int64)
        self._replaced = replaced

    def deal(
        self,
        targets: Recipients,
        amount: Fixed | Ints,
        cause: Context | None = None,
        *,
        type: str = "physical",
        power: Fixed = 0,
        attack: bool = False,
    ) -> None:
        """Hit a unit, or many by id. The hits land in this tick's events."""
        place = self._combat.rules.place("damage_types", type)
        cause = cause or self._combat.by()
        if not 0 <= power <= MAX_POWER:
            raise RulesError(f"a hit's power is from 0 to {number(MAX_POWER)}, not {number(power)}")
        request(Hit, targets, cause, amount=amount, type=place, power=power, attack=attack)

    def heal(self, targets: Recipients, amount: Fixed, cause: Context | None = None) -> None:
        request(Heal, targets, cause or self._combat.by(), amount=amount)

    def run_stage(self, stage: str, hit: Hit, source: Unit, target: Unit) -> None:
        """The built-in stage, for a replacement that only adds to it."""
        match stage:
            case "validate":
                stages.validate(hit, target)
            case "power":
                stages.add_power(hit, source)
            case "critical":
                stages.roll_critical(hit, source, self._combat.rng)
            case "bonus":
                stages.add_bonus(hit, source)
            case "mitigation":
                stages.mitigate(hit, source, target, self._defences[hit.type])
            case "shields" if target.shield:
                stages.absorb(hit, target, self._shields, self._shields.index("unit"))
            case "health":
                stages.take_health(hit, source, target, self._combat.tick)

    # The rest is driven by the toolkit's systems.

    def resolve(self, hits: Batch[Hit]) -> None:
        combat, units, shields, place = self._combat, self._units, self._shields, 0
        any_killed = False
        while place < len(hits):
            if not (self._replaced or combat.trace.recording):
                place, kills = stages.resolve_plain(
                    hits,
                    place,
                    units,
                    units.index(),
                    combat.absent,
                    shields,
                    shields.index("unit"),
                    self._defences,
                    combat.rng,
                    combat.tick,
                )
                any_killed |= kills > 0
            if place < len(hits):
                self._resolve_by_stage(hit := hits[place])
                any_killed |= hit.killed
                place += 1
        for place in hits.column("killed").nonzero()[0].tolist() if any_killed else ():
            self._announce_death(hits[place])

    def resolve_heal(self, heal: Heal) -> None:
        combat = self._combat
        unit, healer = combat.unit(heal.target), combat.unit(heal.source)
        asked = number(heal.amount) if combat.trace.recording else ""
        combat.trace.record(-heal.id, "heal", "health", heal.parent, healer.id, unit.id, asked)
        if not unit.hp or combat.triggers.fire("heal", unit, healer, heal):
            heal.amount = 0
        heal.amount = max(min(heal.amount, unit.max_hp - unit.hp), 0)
        unit.hp += heal.amount

    def _resolve_by_stage(self, hit: Hit) -> None:
        combat, triggers = self._combat, self._combat.triggers
        source, target = combat.unit(hit.source), combat.unit(hit.target)
        name, canceller = self._types[hit.type].name, None
        heard = triggers.gather("damage_dealt", source, target)
        heard += triggers.gather("damage_taken", target, source)
        if heard:
            combat.trace.record(-hit.id, "hit", name, hit.parent, source.id, target.id)
        hit.blocked = Block.NONE if target.id else Block.GONE
        for stage in STAGES:
            if hit.blocked:
                break
            if replacement := self._replaced.get(stage):
                replacement(combat, hit, source, target)
            else:
                self.run_stage(stage, hit, source, target)
            if stage == "health":
                self._record(hit, name)
            now = [each for each in heard if each.listener.stage == stage] if heard else None
            if now and not hit.blocked:
                canceller = triggers.run(now, hit, name)
                hit.blocked = Block.CANCELLED if canceller and stage != "health" else Block.NONE
        if hit.blocked:
            why = _BLOCKS.get(Block(hit.blocked), f"{canceller or 'a stage'} cancelled it")
            combat.trace.decide(hit.target, f"{name} damage", "blocked", why, hit)
        elif hit.attack:
            triggers.fire("attack_hit", source, target, hit, name)

    def _record(self, hit: Hit, name: str) -> None:
        trace = self._combat.trace
        if trace.recording:
            facts = [f"{number(hit.dealt)} to {trace.describe(hit.target)}"]
            facts += ["critical"] * hit.critical
            facts += [f"{number(hit.absorbed)} absorbed"] * bool(hit.absorbed)
            trace.record(
                -hit.id, "damage", name, hit.parent, hit.source, hit.target, ", ".join(facts)
            )

    def _announce_death(self, hit: Hit) -> None:
        combat = self._combat
        unit = combat.unit(hit.target)
        recent = combat.tick - unit.last_attacked_at <= stages.CREDIT_S * combat.tick_hz
        credit = unit.last_attacker if recent else 0
        while (summoner := combat.unit(combat.unit(credit).summoner)).id:
            credit = summoner.id
        combat.loops.inherit(-hit.id, hit.parent)
        combat.world.emit(
            Died(source=hit.source, target=unit.id, credit=credit, parent=-hit.id, root=hit.root)
        )
