"""td's content as the rules and the bot consult it: prices, upgrade paths and a tower's numbers."""

from collections.abc import Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from tickwright.combat import ContentError, Problem, Rules
from tickwright.games.td.definitions import (
    MAX_RANGE,
    PATHS,
    Battleground,
    CreepType,
    Scenario,
    TowerType,
    Upgrade,
    Wave,
)
from tickwright.games.td.tables import Reason
from tickwright.sim import ONE, Fixed, View

TICK_HZ = 30
UPGRADE_PERCENTS = (25, 50, 100, 250)
BASE_REFUND_PERCENT = 85
UPGRADE_REFUND_PERCENT = 75
PATHS_IN_USE = 2
SIDE_PATH_LEVEL = 2

_HUNDRED = 100 * ONE
_WEAPONS_REMEMBERED = 1024


class Weapon(NamedTuple):
    """The columns of a tower that follow from its type and its upgrades."""

    damage: Fixed
    reload: int
    range: Fixed
    splash: Fixed
    shots: int
    pierce: int
    strength: Fixed


class Catalogue:
    """The content's sections. Raises ContentError if creeps would split for ever."""

    def __init__(self, rules: Rules) -> None:
        self.towers = rules.library(TowerType)
        self.upgrades = rules.library(Upgrade)
        self.creeps = rules.library(CreepType)
        self.waves = rules.library(Wave)
        self.maps = rules.library(Battleground)
        self.scenarios = rules.library(Scenario)
        self.shots = rules.projectiles
        self._weapons = lru_cache(_WEAPONS_REMEMBERED)(self._work_out)
        try:
            TopologicalSorter({each.name: each.splits for each in self.creeps}).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            message = f"creeps split into each other for ever: {' -> '.join(circle)}"
            raise ContentError([Problem(f"units.{circle[0]}.splits", message)]) from None

    def scenario(self, view: View) -> Scenario:
        """The scenario that a match was set up with."""
        return self.scenarios[view.options["scene"]]

    def weapon(self, kind: TowerType, levels: Sequence[int] = (0,) * PATHS) -> Weapon:
        """The numbers of a type of tower, at these levels of its upgrade paths."""
        return self._weapons(kind.id, tuple(levels))

    def _work_out(self, kind_id: int, levels: tuple[int, ...]) -> Weapon:
        kind = self.towers[kind_id]
        paths = zip(kind.paths, levels, strict=True)
        bought = [self.upgrades[name] for path, level in paths for name in path[:level]]
        rate = _HUNDRED + sum(each.rate for each in bought)
        reload = kind.interval * TICK_HZ * _HUNDRED // rate
        return Weapon(
            damage=kind.damage + sum(each.damage for each in bought),
            reload=max((reload + ONE // 2) // ONE, 1),
            range=min(kind.range + sum(each.range for each in bought), MAX_RANGE * ONE),
            splash=kind.splash + sum(each.splash for each in bought),
            shots=kind.shots + sum(each.shots for each in bought),
            pierce=sum(each.pierce for each in bought),
            strength=ONE + sum(each.strength for each in bought) // 100,
        )


def upgrade_cost(kind: TowerType, level: int) -> int:
    """The gold that it costs to raise one of a tower's paths from this level."""
    return kind.cost * UPGRADE_PERCENTS[level] // 100


def refund(kind: TowerType, levels: Sequence[int]) -> int:
    costs = (upgrade_cost(kind, each) for level in levels for each in range(level))
    upgrades = sum(cost * UPGRADE_REFUND_PERCENT // 100 for cost in costs)
    return kind.cost * BASE_REFUND_PERCENT // 100 + upgrades


def raised(levels: Sequence[int], path: int) -> tuple[int, ...]:
    return tuple(level + (place == path) for place, level in enumerate(levels))


def upgrade_refusal(levels: Sequence[int], path: int) -> Reason | None:
    if path >= PATHS:
        return Reason.NO_SUCH_PATH
    if levels[path] == len(UPGRADE_PERCENTS):
        return Reason.PATH_COMPLETE
    after = raised(levels, path)
    used = sum(each > 0 for each in after)
    deep = sum(each > SIDE_PATH_LEVEL for each in after)
    return Reason.PATH_CLOSED if used > PATHS_IN_USE or deep > 1 else None
