"""The game that the cluster simulation plays: cheap, and quick to show a lost or repeated input."""

from dataclasses import replace
from enum import IntEnum
from typing import Annotated

from tickwright.sim import (
    Audience,
    Batch,
    Command,
    Event,
    Game,
    Input,
    Outcome,
    Presence,
    Row,
    SeatChanged,
    Table,
    Text,
    World,
    once,
)

PRIZE = 3
"""The coins that each seat is granted at the end."""


class Call(Input):
    """A number that a player sends once. Each is higher than the last."""

    number: int = once(0, 1 << 30)


class Tally(Row, owner="seat"):
    """What the rules have seen of one seat."""

    seat: int
    last: int = 0
    calls: int = 0
    repeats: int = 0
    """Numbers that were no higher than the one before."""
    loadouts: int = 0
    token: int = 0
    """That of its last loadout."""


class Why(IntEnum):
    """The reason for refusing an order."""

    UNLUCKY = 1


class Order(Command):
    """A command that may buy something. Every fifth number is refused."""

    number: int
    buys: bool


class Loadout(Event, external=True):
    """What the seat hook gives a seat. Its token shows whose it is."""

    seat: int
    token: int


class Parcel(Event, external=True, audience=Audience.EVERYONE):
    """A gift, or the answer to an order."""

    key: Annotated[str, Text[30]]
    is_paid: bool


class Ordered(Event, audience=Audience.BACKEND):
    """Tells the backend of an order that was accepted."""

    seat: int
    number: int
    buys: bool


class Closed(Event, audience=Audience.BACKEND):
    """Tells the backend that the last tick has run."""


class Called(Event, audience=Audience.EVERYONE):
    """Tells every player of a call."""

    seat: int
    number: int


def count(world: World, tallies: Table[Tally], inputs: Table[Call]) -> None:
    """Count each seat's calls and repeats, and raise `Closed` on the last tick."""
    for tally in tallies:
        if number := inputs[tally.seat].number:
            tally.repeats += number <= tally.last
            tally.last = number
            tally.calls += 1
            world.emit(Called(seat=tally.seat, number=number))
    if world.tick == world.option("ticks"):
        world.emit(Closed())


def take_orders(world: World, orders: Batch[Order]) -> None:
    """Refuse every fifth order, and report the rest to the backend."""
    for order in orders:
        if order.number % 5 == 0:
            order.refuse(Why.UNLUCKY)
        else:
            world.emit(Ordered(seat=order.seat, number=order.number, buys=order.buys))


def equip(world: World, loadouts: Batch[Loadout]) -> None:
    """Count each seat's loadouts, and keep the last token."""
    for loadout in loadouts:
        if tally := world.owned(Tally, loadout.seat):
            tally.loadouts += 1
            tally.token = loadout.token


def outcome(world: World) -> Outcome:
    """Score seats by their calls, and grant each the prize."""
    by_score = Outcome.by_score({each.seat: each.calls for each in world[Tally]})
    return replace(by_score, grants={seat: {"coins": PRIZE} for seat in range(world.setup.seats)})


def seat_players(world: World, changes: Batch[SeatChanged]) -> None:
    """Give each seat a tally for as long as it is taken."""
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
    events=[Called, Loadout, Parcel, Ordered, Closed],
    commands=[Order],
    systems=[count],
    handlers=[seat_players, equip, take_orders],
    late_join=True,
    modes=["framesync", "statesync"],
    result=outcome,
    bot=lambda view, seat, rng: Call(),
)
