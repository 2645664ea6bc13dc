"""Tiled JSON maps, reduced to what the rules can see: shapes in map coordinates."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from tickwright.combat.files.cells import tidy_number
from tickwright.combat.files.limits import MAX_DEPTH, MAX_OBJECTS, MAX_TILES, Unreadable
from tickwright.combat.files.sources import Origin, Path, Sources
from tickwright.combat.files.tiles import TILE_ID, merged_boxes, tile_grid
from tickwright.combat.files.tilesets import Neighbour, Tilesets, is_solid, kind_of, property_list
from tickwright.sim import ONE, fixed

Item = Mapping[str, Any]

_LARGEST = 10**9
_FINEST = Decimal("1e-12")
_ZERO, _HALF = Decimal(0), Decimal("0.5")


class _Layer(NamedTuple):
    item: Item
    name: str
    x: Decimal
    y: Decimal
    groups: tuple[Item, ...]


class _TooMuch(Exception):
    """Ends the whole map, where `Unreadable` ends only one layer or object."""


def _number(item: Item, key: str) -> Decimal:
    value = item.get(key, 0)
    if type(value) not in (int, Decimal) or value != value or not -_LARGEST < value < _LARGEST:
        shown = f"the text {value!r:.40}" if isinstance(value, str) else f"{value!s:.40}"
        raise Unreadable(f"its {key} must be a number of ordinary size, not {shown}")
    return Decimal(value)


def _plain(value: Decimal) -> int | Decimal:
    """One spelling for each number, without the noise that dragging leaves."""
    value = round(value, 4)
    return int(value) if value == int(value) else value.normalize()


@contextmanager
def _as_tiled_writes() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise Unreadable(f"{error} is missing; is this a map saved by Tiled?") from None
    except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise Unreadable(f"this is not laid out as Tiled saves it ({error})") from None


def add_map(sources: Sources, tiled: Item, name: str, stem: str, neighbour: Neighbour) -> None:
    with _as_tiled_writes():
        if (orientation := tiled.get("orientation", "orthogonal")) != "orthogonal":
            raise Unreadable(f"the map is {orientation}; only orthogonal maps are read")
        reader = _Reader(sources, tiled, name, neighbour)
        try:
            found = reader.read()
        except _TooMuch as error:
            raise Unreadable(str(error)) from None
        width = _plain(_number(tiled, "width") * reader.tile_width)
        height = _plain(_number(tiled, "height") * reader.tile_height)
    # The order in the file is only the order of drawing.
    found.sort(key=lambda each: ([each[0][k] for k in ("layer", "name", "y", "x")], repr(each[0])))
    origins: dict[Path, Origin] = {("maps", stem): Origin(name, 2)}
    for number, (_, place) in enumerate(found):
        origins["maps", stem, "objects", number] = Origin(place, 4)
    data = {"width": width, "height": height, "objects": [shape for shape, _ in found]}
    sources.add({"maps": {stem: data}}, origins, "map")


def _layers(parent: _Layer) -> Iterator[_Layer]:
    if len(parent.groups) > MAX_DEPTH:
        raise Unreadable(f"its groups are nested more than {MAX_DEPTH} deep")
    for item in parent.item["layers"]:
        x, y = parent.x + _number(item, "offsetx"), parent.y + _number(item, "offsety")
        layer = _Layer(item, (item.get("name") or "").strip(), x, y, (*parent.groups, item))
        if not layer.name.startswith("#"):
            yield from _layers(layer) if item["type"] == "group" else [layer]


class _Reader:
    def __init__(self, sources: Sources, tiled: Item, name: str, neighbour: Neighbour) -> None:
        self._sources, self._name = sources, name
        self.tile_width, self.tile_height = (
            _number(tiled, "tilewidth"),
            _number(tiled, "tileheight"),
        )
        self._tilesets = Tilesets(tiled.get("tilesets", []), neighbour)
        self._layers = list(_layers(_Layer(tiled, "", _ZERO, _ZERO, ())))
        objects = (each for layer in self._layers for each in layer.item.get("objects", []))
        self._names = {each.get("id"): each.get("name", "") for each in objects}
        self._found: list[tuple[dict[str, Any], str]] = []
        self._tiles_left = 4 * MAX_TILES

    def read(self) -> list[tuple[dict[str, Any], str]]:
        """Each shape, and its place."""
        for layer in self._layers:
            place = f"{self._name}, layer {layer.name}"
            if layer.item["type"] == "tilelayer":
                with self._sources.reporting(place), _as_tiled_writes():
                    self._read_tiles(layer, place)
            for item in layer.item.get("objects", []):
                at = f"{place}, object {item.get('id', '')} {item.get('name', '')}".rstrip()
                with self._sources.reporting(at), _as_tiled_writes():
                    if "text" not in item:
                        self._read_object(layer, item, at)
        return self._found

    def _read_tiles(self, layer: _Layer, place: str) -> None:
        whole = is_solid(layer.item, layer.name, layer.item.get("class", ""))
        if not (whole or self._tilesets.solid):
            return
        left, top, grid = tile_grid(layer.item)
        self._tiles_left -= grid.size
        if self._tiles_left < 0:
            raise _TooMuch(f"a map's layers have at most {4 * MAX_TILES:,} tiles in all")
        solid = grid != 0 if whole else np.isin(grid, self._tilesets.solid)
        for column, row, across, down in merged_boxes(solid):
            box = {
                "class": "solid",
                "x": (left + column) * self.tile_width,
                "y": (top + row) * self.tile_height,
                "width": across * self.tile_width,
                "height": down * self.tile_height,
            }
            self._read_object(layer, box, f"{place}, tile {left + column}, {top + row}")

    def _read_object(self, layer: _Layer, item: Item, place: str) -> None:
        if len(self._found) >= MAX_OBJECTS:
            raise _TooMuch(f"a map has at most {MAX_OBJECTS:,} objects and boxes of solid tiles")
        if "template" in item:
            raise Unreadable("templates are not read; detach it, or export with Detach templates")
        width, height = _number(item, "width"), _number(item, "height")
        shape = _shape(item, width, height)
        degrees = round(_number(item, "rotation"), 4) % 360
        turns = round(degrees * ONE / 360)
        cos, sin = Decimal(fixed.cos(turns)) / ONE, Decimal(fixed.sin(turns)) / ONE
        left, top = layer.x + _number(item, "x"), layer.y + _number(item, "y")

        def placed(x: Decimal, y: Decimal) -> list[int | Decimal]:
            return [_plain(left + x * cos - y * sin), _plain(top + x * sin + y * cos)]

        gid = item.get("gid", 0) & TILE_ID
        tile = self._tilesets.tiles.get(gid, {})
        anchor_x, anchor_y = self._tilesets.anchor(gid) if gid else (_ZERO, _ZERO)
        if shape not in ("box", "circle"):
            width = height = _ZERO
        points = (
            [placed(_number(p, "x"), _number(p, "y")) for p in item.get(shape, [])]
            if shape in ("polygon", "polyline")
            else []
        )
        x, y = (
            points[0] if points else placed(width * (_HALF - anchor_x), height * (_HALF - anchor_y))
        )
        found = {
            "layer": layer.name,
            "name": (item.get("name") or "").strip(),
            "kind": (kind_of(item) or kind_of(tile)).strip(),
            "shape": shape,
            "x": x,
            "y": y,
            "width": _plain(width),
            "height": _plain(height),
            "angle": 0 if points else _plain((degrees + 360) % 360),
            "points": points,
            "properties": self._properties(*layer.groups, tile, item),
        }
        self._found.append((found, place))

    def _properties(self, *owners: Item) -> dict[str, Any]:
        """An object's own properties, over those of its tile, its layer and that layer's groups."""
        merged = {}
        for each in (each for owner in owners for each in property_list(owner)):
            value = each["value"]
            if each.get("type") == "object":
                if value and not self._names.get(value):
                    raise Unreadable(f"property {each['name']} needs a named object to refer to")
                value = self._names.get(value, "") if value else ""
            merged[each["name"].strip()] = value
        return dict(_canonical(merged, 0))


def _canonical(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise Unreadable(f"its properties are nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        return {key: _canonical(value[key], depth + 1) for key in sorted(value)}
    if isinstance(value, list):
        return [_canonical(each, depth + 1) for each in value]
    if isinstance(value, Decimal):
        return Decimal(tidy_number(_number({"property": value}, "property").quantize(_FINEST)))
    return value


def _shape(item: Item, width: Decimal, height: Decimal) -> str:
    for shape in ("polygon", "polyline"):
        if shape in item:
            return shape
    if width < 0 or height < 0:
        raise Unreadable("its width and height cannot be negative")
    if item.get("point") or not (width or height):
        return "point"
    if item.get("ellipse") or item.get("capsule"):
        if _plain(width) != _plain(height):
            size = f"{_plain(width)} by {_plain(height)}"
            raise Unreadable(f"a round shape must be a circle, but this is {size}")
        return "circle"
    return "box"
