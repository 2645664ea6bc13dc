"""A game that raises backend events, and runs of such events for the stores' tests."""

from enum import IntEnum

from tickwright.protocol.event_log import LoggedEvent, log_of
from tickwright.protocol.pb.journal_pb2 import BackendEvent, Seating
from tickwright.sim import (
    Audience,
    Batch,
    Event,
    Fixed,
    Game,
    Input,
    Presence,
    SeatChanged,
    Table,
    Text,
    World,
    once,
)


class Orders(Input):
    buy: int = once(0, 100_000)
    """How many to buy."""


class Item(IntEnum):
    SWORD = 1
    SHIELD = 2


class Buy(Event, audience=Audience.BACKEND):
    seat: int
    item: Item
    weight: Fixed
    note: Text[12]


class Beat(Event, audience=Audience.BACKEND):
    """One at the setup, and one on every tick."""

    tick: int
    bought: int = 0


class Farewell(Event, audience=Audience.BACKEND):
    seat: int


def trade(world: World, inputs: Table[Orders]):
    for orders in inputs:
        for _ in range(orders.buy):
            world.emit(Buy(seat=orders.seat, item=Item.SHIELD, weight=3 << 15, note="é<b>"))
    world.emit(Beat(tick=world.tick, bought=sum(orders.buy for orders in inputs)))


def see_off(world: World, changes: Batch[SeatChanged]):
    for change in changes:
        if change.presence == Presence.LEFT:
            world.emit(Farewell(seat=change.seat))


shop = Game(
    name="shop",
    version=1,
    tick_hz=4,
    input=Orders,
    tables=[],
    events=[Buy, Beat, Farewell],
    setup=lambda world: world.emit(Beat(tick=0)),
    systems=[trade],
    handlers=[see_off],
    late_join=True,
    modes=["framesync", "statesync"],
    bot=lambda view, seat, rng: Orders(),
)


def event_log(numbers, epoch=1):
    seating = Seating()
    event = BackendEvent(epoch=epoch, name="buy", json="{}")
    return log_of([LoggedEvent(number, event, seating) for number in numbers])
