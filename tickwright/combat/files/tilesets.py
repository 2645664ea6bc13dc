"""What a Tiled map's properties and tilesets say about the game."""

import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

from tickwright.combat.files.limits import Unreadable

Neighbour = Callable[[str], str | None]
"""The text of a file that a map refers to, or None if it is outside the content folder."""


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, parse_float=Decimal, parse_constant=Decimal)
    except json.JSONDecodeError as error:
        raise Unreadable(f"this is not valid JSON: {error.msg}", f"line {error.lineno}") from None
    except (RecursionError, ValueError, ArithmeticError):
        raise Unreadable("this is nested too deep, or has a number that is too long") from None


def kind_of(item: Mapping[str, Any]) -> str:
    """An object's or tile's class, which only Tiled 1.9 saves as `class`."""
    return str(item.get("class") or item.get("type") or "")


def property_list(item: Mapping[str, Any]) -> list[dict[str, Any]]:
    given = item.get("properties", [])
    if isinstance(given, dict):  # Before Tiled 1.2.
        return [{"name": name, "value": value} for name, value in given.items()]
    return list(given)


def is_solid(item: Mapping[str, Any], *labels: str) -> bool:
    for each in property_list(item):
        if each["name"].strip().lower() == "solid":
            return str(each["value"]).lower() in ("true", "1")
    return "solid" in [each.strip().lower() for each in labels]


class Tilesets:
    def __init__(self, entries: list[dict[str, Any]], neighbour: Neighbour) -> None:
        self.tiles: dict[int, Mapping[str, Any]] = {}
        self._alignments: dict[int, str] = {}
        for entry in entries:
            first = entry["firstgid"]
            tileset = _external(entry["source"], neighbour) if "source" in entry else entry
            self._alignments[first] = tileset.get("objectalignment", "unspecified")
            self.tiles |= {first + int(tile["id"]): tile for tile in tileset.get("tiles", [])}
        self.solid = [gid for gid, tile in self.tiles.items() if is_solid(tile, kind_of(tile))]

    def anchor(self, gid: int) -> tuple[Decimal, Decimal]:
        """Where a tile object's x and y are on it, as fractions of its size."""
        first = max((each for each in self._alignments if each <= gid), default=0)
        side = self._alignments.get(first, "unspecified").replace("unspecified", "bottomleft")
        across = 0 if "left" in side else 2 if "right" in side else 1
        down = 0 if "top" in side else 2 if "bottom" in side else 1
        return Decimal(across) / 2, Decimal(down) / 2


def _external(source: str, neighbour: Neighbour) -> Mapping[str, Any]:
    try:
        text = neighbour(source)
        if text is None:
            return {}
        return _from_xml(text) if source.lower().endswith(".tsx") else dict(parse_json(text))
    except (Unreadable, ElementTree.ParseError) as error:
        raise Unreadable(str(error), f"tileset {source}") from None


def _from_xml(text: str) -> dict[str, Any]:
    if "<!ENTITY" in text:
        raise Unreadable("a tileset may not declare XML entities")
    root = ElementTree.fromstring(text)
    tiles = [
        {**tile.attrib, "properties": [*map(_xml_property, tile.iterfind("properties/property"))]}
        for tile in root.iterfind("tile")
    ]
    return {**root.attrib, "tiles": tiles}


def _xml_property(element: ElementTree.Element) -> dict[str, Any]:
    text, kind = element.get("value", element.text or ""), element.get("type")
    value = parse_json(text) if kind in ("bool", "int", "float") else text
    return {"name": element.get("name", ""), "value": value}
