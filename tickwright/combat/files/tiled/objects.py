"""The objects that a map gives the rules, as they are collected from its layers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tickwright.combat.files.limits import MAX_OBJECTS, MAX_POINTS, Unreadable
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.tiled.documents import Item, kind_of, name_of
from tickwright.combat.files.tiled.layers import Layer
from tickwright.combat.files.tiled.properties import Classes, merged_properties, solidity
from tickwright.combat.files.tiled.shapes import Shape, placed, unplaced_shape
from tickwright.combat.files.tiled.templates import Templates
from tickwright.combat.files.tiled.tilesets import Tile

SOLID = "solid"


class MapTooLarge(Exception):
    """A map is over a limit. This ends the whole map, where `Unreadable` ends only one item."""


class Piece(NamedTuple):
    """A shape that will become a map object, before its layer's offset is added."""

    shape: Shape
    kind: str = SOLID
    name: str = ""
    owners: tuple[Item, ...] = ()
    """The items whose properties it has, over those of its layer. The last one wins."""


def collision_pieces(tile: Tile, classes: Classes, templates: Templates) -> list[Piece]:
    """What was drawn on a tile's image. A shape is solid unless it says otherwise."""
    pieces = []
    for given in tile.collision_objects:
        item = templates.instance(given, tile.file).item
        item = classes.completed(item, kind_of(item))
        piece = Piece(placed(unplaced_shape(item), item), kind_of(item), name_of(item), (item,))
        is_solid = piece.shape.form != "point" and solidity(item) is not False
        if is_solid:
            pieces.append(piece._replace(kind=SOLID))
        if piece.kind.lower() not in ("", SOLID) or (piece.name and not is_solid):
            pieces.append(piece)
    return pieces


class Objects:
    """Collects a map's objects, within the limits, and resolves their references to each other."""

    def __init__(self, sources: Sources, classes: Classes, items: Iterable[Item]) -> None:
        """`items` are all the objects of the map, to which properties may refer."""
        self._sources = sources
        self._classes = classes
        self._names = {each.get("id"): each.get("name") or "" for each in items}
        self._name_counts = Counter(self._names.values())
        self._unnamed_targets: set[int] = set()
        self._found: list[tuple[dict[str, Any], str, int | None]] = []
        """Each object, with its place and its id in Tiled."""
        self._points = 0

    def add(self, piece: Piece, layer: Layer, place: str, tiled_id: int | None = None) -> None:
        """Add a piece of a layer as an object. Raises `MapTooLarge` past a limit."""
        self._points += len(piece.shape.points)
        if len(self._found) >= MAX_OBJECTS:
            raise MapTooLarge(f"a map has at most {MAX_OBJECTS:,} objects and solids")
        if self._points > MAX_POINTS:
            raise MapTooLarge(f"a map's polygons and polylines have at most {MAX_POINTS:,} points")
        found = {
            "layer": layer.name,
            "name": piece.name,
            "kind": piece.kind,
            **piece.shape.moved(layer.x, layer.y).fields(),
            "properties": self.properties((*layer.lineage, *piece.owners), place),
        }
        self._found.append((found, place, tiled_id))

    def properties(self, owners: Sequence[Item], place: str) -> dict[str, Any]:
        """Merge the owners' properties, with a name in place of each reference to an object."""

        def name_of_object(key: str, target: int) -> str:
            if target not in self._names:
                raise Unreadable(
                    f"property {key} refers to object {target}, which is deleted or in a # layer"
                )
            name: str = self._names[target]
            if not name:
                self._unnamed_targets.add(target)
                return _name_by_id(target)
            if self._name_counts[name] > 1:
                advice = f"property {key} refers to one of several called {name!r}: rename that one"
                self._sources.doubt(place, advice, guess="gives just the name")
            return name

        return merged_properties(owners, self._classes, name_of_object)

    def in_order(self) -> list[tuple[dict[str, Any], str]]:
        """Each object and its place. The order in the file is only the order of drawing."""
        named = [
            (found | {"name": _name_by_id(key)} if key in self._unnamed_targets else found, place)
            for found, place, key in self._found
        ]
        keys = ("layer", "name", "y", "x")
        return sorted(named, key=lambda each: ([each[0][key] for key in keys], repr(each[0])))


def _name_by_id(tiled_id: int | None) -> str:
    return f"object_{tiled_id}"
