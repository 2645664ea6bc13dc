"""The service that this game's systems, actions and hooks share."""

import numpy as np

from tickwright.combat import Combat, Context, Unit
from tickwright.games.moba.codex import Codex
from tickwright.games.moba.tables import Fighter, Hero, Totals
from tickwright.sim import World


class Battle:
    """One match's tables, toolkit and content, gathered for the rules to use."""

    def __init__(self, world: World, codex: Codex) -> None:
        self.world = world
        self.codex = codex
        self.combat = world.service(Combat)
        self.scenario = codex.scenario(world)
        self.field = codex.field(world)
        self.units = world[Fighter]
        self.heroes = world[Hero]
        self.follow_ups = np.zeros((0, 2), np.int64)
        """Scratch space for the `fight` kernel."""

        rules = codex.rules
        self.hears_orders = 1 << rules.place("events", "order")
        self.hears_attacks = 1 << rules.place("events", "attack_start")
        self.stunned = rules.tag_set(["state.stunned"]).exact
        self.protected = rules.tag_set(["state.invulnerable", "state.untargetable"]).exact

    def on_restore(self) -> None:
        """Do nothing, so that the service is kept after a restore. It caches no state."""

    @property
    def totals(self) -> Totals:
        """The one row of counts."""
        return self.world[Totals][0]

    def hero_of(self, unit: int) -> Hero | None:
        """The scoreboard's row for the unit with this id, or None if that is not a hero."""
        return next(iter(self.heroes.where("unit", unit)), None)

    def body_of(self, hero: Hero) -> Fighter:
        """The unit that a scoreboard's row is about."""
        return fighter(self.combat.unit(hero.unit))


def battle_of(context: Context) -> Battle:
    return context.combat.world.service(Battle)


def fighter(unit: Unit) -> Fighter:
    """The toolkit's units are all rows of this game's table."""
    assert isinstance(unit, Fighter)
    return unit
