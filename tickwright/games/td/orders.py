"""Carries out what players ask for, or tells them why not."""

from tickwright.combat import Combat
from tickwright.games.td.catalogue import Catalogue, raised, upgrade_cost, upgrade_refusal
from tickwright.games.td.ground import placement_refusal
from tickwright.games.td.tables import NO_SEAT, Command, Order, Player, Reason, Refused, Tower
from tickwright.games.td.towers import equip, spawn_tower
from tickwright.games.td.waves import start_wave
from tickwright.sim import ONE, World


def obey(world: World, combat: Combat, catalogue: Catalogue) -> None:
    for command in world[Command]:
        if not command.order or not (player := world.owned(Player, command.seat)):
            continue
        if command.order == Order.START_WAVE:
            reason = start_wave(world, catalogue)
        elif command.order == Order.BUILD:
            reason = _build(combat, catalogue, player, command)
        else:
            reason = _manage(world, catalogue, player, command)
        if reason:
            world.emit(Refused(seat=command.seat, reason=reason))


def _build(combat: Combat, catalogue: Catalogue, player: Player, command: Command) -> Reason | None:
    scenario = catalogue.scenario(combat.world)
    roster = (catalogue.towers[name] for name in scenario.towers)
    if not (kind := next((each for each in roster if each.id == command.kind), None)):
        return Reason.NOT_IN_ROSTER
    x, y = command.x * ONE, command.y * ONE
    if reason := placement_refusal(combat.world, x, y, scenario.tower_radius):
        return reason
    if player.gold < kind.cost:
        return Reason.NO_GOLD
    player.gold -= kind.cost
    cause = combat.by_input(player.seat, f"build {kind.name}")
    spawn_tower(catalogue, kind, cause, player.seat, x, y)
    return None


def _manage(world: World, catalogue: Catalogue, player: Player, command: Command) -> Reason | None:
    tower = world[Tower].get(command.tower)
    if tower is None:
        return Reason.NO_TOWER
    if tower.seat not in (player.seat, NO_SEAT):
        return Reason.NOT_YOURS
    if command.order == Order.UPGRADE:
        return _upgrade(catalogue, player, tower, command.choice)
    if command.order == Order.AIM:
        tower.priority = command.choice
    else:
        player.gold += tower.refund
        world.despawn(tower)
    return None


def _upgrade(catalogue: Catalogue, player: Player, tower: Tower, path: int) -> Reason | None:
    if reason := upgrade_refusal(tower.levels, path):
        return reason
    cost = upgrade_cost(catalogue.towers[tower.kind], tower.levels[path])
    if player.gold < cost:
        return Reason.NO_GOLD
    player.gold -= cost
    equip(catalogue, tower, raised(tower.levels, path))
    return None
