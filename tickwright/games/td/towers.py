"""Raising towers, and their choice of target and their shots."""

from collections.abc import Sequence

import numpy as np

from tickwright.combat import Combat, Context, Hit
from tickwright.games.td.catalogue import Catalogue, refund
from tickwright.games.td.definitions import TowerType
from tickwright.games.td.tables import Battle, Creep, Priority, Tower
from tickwright.sim import (
    ONE,
    Batch,
    Fixed,
    Ints,
    Matrix,
    SpatialIndex,
    Table,
    World,
    fixed,
    kernel,
)

_COLUMN = Tower.__table__.index
_NEAREST = Priority.NEAREST.value
_MOST_HEALTH = Priority.MOST_HEALTH.value


def spawn_tower(
    catalogue: Catalogue, kind: TowerType, cause: Context, seat: int, x: Fixed, y: Fixed
) -> Tower:
    combat = cause.combat
    tower = combat.world.spawn(Tower(kind=kind.id, seat=seat, x=x, y=y))
    tower.root = cause.root or tower.id
    combat.trace.record(tower.id, "spawn", f"{kind.name} tower", cause.parent, target=tower.id)
    equip(catalogue, tower, tower.levels)
    return tower


def equip(catalogue: Catalogue, tower: Tower, levels: Sequence[int]) -> None:
    kind = catalogue.towers[tower.kind]
    tower.level_1, tower.level_2, tower.level_3 = levels
    tower.refund = refund(kind, levels)
    for name, value in catalogue.weapon(kind, levels)._asdict().items():
        setattr(tower, name, value)


def _target_score(tower: Tower, creep: Creep) -> int:
    if tower.priority < _NEAREST:
        measure = -creep.remaining
    elif tower.priority < _MOST_HEALTH:
        dx, dy = creep.x - tower.x, creep.y - tower.y
        measure = -dx * dx - dy * dy
    else:
        measure = creep.hp
    return -measure if tower.priority % 2 else measure


@kernel
def _aim(
    towers: Table[Tower], creeps: Table[Creep], space: SpatialIndex, found: Ints, tick: int
) -> None:
    """Each loaded tower with a creep's centre in range gets a `target`; ties go to the older."""
    for tower in towers:
        tower.target = 0
        if tower.ready_at > tick:
            continue
        best = -1
        most = 0
        for each in range(space.in_circle(tower.x, tower.y, tower.range, found)):
            place = found[each]
            score = _target_score(tower, creeps[place])
            better = best < 0 or score > most or (score == most and place < best)
            if better and creeps[place].remaining > 0:
                best = place
                most = score
        if best >= 0:
            creep = creeps[best]
            tower.target = creep.id
            tower.ready_at = tick + tower.reload
            tower.angle = fixed.atan2(creep.y - tower.y, creep.x - tower.x)


def fire(world: World, combat: Combat, catalogue: Catalogue) -> None:
    towers = world[Tower]
    creeps = world[Creep]
    targets = combat.targets
    if not len(creeps):
        return
    _aim(towers, creeps, targets.space(), targets.found, world.tick)
    firing = towers.matrix()[towers.column("target").nonzero()[0]]
    kinds = firing[:, _COLUMN["kind"]]
    for kind in sorted(set(kinds.tolist())):
        _launch(combat, catalogue.towers[kind].shot, firing[kinds == kind])


def _launch(combat: Combat, shot: str, towers: Matrix) -> None:
    counts = towers[:, _COLUMN["shots"]]
    if (total := int(counts.sum())) > len(towers):
        towers = towers.repeat(counts, axis=0)
        in_ring = np.arange(total) - (counts.cumsum() - counts).repeat(counts)
        towers[:, _COLUMN["angle"]] += in_ring * ONE // towers[:, _COLUMN["shots"]]
    same = ("x", "y", "target", "damage", "splash", "strength", "root")
    columns = {name: towers[:, _COLUMN[name]] for name in same}
    if combat.rules.projectiles[shot].flight != "homing":
        columns["distance"] = towers[:, _COLUMN["range"]]
        columns["hits_left"] = towers[:, _COLUMN["pierce"]] + 1
    ids = towers[:, 0]
    angles = towers[:, _COLUMN["angle"]] % ONE
    combat.projectiles.launch(
        shot, total, combat.by(), source=ids, parent=ids, angle=angles, **columns
    )
    combat.world[Battle][0].shots += total


def count_hits(battles: Table[Battle], hits: Batch[Hit]) -> None:
    battles[0].hits += int(np.count_nonzero(hits.column("dealt")))
