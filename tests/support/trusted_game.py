"""A game whose world lists every external event that it has been given."""

from tickwright.sim import (
    Audience,
    Batch,
    Event,
    Fixed,
    Game,
    Input,
    Outcome,
    Row,
    Text,
    World,
    column,
    held,
)

FINISH, CRASH = 98, 99


class Idle(Input):
    wave: int = held(0, 1)


class Given(Event, external=True):
    seat: int = 0
    item: int = column(low=0, high=99)
    weight: Fixed = 0
    note: Text[8] = ""


class Essay(Event, external=True):
    words: Text[1000] = ""


class Owned(Row, audience=Audience.OWNER, owner="seat"):
    seat: int
    item: int
    tick: int


def give(world: World, events: Batch[Given]) -> None:
    for event in events:
        if event.item == CRASH:
            raise ValueError("that item is cursed")
        world.spawn(Owned(seat=event.seat, item=event.item, tick=world.tick))
        if event.item == FINISH:
            world.finish()


gifts = Game(
    name="gifts",
    version=1,
    tick_hz=5,
    max_players=4,
    input=Idle,
    tables=[Owned],
    events=[Given, Essay],
    handlers=[give],
    picks=["knight", "mage"],
    modes=["statesync", "framesync"],
    late_join=True,
    result=lambda world: Outcome(),
    bot=lambda view, seat, rng: Idle(),
)
