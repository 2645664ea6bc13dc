"""The map in play: woods, structures, waves of creeps, and how the match is won."""

from tickwright.combat import Died, MapObject, Obstacle
from tickwright.games.moba.battle import Battle
from tickwright.games.moba.names import Buffs
from tickwright.games.moba.tables import (
    ADVANCING,
    NO_LANE,
    NO_SEAT,
    STRUCTURE,
    TICK_HZ,
    Hero,
    Side,
    Site,
    Totals,
    Wood,
)
from tickwright.games.moba.travel import lay_corners
from tickwright.sim import ONE, Batch, Outcome, World

_STOPS_WALKERS = 0b011
_STOPS_SHOTS = 0b100
"""Heroes are `blocked_by` 1 and creeps by 2, so that neither jostles the other."""
_BORDER = 1024 * ONE
"""Over twice any blink, so that the nearest free place is never outside the map."""
_LANE_SLACK = 220 * ONE
_FILE_TICKS = TICK_HZ // 3
"""Between the creeps of one wave."""


def lay_out(battle: Battle) -> None:
    world = battle.world
    field = battle.field
    scenario = battle.scenario
    world.spawn(Totals())
    right, bottom = field.width, field.height
    for edges in (
        (-_BORDER, -_BORDER, right + _BORDER, 0),
        (-_BORDER, bottom, right + _BORDER, bottom + _BORDER),
        (-_BORDER, 0, 0, bottom),
        (right, 0, right + _BORDER, bottom),
    ):
        world.spawn(Obstacle.edges(*edges, layer=_STOPS_WALKERS))
    for wood in field.woods:
        left, top = wood.x - wood.width // 2, wood.y - wood.height // 2
        box = world.spawn(
            Wood(left=left, top=top, right=left + wood.width, bottom=top + wood.height)
        )
        layer = _STOPS_WALKERS | _STOPS_SHOTS
        world.spawn(Obstacle.edges(box.left, box.top, box.right, box.bottom, layer=layer))
    for team in (0, 1):
        firsts = [lay_corners(world, lane[:: 1 - 2 * team], _LANE_SLACK) for lane in field.lanes]
        world.spawn(Side(first_corner=firsts[0]))
        _spawn_structure(battle, scenario.fountain, field.fountains[team], NO_LANE)
    for place in field.cores:
        world.spawn(_spawn_structure(battle, scenario.core, place, NO_LANE))
    for place in field.of_kind("tower"):
        lane = field.lane_names.index(str(place.properties["lane"]).lower())
        world.spawn(_spawn_structure(battle, scenario.tower, place, lane))
    for site in world[Site]:
        if _is_guarded(battle, site):
            battle.combat.buffs.add(battle.combat.unit(site.unit), Buffs.WARDED)


def _spawn_structure(battle: Battle, name: str, place: MapObject, lane: int) -> Site:
    """Spawn a structure, and return a loose `Site` for it. Inner towers are of a higher level."""
    team = place.number("team") // ONE
    x, y = place.x, place.y
    tier = 0 if lane == NO_LANE else place.number("tier") // ONE
    unit = battle.combat.units.spawn(
        name, role=STRUCTURE, level=max(tier, 1), team=team, x=x, y=y, lane=lane
    )
    # It stays as rubble, so that paths never change.
    battle.world.spawn(Obstacle.circle(x, y, unit.radius, layer=_STOPS_WALKERS))
    return Site(unit=unit.id, kind=unit.kind, team=team, x=x, y=y, lane=lane, tier=tier)


def _towers(battle: Battle, team: int, lane: int) -> list[Site]:
    return [it for it in battle.world[Site] if it.standing and (it.team, it.lane) == (team, lane)]


def _is_guarded(battle: Battle, site: Site) -> bool:
    """A tower is safe behind a lower tier of its lane, and a core until a lane has no tower."""
    if site.tier:
        return any(each.tier < site.tier for each in _towers(battle, site.team, site.lane))
    return all(_towers(battle, site.team, lane) for lane in range(len(battle.field.lanes)))


def send_waves(battle: Battle) -> None:
    combat = battle.combat
    scenario = battle.scenario
    field = battle.field
    if combat.tick == max(combat.ticks(scenario.overtime), 1):
        combat.buffs.add(
            [each.unit for each in battle.world[Site] if each.standing], Buffs.CRUMBLING
        )
    since = combat.tick - max(combat.ticks(scenario.first_wave), 1)
    number, into = divmod(since, combat.ticks(scenario.wave_every))
    if since < 0 or into % _FILE_TICKS:
        return
    waves = [
        wave
        for wave in map(battle.codex.waves.__getitem__, scenario.waves)
        if number + 1 >= wave.first and (number + 1 - wave.first) % wave.every == 0
    ]
    place = into // _FILE_TICKS
    if place >= sum(len(wave.creeps) for wave in waves):
        return
    for team, side in enumerate(battle.world[Side]):
        corner = side.first_corner
        core = field.cores[1 - team]
        for lane, points in enumerate(field.lanes):
            due = (it for it in waves if not (it.breached and _towers(battle, 1 - team, lane)))
            x, y = points[-team]
            for name in [name for wave in due for name in wave.creeps][place : place + 1]:
                combat.units.spawn(
                    name,
                    team=team,
                    level=1 + number // scenario.waves_a_level,
                    x=x + combat.rng.between(-24, 24) * ONE,
                    y=y + combat.rng.between(-24, 24) * ONE,
                    lane=lane,
                    order=ADVANCING,
                    corner=corner,
                    goal_x=core.x,
                    goal_y=core.y,
                )
            corner += len(points)


def raze(battle: Battle, deaths: Batch[Died]) -> None:
    world = battle.world
    combat = battle.combat
    for site in [site for death in deaths for site in world[Site].where("unit", death.target)]:
        site.standing = False
        victors = world[Side][1 - site.team]
        victors.razed += 1
        if not site.tier and not any(each.won for each in world[Side]):
            victors.won = True
            world.finish()
        for other in world[Site]:
            if other.standing and other.team == site.team and not _is_guarded(battle, other):
                combat.buffs.remove(combat.unit(other.unit), Buffs.WARDED)


def result(world: World) -> Outcome:
    """A match that `ticks` cuts short goes to whoever has razed more, and then killed more.

    If the teams are level in both, it is a draw.
    """
    standing = [(side.won, side.razed, side.kills) for side in world[Side]]
    seated = [hero for hero in world[Hero] if hero.seat != NO_SEAT]
    winners = [hero.seat for hero in seated if standing[hero.team] > standing[1 - hero.team]]
    scores = {hero.seat: hero.kills for hero in seated}
    return Outcome(sorted(winners), scores, draw=standing[0] == standing[1])


def counters(world: World) -> dict[str, int]:
    totals = world[Totals][0]
    sides = world[Side]
    return {
        "attacks": totals.attacks,
        "creeps_slain": totals.creeps_slain,
        "heroes_slain": sum(side.kills for side in sides),
        "structures_razed": sum(side.razed for side in sides),
        "purchases": totals.purchases,
        "refusals": totals.refusals,
    }
