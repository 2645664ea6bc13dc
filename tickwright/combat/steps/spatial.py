"""Actions that put something in the world, or move it."""

from typing import Annotated, Literal, TypeAlias

from tickwright.combat.content.expressions import UNITY, ZERO, Amount
from tickwright.combat.content.nodes import Action
from tickwright.combat.content.targets import Recipients, Spot
from tickwright.combat.content.values import Choice, ProjectileName, UnitName, one_of
from tickwright.combat.engine.combat import Context
from tickwright.combat.space import Group, Walls
from tickwright.combat.steps.base import UnitAction
from tickwright.combat.tables import MAX_VOLLEY, Area, Cue, Projectile, Unit
from tickwright.sim import ONE, Fixed, fixed

WallPolicy: TypeAlias = Choice[Literal["slide", "stay", "nearest_free", "last_valid", "refuse"]]
MAX_SUMMONS = 100


class Shoot(Action):
    """Fires a projectile from the source or the point: towards the aim, or at each of `at`."""

    shoot: ProjectileName
    origin: Spot = "source"
    at: Recipients | None = None
    strength: Amount = UNITY

    def run(self, context: Context) -> str | None:
        combat = context.combat
        if self.origin == "source" and not context.source.id:
            return "there is no source"
        targets = [context.target]
        if isinstance(self.at, str):
            targets = [getattr(context, self.at)]
            if not targets[0].id:
                return f"there is no {self.at}"
        elif self.at:
            targets = [combat.unit(each) for each in combat.targets.select(self.at, context)]
        origin = context.spot(self.origin)
        for target in targets:
            if not combat.has_room(Projectile, MAX_VOLLEY):
                return "the world has no room for more projectiles"
            aimed = context.copy(target=target)
            aimed.strength = self.strength(aimed)
            if self.at:
                aimed.x, aimed.y = target.x, target.y
            combat.projectiles.shoot(self.shoot, aimed, origin=origin)
        return None


class SpawnArea(Action):
    """Lays an area, turned towards the aim."""

    spawn_area: Annotated[str, one_of("areas")]
    at: Spot = "point"
    strength: Amount = UNITY

    def run(self, context: Context) -> str | None:
        if not context.combat.has_room(Area):
            return "the world has no room for more areas"
        laid = context.copy(strength=self.strength(context))
        context.combat.areas.spawn(self.spawn_area, laid, *context.spot(self.at))
        return None


class Summon(Action):
    """Spawns units on the source's side, for a `duration` or for good. Their level is the rank."""

    summon: UnitName
    at: Spot = "point"
    count: Amount = UNITY
    duration: Amount = ZERO
    reachable: bool = True

    def run(self, context: Context) -> str | None:
        combat = context.combat
        x, y = context.spot(self.at)
        count = min(self.count(context) // ONE, MAX_SUMMONS)
        if not combat.has_room(Unit, count):
            return "the world has no room for more units"
        gap = combat.rules.units[self.summon].radius * 2 * (count > 1)
        summoner = context.source if self.reachable and context.source.id else None
        for number in range(count):
            unit = combat.units.spawn(
                self.summon,
                context,
                team=context.team,
                level=context.rank,
                summoner=context.source.id,
                x=x,
                y=y,
            )
            dx, dy = _along(context.angle + number * ONE // count, gap)
            combat.movement.teleport(unit, x + dx, y + dy, reachable_from=summoner)
            lasts = combat.lasts(self.duration, self.duration(context))
            unit.leaves_at = min(combat.tick + lasts, unit.leaves_at)
        return None


def _along(angle: Fixed, distance: Fixed) -> tuple[Fixed, Fixed]:
    return fixed.mul(fixed.cos(angle), distance), fixed.mul(fixed.sin(angle), distance)


def _reach(context: Context, unit: Unit, limit: Fixed) -> tuple[Fixed, Fixed]:
    dx, dy = context.x - unit.x, context.y - unit.y
    return (dx, dy) if fixed.length(dx, dy) <= limit else fixed.resize(dx, dy, max(limit, 0))


def _push(
    step: "Dash | Knockback", context: Context, unit: Unit, way: tuple[int, int], group: Group
) -> None:
    combat = context.combat
    speed = step.speed(context)
    if speed > 0 and way != (0, 0):
        ticks = max(combat.ticks(fixed.div(fixed.length(*way), speed)), 1)
        vx, vy = (each * combat.tick_hz // ticks for each in way)
        walls = Walls[step.walls.upper()]
        combat.movement.push(
            unit, vx, vy, ticks, group=group, walls=walls, reachable=step.reachable
        )


class Dash(Action):
    """The source rushes towards the point, at most this far."""

    dash: Amount
    speed: Amount
    walls: WallPolicy = "slide"
    reachable: bool = True

    def run(self, context: Context) -> str | None:
        if not context.source.hp:
            return "there is no living source"
        way = _reach(context, context.source, self.dash(context))
        _push(self, context, context.source, way, Group.ABILITY)
        return None


class Blink(Action):
    """The source jumps to the point at once, at most this far."""

    blink: Amount
    walls: WallPolicy = "nearest_free"
    reachable: bool = True

    def run(self, context: Context) -> str | None:
        unit = context.source
        combat = context.combat
        if not unit.hp:
            return "there is no living source"
        dx, dy = _reach(context, unit, self.blink(context))
        walls = Walls[self.walls.upper()]
        home = unit if self.reachable else None
        if not combat.movement.teleport(unit, unit.x + dx, unit.y + dy, walls, reachable_from=home):
            return "that place is blocked"
        combat.targets.moved()
        return None


class Knockback(UnitAction):
    """Throws a unit this far `away` from a spot, or pulls it in if negative."""

    knockback: Amount
    speed: Amount
    away: Spot = "source"
    walls: WallPolicy = "slide"
    reachable: bool = True

    def apply(self, context: Context, unit: Unit) -> None:
        x, y = context.spot(self.away)
        distance = self.knockback(context)
        dx, dy = unit.x - x, unit.y - y
        distance = max(distance, -fixed.length(dx, dy))
        way = _along(fixed.atan2(dy, dx) if dx or dy else context.angle, distance)
        _push(self, context, unit, way, Group.CONTROL)


class ShowCue(Action):
    """Tells clients that can see the spot to show something."""

    cue: Annotated[str, one_of("cues")]
    at: Spot = "point"
    value: Amount = ZERO

    def run(self, context: Context) -> None:
        x, y = context.spot(self.at)
        unit = 0 if self.at == "point" else getattr(context, self.at).id
        kind = context.combat.rules.cues.index(self.cue)
        context.combat.world.emit(
            Cue(kind=kind, team=context.team, unit=unit, x=x, y=y, value=self.value(context))
        )


SPATIAL = (Shoot, SpawnArea, Summon, Dash, Blink, Knockback, ShowCue)
