"""Two versions of one game, which differ in nearly every way that an upgrade has to handle."""

from dataclasses import replace
from enum import Enum, IntEnum
from types import SimpleNamespace

from tickwright.sim import (
    ONE,
    Audience,
    Batch,
    Command,
    EntityPredictor,
    Event,
    Fixed,
    Game,
    Input,
    Option,
    Outcome,
    Presence,
    Row,
    SeatChanged,
    Table,
    Text,
    World,
    column,
    held,
)


class Why(Enum):
    TOO_DEAR = 1


def scores(world):
    return Outcome.by_score({each.seat: each.score for each in world["runner"]})


def first_version():
    class Hat(IntEnum):
        NONE = 0
        CAP = 1
        CROWN = 2

    class Keys(Input):
        wave: int = held(0, 1)
        step: int = held(-1, 1)

    class Runner(Row, owner="seat", position=("x", "y")):
        seat: int = column(key=True)
        mana: int = 7
        x: int = column(predicted=True)
        y: int = 0
        score: int = 0
        hat: Hat = Hat.CROWN
        motto: Text[6] = "onward"

    class Bell(Event, timed=True, audience=Audience.EVERYONE):
        points: int

    class Earn(Command):
        points: int = column(low=0, high=100)

    class Boast(Command):
        pass

    class Gift(Event, external=True):
        points: int

    class Curse(Event, external=True):
        pass

    class Receipt(Event, audience=Audience.BACKEND):
        points: int

    def seat(world: World, changes: Batch[SeatChanged]):
        for change in changes:
            if change.presence == Presence.JOINED:
                world.spawn(Runner(seat=change.seat, y=change.seat))

    def move(view, runner, keys):
        runner.x += keys.step

    def run(world: World, runners: Table[Runner], keys: Table[Keys]):
        for runner in runners:
            move(world, runner, keys[runner.seat])
        world.rng("luck").below(10)

    def earn(world: World, earnings: Batch[Earn]):
        for each in earnings:
            world.owned(Runner, each.seat).score += each.points
            world.emit(Receipt(points=each.points))

    def boast(boasts: Batch[Boast]):
        pass

    def give(world: World, gifts: Batch[Gift]):
        world[Runner][0].score += sum(each.points for each in gifts)

    game = Game(
        name="runners",
        version=1,
        input=Keys,
        tables=[Runner],
        events=[Bell, Curse, Gift, Receipt],
        commands=[Boast, Earn],
        streams=["rng", "luck"],
        options=[Option("laps", 3, high=9)],
        setup=lambda world: world.after(10, Bell(points=1), every=10) and None,
        systems=[run],
        handlers=[seat, earn, boast, give],
        predictors=[EntityPredictor(Runner, move)],
        late_join=True,
        result=scores,
    )
    return SimpleNamespace(**locals())


def second_version():
    """Runners lose `mana`, gain `shield`, and take steps of 2. Most things change place."""

    class Hat(IntEnum):
        CROWN = 0
        NONE = 5

    class Stick(Input):
        step: int = held(-1, 1)
        duck: int = held(0, 1)

    class Runner(Row, owner="seat", position=("x", "y")):
        shield: int = 3
        motto: Text[20]
        hat: Hat = Hat.NONE
        score: int = 0
        y: Fixed = 0
        x: int = column(predicted=True)
        seat: int = column(key=True)

    class Flag(Row):
        mana: int

    class Bell(Event, timed=True, audience=Audience.EVERYONE):
        loud: int = 9
        points: int

    class Earn(Command):
        bonus: int = 0
        points: int = column(low=0, high=10)

    class Gift(Event, external=True):
        wrapped: bool = False
        points: int

    class Horn(Event, audience=Audience.EVERYONE):
        pass

    def seat(world: World, changes: Batch[SeatChanged]):
        for change in changes:
            if change.presence == Presence.JOINED:
                world.spawn(Runner(seat=change.seat, y=change.seat * ONE))

    def move(view, runner, stick):
        runner.x += 2 * stick.step

    def run(world: World, runners: Table[Runner], sticks: Table[Stick]):
        for runner in runners:
            move(world, runner, sticks[runner.seat])

    def earn(world: World, earnings: Batch[Earn]):
        for each in earnings:
            world.owned(Runner, each.seat).score += each.points

    def give(world: World, gifts: Batch[Gift]):
        world[Runner][0].score += sum(each.points for each in gifts)

    def upgrade(world, old):
        world.spawn(Flag(mana=sum(each.mana for each in old["runner"])))

    game = Game(
        name="runners",
        version=2,
        input=Stick,
        tables=[Flag, Runner],
        events=[Horn, Gift, Bell],
        commands=[Earn],
        streams=["luck", "weather"],
        options=[Option("wind", 4, high=9)],
        systems=[run],
        handlers=[seat, earn, give],
        predictors=[EntityPredictor(Runner, move)],
        late_join=True,
        result=scores,
        upgrades_from=[1],
        upgrade=upgrade,
    )
    return SimpleNamespace(**locals())


v1 = first_version()
v2 = second_version()
both = replace(v2.game, earlier=[v1.game])
