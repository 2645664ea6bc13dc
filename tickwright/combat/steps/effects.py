"""Actions that change units."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from tickwright.combat.content.expressions import UNITY, ZERO, Amount
from tickwright.combat.content.tags import Tags
from tickwright.combat.content.values import BuffName, DamageTypeName, Listed, Size, Whole
from tickwright.combat.engine.combat import Context
from tickwright.combat.steps.base import UnitAction
from tickwright.combat.tables import MAX_POWER, Unit
from tickwright.sim import ONE, fixed


class Damage(UnitAction):
    """`power` is the share of attack power added. An `attack` can be critical and steals life."""

    damage: Amount
    type: DamageTypeName = "physical"
    power: Annotated[Size, Field(le=MAX_POWER)] = 0
    attack: bool = False

    def apply(self, context: Context, unit: Unit) -> None:
        self._deal(context, unit)

    def apply_all(self, context: Context, ids: Sequence[int]) -> None:
        if self.damage.varies_by_target:
            super().apply_all(context, ids)
        else:
            self._deal(context, ids)

    def _deal(self, context: Context, targets: Unit | Sequence[int]) -> None:
        amount = self.damage(context)
        context.combat.damage.deal(
            targets, amount, context, type=self.type, power=self.power, attack=self.attack
        )


class Heal(UnitAction):
    """Restores health, up to the most."""

    heal: Amount

    def apply(self, context: Context, unit: Unit) -> None:
        context.combat.damage.heal(unit, self.heal(context), context)


class Mana(UnitAction):
    """Restores mana, or drains it if negative."""

    mana: Amount

    def apply(self, context: Context, unit: Unit) -> None:
        unit.mana = fixed.clamp(unit.mana + self.mana(context), 0, unit.max_mana)


class AddShield(UnitAction):
    """A layer that absorbs `ratio` of each hit of these `types`. Higher priorities go first."""

    shield: Amount
    duration: Amount = ZERO
    priority: Whole = 0
    types: Listed[DamageTypeName] = ()
    ratio: Annotated[Size, Field(le=ONE)] = ONE

    def apply(self, context: Context, unit: Unit) -> None:
        context.combat.shields.add(
            unit,
            self.shield(context),
            context,
            seconds=max(self.duration(context), self.duration != ZERO),
            priority=self.priority,
            types=self.types,
            ratio=self.ratio,
        )


class AddBuff(UnitAction):
    """Applies a buff at the context's rank. `strength` is a number for the buff to read."""

    add_buff: BuffName
    duration: Amount | None = None
    stacks: Amount = UNITY
    strength: Amount = UNITY

    def apply(self, context: Context, unit: Unit) -> None:
        self._add(context, unit)

    def apply_all(self, context: Context, ids: Sequence[int]) -> None:
        duration = self.duration or context.combat.rules.buffs[self.add_buff].duration
        if any(each.varies_by_target for each in (duration, self.stacks, self.strength)):
            super().apply_all(context, ids)
        else:
            self._add(context, ids)

    def _add(self, context: Context, targets: Unit | Sequence[int]) -> None:
        context.combat.buffs.add(
            targets,
            self.add_buff,
            context,
            seconds=max(self.duration(context), self.duration != ZERO) if self.duration else None,
            stacks=self.stacks(context) // ONE,
            strength=self.strength(context),
        )


class RemoveBuff(UnitAction):
    """Removes a buff."""

    remove_buff: BuffName

    def apply(self, context: Context, unit: Unit) -> None:
        context.combat.buffs.remove(unit, self.remove_buff, context)


class ToggleBuff(UnitAction):
    """Removes a buff if it is there, and otherwise applies it."""

    toggle_buff: BuffName

    def apply(self, context: Context, unit: Unit) -> None:
        context.combat.buffs.toggle(unit, self.toggle_buff, context)


class Dispel(UnitAction):
    """Removes buffs that have any of these tags: all of them, or the oldest `count`."""

    dispel: Tags
    count: Annotated[Whole, Field(ge=0)] = 0

    def apply(self, context: Context, unit: Unit) -> None:
        context.combat.buffs.dispel(unit, self.dispel.names, context, count=self.count)


class Interrupt(UnitAction):
    """Stops the skills that a unit is casting."""

    interrupt: bool

    def apply(self, context: Context, unit: Unit) -> None:
        if self.interrupt:
            context.combat.skills.interrupt(unit)


EFFECTS = (Damage, Heal, Mana, AddShield, AddBuff, RemoveBuff, ToggleBuff, Dispel, Interrupt)
