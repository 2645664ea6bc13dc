"""td, a co-operative tower defence for 1 to 4 players. See docs/td.md."""

from pathlib import Path

from tickwright.combat import Rules, combat_part, game_from
from tickwright.games.td import creeps, orders, scenes, towers, waves
from tickwright.games.td.bot import THINKS_EVERY_TICKS, Bot
from tickwright.games.td.catalogue import TICK_HZ, Catalogue
from tickwright.games.td.definitions import SECTIONS
from tickwright.games.td.names import Buffs, Cues, Scenarios
from tickwright.games.td.tables import (
    Battle,
    Command,
    Creep,
    Leg,
    Order,
    Player,
    Plot,
    Priority,
    Reason,
    Refused,
    Tower,
    WaveCleared,
)
from tickwright.sim import ONE, Game, Interest, Lifetime, Option, Service

__all__ = [
    "Battle",
    "Command",
    "Creep",
    "Leg",
    "Order",
    "Player",
    "Plot",
    "Priority",
    "Reason",
    "Refused",
    "Tower",
    "WaveCleared",
    "game",
]

INTEREST = Interest(
    # With no row to follow the circle is on the origin, where it takes in all of the meadow.
    follow=None,
    radius=1400 * ONE,
    margin=60 * ONE,
    max_viewport=1200 * ONE,
    periods=(2, 3, 3),
    budget_bytes=520,
)


def build(rules: Rules) -> Game:
    catalogue = Catalogue(rules)
    scenes_offered = tuple(each.name for each in catalogue.scenarios)
    # Content that lacks what the rules name is refused now, not in the middle of a match.
    rules.place("buffs", Buffs.TOUGH)
    rules.mask("cues", [Cues.LEAK, Cues.POP])
    return Game(
        name="td",
        version=1,
        max_players=4,
        tick_hz=TICK_HZ,
        pace_control=True,
        input=Command,
        tables=[Battle, Player, Plot, Leg, Tower],
        events=[Refused, WaveCleared],
        options=[
            Option("scene", Scenarios.MEADOW, choices=scenes_offered),
            Option("tiles", 1, low=1, high=16, room_high=5),
        ],
        services=[Service(Catalogue, lambda: catalogue, Lifetime.PROCESS)],
        setup=scenes.setup,
        systems=[orders.obey, waves.send_creeps, creeps.march, towers.fire, combat_part(rules)],
        handlers=[scenes.seat_players, towers.count_hits, creeps.pay_bounties],
        after_tick=[waves.judge],
        interest=INTEREST,
        result=scenes.result,
        counters=scenes.counters,
        bot=Bot(catalogue),
        bot_interval=THINKS_EVERY_TICKS,
        view=Path(__file__).with_name("web"),
    )


game = game_from(Path(__file__).with_name("content"), build, unit=Creep, sections=SECTIONS)
"""The tower defence's rules, with the content that ships with it."""
