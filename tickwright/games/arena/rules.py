"""Lives, pickups and the score."""

from tickwright.games.arena import layout
from tickwright.games.arena.movement import DASH_TICKS, RADIUS
from tickwright.games.arena.tables import (
    FULL_HP,
    MEDKIT,
    OVERDRIVE,
    Hero,
    Hit,
    Kill,
    Pickup,
    Totals,
    Wall,
)
from tickwright.sim import (
    ONE,
    Batch,
    Outcome,
    Presence,
    SeatChanged,
    Table,
    Tick,
    World,
    fixed,
    kernel,
)

RESPAWN_WAIT = 45
SHIELD_TICKS = 45
PICKUP_REACH = RADIUS + 14 * ONE
PICKUP_WAIT = 360
MEDKIT_HP = 50
OVERDRIVE_TICKS = 180


def setup(world: World) -> None:
    world.spawn(Totals())
    for left, top, right, bottom in layout.WALLS:
        world.spawn(Wall(left=left * ONE, top=top * ONE, right=right * ONE, bottom=bottom * ONE))
    for kind, points in ((MEDKIT, layout.MEDKITS), (OVERDRIVE, layout.OVERDRIVES)):
        for x, y in points:
            world.spawn(Pickup(kind=kind, x=x * ONE, y=y * ONE))


def seat_heroes(world: World, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            _revive(world, world.spawn(Hero(seat=change.seat)))
        elif change.presence == Presence.LEFT and (hero := world.owned(Hero, change.seat)):
            world.despawn(hero)
            if len(world[Hero]) < 2:
                world.finish()


def _revive(world: World, hero: Hero) -> None:
    """Bring a hero back at one of the two spawn points farthest from any rival."""
    rivals = [(other.x, other.y) for other in world[Hero] if other.hp]

    def room(point: tuple[int, int]) -> int:
        gaps = (fixed.length(point[0] * ONE - x, point[1] * ONE - y) for x, y in rivals)
        return min(gaps, default=0)

    x, y = sorted(layout.SPAWNS, key=room, reverse=True)[world.rng().below(2)]
    hero.x, hero.y, hero.hp, hero.shield_left = x * ONE, y * ONE, FULL_HP, SHIELD_TICKS


@kernel
def count_down(heroes: Table[Hero], totals: Table[Totals]) -> None:
    for hero in heroes:
        totals[0].dashes += hero.dash_left == DASH_TICKS
        hero.gun_wait = max(hero.gun_wait - 1, 0)
        hero.rail_wait = max(hero.rail_wait - 1, 0)
        hero.respawn_wait = max(hero.respawn_wait - 1, 0)
        hero.shield_left = max(hero.shield_left - 1, 0)
        hero.overdrive_left = max(hero.overdrive_left - 1, 0)


def respawn(world: World, heroes: Table[Hero]) -> None:
    for hero in heroes:
        if hero.hp == 0 and hero.respawn_wait == 0:
            _revive(world, hero)


@kernel
def collect(heroes: Table[Hero], pickups: Table[Pickup], totals: Table[Totals], tick: Tick) -> None:
    for pickup in pickups:
        for hero in heroes:
            if tick < pickup.ready_at or hero.hp == 0:
                continue
            if fixed.length(hero.x - pickup.x, hero.y - pickup.y) > PICKUP_REACH:
                continue
            if pickup.kind == OVERDRIVE:
                hero.overdrive_left = OVERDRIVE_TICKS
            elif hero.hp < FULL_HP:
                hero.hp = min(hero.hp + MEDKIT_HP, FULL_HP)
            else:
                continue
            pickup.ready_at = tick + PICKUP_WAIT
            totals[0].pickups += 1


def take_hits(world: World, hits: Batch[Hit]) -> None:
    for hit in hits:
        victim = world.owned(Hero, hit.victim)
        if victim is None or victim.hp == 0 or victim.shield_left:
            hit.damage = 0
            continue
        world[Totals][0].hits += 1
        victim.hp = max(victim.hp - hit.damage, 0)
        if victim.hp == 0:
            victim.deaths += 1
            victim.respawn_wait, victim.overdrive_left = RESPAWN_WAIT, 0
            world.emit(Kill(attacker=hit.attacker, victim=hit.victim))


def score_kills(world: World, kills: Batch[Kill]) -> None:
    for kill in kills:
        if attacker := world.owned(Hero, kill.attacker):
            attacker.kills += 1
            if attacker.kills >= world.option("score_limit") and not world.option("ticks"):
                world.finish()


def result(world: World) -> Outcome:
    return Outcome.by_score({hero.seat: hero.kills for hero in world[Hero]})


def counters(world: World) -> dict[str, int]:
    totals = world[Totals][0]
    return {
        "shots": totals.shots,
        "hits": totals.hits,
        "kills": sum(hero.kills for hero in world[Hero]),
        "dashes": totals.dashes,
        "pickups": totals.pickups,
    }
