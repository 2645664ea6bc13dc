"""Layers that absorb damage before health does."""

from collections.abc import Sequence

from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.tables import NEVER, Shield, Unit
from tickwright.sim import ONE, Fixed

MAX_LAYERS = 16
"""On one unit. One more pushes out the oldest."""


class Shields:
    """Gives units layers that absorb damage. It is `combat.shields`."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._table = core.world[Shield]

    def add(
        self,
        unit: Unit,
        amount: Fixed,
        cause: BaseContext | None = None,
        *,
        seconds: Fixed = 0,
        priority: int = 0,
        types: Sequence[str] = (),
        ratio: Fixed = ONE,
    ) -> None:
        """Give a living unit a layer that absorbs up to `amount`, for `seconds` or with 0 for good.

        The layer takes `ratio` of each hit of these damage `types`, or of any. A higher `priority`
        absorbs first. A unit has at most 16 layers, and one more pushes out the oldest. Raises
        RulesError for an unknown damage type.
        """
        core = self._core
        cause = cause or self._core.by()
        if unit.hp and amount > 0:
            self._drop(self._table.where("unit", unit.id)[: 1 - MAX_LAYERS])
            shield = Shield(
                source=cause.source.id,
                parent=cause.parent,
                root=cause.root,
                unit=unit.id,
                amount=amount,
                priority=priority,
                types=core.rules.mask("damage_types", types),
                ratio=ratio,
                ends=core.tick + core.ticks(seconds) if seconds > 0 else NEVER,
            )
            core.world.spawn(shield)
            unit.shield += amount

    def clear(self, unit: Unit) -> None:
        """Remove all of a unit's layers."""
        self._drop(self._table.where("unit", unit.id))

    def expire(self) -> None:
        """Remove the layers whose time is up, and the spent ones, whose end is set in the past."""
        if len(self._table):
            self._drop(self._core.due(self._table, "ends"))

    def _drop(self, shields: list[Shield]) -> None:
        for shield in shields:
            self._core.unit(shield.unit).shield -= shield.amount
            self._table.despawn(shield.id)
