"""A match from its start to its result: the scenario's opening position, its players, its score."""

from collections.abc import Iterator
from itertools import cycle, islice

from tickwright.combat import Combat
from tickwright.games.td.catalogue import Catalogue
from tickwright.games.td.creeps import entrances, path_length, release
from tickwright.games.td.definitions import Battleground, Garrison
from tickwright.games.td.ground import garrison_posts, lay_out
from tickwright.games.td.tables import NO_SEAT, Battle, Player, Plot, Tower
from tickwright.games.td.towers import spawn_tower
from tickwright.sim import Batch, Outcome, Presence, SeatChanged, World


def setup(world: World) -> Iterator[None]:
    combat = world.service(Combat)
    catalogue = world.service(Catalogue)
    scenario = catalogue.scenario(world)
    ground = catalogue.maps[scenario.map]
    world.spawn(Battle(lives=scenario.lives))
    lay_out(world, ground, world.option("tiles"))
    if scenario.garrison:
        yield from _post_garrison(combat, catalogue, ground, scenario.garrison)
    names = [name for name, count in sorted(scenario.creeps.items()) for _ in range(count)]
    for entrance in entrances(world):
        length = path_length(world, entrance)
        for place, name in enumerate(names):
            release(combat, name, entrance, length - length * place // len(names))
            yield


def _post_garrison(
    combat: Combat, catalogue: Catalogue, ground: Battleground, garrison: Garrison
) -> Iterator[None]:
    posts = list(islice(garrison_posts(ground, garrison.spacing), garrison.count))
    kinds = [catalogue.towers[name] for name in garrison.towers]
    cause = combat.by()
    for plot in combat.world[Plot]:
        for place, ((x, y), kind) in enumerate(zip(posts, cycle(kinds))):
            tower = spawn_tower(catalogue, kind, cause, NO_SEAT, plot.x + x, plot.y + y)
            # Out of step with each other, as towers that were built one by one are.
            tower.ready_at = 1 + place % tower.reload
            yield


def seat_players(world: World, catalogue: Catalogue, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED and not world.owned(Player, change.seat):
            world.spawn(Player(seat=change.seat, gold=catalogue.scenario(world).gold))
        elif change.presence == Presence.LEFT:
            owners = world[Tower].column("seat")
            owners[owners == change.seat] = NO_SEAT


def result(world: World) -> Outcome:
    scores = {player.seat: player.kills for player in world[Player]}
    return Outcome(sorted(scores) if world[Battle][0].won else (), scores)


def counters(world: World) -> dict[str, int]:
    battle = world[Battle][0]
    totals = {name: getattr(battle, name) for name in ("shots", "hits", "kills", "leaks", "lives")}
    return totals | {"waves": battle.wave - battle.running, "towers": len(world[Tower])}
