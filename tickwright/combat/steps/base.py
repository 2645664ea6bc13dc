"""The base of actions that are aimed at units."""

from collections.abc import Iterator, Sequence

from tickwright.combat.content.nodes import Action
from tickwright.combat.content.targets import Recipients
from tickwright.combat.engine.combat import Context
from tickwright.combat.tables import Unit


class UnitAction(Action):
    """An action that is applied to each of some units. Subclass it, and write `apply`."""

    to: Recipients = "target"
    """Which units: "target", "source", or a selection."""

    def apply(self, context: Context, unit: Unit) -> str | None:
        """Override this to act on one unit. Return None, or the reason why the action failed.

        For a selection, the unit is also the context's target meanwhile.
        """
        raise NotImplementedError

    def run(self, context: Context) -> str | None:
        """Apply the action to each unit that `to` picks.

        With a selection it never fails as a whole.
        """
        if not isinstance(self.to, str):
            self.apply_all(context, context.combat.targets.select(self.to, context))
            return None
        unit = context.source if self.to == "source" else context.target
        return self.apply(context, unit) if unit.id else f"there is no {self.to}"

    def apply_all(self, context: Context, ids: Sequence[int]) -> None:
        """Apply the action to each unit of a selection. Override it to do them all at once."""
        for unit in _as_target(context, ids):
            if reason := self.apply(context, unit):
                context.trace_failure(unit, self.keyword(), reason)


def _as_target(context: Context, ids: Sequence[int]) -> Iterator[Unit]:
    before = context.target
    for each in ids:
        context.target = context.combat.unit(each)
        yield context.target
    context.target = before
