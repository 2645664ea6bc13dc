"""What every unit does on every tick: see, choose a target, close in, and time its attacks."""

import numpy as np

from tickwright.combat import Context, Projectile
from tickwright.games.moba.battle import Battle, fighter
from tickwright.games.moba.tables import (
    ADVANCING,
    ATTACKING,
    CREEP,
    HERO,
    IDLE,
    MOVING,
    NO_LANE,
    STRUCTURE,
    TICK_HZ,
    Corner,
    Fighter,
    Wood,
)
from tickwright.games.moba.travel import ARRIVAL, is_near, plan_route, reach_of
from tickwright.sim import MISS, ONE, Fixed, Index, Matrix, Table, fixed, kernel, ray_boxes

# What the kernel leaves for Python.
_NOTHING, _WIND_UP, _STRIKE, _REPLAN = range(4)

_NOTICE = 300 * ONE
"""How far an advancing unit goes out of its way for a fight."""
_LEASH = 620 * ONE
"""How far from its lane's next point a creep's target may be."""
_CHOOSE_EVERY = 6
_REPLAN_EVERY = 15
_WANTED_TICKS = 2 * TICK_HZ
# A target counts as this much farther away than it is.
_IF_HERO = 900 * ONE
_IF_STRUCTURE = 450 * ONE
_IF_WANTED = -2000 * ONE
_IF_CURRENT = -150 * ONE


@kernel
def look(units: Table[Fighter], woods: Table[Wood]) -> None:
    """Mark each unit that the other team can see, by the state feed's own rule of vision.

    So nobody acts on a unit that their team is not sent.
    """
    for unit in units:
        unit.spotted = False
        for eye in units:
            watching = eye.team != unit.team and eye.sight > 0
            if (
                watching
                and is_near(unit, eye.x, eye.y, eye.sight)
                and ray_boxes(eye.x, eye.y, unit.x - eye.x, unit.y - eye.y, woods) == MISS
            ):
                unit.spotted = True
                break


def _may_attack(unit: Fighter, other: Fighter, x: Fixed, y: Fixed, protected: int) -> bool:
    if other.team == unit.team or other.hp == 0 or other.tags0 & protected or not other.spotted:
        return False
    if unit.order == ATTACKING or (unit.strikes_at != 0 and unit.target == other.id):
        return True
    reach = reach_of(unit, other)
    if unit.order == ADVANCING:
        reach = max(reach + _NOTICE // 4, _NOTICE + other.radius)
        if unit.role == CREEP and unit.lane != NO_LANE and not is_near(other, x, y, _LEASH):
            return False
    return is_near(unit, other.x, other.y, reach)


@kernel
def fight(
    units: Table[Fighter],
    by_id: Index,
    corners: Table[Corner],
    corner_by_id: Index,
    woods: Table[Wood],
    shots: Table[Projectile],
    follow_ups: Matrix,
    stunned: int,
    protected: int,
    hears_attacks: int,
    tick: int,
) -> int:
    """Choose each unit's target, and time its attacks and its chase.

    What needs Python goes in `follow_ups`, as (unit id, follow_up). Returns how many there are.
    """
    for shot in shots:  # One that homed into the fog would show where its target went.
        found = by_id.first(shot.target)
        if found >= 0 and not units[found].spotted and units[found].team != shot.team:
            shot.target = 0

    count = 0
    for unit in units:
        unit.chasing = False
        if unit.hp == 0:
            continue
        x, y = unit.goal_x, unit.goal_y
        while unit.corner:
            corner = corners[corner_by_id.first(unit.corner)]
            if not is_near(unit, corner.x, corner.y, corner.slack):
                x, y = corner.x, corner.y
                break
            unit.corner = 0 if corner.last else corner.id + 1

        found = by_id.first(unit.target)
        choosing = (tick + unit.id) % _CHOOSE_EVERY == 0
        if unit.target and (found < 0 or not _may_attack(unit, units[found], x, y, protected)):
            found = -1
            choosing = True
            unit.target = 0
            unit.strikes_at = 0
            if unit.order == ATTACKING:
                unit.order = IDLE
                unit.corner = 0
        if choosing and unit.order != MOVING and unit.order != ATTACKING and not unit.strikes_at:
            best = 1 << 60
            for place in range(len(units)):
                other = units[place]
                if not _may_attack(unit, other, x, y, protected):
                    continue
                dx, dy = other.x - unit.x, other.y - unit.y
                score = fixed.length(dx, dy) + _IF_CURRENT * (other.id == unit.target)
                score += _IF_HERO * (other.role == HERO) + _IF_STRUCTURE * (other.role == STRUCTURE)
                score += _IF_WANTED * (other.wanted_until > tick)
                if score < best and ray_boxes(unit.x, unit.y, dx, dy, woods) == MISS:
                    best = score
                    found = place
            unit.target = units[found].id if found >= 0 else 0

        follow_up = _NOTHING
        reach = 0
        walking = unit.order != IDLE
        if found >= 0:
            target = units[found]
            if unit.tags0 & stunned or unit.attack_speed <= 0:
                unit.strikes_at = 0
            elif unit.strikes_at:
                walking = False
                if tick >= unit.strikes_at:
                    follow_up = _STRIKE
                    unit.strikes_at = 0
                    if unit.role == HERO and target.role == HERO:
                        unit.wanted_until = tick + _WANTED_TICKS
            elif tick >= unit.ready_at and is_near(
                unit, target.x, target.y, reach_of(unit, target)
            ):
                period = max(unit.attack_time * TICK_HZ // unit.attack_speed, 2)
                unit.strikes_at = tick + max(period // 5, 1)
                unit.ready_at = tick + period
                unit.facing = fixed.atan2(target.y - unit.y, target.x - unit.x)
                follow_up = _WIND_UP if unit.listens & hears_attacks else _NOTHING
            if is_near(unit, target.x, target.y, reach_of(unit, target)):
                walking = False
            if unit.order == ATTACKING:
                unit.goal_x, unit.goal_y = target.x, target.y
            if unit.order != ATTACKING or not unit.corner:
                x, y = target.x, target.y
                reach = reach_of(unit, target) - ARRIVAL
        elif walking and not unit.corner and is_near(unit, x, y, ARRIVAL):
            unit.order = IDLE
            walking = False

        if walking:
            unit.chasing = True
            unit.chase_x, unit.chase_y = x, y
            unit.chase_range = reach
            has_own_route = unit.role == HERO or unit.lane == NO_LANE
            if has_own_route and tick >= unit.replans_at:
                unit.replans_at = tick + _REPLAN_EVERY
                pursuing = unit.order == ATTACKING and unit.corner != 0
                if pursuing or ray_boxes(unit.x, unit.y, x - unit.x, y - unit.y, woods) != MISS:
                    follow_up = _REPLAN
        if follow_up:
            follow_ups[count, 0], follow_ups[count, 1] = unit.id, follow_up
            count += 1
    return count


def attack(
    battle: Battle, corners: Table[Corner], woods: Table[Wood], shots: Table[Projectile]
) -> None:
    units = battle.units
    combat = battle.combat
    if len(battle.follow_ups) < len(units):
        battle.follow_ups = np.zeros((2 * len(units), 2), np.int64)
    count = fight(
        units,
        units.index(),
        corners,
        corners.index(),
        woods,
        shots,
        battle.follow_ups,
        battle.stunned,
        battle.protected,
        battle.hears_attacks,
        combat.tick,
    )
    for entity, follow_up in battle.follow_ups[:count].tolist():
        unit = fighter(combat.unit(entity))
        if follow_up == _REPLAN:
            plan_route(battle, unit)
            continue
        target = combat.unit(unit.target)
        cause = Context(combat, unit, target, unit.cause or unit.id, unit.cause_root or unit.root)
        if follow_up == _WIND_UP:
            combat.triggers.signal(unit, "attack_start", target, cause=cause)
            continue
        battle.totals.attacks += 1
        if missile := battle.codex.units[unit.kind].missile:
            combat.projectiles.shoot(missile, cause)
        else:
            combat.damage.deal(target, 0, cause, power=ONE, attack=True)
