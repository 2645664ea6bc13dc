"""Runs the plans of a buff, for the parts that add and remove buffs."""

from collections.abc import Sequence

from tickwright.combat.content.nodes import Action
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.tables import Buff, Unit


class BuffPlans:
    def __init__(self, core: Core, triggers: Triggers) -> None:
        self._core = core
        self._triggers = triggers
        self._kinds = core.rules.buffs

    def conclude(self, buff: Buff, unit: Unit, why: str, parent: int = 0) -> None:
        """What follows a buff's removal."""
        core, kind = self._core, self._kinds[buff.kind]
        core.trace.record(0, "ended", kind.name, buff.id, target=unit.id, detail=why)
        if kind.on_remove or unit.listens:
            context = self.context(buff)
            self.perform(kind.on_remove, context, parent or buff.id, f"{kind.name}.on_remove")
            self._triggers.fire("buff_removed", unit, context.source, context, kind.name)

    def perform(self, plan: Sequence[Action], context: BaseContext, parent: int, name: str) -> None:
        if plan and not self._core.loops.enter(context.parent, parent, name):
            context.perform(plan)

    def context(self, buff: Buff) -> BaseContext:
        core = self._core
        context = core.new_context(core.unit(buff.source), core.unit(buff.unit), buff.id, buff.root)
        context.team, context.definition = buff.team, self._kinds[buff.kind]
        context.rank, context.stacks, context.strength = buff.rank, buff.stacks, buff.strength
        return context
