"""An event-driven game of turns, whose world shows every step and everything that applied."""

from dataclasses import replace
from enum import IntEnum

from tickwright.sim import (
    Audience,
    Batch,
    Command,
    Event,
    Game,
    Input,
    Option,
    Outcome,
    Presence,
    Row,
    SeatChanged,
    World,
    column,
    held,
    once,
)

HZ = 30


class Why(IntEnum):
    NOT_YOUR_TURN = 1


class Hand(Input):
    hover: int = held(0, 9)
    knock: int = once(0, 1)


class Move(Command):
    points: int = column(low=0, high=9)


class Gift(Event, external=True):
    seat: int
    coins: int


class TimeUp(Event, timed=True):
    pass


class Moved(Event, audience=Audience.BACKEND):
    seat: int
    points: int


class Board(Row):
    turn: int = 0
    deadline: int = 0
    timer: int = 0
    steps: int = 0
    timeouts: int = 0
    last_timeout: int = 0


class Player(Row, owner="seat"):
    seat: int
    points: int = 0
    coins: int = 0
    hover: int = 0
    knocks: int = 0


def begin_turn(world, seat):
    board, ticks = world[Board][0], world.option("turn_s") * HZ
    world.cancel(board.timer)
    board.turn = seat % world.setup.seats
    if ticks:
        board.deadline = world.tick + ticks
        board.timer = world.after(ticks, TimeUp())


def setup(world):
    world.spawn(Board())
    begin_turn(world, 0)


def seat_players(world: World, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            world.spawn(Player(seat=change.seat))
        elif change.presence == Presence.LEFT:
            world.despawn(world.owned(Player, change.seat))
            world.finish()


def move(world: World, moves: Batch[Move]) -> None:
    for each in moves:
        if each.seat != world[Board][0].turn:
            each.refuse(Why.NOT_YOUR_TURN)
            continue
        player = world.owned(Player, each.seat)
        player.points += each.points
        world.emit(Moved(seat=each.seat, points=each.points))
        if player.points >= world.option("goal"):
            world.finish()
        begin_turn(world, each.seat + 1)


def give(world: World, gifts: Batch[Gift]) -> None:
    for each in gifts:
        world.owned(Player, each.seat).coins += each.coins


def time_out(world: World, _: Batch[TimeUp]) -> None:
    board = world[Board][0]
    board.timeouts += 1
    board.last_timeout = world.tick
    begin_turn(world, board.turn + 1)


def read_hands(world: World) -> None:
    world[Board][0].steps += 1
    for player in world[Player]:
        hand = world[Hand][player.seat]
        player.hover = hand.hover
        player.knocks += hand.knock


def result(world):
    scores = {each.seat: each.points for each in world[Player]}
    winners = Outcome.by_score(scores).winners
    return Outcome(winners, scores, grants={seat: {"gold": 5} for seat in winners})


def bot(view, seat, rng):
    return Move(points=1 + rng.below(9)) if view[Board][0].turn == seat else None


duel = Game(
    name="duel",
    version=1,
    event_driven=True,
    whose_turn=lambda world: [world[Board][0].turn],
    min_players=2,
    max_players=2,
    input=Hand,
    options=[Option("turn_s", 0, high=100 * 86_400), Option("goal", 20, high=1_000_000)],
    tables=[Board, Player],
    events=[Gift, TimeUp, Moved],
    commands=[Move],
    setup=setup,
    handlers=[seat_players, move, give, time_out],
    systems=[read_hands],
    result=result,
    bot=bot,
    bot_interval=HZ,
)
ticking_duel = replace(duel, name="ticking", event_driven=False, whose_turn=None)
