"""A game of mass deaths and critical hits. As a program, it plays a tick on from a state."""

import json
import sys

from tests.support.games import Keys
from tickwright.sim import Batch, Event, Game, Rng, Row, Setup, Table, World


class Unit(Row):
    hp: int


class Died(Event):
    unit: int


class Grave(Row):
    unit: int
    roll: int


def fight(world: World, units: Table[Unit], rng: Rng):
    for unit in units:
        unit.hp -= 2 if rng.below(4) == 0 else 1
        if unit.hp <= 0:
            world.emit(Died(unit=unit.id))
            world.despawn(unit)


def bury(world: World, deaths: Batch[Died], rng: Rng):
    for death in deaths:
        world.spawn(Grave(unit=death.unit, roll=rng.below(1000)))


game = Game(
    name="massacre",
    version=1,
    input=Keys,
    tables=[Unit, Grave],
    events=[Died],
    systems=[fight],
    handlers=[bury],
)


def graves(world):
    return [[each.unit, each.roll] for each in world[Grave]]


if __name__ == "__main__":
    world = World(game, Setup.filled(game, 1))
    world.restore(world.parse_snapshot(sys.stdin.buffer.read(), 1))
    world.step()
    print(json.dumps([world.hash(), graves(world)]))
