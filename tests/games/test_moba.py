"""The rules, through a player's inputs."""

import json
import shutil
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise
from random import Random

import pytest

from tickwright.combat import ContentError, Run
from tickwright.games import moba
from tickwright.games.moba import (
    Carried,
    Command,
    Fighter,
    Orders,
    Reason,
    Refused,
    Side,
    Site,
    heroes,
)
from tickwright.games.moba.battle import Battle
from tickwright.sim import ONE, Frame, Presence, SeatChange, Setup, World
from tickwright.sync.messages import input_values

HEROES = list(moba.game.picks)


def number(value):
    return value / ONE


@cache
def with_scenario(name, **changes):
    content = json.loads(moba.game.content_json)
    content["scenarios"][name] |= changes
    return moba.game.source.rebuild(content)


class Match:
    """One against one in the valley, with no creeps. At level 25, `me` knows all its skills."""

    def __init__(
        self, mine, theirs="moss", *, level=1, at=(2048, 2048), rival_at=None, waves=False
    ):
        game = with_scenario("valley", roster="bram", first_wave=8 if waves else 9999)
        picks = enumerate((mine, theirs))
        roster = [SeatChange(seat, team=seat, pick=game.picks.index(name)) for seat, name in picks]
        self.world = World(game, Setup(seats=2, roster=roster))
        self.battle = self.world.service(Battle)
        self.combat, self.codex = self.battle.combat, self.battle.codex
        self.hero = self.battle.heroes[0]
        self.me, self.rival = map(self.battle.body_of, self.battle.heroes)
        if level == 25:
            for hero in self.battle.heroes:
                heroes.gain_experience(self.battle, hero, 10**6)
            for name in self.codex.units[mine].skills:
                self.combat.skills.learn(self.me, name, 4)
        self.place(self.me, at)
        if rival_at:
            self.place(self.rival, rival_at)
        self.step()

    def place(self, unit, spot):
        unit.x, unit.y = (each * ONE for each in spot)

    def step(self, ticks=1):
        for _ in range(ticks):
            self.world.step()

    def give(self, command, at=(0, 0), seat=0, **fields):
        """Runs one tick, and returns the reason for a refusal."""
        orders = Orders(command=command, x=at[0], y=at[1], **fields)
        self.world.step(Frame(((seat, 0, *input_values(orders)),)))
        refusals = (each.reason for each in self.world.announced if isinstance(each, Refused))
        return Reason(next(refusals, 0))

    def cast(self, name, at=(0, 0), **fields):
        slot = [each.name for each in self.codex.bar(self.me.kind)].index(name)
        assert self.give(Command.CAST, at, slot=slot, **fields) == Reason.NONE

    def buy(self, name):
        return self.give(Command.BUY, target=self.codex.items[name].id)

    def gain(self, experience):
        heroes.gain_experience(self.battle, self.hero, experience)

    def creep(self, spot, team=1):
        """One that stands still."""
        return self.combat.units.spawn("footman", team=team, x=spot[0] * ONE, y=spot[1] * ONE)

    def tower(self, team, lane, tier):
        wanted = (team, self.battle.field.lane_names.index(lane), tier)
        (site,) = (it for it in self.world[Site] if (it.team, it.lane, it.tier) == wanted)
        return self.world[Fighter].get(site.unit)

    def kill(self, unit, by=None):
        self.combat.damage.deal(unit, 10**5 * ONE, self.combat.by(by), type="true")
        self.step()

    def kinds(self, names):
        return [self.codex.units[name].id for name in names.split()]

    def buffs(self, unit):
        kinds = self.codex.rules.buffs
        return {
            kinds[it.kind].name: it.stacks for it in self.combat.buffs.on(unit) if not it.paused
        }


@pytest.mark.parametrize("name", HEROES)
def test_a_heros_pools_and_attack_speed_follow_its_attributes_at_every_level(name):
    match = Match(name)
    me, kind = match.me, match.codex.units[name]
    assert [match.codex.skills[each].ranks for each in kind.skills] == [4] * 4
    for level in range(1, 26):
        for stat in ("strength", "agility", "intelligence"):
            assert getattr(me, stat) == kind.stats[stat] + kind.growth[stat] * (level - 1)
        assert me.max_hp == 200 * ONE + 22 * me.strength
        assert me.max_mana == 75 * ONE + 13 * me.intelligence
        assert me.attack_speed == ONE + me.agility // 100
        assert (me.level, match.hero.points) == (level, level)
        needed = int(100 * Fraction(6, 5) ** (level - 1))
        match.gain(needed - 1)
        assert me.level == level
        match.gain(1)
    match.gain(10**6)
    assert (me.level, match.hero.points) == (25, 25)


def test_ranks_need_points_and_levels_and_all_25_points_can_be_spent():
    match = Match("bram")
    assert match.give(Command.LEARN, slot=3) == Reason.LEVEL_TOO_LOW
    assert match.give(Command.CAST, slot=0) == Reason.NOT_LEARNED
    assert not match.give(Command.LEARN, slot=0)
    assert match.give(Command.LEARN, slot=1) == Reason.NO_POINTS
    match.gain(10**6)
    strength = match.me.strength
    for slot, ranks in enumerate([3, 4, 4, 4, 9]):
        answers = [match.give(Command.LEARN, slot=slot) for _ in range(ranks + 1)]
        assert answers == [Reason.NONE] * ranks + [Reason.TOP_RANK]
    assert (match.hero.points, match.me.strength) == (0, strength + 18 * ONE)


def test_a_hero_walks_round_a_wood_and_stops_when_told():
    match = Match("wren", at=(500, 2050))
    match.give(Command.MOVE, (1000, 2050))
    match.step(150)
    assert number(match.me.x) == pytest.approx(1000, abs=2)
    match.give(Command.MOVE, (0, 0))
    match.give(Command.STOP)
    x = match.me.x
    match.step(5)
    assert match.me.x == x


def test_attacks_come_at_the_attack_speed_and_lead_back_to_the_input():
    match = Match("wren", "moss", rival_at=(2400, 2048))
    match.combat.trace.recording = True
    match.rival.attack_speed = 0
    match.give(Command.ATTACK, target=match.rival.id)
    match.step(200)
    hits = [each for each in match.combat.trace.recent if each.kind == "damage"]
    period = int(1.2 * 30 / number(match.me.attack_speed))
    assert {b.tick - a.tick for a, b in pairwise(hits[1:])} == {period}
    chain = [(each.kind, each.name) for each in hits[-1].chain()]
    assert chain == [("input", "attack"), ("projectile", "arrow"), ("damage", "physical")]


def test_an_attack_move_stops_to_fight_and_a_move_does_not():
    for command, slain in ((Command.ATTACK_MOVE, 1), (Command.MOVE, 0)):
        match = Match("sable")
        match.creep((2200, 2200)).hp = 20 * ONE
        match.give(command, (2500, 2500))
        match.step(170)
        assert match.hero.last_hits == slain
        assert match.hero.experience == slain * match.codex.units["footman"].experience
        assert number(match.me.x) == pytest.approx(2500, abs=2)


def test_an_attacker_finds_its_way_to_a_target_behind_trees():
    match = Match("bram", at=(500, 2050))
    match.creep((1000, 1900), team=0)
    prey = match.creep((1000, 2350))
    match.step()
    assert not match.give(Command.ATTACK, target=prey.id)
    match.step(130)
    assert prey.hp < prey.max_hp


def test_illegal_orders_are_refused_with_their_reasons():
    match = Match("sable", "moss", level=25, rival_at=(2448, 2448))
    me, rival = match.me, match.rival
    core, hidden = (match.world[Site][place].unit for place in (0, 1))
    assert match.give(Command.CAST, slot=1, target=rival.id) == Reason.OUT_OF_RANGE
    assert match.give(Command.CAST, slot=1) == Reason.BAD_TARGET
    assert match.give(Command.CAST, slot=2) == Reason.PASSIVE
    assert match.give(Command.ATTACK, target=core) == Reason.BAD_TARGET
    for unit in (rival.id, core, 10**9):
        assert match.give(Command.MOVE, unit=unit) == Reason.NOT_YOURS
    for target in (hidden, 10**9):
        assert match.give(Command.ATTACK, target=target) == Reason.HIDDEN
        assert match.give(Command.CAST, slot=1, target=target) == Reason.HIDDEN
    match.creep((3200, 800), team=0)
    match.step()
    assert match.give(Command.ATTACK, target=hidden) == Reason.PROTECTED
    assert match.give(Command.USE, slot=0) == Reason.NO_SUCH_ITEM
    assert not match.give(Command.CAST, slot=0)
    assert match.give(Command.CAST, slot=0) == Reason.COOLING_DOWN
    me.mana = 0
    assert match.give(Command.CAST, slot=1, target=rival.id) == Reason.NO_MANA
    match.kill(me)
    assert match.give(Command.MOVE) == Reason.DEAD


def test_the_shop_needs_gold_room_and_the_fountain_and_buys_back_at_half():
    match = Match("bram")
    me, hero = match.me, match.hero
    assert match.buy("girdle") == Reason.NOT_AT_SHOP
    match.place(me, (300, 3700))
    assert match.buy("aegis") == Reason.NO_GOLD
    assert match.give(Command.BUY, target=1) == Reason.NO_SUCH_ITEM
    hero.gold, strength, speed = 10_000, me.strength, me.speed
    for name in ("girdle", "girdle", "boots", "boots", "draught", "waystone"):
        assert not match.buy(name)
    assert match.buy("draught") == Reason.BAG_FULL
    assert (me.strength, me.speed) == (strength + 24 * ONE, speed + 40 * ONE)
    assert not match.give(Command.SELL, slot=0)
    assert (hero.gold, me.strength) == (10_000 - 2980 + 300, strength + 12 * ONE)

    assert match.give(Command.USE, slot=1) == Reason.PASSIVE
    assert not match.give(Command.USE, slot=4)
    assert "mending" in match.buffs(me) and len(match.world[Carried]) == 4
    assert not match.give(Command.USE, (300, 3000), slot=5)
    assert number(me.y) == 3250
    assert match.give(Command.USE, slot=5) == Reason.COOLING_DOWN
    assert match.give(Command.SELL, slot=5) == Reason.NOT_AT_SHOP


def test_a_kill_pays_and_the_victim_comes_back_at_its_fountain_with_its_items():
    match = Match("bram", "wren", at=(300, 3700), rival_at=(600, 3500))
    match.buy("girdle")
    me, victor, strength = match.me, match.battle.hero_of(match.rival.id), match.me.strength
    gold = victor.gold
    match.kill(me, by=match.rival)
    assert (victor.gold - gold, victor.kills, match.hero.deaths, me.sight) == (270, 1, 1, 0)
    match.place(match.rival, (2000, 2000))
    match.step(match.hero.respawns_at - match.world.tick - 1)
    assert me.hp == 0
    match.step()
    assert (me.hp, me.strength) == (me.max_hp, strength) and me.sight
    assert match.battle.field.in_shop(0, me.x, me.y)


def test_a_tower_prefers_creeps_until_a_hero_attacks_a_hero():
    match = Match("wren", "moss", at=(2200, 1600), rival_at=(2400, 1700))
    match.rival.attack_speed = 0
    match.give(Command.MOVE, (2200, 1900))
    match.place(match.me, (2200, 1500))
    creep = match.creep((2250, 1700), team=0)
    tower = match.tower(1, "middle", 1)
    match.step(12)
    assert tower.target == creep.id
    match.give(Command.ATTACK, target=match.rival.id)
    match.step(25)
    assert tower.target == match.me.id


def test_structures_fall_from_the_outside_in_and_the_core_ends_the_match():
    match = Match("bram", "wren")
    outer, inner = match.tower(1, "top", 1), match.tower(1, "top", 2)
    core = match.world[Fighter].get(match.world[Site][1].unit)
    for standing, falling in (([inner, core], outer), ([core], inner), ([], core)):
        for unit in standing:
            match.kill(unit)
            assert unit.hp == unit.max_hp
        match.kill(falling)
    assert match.world.over and list(match.world.outcome().winners) == [0]
    assert [(side.won, side.razed) for side in match.world[Side]] == [(True, 3), (False, 0)]


def test_waves_march_down_every_lane_from_both_ends():
    match = Match("bram", waves=True)
    match.step(8 * 30 + 200)
    creeps = [each for each in match.world[Fighter] if each.kind in match.kinds("footman slinger")]
    lanes = [(each.team, each.lane) for each in creeps]
    assert sorted(lanes) == [(team, lane) for team in (0, 1) for lane in (0, 1, 2) for _ in "1234"]
    for each in creeps:
        core = match.battle.field.cores[each.team]
        assert abs(each.x - core.x) + abs(each.y - core.y) > 900 * ONE


def test_a_lone_player_gets_a_full_match_and_a_pilot_stands_in_while_they_are_away():
    world = World(moba.game, Setup.filled(moba.game, 1))
    battle = world.service(Battle)
    teams = [sorted(it.kind for it in battle.heroes if it.team == team) for team in (0, 1)]
    assert teams[0] == teams[1] and len(set(teams[0])) == 5

    def away_from_home(ticks, *changes):
        for frame in [Frame(changes=changes), *[Frame()] * ticks]:
            world.step(frame)
        bodies = map(battle.body_of, battle.heroes)
        return [not battle.field.in_shop(each.team, each.x, each.y) for each in bodies]

    assert away_from_home(120) == [False] + [True] * 9
    assert all(away_from_home(120, SeatChange(0, Presence.DROPPED)))
    mine = battle.body_of(battle.heroes[0])
    assert world[Carried].where("unit", mine.id) and not battle.heroes[0].points
    away_from_home(1, SeatChange(0, Presence.RETURNED))
    assert not world[Run].where("source", mine.id)

    other = battle.body_of(battle.heroes[1])
    battle.combat.damage.deal(other, 10**5 * ONE)
    assert away_from_home(330)[1] and battle.heroes[1].deaths == 1


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("items.csv", "Boots,400", "Boots,cheap", "items.csv, row 3, cost: expected a number"),
        ("scenarios.toml", '"wren", "bram"', '"wren", "ram"', "skirmish.roster: ram is not a hero"),
        ("scenarios.toml", 'creeps = "ram"', 'creeps = "rma"', "did you mean 'ram'"),
        ("maps/causeway.json", '"type": "core"', '"type": "cor"', "did you mean 'core'"),
        ("maps/causeway.json", '"type": "core"', '"type": "tower"', "a map needs one core"),
    ],
)
def test_broken_content_is_refused_with_its_place(tmp_path, file, old, new, message):
    folder = shutil.copytree(moba.game.source.folder, tmp_path / "content")
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    with pytest.raises(ContentError, match=message):
        replace(moba.game.source, folder=folder).reload()


def test_any_input_in_range_is_obeyed_or_refused_and_no_hero_leaves_the_map():
    game, random = with_scenario("skirmish", level=25, gold=20_000), Random(1)
    world = World(game, Setup.filled(game, 10, options={"scenario": "skirmish"}))
    items = [each["id"] for each in game.content["items"].values()]
    for _ in range(300):
        ids, inputs = world[Fighter].column("id").tolist(), []
        for seat in range(10):
            x, y = (random.choice([0, 16_000, random.randrange(most)]) for most in (2816, 1024))
            target, unit = random.choice([0] * 30 + ids + items), random.choice([0] * 200 + ids)
            fields = {"slot": random.randrange(6), "target": target, "unit": unit}
            orders = Orders(command=random.choice(list(Command)), x=x, y=y, **fields)
            inputs.append((seat, 0, *input_values(orders)))
        world.step(Frame(tuple(inputs)))
    assert all(0 < it.x < 2816 * ONE and 0 < it.y < 1024 * ONE for it in world[Fighter])
    assert 0 < game.counters(world)["refusals"] < 3000 and game.counters(world)["purchases"]
