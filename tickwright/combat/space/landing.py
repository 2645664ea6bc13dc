"""Where a body goes when a move through walls would leave it inside one."""

from tickwright.combat.space.collision import SKIN, Obstacle, contact, is_free
from tickwright.sim import ONE, Fixed, Table, fixed, kernel

_DIRECTIONS = 16
_TURN_COS, _TURN_SIN = fixed.cos(ONE // _DIRECTIONS), fixed.sin(ONE // _DIRECTIONS)
_FARTHEST = 8192 * ONE
_STEPS_BACK = 256


@kernel
def land(
    x: Fixed,
    y: Fixed,
    back_x: Fixed,
    back_y: Fixed,
    radius: Fixed,
    mask: int,
    obstacles: Table[Obstacle],
) -> tuple[bool, Fixed, Fixed]:
    """Whether there is a free place at or near (x, y), and the nearest one found.

    The search goes along (back_x, back_y) or, if that is zero, in widening rings.
    """
    if is_free(x, y, radius, mask, obstacles):
        return True, x, y
    depth, out_x, out_y = 0, ONE, 0
    for shape in obstacles:
        if shape.layer & mask:
            gap, away_x, away_y = contact(x, y, shape)
            if radius - gap >= depth:
                depth, out_x, out_y = radius - gap, away_x, away_y
    line = fixed.length(back_x, back_y)
    farthest = line if line else _FARTHEST
    if line:
        out_x, out_y = back_x, back_y
    blocked, reach = depth, depth + SKIN
    while blocked < farthest:
        reach = min(reach, farthest)
        for _ in range(1 if line else _DIRECTIONS):
            dx, dy = fixed.resize(out_x, out_y, reach)
            if is_free(x + dx, y + dy, radius, mask, obstacles):
                while reach - blocked > SKIN:
                    middle = (reach + blocked) >> 1
                    near_x, near_y = fixed.resize(out_x, out_y, middle)
                    if is_free(x + near_x, y + near_y, radius, mask, obstacles):
                        reach, dx, dy = middle, near_x, near_y
                    else:
                        blocked = middle
                return True, x + dx, y + dy
            if not line:
                out_x, out_y = (
                    (out_x * _TURN_COS - out_y * _TURN_SIN) >> 16,
                    (out_x * _TURN_SIN + out_y * _TURN_COS) >> 16,
                )
        blocked = reach
        reach += SKIN + (line // _STEPS_BACK if line else reach >> 3)
    return False, x, y
