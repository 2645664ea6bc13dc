"""A small game with every type of column."""

from enum import IntEnum
from typing import Annotated

from tickwright.sim import (
    Audience,
    Event,
    Fixed,
    Game,
    Input,
    Row,
    Table,
    Text,
    World,
    column,
    held,
)

SAYINGS = ["<img src=x onerror=alert(1)>", "é世界🎮", "", "\ufeffsix six", "\x1b[2J'\"\\"]


class Mood(IntEnum):
    CALM = 0
    CROSS = 1


class Wood(IntEnum):
    OAK = 3
    ASH = -2


class Keys(Input):
    mood: Mood = held(0, 1)


class Sign(Row, owner="seat", position=("x", "y")):
    seat: int
    words: Annotated[str, Text[28]] = SAYINGS[0]
    x: int = 0
    y: int = 0
    mood: Mood = Mood.CALM
    lit: bool = True
    back: Text[7] = column("private", audience=Audience.OWNER)
    wood: Wood = column(audience=Audience.OWNER)
    draft: Text[6] = column("unsent", audience=Audience.NOBODY)


class Said(Event, audience=Audience.EVERYONE, owner="seat"):
    seat: int
    words: Text[28]
    aside: Text[8] = column(audience=Audience.OWNER)
    thought: Text[6] = column("unsent", audience=Audience.NOBODY)
    wood: Wood = Wood.ASH


class Painted(Event, external=True):
    seat: int = column(low=1, high=3)
    words: Text[8] = "default"
    wood: Wood = Wood.ASH
    lit: bool = False
    size: Fixed = 0


class Billed(Event, audience=Audience.BACKEND):
    words: Text[28]


def put_up_signs(world: World) -> None:
    for seat in range(world.setup.seats):
        world.spawn(Sign(seat=seat, x=40 * seat))


def rewrite(world: World, keys: Table[Keys]) -> None:
    """Seat 0's sign keeps its first words."""
    saying = SAYINGS[world.tick // 2 % len(SAYINGS)]
    for sign in world[Sign]:
        sign.mood = keys[sign.seat].mood
        if sign.seat:
            sign.words = saying
            sign.lit = world.tick % 3 == 0
    world.emit(Said(seat=world.tick % 2, words=saying, aside="quietly"))
    world.emit(Billed(words=saying))


signs = Game(
    name="signs",
    version=1,
    max_players=2,
    input=Keys,
    tables=[Sign],
    events=[Billed, Said, Painted],
    setup=put_up_signs,
    systems=[rewrite],
    modes=["statesync", "framesync"],
)
