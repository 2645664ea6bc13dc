"""Text, enum and ranged columns, and events that enter or leave a match."""

from enum import IntEnum
from typing import Annotated

import numpy as np
import pytest

from tickwright.sim import (
    Audience,
    Batch,
    Difference,
    Event,
    Frame,
    Game,
    Input,
    Row,
    RulesError,
    Setup,
    Table,
    Text,
    World,
    column,
    held,
    kernel,
    lazy_kernel,
)
from tickwright.sim.checks import DeterminismError, step_checked
from tickwright.sim.row_access import cells_of


class Suit(IntEnum):
    CLUBS = 1
    HEARTS = 2
    SPADES = 7


class Keys(Input):
    pass


class Card(Row):
    suit: Suit = column(key=True)
    title: Text[14] = "untitled"
    note: Annotated[str, Text[3]] = column("é")
    power: int = 5


class Said(Event, timed=True):
    words: Text[20]
    suit: Suit = Suit.SPADES


def game_of(**given):
    return Game(**{"name": "g", "version": 1, "input": Keys, "tables": [Card]} | given)


def world_of(**given):
    game = game_of(**given)
    return World(game, Setup.filled(game, 1))


def declare(hint, value=0, base=Row, **keywords):
    return type("Bad", (base,), {"__annotations__": {"it": hint}, "it": value}, **keywords)


def test_defaults():
    assert Card()._asdict() == {"suit": Suit.CLUBS, "title": "untitled", "note": "é", "power": 5}
    assert repr(Said(words="it's")) == 'Said(id=0, words="it\'s", suit=Suit.SPADES)'


@pytest.mark.parametrize("text", ["", "a", "sixsix", "x" * 14, "é世界🎮é", "\ufeff<b>\n", "\ufffd"])
def test_text_reads_as_written_and_leaves_its_neighbours(text):
    world = world_of()
    card = world.spawn(Card(title="y" * 14))
    card.title = text
    assert (card.title, card.note, card.power) == (text, "é", 5)
    assert cells_of(card)[1:] == cells_of(Card(title=text))[1:]
    twin = world_of()
    twin.restore(twin.parse_snapshot(world.snapshot().to_bytes(), 0))
    assert twin[Card][0].title == text


@pytest.mark.parametrize(
    ("name", "value", "error", "why"),
    [
        ("title", "x" * 15, ValueError, "holds 14 bytes of UTF-8, not 15"),
        ("note", "éé", ValueError, "holds 3 bytes of UTF-8, not 4"),
        ("title", "a\0b", ValueError, "cannot hold a NUL"),
        ("title", "\ud800", ValueError, "cannot hold a lone surrogate"),
        ("title", b"bytes", TypeError, "holds text"),
        ("title", 0, TypeError, "holds text"),
        ("suit", 3, ValueError, "holds a Suit, not 3"),
        ("suit", 1.0, TypeError, "holds integers"),
        ("power", "5", TypeError, "holds integers"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_and_changes_nothing(name, value, error, why):
    world = world_of()
    card, before = world.spawn(Card()), world.hash()
    attempts = [
        lambda: Card(**{name: value}),
        lambda: setattr(card, name, value),
        lambda: world.spawn_many(Card, 2, **{name: [getattr(card, name), value]}),
    ]
    for attempt in attempts[: 2 if name == "power" else 3]:
        with pytest.raises(error, match=f"card.{name} {why}"):
            attempt()
    assert world.hash() == before


def test_bulk_spawning_takes_one_value_or_one_for_each_row():
    world = world_of()
    world.spawn_many(Card, 2, title=["first", "second of two"], note="ab", suit=np.array([7, 2]))
    assert [(each.title, each.note, each.suit) for each in world[Card]] == [
        ("first", "ab", Suit.SPADES),
        ("second of two", "ab", Suit.HEARTS),
    ]
    with pytest.raises(ValueError, match=r"card\.title needs one value or 3"):
        world.spawn_many(Card, 3, title=["a", "b"])


def test_an_enum_is_a_key_and_an_array_but_text_is_neither():
    world = world_of()
    cards = world[Card]
    card = world.spawn(Card())
    assert cards.where("suit", Suit.CLUBS) == [card]
    card.suit = 2
    assert card.suit is Suit.HEARTS
    assert cards.where("suit", Suit.HEARTS) == [card]
    cards.column("suit")[0] = 99
    assert type(card.suit) is int
    with pytest.raises(RulesError, match=r"card\.title is text"):
        cards.column("title")
    with pytest.raises(RulesError, match="it has suit, title, note, power"):
        Card(**{"title.1": 5})


def test_cells_that_are_not_utf8_read_as_replacement_characters():
    world = world_of()
    card = world.spawn(Card())
    world[Card].matrix()[0, 2:5] = [0x41FF42, -1, -1]
    assert card.title == "B\ufffdA"
    assert "card.title must be at most 14 bytes" in Card.__table__.fault_in(cells_of(card))


def test_a_kernel_has_the_columns_around_text_and_is_told_why_not_the_text():
    @kernel
    def promote(cards: Table[Card]) -> None:
        for card in cards:
            if card.suit == Suit.CLUBS:
                card.power += 1

    world = world_of(systems=[promote])
    world.spawn_many(Card, 2, suit=[2, 1])
    step_checked(world, Frame(), rollback=True, overflow=True)
    assert [(each.title, each.power) for each in world[Card]] == [("untitled", 5), ("untitled", 6)]

    @lazy_kernel  # Or a later `load_kernels` would try it again.
    def erase(cards: Table[Card]) -> None:
        cards[0].title = 0

    with pytest.raises(RulesError, match=r"cannot use text, such as card\.title"):
        erase(world[Card])


def test_a_timer_keeps_text():
    heard = []

    def listen(said: Batch[Said]) -> None:
        heard.extend(each._asdict() for each in said)

    world = world_of(events=[Said], handlers=[listen])
    world.after(1, Said(words="later than you think", suit=Suit.HEARTS))
    world.step()
    assert heard == [{"words": "later than you think", "suit": Suit.HEARTS}]


def test_a_diff_names_each_field_once_with_its_values():
    ours, theirs = world_of(), world_of()
    ours.spawn(Card(title="ace of spades"))
    theirs.spawn(Card(title="two of hearts", suit=Suit.HEARTS))
    assert [str(each) for each in ours.snapshot().diff(theirs.snapshot())] == [
        "card 1 suit: Suit.CLUBS != Suit.HEARTS",
        "card 1 title: 'ace of spades' != 'two of hearts'",
    ]
    theirs.restore(ours.snapshot())
    ours[Card][0].title = theirs[Card][0].title = "a"
    theirs[Card].matrix()[0, 3] = 9
    assert list(ours.snapshot().diff(theirs.snapshot())) == [Difference("card", 1, "title.1", 0, 9)]


def test_the_rollback_check_shows_the_text_that_differs():
    outside = iter(["first", "second"])

    def rename(world: World) -> None:
        world.spawn(Card(title=next(outside)))

    with pytest.raises(DeterminismError, match="title: 'first' != 'second'"):
        step_checked(world_of(systems=[rename]), Frame(), rollback=True, overflow=False)


def test_the_rules_hash_covers_new_declarations_but_not_booleans():
    def hash_of(*column, **keywords):
        return game_of(events=[declare(*column, base=Event, **keywords)]).rules_hash

    assert hash_of(bool) == hash_of(int)
    different = [
        hash_of(int),
        hash_of(int, external=True),
        hash_of(int, column(low=0), external=True),
        hash_of(int, audience=Audience.BACKEND),
        hash_of(Text[5]),
        hash_of(Text[6]),
        hash_of(Text[6], "a"),
        hash_of(IntEnum("E", {"A": 0})),
        hash_of(IntEnum("E", {"A": 0, "B": 1})),
    ]
    assert len(set(different)) == len(different)


@pytest.mark.parametrize(
    ("attempt", "why"),
    [
        (lambda: declare(str), "an IntEnum or Text"),
        (lambda: declare(Text), "an IntEnum or Text"),
        (lambda: Text[0], "1 to 1024 bytes"),
        (lambda: Text[1025], "1 to 1024 bytes"),
        (lambda: declare(Text[2], "abc"), "the default does not fit"),
        (lambda: declare(Text[2], 3), "is not text"),
        (lambda: declare(int, column("3")), "is not an integer"),
        (lambda: declare(Text[2], column(key=True)), "text cannot have key"),
        (lambda: declare(Text[2], column(precision=4)), "text cannot have key"),
        (lambda: declare(Text[2], held(0, 1), Input), "cannot be an input"),
        (lambda: game_of(input=declare(Text[2], "", Input)), "cannot be an input"),
        (lambda: declare(Text[2], owner="it"), "a number as its owner"),
        (lambda: declare(Text[20], "", declare(Text[2])), "cannot change the size"),
        (lambda: declare(Suit, 3), "the default 3 is not a Suit"),
        (lambda: declare(Suit, column(smooth=True)), "an enum cannot have smooth"),
        (lambda: declare(IntEnum("Huge", {"A": 1 << 31})), "fits in 32 bits"),
        (lambda: game_of(input=declare(Suit, held(0, 2), Input)), "each value is a Suit"),
        (lambda: game_of(events=[declare(IntEnum("Suit", "A"), base=Event)]), "two enums called"),
        (lambda: column(low=2, high=1), "low <= high"),
        (lambda: column(high=1.5), "must be integers"),
        (lambda: game_of(tables=[declare(int, column(low=0))]), "low and high are for"),
        (lambda: game_of(input=declare(int, column(low=1, high=2), Input)), "must include 0"),
        (lambda: declare(int, external=True), "only an Event can be external"),
        (lambda: declare(int, audience=Audience.BACKEND), "only an Event can have"),
        (lambda: column(audience=Audience.BACKEND), "for a whole event"),
    ],
)
def test_a_declaration_that_cannot_work_says_why(attempt, why):
    with pytest.raises(RulesError, match=why):
        attempt()
