"""A game that never ends and costs next to nothing, so that the journal is all that is measured."""

from dataclasses import replace

from tickwright.sim import Audience, DropIn, Game, Input, Option, Row, Table, World, column, held


class Stride(Input):
    length: int = held(0, 3)


class Odometer(Row):
    distance: int = 0


class Ballast(Row, audience=Audience.NOBODY):
    """Random numbers, which make a checkpoint large however it is compressed."""

    a: int = column()
    b: int = column()
    c: int = column()


def set_up(world: World) -> None:
    world.spawn(Odometer())
    for _ in range(world.option("ballast")):
        a, b, c = (world.rng().below(1 << 31) << 31 | world.rng().below(1 << 31) for _ in "abc")
        world.spawn(Ballast(a=a, b=b, c=c))


def travel(odometers: Table[Odometer], strides: Table[Stride]) -> None:
    for odometer in odometers:
        odometer.distance += strides[0].length


game = Game(
    name="age",
    version=1,
    input=Stride,
    tables=[Odometer, Ballast],
    options=[Option("ballast", 0, 0, 20_000)],
    setup=set_up,
    systems=[travel],
)
drop_in_game = replace(game, name="age_world", max_players=200, drop_in=DropIn())
