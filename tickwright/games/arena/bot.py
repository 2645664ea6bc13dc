"""A bot that hunts the nearest rival, strafes while it shoots, and fetches a medkit when hurt."""

from tickwright.combat import Ability, Obstacle, Projectile, Rules, sweep_obstacles
from tickwright.games.arena.rules import PickupType
from tickwright.games.arena.tables import AIM_STEPS, Controls, Hero, Pickup
from tickwright.sim import MISS, ONE, Fixed, Rng, Table, View, fixed, kernel

FIGHTING_RANGE = 260 * ONE
LOOK_AHEAD = 16 * ONE
LOW_HP = 45 * ONE
AIM_ERROR = 12
_HEADINGS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))


@kernel
def _is_clear(
    x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, radius: Fixed, walls: Table[Obstacle]
) -> bool:
    return sweep_obstacles(x, y, dx, dy, radius, 1, walls) == MISS


def _steer(view: View, me: Hero, angle: Fixed, side: int) -> tuple[int, int]:
    """The open heading nearest `angle`, turning to one side so as to follow a wall round."""
    wanted = (angle + ONE // 16) * 8 // ONE
    for turn in range(8):
        x, y = _HEADINGS[(wanted + side * turn) % 8]
        if _is_clear(me.x, me.y, x * LOOK_AHEAD, y * LOOK_AHEAD, me.radius - ONE, view[Obstacle]):
            return x, y
    return 0, 0


def bot(rules: Rules, view: View, seat: int, rng: Rng) -> Controls:
    me = view.owned(Hero, seat)
    if me is None or me.hp == 0:
        return Controls()
    x, y = me.x, me.y

    def distance(thing: Hero | Pickup | Projectile) -> Fixed:
        return fixed.length(thing.x - x, thing.y - y)

    rival = min((h for h in view[Hero] if h.seat != seat and h.hp), key=distance, default=None)
    medkit = rules.library(PickupType)["medkit"].id
    wanted = [
        pickup
        for pickup in view[Pickup]
        if pickup.ready_at <= view.tick
        and (me.hp <= LOW_HP if pickup.kind == medkit else rival is None)
    ]
    goal = min(wanted, key=distance, default=rival)
    if goal is None:
        return Controls(aim=me.aim)

    target = rival or goal
    clear = _is_clear(x, y, target.x - x, target.y - y, 0, view[Obstacle])
    side = 1 if (view.tick + 23 * seat) // (50 + 7 * seat) % 2 else -1
    heading = fixed.atan2(goal.y - y, goal.x - x)
    if goal is rival and clear and distance(goal) < FIGHTING_RANGE:
        heading += side * ONE // 4
    move_x, move_y = _steer(view, me, heading, side)

    aim = fixed.atan2(target.y - y, target.x - x) * AIM_STEPS // ONE
    firing = rival is not None and clear
    in_danger = me.dash_wait == 0 and any(
        bullet.seat != seat and distance(bullet) < 4 * me.radius for bullet in view[Projectile]
    )
    rail_ready = any(
        it.kind == rules.skills["rail"].id and it.ready_at <= view.tick
        for it in view[Ability].where("unit", me.id)
    )
    return Controls(
        move_x=move_x,
        move_y=move_y,
        aim=(aim + (rng.between(-AIM_ERROR, AIM_ERROR) if firing else 0)) % AIM_STEPS,
        fire=firing,
        dash=in_danger and rng.chance(ONE // 3),
        rail=firing and rail_ready and rng.chance(ONE // 10),
    )
