"""Pulling triggers, and the rail, which hits at once where the shooter saw its target."""

from tickwright.combat import (
    Ability,
    Action,
    Amount,
    Combat,
    Context,
    Obstacle,
    Size,
)
from tickwright.games.arena.movement import aimed, first_wall
from tickwright.games.arena.tables import Controls, Hero, RailShot, Totals
from tickwright.sim import ONE, Table, fixed, ray_circle

_AIM_DISTANCE = 4096 * ONE


def shoot(
    combat: Combat,
    abilities: Table[Ability],
    heroes: Table[Hero],
    controls: Table[Controls],
) -> None:
    skills = combat.rules.skills
    rail = skills["rail"].id
    for ability in combat.due(abilities, "ready_at"):
        wanted = controls[ability.seat]
        pulled = wanted.rail if ability.kind == rail else wanted.fire
        if pulled and (hero := heroes.get(ability.unit)):
            name = skills[ability.kind].name
            dx, dy = aimed(hero.aim, _AIM_DISTANCE)
            if hero.hp and not combat.skills.press(hero, name, point=(hero.x + dx, hero.y + dy)):
                combat.world[Totals][0].shots += 1


class Rail(Action):
    """Damages the first enemy on the line of aim, with lag compensation."""

    rail: Amount
    range: Size

    def run(self, context: Context) -> None:
        """Cast the ray at where the shooter saw the others, and hit the first that it meets."""
        combat = context.combat
        hero = context.source
        world = combat.world
        x, y = hero.x, hero.y
        dx, dy = fixed.resize(context.x - x, context.y - y, self.range)
        nearest = min(first_wall(x, y, dx, dy, 0, world[Obstacle]), ONE)
        victim = None
        for other in world[Hero]:
            seen_x, seen_y = world.seen_by(hero.seat, other)
            reach = ray_circle(x, y, dx, dy, seen_x, seen_y, other.radius)
            if reach < nearest and combat.targets.accepts(None, other, context):
                nearest = reach
                victim = other
        to_x, to_y = x + fixed.mul(dx, nearest), y + fixed.mul(dy, nearest)
        world.emit(RailShot(seat=hero.seat, from_x=x, from_y=y, to_x=to_x, to_y=to_y))
        if victim:
            combat.damage.deal(victim, self.rail(context), context)
