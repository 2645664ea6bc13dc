"""td's rules, each with its numbers."""

import json
from itertools import product

import pytest

from tickwright.combat import Combat, Projectile
from tickwright.games import td
from tickwright.games.td import Battle, Command, Creep, Order, Player, Priority, Reason, Tower
from tickwright.games.td.creeps import path_length, release
from tickwright.sim import ONE, Frame, Presence, SeatChange, Setup, World
from tickwright.sync.messages import input_values

# The meadow's path starts along y = -416, from x = -1056 to -352.
START_X, ROAD_Y = -1056, -416
BESIDE_ROAD = (-700, ROAD_Y - 100)
MEADOW_LENGTH = 6172


def edited(change):
    content = json.loads(td.game.content_json)
    change(content)
    return td.game.with_content(json.dumps(content))


class Yard:
    def __init__(self, players=1, gold=None, game=td.game):
        self.world = World(game, Setup.filled(game, players))
        self.combat, self.battle = self.world.service(Combat), self.world[Battle][0]
        self.me = self.world[Player][0]
        self.me.gold = self.me.gold if gold is None else gold

    def order(self, order, seat=0, **fields):
        """Returns the reason for which it was refused, if it was."""
        self.world.step(Frame(((seat, 0, *input_values(Command(order=order, **fields))),)))
        refusals = [each for each in self.world.announced if isinstance(each, td.Refused)]
        assert all(each.seat == seat for each in refusals)
        return refusals[0].reason if refusals else None

    def try_build(self, name, x, y, seat=0):
        return self.order(Order.BUILD, seat, kind=td.game.content["towers"][name]["id"], x=x, y=y)

    def build(self, name, at=BESIDE_ROAD, seat=0):
        assert self.try_build(name, *at, seat) is None
        return self.world[Tower][-1]

    def upgrade(self, tower, *paths):
        return [self.order(Order.UPGRADE, tower=tower.id, choice=path) for path in paths][-1]

    def creep(self, x, name="dummy", moving=False):
        """On the first leg of the path."""
        release(self.combat, name, 0, path_length(self.world, 0) - (x - START_X) * ONE)
        creep = self.world[Creep][-1]
        if not moving:
            self.combat.tags.add(creep, "state.rooted")
        return creep

    def run(self, ticks):
        for _ in range(ticks):
            self.world.step()

    def run_until(self, done, most=4000):
        for ticks in range(most):
            if done():
                return ticks
            self.world.step()
        raise AssertionError("it never happened")


def lost(creep):
    return (creep.max_hp - creep.hp) / ONE


@pytest.mark.parametrize(
    ("name", "cost", "damage", "ticks", "reach", "speed", "shots"),
    [
        ("dart", 200, 10, 24, 350, 1200, 1),
        ("tack", 400, 8, 36, 380, 1400, 8),
        ("bomb", 650, 30, 45, 400, 900, 1),
        ("ice", 400, 3, 45, 300, 600, 1),
    ],
)
def test_each_towers_numbers(name, cost, damage, ticks, reach, speed, shots):
    yard = Yard()
    assert (yard.battle.lives, yard.me.gold) == (100, 650)
    tower = yard.build(name)
    assert yard.me.gold == 650 - cost
    creep = yard.creep(-700)
    tower.y = (ROAD_Y - reach) * ONE - 1
    yard.run(2)
    assert yard.battle.shots == 0
    tower.y += 1
    yard.run(1)
    assert [shot.speed for shot in yard.world[Projectile]] == [speed * ONE] * shots
    assert yard.run_until(lambda: yard.battle.shots > shots) == ticks
    assert (lost(creep), yard.battle.hits) == (damage, 1)


def test_needles_leave_in_an_even_ring_and_pierce_once_upgraded():
    yard = Yard(gold=500)
    tower = yard.build("tack")
    near, far = yard.creep(-700), yard.creep(-700)
    yard.run(1)
    angles = sorted(shot.angle for shot in yard.world[Projectile])
    assert angles == [ONE * eighth // 8 for eighth in range(8)]
    yard.run(9)
    assert (lost(near), lost(far), len(yard.world[Projectile])) == (8, 0, 0)
    yard.upgrade(tower, 0)
    yard.run(36)
    assert (lost(near), lost(far)) == (17, 9)


@pytest.mark.parametrize(("name", "splash", "damage"), [("bomb", 200, 30), ("ice", 90, 3)])
def test_splash_reaches_bodies_within_its_radius_and_each_counts_as_a_hit(name, splash, damage):
    yard = Yard()
    yard.build(name)
    # The shot bursts on the near edge of its target, whose radius is 12.
    target, inside, outside = (yard.creep(-700 - gap) for gap in (0, splash + 11, splash + 12))
    yard.run(10)
    assert [lost(each) for each in (target, inside, outside)] == [damage, damage, 0]
    assert td.game.counters(yard.world).items() >= {"shots": 1, "hits": 2}.items()


def test_ice_halves_speed_for_two_seconds_but_not_a_wisps():
    yard = Yard()
    tower = yard.build("ice")
    creep, wisp = yard.creep(-700, moving=True), yard.creep(-720, "wisp", moving=True)
    yard.run_until(lambda: lost(creep))
    assert (creep.speed, wisp.speed, lost(wisp)) == (50 * ONE, 240 * ONE, 3)
    yard.world.despawn(tower)
    before = creep.x
    assert yard.run_until(lambda: creep.speed == 100 * ONE) == 60
    assert creep.x - before == 100 * ONE


@pytest.mark.parametrize(
    ("priority", "x"),
    [
        (Priority.FIRST, -500),
        (Priority.LAST, -880),
        (Priority.NEAREST, -690),
        (Priority.FARTHEST, -500),
        (Priority.MOST_HEALTH, -800),
        (Priority.LEAST_HEALTH, -600),
    ],
)
def test_priorities(priority, x):
    yard = Yard()
    tower = yard.build("dart")
    yard.order(Order.AIM, tower=tower.id, choice=priority)
    healths = {-800: 90, -500: 50, -690: 50, -880: 50, -600: 20, -1050: 99}
    creeps = {at: yard.creep(at) for at in healths}
    for at, creep in creeps.items():
        creep.hp = healths[at] * ONE
    yard.run(1)
    assert tower.target == creeps[x].id


def test_farthest_is_not_first_and_a_tie_goes_to_the_older_creep():
    yard = Yard()
    tower = yard.build("dart")
    yard.order(Order.AIM, tower=tower.id, choice=Priority.FARTHEST)
    _, older, _ = (yard.creep(x) for x in (-600, -900, -500))
    yard.run(1)
    assert tower.target == older.id


@pytest.mark.parametrize(
    ("name", "costs", "refund"),
    [
        ("dart", [50, 100, 200, 500], 170 + 37 + 75 + 150 + 375),
        ("bomb", [162, 325, 650, 1625], 552 + 121 + 243 + 487 + 1218),
    ],
)
def test_upgrade_prices_and_refunds_round_down(name, costs, refund):
    yard = Yard()
    tower = yard.build(name)
    for cost in costs:
        yard.me.gold = cost - 1
        assert yard.upgrade(tower, 1) == Reason.NO_GOLD
        yard.me.gold = cost
        assert (yard.upgrade(tower, 1), yard.me.gold) == (None, 0)
    assert yard.upgrade(tower, 1) == Reason.PATH_COMPLETE
    sold = tower.id
    assert (yard.order(Order.SELL, tower=sold), yard.me.gold) == (None, refund)
    assert yard.order(Order.SELL, tower=sold) == Reason.NO_TOWER


def test_two_paths_at_most_and_only_one_beyond_level_two():
    yard = Yard(gold=9999)
    tower = yard.build("dart")
    assert yard.upgrade(tower, 0, 2, 1) == Reason.PATH_CLOSED
    assert yard.upgrade(tower, 0, 2, 2, 0) == Reason.PATH_CLOSED
    assert yard.upgrade(tower, 3) == Reason.NO_SUCH_PATH
    assert (yard.upgrade(tower, 2), tower.levels) == (None, (2, 0, 4))
    assert (tower.damage, tower.range, tower.splash) == (41 * ONE, 570 * ONE, 100 * ONE)


def test_every_upgrade_changes_its_tower():
    for name, path in product(td.game.content["towers"], range(3)):
        yard = Yard(gold=9999)
        tower, seen = yard.build(name), set()
        for _ in range(5):
            numbers = ("damage", "reload", "range", "splash", "shots", "pierce", "strength")
            seen.add(tuple(getattr(tower, each) for each in numbers))
            yard.upgrade(tower, path)
        assert len(seen) == 5


@pytest.mark.parametrize(
    ("refused", "allowed", "reason"),
    [
        ((-900, ROAD_Y - 99), (-900, ROAD_Y - 100), Reason.ON_PATH),
        ((-282, ROAD_Y - 70), (-281, ROAD_Y - 71), Reason.ON_PATH),
        ((-165, 190), (-164, 190), Reason.BLOCKED),
        ((-900, -605), (-900, -604), Reason.OFF_MAP),
        ((-771, ROAD_Y - 100), (-772, ROAD_Y - 100), Reason.TOO_CLOSE),
    ],
)
def test_a_tower_of_radius_36_may_touch_but_not_overlap(refused, allowed, reason):
    yard = Yard()
    yard.build("dart")
    assert (yard.try_build("dart", *refused), yard.me.gold) == (reason, 450)
    assert (yard.try_build("dart", *allowed), yard.me.gold) == (None, 250)


def test_building_needs_gold_and_a_tower_of_the_roster():
    game = edited(lambda content: content["scenarios"]["meadow"].update(towers=["dart"]))
    yard = Yard(gold=199, game=game)
    assert yard.try_build("dart", *BESIDE_ROAD) == Reason.NO_GOLD
    assert yard.try_build("ice", *BESIDE_ROAD) == Reason.NOT_IN_ROSTER
    assert yard.order(Order.BUILD, kind=1) == Reason.NOT_IN_ROSTER
    assert (yard.me.gold, len(yard.world[Tower])) == (199, 0)


def test_a_tower_is_its_builders_until_they_leave():
    yard = Yard(players=2)
    tower = yard.build("dart", seat=1)
    for order in (Order.UPGRADE, Order.AIM, Order.SELL):
        assert yard.order(order, tower=tower.id) == Reason.NOT_YOURS
    yard.world.step(Frame(changes=(SeatChange(1, Presence.LEFT),)))
    assert (yard.order(Order.SELL, tower=tower.id), yard.me.gold) == (None, 650 + 170)


def test_everyone_is_paid_a_bounty_and_the_builder_scores():
    yard = Yard(players=2)
    yard.build("bomb", seat=1)
    yard.creep(-700, "mite")
    yard.run(10)
    assert [(each.gold, each.kills) for each in yard.world[Player]] == [(657, 0), (7, 1)]


def test_armour_healing_and_splitting():
    yard = Yard()
    tower = yard.build("bomb")
    beetle, troll, brood = (yard.creep(-700, name) for name in ("beetle", "troll", "brood"))
    brood.hp = ONE
    yard.run(10)
    assert (lost(beetle), lost(troll), len(yard.world[Creep])) == (15, 30, 2 + 4)
    yard.world.despawn(tower)
    yard.run(30)
    assert lost(troll) == 10


@pytest.mark.parametrize(("players", "health"), [(1, 20), (3, 70)])
def test_a_wave_waits_for_a_player_and_ends_when_all_have_come_and_none_lives(players, health):
    yard = Yard(players)
    creeps, healths = yard.world[Creep], []
    yard.run(60)
    assert not len(creeps)
    assert yard.order(Order.START_WAVE, seat=players - 1) is None
    assert yard.order(Order.START_WAVE) == Reason.WAVE_RUNNING
    while yard.battle.running:
        for creep in creeps:
            healths.append(creep.hp)
            yard.combat.damage.deal(creep, creep.hp)
        yard.run(1)
    assert healths == [health * ONE] * 12
    assert (yard.me.gold, yard.world.over) == (650 + 12 * 7 + 100, False)


def test_each_leak_costs_one_life_and_clearing_the_last_wave_wins():
    game = edited(lambda content: content["scenarios"]["meadow"].update(waves=["wave_01"]))
    yard = Yard(players=2, game=game)
    yard.order(Order.START_WAVE)
    yard.run_until(lambda: len(yard.world[Creep]))
    assert yard.run_until(lambda: yard.battle.lives == 99) == MEADOW_LENGTH * 30 // 180
    yard.run_until(lambda: yard.world.over)
    assert (yard.battle.lives, list(yard.world.outcome().winners)) == (88, [0, 1])
    assert yard.me.gold == 650 + 100


def test_a_creep_that_is_hit_as_it_gets_through_pays_nothing():
    yard = Yard()
    creep = yard.creep(-700, "brood", moving=True)
    creep.remaining = 1
    yard.combat.damage.deal(creep, creep.hp)
    yard.run(1)
    assert (yard.battle.lives, yard.me.gold, len(yard.world[Creep])) == (99, 650, 0)


def test_building_nothing_loses():
    yard = Yard()
    while not yard.world.over:
        yard.order(Order.START_WAVE)
        yard.run_until(lambda: yard.world.over or not yard.battle.running)
    assert (yard.battle.wave, yard.battle.lives, yard.world.outcome().winners) == (5, 0, ())


def test_a_scenario_without_waves_has_none_to_start():
    game = edited(lambda content: content["scenarios"]["meadow"].update(waves=[]))
    assert Yard(game=game).order(Order.START_WAVE) == Reason.NO_MORE_WAVES


def test_damage_is_traced_to_the_input_that_built_the_tower():
    yard = Yard()
    yard.combat.trace.recording = True
    yard.build("dart")
    yard.run(5)
    yard.creep(-700)
    yard.run(5)
    chain = yard.combat.trace.last("damage").chain()
    assert [each.kind for each in chain] == ["input", "spawn", "projectile", "damage"]
    assert (chain[0].tick, chain[0].name, chain[0].detail) == (1, "build dart", "seat 0")
