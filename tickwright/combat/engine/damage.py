"""Damage and healing: asking for them, and taking each hit through the pipeline."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from tickwright.combat.content.triggers import STAGES
from tickwright.combat.engine import stages
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.requests import Recipients, request
from tickwright.combat.engine.trace import number
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.problems import unknown
from tickwright.combat.tables import MAX_POWER, Block, Died, Heal, Hit, Shield, Unit
from tickwright.sim import Batch, Fixed, Ints, RulesError

BoundStage: TypeAlias = Callable[[Hit, Unit, Unit], None]
"""A game's own stage, which lacks only the hit, its source and its target."""

_DEFENCES = {"none": stages.NO_DEFENCE, "armour": stages.ARMOUR, "resistance": stages.RESISTANCE}
_BLOCKS = {
    Block.GONE: "its target is gone",
    Block.DEAD: "its target is dead",
    Block.INVULNERABLE: "its target has state.invulnerable",
}


class Damage:
    """Deals damage and heals. It is `combat.damage`."""

    def __init__(self, core: Core, triggers: Triggers, replaced: Mapping[str, BoundStage]) -> None:
        for name in replaced:
            if name not in STAGES:
                raise RulesError(unknown("damage stage", name, STAGES))
        self._core = core
        self._triggers = triggers
        self._units = core.world[Unit]
        self._shields = core.world[Shield]
        self._types = list(core.rules.damage_types)
        self._defences = np.array([_DEFENCES[each.defence] for each in self._types], np.int64)
        self._replaced = replaced

    def deal(
        self,
        targets: Recipients,
        amount: Fixed | Ints,
        cause: BaseContext | None = None,
        *,
        type: str = "physical",
        power: Fixed = 0,
        attack: bool = False,
    ) -> None:
        """Hit a unit, or many by id. The hits land after this tick's systems.

        `amount` is one for all, or an array. `power` is the share of the source's attack power to
        add. An `attack` can be critical and steals life. Raises RulesError for an unknown damage
        `type`, or a power that is not from 0 to 100.
        """
        place = self._core.rules.place("damage_types", type)
        cause = cause or self._core.by()
        if not 0 <= power <= MAX_POWER:
            raise RulesError(f"a hit's power is from 0 to {number(MAX_POWER)}, not {number(power)}")
        request(
            self._core, Hit, targets, cause, amount=amount, type=place, power=power, attack=attack
        )

    def heal(self, targets: Recipients, amount: Fixed, cause: BaseContext | None = None) -> None:
        """Heal a living unit, or many by id, up to full health, after this tick's systems."""
        request(self._core, Heal, targets, cause or self._core.by(), amount=amount)

    def run_stage(self, stage: str, hit: Hit, source: Unit, target: Unit) -> None:
        """Run one built-in stage on a hit, as from a replacement that only adds to that stage."""
        match stage:
            case "validate":
                stages.validate(hit, target)
            case "power":
                stages.add_power(hit, source)
            case "critical":
                stages.roll_critical(hit, source, self._core.rng)
            case "bonus":
                stages.add_bonus(hit, source)
            case "mitigation":
                stages.mitigate(hit, source, target, self._defences[hit.type])
            case "shields" if target.shield:
                stages.absorb(hit, target, self._shields, self._shields.index("unit"))
            case "health":
                stages.take_health(hit, source, target, self._core.tick)

    # The rest is driven by the toolkit's systems.

    def resolve(self, hits: Batch[Hit]) -> None:
        """Take each hit through the stages, and raise `Died` for each kill.

        The toolkit calls it.
        """
        core = self._core
        units = self._units
        shields = self._shields
        place = 0
        any_killed = False
        while place < len(hits):
            if not (self._replaced or core.trace.recording):
                place, kills = stages.resolve_plain(
                    hits,
                    place,
                    units,
                    units.index(),
                    core.absent,
                    shields,
                    shields.index("unit"),
                    self._defences,
                    core.rng,
                    core.tick,
                )
                any_killed |= kills > 0
            if place < len(hits):
                self._resolve_by_stage(hit := hits[place])
                any_killed |= hit.killed
                place += 1
        for place in hits.column("killed").nonzero()[0].tolist() if any_killed else ():
            self._announce_death(hits[place])

    def resolve_heal(self, heal: Heal) -> None:
        """Run a heal's triggers and apply it. The toolkit's handler calls it."""
        core = self._core
        unit = core.unit(heal.target)
        healer = core.unit(heal.source)
        asked = number(heal.amount) if core.trace.recording else ""
        core.trace.record(-heal.id, "heal", "health", heal.parent, healer.id, unit.id, asked)
        if not unit.hp or self._triggers.fire("heal", unit, healer, heal):
            heal.amount = 0
        heal.amount = max(min(heal.amount, unit.max_hp - unit.hp), 0)
        unit.hp += heal.amount

    def _resolve_by_stage(self, hit: Hit) -> None:
        core = self._core
        triggers = self._triggers
        source = core.unit(hit.source)
        target = core.unit(hit.target)
        name = self._types[hit.type].name
        canceller = None
        listening = triggers.gather("damage_dealt", source, target)
        listening += triggers.gather("damage_taken", target, source)
        if listening:
            core.trace.record(-hit.id, "hit", name, hit.parent, source.id, target.id)
        hit.blocked = Block.NONE if target.id else Block.GONE
        for stage in STAGES:
            if hit.blocked:
                break
            if replacement := self._replaced.get(stage):
                replacement(hit, source, target)
            else:
                self.run_stage(stage, hit, source, target)
            if stage == "health":
                self._record(hit, name)
            now = (
                [each for each in listening if each.listener.stage == stage] if listening else None
            )
            if now and not hit.blocked:
                canceller = triggers.run(now, hit, name)
                hit.blocked = Block.CANCELLED if canceller and stage != "health" else Block.NONE
        if hit.blocked:
            why = _BLOCKS.get(Block(hit.blocked), f"{canceller or 'a stage'} cancelled it")
            core.trace.decide(hit.target, f"{name} damage", "blocked", why, hit)
        elif hit.attack:
            triggers.fire("attack_hit", source, target, hit, name)

    def _record(self, hit: Hit, name: str) -> None:
        trace = self._core.trace
        if trace.recording:
            facts = [f"{number(hit.dealt)} to {trace.describe(hit.target)}"]
            facts += ["critical"] * hit.critical
            facts += [f"{number(hit.absorbed)} absorbed"] * bool(hit.absorbed)
            trace.record(
                -hit.id, "damage", name, hit.parent, hit.source, hit.target, ", ".join(facts)
            )

    def _announce_death(self, hit: Hit) -> None:
        core = self._core
        unit = core.unit(hit.target)
        recent = core.tick - unit.last_attacked_at <= stages.CREDIT_S * core.tick_hz
        credit = unit.last_attacker if recent else 0
        while (summoner := core.unit(core.unit(credit).summoner)).id:
            credit = summoner.id
        core.loops.inherit(-hit.id, hit.parent)
        core.world.emit(
            Died(source=hit.source, target=unit.id, credit=credit, parent=-hit.id, root=hit.root)
        )
