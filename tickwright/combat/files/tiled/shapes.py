"""The geometry of a map's objects. It has no floats, so that every machine gets one rules hash."""

from decimal import Decimal
from typing import Any, NamedTuple

from tickwright.combat.files.limits import Unreadable
from tickwright.combat.files.tiled.documents import Item, number_of
from tickwright.sim import ONE, fixed

Point = tuple[Decimal, Decimal]

ZERO = Decimal(0)
_ROUND = ("ellipse", "capsule")
_DEGREES_PER_EDGE = 15
"""Of the polygon that stands for a round shape."""


def plain(value: Decimal) -> int | Decimal:
    """One spelling for each number, without the noise that dragging leaves."""
    value = round(value, 4)
    return int(value) if value == int(value) else value.normalize()


class Shape(NamedTuple):
    """The geometry of one object, in exact decimals."""

    form: str
    """box, ellipse, capsule, point, polygon or polyline."""
    x: Decimal = ZERO
    y: Decimal = ZERO
    """The centre, or the first of the points."""
    width: Decimal = ZERO
    height: Decimal = ZERO
    degrees: Decimal = ZERO
    points: tuple[Point, ...] = ()

    def moved(self, dx: Decimal, dy: Decimal) -> "Shape":
        """This shape, shifted by (dx, dy)."""
        points = tuple((x + dx, y + dy) for x, y in self.points)
        return self._replace(x=self.x + dx, y=self.y + dy, points=points)

    def turned(self, degrees: Decimal) -> "Shape":
        """This shape, rotated about the origin, clockwise on screen."""
        cos, sin = _direction(degrees)
        (x, y), *points = (
            (x * cos - y * sin, x * sin + y * cos) for x, y in ((self.x, self.y), *self.points)
        )
        return self._replace(x=x, y=y, degrees=self.degrees + degrees, points=tuple(points))

    def scaled(self, across: Decimal | int, down: Decimal | int) -> "Shape":
        """This shape, stretched from the origin. A negative factor mirrors it."""
        across, down = Decimal(across), Decimal(down)
        width = self.width
        height = self.height
        degrees = self.degrees
        if degrees % 90 == 0:
            if degrees % 180:
                width, height = height, width
            degrees = ZERO
        elif abs(across) != abs(down) and (width or height):
            return _through("polygon", self.outline()).scaled(across, down)  # It is skewed.
        return Shape(
            self.form,
            self.x * across,
            self.y * down,
            width * abs(across),
            height * abs(down),
            degrees if across * down > 0 else -degrees,
            tuple((x * across, y * down) for x, y in self.points),
        )

    def transposed(self) -> "Shape":
        """This shape, with x and y swapped."""
        return self.turned(Decimal(90)).scaled(-1, 1)

    def outline(self) -> tuple[Point, ...]:
        """Its corners, or those of a polygon that is close to it."""
        if self.points:
            return self.points
        across, down = self.width / 2, self.height / 2
        corners = [(-across, -down), (across, -down), (across, down), (-across, down)]
        if self.form in _ROUND:
            corners = _round_outline(across, down, self.form)
        return _through("polygon", tuple(corners)).turned(self.degrees).moved(self.x, self.y).points

    def fields(self) -> dict[str, Any]:
        """This shape as the fields of a `MapObject`."""
        is_circle = self.form in _ROUND and plain(self.width) == plain(self.height)
        points = self.outline() if self.form in _ROUND and not is_circle else self.points
        return {
            "shape": "circle" if is_circle else self.form,
            "x": plain(self.x),
            "y": plain(self.y),
            "width": plain(self.width),
            "height": plain(self.height),
            "angle": 0 if self.points else plain((self.degrees % 360 + 360) % 360),
            "points": [[plain(x), plain(y)] for x, y in points],
        }


def box(left: Decimal, top: Decimal, width: Decimal, height: Decimal) -> Shape:
    return Shape("box", left + width / 2, top + height / 2, width, height)


def unplaced_shape(item: Item) -> Shape:
    """An object's shape before its position and rotation, with its top left at the origin."""
    width, height = number_of(item, "width"), number_of(item, "height")
    for form in ("polygon", "polyline"):
        if form in item:
            points = tuple((number_of(each, "x"), number_of(each, "y")) for each in item[form])
            return _through(form, points)
    if width < 0 or height < 0:
        raise Unreadable("its width and height cannot be negative")
    if item.get("point") or not (width or height):
        return Shape("point")
    form = next((each for each in _ROUND if item.get(each)), "box")
    return box(ZERO, ZERO, width, height)._replace(form=form)


def placed(shape: Shape, item: Item) -> Shape:
    """A shape that is relative to an object, under that object's rotation and position."""
    degrees = round(number_of(item, "rotation"), 4) % 360
    return shape.turned(degrees).moved(number_of(item, "x"), number_of(item, "y"))


def _through(form: str, points: tuple[Point, ...]) -> Shape:
    x, y = points[0] if points else (ZERO, ZERO)
    return Shape(form, x, y, points=points)


def _direction(degrees: Decimal | int) -> Point:
    turns = round(Decimal(degrees) * ONE / 360)
    return Decimal(fixed.cos(turns)) / ONE, Decimal(fixed.sin(turns)) / ONE


def _round_outline(across: Decimal, down: Decimal, form: str) -> list[Point]:
    """Four arcs. An ellipse's meet, and a capsule's have straight sides between them."""
    radius_x, radius_y = (across, down) if form == "ellipse" else (min(across, down),) * 2
    corners = []
    for quarter, (side_x, side_y) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1))):
        centre_x, centre_y = side_x * (across - radius_x), side_y * (down - radius_y)
        for degrees in range(90 * quarter, 90 * quarter + 91, _DEGREES_PER_EDGE):
            cos, sin = _direction(degrees)
            corners.append((centre_x + radius_x * cos, centre_y + radius_y * sin))
    return list(dict.fromkeys(corners))
