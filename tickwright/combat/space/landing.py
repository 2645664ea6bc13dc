"""Where a body goes when a move through walls would leave it inside one, or cut off."""

from tickwright.combat.space.bodies import Body, Point, Walls
from tickwright.combat.space.collision import SKIN, Obstacle, contact, first_block, is_free, slide
from tickwright.combat.space.navigation import NavGrid, Navigator
from tickwright.sim import ONE, Fixed, Table, fixed, kernel

_DIRECTIONS = 16
_TURN_COS, _TURN_SIN = fixed.cos(ONE // _DIRECTIONS), fixed.sin(ONE // _DIRECTIONS)
_FARTHEST = 8192 * ONE
_STEPS_BACK = 256
_CELLS_TRIED = 24


@kernel
def land(
    x: Fixed,
    y: Fixed,
    back_x: Fixed,
    back_y: Fixed,
    radius: Fixed,
    mask: int,
    obstacles: Table[Obstacle],
) -> tuple[bool, Fixed, Fixed]:
    """Whether there is a free place at or near (x, y), and the nearest one found.

    The search goes along (back_x, back_y) or, if that is zero, in widening rings.
    """
    if is_free(x, y, radius, mask, obstacles):
        return True, x, y
    depth = 0
    out_x, out_y = ONE, 0
    for shape in obstacles:
        if shape.layer & mask:
            gap, away_x, away_y = contact(x, y, shape)
            if radius - gap >= depth:
                depth = radius - gap
                out_x, out_y = away_x, away_y
    line = fixed.length(back_x, back_y)
    farthest = line if line else _FARTHEST
    if line:
        out_x, out_y = back_x, back_y
    blocked = depth
    reach = depth + SKIN
    while blocked < farthest:
        reach = min(reach, farthest)
        for _ in range(1 if line else _DIRECTIONS):
            dx, dy = fixed.resize(out_x, out_y, reach)
            if is_free(x + dx, y + dy, radius, mask, obstacles):
                while reach - blocked > SKIN:
                    middle = (reach + blocked) >> 1
                    near_x, near_y = fixed.resize(out_x, out_y, middle)
                    if is_free(x + near_x, y + near_y, radius, mask, obstacles):
                        reach = middle
                        dx, dy = near_x, near_y
                    else:
                        blocked = middle
                return True, x + dx, y + dy
            if not line:
                out_x, out_y = (
                    (out_x * _TURN_COS - out_y * _TURN_SIN) >> 16,
                    (out_x * _TURN_SIN + out_y * _TURN_COS) >> 16,
                )
        blocked = reach
        reach += SKIN + (line // _STEPS_BACK if line else reach >> 3)
    return False, x, y


class Landing:
    """Applies a wall policy to one move of one body."""

    def __init__(self, body: Body, obstacles: Table[Obstacle], navigator: Navigator) -> None:
        self._radius = body.radius
        self._mask = body.blocked_by
        self._obstacles = obstacles
        self._navigator = navigator

    def place(self, start: Point, aim: Point, walls: int, home: Point | None) -> Point | None:
        """Where the move ends, or None if it is refused.

        Given a `home`, a policy that looks for a free place takes only one that the body could
        walk to from there.
        """
        if walls == Walls.STAY:
            return aim
        if walls == Walls.SLIDE:
            return self._slide(start, aim)
        back = (start[0] - aim[0], start[1] - aim[1]) if walls == Walls.LAST_VALID else (0, 0)
        place = self.free_place(aim, back)
        if place is None or (walls == Walls.REFUSE and place != aim):
            return None
        home = home and self.free_place(home)
        if home is None or self._is_clear(home, place):
            return place
        grid = self._navigator.fine_grid(self._radius, self._mask)
        region = self._region(grid, home)
        if region and region == self._region(grid, place):
            return place
        if walls == Walls.REFUSE:
            return None
        if not region:  # Its home is too narrow for the grid, so only a walk is sure to be safe.
            return self._slide(home, aim)
        if walls == Walls.LAST_VALID:
            return self._last_in_region(grid, region, start, place)
        return self._slide(grid.centre(grid.nearest(*aim, region, 1)[0]), aim)

    def free_place(self, near: Point, back: Point = (0, 0)) -> Point | None:
        """The nearest place to a point where the body fits, looking along any `back`, or None."""
        found, x, y = land(*near, *back, self._radius, self._mask, self._obstacles)
        return (x, y) if found else None

    def _region(self, grid: NavGrid, point: Point) -> int:
        """The region of a nearby cell that the body can walk straight to, or 0 if there is none."""
        for cell in grid.nearest(*point, 0, _CELLS_TRIED):
            if self._is_clear(point, grid.centre(cell)):
                return int(grid.regions[cell])
        return 0

    def _last_in_region(self, grid: NavGrid, region: int, start: Point, end: Point) -> Point | None:
        """The last place on the line that is in the region."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        steps = fixed.length(dx, dy) // grid.size + 1
        for step in reversed(range(steps)):
            point = start[0] + dx * step // steps, start[1] + dy * step // steps
            cell = grid.cell_at(*point)
            inside = step == 0 or (
                grid.regions[cell] == region and self._is_clear(grid.centre(cell), point)
            )
            if inside and self.free_place(point) == point:
                return self._advance(point, end)
        return None

    def _advance(self, start: Point, end: Point) -> Point:
        """Straight on, as far as the first wall."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        time, _ = first_block(*start, dx, dy, self._radius + SKIN, self._mask, self._obstacles)
        time = min(time, ONE)
        return self._slide(start, (start[0] + fixed.mul(dx, time), start[1] + fixed.mul(dy, time)))

    def _slide(self, start: Point, end: Point) -> Point:
        dx, dy = end[0] - start[0], end[1] - start[1]
        return slide(*start, dx, dy, self._radius, self._mask, self._obstacles)

    def _is_clear(self, start: Point, end: Point) -> bool:
        return self._navigator.is_clear(*start, *end, self._radius, self._mask)
