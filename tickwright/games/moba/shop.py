"""Buying, carrying and selling items."""

from tickwright.games.moba.battle import Battle
from tickwright.games.moba.tables import BAG_SIZE, Carried, Fighter, Hero, Reason


def bag_of(battle: Battle, unit: int) -> list[Carried]:
    return battle.world[Carried].where("unit", unit)


def in_slot(battle: Battle, unit: int, slot: int) -> Carried | None:
    return next((each for each in bag_of(battle, unit) if each.slot == slot), None)


def buy(battle: Battle, hero: Hero, item_id: int) -> Reason:
    if item_id not in battle.codex.items:
        return Reason.NO_SUCH_ITEM
    item = battle.codex.items[item_id]
    unit = battle.body_of(hero)
    taken = [each.slot for each in bag_of(battle, unit.id)]
    if not _is_at_shop(battle, unit):
        return Reason.NOT_AT_SHOP
    if len(taken) == BAG_SIZE:
        return Reason.BAG_FULL
    if hero.gold < item.cost:
        return Reason.NO_GOLD
    hero.gold -= item.cost
    battle.totals.purchases += 1
    slot = next(each for each in range(BAG_SIZE) if each not in taken)
    battle.world.spawn(Carried(unit=unit.id, team=unit.team, slot=slot, item=item.id))
    if item.buff:
        battle.combat.buffs.add(unit, item.buff, battle.combat.by(unit), seconds=0)
    if item.skill:
        battle.combat.skills.learn(unit, item.skill)
    return Reason.NONE


def sell(battle: Battle, hero: Hero, slot: int) -> Reason:
    unit = battle.body_of(hero)
    if not (carried := in_slot(battle, unit.id, slot)):
        return Reason.NO_SUCH_ITEM
    if not _is_at_shop(battle, unit):
        return Reason.NOT_AT_SHOP
    hero.gold += battle.codex.items[carried.item].cost // 2
    discard(battle, unit, carried)
    return Reason.NONE


def discard(battle: Battle, unit: Fighter, carried: Carried) -> None:
    """Take an item from a unit. Its skill keeps its cooldown, so buying it again gains nothing."""
    combat = battle.combat
    items = battle.codex.items
    item = items[carried.item]
    battle.world.despawn(carried)
    left = [items[each.item] for each in bag_of(battle, unit.id)]
    if item.buff:
        combat.buffs.remove(unit, item.buff)
        for _ in range(sum(each.buff == item.buff for each in left)):
            combat.buffs.add(unit, item.buff, combat.by(unit), seconds=0)
    if item.skill and all(each.skill != item.skill for each in left):
        combat.skills.learn(unit, item.skill, 0)


def _is_at_shop(battle: Battle, unit: Fighter) -> bool:
    return not unit.hp or battle.field.in_shop(unit.team, unit.x, unit.y)
