"""Ray casts, in Python and in kernels.

Each takes a segment as a start and a displacement, and returns how far along it first touches the
shape, from 0 to `ONE`, or `MISS`. `MISS` is larger than any hit, so `min` finds the nearest.
"""

from collections.abc import Iterable
from math import isqrt

from tickwright.sim.fixed import Fixed, div, length
from tickwright.sim.rows import Row
from tickwright.sim.slabs import MISS, slab_test

_LONG = 1 << 30


class Box(Row):
    """Subclass this for a table of upright boxes that block rays or vision."""

    left: Fixed
    """Its least x."""
    top: Fixed
    """Its least y."""
    right: Fixed
    """Its greatest x."""
    bottom: Fixed
    """Its greatest y."""


def ray_box(x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, box: Box) -> Fixed:
    """How far along the segment from (x, y) by (dx, dy) a box begins: 0 to `ONE`, or `MISS`.

    In Python, it raises OverflowError where a kernel's 64-bit arithmetic would wrap.
    """
    return slab_test(x, y, dx, dy, box.left, box.top, box.right, box.bottom)


def ray_boxes(x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, boxes: Iterable[Box]) -> Fixed:
    """The nearest `ray_box` among some boxes, such as a table of them, or `MISS`."""
    nearest = MISS
    for box in boxes:
        nearest = min(nearest, ray_box(x, y, dx, dy, box))
    return nearest


def ray_circle(
    x: Fixed, y: Fixed, dx: Fixed, dy: Fixed, centre_x: Fixed, centre_y: Fixed, radius: Fixed
) -> Fixed:
    """How far along the segment from (x, y) by (dx, dy) a circle begins: 0 to `ONE`, or `MISS`."""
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
