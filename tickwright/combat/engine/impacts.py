"""Kernels that turn projectiles' impacts into hits, buff changes and touches."""

from tickwright.combat.engine.flight import SHOT
from tickwright.combat.engine.targeting import CERTAIN
from tickwright.combat.tables import NEVER, BuffChange, Effect, Hit, Projectile, Touch
from tickwright.sim import Index, Matrix, Table, kernel


@kernel
def count_effects(shots: Table[Projectile], impacts: Matrix, pairs: Matrix) -> tuple[int, int]:
    """How many hits and buff changes these (impact, victim) pairs make."""
    hits = changes = 0
    for pair in range(len(pairs)):
        shot = shots[impacts[pairs[pair, 0], SHOT]]
        hits += shot.damage > 0
        changes += shot.buff > 0
    return hits, changes


def _address(effect: Effect, shot: Projectile, victim: int) -> None:
    effect.source = shot.source
    effect.target = victim
    effect.parent = shot.id
    effect.root = shot.root


@kernel
def fill_effects(
    shots: Table[Projectile],
    impacts: Matrix,
    pairs: Matrix,
    hits: Table[Hit],
    changes: Table[BuffChange],
) -> None:
    """Fill in the events just raised for `count_effects`, which are the last of their tables."""
    hit_place = len(hits)
    change_place = len(changes)
    for pair in range(len(pairs) - 1, -1, -1):
        shot = shots[impacts[pairs[pair, 0], SHOT]]
        if shot.damage > 0:
            hit_place -= 1
            hit = hits[hit_place]
            _address(hit, shot, pairs[pair, 1])
            hit.amount = shot.damage
            hit.type = shot.type
            hit.attack = shot.attack
        if shot.buff > 0:
            change_place -= 1
            change = changes[change_place]
            _address(change, shot, pairs[pair, 1])
            change.kind = shot.buff
            change.ticks = shot.buff_ticks
            change.team = shot.team
            change.rank = shot.rank
            change.strength = shot.strength


@kernel
def count_follow_ups(shots: Table[Projectile], impacts: Matrix) -> tuple[int, int]:
    """How many impacts are of a projectile that flies on, and how many of one that has a plan."""
    piercing = scripted = 0
    for impact in range(len(impacts)):
        shot = shots[impacts[impact, SHOT]]
        piercing += shot.hits_left > 0
        scripted += shot.scripted != 0
    return piercing, scripted


@kernel
def fill_touches(
    shots: Table[Projectile], impacts: Matrix, touches: Table[Touch], tick: int
) -> None:
    """Fill in the last rows of `touches`, one for each impact of a projectile that flies on."""
    place = len(touches)
    for impact in range(len(impacts) - 1, -1, -1):
        shot = shots[impacts[impact, SHOT]]
        if shot.hits_left > 0:
            place -= 1
            touches[place].effect = shot.id
            touches[place].unit = impacts[impact, CERTAIN]
            touches[place].until = min(shot.rehit + tick, NEVER)


@kernel
def end_spent_touches(
    shots: Table[Projectile], touches: Table[Touch], by_effect: Index, tick: int
) -> None:
    """Make the touches of every spent projectile end on this tick."""
    for shot in shots:
        place = by_effect.first(shot.id) if shot.hits_left <= 0 else -1
        while place >= 0:
            touches[place].until = tick
            place = by_effect.next(place)
