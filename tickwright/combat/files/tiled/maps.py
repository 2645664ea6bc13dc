"""Tiled maps, reduced to what the rules can see: shapes in map coordinates, and properties."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tickwright.combat.files.file import File
from tickwright.combat.files.limits import Unreadable
from tickwright.combat.files.sources import Origin, Path, Sources
from tickwright.combat.files.tiled.documents import (
    Item,
    as_tiled_writes,
    kind_of,
    name_of,
    number_of,
    read_document,
)
from tickwright.combat.files.tiled.layers import Layer, layers_of
from tickwright.combat.files.tiled.objects import (
    SOLID,
    MapTooLarge,
    Objects,
    Piece,
    collision_pieces,
)
from tickwright.combat.files.tiled.properties import (
    Classes,
    check_solid_property,
    first_said,
    solidity,
)
from tickwright.combat.files.tiled.shapes import ZERO, Point, Shape, placed, plain, unplaced_shape
from tickwright.combat.files.tiled.templates import Instance, Templates
from tickwright.combat.files.tiled.tile_layers import TileLayers
from tickwright.combat.files.tiled.tilesets import TILE_ID, Tile, Tilesets


class Maps:
    """Adds a folder's maps to its sources."""

    def __init__(self, sources: Sources, projects: Sequence[File]) -> None:
        self._sources = sources
        self._projects = projects

    def add(self, file: File, name: str) -> None:
        """Add a map. A tileset or a template in JSON is left for the maps that refer to it."""
        tiled = read_document(file)
        if not _is_map(tiled, file):
            return
        with as_tiled_writes():
            try:
                data, places = _MapReader(tiled, file, self._classes).read()
            except MapTooLarge as error:
                raise Unreadable(str(error)) from None
        origins: dict[Path, Origin] = {("maps", name): Origin(file.name, 2)}
        for number, place in enumerate(places):
            origins["maps", name, "objects", number] = Origin(place, 4)
        self._sources.add({"maps": {name: data}}, origins, "map")

    @cached_property
    def _classes(self) -> Classes:
        classes = Classes()
        for file in self._projects:
            if self._sources.settings.guesses:
                self._sources.warn_unread(file.name, "the defaults of a Tiled project's classes")
            else:
                with self._sources.reporting(file.name), as_tiled_writes():
                    classes.add_project(read_document(file))
        return classes


def _is_map(tiled: Any, file: File) -> bool:
    keys = tiled if isinstance(tiled, dict) else {}
    if file.suffix != ".json" or keys.get("type") == "map" or {"layers", "tilewidth"} <= set(keys):
        return True
    if keys.get("type") in ("tileset", "template") or "tilewidth" in keys:
        return False
    raise Unreadable(
        "this JSON is not from Tiled; write definitions in TOML or a table, "
        "or if it is not content, start its name with #"
    )


class _Placed(NamedTuple):
    """An object of the map, and where it is."""

    instance: Instance
    layer: Layer
    place: str


class _MapReader:
    def __init__(self, tiled: Item, file: File, classes: Classes) -> None:
        if (orientation := tiled.get("orientation", "orthogonal")) != "orthogonal":
            raise Unreadable(
                f"the map is {orientation}, and only orthogonal maps are read: change its "
                "orientation in Map Properties or, if it is only art, start its name with #"
            )
        self._tiled = tiled
        self._file = file
        self._sources = file.sources
        self._is_format_1 = file.sources.settings.guesses
        self._classes = classes
        self._templates = Templates(classes)
        self._tilesets = Tilesets(tiled.get("tilesets", []), file, classes)
        self._cell_size = (number_of(tiled, "tilewidth"), number_of(tiled, "tileheight"))
        self._tile_layers = TileLayers(
            self._sources, self._tilesets, self._cell_size, self._collision_pieces
        )
        self._layers = list(layers_of(Layer(tiled), classes))
        self._placed = list(self._instances())
        items = (each.instance.item for each in self._placed)
        self._objects = Objects(self._sources, classes, items)
        self._grows = bool(tiled.get("infinite")) and not self._is_format_1
        self._reached: list[Point] = []
        """The corners of all that is drawn, if the map grows to hold it."""

    def read(self) -> tuple[dict[str, Any], list[str]]:
        """The data of a `GameMap`, and the place of each of its objects."""
        layers_and_groups = {id(item): item for layer in self._layers for item in layer.lineage}
        for item in layers_and_groups.values():
            check_solid_property(item, self._sources, f"{self._file.name}, layer {name_of(item)}")
        for layer in self._layers:
            if layer.item["type"] == "tilelayer":
                with self._sources.reporting(self._place(layer)), as_tiled_writes():
                    self._read_tiles(layer)
        for each in self._placed:
            if "text" not in each.instance.item:
                with self._sources.reporting(each.place), as_tiled_writes():
                    self._read_object(each)
        properties = self._map_properties()
        width, height = self._size()
        found = self._objects.in_order()
        data: dict[str, Any] = {"width": plain(width), "height": plain(height)}
        data["objects"] = [each for each, _ in found]
        if properties:
            data["properties"] = properties
        return data, [place for _, place in found]

    def _place(self, layer: Layer) -> str:
        return f"{self._file.name}, layer {layer.name}"

    def _instances(self) -> Iterator[_Placed]:
        for layer in self._layers:
            for item in layer.item.get("objects", []):
                label = f"{item.get('id', '')} {item.get('name', '')}".strip()
                place = f"{self._place(layer)}, object {label}".rstrip()
                with self._sources.reporting(place), as_tiled_writes():
                    yield _Placed(self._templates.instance(item, self._file), layer, place)

    def _collision_pieces(self, tile: Tile) -> list[Piece]:
        return collision_pieces(tile, self._classes, self._templates)

    def _read_tiles(self, layer: Layer) -> None:
        place = self._place(layer)
        decoded = self._tile_layers.decode(layer) if self._grows else None
        for piece, (column, row) in self._tile_layers.pieces(layer, place, decoded):
            self._objects.add(piece, layer, f"{place}, tile {column}, {row}")
        if decoded and (area := self._tile_layers.drawn_area(decoded)):
            self._reached += area.moved(layer.x, layer.y).outline()

    def _read_object(self, given: _Placed) -> None:
        (item, tile), layer, place = given
        if tile is None and item.get("gid", 0) & TILE_ID:
            tile = self._tilesets[item["gid"]]
        tile_item = tile.item if tile else {}
        kind = kind_of(item) or kind_of(tile_item)
        if tile:
            shape, parts = self._tile_object(item, tile, place)
        else:
            shape = unplaced_shape(item)
            parts = []
        owners = (self._classes.completed({}, kind), tile_item, item)
        whole = Piece(placed(shape, item), kind, name_of(item), owners)

        check_solid_property(item, self._sources, place)
        says = solidity(self._classes.completed(item, kind_of(item)), kind_of(item))
        solid = first_said(says, layer.solid, tile.solid if tile else None)
        for piece in self._with_solids(whole, parts, solid, given):
            is_same_object = piece.name == whole.name
            self._objects.add(piece, layer, place, item.get("id") if is_same_object else None)
        if self._grows:
            self._reached += whole.shape.moved(layer.x, layer.y).outline()

    def _tile_object(self, item: Item, tile: Tile, place: str) -> tuple[Shape, list[Piece]]:
        """The unplaced box that a tile is drawn in, and its collision shapes on the map."""
        shape = unplaced_shape(item)
        if shape.form == "point" and not item.get("point"):  # Old maps leave out a tile's size.
            if self._is_format_1:
                self._sources.warn_unread(place, "this object's size from its tile")
            else:
                shape = unplaced_shape({"width": tile.size[0], "height": tile.size[1]})
        size = (shape.width, shape.height)
        anchor_x, anchor_y = tile.anchor
        left, top = -shape.width * anchor_x, -shape.height * anchor_y
        shape = shape.moved(left, top)
        if self._is_format_1:
            if any(tile.tileset.get("tileoffset", {}).get(axis) for axis in "xy"):
                self._sources.warn_unread(self._file.name, "a tileset's drawing offset")
            return shape, []
        parts = []
        for piece in self._collision_pieces(tile):
            drawn = tile.drawn(piece.shape, item["gid"], size).moved(left, top + shape.height)
            parts.append(piece._replace(shape=placed(drawn, item)))
        return shape.moved(*tile.offset(size)), parts

    def _with_solids(
        self, whole: Piece, parts: list[Piece], solid: bool | None, given: _Placed
    ) -> list[Piece]:
        """An object and its solids. It keeps its own class, so that the game still finds it."""
        passes_for_solid = (whole.kind or given.layer.name).lower() == SOLID
        if solid is False:
            if passes_for_solid:
                advice = "solid is false here, and its class or layer is called solid: change one"
                self._sources.doubt(given.place, advice, guess="makes this object solid")
            return [whole]
        if parts:
            parts = [
                each._replace(name=each.name or whole.name, owners=whole.owners + each.owners)
                for each in parts
            ]
            return parts if passes_for_solid else [whole, *parts]
        if not solid or passes_for_solid or whole.shape.form == "point":
            return [whole]
        if self._is_format_1:
            self._sources.warn_unread(given.place, "that this object is solid")
            return [whole]
        return [whole, whole._replace(kind=SOLID)]

    def _map_properties(self) -> dict[str, Any]:
        if self._is_format_1:
            if self._tiled.get("properties"):
                self._sources.warn_unread(self._file.name, "the map's own properties")
            return {}
        tiled = self._classes.completed(self._tiled, self._tiled.get("class", ""))
        return self._objects.properties([tiled], self._file.name)

    def _size(self) -> Point:
        """An infinite map's header keeps the size that it began with, whatever is drawn later."""
        if self._is_format_1 and self._tiled.get("infinite"):
            self._sources.warn_unread(self._file.name, "an infinite map's size from what is on it")
        width = number_of(self._tiled, "width") * self._cell_size[0]
        height = number_of(self._tiled, "height") * self._cell_size[1]
        across, down = zip((ZERO, ZERO), *self._reached, strict=True)
        if min(across) < 0 or min(down) < 0:
            self._sources.warn(
                self._file.name,
                f"it reaches to {plain(min(across))}, {plain(min(down))}, but its width and height "
                "count from 0, 0; to bring that part inside, move everything with Map > Offset Map",
            )
        if not self._grows:
            return width, height
        return max(width, *across), max(height, *down)
