"""How a hero moves. The server's system and the client's predictor share `walk`."""

from tickwright.games.arena.tables import AIM_STEPS, Controls, Hero, Wall
from tickwright.sim import ONE, Fixed, Table, View, fixed, kernel

RADIUS = 18 * ONE
WALK_SPEED = 8 * ONE
DASH_SPEED = 24 * ONE
DASH_TICKS = 5
DASH_WAIT = 45


def aimed(aim: int, distance: Fixed) -> tuple[Fixed, Fixed]:
    angle = aim * (ONE // AIM_STEPS)
    return fixed.mul(fixed.cos(angle), distance), fixed.mul(fixed.sin(angle), distance)


def touches(wall: Wall, x: Fixed, y: Fixed) -> bool:
    return (
        wall.left - RADIUS < x < wall.right + RADIUS
        and wall.top - RADIUS < y < wall.bottom + RADIUS
    )


def walk(hero: Hero, controls: Controls, walls: Table[Wall]) -> None:
    hero.dash_wait = max(hero.dash_wait - 1, 0)
    hero.dash_left = max(hero.dash_left - 1, 0)
    if hero.hp == 0:
        return
    hero.aim = controls.aim
    if controls.dash and hero.dash_wait == 0:
        hero.dash_left, hero.dash_wait = DASH_TICKS, DASH_WAIT
    speed = DASH_SPEED if hero.dash_left else WALK_SPEED
    dx, dy = fixed.resize(controls.move_x * ONE, controls.move_y * ONE, speed)
    if hero.dash_left and dx == 0 and dy == 0:
        dx, dy = aimed(hero.aim, speed)

    # One axis at a time, so a hero slides along a wall. No step is long enough to cross one.
    x, y = hero.x + dx, hero.y
    for wall in walls:
        if touches(wall, x, y):
            x = wall.left - RADIUS if dx > 0 else wall.right + RADIUS
    y += dy
    for wall in walls:
        if touches(wall, x, y):
            y = wall.top - RADIUS if dy > 0 else wall.bottom + RADIUS
    hero.x, hero.y = x, y


@kernel
def move_heroes(heroes: Table[Hero], controls: Table[Controls], walls: Table[Wall]) -> None:
    for hero in heroes:
        walk(hero, controls[hero.seat], walls)


def predict(view: View, seat: int, controls: Controls) -> None:
    if hero := view.owned(Hero, seat):
        walk(hero, controls, view[Wall])
