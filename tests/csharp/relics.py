"""A small game in two versions, and what a worker sends of each, for the C# match's checks.

The second version moves, retypes, renumbers and drops things that the first has.
"""

from enum import IntEnum
from types import SimpleNamespace

from tickwright.portable.programs import compiled_predictors
from tickwright.protocol import encode, wire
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
    Row,
    Setup,
    Text,
    World,
    column,
    held,
    once,
)
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.state_feed import StateFeed
from tickwright.sync.subscriber import Subscriber

Metal = IntEnum("Metal", {"IRON": 1, "GOLD": 2})
NewMetal = IntEnum("Metal", {"GOLD": 1, "TIN": 2, "IRON": 7})


class Keys(Input):
    move: int = held(-2, 2)
    aim: int = held(0, 100)
    dash: int = once(0, 9)
    slot: int = once(0, 9)


class NewKeys(Input):
    dash: int = once(0, 9)
    move: int = held(-1, 1)


class Seeker(Row, owner="seat", position=("x", "y", "z")):
    seat: int
    x: Fixed = column(predicted=True)
    y: Fixed = 0
    z: Fixed = column(predicted=True)
    mana: int = 50
    coins: int = 3
    metal: Metal = Metal.GOLD
    title: Text[12] = "é世界"
    tags0: int = 0b10


class NewSeeker(Row, name="seeker", owner="seat", position=("x", "y", "z")):
    title: Text[20] = "upgraded"
    metal: NewMetal = NewMetal.GOLD
    coins: Fixed = 3 * ONE + ONE // 2
    y: Fixed = 0
    z: Fixed = column(predicted=True)
    x: Fixed = column(predicted=True)
    seat: int = 0
    tags0: int = 0b10


class Spark(Row):
    x: int = column(smooth=True)
    age: int = 0


class Flared(Event, audience=Audience.EVERYONE):
    spark: int
    is_lit: bool
    words: Text[8] = "fizz"


class Forge(Command):
    metal: Metal
    weight: Fixed = column(ONE, low=0, high=10 * ONE)
    name: Text[8] = "blade"


class Rest(Command):
    pass


class NewForge(Command, name="forge"):
    name: Text[8] = "blade"
    metal: NewMetal = NewMetal.TIN


def ignore_forge(commands: Batch[Forge]) -> None: ...
def ignore_rest(commands: Batch[Rest]) -> None: ...
def ignore_new_forge(commands: Batch[NewForge]) -> None: ...


def burn(world: World) -> None:
    """A spark is lit on every fifth tick. It moves 10 a tick, jumps once, and lasts 8 ticks."""
    for spark in list(world[Spark]):
        spark.age += 1
        spark.x += 10
        if spark.age == 6:
            spark.x += 1000
            world.mark_jump(spark)
        elif spark.age == 8:
            world.emit(Flared(spark=spark.id, is_lit=False))
            world.despawn(spark)
    if world.tick % 5 == 0:
        world.emit(Flared(spark=world.spawn(Spark()).id, is_lit=True))


def walk(view, seeker, keys):
    seeker.x += keys.move * ONE
    seeker.z -= keys.move * ONE


def run(view, seeker, keys):
    seeker.x += keys.move * 100 * ONE


def _version(version, seeker, predict, **parts):
    def set_up(world: World) -> None:
        for seat in range(world.setup.seats):
            world.spawn(seeker(seat=seat))

    return Game(
        name="relics",
        version=version,
        tick_hz=50,
        tables=[seeker, Spark],
        events=[Flared],
        options=[Option("goal", 5, high=9), Option("sky", "rain", choices=("sun", "rain"))],
        content={"tags": ["asleep", "state.armed"], "gems": {"ruby": {"id": 77, "cost": 1.5}}},
        setup=set_up,
        systems=[burn],
        predictors=[EntityPredictor(seeker, predict)],
        **parts,
    )


first = _version(
    1, Seeker, walk, input=Keys, commands=[Forge, Rest], handlers=[ignore_forge, ignore_rest]
)
second = _version(
    2, NewSeeker, run, input=NewKeys, commands=[NewForge], handlers=[ignore_new_forge]
)


def recording(game, ticks):
    """The MatchJoined frame, and for each tick its delta and its full state, all in hex."""
    world = World(game, Setup.filled(game, 2))
    replicated = ReplicatedWorld(world)
    feed = StateFeed(replicated, spectators_see_all=False)
    deltas, full_states = [], []

    def subscribe(sent):
        subscriber = Subscriber(SimpleNamespace(backlog=0, send=sent.append), "", 0, None)
        feed.subscribe(subscriber, None)
        return subscriber

    subscribe(deltas)
    for _ in range(ticks):
        newcomer = subscribe(full_states)
        feed.publish()
        feed.unsubscribe(newcomer)
        world.step()
        feed.record()
    schema = replicated.schema.to_message()
    schema.predictor = compiled_predictors(game).program
    joined = wire.MatchJoined(
        match_id="m",
        game=game.name,
        game_version=game.version,
        rules_id=game.rules_hash,
        tick_hz=game.tick_hz,
        schema=schema,
        setup=wire.MatchSetup(numbers={"ticks": 0, "goal": 5}, choices={"sky": "rain"}),
        content_json=game.content_json,
    )
    return {
        "joined": encode(joined).hex(),
        "deltas": [each.hex() for each in deltas],
        "full_states": [each.hex() for each in full_states],
    }
