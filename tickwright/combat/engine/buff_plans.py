"""Runs the plans of a buff, for the parts that add and remove buffs."""

from collections.abc import Sequence

from tickwright.combat.content.nodes import Action
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.triggers import Triggers
from tickwright.combat.tables import Buff, Unit


class BuffPlans:
    """Runs a buff's `on_add` and `on_remove`, and makes the context for any of its plans."""

    def __init__(self, core: Core, triggers: Triggers) -> None:
        self._core = core
        self._triggers = triggers
        self._kinds = core.rules.buffs

    def after_removal(self, buff: Buff, unit: Unit, why: str, parent: int = 0) -> None:
        """Trace a buff's removal, and run its `on_remove` and `buff_removed` triggers."""
        core = self._core
        kind = self._kinds[buff.kind]
        core.trace.record(0, "ended", kind.name, buff.id, target=unit.id, detail=why)
        if kind.on_remove or unit.listens:
            context = self.context(buff)
            self.perform(kind.on_remove, context, parent or buff.id, f"{kind.name}.on_remove")
            self._triggers.fire("buff_removed", unit, context.source, context, kind.name)

    def perform(self, plan: Sequence[Action], context: BaseContext, parent: int, name: str) -> None:
        """Run a plan, unless that would go on with a loop that has reached its limit."""
        if plan and not self._core.loops.enter(context.parent, parent, name):
            context.perform(plan)

    def context(self, buff: Buff) -> BaseContext:
        """The context of a buff's plans: its applier is the source, and its holder the target."""
        core = self._core
        context = core.new_context(core.unit(buff.source), core.unit(buff.unit), buff.id, buff.root)
        context.team = buff.team
        context.definition = self._kinds[buff.kind]
        context.rank = buff.rank
        context.stacks = buff.stacks
        context.strength = buff.strength
        return context
