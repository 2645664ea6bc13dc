"""Buffs and continuous effects."""

import pytest

from tests.combat.scenes import buff, duel, hit
from tickwright.combat import Buff
from tickwright.sim import ONE


@pytest.mark.parametrize(
    ("fields", "stacks", "seconds_left", "same_row"),
    [
        ('reapply = "ignore"', 1, 3, True),
        ('reapply = "replace"', 1, 2, False),
        ('reapply = "stack"\nmax_stacks = 2', 2, 2, True),
        ('timing = "reset"', 1, 2, True),
        ('timing = "keep"', 1, 3, True),
        ('timing = "extend"', 1, 7, True),
        ('timing = "longer"', 1, 3, True),
    ],
)
def test_reapplying(fields, stacks, seconds_left, same_row):
    play, unit, _ = duel(f"[buffs.b]\nduration = 4\n{fields}")
    buff(play, unit, "b")
    first = play.world[Buff][0].id
    play.step(29)
    buff(play, unit, "b", "b", seconds=2 * ONE)
    (now,) = play.combat.buffs.on(unit)
    assert (now.stacks, (now.ends - play.world.tick) / 30) == (stacks, seconds_left)
    assert (now.id == first) == same_row


def test_the_first_periodic_tick_comes_after_one_interval_and_the_last_at_the_end():
    play, unit, _ = duel("[buffs.b]\nduration = 3\nevery = 1\non_tick = { damage = 10 }")
    buff(play, unit, "b")
    play.step(29)
    assert play.read(unit) == 1000
    play.step()
    assert play.read(unit) == 990
    play.advance(3)
    assert (play.read(unit), play.buffs(unit)) == (970, {})


SLOW = """
tags = ["debuff.slow"]
[buffs.slow]
tags = ["debuff.slow"]
duration = 1
modifiers = [{ stat = "speed", percent = "-strength", group = "slow" }]
"""


def test_a_weaker_slow_never_replaces_a_stronger():
    play, unit, _ = duel(SLOW)
    buff(play, unit, "slow", strength=50 * ONE)
    buff(play, unit, "slow", strength=20 * ONE)
    assert play.read(unit, "speed") == 150
    assert play.decisions() == ["blocked slow: a stronger one is there already"]
    buff(play, unit, "slow", strength=60 * ONE)
    assert play.read(unit, "speed") == 120


def test_separate_slows_leave_the_weaker_when_the_stronger_ends():
    play, unit, _ = duel(SLOW + 'reapply = "separate"')
    buff(play, unit, "slow", strength=50 * ONE)
    buff(play, unit, "slow", strength=20 * ONE, seconds=3 * ONE)
    assert play.read(unit, "speed") == 150
    play.advance(1)
    assert play.read(unit, "speed") == 240


def test_immunity_blocks_renewal_and_dispel_removes():
    play, unit, _ = duel(SLOW + '[buffs.ward]\nimmune_to = ["debuff"]')
    buff(play, unit, "slow", "ward", "slow")
    assert play.decisions() == ["blocked slow: ward is immune to debuff"]
    play.combat.buffs.dispel(unit, ["debuff"])
    play.step()
    assert (play.buffs(unit), play.read(unit, "speed")) == ({"ward": 1}, 300)


def test_toggles_permanence_and_what_survives_death():
    play, _, _ = duel(
        "[buffs]\na = {}\nb = { survives_death = true }\n[units.hero]\nremains = true"
    )
    hero = play.spawn("hero")
    for expected in ({"a": 1}, {}, {"a": 1}):
        play.combat.buffs.toggle(hero, "a")
        play.step(3)
        assert play.buffs(hero) == expected
    buff(play, hero, "b")
    hit(play, None, hero, 500)
    assert play.buffs(hero) == {"b": 1} and play.combat.tags.has(hero, "state.dead")
    play.combat.units.revive(hero)
    assert play.read(hero) == 100 and not hero.rooted


def test_an_aura_covers_allies_in_range_without_a_gap_and_lapses_outside():
    play, holder, enemy = duel("""
        [buffs.banner]
        aura = { buff = "brave", within = 150, others = true }
        [buffs.brave]
        modifiers = [{ stat = "armour", add = 5 }]
    """)
    friend = play.spawn("dummy", (0, 100))
    buff(play, holder, "banner")
    for _ in range(40):
        assert [play.read(each, "armour") for each in (holder, friend, enemy)] == [0, 5, 0]
        play.step()
    friend.y = 500 * ONE
    play.advance(0.6)
    assert play.buffs(friend) == {}


CONTINUOUS = """
tags = ["wet", "night", "hidden", "revealed"]
[buffs]
night = { grants = ["night"] }
wet = { grants = ["wet"] }
flare = { grants = ["revealed"] }
calm = { ongoing = { all = ["hidden"] }, modifiers = [{ stat = "armour", add = 3 }] }
[buffs.cloak]
requires = { all = ["night"] }
grants = ["hidden"]
ongoing = { none = ["wet"] }
ends_on = { any = ["revealed"] }
on_remove = { damage = 1 }
"""


def test_a_continuous_effect_starts_pauses_resumes_and_ends_and_says_why():
    play, unit, _ = duel(CONTINUOUS)
    buff(play, unit, "cloak", "calm", "night", "cloak")
    assert play.read(unit, "armour") == 3
    buff(play, unit, "wet")
    assert play.read(unit, "armour") == 0
    play.combat.buffs.remove(unit, "wet")
    buff(play, unit, "flare")
    assert play.read(unit) == 999
    assert play.decisions(unit) == [
        "blocked cloak: its unit lacks night",
        "paused calm: its unit lacks hidden",
        "resumed calm: its unit has hidden",
        "paused calm: its unit lacks hidden",
        "paused cloak: its unit has wet",
        "resumed calm: its unit has hidden",
        "resumed cloak: its unit lacks wet",
        "ended wet: it was removed",
        "paused calm: its unit lacks hidden",
        "ended cloak: its unit has revealed",
    ]


def test_an_effect_that_pauses_itself_comes_to_rest():
    play, unit, _ = duel('tags = ["on"]\n[buffs.b]\ngrants = ["on"]\nongoing = { none = ["on"] }')
    buff(play, unit, "b")
    assert play.buffs(unit) == {}
    assert play.combat.loops.stopped == ["buff b keeps pausing and resuming"]


@pytest.mark.parametrize(
    "fields",
    [
        'ends_on = { none = ["state"] }, on_remove = { add_buff = "b" }',
        'reapply = "separate", aura = { within = 50, buff = "b" }',
    ],
)
def test_buffs_that_bring_themselves_back_are_stopped(fields):
    play, unit, _ = duel(f"buffs.b = {{ {fields} }}")
    buff(play, unit, "b")
    assert "a loop was stopped" in play.combat.loops.stopped[0]


def test_a_renewal_is_the_same_in_the_kernel_and_in_python():
    play, unit, _ = duel("buffs.b.duration = 1")
    buff(play, unit, "b")
    unit.speed = ONE
    buff(play, unit, "b")
    buff(play, unit, "b", stacks=0)
    assert (unit.speed, play.world[Buff][0].ends) == (ONE, 32)


def test_a_duration_that_comes_to_zero_is_not_for_ever():
    play, unit, _ = duel('buffs.b.duration = "1 - strength"')
    buff(play, unit, "b")
    play.step()
    assert play.buffs(unit) == {}


def test_scopes_and_auras_leave_alone_a_copy_that_they_did_not_give():
    play, unit, _ = duel("""
        buffs.b = {}
        buffs.banner = { duration = 0.6, aura = { within = 50, buff = "b" } }
        skills.s.phases = { scope = { wait = 0.1 }, buffs = ["b"] }
    """)
    buff(play, unit, "b", "banner")
    play.cast(unit, "s")
    play.advance(2)
    assert play.buffs(unit) == {"b": 1}
