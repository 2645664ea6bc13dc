"""The cards, and what makes a deck. The rules, the server and the page all take them from here."""

from enum import IntEnum
from typing import NamedTuple

DECK_SIZE = 12
MAX_COPIES = 3


class Kind(IntEnum):
    """The kinds of card."""

    CRAB = 1
    HERRING = 2
    CORAL = 3
    EEL = 4
    GULL = 5
    WHALE = 6
    TURTLE = 7
    PUFFER = 8
    SHARK = 9


class Face(NamedTuple):
    """What is printed on a card. `rules.py` has what the text means."""

    power: int
    text: str
    price: int = 0
    """In coins. Everyone owns the cards that have no price."""


FACES = {
    Kind.CRAB: Face(4, "No tricks."),
    Kind.HERRING: Face(3, "Gives 2 to your other herrings on any shore."),
    Kind.CORAL: Face(2, "Gains 2 when a wave breaks elsewhere."),
    Kind.EEL: Face(2, "Takes 3 from the strongest rival here."),
    Kind.GULL: Face(3, "Drops one more pearl here."),
    Kind.WHALE: Face(6, "Cannot go where the wave breaks next."),
    Kind.TURTLE: Face(3, "Stays for a second wave.", price=20),
    Kind.PUFFER: Face(2, "Gains 2 for each rival here.", price=40),
    Kind.SHARK: Face(1, "Eats the weakest rival here.", price=60),
}

KINDS = {kind.name.lower(): kind for kind in Kind}
"""By the names that saved decks use, so that they outlast a change of numbers."""

FREE_CARDS = [name for name, kind in KINDS.items() if not FACES[kind].price]
FIRST_DECK = FREE_CARDS * 2

CATALOGUE = {
    "deck_size": DECK_SIZE,
    "max_copies": MAX_COPIES,
    "first_deck": FIRST_DECK,
    "cards": [
        {"name": name, "kind": int(kind), **FACES[kind]._asdict()} for name, kind in KINDS.items()
    ],
}
"""The same as JSON, for the page."""


def fault_in_deck(deck: object, owned: list[str]) -> str:
    """Say what is wrong with a deck, which may be any JSON, or return "" if it is legal."""
    if not isinstance(deck, list) or len(deck) != DECK_SIZE:
        return f"a deck is a list of {DECK_SIZE} cards"
    for name in deck:
        if not isinstance(name, str) or name not in KINDS:
            return "a deck holds only the names of cards"
        if name not in owned:
            return f"you do not own the {name}"
        if deck.count(name) > MAX_COPIES:
            return f"a deck holds at most {MAX_COPIES} of the {name}"
    return ""
