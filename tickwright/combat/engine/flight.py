"""Moves every projectile and sweeps it against units and obstacles, so that none tunnels."""

from tickwright.combat.engine.targeting import (
    CERTAIN,
    LAYERS,
    QUERY_WIDTH,
    RADIUS,
    SIDES,
    TEAM,
    X,
    Y,
    is_candidate,
    sort_first,
)
from tickwright.combat.space import Obstacle, sweep_obstacles
from tickwright.combat.tables import NEVER, Projectile, Touch, Unit
from tickwright.sim import (
    MISS,
    ONE,
    Fixed,
    Index,
    Ints,
    Matrix,
    SpatialIndex,
    Table,
    fixed,
    kernel,
    ray_circle,
)

STRAIGHT, HOMING, LOCKED, OUTBOUND, RETURNING = range(5)
# An impact is a targeting query for its victims, and then the projectile's place in its table.
SHOT = QUERY_WIDTH
IMPACT_WIDTH = SHOT + 1

_PLACE_BITS = 24


def _steer(shot: Projectile, goal: Unit, tick_hz: int) -> Fixed:
    """Turn towards a unit, and return how far it is."""
    dx, dy = goal.x - shot.x, goal.y - shot.y
    turn = (fixed.atan2(dy, dx) - shot.angle + ONE // 2) % ONE - ONE // 2
    most = max(shot.turn // tick_hz, 1) if shot.flight == HOMING else ONE
    shot.angle = (shot.angle + max(min(turn, most), -most)) % ONE
    return fixed.length(dx, dy)


def _note_impact(impacts: Matrix, row: int, shot: Projectile, place: int, unit: int) -> None:
    impacts[row, X], impacts[row, Y] = shot.x, shot.y
    impacts[row, RADIUS] = shot.splash if shot.splash > 0 else -1
    impacts[row, TEAM] = shot.team
    impacts[row, SIDES] = shot.teams
    impacts[row, LAYERS] = shot.layers
    impacts[row, CERTAIN] = unit
    impacts[row, SHOT] = place


@kernel
def fly(
    shots: Table[Projectile],
    start: int,
    units: Table[Unit],
    by_id: Index,
    space: SpatialIndex,
    widest: Fixed,
    offsets: Matrix,
    farthest: Fixed,
    touches: Table[Touch],
    by_effect: Index,
    obstacles: Table[Obstacle],
    found: Ints,
    impacts: Matrix,
    tick: int,
    tick_hz: int,
) -> tuple[int, int]:
    """Fly the projectiles from `start` on. Returns the next to fly, and the impacts written.

    A projectile that is spent has no `hits_left`, and an impact: on no unit if it hit none.
    `offsets` and `farthest` say how the units have come to where they are; see `Travel.measure`.
    """
    count = 0
    for place in range(start, len(shots)):
        if count + len(units) >= len(impacts):
            return place, count
        shot = shots[place]
        waiting = tick < shot.starts
        back = shot.flight == RETURNING
        goal = -1
        if waiting or (shot.flight != STRAIGHT and shot.flight != OUTBOUND):
            goal = by_id.first(shot.source if waiting or back else shot.target)
        if goal >= 0 and units[goal].hp == 0:
            goal = -1
        if waiting:
            if goal >= 0:
                shot.x, shot.y = units[goal].x, units[goal].y
            continue
        if goal >= 0:
            gap = _steer(shot, units[goal], tick_hz)
            if shot.flight != HOMING:  # If its goal dies, it still gets to where that was.
                shot.distance = gap
        age = tick - shot.starts
        stride = shot.speed * (age + 1) // tick_hz - shot.speed * age // tick_hz
        step = min(stride, shot.distance)
        airborne = step * ONE // stride if 0 <= step < stride else ONE  # As a share of the tick.
        x, y = shot.x, shot.y
        dx, dy = fixed.cos(shot.angle) * step >> 16, fixed.sin(shot.angle) * step >> 16
        wall = MISS
        if shot.blocked_by and not back:
            wall = sweep_obstacles(x, y, dx, dy, shot.radius, shot.blocked_by, obstacles)

        near = 0
        if shot.flight != LOCKED:
            reach = shot.radius + widest + farthest + 1
            half_x, half_y = abs(dx) // 2 + reach, abs(dy) // 2 + reach
            near = space.in_box(x + dx // 2, y + dy // 2, half_x, half_y, found)
        elif goal >= 0:
            near = 1
            found[0] = goal
        met = 0
        for each in range(near):
            unit = units[found[each]]
            is_owner = unit.id == shot.source and shot.flight != LOCKED
            if is_owner or not is_candidate(unit, shot.team, shot.teams, shot.layers):
                continue
            came_x = came_y = 0
            if shot.flight != LOCKED:  # A locked one flies at where its target has ended up.
                came_x, came_y = offsets[found[each], 0], offsets[found[each], 1]
            # The sweep is made as the unit sees it, from where the unit began the tick.
            closing_x, closing_y = dx - (came_x * airborne >> 16), dy - (came_y * airborne >> 16)
            from_x, from_y = unit.x - came_x, unit.y - came_y
            when = ray_circle(x, y, closing_x, closing_y, from_x, from_y, unit.radius + shot.radius)
            touch = by_effect.first(shot.id) if when < wall else -1
            while touch >= 0 and (touches[touch].unit != unit.id or touches[touch].until <= tick):
                touch = by_effect.next(touch)
            if when < wall and touch < 0:
                found[met] = when << _PLACE_BITS | found[each]
                met += 1
        sort_first(found, met)
        for each in range(min(met, shot.hits_left)):
            when = found[each] >> _PLACE_BITS
            shot.x, shot.y = x + (dx * when >> 16), y + (dy * when >> 16)
            shot.hits_left -= 1
            _note_impact(impacts, count, shot, place, units[found[each] % (1 << _PLACE_BITS)].id)
            count += 1
        if shot.hits_left <= 0:
            continue

        moved = min(wall, ONE)
        shot.x, shot.y = x + (dx * moved >> 16), y + (dy * moved >> 16)
        shot.distance -= step
        stopped = wall != MISS or shot.distance <= 0
        if stopped and shot.flight == OUTBOUND:
            shot.flight = RETURNING
            shot.distance = NEVER
            stopped = False
        has_lost_its_source = back and goal < 0
        if stopped or tick + 1 >= shot.ends or has_lost_its_source:
            shot.hits_left = 0
            _note_impact(impacts, count, shot, place, 0)
            count += 1
    return len(shots), count
