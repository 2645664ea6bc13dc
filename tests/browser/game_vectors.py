"""What the rules do, for checking the numbers that the bundled games' pages work out."""

import json
from random import Random

from tests.browser.vectors import rows_of
from tests.games.test_moba import Match
from tests.games.test_moba_matches import seen_by
from tickwright.combat import Ability, Buff
from tickwright.games import moba, td
from tickwright.sim import ONE, Frame, Setup, World
from tickwright.sync.messages import input_values


def tables_of(view, *kinds):
    tables = [view[kind] for kind in kinds]
    return {
        each.spec.name: rows_of(each, [column.name for column in each.spec.columns[1:]])
        for each in tables
    }


def moba_skills():
    """Cinder with a Sage Circlet, who uses both charges of Flashfire and waits for them."""
    match = Match("cinder", level=25)
    skills, me = match.combat.skills, match.me
    match.combat.buffs.add(me, "circlet", match.combat.by(me), seconds=0)
    match.step()
    me.mana = me.max_mana
    assert me.max_mana % ONE
    seen = tables_of(seen_by(match.world, 0), moba.Fighter, Buff, Ability)
    for _ in range(2):
        assert not skills.press(me, "flashfire", point=(me.x + ONE, me.y))
        match.step()
    ability = skills.ability(me, "flashfire")
    recharge = ability.full_at - ability.ready_at
    return {
        "content": moba.game.content,
        "tables": seen,
        "unit": me.id,
        "recharge": recharge,
        "spent": {"ready_at": ability.ready_at, "full_at": ability.full_at},
    }


def stacked_modifiers():
    """A skill's cost under random buffs, with every operation in and out of each kind of group."""
    random, content = Random(1), json.loads(moba.game.content_json)
    content["groups"]["summed"] = {"mode": "aggregate"}
    amounts = {"add": [-5, 20], "percent": [-30, 10], "multiply": [0.5, 1.25], "override": [7]}
    names = [f"trial_{number}" for number in range(48)]
    for name in names:
        operation = random.choices(list(amounts), [8, 8, 8, 1])[0]
        stat = random.choice(["skills.*.cost", "skills.firebolt.cost"] * 3 + ["skills.meteor.cost"])
        group = random.choice([{}, {"group": "slow"}, {"group": "summed"}])
        modifier = {"stat": stat, operation: random.choice(amounts[operation]), **group}
        content["buffs"][name] = {"reapply": "separate", "modifiers": [modifier]}
    game = moba.game.source.rebuild(content)
    world = World(game, Setup.filled(game, 1))
    combat = world.service(moba.battle.Battle).combat
    unit, skill = world[moba.Fighter].get(world[moba.Hero][0].unit), combat.rules.skills["firebolt"]
    cases = []
    for _ in range(60):
        chosen, rank = random.choices(names, k=5), random.randint(1, 4)
        for name in chosen:
            combat.buffs.add(unit, name, combat.by(unit), seconds=0)
        world.step(Frame())
        cost = combat.by(unit).copy(definition=skill, rank=rank).param("cost")
        buffs = [each for each in tables_of(world, Buff)["buff"] if each["unit"] == unit.id]
        cases.append({"buffs": buffs, "rank": rank, "cost": cost / ONE})
        for name in sorted(set(chosen)):
            combat.buffs.remove(unit, name)
        world.step(Frame())
    return {"content": game.content, "cases": cases}


def moba_death():
    """When a rival falls and comes back, and what seat 0 is sent of them meanwhile."""
    match = Match("bram", level=25, rival_at=(2100, 2048))
    rival = match.rival
    match.step()
    before = tables_of(seen_by(match.world, 0), moba.Fighter, moba.Hero)
    match.kill(rival, match.me)
    fell = match.world.tick
    (hero,) = (each for each in before["hero"] if each["unit"] == rival.id)
    return {
        "scenario": moba.game.content["scenarios"]["valley"],
        "tables": before,
        "hero": hero,
        "fell": fell,
        "returns": match.battle.hero_of(rival.id).respawns_at,
    }


def td_orders():
    """Random orders from one state, with the gold and any refusal after each."""
    random, world = Random(2), World(td.game, Setup.filled(td.game, 1))
    kinds = [each["id"] for each in td.game.content["towers"].values()]

    def give(order):
        world.step(Frame(((0, 0, *input_values(td.Command(**order))),)))
        return [each.reason for each in world.announced if isinstance(each, td.Refused)]

    def build():
        x, y = random.randint(-1200, 1200), random.randint(-700, 700)
        return {"order": td.Order.BUILD, "kind": random.choice(kinds), "x": x, "y": y}

    world.step(Frame())
    while len(world[td.Tower]) < 5:
        world[td.Player][0].gold = 12_000
        give(build())
    shapes = (td.Tower, td.Player, td.Battle, td.Plot, "obstacle")
    tables, towers = tables_of(world, *shapes), [each.id for each in world[td.Tower]]
    steps = []
    for _ in range(120):
        what = random.choices(list(td.Order)[1:], [8, 30, 1, 2, 1])[0]
        managing = {"order": what, "tower": random.choice(towers), "choice": random.randrange(3)}
        order = build() if what == td.Order.BUILD else managing
        steps.append({"order": order, "reasons": give(order), "gold": world[td.Player][0].gold})
    return {
        "match": {"content": td.game.content, "options": dict(world.options)},
        "tables": tables,
        "steps": steps,
        "towers": [each for each in tables_of(world, td.Tower)["tower"] if each["id"] in towers],
    }
