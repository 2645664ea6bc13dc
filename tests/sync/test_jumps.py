"""Who is told of a jump, and what it leaves alone."""

from dataclasses import replace

import pytest

from tests.combat.scenes import duel
from tests.support.feeds import Theatre
from tests.support.games import Unit, fog
from tests.support.pitch import FLIGHT_TICKS, Ball, Bird, assert_flew_without_streaks, pitch
from tickwright.combat.space import Walls
from tickwright.games import td
from tickwright.sim import (
    ONE,
    EntityPredictor,
    Interest,
    Row,
    RulesError,
    Setup,
    World,
    column,
)
from tickwright.sim.jumps import ANY_ROW, JUMPS_KEPT
from tickwright.sync.view_snapshot import AS_OF


def jumps_told(viewer):
    return [(jump.id, state.tick - jump.age) for state in viewer.states for jump in state.jumps]


def test_marking_a_jump_changes_no_hash():
    def mark_everything(world: World):
        for bird in world[Bird]:
            world.mark_jump(bird)

    marking = replace(pitch, systems=[*pitch.systems, mark_everything])
    worlds = [World(each, Setup.filled(each, 2)) for each in (pitch, marking)]
    for world in worlds:
        world.step()
    assert worlds[0].snapshot().to_bytes() == worlds[1].snapshot().to_bytes()
    assert [len(world.jump_log.ids_at(1)) for world in worlds] == [0, 1]


def test_declaring_an_angle_or_a_shared_table_changes_no_hash():
    def rules_hash(shared, **declared):
        class Dial(Row, shared=shared):
            hand: int = column(**declared)

        return replace(pitch, tables=[Dial]).rules_hash

    assert rules_hash(False) == rules_hash(True, angle=60) != rules_hash(False, smooth=True)


@pytest.mark.parametrize("missed", [1, 4, 2 * FLIGHT_TICKS])
def test_a_client_that_was_skipped_over_a_jump_learns_of_it_and_of_nothing_else(missed):
    theatre, places = Theatre(pitch, players=2), []
    viewer, _ = theatre.viewer(-1), theatre.viewer(-1)
    for tick in range(1, 60):
        viewer.backlog = (1 << 20) * (FLIGHT_TICKS <= tick < FLIGHT_TICKS + missed)
        theatre.tick()
        for part in (0.1, 0.4, 0.7):
            places.append(viewer.follower.interpolated((tick + part) / 30)["bird"][0].x)
    assert_flew_without_streaks(places)
    full = next(state for state in viewer.states[1:] if not state.back)
    assert full.jump_history == full.tick - 1
    assert [full.tick - jump.age for jump in full.jumps] == [*range(12, full.tick + 1, 12)]


def test_a_jump_is_told_only_to_those_who_see_both_of_its_ends():
    theatre = Theatre(replace(fog, vision=None))
    world, viewer = theatre.world, theatre.viewer(0)
    # The first ids are also those of seats, which everyone is sent.
    moves = [(500, 600), (10, 500), (500, 10), (10, 20)]
    units = [world.spawn(Unit(x=start)) for start, _ in moves]
    theatre.tick()
    for unit, (_, end) in zip(units, moves, strict=True):
        unit.x = end
        world.mark_jump(unit)
    theatre.tick()
    viewer.subscriber.need_full_state()
    theatre.tick()
    assert jumps_told(viewer) == [(units[-1].id, 2)] * 2


def test_a_jump_whose_values_are_held_back_is_told_at_once_and_again_with_them():
    seldom = Interest(follow=None, radius=1 << 20, margin=0, periods=(5, 5, 5))
    theatre = Theatre(replace(pitch, interest=seldom), players=1)
    viewer, bird = theatre.viewer(0), theatre.world[Bird][0]
    theatre.tick(22)
    assert jumps_told(viewer) == [(bird.id, FLIGHT_TICKS), (bird.id, 16)]


@pytest.mark.parametrize("how", ["too many", "restored"])
def test_jumps_that_are_not_known_one_by_one_count_for_every_row(how):
    theatre = Theatre(pitch, players=1)
    world, viewer = theatre.world, theatre.viewer(0)
    theatre.tick(2)
    if how == "restored":
        ahead = World(pitch, world.setup)
        for _ in range(FLIGHT_TICKS + 1):
            ahead.step()
        world.restore(ahead.snapshot())
    else:
        world[Bird][0].x = 50_000
        for _ in range(JUMPS_KEPT + 1):
            world.mark_jump(world[Bird][0])
    theatre.tick()
    assert jumps_told(viewer) == [(ANY_ROW, world.tick)]
    times = [tick / 120 for tick in range(4 * world.tick + 14)]
    drawn = {viewer.follower.interpolated(now)["bird"][0].x for now in times}
    assert {x for x in drawn if x > 200} == {world[Bird][0].x}


def test_lag_compensation_is_asked_for_the_side_of_a_jump_that_is_on_the_screen():
    theatre = Theatre(pitch, players=1)
    viewer = theatre.viewer(0)
    theatre.tick(FLIGHT_TICKS)
    follower = viewer.follower
    follower.interpolated(0)
    # The viewer draws three ticks behind.
    asked = [follower.view_tick((FLIGHT_TICKS + 3 - back) / 30) for back in (1.3, 0.3, -0.1)]
    assert asked == [FLIGHT_TICKS - 1, FLIGHT_TICKS - 1, FLIGHT_TICKS]


def test_shared_rows_are_sent_on_every_tick_whatever_the_periods_and_the_budget():
    meagre = Interest(follow=None, radius=1 << 20, margin=0, periods=(4, 4, 4), budget_bytes=1)
    theatre = Theatre(replace(pitch, interest=meagre), players=1)
    theatre.world.spawn_many(Ball, 5, speed=4000)
    viewer, ages = theatre.viewer(0), set()
    for _ in range(8):
        theatre.tick()
        snapshot = viewer.follower.snapshot
        for name, table in (("ball", -2), ("bird", -1)):
            ages |= {(name, snapshot.tick - as_of) for as_of in snapshot.table(table)[:, AS_OF]}
    assert ages == {("ball", 0), *(("bird", age) for age in range(4))}


def test_other_seats_shared_rows_need_a_global_predictor():
    with pytest.raises(RulesError, match="a GlobalPredictor, to step the rows of disc"):
        replace(pitch, predictors=[EntityPredictor(Ball, print)])


def test_the_toolkit_marks_blinks_landings_revivals_and_the_areas_that_follow_them():
    play, a, b = duel("""
        units.ghost = { remains = true, stats = { max_hp = 1 } }
        areas.halo = { radius = 2, duration = 0, follows = "source" }
        areas.puddle = { radius = 2, duration = 0 }
        skills.blink.phases = { blink = 500 }
    """)
    combat, log = play.combat, play.world.jump_log
    ghost = play.spawn("ghost", (0, 900))
    halo, _ = (combat.areas.spawn(name, combat.by(a), 0, 0) for name in ("halo", "puddle"))
    play.world.spawn(play.world["obstacle"].kind.box(200 * ONE, 0, 40 * ONE, 40 * ONE))
    play.step()

    def jumped_in(act):
        count = log.count
        act()
        play.step(12)
        return [each.id for each in log.since(count)]

    assert jumped_in(lambda: combat.movement.push(b, 0, 30 * ONE, 3)) == []
    assert jumped_in(lambda: play.cast(a, "blink", (0, -200))) == [a.id, halo.id]
    into_the_box = (b, 300 * ONE, 0, 10)
    assert jumped_in(lambda: combat.movement.push(*into_the_box, walls=Walls.REFUSE)) == [b.id]
    assert jumped_in(lambda: combat.damage.deal(ghost, 9 * ONE, combat.by(b))) == []
    assert jumped_in(lambda: combat.units.revive(ghost)) == [ghost.id]


def test_a_creep_that_starts_its_path_again_is_marked_by_the_kernel():
    world = World(td.game, Setup.filled(td.game, 1, options={"scene": "stress"}))
    world.step()
    creep = world["creep"][0]
    creep.remaining = 1
    world.step()
    assert creep.id in world.jump_log.ids_at(2)
    assert len(world.jump_log.ids_at(2)) < 20
