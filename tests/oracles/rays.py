"""Ray casts."""

from math import isqrt

from tests.oracles.fixed import ONE, div, length

MISS = ONE + 1
_LONG = 1 << 30


def _slab(start, step, low, high):
    """When a segment enters and leaves the span from `low` to `high` on one axis."""
    if step == 0:
        return (0, ONE) if low <= start <= high else (MISS, -1)
    first, second = div(low - start, step), div(high - start, step)
    return min(first, second), max(first, second)


def ray_box(x, y, dx, dy, box):
    if max(x, x + dx) < box.left or min(x, x + dx) > box.right:
        return MISS
    if max(y, y + dy) < box.top or min(y, y + dy) > box.bottom:
        return MISS
    enter_x, leave_x = _slab(x, dx, box.left, box.right)
    enter_y, leave_y = _slab(y, dy, box.top, box.bottom)
    enter = max(enter_x, enter_y, 0)
    return enter if enter <= min(leave_x, leave_y, ONE) else MISS


def ray_boxes(x, y, dx, dy, boxes):
    nearest = MISS
    for box in boxes:
        nearest = min(nearest, ray_box(x, y, dx, dy, box))
    return nearest


def ray_circle(x, y, dx, dy, centre_x, centre_y, radius):
    to_x, to_y = centre_x - x, centre_y - y
    if abs(to_x) > abs(dx) + radius or abs(to_y) > abs(dy) + radius:
        return MISS
    if to_x * to_x + to_y * to_y <= radius * radius:
        return 0
    if dx == 0 and dy == 0:
        return MISS
    # A length is rounded down, which would skew a short ray: so measure a long one like it.
    stretch = max(_LONG // max(abs(dx), abs(dy)), 1)
    dx, dy = dx * stretch, dy * stretch
    reach = length(dx, dy)
    along, aside = (to_x * dx + to_y * dy) // reach, abs(to_x * dy - to_y * dx) // reach
    if along < 0 or aside > radius:
        return MISS
    distance = max(along - isqrt(radius * radius - aside * aside), 0)
    return div(distance * stretch, reach) if distance <= reach // stretch else MISS
