"""Wizards duel with fireballs. The first to three kills wins."""

from pathlib import Path

from tickwright.combat import Rules, combat_part, game_from
from tickwright.games.starter import rules
from tickwright.games.starter.bot import bot
from tickwright.sim import EntityPredictor, Game, Option

HERE = Path(__file__).parent


def build(content: Rules) -> Game:
    return Game(
        name="starter",
        version=1,
        tick_hz=rules.TICK_HZ,
        min_players=2,
        max_players=4,
        input=rules.Controls,
        events=[rules.Respawn],
        options=[Option("score_limit", 3, low=1, high=50, lifted_by="ticks")],
        setup=rules.build_walls,
        systems=[rules.obey, combat_part(content)],
        handlers=[rules.seat_wizards, rules.score_kills, rules.respawn],
        predictors=[EntityPredictor(content.unit_table, rules.predict)],
        result=rules.result,
        bot=bot,
        view=HERE / "web",
    )


game = game_from(HERE / "content", build, unit=rules.Wizard)
