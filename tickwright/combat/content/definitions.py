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
    """A named entry in a section of the content, such as one skill. It cannot be changed.

    Subclass it for a section of your own, and pass that in the `sections` of `Rules`.
    """

    tunable: ClassVar[tuple[str, ...]] = ()
    """The fields that modifiers may change, besides `params`."""

    name: str = Field(exclude=True)
    """Its key in its section, in lower case and with underscores for spaces."""
    id: Annotated[Whole, Field(ge=1, le=MAX_ID)]
    """The number that tables store.

    It comes from the name; give one to keep it through a rename.
    """
    title: Text = ""
    """The name that players see."""
    description: Text = ""
    """A sentence or two for players."""
    icon: Text = ""
    """The name of an image in the game's view folder."""
    params: Keyed[dict[Name, Amount]] = Field(default_factory=dict)
    """Named amounts for this definition's expressions."""


class Attribute(Definition):
    """A number that every unit has and that buffs may modify, such as `max_hp`."""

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
        """The attribute as JSON data, which keeps a 0 that overrides a built-in default."""
        # Left out, a default of 0 would load again as the built-in one.
        overrides = "default" in BUILT_IN["attributes"].get(self.name, ())
        return ({"default": 0} if overrides else {}) | super().source()


class DamageType(Definition):
    """A kind of damage, and the attribute that reduces it."""

    defence: Choice[Literal["armour", "resistance", "none"]]


class ModifierGroup(Definition):
    """Modifiers of which only the strongest counts, or which are summed before they apply."""

    mode: Choice[Literal["exclusive", "aggregate"]]


class GlobalTrigger(Definition):
    """Triggers that every unit has."""

    triggers: Listed[Trigger]


class _Listening(Definition):
    immune_to: Tags = NO_TAGS
    """The tags of the buffs that cannot be applied to the unit."""
    triggers: Listed[Trigger] = ()
    """The plans that run when something happens to the unit."""
    hooks: Listed[Annotated[str, one_of("hooks")]] = ()
    """The names of the triggers in Python that the unit has."""


class Aura(Targets):
    """Makes a buff keep giving another `buff` to the selected units around its holder."""

    buff: BuffName
    teams: Teams = "allies"


class BuffType(_Listening):
    """An entry of `buffs`: an effect that stays on a unit for a time.

    In its plans the source is whoever applied it, and the target is its holder.
    """

    tags: Tags = NO_TAGS
    """What kind of buff it is, for immunity and dispel."""
    duration: Amount = ZERO
    """Seconds that it lasts. The default of 0 is permanent."""
    reapply: Choice[Literal["refresh", "stack", "replace", "ignore", "separate"]] = "refresh"
    """What happens when it is applied to a unit that has it already."""
    timing: Choice[Literal["reset", "keep", "extend", "longer"]] = "reset"
    """What applying it again does to the time that is left."""
    max_stacks: Count = 1
    """The most stacks, with `reapply = "stack"`."""
    per_source: bool = False
    """Whether each source has a copy of its own."""
    survives_death: bool = False
    """Whether it stays on a dead unit, and can be applied to one."""
    modifiers: Listed[Modifier] = ()
    """Its changes to attributes and parameters, while it is active."""
    grants: Tags = NO_TAGS
    """The tags that its holder has while it is active."""
    requires: TagQuery | None = None
    """The tags that a unit needs for it to be applied."""
    ongoing: TagQuery | None = None
    """The tags that its holder needs for it to be active. It is paused without them."""
    ends_on: TagQuery | None = None
    """The tags that end it, as soon as its holder's match."""
    aura: Aura | None = None
    """Another buff, which it renews twice a second on the units around its holder."""
    every: Size = 0
    """Seconds between runs of `on_tick`."""
    on_add: Plan = ()
    """The plan that runs when a new copy is applied."""
    on_tick: Plan = ()
    """The plan that runs periodically while it is active, first after one interval."""
    on_remove: Plan = ()
    """The plan that runs when it ends, for whatever reason."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.on_tick and not self.every:
            raise ValueError("on_tick needs every, the seconds between ticks")
        if (self.max_stacks > 1) != (self.reapply == "stack"):
            raise ValueError('reapply = "stack" and a max_stacks above 1 go together')
        return self


class ProjectileType(Definition):
    """An entry of `projectiles`: something that flies and hits units.

    Its `damage`, `splash` and `buff` are landed by kernels, so they cost far less than its plans.
    """

    tunable = ("speed", "distance", "radius", "count", "pierce", "damage", "splash")

    speed: Amount
    """Units a second."""
    distance: Amount = ZERO
    """How far it flies before it ends or returns. 0 is no limit."""
    duration: Amount = constant(10)
    """The most seconds that it flies for."""
    radius: Amount = ZERO
    """Its own size, for hitting units and obstacles."""
    flight: Choice[Literal["straight", "homing", "returning"]] = "straight"
    """Whether it flies straight, follows its target, or comes back to its source."""
    turn: Size = 0
    """Degrees a second, when homing. With 0 it turns at once, and hits only its target."""
    pattern: Choice[Literal["single", "burst", "fan", "scatter"]] = "single"
    """How the shots of one firing are aimed: alike, evenly over `spread`, or at random in it."""
    count: Amount = UNITY
    """The shots in one firing of a pattern, up to 360."""
    spread: Annotated[Size, Field(le=360 * ONE)] = 0
    """The width of a fan or a scatter, in degrees."""
    interval: Size = 0
    """Seconds between the shots of one firing."""
    pierce: Amount = ZERO
    """How many more units it hits after the first."""
    rehit: Size = 0
    """Seconds before it can hit the same unit again; 0 is never."""
    teams: Teams = "enemies"
    """Whose units it hits, as its source's team sees them."""
    layers: Listed[LayerName] = ()
    """The layers of units that it hits. None listed means any."""
    blocked_by: Mask = 1
    """A mask of the obstacle layers that stop it."""
    damage: Amount = ZERO
    """The damage of each hit, which is worked out at launch."""
    type: DamageTypeName = "physical"
    """The damage type of its hits."""
    attack: bool = False
    """Whether its hits are attacks, which can be critical and steal life."""
    splash: Amount = ZERO
    """The radius in which others are hit too, at each hit and where it ends."""
    buff: BuffName | None = None
    """A buff to apply to each unit that is hit."""
    on_hit: Plan = ()
    """The plan that runs for each direct hit, with that unit as the target."""
    on_end: Plan = ()
    """The plan that runs once, at the point where it ends."""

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
    """An entry of `areas`: a region that notices units entering, staying and leaving.

    It is a circle, or with a `length`, a box that reaches forward along the aim. It notices only
    the units that pass its filters: `teams`, `layers`, `having` certain tags, and `others` than its
    source.
    """

    tunable = ("radius", "duration")

    radius: Amount
    """The circle's radius, or how far the box reaches to each side."""
    length: Size = 0
    """How far the box reaches forward along the aim. With 0 the area is a circle."""
    duration: Amount
    """Seconds that it lasts. 0 is permanent."""
    follows: Spot = "point"
    """Whether it stays at its "point", or moves with its "source" and ends when that dies."""
    every: Size = 0
    """Seconds between `on_stay`s; 0 is every tick."""
    on_enter: Plan = ()
    """The plan that runs when a unit enters, with that unit as the target."""
    on_stay: Plan = ()
    """The plan that runs periodically for each unit that has stayed inside."""
    on_exit: Plan = ()
    """The plan that runs for a unit that leaves, or is inside when the area ends."""
    on_end: Plan = ()
    """The plan that runs once, when the area ends."""

    @model_validator(mode="after")
    def _follows_its_source(self) -> Self:
        if self.follows == "target":
            raise ValueError("an area stays at its point or follows its source")
        return self


_NOT_STUNNED_OR_SILENCED = TagQuery.model_construct(
    none=TagSet.of(("state.stunned", "state.silenced"), BUILT_IN_TAGS)
)


class Skill(Definition):
    """An entry of `skills`: something that a unit learns, and then casts or has passively."""

    tunable = ("cost", "cooldown", "range")

    tags: Tags = NO_TAGS
    """What kind of skill it is, for `Library.tagged` and the game's own rules."""
    ranks: Count = 1
    """The highest rank at which it can be learned."""
    cost: Amount = ZERO
    """The mana that one cast takes."""
    cooldown: Amount = ZERO
    """Seconds for one charge to come back."""
    charges: Count = 1
    """How many casts can be stored up."""
    aim: Choice[Literal["point", "unit", "self"]] = "point"
    """Whether it is cast at a point, at a unit, or on the caster."""
    targets: Filter | None = None
    """What a skill aimed at a unit accepts; any enemy, if left out."""
    range: Amount = ZERO
    """The farthest that it may be aimed. 0 is no limit."""
    requires: TagQuery = _NOT_STUNNED_OR_SILENCED
    """The tags that the caster needs. By default it must not be stunned or silenced."""
    interruptible: bool = True
    """Whether losing what it `requires`, or an `interrupt`, stops it."""
    concurrent: bool = False
    """Whether it can be cast during another skill, and lets others be cast during it."""
    passive: BuffName | None = None
    """A buff that a unit holds for as long as it has the skill at a rank above 0."""
    phases: Step | None = None
    """The steps of a cast. A skill that has none cannot be cast."""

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
    """An entry of `units`: what a unit starts with when it is spawned."""

    tags: Tags = NO_TAGS
    """The tags that such a unit always has."""
    layer: LayerName = "ground"
    """One of the content's `layers`, by which targeting tells kinds of unit apart."""
    radius: Annotated[Size, Field(le=MAX_RADIUS * ONE)] = 16 * ONE
    """The size of its body, up to 2,000."""
    blocked_by: Mask = 1
    """A mask of the obstacle layers that stop it."""
    stats: Keyed[dict[AttributeName, Number]] = Field(default_factory=dict)
    """Its attributes at level 1, by name. The others have their defaults or formulas."""
    growth: Keyed[dict[AttributeName, Number]] = Field(default_factory=dict)
    """What each level after the first adds to its attributes."""
    skills: Listed[SkillName] = ()
    """The skills that it knows."""
    rank: Mask = 1
    """The rank that its skills start at."""
    buffs: Listed[BuffName] = ()
    """The buffs that it gets when it is spawned or revived."""
    behaviour: Annotated[str, one_of("behaviours")] | None = None
    """The behaviour that it starts when it is spawned or revived."""
    remains: bool = False
    """Whether it stays in the world when it is dead, so that it can be revived."""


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
