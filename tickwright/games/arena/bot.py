"""A bot that hunts the nearest rival, strafes while it shoots, and fetches a medkit when hurt."""

from tickwright.games.arena.movement import RADIUS, WALK_SPEED, touches
from tickwright.games.arena.tables import AIM_STEPS, MEDKIT, Bullet, Controls, Hero, Pickup, Wall
from tickwright.games.arena.weapons import wall_in_the_way
from tickwright.sim import MISS, ONE, Fixed, Rng, Table, View, fixed, kernel

FIGHTING_RANGE = 260 * ONE
LOW_HP = 45
AIM_ERROR = 12
_HEADINGS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))


@kernel
def _is_open(walls: Table[Wall], x: Fixed, y: Fixed) -> bool:
    for wall in walls:  # noqa: SIM110 (a kernel cannot run a generator)
        if touches(wall, x, y):
            return False
    return True


def _steer(view: View, me: Hero, angle: Fixed, side: int) -> tuple[int, int]:
    """The open heading nearest `angle`, turning to one side so as to follow a wall round."""
    wanted = (angle + ONE // 16) * 8 // ONE
    for turn in range(8):
        x, y = _HEADINGS[(wanted + side * turn) % 8]
        if _is_open(view[Wall], me.x + x * 2 * WALK_SPEED, me.y + y * 2 * WALK_SPEED):
            return x, y
    return 0, 0


def bot(view: View, seat: int, rng: Rng) -> Controls:
    me = view.owned(Hero, seat)
    if me is None or me.hp == 0:
        return Controls()
    x, y = me.x, me.y

    def distance(thing: Hero | Pickup | Bullet) -> Fixed:
        return fixed.length(thing.x - x, thing.y - y)

    rival = min((h for h in view[Hero] if h.seat != seat and h.hp), key=distance, default=None)
    wanted = [
        pickup
        for pickup in view[Pickup]
        if pickup.ready_at <= view.tick
        and (me.hp <= LOW_HP if pickup.kind == MEDKIT else rival is None)
    ]
    goal = min(wanted, key=distance, default=rival)
    if goal is None:
        return Controls(aim=me.aim)

    target = rival or goal
    clear = wall_in_the_way(view[Wall], x, y, target.x - x, target.y - y) == MISS
    side = 1 if (view.tick + 23 * seat) // (50 + 7 * seat) % 2 else -1
    heading = fixed.atan2(goal.y - y, goal.x - x)
    if goal is rival and clear and distance(goal) < FIGHTING_RANGE:
        heading += side * ONE // 4
    move_x, move_y = _steer(view, me, heading, side)

    aim = fixed.atan2(target.y - y, target.x - x) * AIM_STEPS // ONE
    firing = rival is not None and clear
    in_danger = me.dash_wait == 0 and any(
        bullet.seat != seat and distance(bullet) < 4 * RADIUS for bullet in view[Bullet]
    )
    return Controls(
        move_x=move_x,
        move_y=move_y,
        aim=(aim + (rng.between(-AIM_ERROR, AIM_ERROR) if firing else 0)) % AIM_STEPS,
        fire=firing,
        dash=in_danger and rng.chance(ONE // 3),
        rail=firing and me.rail_wait == 0 and rng.chance(ONE // 10),
    )
