"""A game of commands alone, whose world shows what applied and in which order."""

from enum import IntEnum

from tickwright.sim import (
    Audience,
    Batch,
    Command,
    Event,
    Game,
    Outcome,
    Presence,
    Row,
    SeatChanged,
    Text,
    World,
    column,
)


class Why(IntEnum):
    UNLUCKY = 1


class Suit(IntEnum):
    HEARTS = 1
    SPADES = 2


class Play(Command):
    """It is refused if its number ends in 3."""

    number: int = column(low=0, high=1_000_000)
    suit: Suit = Suit.HEARTS


class Taunt(Command):
    number: int = 0
    words: Text[12] = ""


class Win(Command):
    pass


class Granted(Event, external=True):
    seat: int
    coins: int = column(low=0, high=99)


class Applied(Event, audience=Audience.OWNER, owner="seat"):
    seat: int
    number: int


class Purse(Row, owner="seat"):
    seat: int
    coins: int = 0
    applied: int = 0
    last: int = 0
    disorders: int = 0
    """Numbers that were no higher than the one before."""
    words: Text[12] = ""
    has_won: bool = False


def seat_players(world: World, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            world.spawn(Purse(seat=change.seat))
        elif change.presence == Presence.LEFT:
            world.despawn(world.owned(Purse, change.seat))


def grant(world: World, grants: Batch[Granted]) -> None:
    for each in grants:
        world.owned(Purse, each.seat).coins += each.coins


def check_plays(plays: Batch[Play]) -> None:
    for play in plays:
        if play.number % 10 == 3:
            play.refuse(Why.UNLUCKY)


def play_cards(world: World, plays: Batch[Play]) -> None:
    for play in plays:
        world.emit(Applied(seat=play.seat, number=play.number))


def taunt(world: World, taunts: Batch[Taunt]) -> None:
    for each in taunts:
        world.owned(Purse, each.seat).words = each.words
        world.emit(Applied(seat=each.seat, number=each.number))


def count(world: World, events: Batch[Applied]) -> None:
    for event in events:
        purse = world.owned(Purse, event.seat)
        purse.disorders += event.number <= purse.last
        purse.last = event.number
        purse.applied += 1


def win(world: World, wins: Batch[Win]) -> None:
    for each in wins:
        world.owned(Purse, each.seat).has_won = True
        world.finish()


def bot(view, seat, rng):
    purse = view.owned(Purse, seat)
    if purse is None:
        return None
    if purse.applied >= 10:
        return Win()
    number = purse.last + 10
    return [Play(number=number), Play(number=number + 3), Taunt(number=number + 10, words="é")]


cards = Game(
    name="cards",
    version=1,
    tables=[Purse],
    events=[Granted, Applied],
    commands=[Play, Taunt, Win],
    handlers=[seat_players, grant, check_plays, play_cards, taunt, count, win],
    late_join=True,
    result=lambda world: Outcome(
        winners=[each.seat for each in world[Purse] if each.has_won],
        scores={each.seat: each.applied for each in world[Purse]},
    ),
    bot=bot,
)
