"""The pitch's measurements. The centre spot is (0, 0), and Red attacks towards positive x."""

from tickwright.sim import ONE, Fixed

from .tables import RED, Disc

HALF_LENGTH = 460 * ONE
HALF_WIDTH = 230 * ONE
RUN_OFF = 44 * ONE
"""How far past the lines a disc may go, so that it can get behind a ball that lies on one."""

GOAL_HALF_WIDTH = 95 * ONE
GOAL_DEPTH = 40 * ONE
POST_RADIUS = 7 * ONE
POSTS = (
    (-HALF_LENGTH, -GOAL_HALF_WIDTH),
    (-HALF_LENGTH, GOAL_HALF_WIDTH),
    (HALF_LENGTH, -GOAL_HALF_WIDTH),
    (HALF_LENGTH, GOAL_HALF_WIDTH),
)

DISC_RADIUS = 18 * ONE
BALL_RADIUS = 11 * ONE


def forwards(team: int) -> int:
    """The sign of x at the goal that a team attacks."""
    return 1 if team == RED else -1


def kick_off_spot(disc: Disc, kick_off_team: int) -> tuple[Fixed, Fixed]:
    """Where a disc lines up. The one that takes the kick-off has the ball at its feet."""
    backwards = -forwards(disc.team)
    if disc.is_back:
        return backwards * 300 * ONE, backwards * 50 * ONE
    if disc.team == kick_off_team:
        return backwards * (DISC_RADIUS + BALL_RADIUS + 4 * ONE), 0
    return backwards * 150 * ONE, 0
