"""Arena, a top-down shooter for 2 to 8 players. The first to the score limit wins."""

from pathlib import Path

from tickwright.games.arena import layout, movement, rules, weapons
from tickwright.games.arena.bot import bot
from tickwright.games.arena.tables import (
    Bullet,
    Controls,
    Hero,
    Hit,
    Kill,
    Pickup,
    RailShot,
    Totals,
    Wall,
)
from tickwright.sim import Game, GlobalPredictor, Option

__all__ = ["Bullet", "Controls", "Hero", "Hit", "Kill", "Pickup", "RailShot", "Wall", "game"]

game = Game(
    name="arena",
    version=1,
    min_players=2,
    max_players=8,
    late_join=True,
    modes=["framesync", "statesync"],
    input=Controls,
    tables=[Hero, Bullet, Pickup, Wall, Totals],
    events=[RailShot, Hit, Kill],
    options=[Option("score_limit", 5, low=1, high=100)],
    content={
        "size": [layout.WIDTH, layout.HEIGHT],
        "walls": layout.WALLS,
        "spawns": layout.SPAWNS,
        "medkits": layout.MEDKITS,
        "overdrives": layout.OVERDRIVES,
    },
    setup=rules.setup,
    systems=[
        movement.move_heroes,
        rules.count_down,
        weapons.shoot,
        weapons.fly_bullets,
        rules.collect,
        rules.respawn,
    ],
    handlers=[rules.seat_heroes, rules.take_hits, rules.score_kills],
    predictors=[GlobalPredictor(movement.predict)],
    result=rules.result,
    counters=rules.counters,
    bot=bot,
    view=Path(__file__).with_name("web"),
)
