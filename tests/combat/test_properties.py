"""Sweeps, paths, auras and jumps, each in many random scenes."""

import math
from dataclasses import replace
from functools import cache
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickwright.combat import Group, Obstacle, Rules, Unit, Walls, is_free
from tickwright.sim import ONE, Table
from tickwright.testing import Skirmish

seeds = st.integers(0, 1 << 32).map(Random)
RADIUS = 8
PAWN = f"units.pawn = {{ radius = {RADIUS}, stats = {{ max_hp = 100, speed = 600 }} }}\n"


@cache
def rules(toml):
    return Rules.from_toml(PAWN + toml)


def scene(toml="", *, check_rollback=False):
    return Skirmish(rules(toml), check_rollback=check_rollback)


def at(*numbers):
    return tuple(round(each * ONE) for each in numbers)


def spot(unit):
    return unit.x / ONE, unit.y / ONE


def box(play, x, y, width, height, turns=0):
    return play.world.spawn(Obstacle.box(*at(x, y, width, height, turns)))


def ring(play, corners):
    """Thin walls along the edges of a polygon, as a Tiled polygon gives."""
    for (x, y), (to_x, to_y) in zip(corners, [*corners[1:], corners[0]], strict=True):
        length, turns = math.hypot(to_x - x, to_y - y), math.atan2(to_y - y, to_x - x) / math.tau
        box(play, (x + to_x) / 2, (y + to_y) / 2, length, 2, turns % 1)


def square(x, y, half):
    return [(x - half, y - half), (x + half, y - half), (x + half, y + half), (x - half, y + half)]


def velocity(random, least, most):
    angle, speed = random.uniform(0, math.tau), random.uniform(least, most)
    return speed * math.cos(angle), speed * math.sin(angle)


# Sweeps

SWEPT = """
projectiles.shot = { speed = 780, radius = 2, damage = 1, pierce = 1 }
areas.wire = { radius = 2, duration = 0, on_enter = { damage = 1 }, on_exit = { damage = 10 } }
areas.blade = { radius = 2, duration = 0, follows = "source", on_enter = { damage = 1 } }
"""


def near_pass(random, vx, vy):
    """A start from which this relative velocity passes the origin, and whether it then touches."""
    aside = random.choice([random.uniform(0, 9), random.uniform(11, 25)]) * random.choice([-1, 1])
    seconds, speed = random.uniform(0.15, 0.3), math.hypot(vx, vy)
    start = -vx * seconds - vy / speed * aside, -vy * seconds + vx / speed * aside
    return start, abs(aside) < RADIUS + 2


@given(seeds, st.sampled_from(["pushed", "walking", "moved by the rules"]))
def test_a_shot_hits_a_moving_unit_exactly_when_their_ways_meet(random, how):
    vx, vy = velocity(random, 1200, 3000) if how == "pushed" else velocity(random, 300, 500)
    start, meets = near_pass(random, vx - 780, vy)
    play = scene(SWEPT)
    if how == "moved by the rules":
        play = with_system(play, lambda unit: move_by(unit, vx / 30, vy / 30))
    shooter, unit = play.spawn("pawn"), play.spawn("pawn", start, team=1)
    if how == "pushed":
        play.combat.movement.push(unit, *at(vx, vy), 30)
    elif how == "walking":
        unit.walk_x, unit.walk_y = at(vx / 600, vy / 600)
    play.combat.projectiles.launch("shot", 1, play.combat.by(shooter), x=0, y=0, angle=0)
    play.step(15)
    assert play.read(unit) == 100 - meets


def move_by(unit, dx, dy):
    unit.x += round(dx * ONE)
    unit.y += round(dy * ONE)


def with_system(play, act):
    """The same scene, in which the game's own rules `act` on team 1 at the start of each tick."""

    def system(units: Table[Unit]):
        for unit in units:
            if unit.team == 1:
                act(unit)

    game = play.world.game
    return Skirmish(replace(game, systems=[system, *game.systems]), check_rollback=False)


@pytest.mark.parametrize("how", ["teleport", "assignment"])
def test_a_unit_that_jumps_over_a_shot_is_not_hit(how):
    def jump(unit):
        if how == "teleport":
            play.combat.movement.teleport(unit, unit.x, -unit.y)
        else:
            unit.y = -unit.y

    play = with_system(scene(SWEPT), jump)
    shooter, unit = play.spawn("pawn"), play.spawn("pawn", (13, 100), team=1)
    play.combat.projectiles.launch("shot", 1, play.combat.by(shooter), x=0, y=0, angle=0)
    play.step()
    assert (spot(unit), play.read(unit)) == ((13, -100), 100)


@settings(max_examples=50)
@given(seeds, st.sampled_from(["wire", "blade"]))
def test_an_area_notices_a_unit_that_passes_through_it_between_ticks(random, area):
    vx, vy = velocity(random, 1200, 3000)
    start, meets = near_pass(random, vx, vy)
    play = scene(SWEPT)
    owner, unit = play.spawn("pawn"), play.spawn("pawn", start, team=1)
    play.combat.areas.spawn(area, play.combat.by(owner), 0, 0)
    if area == "wire":
        play.combat.movement.push(unit, *at(vx, vy), 30)
    else:
        play.combat.movement.push(owner, *at(-vx, -vy), 30)
    play.step(15)
    assert play.read(unit) == 100 - meets * (11 if area == "wire" else 1)


# Paths


def travel(play, unit, ticks=400):
    for _ in range(ticks):
        if not play.combat.movement.is_travelling(unit):
            return
        play.step()
    pytest.fail(f"it is still travelling, at {spot(unit)}")


@settings(max_examples=60)
@given(seeds, st.sampled_from(["go_to", "follow"]))
def test_a_body_arrives_whatever_is_built_in_its_way_or_throws_it_off(random, how):
    play = scene()
    unit, movement, goal = play.spawn("pawn"), play.combat.movement, at(900, 0)
    if how == "go_to":
        movement.go_to(unit, *goal, smooth=random.random() < 0.7)
    else:
        movement.follow(unit, [at(450, random.uniform(-100, 100)), goal])
    for x in (200, 450, 700):  # They are far enough apart to leave a way between them.
        play.step(random.randrange(1, 8))
        wall = box(
            play, x, random.uniform(-60, 60), 20, random.uniform(50, 400), random.uniform(0, 0.03)
        )
        if not is_free(unit.x, unit.y, unit.radius, 1, play.world[Obstacle]):
            play.world.despawn(wall)
        if random.random() < 0.5:
            walls = random.choice([Walls.SLIDE, Walls.NEAREST_FREE])
            movement.push(
                unit, *at(*velocity(random, 300, 1500)), 4, group=Group.CONTROL, walls=walls
            )
    travel(play, unit)
    assert (math.dist(spot(unit), (900, 0)) <= RADIUS, unit.arrived) == (True, True)


@settings(max_examples=30)
@given(seeds)
def test_a_body_stops_when_its_goal_or_it_is_walled_in(random):
    play = scene()
    unit = play.spawn("pawn")
    play.combat.movement.go_to(unit, *at(600, 0))
    play.step(2)
    half = random.uniform(12, 90)
    ring(play, square(*random.choice([(600, 0), spot(unit)]), half))
    travel(play, unit)
    assert math.dist(spot(unit), (600, 0)) > half


def test_a_body_that_is_thrown_past_a_corner_does_not_walk_back_to_it():
    play = scene(check_rollback=True)
    box(play, 100, -250, 20, 600)
    unit, movement = play.spawn("pawn"), play.combat.movement
    movement.go_to(unit, *at(600, -200))
    movement.push(unit, *at(3000, 0), 4, group=Group.CONTROL, walls=Walls.NEAREST_FREE)
    play.step(5)
    assert spot(unit)[0] > 400


def test_a_fast_body_does_not_arrive_through_a_thin_wall():
    play = scene(check_rollback=True)
    unit = play.spawn("pawn")
    play.combat.movement.go_to(unit, *at(19, 0))
    box(play, 9.5, 0, 1, 100)
    travel(play, unit)
    assert spot(unit) == (19, 0)


def test_move_to_still_ends_a_path_that_was_mended():
    play = scene('skills.march.phases = { timeout = 0.4, do = { move_to = "point" } }')
    unit = play.spawn("pawn")
    play.cast(unit, "march", (900, 0))
    box(play, 60, 0, 20, 100)
    play.advance(0.5)
    assert abs(spot(unit)[1]) > 20
    assert not play.combat.movement.is_travelling(unit)


def test_paths_that_are_over_leave_no_rows_behind():
    play = scene()
    arriving, forgotten, movement = play.spawn("pawn"), play.spawn("pawn"), play.combat.movement
    rows = sum(map(len, play.world.tables))
    for unit in (arriving, forgotten):
        movement.go_to(unit, *at(100, 0))
    play.step(10)
    movement.forget([arriving.id, forgotten.id])
    play.step(32)
    assert sum(map(len, play.world.tables)) == rows


# Auras

REAPPLY = ["refresh", "stack", "replace", "ignore", "separate"]


def aura_scene(reapply, **keywords):
    return scene(
        f"""
        buffs.banner.aura = {{ buff = "heart", within = 100, others = true }}
        buffs.ward = {{ immune_to = "kind" }}
        tags = ["kind"]
        [buffs.heart]
        tags = "kind"
        reapply = "{reapply}"
        max_stacks = {3 if reapply == "stack" else 1}
        every = 1
        on_tick = {{ damage = 1 }}
        """,
        **keywords,
    )


def hearts(play, unit):
    return play.combat.buffs.on(unit, "heart")


def add_bearer(play, strength):
    bearer = play.spawn("pawn", (50, 0))
    play.combat.buffs.add(bearer, "banner", strength=strength * ONE)
    return bearer


@settings(max_examples=60)
@given(seeds, st.sampled_from(REAPPLY))
def test_an_aura_has_no_gap_whatever_else_gives_its_buff(random, reapply):
    play = aura_scene(reapply)
    friend, buffs = play.spawn("pawn"), play.combat.buffs
    add_bearer(play, 2)
    others = []
    for tick in range(100):
        play.step()
        assert hearts(play, friend)
        if tick >= 60 or random.random() < 0.85:
            continue
        strength = random.randint(1, 4)
        if random.random() < 0.4:
            buffs.add(friend, "heart", seconds=random.randint(1, ONE // 2), strength=strength * ONE)
        elif others and random.random() < 0.5:
            others.pop().x = 5000 * ONE
        else:
            others.append(add_bearer(play, strength))
    for each in others:
        each.x = 5000 * ONE
    for _ in range(35):
        play.step()
        assert hearts(play, friend)
    assert [each.strength for each in hearts(play, friend)] == [2 * ONE]


@pytest.mark.parametrize("reapply", REAPPLY)
def test_an_aura_keeps_one_copy_ticking_and_lets_it_lapse_outside(reapply):
    play = aura_scene(reapply)
    friend, bearer = play.spawn("pawn"), add_bearer(play, 1)
    copies = set()
    for _ in range(70):
        play.step()
        copies.update(each.id for each in hearts(play, friend))
    assert (len(copies), play.read(friend)) == (1, 98)
    bearer.x = 5000 * ONE
    play.step(16)
    assert hearts(play, friend) == []


def test_a_weaker_aura_takes_over_the_same_copy_unless_the_unit_has_become_immune():
    play = aura_scene("refresh", check_rollback=True)
    friend, strong = play.spawn("pawn"), add_bearer(play, 2)
    play.step(7)
    add_bearer(play, 1)
    (first,) = [each.id for each in hearts(play, friend)]
    strong.x = 5000 * ONE
    play.step(10)
    assert [(each.id, each.strength) for each in hearts(play, friend)] == [(first, ONE)]
    play.combat.buffs.add(friend, "ward")
    play.step(17)
    assert hearts(play, friend) == []


# Jumps

JUMPS = """
skills.blink.phases = { blink = 400 }
skills.blink_back.phases = { blink = 400, walls = "last_valid" }
skills.blink_or_not.phases = { blink = 400, walls = "refuse" }
skills.dash.phases = { dash = 400, speed = 3000, walls = "nearest_free" }
skills.dash_back.phases = { dash = 400, speed = 3000, walls = "last_valid" }
skills.call.phases = { summon = "pawn", count = 3 }
skills.blink_anywhere.phases = { blink = 400, reachable = false }
skills.leap.phases = { dash = 400, speed = 3000, walls = "nearest_free", reachable = false }
[skills.throw.phases]
knockback = -400
to = "source"
away = "point"
speed = 3000
walls = "nearest_free"
"""
STAY_REACHABLE = ["blink", "blink_back", "blink_or_not", "dash", "dash_back", "throw", "call"]


def field():
    """A walled field from -200 to 200, a sealed room right of its middle, and a screen left."""
    play = scene(JUMPS)
    ring(play, square(0, 0, 200))
    ring(play, square(100, 0, 50))
    box(play, -100, 0, 20, 200)
    return play


def is_open(x, y, margin=0):
    return max(abs(x), abs(y)) < 200 - margin and max(abs(x - 100), abs(y)) > 50 + margin


@settings(max_examples=150)
@given(seeds, st.sampled_from(STAY_REACHABLE))
def test_a_jump_ends_in_a_free_place_that_a_walk_could_reach(random, skill):
    play = field()
    obstacles = play.world[Obstacle]
    unit = play.spawn("pawn", (random.uniform(-70, 30), random.uniform(-150, 150)))
    aim = random.choice(
        [
            (random.uniform(-230, 230), random.uniform(-230, 230)),
            (random.uniform(45, 155), random.uniform(-55, 55)),
        ]
    )
    play.cast(unit, skill, aim)
    play.step(5)
    for each in play.world[Unit]:
        assert is_open(*spot(each))
        assert is_free(each.x, each.y, each.radius, 1, obstacles)
    if skill != "call" and is_open(*aim) and is_free(*at(*aim), unit.radius + ONE, 1, obstacles):
        assert math.dist(spot(unit), aim) < 0.1


@pytest.mark.parametrize(
    ("skill", "end"),
    [
        ("blink", (191, 100)),
        ("blink_back", (191, 100)),
        ("blink_or_not", (0, 100)),
        ("blink_anywhere", (300, 100)),
        ("leap", (300, 100)),
    ],
)
def test_a_jump_out_of_the_field_stops_at_its_wall_unless_told_otherwise(skill, end):
    play = field()
    unit = play.spawn("pawn", (0, 100))
    play.cast(unit, skill, (300, 100))
    play.step(5)
    assert spot(unit) == pytest.approx(end, abs=0.1)


def test_a_blink_enters_a_room_whose_door_is_too_narrow_for_a_path():
    play = scene(JUMPS)
    for wall in [
        (0, -100, 200, 4),
        (0, 100, 200, 4),
        (-100, 0, 4, 200),
        (100, -58, 4, 84),
        (100, 58, 4, 84),
    ]:
        box(play, *wall)
    unit = play.spawn("pawn", (-200, 0))
    assert not play.combat.movement.find_path(
        unit.x, unit.y, 0, 50 * ONE, radius=unit.radius
    ).complete
    play.cast(unit, "blink", (0, 0))
    assert spot(unit) == (0, 0)


def test_a_teleport_by_the_rules_may_be_a_portal_into_a_sealed_room():
    play = field()
    unit = play.spawn("pawn")
    assert play.combat.movement.teleport(unit, *at(100, 0))
    assert spot(unit) == (100, 0)


@pytest.mark.parametrize("upset", ["dash", "blink", "death", "building"])
def test_a_jump_that_is_upset_beyond_a_wall_still_comes_home(upset):
    play = field()
    unit, movement = play.spawn("pawn", (0, 100)), play.combat.movement
    movement.push(unit, *at(1500, 0), 10, walls=Walls.REFUSE)
    play.step(6)
    assert not is_open(*spot(unit))
    if upset == "death":
        movement.forget([unit.id])
    elif upset == "building":
        box(play, 0, 100, 30, 30)
    else:
        play.cast(unit, upset, (700, 100))
    play.step(10)
    assert is_open(*spot(unit))
    assert is_free(unit.x, unit.y, unit.radius, 1, play.world[Obstacle])
