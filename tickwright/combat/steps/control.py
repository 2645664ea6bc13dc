"""Actions that steer other rules: groups, the blackboard, signals and a trigger's event."""

from typing import Annotated, ClassVar, Self

from pydantic import ValidationInfo, model_validator

from tickwright.combat.content.expressions import UNITY, ZERO, Amount
from tickwright.combat.content.nodes import Action, Plan
from tickwright.combat.content.targets import Recipients, Targets
from tickwright.combat.content.values import SignalName, names_of, one_of
from tickwright.combat.engine.combat import Context
from tickwright.combat.steps.base import UnitAction
from tickwright.combat.tables import Unit


class RunPlan(Action):
    """Runs actions under one `when`. It succeeds even if some of them fail."""

    plan: Plan

    def run(self, context: Context) -> None:
        context.perform(self.plan)


class Each(Action):
    """Runs a plan once for each unit picked, with that unit as the target and the point."""

    each: Targets
    do: Plan

    def run(self, context: Context) -> None:
        combat = context.combat
        for unit in map(combat.unit, combat.targets.select(self.each, context)):
            context.copy(target=unit, x=unit.x, y=unit.y).perform(self.do)


class SetNote(Action):
    """Writes to the source's blackboard."""

    set: Annotated[str, one_of("board")]
    value: Amount = UNITY

    def run(self, context: Context) -> str | None:
        if not context.source.id:
            return "there is no source"
        context.combat.board.set(context.source, self.set, self.value(context))
        return None


class SendSignal(UnitAction):
    """Raises a signal for a unit's triggers and runs."""

    signal: SignalName
    amount: Amount = ZERO
    to: Recipients = "source"

    def apply(self, context: Context, unit: Unit) -> None:
        other = context.target if unit == context.source else context.source
        context.combat.triggers.signal(unit, self.signal, other, self.amount(context), context)


class _InTrigger(Action):
    events: ClassVar[tuple[str, ...]] = ()
    """Besides damage that has not landed, the events on which it can work; with none, any."""

    @model_validator(mode="after")
    def _can_work_here(self, info: ValidationInfo) -> Self:
        names = names_of(info)
        name = self.keyword()
        if names.event is None:
            raise ValueError(f"{name} can only be used in a trigger")
        if self.events and names.stage == "health":
            raise ValueError(f'{name} comes too late here; give an earlier stage, such as "bonus"')
        if self.events and not names.stage and names.event not in self.events:
            raise ValueError(f"{name} works on damage and on {', '.join(self.events)}")
        return self


class SetAmount(_InTrigger):
    """Changes the amount of the hit or the heal that is on its way."""

    events = ("heal",)

    set_amount: Amount

    def run(self, context: Context) -> None:
        context.event.amount = max(self.set_amount(context), 0)


class Cancel(_InTrigger):
    """The hit, heal, cast or buff does not happen, and no later trigger hears of it."""

    events = ("heal", "cast", "buff_adding")

    cancel: bool

    def run(self, context: Context) -> None:
        context.verdict.cancel |= self.cancel


class Stop(_InTrigger):
    """No later trigger hears of this event."""

    stop: bool

    def run(self, context: Context) -> None:
        context.verdict.stop |= self.stop


class BlockLower(_InTrigger):
    """Triggers of lower priority in this phase do not hear of this event."""

    block: bool

    def run(self, context: Context) -> None:
        context.verdict.block |= self.block


CONTROL = (RunPlan, Each, SetNote, SendSignal, SetAmount, Cancel, Stop, BlockLower)
