"""The game that the cluster simulation plays: cheap, and quick to show a lost or repeated input."""

from tickwright.sim import (
    Audience,
    Batch,
    Event,
    Game,
    Input,
    Outcome,
    Presence,
    Row,
    SeatChanged,
    Table,
    World,
    once,
)


class Call(Input):
    number: int = once(0, 1 << 30)


class Tally(Row, owner="seat"):
    seat: int
    last: int = 0
    calls: int = 0
    repeats: int = 0
    """Numbers that were no higher than the one before."""


class Called(Event, audience=Audience.EVERYONE):
    seat: int
    number: int


def count(world: World, tallies: Table[Tally], inputs: Table[Call]) -> None:
    for tally in tallies:
        if number := inputs[tally.seat].number:
            tally.repeats += number <= tally.last
            tally.last, tally.calls = number, tally.calls + 1
            world.emit(Called(seat=tally.seat, number=number))


def seat_players(world: World, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            world.spawn(Tally(seat=change.seat))
        elif change.presence == Presence.LEFT and (tally := world.owned(Tally, change.seat)):
            world.despawn(tally)


game = Game(
    name="tally",
    version=1,
    tick_hz=4,
    input=Call,
    tables=[Tally],
    events=[Called],
    systems=[count],
    handlers=[seat_players],
    late_join=True,
    modes=["framesync", "statesync"],
    result=lambda world: Outcome.by_score({each.seat: each.calls for each in world[Tally]}),
    bot=lambda view, seat, rng: Call(),
)
