"""A creep's life: it enters a path, marches along it, and dies or gets through."""

from tickwright.combat import Combat, Cue, Died, displacement
from tickwright.games.td.catalogue import TICK_HZ, Catalogue
from tickwright.games.td.names import Buffs, Cues
from tickwright.games.td.tables import FULL_HEALTH, Battle, Creep, Leg, Player, Tower
from tickwright.sim import ONE, Batch, Fixed, Jumps, Table, World, kernel, mark_jump

CREEP_TEAM = 1
SPLIT_GAP = 24 * ONE


def entrances(world: World) -> list[int]:
    """The first leg of each path."""
    places: list[int] = world[Leg].column("first").nonzero()[0].tolist()
    return places


def path_length(world: World, entrance: int) -> Fixed:
    leg = world[Leg][entrance]
    return leg.length + leg.beyond


def release(combat: Combat, name: str, entrance: int, remaining: Fixed) -> None:
    """Put a creep on a path, as tough as the wave under way makes it."""
    world = combat.world
    creep = combat.units.spawn(
        name, team=CREEP_TEAM, entrance=entrance, leg=entrance, remaining=remaining
    )
    assert isinstance(creep, Creep)
    _place_on_path(creep, world[Leg])
    if (toughness := world[Battle][0].toughness) != ONE:
        combat.buffs.add(creep, Buffs.TOUGH, strength=toughness)


def _place_on_path(creep: Creep, legs: Table[Leg]) -> None:
    while creep.remaining < legs[creep.leg].beyond:
        creep.leg += 1
    leg = legs[creep.leg]
    short = creep.remaining - leg.beyond
    creep.x, creep.y = leg.x - leg.dx * short // leg.length, leg.y - leg.dy * short // leg.length
    creep.facing = leg.angle


@kernel
def _march(creeps: Table[Creep], legs: Table[Leg], loop: bool, tick: int, jumps: Jumps) -> int:
    """Move each creep along its path, and return how many have come to the end."""
    through = 0
    for creep in creeps:
        creep.health = (creep.hp * FULL_HEALTH - 1) // creep.max_hp + 1
        if not creep.rooted:
            creep.remaining -= displacement(creep.speed, tick, TICK_HZ)
        if creep.remaining <= 0 and loop:
            creep.leg = creep.entrance
            creep.remaining += legs[creep.leg].length + legs[creep.leg].beyond
            mark_jump(jumps, creep)
        if creep.remaining > 0:
            _place_on_path(creep, legs)
        else:
            through += 1
    return through


def march(world: World, combat: Combat, catalogue: Catalogue) -> None:
    creeps = world[Creep]
    if not _march(creeps, world[Leg], catalogue.scenario(world).loop, world.tick, world.jumps):
        return
    battle = world[Battle][0]
    for place in (creeps.column("remaining") <= 0).nonzero()[0].tolist():
        battle.lives = max(battle.lives - 1, 0)
        battle.leaks += 1
        _show(combat, Cues.LEAK, creeps[place])
        combat.units.remove(creeps[place])


def pay_bounties(world: World, combat: Combat, catalogue: Catalogue, deaths: Batch[Died]) -> None:
    for death in deaths:
        creep = world[Creep].get(death.target)
        if creep is None or creep.remaining <= 0:  # It got through earlier in this tick.
            continue
        kind = catalogue.creeps[creep.kind]
        world[Battle][0].kills += 1
        world[Player].column("gold")[:] += kind.bounty
        if tower := world[Tower].get(death.source):
            tower.kills += 1
            if builder := world.owned(Player, tower.seat):
                builder.kills += 1
        _show(combat, Cues.POP, creep)
        brood = [name for name, count in sorted(kind.splits.items()) for _ in range(count)]
        for place, name in enumerate(brood):
            behind = min(creep.remaining + place * SPLIT_GAP, path_length(world, creep.entrance))
            release(combat, name, creep.entrance, behind)


def _show(combat: Combat, cue: str, creep: Creep) -> None:
    kind = combat.rules.place("cues", cue)
    combat.world.emit(Cue(kind=kind, team=creep.team, unit=creep.id, x=creep.x, y=creep.y))
