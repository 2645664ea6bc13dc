"""A small game that uses every part of the native core, for restoring damaged checkpoints into."""

from tests.support.games import Bang, Beacon, Keys, Order, Rock, Unit
from tickwright.sim import (
    Batch,
    Bvh,
    Event,
    Game,
    Grid,
    Interest,
    Quadtree,
    Rng,
    SweepAndPrune,
    Table,
    Vision,
    World,
    column,
    fixed,
    ray_boxes,
)


class Patrol(Unit, rewind=True, limit=24):
    leader: int = column(key=True)


class Alarm(Event, timed=True, limit=8):
    patrol: int


def set_up(world: World):
    for number in range(11):
        world.spawn(Patrol(seat=number % 3 - 1, x=9 * number, y=number, sight=30, gold=number))
    world.spawn(Beacon(x=20, y=20))
    world.spawn(Order(team=1, badge=1))
    world.spawn(Rock(left=30, top=-5, right=34, bottom=2))
    world.after(1, Alarm(patrol=2), every=1)


def search(patrols: Table[Patrol]):
    for index in (Grid(8), Bvh(), Quadtree(), SweepAndPrune()):
        index.rebuild(patrols)
        for patrol in patrols.first(2):
            patrol.badge = len(index.near(patrol.x, patrol.y, patrol.sight))


def relieve(world: World, patrols: Table[Patrol], alarms: Batch[Alarm], rng: Rng):
    for alarm in alarms:
        for patrol in patrols.where("leader", alarm.patrol):
            world.despawn(patrol)
        world.spawn(Patrol(x=rng.below(90), leader=alarm.patrol))
        world.emit(Bang(x=rng.between(0, 90), y=0, badge=alarm.patrol))


def march(world: World, patrols: Table[Patrol], rocks: Table[Rock]):
    patrols.column("x")[:] += 3
    for patrol in patrols.first(2):
        x, y = world.seen_by(0, patrol)
        patrol.plan = fixed.atan2(y, x) + ray_boxes(x, y, 40, 1, rocks)


patrols = Game(
    name="patrols",
    version=1,
    input=Keys,
    tables=[Patrol, Beacon, Order, Rock],
    events=[Bang, Alarm],
    setup=set_up,
    systems=[search, march],
    handlers=[relieve],
    teams=2,
    tick_hz=5,
    interest=Interest(follow=Patrol, radius=60, margin=15, periods=(1, 2, 3), budget_bytes=20),
    vision=Vision(obstacles=Rock),
)
