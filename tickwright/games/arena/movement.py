"""How a hero moves. The dash is in its own columns, not a skill, so that clients can predict it."""

from tickwright.combat import Combat, Obstacle, displacement, slide, sweep_obstacles
from tickwright.games.arena.tables import AIM_STEPS, Controls, Hero, Totals
from tickwright.sim import ONE, Fixed, Table, View, fixed, kernel

TICK_HZ = 30
DASH_PACE = 3 * ONE
DASH_TICKS = 5
DASH_WAIT = 45


def aimed(aim: int, distance: Fixed) -> tuple[Fixed, Fixed]:
    angle = aim * (ONE // AIM_STEPS)
    return fixed.mul(fixed.cos(angle), distance), fixed.mul(fixed.sin(angle), distance)


@kernel
def first_wall(
    x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, radius: Fixed, walls: Table[Obstacle]
) -> Fixed:
    """How far along (dx, dy) a circle first touches a wall: 0 to `ONE`, or `MISS`."""
    return sweep_obstacles(x, y, dx, dy, radius, 1, walls)


def steer(hero: Hero, controls: Controls) -> None:
    hero.dash_wait = max(hero.dash_wait - 1, 0)
    hero.dash_left = max(hero.dash_left - 1, 0)
    hero.walk_x = hero.walk_y = 0
    if hero.hp == 0:
        return
    hero.aim = controls.aim
    if controls.dash and hero.dash_wait == 0:
        hero.dash_left = DASH_TICKS
        hero.dash_wait = DASH_WAIT
    pace = DASH_PACE if hero.dash_left else ONE
    hero.walk_x, hero.walk_y = fixed.resize(controls.move_x * ONE, controls.move_y * ONE, pace)
    if hero.dash_left and not hero.walk_x | hero.walk_y:
        hero.walk_x, hero.walk_y = aimed(hero.aim, pace)


@kernel
def _steer_all(heroes: Table[Hero], controls: Table[Controls]) -> int:
    dashes = 0
    for hero in heroes:
        steer(hero, controls[hero.seat])
        dashes += hero.dash_left == DASH_TICKS
    return dashes


def steer_heroes(combat: Combat, heroes: Table[Hero], controls: Table[Controls]) -> None:
    if dashes := _steer_all(heroes, controls):
        combat.world[Totals][0].dashes += dashes
        dashing = [hero.id for hero in heroes if hero.dash_left == DASH_TICKS]
        combat.buffs.add(dashing, "dodging", seconds=DASH_TICKS * ONE // TICK_HZ)


def predict(view: View, seat: int, controls: Controls) -> None:
    if hero := view.owned(Hero, seat):
        steer(hero, controls)
        walks = (hero.walk_x, hero.walk_y)
        dx, dy = (displacement(fixed.mul(hero.speed, it), view.tick, TICK_HZ) for it in walks)
        if dx or dy:
            hero.x, hero.y = slide(
                hero.x, hero.y, dx, dy, hero.radius, hero.blocked_by, view[Obstacle]
            )
