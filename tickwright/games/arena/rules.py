"""Lives, pickups and the score."""

from tickwright.combat import Amount, Combat, Definition, Died, Hit, Obstacle, Plan, Size
from tickwright.games.arena.tables import Hero, Kill, Pickup, Respawn, Totals, Wound
from tickwright.sim import (
    ONE,
    Batch,
    Fixed,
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
PICKUP_RADIUS = 14 * ONE


class PickupType(Definition):
    """A kind of pickup. One lies at each map object of its name, and comes back after `wait`."""

    wait: Size
    when: Amount | None = None
    do: Plan


def setup(world: World) -> None:
    rules = world.service(Combat).rules
    layout = rules.maps["arena"]
    world.spawn(Totals())
    for wall in layout.of_kind("wall"):
        for obstacle in wall.obstacles(Obstacle):
            world.spawn(obstacle)
    for kind in rules.library(PickupType):
        for spot in layout.of_kind(kind.name):
            world.spawn(Pickup(kind=kind.id, x=spot.x, y=spot.y))


def seat_heroes(world: World, combat: Combat, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            x, y = _spawn_point(combat)
            combat.units.spawn("hero", seat=change.seat, team=change.seat, x=x, y=y)
        elif change.presence == Presence.LEFT and (hero := world.owned(Hero, change.seat)):
            combat.units.remove(hero)
            if sum(each.leaves_at > world.tick for each in world[Hero]) < 2:
                world.finish()


def _spawn_point(combat: Combat) -> tuple[Fixed, Fixed]:
    """One of the two that are farthest from any living hero."""
    living = [(hero.x, hero.y) for hero in combat.world[Hero] if hero.hp]

    def room(point: tuple[Fixed, Fixed]) -> Fixed:
        return min((fixed.length(point[0] - x, point[1] - y) for x, y in living), default=0)

    points = [(each.x, each.y) for each in combat.rules.maps["arena"].of_kind("spawn")]
    return sorted(points, key=room, reverse=True)[combat.world.rng().below(min(len(points), 2))]


def respawn(combat: Combat, heroes: Table[Hero], due: Batch[Respawn]) -> None:
    for each in due:
        if hero := heroes.get(each.hero):
            hero.x, hero.y = _spawn_point(combat)
            combat.units.revive(hero)


def _can_take(hero: Hero, pickup: Pickup, tick: int) -> bool:
    gap = fixed.length(hero.x - pickup.x, hero.y - pickup.y)
    return tick >= pickup.ready_at and hero.hp > 0 and gap <= hero.radius + PICKUP_RADIUS


@kernel
def _any_can_take(heroes: Table[Hero], pickups: Table[Pickup], tick: int) -> bool:
    for pickup in pickups:
        for hero in heroes:
            if _can_take(hero, pickup, tick):
                return True
    return False


def collect(combat: Combat, heroes: Table[Hero], pickups: Table[Pickup], tick: Tick) -> None:
    for pickup in pickups if _any_can_take(heroes, pickups, tick) else ():
        kind = combat.rules.library(PickupType)[pickup.kind]
        for hero in (each for each in heroes if _can_take(each, pickup, tick)):
            context = combat.by(hero, hero).copy(definition=kind)
            if not kind.when or kind.when(context):
                context.perform(kind.do)
                pickup.ready_at = tick + combat.ticks(kind.wait)
                combat.world[Totals][0].pickups += 1
                break


def show_wounds(world: World, combat: Combat, hits: Batch[Hit]) -> None:
    for hit in hits:
        if hit.dealt:
            world[Totals][0].hits += 1
            attacker = combat.unit(hit.source).seat
            victim = combat.unit(hit.target).seat
            world.emit(Wound(attacker=attacker, victim=victim, damage=hit.amount // ONE))


def score_kills(world: World, heroes: Table[Hero], deaths: Batch[Died]) -> None:
    for death in deaths:
        victim = heroes.get(death.target)
        attacker = heroes.get(death.credit)
        if victim is None:
            continue
        victim.deaths += 1
        victim.respawn_at = world.tick + RESPAWN_WAIT
        world.after(RESPAWN_WAIT, Respawn(hero=victim.id))
        if attacker:
            attacker.kills += 1
            world.emit(Kill(attacker=attacker.seat, victim=victim.seat))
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
