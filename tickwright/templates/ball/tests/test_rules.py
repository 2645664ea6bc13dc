"""The rules, stepped by hand with no server."""

import pytest
from tickwright.sim import ONE, Frame, Presence, SeatChange, Setup, World, fixed
from tickwright.testing import simulate

from my_game import game, pitch
from my_game.referee import BREAK_TICKS, COUNTDOWN_TICKS
from my_game.tables import BLUE, RED, TICK_HZ, Ball, Disc, Match, Stick, Team


def kicked_off(players=2, **options):
    """A world whose next tick is the first of play. Seat 0 is Red, and has the ball."""
    world = World(game, Setup.filled(game, players, options=options))
    play(world, COUNTDOWN_TICKS - 1)
    return world


def play(world, ticks, sticks=None):
    for _ in range(ticks):
        world.step(sticks or {})


def shoot(world, x, y, speed_x):
    ball = world[Ball][0]
    ball.x, ball.y = x, y
    ball.speed_x = speed_x * ONE
    play(world, 20)
    return ball


def score(world):
    return [team.goals for team in world[Team]]


def test_nothing_moves_before_the_whistle():
    world = World(game, Setup.filled(game, 2))
    play(world, COUNTDOWN_TICKS - 1, {0: Stick(move_x=1, kick=1)})
    assert world[Ball][0].x == 0
    play(world, 1, {0: Stick(move_x=1, kick=1)})
    assert world[Ball][0].x > 0


def test_a_kick_needs_the_ball_in_reach_and_beats_a_push():
    kicked = kicked_off()
    pushed = kicked_off()
    missed = kicked_off()
    play(kicked, 12, {0: Stick(kick=1)})
    play(pushed, 12, {0: Stick(move_x=1)})
    play(missed, 12, {1: Stick(kick=1)})
    assert kicked[Ball][0].x > 3 * pushed[Ball][0].x > missed[Ball][0].x == 0


def test_a_disc_barges_another_without_passing_through():
    world = kicked_off()
    red, blue = world[Disc]
    red.x, red.y, blue.x, blue.y = 0, 100 * ONE, 50 * ONE, 100 * ONE
    play(world, 60, {0: Stick(move_x=1)})
    assert blue.x > 80 * ONE
    assert blue.x - red.x > 2 * pitch.DISC_RADIUS - ONE


@pytest.mark.parametrize("y", [pitch.GOAL_HALF_WIDTH, 2 * pitch.GOAL_HALF_WIDTH])
def test_a_shot_comes_back_off_the_post_or_the_wall(y):
    world = kicked_off()
    ball = shoot(world, pitch.HALF_LENGTH - 50 * ONE, y, speed_x=11)
    assert ball.speed_x < 0
    assert score(world) == [0, 0]


def test_a_goal_counts_once_and_the_other_team_kicks_off():
    world = kicked_off()
    play(world, 1, {0: Stick(kick=1)})
    ball = shoot(world, pitch.HALF_LENGTH, 0, speed_x=5)
    play(world, BREAK_TICKS)
    red, blue = world[Disc]
    assert (score(world), red.goals) == ([1, 0], 1)
    assert (ball.x, ball.y, ball.speed_x) == (0, 0, 0)
    assert fixed.length(blue.x, blue.y) < fixed.length(red.x, red.y)


def test_an_own_goal_counts_for_the_team_and_for_no_player():
    world = kicked_off()
    shoot(world, -pitch.HALF_LENGTH, 0, speed_x=-5)
    assert score(world) == [0, 1]
    assert [disc.goals for disc in world[Disc]] == [0, 0]


def test_level_scores_go_to_overtime_where_the_next_goal_wins():
    world = kicked_off(players=4, seconds=5)
    play(world, 5 * TICK_HZ + BREAK_TICKS + COUNTDOWN_TICKS)
    assert world[Match][0].is_overtime
    shoot(world, -pitch.HALF_LENGTH, 0, speed_x=-5)
    while not world.over:
        world.step()
    assert score(world) == [0, 1]
    assert [world.seats[seat].team for seat in world.outcome().winners] == [BLUE, BLUE]


@pytest.mark.parametrize("overtime_seconds", [0, 2])
def test_a_match_with_no_goal_is_a_draw(overtime_seconds):
    world = kicked_off(seconds=5, overtime_seconds=overtime_seconds)
    while not world.over:
        world.step()
    assert world.outcome().draw
    assert world[Match][0].is_overtime == bool(overtime_seconds)


def test_a_team_that_walks_off_loses_whatever_the_score():
    world = kicked_off()
    world[Team][RED].goals = 3
    world.step(Frame(changes=(SeatChange(0, Presence.LEFT),)))
    assert world.over
    assert list(world.outcome().winners) == [1]


def test_two_bots_beat_one():
    world, _ = simulate(game, Setup.filled(game, 3, seed=1, options={"seconds": 60}))
    red, blue = score(world)
    assert red > blue
