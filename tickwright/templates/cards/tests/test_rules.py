"""The rules alone, stepped with typed commands."""

import pytest
from tickwright.sim import Setup, World
from tickwright.testing import simulate

from my_game import game, rules
from my_game.cards import DECK_SIZE, Kind
from my_game.tables import (
    Concede,
    Creature,
    Dealt,
    Duel,
    HandCard,
    Pass,
    Play,
    Player,
    Shore,
    Taunt,
    Why,
)


def duel_of(first_kind, second_kind):
    """A duel in which each deck is all of one kind, and seat 0 moves first."""
    world = World(game, Setup.filled(game, 2))
    world[Duel][0].leader = 0
    decks = [Dealt(seat=0, kind=first_kind), Dealt(seat=1, kind=second_kind)] * DECK_SIZE
    world.step(events=decks)
    return world


def send(world, command):
    """Returns the reason for refusing it, or None."""
    world.step(commands=[command])
    return world.refusals[0]


def play(world, seat, shore):
    return send(world, Play(seat=seat, card=world.owned(HandCard, seat).id, shore=shore))


def play_wave(world, *shores):
    """Take a turn for each shore, passing for None, and let the wave break."""
    for shore in shores:
        seat = world[Duel][0].turn
        refusal = send(world, Pass(seat=seat)) if shore is None else play(world, seat, shore)
        assert refusal is None
    world.wait(rules.WAVE_TICKS)


def test_the_stronger_side_takes_the_pearls_and_moves_first():
    world = duel_of(Kind.CORAL, Kind.CRAB)
    pearls = world[Shore][0].pearls
    play_wave(world, 0, 0, 1, None)
    assert [player.pearls for player in world[Player]] == [0, pearls]
    assert [(each.shore, each.power) for each in world[Creature]] == [(1, 4)]
    assert world[Duel][0].turn == 1


def test_a_tie_leaves_the_pearls():
    world = duel_of(Kind.CRAB, Kind.CRAB)
    pearls = world[Shore][0].pearls
    play_wave(world, 0, 0, None, None)
    assert [player.pearls for player in world[Player]] == [0, 0]
    assert world[Shore][0].pearls > pearls


@pytest.mark.parametrize(
    ("kind", "strengths"),
    [
        (Kind.HERRING, [8, 8]),
        (Kind.EEL, [2, 4]),
        (Kind.PUFFER, [8, 10]),
        (Kind.SHARK, [0, 2]),
    ],
)
def test_two_of_a_kind_against_two_crabs(kind, strengths):
    world = duel_of(Kind.CRAB, kind)
    play_wave(world, 1, 1, 1, 1)
    assert [rules.strength(world, 1, seat) for seat in (0, 1)] == strengths


def test_a_gull_adds_a_pearl_and_a_turtle_outlasts_a_wave():
    world = duel_of(Kind.GULL, Kind.TURTLE)
    pearls = world[Shore][0].pearls
    play_wave(world, 0, 0, None, 0)
    assert world[Player][1].pearls == pearls + 1
    assert [each.kind for each in world[Creature]] == [Kind.TURTLE] * 2


def test_each_refusal_has_its_reason():
    world = duel_of(Kind.WHALE, Kind.CRAB)
    assert play(world, 1, 0) is Why.NOT_YOUR_TURN
    assert send(world, Play(seat=0, card=world.owned(HandCard, 1).id, shore=1)) is Why.NOT_IN_HAND
    assert play(world, 0, 0) is Why.TOO_SHALLOW
    assert send(world, Taunt(seat=1, words="Ha")) is None
    assert send(world, Taunt(seat=1, words="Ha")) is Why.TOO_SOON
    play_wave(world, 2, 0, 2, None)
    assert [play(world, seat, 2) for seat in (1, 0, 1, 0)] == [None, None, None, Why.SHORE_FULL]


def test_a_late_turn_is_skipped_and_a_second_loses():
    world = duel_of(Kind.CRAB, Kind.CRAB)
    turn_ticks = world.option("turn_seconds") * rules.TICK_HZ
    world.wait(turn_ticks)
    assert play(world, 1, 0) is None
    world.wait(turn_ticks)
    assert world.over
    assert world.outcome().winners == [1]


@pytest.mark.parametrize(("waves", "grants"), [(2, {}), (3, {1: {"coins": rules.PRIZE}})])
def test_an_early_concession_pays_nothing(waves, grants):
    world = duel_of(Kind.CRAB, Kind.CRAB)
    for _ in range(waves):
        play_wave(world, None, None, None, None)
    send(world, Concede(seat=0))
    assert (world.outcome().winners, world.outcome().grants) == ([1], grants)


def test_bots_play_to_the_end():
    world, _ = simulate(game, Setup.filled(game, 2, seed=1))
    assert world.over
    assert not any(player.gave_up for player in world[Player])
