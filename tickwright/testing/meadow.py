"""A drop-in world for tests. It counts each player's calls, and reports them on leaving."""

from tickwright.sim import (
    Audience,
    Batch,
    DropIn,
    Event,
    Game,
    Input,
    Presence,
    Rng,
    Row,
    SeatChanged,
    Table,
    View,
    World,
    once,
)

BANISH = 999
"""A call of this number makes the rules free the caller's seat."""
BANISHED = "the rules have sent you away"


class Call(Input):
    """A number that a player adds to their total."""

    number: int = once(0, BANISH)


class Walker(Row, owner="seat"):
    """A player who is in the world."""

    seat: int
    total: int = 0


class Left(Event, audience=Audience.BACKEND):
    """Tells the backend the total of a player who has left."""

    seat: int
    total: int


def come_and_go(world: World, changes: Batch[SeatChanged]) -> None:
    """Spawn a walker for each player who joins, and report each who leaves."""
    for change in changes:
        walker = world.owned(Walker, change.seat)
        if change.presence == Presence.JOINED:
            assert walker is None, "a seat was taken twice"
            world.spawn(Walker(seat=change.seat))
        elif change.presence == Presence.LEFT:
            assert walker, "an empty seat was left"
            world.emit(Left(seat=change.seat, total=walker.total))
            world.despawn(walker)


def count(world: World, walkers: Table[Walker], calls: Table[Call]) -> None:
    """Add each call to its walker's total, or free the seat of one who calls `BANISH`."""
    for walker in walkers:
        number = calls[walker.seat].number
        if number == BANISH:
            world.free_seat(walker.seat, BANISHED)
        else:
            walker.total += number


def idle(view: View, seat: int, rng: Rng) -> Call:
    """Play as a bot that never calls."""
    return Call()


game = Game(
    name="meadow",
    version=1,
    tick_hz=10,
    max_players=256,
    modes=["statesync", "framesync"],
    drop_in=DropIn(hold_s=3, keep_empty_s=5, replay_s=10),
    input=Call,
    tables=[Walker],
    events=[Left],
    systems=[count],
    handlers=[come_and_go],
    bot=idle,
)
