"""Two-a-side disc football, in which every player predicts the ball."""

from pathlib import Path

from tickwright.sim import Game, GlobalPredictor, Option

from . import physics, pitch, referee
from .bot import bot
from .tables import TICK_HZ, Ball, Disc, FinalWhistle, Goal, Match, Stick, Team

CONTENT = {
    "half_length": pitch.HALF_LENGTH,
    "half_width": pitch.HALF_WIDTH,
    "run_off": pitch.RUN_OFF,
    "goal_half_width": pitch.GOAL_HALF_WIDTH,
    "goal_depth": pitch.GOAL_DEPTH,
    "post_radius": pitch.POST_RADIUS,
    "disc_radius": pitch.DISC_RADIUS,
    "ball_radius": pitch.BALL_RADIUS,
}
"""What the page needs in order to draw the pitch."""

game = Game(
    name="my_game",
    version=1,
    tick_hz=TICK_HZ,
    min_players=1,
    max_players=4,
    teams=2,
    team_names=["Red", "Blue"],
    late_join=True,
    modes=["statesync", "framesync"],
    options=[
        Option("seconds", 120, low=5, high=600),
        Option("overtime_seconds", 60, low=0, high=600),
    ],
    content=CONTENT,
    input=Stick,
    tables=[Match, Team, Disc, Ball],
    events=[Goal, FinalWhistle],
    setup=referee.set_up,
    systems=[physics.play, referee.watch_play],
    handlers=[referee.seat_players, referee.end_match],
    predictors=[GlobalPredictor(physics.predict)],
    result=referee.result,
    bot=bot,
    bot_interval=4,
    view=Path(__file__).with_name("web"),
)
