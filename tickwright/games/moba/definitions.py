"""What this game's content holds, beyond the toolkit's own fields."""

from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tickwright.combat import (
    Choice,
    Definition,
    GameMap,
    Listed,
    MapObject,
    Size,
    Skill,
    UnitType,
    Whole,
    one_of,
)
from tickwright.games.moba.tables import BAG_SIZE
from tickwright.sim import ONE, Fixed, fixed

Point = tuple[Fixed, Fixed]
Count = Annotated[Whole, Field(ge=0, le=1_000_000)]
Positive = Annotated[Whole, Field(ge=1, le=1_000_000)]
BuffName = Annotated[str, one_of("buffs")]
UnitName = Annotated[str, one_of("units")]

HERO_SKILLS = 4
MAX_LEVEL = 25
_LANE_STEP = 256 * ONE


class FighterType(UnitType):
    """A type of hero, creep or structure."""

    missile: Annotated[str, one_of("projectiles")] | None = None
    """What its attack shoots. Without one it fights hand to hand."""
    bounty: Count = 0
    experience: Count = 0
    pilot: Annotated[str, one_of("behaviours")] | None = None
    """What plays a hero when nobody does."""
    build: Annotated[Listed[Annotated[str, one_of("items")]], Field(max_length=BAG_SIZE)] = ()
    """What bots and pilots buy, in order."""

    @model_validator(mode="after")
    def _is_a_whole_hero(self) -> Self:
        whole = self.pilot and self.remains and len(self.skills) == HERO_SKILLS
        if self.layer == "hero" and not whole:
            raise ValueError(f"a hero needs a pilot, remains = true and {HERO_SKILLS} skills")
        return self


class HeroSkill(Skill):
    """A skill, with what levelling up and the bots need to know of it."""

    levels: Listed[Positive] = (1, 3, 5, 7)
    """The level that each rank needs."""
    reach: Size = 0
    """How far it is of use, for the aiming ring and for bots."""
    use: Choice[Literal["attack", "defend", "escape", "never"]] = "never"
    """When a bot casts it."""
    charged: bool = False
    """Its key is held down, and then released."""
    toggles: BuffName | None = None
    """The buff that shows it to be on."""

    @model_validator(mode="after")
    def _every_rank_has_a_level(self) -> Self:
        if len(self.levels) < self.ranks:
            raise ValueError(f"levels needs one level for each of the {self.ranks} ranks")
        return self


class Item(Definition):
    """Something that the shop sells."""

    cost: Count
    buff: BuffName | None = None
    """Held for as long as the item is."""
    skill: Annotated[str, one_of("skills")] | None = None
    consumed: bool = False

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.skill or (self.buff and not self.consumed)):
            raise ValueError("an item needs a buff or a skill, and a consumed one needs a skill")
        return self


class Wave(Definition):
    """Creeps that join each lane's wave number `first`, and then one wave in `every`."""

    creeps: Annotated[Listed[UnitName], Field(min_length=1, max_length=12)]
    first: Positive = 1
    every: Positive = 1
    breached: bool = False
    """Whether the wave is sent only down lanes where the enemy has no tower left."""


class Scenario(Definition):
    """A map, with the teams, waves and pace of a match on it."""

    map: Annotated[str, one_of("maps")]
    waves: Annotated[Listed[Annotated[str, one_of("waves")]], Field(max_length=8)]
    roster: Annotated[Listed[UnitName], Field(min_length=1, max_length=5)]
    """Each team has this many heroes. Those that no seat brings are taken from here."""
    tower: UnitName
    core: UnitName
    fountain: UnitName
    first_wave: Size
    wave_every: Annotated[Size, Field(ge=5 * ONE)]
    waves_a_level: Positive
    """Creeps gain a level after so many waves."""
    level: Annotated[Whole, Field(ge=1, le=MAX_LEVEL)] = 1
    gold: Count
    gold_a_second: Count
    respawn: Size
    respawn_a_level: Size
    rally: Size
    """When bots and pilots leave their own lanes, and push one together."""
    overtime: Size
    """When structures begin to crumble, so that every match ends."""


class Battlefield(GameMap):
    """A map of lanes, woods and structures.

    A lane runs from team 0's base to team 1's. A fountain is a circle, which is its team's shop.
    """

    kinds = ("lane", "wood", "fountain", "core", "tower", "river")

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        for kind in ("fountain", "core"):
            if sorted(each.number("team", -ONE) for each in self.of_kind(kind)) != [0, ONE]:
                raise ValueError(f"a map needs one {kind} with team 0, and one with team 1")
        if any(each.shape != "circle" for each in self.of_kind("fountain")):
            raise ValueError("a fountain must be a circle, which is the reach of its shop")
        lanes = self.of_kind("lane")
        if not lanes or any(len(each.points) < 2 or not each.name for each in lanes):
            raise ValueError("a map needs lanes, each of them a polyline with a name")
        if any(each.shape != "box" or each.angle for each in self.woods):
            raise ValueError("woods must be rectangles that are not rotated")
        for tower in self.of_kind("tower"):
            placed = str(tower.properties.get("lane")).lower() in self.lane_names
            if not (
                placed and tower.number("team", -1) in (0, ONE) and tower.number("tier") >= ONE
            ):
                raise ValueError(
                    f"tower {tower.name!r} needs a team of 0 or 1, a tier from 1, "
                    f"and a lane among {', '.join(self.lane_names)}"
                )
        return self

    @cached_property
    def woods(self) -> list[MapObject]:
        """The rectangles that block walking, shots and sight."""
        return [*self.of_kind("wood"), *self.of_kind("solid")]

    @cached_property
    def lane_names(self) -> list[str]:
        """The lanes' names, shortest lane first."""
        return [each.name for each in self._lanes_by_length()]

    @cached_property
    def lanes(self) -> list[list[Point]]:
        """Each lane's points, close enough together to keep a creep near its lane."""
        return [_subdivided(each.points) for each in self._lanes_by_length()]

    @cached_property
    def fountains(self) -> list[MapObject]:
        """Each team's fountain, by team."""
        return sorted(self.of_kind("fountain"), key=lambda each: each.number("team"))

    @cached_property
    def cores(self) -> list[MapObject]:
        """Each team's core, by team."""
        return sorted(self.of_kind("core"), key=lambda each: each.number("team"))

    def in_shop(self, team: int, x: Fixed, y: Fixed) -> bool:
        """Whether a point is inside a team's shop."""
        shop = self.fountains[team]
        return fixed.length(x - shop.x, y - shop.y) <= shop.width // 2

    def _lanes_by_length(self) -> list[MapObject]:
        return sorted(self.of_kind("lane"), key=lambda each: len(_subdivided(each.points)))


def _subdivided(points: tuple[Point, ...]) -> list[Point]:
    dense = [points[0]]
    for (x, y), (to_x, to_y) in pairwise(points):
        steps = fixed.length(to_x - x, to_y - y) // _LANE_STEP + 1
        dense += [
            (x + (to_x - x) * step // steps, y + (to_y - y) * step // steps)
            for step in range(1, steps + 1)
        ]
    return dense


SECTIONS: dict[str, type[Definition]] = {
    "units": FighterType,
    "skills": HeroSkill,
    "maps": Battlefield,
    "items": Item,
    "waves": Wave,
    "scenarios": Scenario,
}
