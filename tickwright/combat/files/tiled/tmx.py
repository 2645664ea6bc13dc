"""Tiled's XML formats (.tmx, .tsx and .tx), rewritten in the layout of its JSON.

Only what the rules can use is carried over. An attribute that is absent stays absent, because an
instance of a template holds just what it overrides.
"""

import re
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString

from tickwright.combat.files.limits import Unreadable

_NUMBER = re.compile(r"-?\d{1,30}(\.\d+)?([eE][-+]?\d{1,3})?")
_NUMERIC = {
    *("id", "gid", "firstgid", "infinite", "x", "y", "width", "height", "rotation"),
    *("offsetx", "offsety", "tilewidth", "tileheight"),
}
_LAYER_TYPES = {
    "layer": "tilelayer",
    "objectgroup": "objectgroup",
    "imagelayer": "imagelayer",
    "group": "group",
}


def parse_xml(text: str) -> dict[str, Any]:
    if "<!ENTITY" in text:
        raise Unreadable("it may not declare XML entities")
    try:
        root = ElementTree.fromstring(text.lstrip())
        if root.tag == "map":
            return _map(root)
        if root.tag == "tileset":
            return _tileset(root)
        if root.tag == "template":
            return _template(root)
    except ElementTree.ParseError as error:
        reason = f"this is not valid XML: {ErrorString(error.code)}"
        raise Unreadable(reason, f"line {error.position[0]}") from None
    except RecursionError:
        raise Unreadable("this is nested too deep") from None
    raise Unreadable("this XML is not from Tiled; if it is not content, start its name with #")


def _number(text: str) -> int | Decimal | str:
    """What is not a number stays text, to be reported with its place if it is ever used."""
    match = _NUMBER.fullmatch(text.strip())
    if not match:
        return text
    return Decimal(match[0]) if any(match.groups()) else int(match[0])


def _item(element: Element) -> dict[str, Any]:
    """An element's attributes and properties."""
    item: dict[str, Any] = {
        key: _number(text) if key in _NUMERIC else text for key, text in element.attrib.items()
    }
    item["properties"] = [_property(each) for each in element.iterfind("properties/property")]
    return item


def _property(element: Element) -> dict[str, Any]:
    """`text` is not in the JSON format. It is all that format 1 sees of some types."""
    return {**element.attrib, "value": _value(element), "text": _text(element)}


def _text(element: Element) -> str:
    return element.get("value", element.text or "")


def _value(element: Element) -> Any:
    kind = element.get("type")
    text = _text(element)
    if kind == "class":
        members = element.iterfind("properties/property")
        return {each.get("name", ""): _value(each) for each in members}
    if kind == "list":
        return [{**each.attrib, "value": _value(each)} for each in element.iterfind("item")]
    if kind == "bool" and text in ("true", "false"):
        return text == "true"
    if kind not in ("bool", "int", "float", "object"):
        return text
    value = _number(text)
    if isinstance(value, str):
        raise Unreadable(f"property {element.get('name')} is of type {kind}, but is {text!r:.40}")
    return value


def _map(element: Element) -> dict[str, Any]:
    tiled = _item(element)
    tiled["type"] = "map"
    tiled["tilesets"] = [_tileset(each) for each in element.iterfind("tileset")]
    tiled["layers"] = _layers(element, infinite=tiled.get("infinite") == 1)
    return tiled


def _layers(parent: Element, *, infinite: bool) -> list[dict[str, Any]]:
    layers = []
    for element in parent:
        if element.tag not in _LAYER_TYPES:
            continue
        layer = _item(element)
        layer["type"] = _LAYER_TYPES[element.tag]
        layer["layers"] = _layers(element, infinite=infinite)
        layer["objects"] = [_object(each) for each in element.iterfind("object")]
        for data in element.iterfind("data"):
            encoding = data.get("encoding")
            layer["encoding"] = encoding
            layer["compression"] = data.get("compression")
            chunks = [_item(each) | {"data": _tiles(each, encoding)} for each in data.iter("chunk")]
            if chunks or infinite:
                layer["chunks"] = chunks
            else:
                layer["data"] = _tiles(data, encoding)
        layers.append(layer)
    return layers


def _tiles(element: Element, encoding: str | None) -> str | list[str]:
    """Base64 text, or the digits of each tile."""
    if encoding == "base64":
        return element.text or ""
    if encoding == "csv":
        return (element.text or "").replace(",", " ").split()
    return [tile.get("gid", "0") for tile in element.iterfind("tile")]


def _object(element: Element) -> dict[str, Any]:
    item = _item(element)
    for child in element:
        if child.tag in ("point", "ellipse", "capsule", "text"):
            item[child.tag] = True
        elif child.tag in ("polygon", "polyline"):
            pairs = (pair.partition(",") for pair in child.get("points", "").split())
            item[child.tag] = [{"x": _number(x), "y": _number(y)} for x, _, y in pairs]
    return item


def _tileset(element: Element) -> dict[str, Any]:
    tileset = _item(element)
    tileset["type"] = "tileset"
    tileset["tiles"] = [_tile(each) for each in element.iterfind("tile")]
    for offset in element.iterfind("tileoffset"):
        tileset["tileoffset"] = _item(offset)
    return tileset


def _tile(element: Element) -> dict[str, Any]:
    tile = _item(element)
    tile["objectgroup"] = {"objects": [*map(_object, element.iterfind("objectgroup/object"))]}
    for image in element.iterfind("image"):
        tile["imagewidth"] = _number(image.get("width", "0"))
        tile["imageheight"] = _number(image.get("height", "0"))
    return tile


def _template(element: Element) -> dict[str, Any]:
    template: dict[str, Any] = {"type": "template"}
    for tileset in element.iterfind("tileset"):
        template["tileset"] = _item(tileset)
    for item in element.iterfind("object"):
        template["object"] = _object(item)
    return template
