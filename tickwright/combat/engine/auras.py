"""Auras: buffs that keep giving another buff to the units around their holder."""

from collections.abc import Collection, Sequence

from tickwright.combat.content.definitions import Aura
from tickwright.combat.engine.buff_plans import BuffPlans
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.requests import HAND_OVER, PULSE, request
from tickwright.combat.engine.targeting import Targeting
from tickwright.combat.tables import NEVER, Buff, BuffChange
from tickwright.sim import ONE

PULSE_S = ONE // 2


def _is_random(aura: Aura) -> bool:
    amounts = (aura.within, aura.where, aura.score)
    return aura.best == "random" or any(each and "chance" in each.reads for each in amounts)


class Auras:
    """Gives each aura's buff to the units that the aura covers."""

    def __init__(self, core: Core, targets: Targeting, buff_plans: BuffPlans) -> None:
        self._core = core
        self._targets = targets
        self._buff_plans = buff_plans
        self._table = core.world[Buff]
        self._kinds = kinds = core.rules.buffs
        self._period = core.ticks(PULSE_S)
        self._buff_given_by = {
            each.id: kinds[each.aura.buff].id
            for each in kinds
            if each.aura and not _is_random(each.aura)
        }
        """What each kind of aura gives. One that rolls dice is left out, or it would roll twice."""

    def pulse(self, aura_buff: Buff) -> None:
        """Give an aura's buff to those in it, until just after its next pulse."""
        if aura_buff.id in self._table and self._kinds[aura_buff.kind].aura:
            aura_buff.pulses_at = self._core.tick + self._period
            self._give(PULSE, aura_buff, None)

    def hand_over(self, expiring: Sequence[Buff]) -> set[int]:
        """Offer copies whose time is up to the auras that cover their units and give that buff.

        Such an aura was outranked at its last pulse, or its time was cut short by another source.
        Returns the ids of the copies that have been claimed.
        """
        claimed: set[int] = set()
        given = self._buff_given_by.values()
        if copies := [each for each in expiring if each.kind in given]:
            for aura_buff in self._table.at_most("pulses_at", NEVER - 1):
                alike = [
                    each for each in copies if each.kind == self._buff_given_by.get(aura_buff.kind)
                ]
                if alike:
                    covered = self._give(HAND_OVER, aura_buff, {each.unit for each in alike})
                    claimed.update(each.id for each in alike if each.unit in covered)
        return claimed

    def _give(self, operation: int, aura_buff: Buff, only: Collection[int] | None) -> list[int]:
        """Ask for the buff for the units in the aura, or `only` some of them, and return those."""
        aura = self._kinds[aura_buff.kind].aura
        context = self._buff_plans.context(aura_buff)
        if aura is None or aura_buff.paused or not context.target.hp:
            return []
        context.source = context.target
        context.team = context.target.team
        found = self._targets.select(aura, context)
        if only is not None:
            found = [each for each in found if each in only]
        request(
            self._core,
            BuffChange,
            found,
            context,
            operation=operation,
            kind=self._kinds[aura.buff].id,
            team=context.team,
            ticks=self._period + 1,
            rank=context.rank,
            strength=aura_buff.strength,
        )
        return found
