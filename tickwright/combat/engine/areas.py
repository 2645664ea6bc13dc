"""Areas that notice units entering, staying and leaving."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tickwright.combat.content.definitions import AreaType
from tickwright.combat.engine.context import Context
from tickwright.combat.engine.placed import context_of, placed_columns
from tickwright.combat.space import Obstacle, overlaps
from tickwright.combat.steps.base import Action
from tickwright.combat.tables import NEVER, Area, Touch
from tickwright.sim import Fixed, fixed

if TYPE_CHECKING:
    from tickwright.combat.engine.combat import Combat


class Areas:
    def __init__(self, combat: "Combat") -> None:
        self._combat = combat
        self._kinds = combat.rules.areas
        self._table, self._touches = combat.world[Area], combat.world[Touch]

    def spawn(self, name: str, cause: Context, x: Fixed, y: Fixed) -> Area:
        """Lay an area, turned towards the cause's aim. A duration of 0 is for good."""
        combat, kind = self._combat, self._kinds[name]
        context = cause.copy(definition=kind)
        area = Area(x=x, y=y, angle=cause.angle, **placed_columns(kind, context))
        area.ends = min(combat.tick + combat.lasts(kind.duration, context.param("duration")), NEVER)
        area.ticks_at = combat.tick + (combat.ticks(kind.every) or 1)
        area = combat.world.spawn(area)
        combat.trace.record(area.id, "area", name, area.parent, area.source)
        return area

    def end(self, area: Area) -> None:
        """It ends at its next sweep."""
        area.ends = self._combat.tick

    def sweep(self) -> None:
        if len(self._table):
            for area in self._table:
                self._sweep(area, self._kinds[area.kind])

    def _sweep(self, area: Area, kind: AreaType) -> None:
        combat = self._combat
        context = context_of(combat, area, kind, combat.nobody)
        if kind.follows == "source":
            if not context.source.hp:
                self.end(area)
            area.x, area.y = context.x, context.y = context.spot("source")
        inside = self._inside(area, kind, context)
        before = {touch.unit: touch for touch in self._touches.where("effect", area.id)}
        entered = [each for each in inside if each not in before]
        stayed = [each for each in inside if each in before]
        for each in entered:
            before[each] = combat.world.spawn(Touch(effect=area.id, unit=each))
        self._for_each(entered, kind.on_enter, context)
        if combat.tick >= area.ticks_at:
            area.ticks_at += combat.ticks(kind.every) or 1
            self._for_each(stayed, kind.on_stay, context)
        over = combat.tick >= area.ends
        left = sorted(before.keys() - (() if over else inside))
        for each in left:
            self._touches.despawn(before[each].id)
        self._for_each(left, kind.on_exit, context)
        if over:
            context.perform(kind.on_end)
            self._table.despawn(area.id)

    def _inside(self, area: Area, kind: AreaType, context: Context) -> list[int]:
        combat = self._combat
        if not kind.length:
            return combat.targets.candidates(kind, area.x, area.y, area.radius, context)
        x = area.x + fixed.mul(fixed.cos(area.angle), kind.length // 2)
        y = area.y + fixed.mul(fixed.sin(area.angle), kind.length // 2)
        box = Obstacle.box(x, y, kind.length, 2 * area.radius, area.angle)
        near = combat.targets.candidates(kind, x, y, kind.length // 2 + area.radius, context)
        return [it.id for it in map(combat.unit, near) if overlaps(it.x, it.y, it.radius, box)]

    def _for_each(self, ids: Iterable[int], plan: Sequence[Action], context: Context) -> None:
        for unit in map(self._combat.unit, ids if plan else ()):
            if unit.id:
                context.copy(target=unit).perform(plan)
