"""Swarm, the network benchmark: everyone sees every npc move on every tick.

`benchmarks/peers/colyseus/server.mjs` defines the workload. Positions are whole units.
"""

from typing import Any

from tickwright.sim import (
    Audience,
    Batch,
    EntityPredictor,
    Game,
    Input,
    Option,
    Outcome,
    Presence,
    Rng,
    Row,
    SeatChanged,
    Table,
    Tick,
    View,
    World,
    column,
    fixed,
    held,
    kernel,
)

__all__ = ["Npc", "Player", "Stick", "game"]

EDGE = 4095
SPEED = 8
FULL_HP = 100
MAX_NPCS = 20_000
FULL_LENGTH_TICKS = 1800


class Stick(Input):
    """One player's controls: `dx` and `dy`, each from -1 to 1."""

    dx: int = held(-1, 1)
    dy: int = held(-1, 1)


class Player(Row, limit=8, owner="seat", position=("x", "y")):
    """The dot of the player in `seat`, at (`x`, `y`). Its `hp` is only there to be sent."""

    seat: int
    x: int = column(predicted=True)
    y: int = column(predicted=True)
    hp: int = FULL_HP


class Npc(Row, limit=MAX_NPCS, position=("x", "y")):
    """A dot at (`x`, `y`) that moves by (`vx`, `vy`) on every tick. One a tick loses some `hp`."""

    x: int = 0
    y: int = 0
    hp: int = FULL_HP
    vx: int = column(audience=Audience.NOBODY)
    vy: int = column(audience=Audience.NOBODY)


def turn(npc: Npc, rng: Rng) -> None:
    npc.vx = npc.vy = 0
    while npc.vx == 0 and npc.vy == 0:
        npc.vx, npc.vy = rng.between(-SPEED, SPEED), rng.between(-SPEED, SPEED)


@kernel
def scatter(npcs: Table[Npc], rng: Rng) -> None:
    for npc in npcs:
        npc.x, npc.y = rng.between(0, EDGE), rng.between(0, EDGE)
        turn(npc, rng)


def setup(world: World) -> None:
    world.spawn_many(Npc, world.option("npcs"))
    scatter(world[Npc], world.rng())


@kernel
def wander(npcs: Table[Npc], rng: Rng, tick: Tick) -> None:
    for place in range((tick - 1) % 10, len(npcs), 10):
        turn(npcs[place], rng)
    for npc in npcs:
        # An npc that would leave the field turns round first, so it moves on every tick.
        if not 0 <= npc.x + npc.vx <= EDGE:
            npc.vx = -npc.vx
        if not 0 <= npc.y + npc.vy <= EDGE:
            npc.vy = -npc.vy
        npc.x += npc.vx
        npc.y += npc.vy
    hurt = npcs[(tick - 1) % len(npcs)]
    hurt.hp = hurt.hp - 1 if hurt.hp > 1 else FULL_HP


def walk(player: Player, stick: Stick) -> None:
    player.x = fixed.clamp(player.x + SPEED * stick.dx, 0, EDGE)
    player.y = fixed.clamp(player.y + SPEED * stick.dy, 0, EDGE)


@kernel
def move_players(players: Table[Player], sticks: Table[Stick]) -> None:
    for player in players:
        walk(player, sticks[player.seat])


def end_in_time(world: World) -> None:
    if world.tick == FULL_LENGTH_TICKS and not world.option("ticks"):
        world.finish()


def seat_players(world: World, changes: Batch[SeatChanged], rng: Rng) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            world.spawn(Player(seat=change.seat, x=rng.between(0, EDGE), y=rng.between(0, EDGE)))
        elif change.presence == Presence.LEFT and (player := world.owned(Player, change.seat)):
            world.despawn(player)


def result(world: World) -> Outcome:
    """Whoever ends nearest the first npc wins."""
    quarry = world[Npc][0]
    return Outcome.by_score(
        {p.seat: 2 * EDGE - abs(p.x - quarry.x) - abs(p.y - quarry.y) for p in world[Player]}
    )


def bot(view: View, seat: int, rng: Rng) -> Stick:
    me = view.owned(Player, seat)
    quarry = view[Npc][0]
    if me is None:
        return Stick()
    return Stick(dx=fixed.clamp(quarry.x - me.x, -1, 1), dy=fixed.clamp(quarry.y - me.y, -1, 1))


class EveryNpcMoves:
    """Keeps the benchmark honest: a client must see every npc move on every tick.

    It begins after a second, since matches that start in a crowd may send their first ticks as one.
    """

    _FROM_TICK = 30

    def __init__(self) -> None:
        self._tick = -1
        self._places: Any = None

    def __call__(self, view: View) -> str:
        npcs = view["npc"]
        last_tick = self._tick
        last_places = self._places
        self._tick = view.tick
        self._places = places = npcs.column("x") << 32 | npcs.column("y")
        if last_tick < self._FROM_TICK or view.tick == last_tick:
            return ""
        is_whole = view.tick == last_tick + 1 and len(places) == view.option("npcs")
        if is_whole and (places != last_places).all():
            return ""
        return f"not every npc moved from tick {last_tick} to {view.tick}"


game = Game(
    name="swarm",
    version=1,
    input=Stick,
    tables=[Player, Npc],
    options=[Option("npcs", 56, low=1, high=MAX_NPCS, room_high=10_000)],
    modes=["statesync", "framesync"],
    late_join=True,
    setup=setup,
    systems=[wander, move_players, end_in_time],
    handlers=[seat_players],
    predictors=[EntityPredictor(Player, lambda view, player, stick: walk(player, stick))],
    result=result,
    counters=lambda world: {"npcs": len(world[Npc])},
    bot=bot,
    feed_check=EveryNpcMoves,
)
"""Swarm's rules."""
