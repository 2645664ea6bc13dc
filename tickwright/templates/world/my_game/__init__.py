"""Eat pellets and smaller blobs, in a world that never ends."""

from pathlib import Path

from tickwright.sim import ONE, DropIn, EntityPredictor, Game, Interest

from . import rules
from .bot import bot

game = Game(
    name="my_game",
    version=1,
    tick_hz=rules.TICK_HZ,
    max_players=200,
    drop_in=DropIn(hold_s=20, keep_empty_s=600, bots=24),
    modes=["statesync"],
    input=rules.Steer,
    tables=[rules.Blob, rules.Pellet, rules.Leader],
    events=[rules.Eaten, rules.Departed],
    content={"size": rules.SIZE // ONE, "full_tilt": rules.FULL_TILT},
    setup=rules.scatter_pellets,
    systems=[rules.move, rules.eat_pellets, rules.eat_blobs, rules.each_second],
    handlers=[rules.come_and_go],
    interest=Interest(follow=rules.Blob, radius=720 * ONE, margin=40 * ONE, periods=(1, 1, 2)),
    predictors=[EntityPredictor(rules.Blob, rules.predict)],
    result=rules.result,
    bot=bot,
    bot_interval=10,
    view=Path(__file__).parent / "web",
)
