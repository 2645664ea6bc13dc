"""How discs and the ball move. The server runs `play`, and each player's client runs `predict`.

All numbers are fixed-point integers, so that both get exactly the same answer. Speeds are in
units a tick. A "normal" is the direction, of length `ONE`, in which two things touch.
"""

from tickwright.sim import ONE, Fixed, Table, View, World, fixed

from . import pitch
from .tables import Ball, Body, Disc, Match, Stick

ACCELERATION = fixed.of("0.24")
KICK_SPEED = fixed.of("7.5")
KICK_REACH = pitch.DISC_RADIUS + pitch.BALL_RADIUS + 8 * ONE
TICKS_BETWEEN_KICKS = 12
BALL_TOP_SPEED = 11 * ONE
"""No more than the ball's radius, so that it cannot skip over a post in one tick."""

# The share of its speed that a body keeps on each tick.
DISC_GLIDE = fixed.of("0.93")
BALL_GLIDE = fixed.of("0.982")

# The share of its speed with which a body comes back from what it hits.
DISC_BOUNCE = fixed.of("0.3")
WALL_BOUNCE = fixed.of("0.75")
NET_BOUNCE = fixed.of("0.1")

# The share of a collision that the second body takes. The lighter it is, the more it takes.
EQUAL_SHARE = fixed.of("0.5")
BALL_SHARE = fixed.of("0.8")


def play(world: World, sticks: Table[Stick]) -> None:
    """One tick on the server, which has everyone's input."""
    for disc in world[Disc]:
        obey(disc, sticks[disc.seat])
    step(world)


def predict(view: View, seat: int, stick: Stick) -> None:
    """One tick on a client, which has only its own. The others carry on as they were."""
    if disc := view.owned(Disc, seat):
        obey(disc, stick)
    step(view)


def obey(disc: Disc, stick: Stick) -> None:
    disc.move_x = stick.move_x
    disc.move_y = stick.move_y
    disc.is_kicking = stick.kick == 1


def step(view: View) -> None:
    """Move everything on by one tick, unless it is waiting for a kick-off."""
    match = view[Match][0]
    if view.tick == match.line_up_at:
        line_up(view, match.kick_off_team)
    if match.line_up_at <= view.tick < match.whistle_at:
        return

    ball = view[Ball][0]
    was_in_net = abs(ball.x) > pitch.HALF_LENGTH
    for disc in view[Disc]:
        kick(disc, ball, view.tick)
        run(disc)
    roll(ball)

    for disc in view[Disc]:
        for other in view[Disc]:
            if disc.id < other.id:
                collide(disc, other, 2 * pitch.DISC_RADIUS, EQUAL_SHARE)
        if collide(disc, ball, pitch.DISC_RADIUS + pitch.BALL_RADIUS, BALL_SHARE):
            disc.touched_at = view.tick

    for disc in view[Disc]:
        confine_disc(disc)
    confine_ball(ball, was_in_net)


def line_up(view: View, kick_off_team: int) -> None:
    place(view, view[Ball][0], 0, 0)
    for disc in view[Disc]:
        x, y = pitch.kick_off_spot(disc, kick_off_team)
        place(view, disc, x, y)


def place(view: View, body: Body, x: Fixed, y: Fixed) -> None:
    """Put a body down at rest. The mark stops it from being drawn flying there."""
    body.x, body.y = x, y
    body.speed_x, body.speed_y = 0, 0
    view.mark_jump(body)


def kick(disc: Disc, ball: Ball, tick: int) -> None:
    """Send the ball straight away from a disc that is kicking, if it is in reach."""
    if not disc.is_kicking or tick < disc.kicked_at + TICKS_BETWEEN_KICKS:
        return
    if fixed.length(ball.x - disc.x, ball.y - disc.y) > KICK_REACH:
        return
    normal_x, normal_y = direction(ball.x - disc.x, ball.y - disc.y)
    run_up = max(speed_along(disc, normal_x, normal_y), 0)
    push(ball, normal_x, normal_y, KICK_SPEED + run_up - speed_along(ball, normal_x, normal_y))
    disc.kicked_at = tick
    disc.touched_at = tick


def run(disc: Disc) -> None:
    # Resizing makes a diagonal no faster than a straight line.
    gain_x, gain_y = fixed.resize(disc.move_x * ONE, disc.move_y * ONE, ACCELERATION)
    disc.speed_x += gain_x
    disc.speed_y += gain_y
    slide(disc, DISC_GLIDE)


def roll(ball: Ball) -> None:
    if fixed.length(ball.speed_x, ball.speed_y) > BALL_TOP_SPEED:
        ball.speed_x, ball.speed_y = fixed.resize(ball.speed_x, ball.speed_y, BALL_TOP_SPEED)
    slide(ball, BALL_GLIDE)


def slide(body: Body, glide: Fixed) -> None:
    """Move a body at its speed, and then slow it down."""
    body.x += body.speed_x
    body.y += body.speed_y
    # `resize` rounds towards zero, so a body comes to rest whichever way it is going.
    slower = fixed.mul(fixed.length(body.speed_x, body.speed_y), glide)
    body.speed_x, body.speed_y = fixed.resize(body.speed_x, body.speed_y, slower)


def collide(first: Body, second: Body, radii: Fixed, second_share: Fixed) -> bool:
    """Part two bodies that overlap, and bounce them off each other. Returns whether they did."""
    overlap = radii - fixed.length(second.x - first.x, second.y - first.y)
    if overlap <= 0:
        return False
    normal_x, normal_y = direction(second.x - first.x, second.y - first.y)
    closing_speed = speed_along(first, normal_x, normal_y) - speed_along(second, normal_x, normal_y)
    rebound = fixed.mul(max(closing_speed, 0), ONE + DISC_BOUNCE)
    first_share = ONE - second_share
    shift(first, normal_x, normal_y, -fixed.mul(overlap, first_share))
    shift(second, normal_x, normal_y, fixed.mul(overlap, second_share))
    push(first, normal_x, normal_y, -fixed.mul(rebound, first_share))
    push(second, normal_x, normal_y, fixed.mul(rebound, second_share))
    return True


def confine_disc(disc: Disc) -> None:
    bounce_off_posts(disc, pitch.DISC_RADIUS, DISC_BOUNCE)
    beyond_lines = pitch.RUN_OFF - pitch.DISC_RADIUS
    keep_within(disc, pitch.HALF_LENGTH + beyond_lines, pitch.HALF_WIDTH + beyond_lines, 0)


def confine_ball(ball: Ball, was_in_net: bool) -> None:
    """The lines are walls to the ball, except between the posts."""
    radius = pitch.BALL_RADIUS
    back_of_net = pitch.HALF_LENGTH + pitch.GOAL_DEPTH
    bounce_off_posts(ball, radius, WALL_BOUNCE)
    if was_in_net:
        keep_within(ball, back_of_net - radius, pitch.GOAL_HALF_WIDTH - radius, NET_BOUNCE)
    elif abs(ball.y) >= pitch.GOAL_HALF_WIDTH:
        keep_within(ball, pitch.HALF_LENGTH - radius, pitch.HALF_WIDTH - radius, WALL_BOUNCE)


def bounce_off_posts(body: Body, radius: Fixed, bounce: Fixed) -> None:
    for post_x, post_y in pitch.POSTS:
        overlap = radius + pitch.POST_RADIUS - fixed.length(body.x - post_x, body.y - post_y)
        if overlap > 0:
            normal_x, normal_y = direction(body.x - post_x, body.y - post_y)
            closing_speed = max(-speed_along(body, normal_x, normal_y), 0)
            shift(body, normal_x, normal_y, overlap)
            push(body, normal_x, normal_y, fixed.mul(closing_speed, ONE + bounce))


def keep_within(body: Body, limit_x: Fixed, limit_y: Fixed, bounce: Fixed) -> None:
    """Bounce a body's centre off the sides of a box round the centre spot."""
    body.x, body.speed_x = bounce_between(body.x, body.speed_x, limit_x, bounce)
    body.y, body.speed_y = bounce_between(body.y, body.speed_y, limit_y, bounce)


def bounce_between(at: Fixed, speed: Fixed, limit: Fixed, bounce: Fixed) -> tuple[Fixed, Fixed]:
    if at > limit:
        return limit, -fixed.mul(abs(speed), bounce)
    if at < -limit:
        return -limit, fixed.mul(abs(speed), bounce)
    return at, speed


def direction(x: Fixed, y: Fixed) -> tuple[Fixed, Fixed]:
    """A vector's direction. Two things on the very same spot must part somehow, so that is +x."""
    if x == 0 and y == 0:
        return ONE, 0
    return fixed.resize(x, y, ONE)


def speed_along(body: Body, normal_x: Fixed, normal_y: Fixed) -> Fixed:
    return fixed.mul(body.speed_x, normal_x) + fixed.mul(body.speed_y, normal_y)


def shift(body: Body, normal_x: Fixed, normal_y: Fixed, distance: Fixed) -> None:
    body.x += fixed.mul(normal_x, distance)
    body.y += fixed.mul(normal_y, distance)


def push(body: Body, normal_x: Fixed, normal_y: Fixed, speed: Fixed) -> None:
    body.speed_x += fixed.mul(normal_x, speed)
    body.speed_y += fixed.mul(normal_y, speed)
