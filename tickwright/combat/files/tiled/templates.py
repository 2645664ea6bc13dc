"""Objects that are instances of a template."""

from pathlib import Path
from typing import NamedTuple

from tickwright.combat.files.file import File
from tickwright.combat.files.tiled.documents import Item, as_tiled_writes, read_document
from tickwright.combat.files.tiled.properties import Classes, overridden, property_list
from tickwright.combat.files.tiled.tilesets import Tile, Tilesets


class Instance(NamedTuple):
    """An object of a map, completed from its template."""

    item: Item
    """An object, with all that it takes from its template."""
    tile: Tile | None
    """The tile that it shows, if its template chose that."""


class Templates:
    """Reads each template once."""

    def __init__(self, classes: Classes) -> None:
        self._classes = classes
        self._read: dict[Path, Instance] = {}

    def instance(self, item: Item, file: File) -> Instance:
        """Complete an object of `file`. One without a template is complete already."""
        if "template" not in item:
            return Instance(item, None)
        with as_tiled_writes(f"template {item['template']}"):
            template = self._template(file.beside(item["template"]))
        whole = {**template.item, **item}
        whole["properties"] = overridden(property_list(template.item), property_list(item))
        if "type" in item and "class" not in item:
            whole.pop("class", None)  # The template is from Tiled 1.9, and the map is not.
        return Instance(whole, None if "gid" in item else template.tile)

    def _template(self, file: File) -> Instance:
        if file.path not in self._read:
            document = read_document(file)
            item = dict(document["object"])
            tile = None
            if item.get("gid"):  # It counts from the template's own tileset, not the map's.
                tile = Tilesets([document["tileset"]], file, self._classes)[item["gid"]]
            self._read[file.path] = Instance(item, tile)
        return self._read[file.path]
