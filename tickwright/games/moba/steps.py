"""This game's own actions and hooks, for its content to use."""

from typing import Literal

from tickwright.combat import Action, Choice, Context, Unit, UnitAction, Whole, hook
from tickwright.games.moba import heroes, orders, shop, tactics
from tickwright.games.moba.battle import battle_of, fighter
from tickwright.games.moba.names import Skills
from tickwright.games.moba.tables import ADVANCING, ATTACKING, HERO, MOVING

_WARD_LIMIT_PERCENT = 10


class Order(Action):
    """Orders the source as a player would: to attack the target, or to walk `toward` a place."""

    order: Choice[Literal["attack", "move", "attack_move"]]
    toward: Choice[Literal["target", "home", "front"]] = "target"

    def run(self, context: Context) -> str | None:
        battle = battle_of(context)
        unit = fighter(context.source)
        if self.order == "attack":
            target = fighter(context.target)
            if not target.spotted:
                return "its target is hidden"
            if (unit.order, unit.target) == (ATTACKING, target.id):
                return None
            if reason := orders.attack(battle, unit, target, context):
                return reason.name.lower().replace("_", " ")
        else:
            order = MOVING if self.order == "move" else ADVANCING
            goal = context.spot("target")
            if self.toward == "home":
                goal = tactics.home(battle.codex, battle.world, unit.team)
            elif self.toward == "front":
                goal = tactics.front(battle.codex, battle.world, unit)
            is_fighting_its_way = unit.order == ADVANCING and unit.target
            if tactics.is_bound_for(unit, order, goal) or (
                order == ADVANCING and is_fighting_its_way
            ):
                return None
            orders.walk(battle, unit, order, goal, context)
        orders.announce(battle, unit, context)
        return None


class Heel(Action):
    """A summon joins its summoner's attack, or else fights its way back to its summoner."""

    heel: bool

    def run(self, context: Context) -> str | None:
        battle = battle_of(context)
        unit = fighter(context.source)
        if not (master := battle.units.get(unit.summoner)):
            return "it has no summoner"
        prey = battle.units.get(master.target)
        if not self.heel or (prey and not orders.attack(battle, unit, prey, context)):
            return None
        if not unit.target:
            orders.walk(battle, unit, ADVANCING, (master.x, master.y), context)
        return None


class Spend(Action):
    """Spends a hero's skill points or its gold as a bot would. It fails if it cannot."""

    spend: Choice[Literal["points", "gold"]]

    def run(self, context: Context) -> str | None:
        battle = battle_of(context)
        unit = fighter(context.source)
        if not (hero := battle.hero_of(unit.id)):
            return "it is not a hero"
        if self.spend == "points":
            slot = tactics.next_skill_to_learn(battle.codex, battle.world, hero, unit)
            return (
                "it has nothing to learn"
                if slot is None or heroes.learn(battle, hero, slot)
                else None
            )
        item = tactics.next_purchase(battle.codex, battle.world, hero)
        return "it has nothing to buy" if not item or shop.buy(battle, hero, item.id) else None


class Flush(Action):
    """Succeeds if a hero has this much gold, and something to spend it on."""

    flush: Whole

    def run(self, context: Context) -> str | None:
        battle = battle_of(context)
        hero = battle.hero_of(context.source.id)
        if hero and hero.gold >= self.flush:
            return None if tactics.next_purchase(battle.codex, battle.world, hero) else "it has all"
        return "it has too little gold"


class SendHome(UnitAction):
    """Puts a hero at its fountain, and revives it if it is dead."""

    send_home: bool

    def apply(self, context: Context, unit: Unit) -> str | None:
        if not self.send_home or fighter(unit).role != HERO:
            return "only a hero has a home"
        heroes.send_home(battle_of(context), fighter(unit))
        context.combat.units.revive(unit)
        return None


@hook("respawn")
def resume_pilot(context: Context) -> None:
    """Death stops every behaviour, so a hero that nobody plays needs its pilot again."""
    battle = battle_of(context)
    if (hero := battle.hero_of(context.source.id)) and hero.piloted:
        heroes.hand_over(battle, hero, piloted=True)


@hook("kill")
def renew_reckoning(context: Context) -> None:
    """Killing a hero ends Reckoning's cooldown."""
    ability = context.combat.skills.ability(context.source, Skills.RECKONING)
    if ability and fighter(context.target).role == HERO:
        ability.ready_at = ability.full_at = context.combat.tick


@hook("damage_taken")
def blunt_heavy_blows(context: Context) -> None:
    """No one hit takes more than a tenth of the holder's health."""
    most = context.source.max_hp * _WARD_LIMIT_PERCENT // 100
    context.event.amount = min(context.event.amount, most)


STEPS = (Order, Heel, Spend, Flush, SendHome)
HOOKS = (resume_pilot, renew_reckoning, blunt_heavy_blows)
