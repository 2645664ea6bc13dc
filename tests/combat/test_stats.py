"""Tags, modifiers and attributes."""

import pytest

from tests.combat.scenes import buff, duel, scene
from tickwright.combat import Projectile, Unit
from tickwright.sim import ONE, fixed


def with_modifiers(*modifiers, extra=""):
    buffs = "".join(
        f'[buffs.b{n}]\nmodifiers = [{{ stat = "might", {each} }}]\n'
        for n, each in enumerate(modifiers)
    )
    play, unit, _ = duel(f"[attributes.might]\ndefault = 100\n{extra}\n{buffs}")
    buff(play, unit, *(f"b{n}" for n in range(len(modifiers))))
    return play, unit


def test_the_worked_modifiers_give_316_8():
    _, unit = with_modifiers("add = 20", "percent = 10", "percent = 20", "multiply = 2")
    assert unit.might == fixed.of("316.8")


@pytest.mark.parametrize(
    ("modifiers", "might"),
    [
        (["add = 5", "override = 7", "override = 9"], 7),
        (['percent = -50, group = "slow"', 'percent = -20, group = "slow"'], 50),
        (['percent = -20, group = "slow"', 'percent = -50, group = "slow"', "percent = 10"], 55),
        (['percent = 10, group = "sum"', 'percent = 20, group = "sum"'], 130),
        (['multiply = 2, group = "sum"', 'multiply = 2, group = "sum"'], 300),
        (["percent = -150", "percent = -150"], 0),
    ],
)
def test_overrides_and_groups(modifiers, might):
    play, unit = with_modifiers(*modifiers, extra='[groups.sum]\nmode = "aggregate"')
    assert play.read(unit, "might") == might


def test_attributes_follow_formulas_growth_and_ranges_and_pools_keep_their_share():
    play = scene("""
        [attributes]
        strength = { high = 50 }
        max_hp = { formula = "200 + 22 * strength" }
        [units.hero]
        stats = { strength = 20 }
        growth = { strength = 2.5 }
        [buffs.giant]
        modifiers = [{ stat = "strength", add = 100 }]
    """)
    hero = play.spawn("hero", level=3)
    assert (play.read(hero, "max_hp"), play.read(play.spawn("dummy"), "max_hp")) == (750, 1000)
    hero.hp //= 2
    buff(play, hero, "giant")
    assert [play.read(hero, each) for each in ("strength", "max_hp", "hp")] == [50, 1300, 650]


def test_attributes_are_recomputed_only_on_a_change():
    play, unit = with_modifiers("add = 1")
    unit.might = 0
    play.advance(1)
    assert unit.might == 0
    play.combat.stats.refresh(unit)
    assert play.read(unit, "might") == 101


def test_tags_are_hierarchical_and_counted_up_to_the_last_bit():
    many = ", ".join(f'"filler.t{n}"' for n in range(180))
    play, unit, _ = duel(f'tags = ["zone.fire.deep", {many}]\n[buffs.hot]\ngrants = ["zone.fire"]')
    tags = play.combat.tags
    tags.add(unit, "zone.fire.deep", "zone.fire.deep")
    tags.remove(unit, "zone.fire.deep")
    assert [tags.has(unit, each) for each in ("zone", "zone.fire.deep", "state")] == [1, 1, 0]
    buff(play, unit, "hot")
    tags.remove(unit, "zone.fire.deep")
    assert [tags.has(unit, each) for each in ("zone", "zone.fire.deep")] == [True, False]


def test_modifiers_reach_skills_projectiles_and_summons():
    play, unit, _ = duel("""
        [buffs.talent]
        modifiers = [
          { stat = "skills.*.cost", percent = -50 },
          { stat = "skills.call.wolves", add = 1 },
          { stat = "projectiles.dart.speed", multiply = 2 },
          { stat = "units.wolf.max_hp", add = 25 },
        ]
        [projectiles.dart]
        speed = 30
        [units.wolf]
        [skills.call]
        cost = 40
        ranks = 2
        params = { wolves = [1, 2] }
        phases = [{ shoot = "dart" }, { summon = "wolf", count = "wolves", duration = 1 }]
    """)
    buff(play, unit, "talent")
    play.cast(unit, "call", (0, 300))
    wolves = play.world[Unit].where("summoner", unit.id)
    assert (play.read(unit, "mana"), play.world[Projectile][0].speed) == (80, 60 * ONE)
    assert [play.read(wolf) for wolf in wolves] == [125, 125]
    play.combat.buffs.remove(unit, "talent")
    play.step()
    assert play.read(wolves[0], "max_hp") == 100
    play.advance(1)
    assert len(play.world[Unit]) == 2


def test_regeneration_fills_the_living_only():
    play = scene("[units.troll]\nremains = true\nstats = { hp_regen = 10 }")
    hurt, dead = play.spawn("troll"), play.spawn("troll")
    play.combat.damage.deal([hurt.id, dead.id], 85 * ONE)
    play.combat.damage.deal(dead, 85 * ONE)
    play.advance(2)
    assert (play.read(hurt), dead.hp) == (35, 0)
