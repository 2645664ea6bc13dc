"""Turns inputs into orders, or into the reason why not."""

from tickwright.combat import Context
from tickwright.games.moba import heroes, shop
from tickwright.games.moba.battle import Battle
from tickwright.games.moba.definitions import HeroSkill, Point
from tickwright.games.moba.names import Tags
from tickwright.games.moba.tables import (
    ATTACKING,
    IDLE,
    Command,
    Fighter,
    Hero,
    Orders,
    Reason,
    Refused,
)
from tickwright.games.moba.travel import WALKS, plan_route
from tickwright.sim import ONE, Table

_FOR_SUMMONS = (Command.MOVE, Command.ATTACK, Command.ATTACK_MOVE, Command.STOP)


def take_orders(battle: Battle, inputs: Table[Orders]) -> None:
    for seat in inputs.column("command").nonzero()[0].tolist():
        orders = inputs[seat]
        for hero in battle.heroes.where("seat", seat):
            if reason := _obey(battle, hero, orders):
                battle.totals.refusals += 1
                battle.world.emit(Refused(seat=seat, command=orders.command, reason=reason))


def walk(battle: Battle, unit: Fighter, order: int, goal: Point, cause: Context) -> None:
    _begin(battle, unit, order, 0, cause)
    unit.goal_x, unit.goal_y = goal
    plan_route(battle, unit)


def attack(battle: Battle, unit: Fighter, target: Fighter, cause: Context) -> Reason:
    if target.team == unit.team or not target.hp:
        return Reason.BAD_TARGET
    if target.tags0 & battle.protected:
        return Reason.PROTECTED
    _begin(battle, unit, ATTACKING, target.id, cause)
    return Reason.NONE


def announce(battle: Battle, unit: Fighter, cause: Context) -> None:
    if unit.listens & battle.hears_orders:
        battle.combat.triggers.signal(unit, "order", cause.target, cause=cause)


def _begin(battle: Battle, unit: Fighter, order: int, target: int, cause: Context) -> None:
    if unit.rooted:
        for run in battle.combat.skills.casting(unit):
            if Tags.CHANNEL in battle.codex.skills[run.skill].tags.names:
                battle.combat.runs.stop(run, "it was given another order")
    if unit.strikes_at and target != unit.target:
        unit.strikes_at = unit.ready_at = 0
    unit.order = order
    unit.target = target
    unit.corner = 0
    unit.replans_at = 0
    unit.cause = cause.parent
    unit.cause_root = cause.root


def _obey(battle: Battle, hero: Hero, orders: Orders) -> Reason:
    command = Command(orders.command)
    unit = battle.units.get(orders.unit or hero.unit)
    if not unit or hero.unit not in (unit.id, unit.summoner):
        return Reason.NOT_YOURS
    if unit.summoner and command not in _FOR_SUMMONS:
        return Reason.UNABLE
    match command:
        case Command.LEARN:
            return heroes.learn(battle, hero, orders.slot)
        case Command.BUY:
            return shop.buy(battle, hero, orders.target)
        case Command.SELL:
            return shop.sell(battle, hero, orders.slot)
    if not unit.hp:
        return Reason.NONE if command == Command.RELEASE else Reason.DEAD

    # One answer for an id that is hidden and for one that is unused, so that probing tells nothing.
    target = battle.units.get(orders.target)
    is_visible = target and (target.spotted or target.team == unit.team)
    if orders.target and not is_visible:
        return Reason.HIDDEN
    cause = battle.combat.by_input(hero.seat, command.name.lower(), unit)
    cause.target = target or cause.target
    cause.x, cause.y = orders.x * ONE, orders.y * ONE
    reason = _act(battle, unit, command, orders.slot, target, cause)
    if not reason:
        announce(battle, unit, cause)
    return reason


def _act(
    battle: Battle,
    unit: Fighter,
    command: Command,
    slot: int,
    target: Fighter | None,
    cause: Context,
) -> Reason:
    match command:
        case Command.MOVE | Command.ATTACK_MOVE:
            walk(battle, unit, WALKS[command], (cause.x, cause.y), cause)
        case Command.STOP:
            _begin(battle, unit, IDLE, 0, cause)
        case Command.ATTACK:
            return attack(battle, unit, target, cause) if target else Reason.BAD_TARGET
        case Command.CAST:
            return _cast(battle, unit, battle.codex.bar(unit.kind)[slot], target, cause)
        case Command.RELEASE:
            name = battle.codex.bar(unit.kind)[slot].name
            battle.combat.skills.hold(unit, name, target=target, point=(cause.x, cause.y))
            battle.combat.skills.release(unit, name)
        case Command.USE:
            if not (carried := shop.in_slot(battle, unit.id, slot)):
                return Reason.NO_SUCH_ITEM
            item = battle.codex.items[carried.item]
            if not item.skill:
                return Reason.PASSIVE
            reason = _cast(battle, unit, battle.codex.skills[item.skill], target, cause)
            if item.consumed and not reason:
                shop.discard(battle, unit, carried)
            return reason
    return Reason.NONE


def _cast(
    battle: Battle, unit: Fighter, skill: HeroSkill, target: Fighter | None, cause: Context
) -> Reason:
    aim = target if skill.aim == "unit" else None
    refusal = battle.combat.skills.press(
        unit, skill.name, target=aim, point=(cause.x, cause.y), cause=cause
    )
    leaves_its_route = Tags.MOTION in skill.tags.names and unit.order != ATTACKING
    if not refusal and (leaves_its_route or Tags.CHANNEL in skill.tags.names):
        unit.order = IDLE
        unit.target = 0
        unit.corner = 0
        unit.strikes_at = 0
    return Reason[refusal.name]
