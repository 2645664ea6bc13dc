"""Arena, a top-down shooter for 2 to 8 players. The first to the score limit wins."""

from functools import partial
from pathlib import Path

from tickwright.combat import Rules, combat_part, game_from
from tickwright.games.arena import movement, rules, weapons
from tickwright.games.arena.bot import bot
from tickwright.games.arena.tables import (
    Controls,
    Hero,
    Kill,
    Pickup,
    RailShot,
    Respawn,
    Totals,
    Wound,
)
from tickwright.sim import Game, GlobalPredictor, Option

__all__ = ["Controls", "Hero", "Kill", "Pickup", "RailShot", "Wound", "game"]


def _build(content: Rules) -> Game:
    return Game(
        name="arena",
        version=1,
        tick_hz=movement.TICK_HZ,
        min_players=2,
        max_players=8,
        late_join=True,
        modes=["framesync", "statesync"],
        input=Controls,
        tables=[Pickup, Totals],
        events=[RailShot, Wound, Kill, Respawn],
        options=[Option("score_limit", 5, low=1, high=100, lifted_by="ticks")],
        setup=rules.setup,
        systems=[movement.steer_heroes, weapons.shoot, combat_part(content), rules.collect],
        handlers=[rules.seat_heroes, rules.show_wounds, rules.score_kills, rules.respawn],
        predictors=[GlobalPredictor(movement.predict)],
        result=rules.result,
        counters=rules.counters,
        bot=partial(bot, content),
        view=Path(__file__).with_name("web"),
    )


game = game_from(
    Path(__file__).with_name("content"),
    _build,
    unit=Hero,
    steps=[weapons.Rail],
    sections={"pickups": rules.PickupType},
)
"""The arena's rules, with the content that ships with it."""
