import pytest

from tickwright.combat import Combat
from tickwright.games import arena, swarm
from tickwright.games.arena import Controls, Hero, Pickup
from tickwright.sim import ONE, Frame, Setup, World
from tickwright.sync.messages import input_values
from tickwright.testing import simulate


def duel(first=(400, 280), second=(600, 280), **options):
    world = World(arena.game, Setup.filled(arena.game, 2, 0, options))
    for hero, (x, y) in zip(world[Hero], (first, second), strict=True):
        hero.x, hero.y = x * ONE, y * ONE
        world.service(Combat).buffs.remove(hero, "fresh")
    return world, *world[Hero]


def press(world, seat=0, ticks=1, lag=0, **controls):
    world.step(Frame(((seat, lag, *input_values(Controls(**controls))),)))
    for _ in range(ticks - 1):
        world.step()


def test_heroes_slide_along_walls_and_dash_once_per_cooldown():
    world, hero, _ = duel(first=(30, 280))
    press(world, ticks=10, move_x=-1, move_y=1)
    assert hero.x // ONE == 18 and hero.y > 330 * ONE
    press(world, ticks=5, move_x=1, dash=1)
    press(world, ticks=5, move_x=1, dash=1)
    assert hero.x // ONE == 18 + 5 * 24 + 5 * 8


def test_bullets_hurt_heroes_and_stop_at_walls():
    clear, _, exposed = duel()
    covered, _, sheltered = duel((400, 400), (600, 400))
    for world in (clear, covered):
        press(world, fire=1)
        press(world, ticks=15)
    assert (exposed.hp, sheltered.hp) == (86 * ONE, 100 * ONE)


@pytest.mark.parametrize(("lag", "hp"), [(0, 100), (5, 100), (11, 65)])
def test_the_rail_hits_where_the_shooter_saw_its_target(lag, hp):
    world, _, target = duel()
    world.step()
    press(world, seat=1, ticks=10, move_y=1)
    press(world, rail=1, lag=lag)
    assert target.hp == hp * ONE


def test_a_kill_scores_respawns_and_ends_the_match_at_the_limit_unless_ticks_is_set():
    for options, over in (({}, True), ({"ticks": 999}, False)):
        world, killer, victim = duel(score_limit=1, **options)
        victim.hp = 1
        press(world, rail=1)
        assert (killer.kills, world.over, list(world.outcome().winners)) == (1, over, [0])
    press(world, ticks=45)
    assert victim.hp == 100 * ONE


def test_a_medkit_heals_and_then_waits():
    world, hero, _ = duel(first=(640, 70))
    hero.hp = 10 * ONE
    press(world, ticks=30)
    assert (hero.hp, world[Pickup][0].ready_at) == (60 * ONE, 361)


def test_an_overdrive_doubles_the_rate_of_fire():
    shots = []
    for spot in ((400, 280), (640, 400)):
        world, _, _ = duel(first=spot)
        world.step()
        press(world, ticks=32, fire=1, aim=256)
        shots.append(arena.game.counters(world)["shots"])
    assert shots == [4, 8]


def test_bullets_pass_through_a_dashing_hero():
    world, _, dodger = duel(second=(560, 280))
    press(world, fire=1)
    press(world, ticks=1)
    press(world, seat=1, ticks=15, move_x=-1, dash=1)
    assert dodger.hp == dodger.max_hp


@pytest.mark.parametrize("players", [2, 8])
def test_bots_play_arena_to_a_winner(players):
    world, _ = simulate(arena.game, Setup.filled(arena.game, players, 3))
    assert max(world.outcome().scores.values()) == 5
    assert min(arena.game.counters(world).values()) > 0


def test_swarm_is_the_benchmarks_workload():
    world = World(swarm.game, Setup.filled(swarm.game, 8, 1, {"npcs": 100}))
    for _ in range(600):
        before = world[swarm.Npc].matrix().copy()
        world.step()
        after = world[swarm.Npc].matrix()
        assert (after[:, 1:3] != before[:, 1:3]).any(axis=1).all()
        assert (after[:, 3] != before[:, 3]).sum() == 1
        assert 5 <= (abs(after[:, 4:]) != abs(before[:, 4:])).any(axis=1).sum() <= 10
        assert 0 <= after[:, 1:3].min() <= after[:, 1:3].max() <= 4095
