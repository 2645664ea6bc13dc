"""Targeting, projectiles, areas and the actions that move units."""

import pickle
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.combat.scenes import DUMMY, duel, scene
from tickwright.combat import Obstacle, Projectile
from tickwright.sim import MISS, ONE, Bvh, Quadtree, SweepAndPrune, fixed, ray_circle

FIREBALL = """
[skills.fireball]
cost = 40
cooldown = 0.5
phases = [{ wait = 0.4 }, { shoot = "fireball" }]

[projectiles.fireball]
speed = 900
distance = 700
damage = 80
type = "magic"
splash = 120
buff = "burn"

[buffs.burn]
duration = 4
reapply = "stack"
max_stacks = 3
every = 1
on_tick = { damage = "5 * stacks", type = "magic" }
"""


@pytest.mark.parametrize("index", [None, SweepAndPrune, Bvh, Quadtree])
def test_a_fireball_winds_up_flies_explodes_and_leaves_a_stacking_burn(index):
    play, mage, struck = duel(FIREBALL, gap=300, **{"index": index} if index else {})
    mage.seat = 0
    others = [play.spawn("dummy", (300, y), team=team) for y, team in ((100, 1), (200, 1), (50, 0))]
    for _ in range(2):
        play.cast(mage, "fireball", (500, 0))
        play.advance(0.5)
    play.advance(0.9)
    assert [play.read(each) for each in (struck, *others)] == [830, 830, 1000, 1000]
    kinds = [line.split()[2] for line in play.explain(struck).splitlines()]
    assert kinds == ["input", "cast", "projectile", "buff", "damage"]


def shooting(fields, *places, seconds=1, **keywords):
    play = scene(f'skills.s.phases = {{ shoot = "p" }}\n[projectiles.p]\n{fields}\n', **keywords)
    archer, targets = play.spawn("dummy"), [play.spawn("dummy", at, team=1) for at in places]
    play.cast(archer, "s", targets[0] if "homing" in fields else (100, 0))
    play.advance(seconds)
    return play, [1000 - play.read(each) for each in targets]


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(30, 900), st.integers(-30, 30)), max_size=8), st.integers(0, 3)
)
def test_a_shot_at_any_speed_hits_the_first_units_in_its_way(places, pierce):
    fields = f"speed = 30000\nradius = 5\ndamage = 1\npierce = {pierce}"
    _, lost = shooting(fields, *places, seconds=0, check_rollback=False)
    when = [ray_circle(0, 0, 1000 * ONE, 0, x * ONE, y * ONE, 15 * ONE) for x, y in places]
    first = sorted((t, n) for n, t in enumerate(when) if t != MISS)[: pierce + 1]
    assert lost == [int(n in dict(map(reversed, first))) for n in range(len(places))]


@pytest.mark.parametrize(
    ("fields", "places", "lost"),
    [
        ("distance = 150", [(200, 0)], [0]),
        ("duration = 0.2", [(200, 0)], [0]),
        ("distance = 150\nsplash = 60", [(200, 0)], [1]),
        ('pattern = "burst"\ncount = 3\ninterval = 0.1', [(100, 0)], [3]),
        ('pattern = "fan"\ncount = 3\nspread = 90', [(99, 99), (99, 0), (99, -99)], [1, 1, 1]),
        ('pattern = "fan"\ncount = 4\nspread = 360', [(99, 0), (0, 99), (-99, 0)], [1, 1, 1]),
        ('pattern = "scatter"\ncount = 9\nspread = 20', [(50, 0), (0, 50)], [9, 0]),
        ('flight = "homing"', [(300, 0), (100, 0)], [1, 0]),
        ('flight = "homing"\nturn = 90', [(300, 0), (100, 0)], [0, 1]),
        ('flight = "returning"\ndistance = 250\npierce = 9', [(100, 0)], [1]),
        ('flight = "returning"\ndistance = 250\npierce = 9\nrehit = 0.2', [(100, 0)], [2]),
        (
            "on_hit = { damage = 10 }\non_end = { damage = 100, to = { within = 90 } }",
            [(99, 0), (150, 0)],
            [111, 100],
        ),
    ],
)
def test_flights_patterns_and_endings(fields, places, lost):
    play, found = shooting(f"speed = 600\ndamage = 1\n{fields}", *places)
    assert found == lost
    play.combat.trace.recording = False
    play.advance(10 if len(play.world[Projectile]) else 0)
    assert not len(play.world[Projectile]) and not len(play.world["touch"])


def test_a_homing_shot_follows_a_runner_and_a_wall_stops_a_straight_one():
    play, a, b = duel(
        """
        projectiles.seeker = { speed = 500, flight = "homing", blocked_by = 0, damage = 1 }
        projectiles.arrow = { speed = 9000, damage = 10 }
        skills.s.phases = [{ shoot = "seeker" }, { shoot = "arrow" }]
    """,
        gap=400,
    )
    play.world.spawn(Obstacle.box(200 * ONE, 0, ONE, 50 * ONE))
    b.walk_y = ONE
    play.cast(a, "s", b)
    play.advance(2)
    assert play.read(b) == 999


@pytest.mark.parametrize(
    ("selection", "picked"),
    [
        ("", [0, 1, 2, 3]),
        (', best = "nearest", count = 2', [1, 2]),
        (', best = "farthest", count = 1', [0]),
        (', best = "weakest", count = 1', [3]),
        (', score = "target.y", count = 1', [2]),
        (", arc = 60", [0, 1]),
        (', where = "target.hp < target.max_hp"', [3]),
        (', having = { any = ["boss"] }', [2]),
        (', layers = ["air"]', [2]),
        (', teams = "allies", others = true', [5]),
    ],
)
def test_targeting(selection, picked):
    play = scene(f"""
        tags = ["boss"]
        layers = ["air"]
        units.roc = {{ tags = "boss", layer = "air", stats = {{ max_hp = 1000 }} }}
        skills.s.phases = {{ damage = 1, to = {{ within = 200, around = "source"{selection} }} }}
    """)
    caster = play.spawn("dummy")
    crowd = [
        ("dummy", 209, 0),
        ("dummy", 50, 0),
        ("roc", 0, 50),
        ("dummy", -90, 0),
        ("dummy", 211, 0),
    ]
    units = [play.spawn(name, (x, y), team=1) for name, x, y in crowd] + [play.spawn("dummy")]
    units[3].hp //= 2
    before = [unit.hp for unit in units]
    play.cast(caster, "s", (10, 0))
    assert [n for n, unit in enumerate(units) if unit.hp < before[n]] == picked


@pytest.mark.parametrize("shape", ["radius = 40", "radius = 5\nlength = 40"])
def test_an_area_raises_enter_stay_and_exit(shape):
    play, a, b = duel(
        f"""
        skills.s.phases = {{ spawn_area = "pool" }}
        [areas.pool]
        {shape}
        duration = 2
        every = 0.5
        on_enter = {{ damage = 100 }}
        on_stay = {{ damage = 10 }}
        on_exit = {{ damage = 1 }}
    """,
        gap=220,
    )
    outside = play.spawn("dummy", (220, 70), team=1)
    play.cast(a, "s", (200, 0))
    play.advance(1)
    assert play.read(b) == 880
    b.y, outside.y = 200 * ONE, 0
    play.advance(1.1)
    assert (play.read(b), play.read(outside), len(play.world["touch"])) == (879, 879, 0)


def test_dash_blink_and_knockback_respect_walls():
    play, a, b = duel(
        """
        skills.dash.phases = { dash = 150, speed = 900 }
        skills.blink.phases = { blink = 500 }
        skills.shove.phases = { knockback = 60, speed = 600 }
    """,
        gap=-100,
    )
    play.world.spawn(Obstacle.edges(200 * ONE, -99 * ONE, 300 * ONE, 99 * ONE))
    places = []
    for skill, at in (("shove", b), ("dash", (900, 0)), ("dash", (900, 0)), ("blink", (280, 0))):
        play.cast(a, skill, at)
        play.advance(0.3)
        places.append(round(play.read(a, "x")))
    assert (places, play.read(b, "x")) == ([0, 150, 190, 310], -160)


RESUME = """
import pickle, sys
from tickwright.combat import Combat, Rules, combat_part
from tickwright.sim import Game, Input, Setup, World
assert not {"asyncio", "tickwright.server", "tickwright.protocol"} & set(sys.modules)
toml, state, tick = pickle.load(sys.stdin.buffer)
class NoInput(Input): pass
game = Game(name="skirmish", version=1, input=NoInput, systems=[combat_part(Rules.from_toml(toml))])
world = World(game, Setup.filled(game, 1))
world.restore(world.parse_snapshot(state, tick))
for _ in range(90):
    world.step()
    print(world.hash())
"""


def test_a_new_process_with_no_server_carries_on_in_mid_cast_buff_and_path():
    play, mage, victim = duel(FIREBALL, gap=300)
    play.world.spawn(Obstacle.box(300 * ONE, 200 * ONE, 300 * ONE, 20 * ONE))
    play.cast(mage, "fireball", victim)
    play.advance(0.9)
    play.combat.movement.go_to(victim, 300 * ONE, 900 * ONE)
    play.cast(mage, "fireball", victim)
    assert play.combat.skills.casting(mage) and play.buffs(victim) and victim.waypoint
    saved = FIREBALL + DUMMY, play.world.snapshot().to_bytes(), play.world.tick
    theirs = subprocess.check_output([sys.executable, "-c", RESUME], input=pickle.dumps(saved))
    for line in theirs.split():
        play.step()
        assert play.world.hash() == int(line)
    assert victim.y > fixed.of(300)
