"""What a map's tilesets say about each tile: its class, properties, size and collision shapes."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from tickwright.combat.files.file import File
from tickwright.combat.files.limits import Unreadable
from tickwright.combat.files.tiled.documents import (
    Item,
    as_tiled_writes,
    kind_of,
    name_of,
    number_of,
    read_document,
)
from tickwright.combat.files.tiled.properties import (
    Classes,
    check_solid_property,
    property_list,
    solidity,
)
from tickwright.combat.files.tiled.shapes import ZERO, Point, Shape

# The top bits of a global tile id say how the tile is flipped.
TILE_ID = (1 << 28) - 1
_FLIPPED_DIAGONALLY = 1 << 29
_FLIPPED_VERTICALLY = 1 << 30
_FLIPPED_HORIZONTALLY = 1 << 31


class Tile(NamedTuple):
    """One tile, with the tileset that describes it."""

    item: Item
    tileset: Item
    file: File
    """The one that holds the tileset."""
    solid: bool | None = None
    """What its class or its `solid` property says."""

    @property
    def collision_objects(self) -> list[Item]:
        """What was drawn on it in Tiled's collision editor."""
        return _collision_objects(self.item)

    @property
    def size(self) -> Point:
        """The width and height of its image. In a collection of images, each tile has its own."""
        width, height = (
            number_of(self.item, side)
            or number_of(self.item, f"image{side}")
            or number_of(self.tileset, f"tile{side}")
            for side in ("width", "height")
        )
        return width, height

    @property
    def anchor(self) -> Point:
        """Where a tile object's x and y are on it, as fractions of its size."""
        side = self.tileset.get("objectalignment", "unspecified")
        side = side.replace("unspecified", "bottomleft")
        across = 0 if "left" in side else 2 if "right" in side else 1
        down = 0 if "top" in side else 2 if "bottom" in side else 1
        return Decimal(across) / 2, Decimal(down) / 2

    def offset(self, size: Point) -> Point:
        """How far its tileset shifts it when it is drawn at this size."""
        offset = self.tileset.get("tileoffset", {})
        x, y = number_of(offset, "x"), number_of(offset, "y")
        if not (x or y):
            return ZERO, ZERO
        across, down = self._scale(size)
        return x * across, y * down

    def drawn(self, shape: Shape, gid: int, size: Point) -> Shape:
        """Where a shape on its image lies when it is drawn at `size`, from the bottom left."""
        width, height = size
        image_width, image_height = self.size
        shape = shape.moved(-image_width / 2, -image_height / 2).scaled(*self._scale(size))
        if gid & _FLIPPED_DIAGONALLY:
            shape = shape.transposed()
            width, height = height, width
        across = -1 if gid & _FLIPPED_HORIZONTALLY else 1
        down = -1 if gid & _FLIPPED_VERTICALLY else 1
        return shape.scaled(across, down).moved(width / 2, -height / 2).moved(*self.offset(size))

    def _scale(self, size: Point) -> Point:
        if min(self.size) <= 0:
            raise Unreadable(f"tileset {name_of(self.tileset)} needs a tilewidth and a tileheight")
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        if self.tileset.get("fillmode") == "preserve-aspect-fit":
            return min(across, down), min(across, down)
        return across, down


class Tilesets:
    """The tiles that a map or a template can use, by global id."""

    def __init__(self, entries: Iterable[Item], file: File, classes: Classes) -> None:
        self._ordinary = {0: Tile({}, {}, file)}
        """By a tileset's first id, any of its tiles that it says nothing about."""
        self.described: dict[int, Tile] = {}
        for entry in entries:
            where = f"tileset {entry.get('source') or name_of(entry)}".rstrip()
            with as_tiled_writes(where):
                first = entry["firstgid"]
                home = file.beside(entry["source"]) if "source" in entry else file
                if file.sources.settings.guesses:
                    tileset = _as_format_1_reads(entry, home, f"{file.name}, {where}")
                else:
                    tileset = _read(entry, home)
                self._ordinary[first] = Tile({}, tileset, home)
                for item in _tiles_of(tileset):
                    for each in (item, *_collision_objects(item)):
                        place = f"{file.name}, {where}, tile {item['id']}"
                        check_solid_property(each, file.sources, place)
                    solid = solidity(classes.completed(item, kind_of(item)), kind_of(item))
                    self.described[first + int(item["id"])] = Tile(item, tileset, home, solid)

    def __getitem__(self, gid: int) -> Tile:
        gid &= TILE_ID
        if gid in self.described:
            return self.described[gid]
        return self._ordinary[max(first for first in self._ordinary if first <= gid)]


def _read(entry: Item, file: File) -> Item:
    if "source" not in entry:
        return entry
    if entry["source"].startswith(":"):  # Built into Tiled, for its automapping rules.
        return {}
    return dict(read_document(file))


def _tiles_of(tileset: Item) -> list[Item]:
    tiles = tileset.get("tiles", [])
    if not isinstance(tiles, dict) and "tileproperties" not in tileset:
        return list(tiles)
    # Before Tiled 1.2, tiles and their properties were two objects, each keyed by id.
    by_id = tiles if isinstance(tiles, dict) else {str(each["id"]): each for each in tiles}
    properties = tileset.get("tileproperties", {})
    return [
        {"id": key, "properties": properties.get(key, []), **by_id.get(key, {})}
        for key in by_id | properties
    ]


def _collision_objects(tile: Item) -> list[Item]:
    return list((tile.get("objectgroup") or {}).get("objects", []))


def _as_format_1_reads(entry: Item, file: File, place: str) -> Item:
    """A tileset without what format 1 does not see in one, with a warning for each such thing."""
    sources = file.sources
    if not file.is_inside:
        if _may_matter(entry, file):
            sources.warn_unread(place, "a tileset outside the content folder")
        return {}
    tileset = dict(_read(entry, file))
    if tileset.pop("tileproperties", None):
        sources.warn_unread(place, "tile properties as Tiled saved them before 1.2")
    tiles = []
    for tile in _tiles_of(tileset):
        if _collision_objects(tile):
            sources.warn_unread(place, "the collision shapes of tiles")
        properties = property_list(tile)
        for at, each in enumerate(properties):
            if file.suffix == ".tsx" and each.get("type") in ("class", "list", "object"):
                sources.warn_unread(place, f"property {each['name']} as anything but text")
                properties[at] = {"name": each["name"], "value": each["text"]}
        tiles.append({**tile, "objectgroup": None, "properties": properties})
    return tileset | {"tiles": tiles}


def _may_matter(entry: Item, file: File) -> bool:
    """False if a tileset is known to be only art."""
    try:
        with as_tiled_writes():
            tileset = _read(entry, file)
            tiles = _tiles_of(tileset)
            return (
                "tileoffset" in tileset
                or tileset.get("objectalignment", "unspecified")
                not in ("unspecified", "bottomleft")
                or any(kind_of(it) or property_list(it) or _collision_objects(it) for it in tiles)
            )
    except Unreadable:
        return True
