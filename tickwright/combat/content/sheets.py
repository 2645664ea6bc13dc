"""Final attributes and parameters, as pure functions of a unit's type, level and buffs."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from tickwright.combat.content.definitions import Attribute, BuffType, ModifierGroup, UnitType
from tickwright.combat.content.library import Library
from tickwright.combat.content.modifiers import Change, modified
from tickwright.sim import ONE, Fixed

_REMEMBERED = 4096


class Applied(NamedTuple):
    """An active buff, as its modifiers see it."""

    kind: int
    rank: int
    stacks: int
    strength: Fixed


class Sheets:
    """Works out units' attributes and the changes to parameters, and caches the answers."""

    def __init__(
        self,
        attributes: list[Attribute],
        units: Library[UnitType],
        buffs: Library[BuffType],
        groups: Library[ModifierGroup],
    ) -> None:
        self._attributes = attributes
        self._units = units
        self._buffs = buffs
        self._groups = groups
        self.modified_stats = {each.stat for buff in buffs for each in buff.modifiers}
        self.reach_summons = any(stat.startswith("units.") for stat in self.modified_stats)
        self.changes = lru_cache(_REMEMBERED)(self._changes)
        self.attributes = lru_cache(_REMEMBERED)(self._final_attributes)

    def _changes(self, applied: tuple[Applied, ...], stats: Collection[str]) -> list[Change]:
        return [
            change
            for buff in applied
            for each in self._buffs[buff.kind].modifiers
            if each.stat in stats
            for change in each.changes(
                buff, each.group is not None and self._groups[each.group].mode == "exclusive"
            )
        ]

    def _final_attributes(
        self, kind: int, level: int, own: tuple[Applied, ...], summoners: tuple[Applied, ...]
    ) -> list[tuple[str, Fixed]]:
        unit = self._units[kind]
        values = {"level": level * ONE}
        for attribute in self._attributes:
            name = attribute.name
            base = unit.stats.get(name)
            if base is None:
                base = attribute.formula(values) if attribute.formula else attribute.default
            passed_on = (f"units.{unit.name}.{name}", f"units.*.{name}")
            changes = self._changes(own, (name,)) + self._changes(summoners, passed_on)
            value = modified(base + unit.growth.get(name, 0) * (level - 1), changes)
            if attribute.low is not None:
                value = max(value, attribute.low)
            values[name] = value if attribute.high is None else min(value, attribute.high)
        return list(values.items())[1:]
