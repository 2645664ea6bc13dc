"""A small drop-in world, whose source a test copies and then edits while it is being played."""

from tickwright.sim import (
    Batch,
    DropIn,
    EntityPredictor,
    Game,
    Input,
    Presence,
    Row,
    SeatChanged,
    Table,
    World,
    column,
    held,
)

FINISH = 5


class Keys(Input):
    step: int = held(-1, 1)


class Runner(Row, owner="seat", position=("x", "y")):
    seat: int
    x: int = column(predicted=True)
    y: int = 0


def move(view, runner, keys):
    runner.x = min(runner.x + keys.step, FINISH)


def run(world: World, runners: Table[Runner], keys: Table[Keys]):
    for runner in runners:
        move(world, runner, keys[runner.seat])


def seat_runners(world: World, changes: Batch[SeatChanged]):
    for change in changes:
        if change.presence == Presence.JOINED:
            world.spawn(Runner(seat=change.seat))


game = Game(
    name="runners",
    version=1,
    input=Keys,
    tables=[Runner],
    handlers=[seat_runners],
    systems=[run],
    drop_in=DropIn(),
    modes=["statesync"],
    predictors=[EntityPredictor(Runner, move)],
)
