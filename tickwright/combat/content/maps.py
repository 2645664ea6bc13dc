"""A map and its objects, as they are read from Tiled."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, PlainValidator, model_validator

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.names import fold
from tickwright.combat.content.values import Model, Number, Size, Text, from_fixed, to_fixed
from tickwright.combat.space import Obstacle
from tickwright.sim import ONE, Fixed, fixed

B = TypeVar("B", bound=Obstacle)

MAX_MAP_SIZE = 16_000
_MAX_PROPERTY_DEPTH = 32


def _property(value: object, depth: int = 0) -> Any:
    """A number, text, true or false; or the members of a class, or a list, of those."""
    if depth > _MAX_PROPERTY_DEPTH:
        raise ValueError(f"a property is nested at most {_MAX_PROPERTY_DEPTH} deep")
    if isinstance(value, bool | str):
        return value
    if isinstance(value, dict):
        return {str(key): _property(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_property(each, depth + 1) for each in value]
    return from_fixed(to_fixed(value))


def _number_among(properties: Mapping[str, Any], name: str, default: Fixed) -> Fixed:
    if name in properties:
        return to_fixed(properties[name])
    outer, _, member = name.partition(".")
    members = properties.get(outer)
    return _number_among(members, member, default) if isinstance(members, dict) else default


Properties = dict[Text, Annotated[Any, PlainValidator(lambda value: _property(value))]]
Word = Annotated[str, PlainValidator(lambda value: fold(str(value)))]
Coordinate = Annotated[Number, Field(ge=-MAX_MAP_SIZE * ONE, le=MAX_MAP_SIZE * ONE)]


class MapObject(Model):
    """One object of a Tiled map. Its positions and sizes are `Fixed`, in the map's pixels.

    Its `layer`, `name` and `kind` are in lower case, and have underscores for spaces.
    """

    layer: Word = ""
    """The name of its Tiled layer."""
    name: Word = ""
    kind: Word = ""
    """Its Tiled class."""
    shape: Literal["box", "circle", "ellipse", "capsule", "point", "polyline", "polygon"]
    """Its shape, as Tiled has it. A rectangle is a box, and a round ellipse is a circle."""
    x: Coordinate = 0
    """The x of its centre, or of the first point of a polyline or a polygon."""
    y: Coordinate = 0
    """The y of that point."""
    width: Size = 0
    """The full width of a box or a round shape."""
    height: Size = 0
    """The full height of a box or a round shape."""
    angle: Number = 0
    """Its rotation in degrees, from +x towards +y."""
    points: tuple[tuple[Coordinate, Coordinate], ...] = ()
    """For a shape other than a box, a circle or a point: its outline, as places on the map."""
    properties: Properties = Field(default_factory=dict)
    """Its custom properties by name, as JSON data. Read a number with `number`."""

    def number(self, name: str, default: Fixed = 0) -> Fixed:
        """A numeric property as a `Fixed`, or `default` if there is none of that name.

        `light.range` is a member of a property that is a class. Raises ValueError if the property
        is not a number.
        """
        return _number_among(self.properties, name, default)

    def obstacles(self, kind: type[B], **columns: int) -> Iterator[B]:
        """Its shape as loose rows of `kind`, to spawn, each with these further `columns`.

        A shape with `points` gives a thin wall along each edge.
        """
        if self.shape == "box":
            yield kind.box(self.x, self.y, self.width, self.height, self.angle // 360, **columns)
        elif not self.points:
            yield kind.circle(self.x, self.y, self.width // 2, **columns)
        is_closed = self.shape in ("polygon", "ellipse", "capsule")
        ends = self.points[1:] + self.points[:1] * is_closed
        for (x, y), (to_x, to_y) in zip(self.points, ends, strict=False):
            length = fixed.length(to_x - x, to_y - y)
            angle = fixed.atan2(to_y - y, to_x - x)
            yield kind.box((x + to_x) // 2, (y + to_y) // 2, length, 2 * ONE, angle, **columns)


class GameMap(Definition):
    """An entry of `maps`: a Tiled map of `width` by `height` pixels, as its `objects`.

    Subclass it to declare its `kinds`, and to check what your game needs of a map.
    """

    kinds: ClassVar[tuple[str, ...]] = ()
    """The Tiled classes that the game reads. Others are decoration, unless they look mistyped."""

    width: Size
    height: Size
    objects: tuple[MapObject, ...] = ()
    properties: Properties = Field(default_factory=dict)
    """The map's own custom properties by name, as JSON data."""

    @model_validator(mode="after")
    def _has_no_mistyped_class(self) -> Self:
        for kind in sorted({each.kind for each in self.objects} - {*self.kinds, "solid"}):
            if close := get_close_matches(kind, self.kinds, n=1, cutoff=0.8):
                raise ValueError(f"there is no class {kind!r}; did you mean {close[0]!r}?")
        return self

    def number(self, name: str, default: Fixed = 0) -> Fixed:
        """One of the map's own properties, as `MapObject.number` gives an object's."""
        return _number_among(self.properties, name, default)

    def of_kind(self, kind: str) -> list[MapObject]:
        """The objects of one Tiled class, or in a layer of that name if they have none."""
        return [each for each in self.objects if (each.kind or each.layer) == kind]
