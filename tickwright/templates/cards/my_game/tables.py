"""The state of a duel, who may see each part, and what goes in and out."""

from enum import IntEnum

from tickwright.sim import Audience, Command, Event, Row, Text, column

from .cards import Kind

SHORES = 3
NOBODY = -1
"""In place of a seat."""


class Duel(Row):
    """The one row that says whose turn it is."""

    turn: int = NOBODY
    """Nobody's while a wave breaks."""
    leader: int = 0
    """The seat that moves first before this wave."""
    turns_taken: int = 0
    waves_broken: int = 0
    deadline: int = 0
    """The tick on which the turn runs out."""
    timer: int = column(audience=Audience.NOBODY)


class Player(Row):
    """What everyone may know of one seat. It is `world[Player][seat]`."""

    seat: int
    pearls: int = 0
    cards_held: int = 0
    missed_turns: int = 0
    gave_up: bool = False
    next_taunt: int = column(audience=Audience.NOBODY)


class Shore(Row):
    """One of the three places where creatures are played, with the pearls to be won there."""

    index: int
    pearls: int


class DeckCard(Row, audience=Audience.NOBODY):
    """Not even its owner is sent a card that has yet to be drawn."""

    seat: int
    kind: Kind


class HandCard(Row, audience=Audience.OWNER, owner="seat"):
    """A card in a player's hand, which only that player is sent."""

    seat: int
    kind: Kind


class Creature(Row):
    """A card that has been played."""

    seat: int
    kind: Kind
    shore: int
    power: int
    waves_left: int = 1


class Dealt(Event, external=True):
    """One card of a player's saved deck. Only `server.py` can raise it."""

    seat: int = column(low=0, high=1)
    kind: Kind


class Play(Command):
    """Put a card from your hand on a shore."""

    card: int
    """The id of a `HandCard`."""
    shore: int = column(low=0, high=SHORES - 1)


class Pass(Command):
    """End your turn without playing a card."""


class Taunt(Command):
    """Say something to your rival."""

    words: Text[60]


class Concede(Command):
    """Give up the duel."""


class Why(IntEnum):
    """Why a command was refused. `web/table.js` has a sentence for each."""

    NOT_YOUR_TURN = 1
    NOT_IN_HAND = 2
    SHORE_FULL = 3
    TOO_SHALLOW = 4
    TOO_SOON = 5


class TurnRanOut(Event, timed=True):
    """The timer that ends a turn which has taken too long."""


class WaveArrived(Event, timed=True):
    """The timer that breaks the wave, after the last turn before it."""


class WaveBroke(Event, audience=Audience.EVERYONE):
    """Tells both players who won a wave's pearls. The winner is `NOBODY` for a tie."""

    winner: int
    pearls: int


class Taunted(Event, audience=Audience.EVERYONE):
    """Tells both players what one of them said."""

    seat: int
    words: Text[60]
