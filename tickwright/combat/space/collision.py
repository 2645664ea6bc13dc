"""Overlap, ray cast and sweep against circles and oriented boxes, in Python and in kernels.

Every shape is a box with rounded corners: a circle has no box, and a plain box has no rounding.
The browser's sdk/collision.js mirrors `slide` and all that it calls, bit for bit, for predictors
that are written by hand.
"""

from typing import Self

from tickwright.sim import MISS, ONE, Fixed, Row, RulesError, Table, fixed, ray_circle

SKIN = ONE // 1024
"""How far from a wall a sliding body rests, which carries it over the seams between walls."""
_SLACK = 16  # Rounding can leave an overlap this deep, so it counts as touching.
_INSET = 4
_DEFLECTIONS = 4


class Obstacle(Row, extensible=True):
    """A row for a circle or a turned box that is centred on (`x`, `y`), and blocks movement.

    Make one with `circle`, `box` or `edges`, and spawn it.
    """

    x: Fixed = 0
    y: Fixed = 0
    half_width: Fixed = 0
    """Half the width of the box, before it is turned. It is 0 for a circle."""
    half_height: Fixed = 0
    """Half the height of the box, before it is turned. It is 0 for a circle."""
    radius: Fixed = 0
    """The radius of a circle, or how far a box is rounded outwards."""
    axis_x: Fixed = ONE
    axis_y: Fixed = 0
    """The unit vector along the box's width."""
    layer: int = 1
    """Its layers, as bits. It blocks whatever has any of them in its mask."""

    @classmethod
    def circle(cls, x: Fixed, y: Fixed, radius: Fixed, **columns: int) -> Self:
        """A loose circle, with any further `columns`. Raises RulesError for a negative radius."""
        if radius < 0:
            raise RulesError(f"an obstacle's radius cannot be negative, but it is {radius}")
        return cls(x=x, y=y, radius=radius, **columns)

    @classmethod
    def box(
        cls, x: Fixed, y: Fixed, width: Fixed, height: Fixed, angle: Fixed = 0, **columns: int
    ) -> Self:
        """A loose box by its centre and full size, turned by `angle` turns from +x towards +y.

        Raises RulesError for a negative size.
        """
        if width < 0 or height < 0:
            raise RulesError(f"an obstacle's size cannot be negative, but it is {width}, {height}")
        return cls(
            x=x,
            y=y,
            half_width=(width + 1) // 2,
            half_height=(height + 1) // 2,
            axis_x=fixed.cos(angle),
            axis_y=fixed.sin(angle),
            **columns,
        )

    @classmethod
    def edges(cls, left: Fixed, top: Fixed, right: Fixed, bottom: Fixed, **columns: int) -> Self:
        """A loose upright box by its edges. Raises RulesError if they are the wrong way round."""
        x, y = (left + right) // 2, (top + bottom) // 2
        return cls.box(x, y, right - left, bottom - top, 0, **columns)


def _local(x: Fixed, y: Fixed, shape: Obstacle) -> tuple[Fixed, Fixed]:
    x, y = x - shape.x, y - shape.y
    return (x * shape.axis_x + y * shape.axis_y) >> 16, (y * shape.axis_x - x * shape.axis_y) >> 16


def _out_of_reach(x: Fixed, y: Fixed, reach_x: Fixed, reach_y: Fixed, shape: Obstacle) -> bool:
    """A quick, generous test. The margin covers an axis that is not quite of unit length."""
    size = shape.half_width + shape.half_height + shape.radius + ONE
    return abs(x - shape.x) > reach_x + size or abs(y - shape.y) > reach_y + size


def contact(x: Fixed, y: Fixed, shape: Obstacle) -> tuple[Fixed, Fixed, Fixed]:
    """A point's distance from a shape, negative inside it, and the unit vector that leads away."""
    across, down = _local(x, y, shape)
    past_x, past_y = abs(across) - shape.half_width, abs(down) - shape.half_height
    if past_x > 0 and past_y > 0:
        gap = fixed.length(past_x, past_y)
        out_x, out_y = past_x * ONE // gap, past_y * ONE // gap
    else:
        gap = max(past_x, past_y)
        out_x = ONE if past_x > past_y else 0
        out_y = ONE - out_x
    out_x, out_y = (-out_x if across < 0 else out_x), (-out_y if down < 0 else out_y)
    return (
        gap - shape.radius,
        (out_x * shape.axis_x - out_y * shape.axis_y) >> 16,
        (out_x * shape.axis_y + out_y * shape.axis_x) >> 16,
    )


def overlaps(x: Fixed, y: Fixed, radius: Fixed, shape: Obstacle) -> bool:
    """Whether a circle overlaps a shape. One that only touches it does not."""
    return contact(x, y, shape)[0] < max(radius - _SLACK, 1)


def shapes_overlap(first: Obstacle, second: Obstacle) -> bool:
    """Whether two shapes overlap. Loose rows will do, so this also tests a proposed building."""
    crossing = True
    for _ in range(2):
        left = top = 1 << 62
        right = bottom = -left
        for corner in range(4):
            along = first.half_width if corner & 1 else -first.half_width
            aside = first.half_height if corner & 2 else -first.half_height
            x = first.x + ((along * first.axis_x - aside * first.axis_y) >> 16)
            y = first.y + ((along * first.axis_y + aside * first.axis_x) >> 16)
            if contact(x, y, second)[0] < first.radius - _SLACK:
                return True
            x, y = _local(x, y, second)
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        if max(left, -right) >= second.half_width or max(top, -bottom) >= second.half_height:
            crossing = False
        first, second = second, first
    return crossing


def _ray_centred_box(x: int, y: int, dx: int, dy: int, half_width: int, half_height: int) -> Fixed:
    enter, leave = 0, ONE
    for _ in range(2):
        if min(x, x + dx) > half_width or max(x, x + dx) < -half_width:
            return MISS
        if dx:
            start = x if dx > 0 else -x
            enter = max(enter, (-half_width - start) * ONE // abs(dx))
            leave = min(leave, (half_width - start) * ONE // abs(dx))
        x, dx = y, dy
        half_width = half_height
    return enter if enter <= leave else MISS


def _impact(x: int, y: int, dx: int, dy: int, radius: int, inset: int, shape: Obstacle) -> int:
    """Twice the time of a sweep's first touch, plus one if it is on a corner.

    With corners cut back by `inset`, a wall's face always comes before its neighbour's corner.
    """
    end_x, end_y = _local(x + dx, y + dy, shape)
    x, y = _local(x, y, shape)
    dx, dy = end_x - x, end_y - y
    radius = radius + shape.radius
    wide, high = shape.half_width, shape.half_height
    first = 2 * _ray_centred_box(x, y, dx, dy, wide + radius, high + radius)
    if first == 2 * MISS or radius == 0:
        return first
    first = 2 * min(
        _ray_centred_box(x, y, dx, dy, wide + radius, high),
        _ray_centred_box(x, y, dx, dy, wide, high + radius),
    )
    for corner in range(4 if wide or high else 1):
        corner_x, corner_y = (wide if corner & 1 else -wide), (high if corner & 2 else -high)
        first = min(first, 2 * ray_circle(x, y, dx, dy, corner_x, corner_y, radius - inset) + 1)
    return first


def sweep(x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, radius: Fixed, shape: Obstacle) -> Fixed:
    """How far along (dx, dy) a circle first touches a shape: 0 to `ONE`, or `MISS`.

    A radius of 0 casts a ray.
    """
    return _impact(x, y, dx, dy, radius, 0, shape) >> 1


def sweep_obstacles(
    x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, radius: Fixed, mask: int, obstacles: Table[Obstacle]
) -> Fixed:
    """The earliest `sweep` among the obstacles on the layers of `mask`."""
    middle_x, middle_y = x + (dx >> 1), y + (dy >> 1)
    reach_x, reach_y = (abs(dx) >> 1) + radius, (abs(dy) >> 1) + radius
    first = MISS
    for shape in obstacles:
        if shape.layer & mask and not _out_of_reach(middle_x, middle_y, reach_x, reach_y, shape):
            first = min(first, _impact(x, y, dx, dy, radius, 0, shape) >> 1)
    return first


def is_free(x: Fixed, y: Fixed, radius: Fixed, mask: int, obstacles: Table[Obstacle]) -> bool:
    """Whether a circle overlaps none of the obstacles on the layers of `mask`."""
    for shape in obstacles:
        near = shape.layer & mask != 0 and not _out_of_reach(x, y, radius, radius, shape)
        if near and overlaps(x, y, radius, shape):
            return False
    return True


def first_block(
    x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, radius: Fixed, mask: int, obstacles: Table[Obstacle]
) -> tuple[Fixed, int]:
    """Like `sweep_obstacles`, but blind to a shape that the circle is leaving or skirting.

    Also gives the blocking obstacle's position in its table.
    """
    middle_x, middle_y = x + (dx >> 1), y + (dy >> 1)
    reach_x, reach_y = (abs(dx) >> 1) + radius, (abs(dy) >> 1) + radius
    first = 2 * MISS
    blocker = -1
    position = -1
    radius = max(radius, SKIN) - _INSET  # A point would slip between two walls that touch.
    for shape in obstacles:
        position += 1
        if shape.layer & mask and not _out_of_reach(middle_x, middle_y, reach_x, reach_y, shape):
            time = _impact(x, y, dx, dy, radius, _INSET, shape)
            if time < first:
                _, out_x, out_y = contact(x, y, shape)
                if dx * out_x + dy * out_y < 0:
                    first = time
                    blocker = position
    return first >> 1, blocker


def _scaled_down(value: int, by: Fixed) -> int:
    return value * by >> 16 if value >= 0 else -(-value * by >> 16)


def _scaled_up(value: int, by: Fixed) -> int:
    return -(-value * by >> 16) if value >= 0 else value * by >> 16


def slide(
    x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, radius: Fixed, mask: int, obstacles: Table[Obstacle]
) -> tuple[Fixed, Fixed]:
    """Where a circle ends up when it moves by (dx, dy) and slides along what it meets.

    A circle that starts inside an obstacle can move out of it, but no further in.
    """
    radius = max(radius, SKIN)
    wanted_x, wanted_y = dx, dy
    for _ in range(_DEFLECTIONS):
        time, blocker = first_block(x, y, dx, dy, radius, mask, obstacles)
        if time == MISS:
            return x + dx, y + dy
        step_x, step_y = _scaled_down(dx, time), _scaled_down(dy, time)
        if abs(step_x) + abs(step_y) > _SLACK:  # Smaller steps round their way into a wedge.
            x, y, dx, dy = x + step_x, y + step_y, dx - step_x, dy - step_y
        gap, out_x, out_y = contact(x, y, obstacles[blocker])
        lift = min(radius + SKIN - gap, 2 * SKIN)
        rest_x, rest_y = x + _scaled_up(out_x, lift), y + _scaled_up(out_y, lift)
        if lift > 0 and is_free(rest_x, rest_y, radius + _SLACK, mask, obstacles):
            x, y = rest_x, rest_y
        # All rounding here is outwards, or the same wall would block the next pass too.
        depth = max(-((dx * out_x + dy * out_y) // ((out_x * out_x + out_y * out_y) >> 16)), 0)
        dx, dy = dx + _scaled_up(out_x, depth), dy + _scaled_up(out_y, depth)
        if dx * wanted_x + dy * wanted_y <= 0:
            break
    return x, y
