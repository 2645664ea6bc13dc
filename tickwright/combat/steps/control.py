"""Actions that steer other rules: groups, the blackboard, signals and a trigger's event."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import ValidationInfo, model_validator

from tickwright.combat.content.expressions import UNITY, ZERO, Amount
from tickwright.combat.content.targets import Recipients, Targets
from tickwright.combat.content.values import SignalName, names_of, one_of
from tickwright.combat.steps.base import Action, Plan, UnitAction
from tickwright.combat.tables import Heal, Hit, Unit

if TYPE_CHECKING:
    from tickwright.combat.engine.context import Context


class RunPlan(Action):
    """Runs actions under one `when`. It succeeds even if some of them fail."""

    plan: Plan

    def run(self, context: "Context") -> None:
        context.perform(self.plan)


class Each(Action):
    """Runs a plan once for each unit picked, with that unit as the target."""

    each: Targets
    do: Plan

    def run(self, context: "Context") -> None:
        combat = context.combat
        for unit in map(combat.unit, combat.targets.select(self.each, context)):
            context.copy(target=unit).perform(self.do)


class SetNote(Action):
    """Writes to the source's blackboard."""

    set: Annotated[str, one_of("board")]
    value: Amount = UNITY

    def run(self, context: "Context") -> str | None:
        if not context.source.id:
            return "there is no source"
        context.combat.board.set(context.source, self.set, self.value(context))
        return None


class SendSignal(UnitAction):
    """Raises a signal for a unit's triggers and runs."""

    signal: SignalName
    amount: Amount = ZERO
    to: Recipients = "source"

    def apply(self, context: "Context", unit: Unit) -> None:
        other = context.target if unit == context.source else context.source
        context.combat.triggers.signal(unit, self.signal, other, self.amount(context), context)


class _InTrigger(Action):
    @model_validator(mode="after")
    def _is_in_a_trigger(self, info: ValidationInfo) -> Self:
        if not names_of(info).in_trigger:
            raise ValueError(f"{self.keyword()} can only be used in a trigger")
        return self


class SetAmount(_InTrigger):
    """Changes the amount of the hit or the heal that is on its way."""

    set_amount: Amount

    def run(self, context: "Context") -> str | None:
        if not isinstance(context.event, Hit | Heal):
            return "this event has no amount to change"
        context.event.amount = max(self.set_amount(context), 0)
        return None


class Cancel(_InTrigger):
    """The hit, heal, cast or buff does not happen, and no later trigger hears of it."""

    cancel: bool

    def run(self, context: "Context") -> None:
        context.verdict.cancel |= self.cancel


class Stop(_InTrigger):
    """No later trigger hears of this event."""

    stop: bool

    def run(self, context: "Context") -> None:
        context.verdict.stop |= self.stop


class BlockLower(_InTrigger):
    """Triggers of lower priority in this phase do not hear of this event."""

    block: bool

    def run(self, context: "Context") -> None:
        context.verdict.block |= self.block


CONTROL = (RunPlan, Each, SetNote, SendSignal, SetAmount, Cancel, Stop, BlockLower)
