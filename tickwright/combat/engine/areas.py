"""Areas that notice units entering, staying and leaving."""

from collections.abc import Iterable, Sequence

from tickwright.combat.content.definitions import AreaType
from tickwright.combat.content.nodes import Action
from tickwright.combat.engine.context import BaseContext
from tickwright.combat.engine.core import Core
from tickwright.combat.engine.placed import context_of, inherited_columns, placed_radius
from tickwright.combat.engine.targeting import Targeting
from tickwright.combat.engine.travel import Travel
from tickwright.combat.space import Obstacle, overlaps, sweep
from tickwright.combat.space.collision import SKIN
from tickwright.combat.tables import NEVER, Area, Touch, Unit
from tickwright.sim import MISS, Fixed, fixed


def _shape(area: Area, kind: AreaType) -> Obstacle:
    if not kind.length:
        return Obstacle.circle(area.x, area.y, area.radius)
    x = area.x + fixed.mul(fixed.cos(area.angle), kind.length // 2)
    y = area.y + fixed.mul(fixed.sin(area.angle), kind.length // 2)
    return Obstacle.box(x, y, kind.length, 2 * area.radius, area.angle)


class Areas:
    """Spawns and ends areas, and runs their plans. It is `combat.areas`."""

    def __init__(self, core: Core, targets: Targeting, travel: Travel) -> None:
        self._core = core
        self._targets = targets
        self._travel = travel
        self._kinds = core.rules.areas
        self._table = core.world[Area]
        self._touches = core.world[Touch]
        self._units = core.world[Unit]
        self._newest_at_start = 0
        """The id of the newest area when this tick's moves began."""
        self._jumps_read = 0
        """The count of the world's jumps at the last sweep. No state depends on it."""

    def spawn(self, name: str, cause: BaseContext, x: Fixed, y: Fixed) -> Area:
        """Lay an area at (x, y), turned towards the cause's aim, and return its row.

        Raises RulesError if the content has no such area, or the table is full.
        """
        core = self._core
        kind = self._kinds[name]
        context = cause.copy(definition=kind)
        area = Area(kind=kind.id, x=x, y=y, angle=cause.angle, **inherited_columns(context))
        area.radius = placed_radius(context.param("radius"))
        area.ends = min(core.tick + core.lasts(kind.duration, context.param("duration")), NEVER)
        area.ticks_at = core.tick + (core.ticks(kind.every) or 1)
        area = core.world.spawn(area)
        core.trace.record(area.id, "area", name, area.parent, area.source)
        return area

    def end(self, area: Area) -> None:
        """Have an area end at its next sweep, which runs its `on_exit` and `on_end`."""
        area.ends = self._core.tick

    def before_moves(self) -> None:
        """Note which areas exist before units move, since none can have crossed a later one."""
        self._newest_at_start = self._table[-1].id if len(self._table) else 0

    def sweep(self) -> None:
        """Find who has entered, stayed in and left each area, and run its plans.

        The toolkit calls it.
        """
        if len(self._table):
            self._mark_carried_jumps()
            for area in self._table:
                self._sweep(area, self._kinds[area.kind])

    def _mark_carried_jumps(self) -> None:
        """An area that follows its source jumps when it catches up with that one's jump."""
        world = self._core.world
        count = world.jump_log.count
        if count == self._jumps_read:
            return
        jumped = {each.id for each in world.jump_log.since(self._jumps_read) or ()}
        for area in self._table:
            if area.source in jumped and self._kinds[area.kind].follows == "source":
                world.mark_jump(area)
        self._jumps_read = world.jump_log.count

    def _sweep(self, area: Area, kind: AreaType) -> None:
        core = self._core
        context = context_of(core, area, kind, core.nobody)
        if kind.follows == "source":
            if not context.source.hp:
                self.end(area)
            context.x, context.y = context.spot("source")
            area.x, area.y = context.x, context.y
        inside = self._inside(area, kind, context)
        before = {touch.unit: touch for touch in self._touches.where("effect", area.id)}
        crossed = self._crossed(area, kind, context, {*inside, *before})
        entered = sorted([each for each in inside if each not in before] + crossed)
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
        box = _shape(area, kind)
        near = self._targets.candidates(kind, box.x, box.y, kind.length // 2 + area.radius, context)
        return [it.id for it in map(core.unit, near) if overlaps(it.x, it.y, it.radius, box)]

    def _crossed(
        self, area: Area, kind: AreaType, context: BaseContext, known: set[int]
    ) -> list[int]:
        """The units, besides `known`, that passed through an area in this tick."""
        if not (kind.on_enter or kind.on_exit) or area.id > self._newest_at_start:
            return []
        offsets, farthest = self._travel.measure()
        if not farthest:
            return []
        by_id = self._units.index()
        shape = _shape(area, kind)
        carried_x = carried_y = 0
        if kind.follows == "source" and context.source.id:
            carried_x, carried_y = offsets[by_id.first(context.source.id)].tolist()
        # The area and a unit may each have come `farthest` on both axes.
        reach = kind.length // 2 + area.radius + 3 * farthest
        near = self._targets.candidates(kind, shape.x, shape.y, reach, context)
        crossed = []
        for unit in (self._core.unit(each) for each in near if each not in known):
            came_x, came_y = offsets[by_id.first(unit.id)].tolist()
            dx, dy = came_x - carried_x, came_y - carried_y
            radius = max(unit.radius - SKIN, 0)  # To skirt an area is not to enter it.
            if (dx or dy) and sweep(unit.x - dx, unit.y - dy, dx, dy, radius, shape) != MISS:
                crossed.append(unit.id)
        return crossed

    def _for_each(self, ids: Iterable[int], plan: Sequence[Action], context: BaseContext) -> None:
        for unit in map(self._core.unit, ids if plan else ()):
            if unit.id:
                context.copy(target=unit).perform(plan)
