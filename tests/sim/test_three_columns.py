"""Positions with three columns: arithmetic, lag compensation, interest and interpolation."""

import math
from dataclasses import replace
from random import Random

import pytest

from tests.support.feeds import Theatre
from tests.support.games import Keys
from tickwright.combat.space import Body, movement_part
from tickwright.protocol import wire
from tickwright.sim import (
    ONE,
    Audience,
    Event,
    Frame,
    Game,
    Interest,
    Jumps,
    Row,
    RulesError,
    Setup,
    Table,
    Vision,
    World,
    fixed,
    kernel,
    mark_jump,
)
from tickwright.sim.checks import step_checked

XYZ = ("x", "y", "z")


class Ship(Row, audience=Audience.VIEWERS, owner="seat", position=XYZ, rewind=True, sight="sight"):
    seat: int = -1
    x: int = 0
    y: int = 0
    z: int = 0
    sight: int = 0


class Buoy(Row, audience=Audience.VIEWERS, position=("x", "y"), rewind=True):
    x: int = 0
    y: int = 0


class Flash(Event, audience=Audience.VIEWERS, position=XYZ):
    x: int
    y: int
    z: int


def climb(ships: Table[Ship]):
    for ship in ships:
        ship.z += 10


space = Game(name="space", version=1, input=Keys, tables=[Ship, Buoy], events=[Flash])


def test_the_helpers_agree_with_real_arithmetic():
    random = Random(1)
    for _ in range(200):
        a, b = ([random.randint(-9000 * ONE, 9000 * ONE) for _ in XYZ] for _ in "ab")
        length = math.hypot(*a)
        assert fixed.length3(*a) == pytest.approx(length - 0.5, abs=0.501)
        assert fixed.resize3(*a, ONE) == pytest.approx([it * ONE / length for it in a], abs=1.01)
        assert fixed.resize3(*a[:2], 0, ONE) == (*fixed.resize(*a[:2], ONE), 0)
        assert fixed.dot3(*a, *b) == pytest.approx(sum(map(fixed.mul, a, b)), abs=2)
    assert fixed.cross3(ONE, 2 * ONE, 3 * ONE, 4, 5, 6) == (-3, 6, -3)
    assert fixed.resize3(0, 0, 0, ONE) == (0, 0, 0)


@kernel
def tumble(ships: Table[Ship], jumps: Jumps):
    for ship in ships:
        x, y, z = fixed.cross3(ship.x, ship.y, ship.z, ONE, -2 * ONE, 3 * ONE)
        ship.x, ship.y, ship.z = fixed.resize3(x, y, z + ONE, 77 * ONE)
        ship.sight = fixed.dot3(x, y, z, 1, -2, 5) + fixed.length3(x, y, z)
        mark_jump(jumps, ship)


def test_a_kernel_has_the_helpers_and_can_mark_a_jump():
    game = replace(space, systems=[tumble])
    world = World(game, Setup.filled(game, 1))
    ship = world.spawn(Ship(x=ONE, y=-5 * ONE, z=9))
    for _ in range(5):
        step_checked(world, Frame(), rollback=False, overflow=True)
    assert fixed.length3(ship.x, ship.y, ship.z) == pytest.approx(77 * ONE, abs=3)
    assert world.jump_log.since(3) == ((ship.id, 4), (ship.id, 5))


def test_lag_compensation_gives_each_table_its_own_number_of_columns():
    game = replace(space, systems=[climb])
    world = World(game, Setup.filled(game, 2))
    ship, buoy = world.spawn(Ship(x=1, y=2)), world.spawn(Buoy(x=3, y=4))
    for _ in range(20):
        step_checked(world, Frame(((0, 4, 0, 0),)), rollback=True, overflow=False)
    assert [world.seen_by(seat, ship) for seat in (0, 1)] == [(1, 2, 160), (1, 2, 200)]
    assert world.seen_by(0, buoy) == (3, 4)


def test_interest_is_a_sphere_while_a_viewport_and_vision_take_in_every_height():
    interest = Interest(follow=Ship, radius=100, margin=0, max_viewport=100)
    offsets = [(0, 0, 0), (0, 0, 99), (0, 0, -101), (50, 50, 70), (50, 50, 71), (0, 0, 1 << 40)]

    def heights_seen(viewport=False, **hiding):
        theatre = Theatre(replace(space, **hiding), players=1)
        world, viewer = theatre.world, theatre.viewer(0)
        world.spawn(Buoy(x=99))
        for place, (x, y, z) in enumerate(offsets):
            world.spawn(Ship(seat=-place, x=x, y=y, z=5000 + z, sight=100))
            world.emit(Flash(x=x, y=y, z=5000 + z))
        if viewport:
            theatre.feed.set_viewport(
                viewer.subscriber, wire.Viewport(half_width=100, half_height=100)
            )
        theatre.tick()
        heights = [ship.z - 5000 for ship in viewer.follower.view["ship"]]
        assert [it.z - 5000 for it in viewer.events if hasattr(it, "z")] == heights
        assert len(viewer.rows("buoy")) == 1
        return heights

    assert heights_seen(interest=interest) == [0, 99, 70]
    every_height = [z for *_, z in offsets]
    assert heights_seen(viewport=True, interest=interest) == every_height
    assert heights_seen(vision=Vision()) == every_height


def test_the_third_column_is_interpolated():
    theatre = Theatre(replace(space, systems=[climb]))
    theatre.world.spawn(Ship())
    viewer = theatre.viewer(0)
    theatre.tick(10)
    assert viewer.follower.interpolated(10.5 / 30)["ship"][0].z == 75


def test_the_toolkit_takes_a_third_column_only_as_a_height():
    class Flier(Body, position=("x", "y", "height")):
        pass

    class Upright(Body, position=("x", "height", "y")):
        pass

    assert Flier in movement_part(Flier).tables
    with pytest.raises(RulesError, match="movement is planar, so upright's position must begin"):
        movement_part(Upright)
