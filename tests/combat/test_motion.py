import math
from itertools import combinations

import pytest

from tickwright.combat.space import (
    Body,
    Group,
    Motion,
    Movement,
    Obstacle,
    Walls,
    Waypoint,
    is_free,
    movement_part,
)
from tickwright.sim import ONE, Frame, Game, Input, RulesError, Setup, World
from tickwright.sim.checks import step_checked


class Keys(Input):
    pass


class Creep(Body):
    hp: int = 5


class Wall(Obstacle):
    colour: int = 0


def scene(*walls, **settings):
    part = movement_part(Creep, Wall, 8 * ONE, **settings)
    game = Game(name="motion", version=1, input=Keys, tables=[], systems=[part])
    world = World(game, Setup(seats=1, roster=[]))
    for edges in walls:
        world.spawn(Wall.edges(*(each * ONE for each in edges)))
    return world, world.service(Movement), world.spawn(Creep(radius=2 * ONE, speed=30 * ONE))


def run(world, ticks):
    for _ in range(ticks):
        world.step()


def place(body):
    return round(body.x / ONE, 2), round(body.y / ONE, 2)


@pytest.mark.parametrize("delay", [0, 7, 22])
def test_locomotion_plus_an_additive_push(delay):
    world, movement, body = scene()
    run(world, delay)
    body.speed, body.walk_x = 2 * ONE, ONE
    movement.push(body, 0, 3 * ONE, 15, additive=True)
    run(world, 15)
    assert (body.x, body.y, body.facing) == (ONE, 3 * ONE // 2, 0)
    assert not world[Motion]


@pytest.mark.parametrize(
    ("pushes", "expected"),
    [
        ([{}], (0, 1)),
        ([{"overrides": False}], (1, 1)),
        ([{}, {}], (0, 1)),
        ([{}, {"priority": 1}], (0, 2)),
        ([{}, {"additive": True}, {"additive": True}], (0, 7)),
        ([{"priority": 9}, {"group": Group.CONTROL}, {"group": Group.PATH}], (0, 2)),
        ([{"group": Group.CONTROL}, {"additive": True}, {"group": Group.PASSIVE}], (0, 5)),
        ([{}, {"group": Group.LOCOMOTION}, {"group": Group.PATH}], (0, 5)),
        ([{"group": Group.LOCOMOTION}], (0, 1)),
        ([{"group": Group.PASSIVE}], (1, 1)),
    ],
)
def test_which_motions_act(pushes, expected):
    world, movement, body = scene()
    body.walk_x = ONE
    for number, keywords in enumerate(pushes):
        movement.push(body, 0, 30 * ONE << number, 5, **keywords)
    run(world, 1)
    assert place(body) == expected


def test_a_rooted_body_keeps_its_path_and_can_be_pushed():
    world, movement, body = scene()
    movement.follow(body, [(5 * ONE, ONE)])
    body.rooted, body.walk_x = True, ONE
    push = movement.push(body, 0, 30 * ONE, 10)
    run(world, 1)
    movement.cancel(push)
    movement.cancel(push)
    run(world, 40)
    assert place(body) == (0, 1)
    body.rooted, body.walk_x = False, 0
    run(world, 5)
    assert place(body) == (5, 1) and body.arrived and not movement.is_travelling(body)
    with pytest.raises(RulesError, match="at least 1 tick"):
        movement.push(body, ONE, 0, 0)


@pytest.mark.parametrize(
    ("walls", "inside", "beyond"),
    [
        (Walls.SLIDE, 8, 8),
        (Walls.STAY, 38, 60),
        (Walls.NEAREST_FREE, 42, 60),
        (Walls.LAST_VALID, 28, 60),
        (Walls.REFUSE, 0, 60),
    ],
)
def test_wall_policies_of_a_dash_and_a_blink(walls, inside, beyond):
    world, movement, body = scene((10, -50, 12, 50), (30, -50, 40, 50))
    for goal, expected in ((38, inside), (60, beyond)):
        body.x = 0
        movement.push(body, 3 * goal * ONE, 0, 10, walls=walls)
        run(world, 10)
        assert place(body) == (expected, 0)
        body.x = 0
        assert movement.teleport(body, goal * ONE, 0, walls) == (expected != 0)
        assert place(body) == (expected, 0)


def test_a_blink_into_a_clump_lands_outside_it():
    world, movement, body = scene(*[(n, 20, n + 10, 80) for n in range(-50, 50, 10)])
    assert movement.teleport(body, ONE, 60 * ONE)
    assert math.dist(place(body), (1, 82)) < 0.1
    assert is_free(body.x, body.y, body.radius, 1, world[Obstacle])


def test_a_path_loses_no_distance_at_corners_and_is_tidied_away():
    world, movement, body = scene()
    movement.follow(body, [(99 * ONE, 0)])
    movement.follow(body, [(5 * ONE // 2, 0), (5 * ONE // 2, 40 * ONE)])
    run(world, 32)
    assert place(body) == (2.5, 29.5) and body.facing == ONE // 4 and len(world[Waypoint]) == 1
    run(world, 32)
    assert place(body) == (2.5, 40) and not world[Waypoint]


def test_a_waypoint_against_a_wall_is_reached_by_touching_it():
    world, movement, body = scene((10, -50, 12, 50))
    body.radius = 5 * ONE
    movement.follow(body, [(9 * ONE, 0), (0, 0)])
    run(world, 15)
    assert place(body) == (0, 0) and body.arrived


def test_a_chase_interrupts_a_path():
    world, movement, body = scene()
    movement.follow(body, [(-5 * ONE, 0)])
    body.chasing, body.chase_x, body.chase_y, body.chase_range = True, 9 * ONE, 12 * ONE, 5 * ONE
    run(world, 9)
    assert not body.arrived
    run(world, 5)
    assert body.arrived and place(body) == (6, 8)
    body.chasing = False
    run(world, 1)
    assert not body.arrived
    run(world, 15)
    assert place(body) == (-5, 0) and body.arrived


@pytest.mark.parametrize("forget", [True, False])
def test_a_despawned_body_leaves_no_rows(forget):
    world, movement, body = scene()
    movement.follow(body, [(500 * ONE, 0)])
    movement.push(body, ONE, 0, 20, walls=Walls.REFUSE)
    if forget:
        movement.forget([body.id])
    world.despawn(body)
    run(world, 0 if forget else 32)
    assert not world[Motion] and not world[Waypoint]


def test_a_crowd_spreads_out_but_not_into_walls():
    world, _, _ = scene((3, -50, 9, 50), separation=True)
    world.spawn_many(Creep, 9, radius=2 * ONE, speed=30 * ONE)
    tower = world.spawn(Creep(radius=2 * ONE))
    run(world, 120)
    assert min(math.dist(place(a), place(b)) for a, b in combinations(world[Body], 2)) > 3.9
    assert max(place(each)[0] for each in world[Body]) <= 1 and place(tower) == (0, 0)


def test_a_match_restores_mid_path_and_mid_dash_on_the_largest_map():
    world, movement, body = scene((-100, -7000, 100, 7000), separation=True)
    world.spawn(Wall.box(4000 * ONE, 0, 9000 * ONE, 50 * ONE, ONE // 5))
    body.x, body.y, body.speed = -8000 * ONE, -8000 * ONE, 30_000 * ONE
    assert movement.go_to(body, 8000 * ONE, 8000 * ONE)
    for walls in Walls:
        other = world.spawn(Creep(x=-8000 * ONE, radius=40 * ONE, speed=300 * ONE))
        movement.push(other, 24_000 * ONE, 900 * ONE, 10, walls=walls)
    for _ in range(35):
        step_checked(world, Frame(), rollback=True, overflow=True)
    assert place(body) == (8000, 8000)
