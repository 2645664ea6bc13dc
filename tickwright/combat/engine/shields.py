"""Layers that absorb damage before health does."""

from collections.abc import Sequence

from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.tables import NEVER, Shield, Unit
from tickwright.sim import ONE, Fixed

MAX_LAYERS = 16
"""On one unit. One more pushes out the oldest."""


class Shields:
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
        """A layer that takes `ratio` of each hit of these damage types, or of any."""
        core, cause = self._core, cause or self._core.by()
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
        self._drop(self._table.where("unit", unit.id))

    def expire(self) -> None:
        """A spent layer is given an end in the past, so this removes those too."""
        if len(self._table):
            self._drop(self._core.due(self._table, "ends"))

    def _drop(self, shields: list[Shield]) -> None:
        for shield in shields:
            self._core.unit(shield.unit).shield -= shield.amount
            self._table.despawn(shield.id)
