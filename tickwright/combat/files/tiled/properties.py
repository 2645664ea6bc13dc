"""Custom properties, and the defaults that a Tiled project's classes give them."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from tickwright.combat.files.cells import tidy_number
from tickwright.combat.files.limits import MAX_DEPTH, Unreadable
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.tiled.documents import Item, number_of

_FINEST = Decimal("1e-12")
_MAX_MEMBERS = 1000
_TRUE = ("true", "1")
_FALSE = ("false", "0")


def property_list(item: Item) -> list[Item]:
    given = item.get("properties", [])
    if isinstance(given, dict):  # Before Tiled 1.2.
        return [{"name": name, "value": value} for name, value in given.items()]
    return list(given)


def solidity(item: Item, *labels: str) -> bool | None:
    """Whether an item is solid by its `solid` property or a label, or None if neither says."""
    if (text := _solid_property(item)) is not None:
        return text.lower() in _TRUE
    return True if "solid" in [each.strip().lower() for each in labels] else None


def check_solid_property(item: Item, sources: Sources, place: str) -> None:
    """Doubt a `solid` that is neither true nor false, such as "yes" or one left empty."""
    text = _solid_property(item)
    if text is not None and text.lower() not in (*_TRUE, *_FALSE):
        advice = f"its solid property is {text!r:.40}: make it a bool, and tick it or not"
        sources.doubt(place, advice, guess="takes this as not solid")


def _solid_property(item: Item) -> str | None:
    given = (each for each in property_list(item) if each["name"].strip().lower() == "solid")
    return next((str(each["value"]) for each in given), None)


def first_said(*answers: bool | None) -> bool | None:
    return next((each for each in answers if each is not None), None)


class Classes:
    """The classes of a project. A map holds only the members that differ from their defaults."""

    def __init__(self) -> None:
        self._members: dict[str, list[Item]] = {}

    def add_project(self, project: Item) -> None:
        """Take a project's classes. Raises `Unreadable` if another defines one differently."""
        for each in project.get("propertyTypes", []):
            members = list(each.get("members", []))  # An enum has none.
            if self._members.setdefault(each["name"], members) != members:
                raise Unreadable(f"another project defines {each['name']} differently; keep one")

    def completed(self, item: Item, kind: str) -> Item:
        """An item of this class, with the defaults of the properties that it does not have."""
        if kind not in self._members:
            return item
        return {**item, "properties": overridden(self._members[kind], property_list(item))}

    def value_of(self, given: Item) -> Any:
        """A property's value. One of a class has every member, and those that are classes too."""
        members_left = _MAX_MEMBERS

        def filled(declared: Item, values: list[Any], depth: int) -> Any:
            """`values` go from the furthest default to what was given."""
            nonlocal members_left
            kind = declared.get("propertytype") or declared.get("propertyType")
            if declared.get("type") != "class" or kind not in self._members:
                return values[-1]
            members_left -= len(self._members[kind])
            if members_left < 0 or depth > MAX_DEPTH:
                raise Unreadable(f"class {kind} contains itself, or over {_MAX_MEMBERS:,} members")
            whole = dict(values[-1])
            for member in self._members[kind]:
                name = member["name"]
                overrides = [each[name] for each in values if name in each]
                whole[name] = filled(member, [member["value"], *overrides], depth + 1)
            return whole

        return filled(given, [given["value"]], 0)


def overridden(defaults: Iterable[Item], given: Iterable[Item]) -> list[Item]:
    """One list of properties over another."""
    return list({each["name"]: each for each in (*defaults, *given)}.values())


def merged_properties(
    owners: Iterable[Item], classes: Classes, name_of_object: Callable[[str, int], str]
) -> dict[str, Any]:
    """The properties of several items by name, the later over the earlier, in one spelling.

    `name_of_object` is given a property's name and the id that it refers to.
    """

    def value_of(name: str, given: Item, depth: int) -> Any:
        _refuse_depth(depth)
        if given.get("type") == "object":
            return name_of_object(name, given["value"]) if given["value"] else ""
        if given.get("type") == "list":
            return [value_of(name, each, depth + 1) for each in given["value"]]
        return classes.value_of(given)

    merged = {}
    for owner in owners:
        for each in property_list(owner):
            merged[each["name"].strip()] = value_of(each["name"], each, 0)
    return dict(_canonical(merged, 0))


def _refuse_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Unreadable(f"its properties are nested more than {MAX_DEPTH} deep")


def _canonical(value: Any, depth: int) -> Any:
    _refuse_depth(depth)
    if isinstance(value, dict):
        return {key: _canonical(value[key], depth + 1) for key in sorted(value)}
    if isinstance(value, list):
        return [_canonical(each, depth + 1) for each in value]
    if isinstance(value, Decimal):
        return Decimal(tidy_number(number_of({"property": value}, "property").quantize(_FINEST)))
    return value
