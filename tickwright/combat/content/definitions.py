"""What each section of content holds. Times are in seconds, and speeds in units a second."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from tickwright.combat.content.expressions import UNITY, ZERO, Amount, Formula, constant
from tickwright.combat.content.modifiers import Modifier
from tickwright.combat.content.names import MAX_ID
from tickwright.combat.content.nodes import Plan, Step
from tickwright.combat.content.tags import BUILT_IN_TAGS, NO_TAGS, TagQuery, Tags, TagSet
from tickwright.combat.content.targets import Filter, Spot, Targets, Teams
from tickwright.combat.content.triggers import Trigger
from tickwright.combat.content.values import (
    AttributeName,
    BuffName,
    Choice,
    DamageTypeName,
    Keyed,
    LayerName,
    Listed,
    Model,
    Name,
    Number,
    Size,
    SkillName,
    Text,
    Whole,
    one_of,
)
from tickwright.sim import ONE

MAX_RADIUS = 2000
Count = Annotated[Whole, Field(ge=1)]
Mask = Annotated[Whole, Field(ge=0)]


class Definition(Model):
    """Subclass this for a section of your own."""

    tunable: ClassVar[tuple[str, ...]] = ()
    """The fields that modifiers may change, besides `params`."""

    name: str = Field(exclude=True)
    id: Annotated[Whole, Field(ge=1, le=MAX_ID)]
    """What tables store. It comes from the name; give one to keep it through a rename."""
    title: Text = ""
    description: Text = ""
    icon: Text = ""
    """A file in the game's view folder."""
    params: Keyed[dict[Name, Amount]] = Field(default_factory=dict)
    """Named amounts for this definition's expressions."""


class Attribute(Definition):
    default: Number = 0
    formula: Formula | None = None
    """The base for units that give none, from other attributes and `level`."""
    low: Number | None = None
    high: Number | None = None

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("low is above high")
        return self

    def source(self) -> dict[str, Any]:
        # Left out, a default of 0 would load again as the built-in one.
        overrides = "default" in BUILT_IN["attributes"].get(self.name, ())
        return ({"default": 0} if overrides else {}) | super().source()


class DamageType(Definition):
    defence: Choice[Literal["armour", "resistance", "none"]]


class ModifierGroup(Definition):
    mode: Choice[Literal["exclusive", "aggregate"]]


class GlobalTrigger(Definition):
    """Triggers that every unit has."""

    triggers: Listed[Trigger]


class _Listening(Definition):
    immune_to: Tags = NO_TAGS
    """Buffs with any of these tags cannot be applied."""
    triggers: Listed[Trigger] = ()
    hooks: Listed[Annotated[str, one_of("hooks")]] = ()


class Aura(Targets):
    buff: BuffName
    teams: Teams = "allies"


class BuffType(_Listening):
    """In its plans the source is whoever applied it, and the target is its holder."""

    tags: Tags = NO_TAGS
    """What kind of buff it is, for immunity and dispel."""
    duration: Amount = ZERO
    """0 is permanent."""
    reapply: Choice[Literal["refresh", "stack", "replace", "ignore", "separate"]] = "refresh"
    timing: Choice[Literal["reset", "keep", "extend", "longer"]] = "reset"
    max_stacks: Count = 1
    per_source: bool = False
    survives_death: bool = False
    modifiers: Listed[Modifier] = ()
    grants: Tags = NO_TAGS
    requires: TagQuery | None = None
    """Needed to be applied."""
    ongoing: TagQuery | None = None
    """Needed to go on: it is paused without, and resumes with."""
    ends_on: TagQuery | None = None
    aura: Aura | None = None
    every: Size = 0
    on_add: Plan = ()
    on_tick: Plan = ()
    on_remove: Plan = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.on_tick and not self.every:
            raise ValueError("on_tick needs every, the seconds between ticks")
        if (self.max_stacks > 1) != (self.reapply == "stack"):
            raise ValueError('reapply = "stack" and a max_stacks above 1 go together')
        return self


class ProjectileType(Definition):
    """`damage`, `splash` and `buff` cost no Python when it hits; its plans do."""

    tunable = ("speed", "distance", "radius", "count", "pierce", "damage", "splash")

    speed: Amount
    distance: Amount = ZERO
    duration: Amount = constant(10)
    radius: Amount = ZERO
    flight: Choice[Literal["straight", "homing", "returning"]] = "straight"
    turn: Size = 0
    """Degrees a second, when homing. With 0 it turns at once, and hits only its target."""
    pattern: Choice[Literal["single", "burst", "fan", "scatter"]] = "single"
    count: Amount = UNITY
    spread: Annotated[Size, Field(le=360 * ONE)] = 0
    interval: Size = 0
    pierce: Amount = ZERO
    rehit: Size = 0
    """Seconds before it can hit the same unit again; 0 is never."""
    teams: Teams = "enemies"
    layers: Listed[LayerName] = ()
    blocked_by: Mask = 1
    damage: Amount = ZERO
    type: DamageTypeName = "physical"
    attack: bool = False
    splash: Amount = ZERO
    buff: BuffName | None = None
    on_hit: Plan = ()
    on_end: Plan = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.pattern == "single" and self.count != UNITY:
            raise ValueError("a count needs a pattern: burst, fan or scatter")
        if self.spread and self.pattern not in ("fan", "scatter"):
            raise ValueError("a spread needs the pattern fan or scatter")
        if self.interval and self.pattern == "single":
            raise ValueError("an interval needs a pattern: burst, fan or scatter")
        if self.turn and self.flight != "homing":
            raise ValueError('turn needs flight = "homing"')
        if self.flight == "returning" and self.distance == ZERO:
            raise ValueError("a returning projectile needs the distance at which it turns")
        return self


class AreaType(Definition, Filter):
    """A circle, or with a `length`, a box that reaches forward and is `radius` to each side."""

    tunable = ("radius", "duration")

    radius: Amount
    length: Size = 0
    duration: Amount
    follows: Spot = "point"
    every: Size = 0
    """Seconds between `on_stay`s; 0 is every tick."""
    on_enter: Plan = ()
    on_stay: Plan = ()
    on_exit: Plan = ()
    on_end: Plan = ()

    @model_validator(mode="after")
    def _follows_its_source(self) -> Self:
        if self.follows == "target":
            raise ValueError("an area stays at its point or follows its source")
        return self


_ABLE = TagQuery.model_construct(none=TagSet.of(("state.stunned", "state.silenced"), BUILT_IN_TAGS))


class Skill(Definition):
    tunable = ("cost", "cooldown", "range")

    tags: Tags = NO_TAGS
    ranks: Count = 1
    cost: Amount = ZERO
    cooldown: Amount = ZERO
    charges: Count = 1
    aim: Choice[Literal["point", "unit", "self"]] = "point"
    targets: Filter | None = None
    """What a skill aimed at a unit accepts; any enemy, if left out."""
    range: Amount = ZERO
    requires: TagQuery = _ABLE
    interruptible: bool = True
    """Whether losing what it `requires`, or an `interrupt`, stops it."""
    concurrent: bool = False
    """It can be cast during another skill, and does not hold others up."""
    passive: BuffName | None = None
    phases: Step | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.targets and self.aim != "unit":
            raise ValueError('targets needs aim = "unit"')
        amounts = {name: getattr(self, name) for name in self.tunable} | self.params
        for name, amount in amounts.items():
            if isinstance(amount.source, list) and len(amount.source) != self.ranks:
                raise ValueError(f"{name} has {len(amount.source)} values for {self.ranks} ranks")
        for name in ("cost", "range"):
            read = [name, *(each for each in amounts[name].reads if each in self.params)]
            if any("chance" in amounts[each].reads for each in read):
                raise ValueError(f"{name} cannot use chance, since checking a cast must not roll")
        return self


class Behaviour(Definition):
    """A flow, a state machine or a behaviour tree."""

    do: Step


class UnitType(_Listening):
    tags: Tags = NO_TAGS
    layer: LayerName = "ground"
    radius: Annotated[Size, Field(le=MAX_RADIUS * ONE)] = 16 * ONE
    blocked_by: Mask = 1
    stats: Keyed[dict[AttributeName, Number]] = Field(default_factory=dict)
    growth: Keyed[dict[AttributeName, Number]] = Field(default_factory=dict)
    """Added for each level after the first."""
    skills: Listed[SkillName] = ()
    rank: Mask = 1
    """The rank its skills start at."""
    buffs: Listed[BuffName] = ()
    behaviour: Annotated[str, one_of("behaviours")] | None = None
    remains: bool = False
    """It stays in the world when dead, so that it can be revived."""


SECTIONS: dict[str, type[Definition]] = {
    "attributes": Attribute,
    "damage_types": DamageType,
    "groups": ModifierGroup,
    "buffs": BuffType,
    "projectiles": ProjectileType,
    "areas": AreaType,
    "skills": Skill,
    "behaviours": Behaviour,
    "units": UnitType,
    "globals": GlobalTrigger,
}

_PERCENT = {"low": 0, "high": 100}
BUILT_IN: dict[str, dict[str, dict[str, object]]] = {
    "attributes": {
        "max_hp": {"default": 100, "low": 1},
        "max_mana": {"low": 0},
        "hp_regen": {"low": 0},
        "mana_regen": {"low": 0},
        "speed": {"low": 0, "high": 30_000},
        "sight": {"low": 0},
        "attack_power": {"low": -10_000_000, "high": 10_000_000},
        "crit_chance": dict(_PERCENT),
        "crit_damage": {"default": 200, "low": 0, "high": 10_000},
        "damage_percent": {"low": -100, "high": 10_000},
        "damage_flat": {},
        "armour": {"low": -1_000_000, "high": 1_000_000},
        "armour_pen": {"low": -1_000_000},
        "armour_pen_percent": dict(_PERCENT),
        "resistance": {"low": -1_000_000, "high": 1_000_000},
        "resistance_pen": {"low": -1_000_000},
        "resistance_pen_percent": dict(_PERCENT),
        "lifesteal": {"low": 0, "high": 10_000},
    },
    "damage_types": {
        "physical": {"defence": "armour"},
        "magic": {"defence": "resistance"},
        "true": {"defence": "none"},
    },
    "groups": {"slow": {"mode": "exclusive"}},
}
"""Content may change their fields, but not widen a range: the kernels rely on those."""
