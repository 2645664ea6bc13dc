"""A player. Whoever of a team is better placed goes for the ball, and the other covers behind."""

from tickwright.sim import ONE, Fixed, Rng, View, fixed

from . import pitch
from .physics import KICK_REACH, direction
from .tables import Ball, Disc, Stick

Point = tuple[Fixed, Fixed]

LOOK_AHEAD_TICKS = 12
BRAKING_TICKS = 7
CLOSE_ENOUGH = 5 * ONE
SHOOTING_RANGE = 460 * ONE
LINED_UP = fixed.of("0.85")
"""The cosine of the widest angle between its run and its aim at which a bot goes into the ball."""


def bot(view: View, seat: int, rng: Rng) -> Stick:
    me = view.owned(Disc, seat)
    if me is None:
        return Stick()
    ball = view[Ball][0]
    teammates = [disc for disc in view[Disc] if disc.team == me.team]
    attacker = min(teammates, key=lambda disc: distance_to_attack(disc, ball))
    if attacker.id == me.id:
        x, y = attacking_spot(me, ball, open_side(view, me, ball))
    else:
        x, y = covering_spot(me, ball)
    # A little unsteadiness keeps two bots from leaning on the ball for ever.
    move_x, move_y = steer(me, x, y + rng.between(-8, 8) * ONE)
    return Stick(move_x=move_x, move_y=move_y, kick=int(should_kick(me, ball)))


def distance_to_attack(disc: Disc, ball: Ball) -> Fixed:
    """How far a disc is from the ball, counting the way round if it has run past."""
    run_past = max((disc.x - ball.x) * pitch.forwards(disc.team), 0)
    return fixed.length(ball.x - disc.x, ball.y - disc.y) + 2 * run_past


def open_side(view: View, me: Disc, ball: Ball) -> Fixed:
    """The y to aim at: inside whichever post the last defender is further from covering."""
    forwards = pitch.forwards(me.team)
    rivals = [disc for disc in view[Disc] if disc.team != me.team]
    keeper = max(rivals, key=lambda disc: disc.x * forwards, default=None)
    if keeper is None or keeper.x * forwards < ball.x * forwards:
        return 0
    inside_post = pitch.GOAL_HALF_WIDTH * 2 // 3
    return -inside_post if keeper.y > ball.y // 2 else inside_post


def attacking_spot(me: Disc, ball: Ball, goal_y: Fixed) -> Point:
    """The ball, once this disc is behind it as seen from the goal. Until then, the way there."""
    ball_x = ball.x + ball.speed_x * LOOK_AHEAD_TICKS
    ball_y = ball.y + ball.speed_y * LOOK_AHEAD_TICKS
    ball_x = fixed.clamp(ball_x, -pitch.HALF_LENGTH, pitch.HALF_LENGTH)
    ball_y = fixed.clamp(ball_y, -pitch.HALF_WIDTH, pitch.HALF_WIDTH)
    goal_x = pitch.forwards(me.team) * pitch.HALF_LENGTH
    aim_x, aim_y = direction(goal_x - ball_x, goal_y - ball_y)
    run_x, run_y = direction(ball_x - me.x, ball_y - me.y)
    alignment = fixed.mul(run_x, aim_x) + fixed.mul(run_y, aim_y)
    if alignment > LINED_UP:
        return ball_x, ball_y
    if alignment > 0:
        return ball_x - fixed.mul(aim_x, KICK_REACH), ball_y - fixed.mul(aim_y, KICK_REACH)
    # From in front, pass the ball on the nearer side, so as not to knock it the wrong way.
    side = 1 if fixed.mul(run_x, aim_y) > fixed.mul(run_y, aim_x) else -1
    return (
        ball_x - fixed.mul(aim_x + side * aim_y, KICK_REACH),
        ball_y - fixed.mul(aim_y - side * aim_x, KICK_REACH),
    )


def covering_spot(me: Disc, ball: Ball) -> Point:
    """Two thirds of the way from its own goal to the ball, and nearer the middle."""
    goal_x = -pitch.forwards(me.team) * pitch.HALF_LENGTH
    return goal_x + (ball.x - goal_x) * 2 // 3, ball.y // 3


def should_kick(me: Disc, ball: Ball) -> bool:
    """Shoot when on target, clear from its own half, and knock the ball off a wall."""
    if fixed.length(ball.x - me.x, ball.y - me.y) > 2 * KICK_REACH:
        return False
    forwards = pitch.forwards(me.team)
    kick_x, kick_y = direction(ball.x - me.x, ball.y - me.y)
    is_by_wall = abs(ball.y) > pitch.HALF_WIDTH - KICK_REACH
    if kick_x * forwards <= 0:
        return False
    if ball.x * forwards < 0 or is_by_wall:
        return True
    to_goal_line = pitch.HALF_LENGTH - ball.x * forwards
    crosses_at = ball.y + kick_y * to_goal_line // abs(kick_x)
    return to_goal_line < SHOOTING_RANGE and abs(crosses_at) < pitch.GOAL_HALF_WIDTH


def steer(me: Disc, x: Fixed, y: Fixed) -> tuple[int, int]:
    """The nearest of the stick's eight directions to a spot, allowing for the disc's slide."""
    way_x = x - me.x - me.speed_x * BRAKING_TICKS
    way_y = y - me.y - me.speed_y * BRAKING_TICKS
    dead_zone = max(fixed.length(way_x, way_y) * 3 // 8, CLOSE_ENOUGH)
    return lean(way_x, dead_zone), lean(way_y, dead_zone)


def lean(way: Fixed, dead_zone: Fixed) -> int:
    return 0 if abs(way) < dead_zone else fixed.clamp(way, -1, 1)
