"""A MOBA for up to five against five. See docs/moba.md."""

from functools import partial
from pathlib import Path

from tickwright.combat import Rules, combat_part, game_from, movement_part
from tickwright.games.moba import bot, fighting, heroes, lanes, orders, steps, travel
from tickwright.games.moba.battle import Battle
from tickwright.games.moba.codex import Codex
from tickwright.games.moba.definitions import SECTIONS
from tickwright.games.moba.names import Scenarios
from tickwright.games.moba.tables import (
    TICK_HZ,
    Carried,
    Command,
    Corner,
    Earned,
    Fighter,
    Hero,
    Orders,
    Reason,
    Refused,
    Side,
    Site,
    Slain,
    Totals,
    Wood,
)
from tickwright.sim import ONE, EntityPredictor, Game, Option, Service, Vision, World

__all__ = [
    "Carried",
    "Command",
    "Earned",
    "Fighter",
    "Hero",
    "Orders",
    "Reason",
    "Refused",
    "Side",
    "Site",
    "Slain",
    "game",
]


def setup(world: World) -> None:
    lanes.lay_out(world.service(Battle))
    heroes.spawn_teams(world.service(Battle))


def build(rules: Rules) -> Game:
    codex = Codex(rules)
    scenarios = tuple(each.name for each in codex.scenarios)
    return Game(
        name="moba",
        version=1,
        max_players=10,
        teams=2,
        team_names=("Dawn", "Dusk"),
        picks=codex.heroes,
        pick_cards=[codex.card(name) for name in codex.heroes],
        # Or the pilot would spend a player's gold and skill points while their page reloads.
        drop_grace_s=15,
        tick_hz=TICK_HZ,
        options=[Option("scenario", Scenarios.VALLEY, choices=scenarios)],
        input=Orders,
        tables=[Hero, Carried, Site, Side, Corner, Wood, Totals],
        events=[Refused, Earned, Slain],
        services=[Service(Battle, partial(Battle, codex=codex))],
        setup=setup,
        systems=[
            orders.take_orders,
            lanes.send_waves,
            heroes.pay_wages,
            travel.forget_routes,
            fighting.attack,
            combat_part(rules, movement=movement_part(cell_size=48 * ONE, separation=True)),
        ],
        handlers=[heroes.follow_seats, heroes.settle_deaths, lanes.raze],
        after_tick=[fighting.look],
        vision=Vision(obstacles=Wood),
        predictors=[EntityPredictor(rules.unit_table, travel.predict)],
        result=lanes.result,
        counters=lanes.counters,
        bot=partial(bot.play, codex),
        bot_interval=bot.THINKS_EVERY_TICKS,
        view=Path(__file__).with_name("web"),
    )


game = game_from(
    Path(__file__).with_name("content"),
    build,
    unit=Fighter,
    steps=steps.STEPS,
    hooks=steps.HOOKS,
    sections=SECTIONS,
)
"""The MOBA's rules, with the content that ships with it."""
