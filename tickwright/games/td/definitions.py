"""What each section of td's content holds. Times are in seconds, and lengths in map units."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tickwright.combat import (
    Choice,
    Definition,
    GameMap,
    Listed,
    MapObject,
    Model,
    ProjectileType,
    Size,
    UnitType,
    Whole,
    one_of,
)
from tickwright.sim import ONE

PATHS = 3
LEVELS = 4
MAX_RANGE = 2000
MAX_CREEPS = 2000
MAX_GARRISON = 2000

Gold = Annotated[Whole, Field(ge=0)]
Length = Annotated[Size, Field(le=MAX_RANGE * ONE)]
Positive = Annotated[Size, Field(gt=0)]
Few = Annotated[Whole, Field(ge=0, le=32)]
CreepName = Annotated[str, one_of("units")]
TowerName = Annotated[str, one_of("towers")]
Crowd = dict[CreepName, Annotated[Whole, Field(ge=0, le=MAX_CREEPS)]]
UpgradePath = Listed[Annotated[str, one_of("upgrades")]]


class CreepType(UnitType):
    """A type of creep, with the gold for killing it and how it is drawn."""

    bounty: Gold = 0
    splits: dict[CreepName, Few] = Field(default_factory=dict)
    """What comes out of it when it dies."""
    look: Choice[Literal["bug", "dart", "shell", "ghost", "blob", "giant"]] = "bug"
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] = "#e5484d"

    @model_validator(mode="after")
    def _can_leave(self) -> Self:
        if not self.stats.get("speed") or self.remains:
            raise ValueError(
                "a creep needs a stats.speed and cannot remain, or its wave never ends"
            )
        return self


class ShotType(ProjectileType):
    """A projectile that leaves its damage, reach and pattern to the tower that fires it."""

    @model_validator(mode="after")
    def _leaves_the_numbers_to_its_tower(self) -> Self:
        for field in ("damage", "splash", "pierce", "distance", "pattern"):
            if field in self.model_fields_set:
                raise ValueError(f"the tower that fires a shot decides its {field}")
        return self


class TowerType(Definition):
    """A tower that can be built, before any upgrades."""

    cost: Annotated[Whole, Field(ge=1)]
    damage: Size
    interval: Positive
    range: Annotated[Length, Field(gt=0)]
    shot: Annotated[str, one_of("projectiles")]
    splash: Length = 0
    shots: Annotated[Few, Field(ge=1)] = 1
    """More than one leave in a ring."""
    path_1: UpgradePath
    path_2: UpgradePath
    path_3: UpgradePath

    @property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """The names of the upgrades on each of its three paths."""
        return self.path_1, self.path_2, self.path_3

    @model_validator(mode="after")
    def _has_whole_paths(self) -> Self:
        for number, path in enumerate(self.paths, 1):
            if len(path) != LEVELS:
                raise ValueError(f"path_{number} needs {LEVELS} upgrades, not {len(path)}")
        return self


class Upgrade(Definition):
    """One level of an upgrade path. Each number is added to what the tower has."""

    damage: Size = 0
    rate: Size = 0
    """Percent more shots a second."""
    range: Length = 0
    splash: Length = 0
    shots: Few = 0
    pierce: Few = 0
    strength: Size = 0
    """Percent, of the shot's buff."""


class Wave(Definition):
    """The creeps that are sent together, and the gold for clearing them."""

    seconds: Positive
    """Each type of creep comes at even gaps over this time."""
    creeps: Crowd
    health: Annotated[Positive, Field(le=1000 * ONE)] = ONE
    """Multiplies that of its creeps."""
    bonus: Gold = 0

    @model_validator(mode="after")
    def _has_creeps(self) -> Self:
        if not 1 <= (count := sum(self.creeps.values())) <= MAX_CREEPS:
            raise ValueError(f"a wave has 1 to {MAX_CREEPS:,} creeps, not {count:,}")
        return self


class Garrison(Model):
    """Towers that stand from the start, by turns, on a grid over the map's `garrison` boxes."""

    towers: Annotated[Listed[TowerName], Field(min_length=1)]
    spacing: Annotated[Size, Field(ge=10 * ONE)]
    count: Annotated[Whole, Field(ge=1, le=MAX_GARRISON)]


class Scenario(Definition):
    """A map, with the waves, towers and starting position of a match on it."""

    map: Annotated[str, one_of("maps")]
    waves: Listed[Annotated[str, one_of("waves")]] = ()
    towers: Listed[TowerName]
    """The towers that players may build."""
    lives: Annotated[Whole, Field(ge=1)] = 100
    gold: Gold = 650
    health_per_ally: Annotated[Size, Field(le=10 * ONE)] = ONE
    """The share added to creeps' health for each player after the first, as all get each bounty."""
    tower_radius: Annotated[Length, Field(gt=0)] = 36 * ONE
    garrison: Garrison | None = None
    creeps: Crowd = Field(default_factory=dict)
    """The creeps that are there at the start, spread evenly along each path."""
    loop: bool = False
    """A creep at the end of its path starts over, and takes no life."""


class Battleground(GameMap):
    """A map of the paths that creeps take, and the regions where nothing can be built."""

    kinds = ("path", "blocked", "garrison")

    @property
    def paths(self) -> list[MapObject]:
        """The polylines that creeps follow."""
        return self.of_kind("path")

    @property
    def blocked(self) -> list[MapObject]:
        """The regions in which no tower may stand."""
        return self.of_kind("blocked") + self.of_kind("solid")

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if not (self.paths and self.width and self.height):
            raise ValueError("a map needs a size, and a polyline of class path")
        for path in self.paths:
            if path.shape != "polyline" or len(path.points) < 2:
                raise ValueError(f"path {path.name!r} must be a polyline of two points or more")
            if any(start == end for start, end in pairwise(path.points)):
                raise ValueError(f"path {path.name!r} has the same point twice in a row")
        for each in self.blocked:
            if each.shape not in ("box", "circle"):
                raise ValueError(f"blocked region {each.name!r} must be a rectangle or a circle")
        for each in self.of_kind("garrison"):
            if each.shape != "box" or each.angle:
                raise ValueError(f"garrison {each.name!r} must be an upright rectangle")
        return self


SECTIONS: dict[str, type[Definition]] = {
    "units": CreepType,
    "projectiles": ShotType,
    "maps": Battleground,
    "towers": TowerType,
    "upgrades": Upgrade,
    "waves": Wave,
    "scenarios": Scenario,
}
