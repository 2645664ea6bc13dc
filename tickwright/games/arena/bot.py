"""A bot that hunts the nearest rival, strafes while it shoots, and fetches a medkit when hurt."""

from tickwright.combat import Ability, Obstacle, Projectile, Rules
from tickwright.games.arena.movement import first_wall
from tickwright.games.arena.rules import PickupType
from tickwright.games.arena.tables import AIM_STEPS, Controls, Hero, Pickup
from tickwright.sim import MISS, ONE, Fixed, Rng, Table, View, fixed, kernel

FIGHTING_RANGE = 260 * ONE
LOOK_AHEAD = 16 * ONE
LOW_HP = 45 * ONE
AIM_ERROR = 12
_HEADINGS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))


def _steer(me: Hero, walls: Table[Obstacle], angle: Fixed, side: int) -> tuple[int, int]:
    """The open heading nearest `angle`, turning to one side so as to follow a wall round."""
    wanted = (angle + ONE // 16) * 8 // ONE
    for turn in range(8):
        x, y = _HEADINGS[(wanted + side * turn) % 8]
        if first_wall(me.x, me.y, x * LOOK_AHEAD, y * LOOK_AHEAD, me.radius - ONE, walls) == MISS:
            return x, y
    return 0, 0


@kernel
def _nearest_rival(heroes: Table[Hero], seat: int, x: Fixed, y: Fixed) -> int:
    """The position in its table of the nearest living hero of another seat, or -1."""
    nearest = -1
    least = 0
    for place in range(len(heroes)):
        hero = heroes[place]
        gap = fixed.length(hero.x - x, hero.y - y)
        is_rival = hero.seat != seat and hero.hp != 0
        if is_rival and (nearest < 0 or gap < least):
            nearest = place
            least = gap
    return nearest


@kernel
def _is_bullet_near(bullets: Table[Projectile], seat: int, x: Fixed, y: Fixed, gap: Fixed) -> bool:
    for bullet in bullets:
        if bullet.seat != seat and fixed.length(bullet.x - x, bullet.y - y) < gap:
            return True
    return False


def _wanted_pickup(rules: Rules, view: View, me: Hero, *, is_alone: bool) -> Pickup | None:
    """The nearest medkit when hurt, or any other pickup when there is nobody to fight."""
    is_hurt = me.hp <= LOW_HP
    if not (is_hurt or is_alone):
        return None
    medkit = rules.library(PickupType)["medkit"].id
    ready = view[Pickup].at_most("ready_at", view.tick)
    wanted = [each for each in ready if (is_hurt if each.kind == medkit else is_alone)]
    return min(wanted, key=lambda each: fixed.length(each.x - me.x, each.y - me.y), default=None)


def _is_rail_ready(rules: Rules, view: View, me: Hero) -> bool:
    rail = rules.skills["rail"].id
    for ability in view[Ability].where("unit", me.id):
        if ability.kind == rail:
            return ability.ready_at <= view.tick
    return False


def bot(rules: Rules, view: View, seat: int, rng: Rng) -> Controls:
    me = view.owned(Hero, seat)
    if me is None or me.hp == 0:
        return Controls()
    x, y = me.x, me.y
    heroes = view[Hero]
    walls = view[Obstacle]
    place = _nearest_rival(heroes, seat, x, y)
    rival = heroes[place] if place >= 0 else None
    goal = _wanted_pickup(rules, view, me, is_alone=rival is None) or rival
    if goal is None:
        return Controls(aim=me.aim)

    target = rival or goal
    clear = first_wall(x, y, target.x - x, target.y - y, 0, walls) == MISS
    side = 1 if (view.tick + 23 * seat) // (50 + 7 * seat) % 2 else -1
    heading = fixed.atan2(goal.y - y, goal.x - x)
    if goal is rival and clear and fixed.length(goal.x - x, goal.y - y) < FIGHTING_RANGE:
        heading += side * ONE // 4
    move_x, move_y = _steer(me, walls, heading, side)

    aim = fixed.atan2(target.y - y, target.x - x) * AIM_STEPS // ONE
    firing = rival is not None and clear
    in_danger = me.dash_wait == 0 and _is_bullet_near(view[Projectile], seat, x, y, 4 * me.radius)
    return Controls(
        move_x=move_x,
        move_y=move_y,
        aim=(aim + (rng.between(-AIM_ERROR, AIM_ERROR) if firing else 0)) % AIM_STEPS,
        fire=firing,
        dash=in_danger and rng.chance(ONE // 3),
        rail=firing and _is_rail_ready(rules, view, me) and rng.chance(ONE // 10),
    )
