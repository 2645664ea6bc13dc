"""A map, as Tiled's JSON is read."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, PlainValidator, model_validator

from tickwright.combat.content.definitions import Definition
from tickwright.combat.content.names import describe, fold
from tickwright.combat.content.values import Model, Number, Size, Text, from_fixed, to_fixed
from tickwright.combat.space import Obstacle
from tickwright.sim import ONE, Fixed, fixed

B = TypeVar("B", bound=Obstacle)

MAX_MAP_SIZE = 16_000


def _property(value: object) -> Any:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, dict | list):
        raise ValueError(f"a property is a number, text, true or false, not {describe(value)}")
    return from_fixed(to_fixed(value))


Word = Annotated[str, PlainValidator(lambda value: fold(str(value)))]
Coordinate = Annotated[Number, Field(ge=-MAX_MAP_SIZE * ONE, le=MAX_MAP_SIZE * ONE)]


class MapObject(Model):
    layer: Word = ""
    name: Word = ""
    kind: Word = ""
    shape: Literal["box", "circle", "point", "polyline", "polygon"]
    x: Coordinate = 0
    y: Coordinate = 0
    width: Size = 0
    height: Size = 0
    angle: Number = 0
    points: tuple[tuple[Coordinate, Coordinate], ...] = ()
    properties: dict[Text, Annotated[Any, PlainValidator(_property)]] = Field(default_factory=dict)

    def number(self, name: str, default: Fixed = 0) -> Fixed:
        """One of its properties."""
        return to_fixed(self.properties[name]) if name in self.properties else default

    def obstacles(self, kind: type[B], **columns: int) -> Iterator[B]:
        """Its shape as loose rows. A polyline or a polygon gives a thin wall along each edge."""
        if self.shape == "box":
            yield kind.box(self.x, self.y, self.width, self.height, self.angle // 360, **columns)
        elif not self.points:
            yield kind.circle(self.x, self.y, self.width // 2, **columns)
        ends = self.points[1:] + self.points[:1] * (self.shape == "polygon")
        for (x, y), (to_x, to_y) in zip(self.points, ends, strict=False):
            length, angle = fixed.length(to_x - x, to_y - y), fixed.atan2(to_y - y, to_x - x)
            yield kind.box((x + to_x) // 2, (y + to_y) // 2, length, 2 * ONE, angle, **columns)


class GameMap(Definition):
    kinds: ClassVar[tuple[str, ...]] = ()
    """The Tiled classes that the game reads. Others are decoration, unless they look mistyped."""

    width: Size
    height: Size
    objects: tuple[MapObject, ...] = ()

    @model_validator(mode="after")
    def _has_no_mistyped_class(self) -> Self:
        for kind in sorted({each.kind for each in self.objects} - {*self.kinds, "solid"}):
            if close := get_close_matches(kind, self.kinds, n=1, cutoff=0.8):
                raise ValueError(f"there is no class {kind!r}; did you mean {close[0]!r}?")
        return self

    def of_kind(self, kind: str) -> list[MapObject]:
        """The objects of one Tiled class, or in a layer of that name if they have none."""
        return [each for each in self.objects if (each.kind or each.layer) == kind]
