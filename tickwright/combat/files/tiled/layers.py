"""A map's layers, taken out of their groups."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from tickwright.combat.files.limits import MAX_DEPTH, Unreadable
from tickwright.combat.files.tiled.documents import Item, name_of, number_of
from tickwright.combat.files.tiled.properties import Classes, first_said, solidity
from tickwright.combat.files.tiled.shapes import ZERO


class Layer(NamedTuple):
    """A layer of a map, with what it inherits from the groups that it is in."""

    item: Item
    name: str = ""
    x: Decimal = ZERO
    y: Decimal = ZERO
    """Its offset, with those of its groups."""
    lineage: tuple[Item, ...] = ()
    """Its groups from the outermost, and then itself."""

    @property
    def solid(self) -> bool | None:
        """What it says of its solidity, or else what the nearest of its groups says."""
        return first_said(*map(_solidity, reversed(self.lineage)))

    @property
    def solid_by_itself(self) -> bool:
        """Whether the layer itself says that it is solid, whatever its groups say."""
        return bool(_solidity(self.item))


def layers_of(parent: Layer, classes: Classes) -> Iterator[Layer]:
    """The layers in a map or a group, except those that a # makes notes."""
    if len(parent.lineage) > MAX_DEPTH:
        raise Unreadable(f"its groups are nested more than {MAX_DEPTH} deep")
    for given in parent.item["layers"]:
        item = classes.completed(given, given.get("class", ""))
        x = parent.x + number_of(item, "offsetx")
        y = parent.y + number_of(item, "offsety")
        layer = Layer(item, name_of(item), x, y, (*parent.lineage, item))
        if not layer.name.startswith("#"):
            yield from layers_of(layer, classes) if item["type"] == "group" else [layer]


def _solidity(layer: Item) -> bool | None:
    return solidity(layer, name_of(layer), layer.get("class", ""))
