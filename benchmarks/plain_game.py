"""A small game in plain Python, with no kernels and no toolkit: a race along a line."""

from tickwright.sim import (
    Batch,
    Game,
    Input,
    Outcome,
    Presence,
    Rng,
    Row,
    SeatChanged,
    Table,
    View,
    World,
    held,
)

FINISH_LINE = 300


class Stride(Input):
    length: int = held(0, 3)


class Runner(Row, limit=8, owner="seat"):
    seat: int
    distance: int = 0


def line_up(world: World, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            world.spawn(Runner(seat=change.seat))


def race(world: World, runners: Table[Runner], strides: Table[Stride]) -> None:
    for runner in runners:
        runner.distance += strides[runner.seat].length
    if any(runner.distance >= FINISH_LINE for runner in runners):
        world.finish()


def result(world: World) -> Outcome:
    return Outcome.by_score({runner.seat: runner.distance for runner in world[Runner]})


def bot(view: View, seat: int, rng: Rng) -> Stride:
    return Stride(length=rng.between(0, 3))


game = Game(
    name="plain",
    version=1,
    input=Stride,
    tables=[Runner],
    systems=[race],
    handlers=[line_up],
    result=result,
    bot=bot,
)
