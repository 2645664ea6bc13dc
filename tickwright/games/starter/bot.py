"""A player that closes in, circles, and casts whatever is ready."""

from tickwright.combat import Ability
from tickwright.games.starter.rules import HEIGHT, WIDTH, Controls, Wizard
from tickwright.sim import ONE, Rng, View, fixed

FIGHTING_RANGE = 180 * ONE


def bot(view: View, seat: int, rng: Rng) -> Controls:
    me = view.owned(Wizard, seat)
    rivals = [each for each in view[Wizard] if each.team != seat and each.hp]
    if me is None or not rivals:
        return Controls()
    x, y = me.x, me.y
    rival = min(rivals, key=lambda each: fixed.length(each.x - x, each.y - y))
    dx, dy = rival.x - x, rival.y - y
    if fixed.length(dx, dy) < FIGHTING_RANGE:
        dx, dy = (-dy, dx) if (view.tick // 40 + seat) % 3 else (dy, -dx)
    skills = view[Ability].where("unit", me.id)[:3]
    ready = [slot for slot, skill in enumerate(skills, 1) if skill.ready_at <= view.tick]
    return Controls(
        move_x=fixed.clamp(dx, -1, 1),
        move_y=fixed.clamp(dy, -1, 1),
        aim_x=fixed.clamp(rival.x, 0, WIDTH) // ONE,
        aim_y=fixed.clamp(rival.y, 0, HEIGHT) // ONE,
        cast=ready[rng.below(len(ready))] if ready and rng.chance(ONE // 4) else 0,
    )
