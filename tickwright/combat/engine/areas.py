"""Areas that notice units entering, staying and leaving."""

from collections.abc import Iterable, Sequence

from tickwright.combat.content.definitions import AreaType
from tickwright.combat.content.nodes import Action
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.placed import context_of, placed_columns
from tickwright.combat.engine.targeting import Targeting
from tickwright.combat.space import Obstacle, overlaps
from tickwright.combat.tables import NEVER, Area, Touch
from tickwright.sim import Fixed, fixed


class Areas:
    def __init__(self, core: Core, targets: Targeting) -> None:
        self._core = core
        self._targets = targets
        self._kinds = core.rules.areas
        self._table, self._touches = core.world[Area], core.world[Touch]

    def spawn(self, name: str, cause: BaseContext, x: Fixed, y: Fixed) -> Area:
        """Lay an area, turned towards the cause's aim. A duration of 0 is for good."""
        core, kind = self._core, self._kinds[name]
        context = cause.copy(definition=kind)
        area = Area(x=x, y=y, angle=cause.angle, **placed_columns(kind, context))
        area.ends = min(core.tick + core.lasts(kind.duration, context.param("duration")), NEVER)
        area.ticks_at = core.tick + (core.ticks(kind.every) or 1)
        area = core.world.spawn(area)
        core.trace.record(area.id, "area", name, area.parent, area.source)
        return area

    def end(self, area: Area) -> None:
        """It ends at its next sweep."""
        area.ends = self._core.tick

    def sweep(self) -> None:
        if len(self._table):
            for area in self._table:
                self._sweep(area, self._kinds[area.kind])

    def _sweep(self, area: Area, kind: AreaType) -> None:
        core = self._core
        context = context_of(core, area, kind, core.nobody)
        if kind.follows == "source":
            if not context.source.hp:
                self.end(area)
            area.x, area.y = context.x, context.y = context.spot("source")
        inside = self._inside(area, kind, context)
        before = {touch.unit: touch for touch in self._touches.where("effect", area.id)}
        entered = [each for each in inside if each not in before]
        stayed = [each for each in inside if each in before]
        for each in entered:
            before[each] = core.world.spawn(Touch(effect=area.id, unit=each))
        self._for_each(entered, kind.on_enter, context)
        if core.tick >= area.ticks_at:
            area.ticks_at += core.ticks(kind.every) or 1
            self._for_each(stayed, kind.on_stay, context)
        over = core.tick >= area.ends
        left = sorted(before.keys() - (() if over else inside))
        for each in left:
            self._touches.despawn(before[each].id)
        self._for_each(left, kind.on_exit, context)
        if over:
            context.perform(kind.on_end)
            self._table.despawn(area.id)

    def _inside(self, area: Area, kind: AreaType, context: BaseContext) -> list[int]:
        core = self._core
        if not kind.length:
            return self._targets.candidates(kind, area.x, area.y, area.radius, context)
        x = area.x + fixed.mul(fixed.cos(area.angle), kind.length // 2)
        y = area.y + fixed.mul(fixed.sin(area.angle), kind.length // 2)
        box = Obstacle.box(x, y, kind.length, 2 * area.radius, area.angle)
        near = self._targets.candidates(kind, x, y, kind.length // 2 + area.radius, context)
        return [it.id for it in map(core.unit, near) if overlaps(it.x, it.y, it.radius, box)]

    def _for_each(self, ids: Iterable[int], plan: Sequence[Action], context: BaseContext) -> None:
        for unit in map(self._core.unit, ids if plan else ()):
            if unit.id:
                context.copy(target=unit).perform(plan)
