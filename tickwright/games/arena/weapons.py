"""The gun, whose bullets fly, and the rail, which hits at once where the shooter saw its target."""

from tickwright.games.arena.movement import RADIUS, aimed
from tickwright.games.arena.tables import Bullet, Controls, Hero, Hit, RailShot, Totals, Wall
from tickwright.sim import MISS, ONE, Fixed, Table, World, fixed, kernel, ray_boxes, ray_circle

BULLET_SPEED = 26 * ONE
BULLET_LIFE = 36
BULLET_DAMAGE = 14
GUN_WAIT = 8
RAIL_RANGE = 900 * ONE
RAIL_DAMAGE = 35
RAIL_WAIT = 90


@kernel
def wall_in_the_way(walls: Table[Wall], x: Fixed, y: Fixed, dx: Fixed, dy: Fixed) -> Fixed:
    return ray_boxes(x, y, dx, dy, walls)


def can_be_hit(hero: Hero, by_seat: int) -> bool:
    return hero.seat != by_seat and hero.hp > 0 and hero.dash_left == 0


def shoot(world: World, heroes: Table[Hero], controls: Table[Controls]) -> None:
    for hero in heroes:
        wanted = controls[hero.seat]
        if hero.hp == 0:
            continue
        if wanted.fire and hero.gun_wait == 0:
            hero.gun_wait = GUN_WAIT // 2 if hero.overdrive_left else GUN_WAIT
            vx, vy = aimed(hero.aim, BULLET_SPEED)
            world.spawn(Bullet(seat=hero.seat, x=hero.x, y=hero.y, vx=vx, vy=vy, life=BULLET_LIFE))
            _count_shot(world, hero)
        if wanted.rail and hero.rail_wait == 0:
            hero.rail_wait = RAIL_WAIT
            _fire_rail(world, hero)
            _count_shot(world, hero)


def _count_shot(world: World, hero: Hero) -> None:
    world[Totals][0].shots += 1
    hero.shield_left = 0


def _fire_rail(world: World, hero: Hero) -> None:
    x, y = hero.x, hero.y
    dx, dy = aimed(hero.aim, RAIL_RANGE)
    nearest, victim = min(wall_in_the_way(world[Wall], x, y, dx, dy), ONE), None
    for other in world[Hero]:
        if can_be_hit(other, hero.seat):
            reach = ray_circle(x, y, dx, dy, *world.seen_by(hero.seat, other), RADIUS)
            if reach < nearest:
                nearest, victim = reach, other
    to_x, to_y = x + fixed.mul(dx, nearest), y + fixed.mul(dy, nearest)
    world.emit(RailShot(seat=hero.seat, from_x=x, from_y=y, to_x=to_x, to_y=to_y))
    if victim:
        world.emit(Hit(attacker=hero.seat, victim=victim.seat, damage=RAIL_DAMAGE))


@kernel
def _sweep_bullets(bullets: Table[Bullet], heroes: Table[Hero], walls: Table[Wall]) -> int:
    spent = 0
    for bullet in bullets:
        nearest = ray_boxes(bullet.x, bullet.y, bullet.vx, bullet.vy, walls)
        for hero in heroes:
            if can_be_hit(hero, bullet.seat):
                reach = ray_circle(bullet.x, bullet.y, bullet.vx, bullet.vy, hero.x, hero.y, RADIUS)
                if reach < nearest:
                    nearest, bullet.struck = reach, hero.id
        bullet.x += bullet.vx
        bullet.y += bullet.vy
        bullet.life = bullet.life - 1 if nearest == MISS else 0
        spent += bullet.life == 0
    return spent


def fly_bullets(
    world: World, bullets: Table[Bullet], heroes: Table[Hero], walls: Table[Wall]
) -> None:
    if not _sweep_bullets(bullets, heroes, walls):
        return
    for bullet in bullets:
        if bullet.life == 0:
            if victim := heroes.get(bullet.struck):
                world.emit(Hit(attacker=bullet.seat, victim=victim.seat, damage=BULLET_DAMAGE))
            world.despawn(bullet)
