"""Carrying a state over to other rules."""

from dataclasses import replace
from enum import IntEnum

import pytest

from tests.support.patched import v1, v2
from tickwright.sim import ONE, Event, Fixed, Game, Row, RulesError, Setup, Text, World
from tickwright.sim.errors import UpgradeError
from tickwright.sim.rows import _Slotted
from tickwright.testing import upgraded

Before = IntEnum("Before", {"A": 0, "B": 1, "C": 2})
After = IntEnum("After", {"C": 0, "A": 7})


def game_with(annotation, base=Row, limit=10, **more):
    kind = _Slotted("Thing", (base,), {"__annotations__": {"it": annotation}}, limit=limit)
    kinds = {"events" if base is Event else "tables": [kind]}
    return Game(name="things", version=1, upgrades_from=[1], **kinds, **more), kind


def world_with(annotation, *values):
    game, kind = game_with(annotation)
    world = World(game, Setup.filled(game, 1))
    for value in values:
        world.spawn(kind(it=value))
    return world


def test_everything_is_matched_by_name():
    old = World(v1.game, Setup.filled(v1.game, 2, seed=5, options={"laps": 8, "ticks": 99}))
    for _ in range(7):
        old.step({1: v1.Keys(step=-1, wave=1)})
    old.emit(v1.Gift(points=4))

    world = upgraded(old, v2.game)

    kept = {"motto": "onward", "hat": v2.Hat.CROWN, "score": 0, "y": ONE, "x": -7, "seat": 1}
    assert world[v2.Runner][1]._asdict() == {"shield": 3, **kept}
    assert [each.id for each in world[v2.Runner]] == [each.id for each in old[v1.Runner]]
    assert [each.y for each in world[v2.Runner].where("seat", 1)] == [ONE]
    assert [(each.id, each.mana) for each in world[v2.Flag]] == [(old.new_id(), 14)]
    assert (world.tick, world.options) == (7, {"ticks": 99, "wind": 4})
    assert world.rng("luck").below(1 << 30) == old.rng("luck").below(1 << 30)
    fresh = World(v2.game, Setup.filled(v2.game, 2, seed=5))
    assert world.rng("weather").below(1 << 30) == fresh.rng("weather").below(1 << 30)
    for _ in range(3):
        world.step()
    assert (world[v2.Runner][1].x, world[v2.Runner][0].score) == (-13, 4)
    assert [each._asdict() for each in world.announced] == [{"loud": 9, "points": 1}]


@pytest.mark.parametrize(
    ("before", "value", "after", "expected"),
    [
        (int, -3, Fixed, -3 * ONE),
        (Fixed, -3 * ONE, int, -3),
        (Before, Before.A, After, After.A),
        (Before, Before.B, int, 1),
        (int, 7, After, After.A),
        (Text[20], "héllo", Text[6], "héllo"),
    ],
)
def test_a_column_of_another_type_keeps_its_value(before, value, after, expected):
    assert upgraded(world_with(before, value), game_with(after)[0])["thing"][0].it == expected


@pytest.mark.parametrize(
    ("before", "value", "after", "mended", "words"),
    [
        (int, 1 << 50, Fixed, ONE, "Fixed, which cannot hold 1125899906842624"),
        (Fixed, ONE // 2, int, 1, "int, which cannot hold 32768"),
        (Before, Before.B, After, After.A, "After, which cannot hold Before.B"),
        (int, 3, After, After.C, "After, which cannot hold 3"),
        (Text[20], "much too long", Text[8], "short", r"Text\[8\], which cannot hold 'much too"),
        (int, 3, Text[8], "three", r"Text\[8\], which cannot hold 3"),
        (Text[8], "three", int, 3, "int, which cannot hold 'three'"),
    ],
)
def test_a_value_that_no_longer_fits_must_be_set_by_upgrade(before, value, after, mended, words):
    def mend(world, old):
        assert old["thing"][0].it == value
        yield
        world["thing"][0].it = mended

    old = world_with(before, value)
    for upgrade in (None, lambda world, old: None):
        with pytest.raises(UpgradeError, match=f"thing.it is now {words}.* in row 1"):
            upgraded(old, game_with(after, upgrade=upgrade)[0])
    assert upgraded(old, game_with(after, upgrade=mend)[0])["thing"][0].it == mended


def test_rows_over_a_lower_limit_are_refused_and_a_table_that_becomes_an_event_starts_empty():
    with pytest.raises(UpgradeError, match="thing has 2 rows, and its new limit is 1"):
        upgraded(world_with(int, 1, 2), game_with(int, limit=1)[0])
    assert not len(upgraded(world_with(int, 1), game_with(int, Event)[0])["thing"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"upgrades_from": [], "upgrade": None}, "does not have 1 in upgrades_from"),
        ({"tick_hz": 60}, "tick_hz cannot change"),
        ({"teams": 2}, "teams cannot change"),
        ({"max_players": 1}, "2 seats"),
        ({"picks": ["tall", "quick"]}, "picks must begin with quick"),
        ({"options": [replace(v1.game.options[0], high=4)]}, "laps must be an integer from 0 to 4"),
    ],
)
def test_rules_that_the_room_could_not_have_are_refused(change, words):
    game = replace(v1.game, picks=["quick"])
    old = World(game, Setup.filled(game, 2, options={"laps": 8}))
    with pytest.raises(UpgradeError, match=words):
        upgraded(old, replace(v2.game, **{"picks": ["quick", "tall"], **change}))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"earlier": [replace(v1.game, name="other")]}, "its own builds, not the game other"),
        ({"earlier": [1]}, "its own builds, not 1"),
        ({"upgrades_from": 1}, "upgrades_from"),
        ({"upgrades_from": ["1"]}, "lists versions"),
        ({"upgrades_from": []}, "would never run"),
        ({"upgrade": 3}, "must be a function"),
    ],
)
def test_a_bad_declaration_is_named(change, words):
    with pytest.raises(RulesError, match=words):
        replace(v2.game, **change)


def test_the_toolkits_content_may_change_only_in_its_numbers():
    from tickwright.games import starter

    game = replace(starter.game, upgrades_from=[1])
    old = World(game, Setup.filled(game, 2))
    faster = game.with_content(game.content_json.replace("220", "330"))
    assert faster.rules_hash != game.rules_hash
    assert len(upgraded(old, faster)["wizard"]) == 2
    with pytest.raises(UpgradeError, match="only numbers may change"):
        upgraded(old, game.with_content(game.content_json.replace("fireball", "iceball")))
