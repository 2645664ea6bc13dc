"""Routes, and the prediction of a hero that follows one."""

from collections.abc import Sequence

import numpy as np

from tickwright.combat import Obstacle, displacement, slide
from tickwright.games.moba.battle import Battle
from tickwright.games.moba.definitions import Point
from tickwright.games.moba.tables import (
    ADVANCING,
    ATTACKING,
    IDLE,
    MOVING,
    TICK_HZ,
    Command,
    Corner,
    Fighter,
    Orders,
)
from tickwright.sim import ONE, Fixed, View, World, fixed

ARRIVAL = 2 * ONE
WALKS: dict[int, int] = {Command.MOVE: MOVING, Command.ATTACK_MOVE: ADVANCING}
_ROUTE_SLACK = 12 * ONE


def is_near(unit: Fighter, x: Fixed, y: Fixed, distance: Fixed) -> bool:
    dx, dy = unit.x - x, unit.y - y
    return dx * dx + dy * dy <= distance * distance


def reach_of(unit: Fighter, target: Fighter) -> Fixed:
    return unit.attack_range + unit.radius + target.radius


def lay_corners(world: World, points: Sequence[Point], slack: Fixed, **columns: int) -> int:
    """Spawn a `Corner` for each point of a route, and return the id of the first."""
    x, y = np.array(points, np.int64).T
    last = (np.arange(len(points)) == len(points) - 1).astype(np.int64)
    rows = world.spawn_many(Corner, len(points), x=x, y=y, slack=slack, last=last, **columns)
    return int(rows[0, 0])


def plan_route(battle: Battle, unit: Fighter) -> None:
    """Find the way to a unit's goal, which moves to the nearest place that can be reached."""
    world = battle.world
    ends = (unit.x, unit.y, unit.goal_x, unit.goal_y)
    route = battle.combat.movement.find_path(*ends, radius=unit.radius, mask=unit.blocked_by)
    *bends, (unit.goal_x, unit.goal_y) = route.points
    if (old := world[Corner].column("unit") == unit.id).any():
        world[Corner].despawn_where(old)
    unit.corner = 0
    if bends:
        unit.corner = lay_corners(world, bends, _ROUTE_SLACK, unit=unit.id, seat=unit.seat)


def forget_routes(battle: Battle) -> None:
    """Every ten seconds, remove the corners of summons that have gone."""
    if battle.world.tick % (10 * TICK_HZ) == 0:
        owners = battle.world[Corner].column("unit")
        gone = (owners != 0) & ~np.isin(owners, battle.units.column("id"))
        battle.world[Corner].despawn_where(gone)


def predict(view: View, hero: Fighter, orders: Orders) -> None:
    """One tick of walking. A new goal is approached directly until the server's route arrives."""
    if not hero.hp:
        return
    if orders.unit in (0, hero.id):
        _take_order(view, hero, orders)
    x, y = hero.goal_x, hero.goal_y
    while corner := view[Corner].get(hero.corner):
        if not is_near(hero, corner.x, corner.y, corner.slack):
            x, y = corner.x, corner.y
            break
        hero.corner = 0 if corner.last else corner.id + 1
    reach = 0
    if target := view[Fighter].get(hero.target):
        swinging = hero.strikes_at >= view.tick
        if (
            swinging
            or hero.order == IDLE
            or is_near(hero, target.x, target.y, reach_of(hero, target))
        ):
            return
        if not (hero.order == ATTACKING and hero.corner):
            x, y = target.x, target.y
            reach = reach_of(hero, target) - ARRIVAL
    elif hero.order not in (MOVING, ADVANCING):
        return
    elif not hero.corner and is_near(hero, x, y, ARRIVAL):
        hero.order = IDLE
        return
    if not hero.rooted:
        # As the toolkit's chase does it.
        short = fixed.length(x - hero.x, y - hero.y) - reach
        stride = min(displacement(hero.speed, view.tick, TICK_HZ), short + min(reach, 4))
        dx, dy = fixed.resize(x - hero.x, y - hero.y, stride)
        hero.x, hero.y = slide(hero.x, hero.y, dx, dy, hero.radius, hero.blocked_by, view[Obstacle])


def _take_order(view: View, hero: Fighter, orders: Orders) -> None:
    target = view[Fighter].get(orders.target)
    if orders.command in WALKS:
        hero.order = WALKS[orders.command]
        hero.target = 0
        hero.corner = 0
        hero.goal_x, hero.goal_y = orders.x * ONE, orders.y * ONE
    elif orders.command == Command.STOP:
        hero.order = IDLE
        hero.target = 0
        hero.corner = 0
    elif orders.command == Command.ATTACK and target and target.hp and target.team != hero.team:
        hero.order = ATTACKING
        hero.target = target.id
        hero.corner = 0
