"""The kernels that move every body by one tick."""

from tickwright.combat.space.bodies import Body, Group, Motion, Walls, Waypoint
from tickwright.combat.space.collision import Obstacle, slide
from tickwright.sim import ONE, Fixed, Grid, Index, Ints, Matrix, Table, fixed, kernel, lazy_kernel

# A stride is one body's move in one tick. STALLED says that a wall kept it from its path.
BODY, FROM_X, FROM_Y, TO_X, TO_Y, STALLED, STRIDE_WIDTH = range(7)

_GROUPS = len(Group)
_SLIDE = Walls.SLIDE.value
# Sets of what is suppressed: a bit for each group, and two for what a body does on its own legs.
_WALKING = 1 << _GROUPS
_TRAVELLING = 2 << _GROUPS
_LOCOMOTION = 1 << Group.LOCOMOTION | _WALKING
_PATH = 1 << Group.PATH | _TRAVELLING
_OVERRIDDEN_BY = (
    1 << Group.ABILITY | _PATH | _LOCOMOTION,
    _LOCOMOTION | _TRAVELLING,
    0,
    0,
    0,
)
_REPLACED_BY = (0, 0, _TRAVELLING, _WALKING, 0)
_PASSIVE = Group.PASSIVE.value


def displacement(velocity: Fixed, tick: int, tick_hz: int) -> Fixed:
    """How far a velocity in units a second carries on one tick. A second of these is exact."""
    part = tick % tick_hz
    return velocity * (part + 1) // tick_hz - velocity * part // tick_hz


def _pushes(
    motions: Table[Motion], by_body: Index, first: int, barred: int, tick: int, tick_hz: int
) -> tuple[Fixed, Fixed, int, int]:
    """The velocity of one body's motions, what they suppress, and the dominant one's position."""
    vx, vy = 0, 0
    dominant = -1
    for group in range(_GROUPS):
        winner = -1
        leader = -1
        place = -1 if barred >> group & 1 else first
        while place >= 0:
            motion = motions[place]
            if motion.group == group and motion.additive:
                vx, vy = vx + motion.vx, vy + motion.vy
                if leader < 0 or motion.priority > motions[leader].priority:
                    leader = place
            elif motion.group == group and (
                winner < 0 or motion.priority > motions[winner].priority
            ):
                winner = place
            place = by_body.next(place)
        if winner >= 0:
            motion = motions[winner]
            leader = winner
            vx, vy = vx + motion.vx, vy + motion.vy
            barred |= _REPLACED_BY[group] | (_OVERRIDDEN_BY[group] if motion.overrides else 0)
        if dominant < 0:
            dominant = leader
    return displacement(vx, tick, tick_hz), displacement(vy, tick, tick_hz), barred, dominant


def _position_of(waypoints: Table[Waypoint], waypoint: int) -> int:
    low, high = 0, len(waypoints)
    while low < high:
        middle = (low + high) >> 1
        if waypoints[middle].id < waypoint:
            low = middle + 1
        else:
            high = middle
    return low


def _pass_waypoint(body: Body, waypoints: Table[Waypoint], following: int) -> None:
    if following < len(waypoints) and waypoints[following].body == body.id:
        body.waypoint = waypoints[following].id
    else:
        body.waypoint = 0
        body.arrived = True


def _own_step(
    body: Body, waypoints: Table[Waypoint], barred: int, tick: int, tick_hz: int
) -> tuple[Fixed, Fixed]:
    """What a body does on its own legs: its chase or its path, plus its locomotion."""
    x, y = body.x, body.y
    speed = max(body.speed, 0)
    stride = 0 if barred & _TRAVELLING else displacement(speed, tick, tick_hz)
    dx = dy = 0
    if body.chasing:
        dx, dy = body.chase_x - x, body.chase_y - y
        # Aiming a little inside the range keeps rounding from leaving it just outside.
        short = fixed.length(dx, dy) - body.chase_range
        stride = min(stride, short + min(body.chase_range, 4)) if short > 0 else 0
    elif body.waypoint and stride:
        place = _position_of(waypoints, body.waypoint)
        while body.waypoint:  # What is left of a stride at a corner is spent beyond the corner.
            dx, dy = waypoints[place].x - x, waypoints[place].y - y
            distance = fixed.length(dx, dy)
            if distance > stride:
                break
            x, y = x + dx, y + dy
            dx, dy = 0, 0
            stride = stride - distance
            place = place + 1
            _pass_waypoint(body, waypoints, place)
    dx, dy = fixed.resize(dx, dy, stride)
    dx, dy = x + dx - body.x, y + dy - body.y
    if not barred & _WALKING and body.walk_x | body.walk_y:
        dx += displacement(speed * body.walk_x >> 16, tick, tick_hz)
        dy += displacement(speed * body.walk_y >> 16, tick, tick_hz)
    return dx, dy


def _note_progress(body: Body, waypoints: Table[Waypoint], deflected: bool) -> None:
    if body.chasing:
        distance = fixed.length(body.chase_x - body.x, body.chase_y - body.y)
        body.arrived = distance <= body.chase_range
    elif body.waypoint:
        body.arrived = False
        if deflected:
            # A waypoint that a wall keeps the body from standing on is reached by touching it.
            place = _position_of(waypoints, body.waypoint)
            distance = fixed.length(waypoints[place].x - body.x, waypoints[place].y - body.y)
            if distance <= body.radius:
                _pass_waypoint(body, waypoints, place + 1)


def _is_stalled(step_x: Fixed, step_y: Fixed, lost_x: Fixed, lost_y: Fixed) -> bool:
    """Whether what a wall took from a step is over half of it, measured along the step."""
    return 2 * (lost_x * step_x + lost_y * step_y) > step_x * step_x + step_y * step_y


def _step_to_waypoint(
    body: Body, waypoints: Table[Waypoint], waypoint: int, obstacles: Table[Obstacle]
) -> None:
    place = _position_of(waypoints, waypoint)
    x, y = waypoints[place].x, waypoints[place].y
    dx, dy = x - body.x, y - body.y
    body.x, body.y = slide(body.x, body.y, dx, dy, body.radius, body.blocked_by, obstacles)
    body.waypoint = waypoint
    body.arrived = False
    if fixed.length(x - body.x, y - body.y) <= body.radius:
        _pass_waypoint(body, waypoints, place + 1)


@kernel
def move_bodies(
    bodies: Table[Body],
    obstacles: Table[Obstacle],
    waypoints: Table[Waypoint],
    motions: Table[Motion],
    by_body: Index,
    tick: int,
    tick_hz: int,
    strides: Matrix,
    mends_paths: bool,
) -> tuple[int, int, int]:
    """Move every body.

    Returns how many strides it wrote, how many stalled, and how many pushes ended.
    """
    moved = stalls = 0
    for body in bodies:
        first = by_body.first(body.id) if len(motions) else -1
        if first < 0 and not body.walk_x | body.walk_y | body.waypoint | body.chasing:
            continue
        barred = _PATH | _LOCOMOTION if body.rooted else 0
        push_x, push_y = 0, 0
        dominant = -1
        if first >= 0:
            push_x, push_y, barred, dominant = _pushes(
                motions, by_body, first, barred, tick, tick_hz
            )
        strides[moved, BODY] = body.id
        strides[moved, FROM_X], strides[moved, FROM_Y] = body.x, body.y
        heading = 0 if body.chasing or barred & _TRAVELLING else body.waypoint
        own_x, own_y = _own_step(body, waypoints, barred, tick, tick_hz)
        if own_x | own_y:
            body.facing = fixed.atan2(own_y, own_x)
            if dominant >= 0 and motions[dominant].group == _PASSIVE:
                dominant = -1
        dx, dy = own_x + push_x, own_y + push_y
        x, y = body.x + dx, body.y + dy
        if dx | dy and (dominant < 0 or motions[dominant].walls == _SLIDE):
            body.x, body.y = slide(body.x, body.y, dx, dy, body.radius, body.blocked_by, obstacles)
        else:
            body.x, body.y = x, y
        stalled = False
        if mends_paths and heading:
            stalled = _is_stalled(own_x, own_y, x - body.x, y - body.y)
        if stalled and body.waypoint != heading:
            # A wall cut off the step that was to take it past a waypoint: go only as far as that.
            body.x, body.y = strides[moved, FROM_X], strides[moved, FROM_Y]
            _step_to_waypoint(body, waypoints, heading, obstacles)
        else:
            _note_progress(body, waypoints, body.x != x or body.y != y)
        stalled = stalled and body.waypoint == heading
        strides[moved, TO_X], strides[moved, TO_Y] = body.x, body.y
        strides[moved, STALLED] = stalled
        moved += 1
        stalls += stalled

    ended = 0
    for motion in motions:
        motion.ticks -= 1
        if motion.ticks <= 0:
            ended += 1
    return moved, stalls, ended


@lazy_kernel
def separate_bodies(
    bodies: Table[Body], obstacles: Table[Obstacle], grid: Grid, found: Ints, tick_hz: int
) -> None:
    """Ease overlapping bodies apart at up to half their speed, so that walking always wins."""
    widest = 0
    for body in bodies:
        widest = max(widest, body.radius)
    for body in bodies:
        most = body.speed // (2 * tick_hz)
        if body.rooted or most <= 0 or body.radius <= 0:
            continue
        dx = dy = 0
        for near in range(grid.in_circle(body.x, body.y, body.radius + widest, found)):
            other = bodies[found[near]]
            if other.id != body.id and other.radius > 0 and other.blocked_by & body.blocked_by:
                away_x, away_y = body.x - other.x, body.y - other.y
                overlap = body.radius + other.radius - fixed.length(away_x, away_y)
                if overlap > 0:
                    if not away_x | away_y:
                        angle = body.id * 25_033 % ONE  # The golden angle, to fan a stack out.
                        away_x, away_y = fixed.cos(angle), fixed.sin(angle)
                    away_x, away_y = fixed.resize(away_x, away_y, min(overlap // 2, most))
                    dx, dy = dx + away_x, dy + away_y
        if dx | dy:
            dx, dy = fixed.resize(dx, dy, min(fixed.length(dx, dy), most))
            body.x, body.y = slide(body.x, body.y, dx, dy, body.radius, body.blocked_by, obstacles)
