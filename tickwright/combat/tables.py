"""All of the toolkit's run state, and its events."""

from enum import IntEnum

from tickwright.combat.space import Body
from tickwright.sim import ONE, Audience, Event, Fixed, Row, column

NEVER = 1 << 50
"""A tick that no match reaches, for something that has no end."""
NO_SEAT = -1
MAX_POWER = 100 * ONE
"""Times the attack power, in one hit."""
MAX_VOLLEY = 360
"""Projectiles in one pattern."""

_MANY = 1 << 20
_OWNER = Audience.OWNER
_NOBODY = Audience.NOBODY
_VIEWERS = Audience.VIEWERS


class Unit(Body, audience=_VIEWERS, owner="seat", team="team", sight="sight"):
    """A row for anything that fights. Spawn one with `combat.units.spawn`.

    Subclass it for columns of your own, and pass that as the `unit` of `Rules`.

    The columns from `max_hp` to `lifesteal` are attributes. The toolkit works them out from the
    unit's type, level and buffs, so change them only through those. Percentages are in points.
    """

    kind: int = 0
    """The id of its `UnitType`."""
    seat: int = NO_SEAT
    """The seat that owns it, or -1."""
    team: int = 0
    """Its side. Units of any other team are its enemies."""
    level: int = 1
    """Its level, from 1. Call `combat.stats.refresh` after changing it."""
    hp: Fixed = 0
    """Its health. It is dead while this is 0."""
    mana: Fixed = column(audience=Audience.TEAM, precision=ONE)
    """What it has left to pay for skills."""
    shield: Fixed = column(precision=ONE)
    """The total that its shield layers can still absorb."""
    # One bit for each tag it holds. The words are short so that JavaScript reads them exactly.
    tags0: int = 0
    """One bit for each of the first 48 tags, if it holds that tag. `combat.tags.has` reads them."""
    tags1: int = 0
    tags2: int = 0
    tags3: int = 0

    max_hp: Fixed = 0
    """The most health that it can have."""
    max_mana: Fixed = column(audience=Audience.TEAM)
    """The most mana that it can have."""
    hp_regen: Fixed = column(audience=_OWNER)
    """Health regained a second."""
    mana_regen: Fixed = column(audience=_OWNER)
    """Mana regained a second."""
    sight: Fixed = column(audience=Audience.TEAM)
    """How far it sees for its team, in a game with `Vision`."""
    attack_power: Fixed = column(audience=_OWNER)
    """What a hit adds to its damage, times the hit's `power`."""
    crit_chance: Fixed = column(audience=_OWNER)
    """The percentage of its attacks that are critical."""
    crit_damage: Fixed = column(audience=_OWNER)
    """The damage of a critical attack, as a percentage of an ordinary one."""
    damage_percent: Fixed = column(audience=_OWNER)
    """The percentage that is added to the damage it deals."""
    damage_flat: Fixed = column(audience=_OWNER)
    """The amount that is then added to each of its hits."""
    armour: Fixed = column(audience=_OWNER)
    """Scales the physical damage that it takes by 100 / (100 + armour)."""
    armour_pen: Fixed = column(audience=_OWNER)
    """How much of a target's armour its hits ignore."""
    armour_pen_percent: Fixed = column(audience=_OWNER)
    """The percentage of a target's armour that its hits ignore, before `armour_pen`."""
    resistance: Fixed = column(audience=_OWNER)
    """As `armour`, for magic damage."""
    resistance_pen: Fixed = column(audience=_OWNER)
    """As `armour_pen`, for resistance."""
    resistance_pen_percent: Fixed = column(audience=_OWNER)
    """As `armour_pen_percent`, for resistance."""
    lifesteal: Fixed = column(audience=_OWNER)
    """The percentage of its attacks' damage that heals it."""

    layer: int = column(audience=_NOBODY)
    """The bit of its type's layer, for targeting."""
    listens: int = column(audience=_NOBODY)
    """One bit for each event to which any of its triggers or hooks listens."""
    summoner: int = column(audience=_NOBODY, key=True)
    """The id of the unit that summoned it, or 0."""
    last_attacker: int = column(audience=_NOBODY)
    last_attacked_at: int = column(audience=_NOBODY)
    leaves_at: int = column(NEVER, audience=_NOBODY)
    """The tick at whose end it is removed, or `NEVER`."""
    root: int = column(audience=_NOBODY)
    """The id of the first cause of its being spawned, for the trace."""


class Caused(Row):
    """The base of the rows that say where they came from."""

    source: int = column(audience=_NOBODY)
    """The id of the unit that caused it, or 0."""
    parent: int = column(audience=_NOBODY)
    """The id of its direct cause, such as a cast, for the trace."""
    root: int = column(audience=_NOBODY)
    """The id of its first cause, such as a player's input."""


class Buff(Caused, audience=_OWNER, owner="seat", limit=_MANY):
    """One copy of a buff on one unit. Change buffs through `combat.buffs`."""

    unit: int = column(key=True)
    """The id of its holder."""
    seat: int = NO_SEAT
    """Its holder's seat, or -1. Only that seat is sent the row."""
    kind: int = 0
    """The id of its `BuffType`."""
    stacks: int = 1
    """How many times it has stacked, from 1."""
    rank: int = 1
    """The rank at which it was applied."""
    strength: Fixed = ONE
    """The number that it was applied with, for its expressions to read."""
    ends: int = NEVER
    """The tick on which it runs out, or `NEVER`."""
    paused: bool = False
    """Whether it has no effect for now, because its holder lacks its `ongoing` tags."""
    team: int = column(audience=_NOBODY)
    """The team of whoever applied it."""
    ticks_at: int = column(NEVER, audience=_NOBODY)
    pulses_at: int = column(NEVER, audience=_NOBODY)
    holder: int = column(audience=_NOBODY)
    """The run whose scope this copy belongs to, if any."""
    renewal: int = column(audience=_NOBODY)
    """How a kernel may renew it, or 0 if applying it again takes more than that."""


class Shield(Caused, audience=_NOBODY, limit=_MANY):
    """One layer that absorbs damage to a unit."""

    unit: int = column(key=True)
    amount: Fixed = 0
    priority: int = 0
    types: int = -1
    ratio: Fixed = ONE
    ends: int = NEVER


class TagCount(Row, audience=_NOBODY, limit=_MANY):
    """How many times code has given a unit one tag."""

    unit: int = column(key=True)
    tag: int = 0
    count: int = 0


class Note(Row, audience=_NOBODY, limit=_MANY):
    """One entry of a unit's blackboard."""

    unit: int = column(key=True)
    key: int = 0
    value: Fixed = 0


class Ability(Row, audience=_OWNER, owner="seat", limit=_MANY):
    """A skill as one unit has it, with its rank and its cooldown."""

    unit: int = column(key=True)
    """The id of that unit."""
    seat: int = NO_SEAT
    """The unit's seat, or -1. Only that seat is sent the row."""
    kind: int = 0
    """The id of its `Skill`."""
    rank: int = 0
    """Its rank. At 0 it cannot be cast."""
    ready_at: int = 0
    """The tick from which it has a charge, and so can be cast."""
    full_at: int = 0
    """The tick from which it has all its charges."""


class Run(Caused, audience=_NOBODY, limit=_MANY):
    """A skill that is being cast, or a behaviour that is under way.

    It is aimed at the point (`x`, `y`), and may also have a `target`.
    """

    source: int = column(key=True)
    """The id of the unit that is doing it."""
    skill: int = 0
    """The id of its `Skill`, or 0 for a behaviour."""
    behaviour: int = 0
    """The id of its behaviour, or 0 for a cast."""
    target: int = 0
    """The id of the unit that it is aimed at, or 0."""
    x: Fixed = 0
    y: Fixed = 0
    rank: int = 1
    """The rank that its expressions read."""
    started: int = 0
    """The tick on which it began, moved on by each pause, so `tick - started` is its clock."""
    wake: int = 0
    paused_at: int = NEVER
    released: int = NEVER
    signals: int = 0
    """One bit for each signal that has come since its last tick."""
    stopping: bool = False


class NodeState(Row, audience=_NOBODY, limit=_MANY):
    """The two integers that one running node of a run remembers."""

    run: int = column(key=True)
    slot: int = 0
    first: int = 0
    second: int = 0


class Placed(Caused, audience=_VIEWERS, owner="seat", team="team", position=("x", "y")):
    """The base of projectiles and areas: an effect that has its centre at (`x`, `y`)."""

    kind: int = 0
    """The id of its `ProjectileType` or `AreaType`."""
    seat: int = NO_SEAT
    """Its source's seat, or -1."""
    team: int = 0
    """The team whose enemies or allies it affects."""
    x: Fixed = column(precision=ONE // 4)
    """The x of its centre."""
    y: Fixed = column(precision=ONE // 4)
    """The y of its centre."""
    angle: Fixed = column(precision=ONE // 256, angle=True)
    """The way that it faces, in turns."""
    radius: Fixed = 0
    """Its size, after its source's modifiers."""
    rank: int = column(1, audience=_NOBODY)
    """The rank of the skill or the buff that made it."""
    strength: Fixed = column(ONE, audience=_NOBODY)
    """The number that it was made with, for its expressions and its buff to read."""
    ends: int = column(NEVER, audience=_NOBODY)
    """The last tick that it may last until, or `NEVER`."""


class Projectile(Placed):
    """A projectile in flight. Fire one with `combat.projectiles`."""

    target: int = column(audience=_NOBODY)
    """The id of the unit that it homes on, or 0."""
    speed: Fixed = column(audience=_NOBODY)
    """How fast it flies, in units a second."""
    distance: Fixed = column(audience=_NOBODY)
    """How far it has left to go."""
    starts: int = column(audience=_NOBODY)
    """The tick on which it begins to fly. Until then it follows its source."""
    flight: int = column(audience=_NOBODY)
    """How it flies: 0 straight, 1 homing, 2 locked on, 3 outbound or 4 returning."""
    turn: Fixed = column(audience=_NOBODY)
    """Turns a second, when homing."""
    hits_left: int = column(1, audience=_NOBODY)
    rehit: int = column(audience=_NOBODY)
    """Ticks before it can hit the same unit again, or `NEVER`."""
    teams: int = column(audience=_NOBODY)
    """Whose units it hits: 0 for enemies, 1 for allies, 2 for all."""
    layers: int = column(audience=_NOBODY)
    """A mask of the layers of units that it hits."""
    blocked_by: int = column(audience=_NOBODY)
    """A mask of the obstacle layers that stop it."""
    damage: Fixed = column(audience=_NOBODY)
    """The damage of each hit, as it was worked out at launch."""
    type: int = column(audience=_NOBODY)
    """Its damage type, as `rules.place("damage_types", name)` gives it."""
    attack: bool = column(audience=_NOBODY)
    """Whether its hits are attacks, which can be critical and steal life."""
    splash: Fixed = column(audience=_NOBODY)
    """The radius in which others are hit too, or 0 for no splash."""
    buff: int = column(audience=_NOBODY)
    """The id of the buff that it applies, or 0."""
    buff_ticks: int = column(audience=_NOBODY)
    scripted: bool = column(audience=_NOBODY)
    """Whether its hits or its end have more to do than the columns above say."""


class Area(Placed):
    """An area that is in the world. Lay one with `combat.areas.spawn`."""

    ticks_at: int = column(NEVER, audience=_NOBODY)


class Touch(Row, audience=_NOBODY, limit=_MANY):
    """A unit that is inside an area, or that a piercing projectile must not hit before `until`."""

    effect: int = column(key=True)
    unit: int = 0
    until: int = NEVER


class Block(IntEnum):
    """Why a hit did nothing."""

    NONE = 0
    """The hit landed."""
    GONE = 1
    """The target is no longer in the world."""
    DEAD = 2
    """The target was dead already."""
    INVULNERABLE = 3
    """The target has the tag `state.invulnerable`."""
    CANCELLED = 4
    """A trigger or a combat hook cancelled the hit."""


class Effect(Event, limit=_MANY):
    """The base of the events in which one unit does something to another."""

    source: int = 0
    """The id of the unit that acts, or 0."""
    target: int = 0
    """The id of the unit that is acted on."""
    parent: int = 0
    """The id of the direct cause, such as a cast or a projectile, for the trace."""
    root: int = 0
    """The id of the first cause, such as a player's input."""


class Hit(Effect):
    """The event of damage to one unit. A game's handlers see it with the results filled in."""

    amount: Fixed = 0
    """The damage so far. Each stage changes it, and it ends as what the shields let through."""
    type: int = 0
    """Its damage type, as `rules.place("damage_types", name)` gives it."""
    power: Fixed = 0
    """The share of the source's attack power to add."""
    attack: bool = False
    """Whether it is an attack, which can be critical and steals life."""
    blocked: int = 0
    """The `Block` that says why it did nothing, or 0 if it landed."""
    critical: bool = False
    """Whether it was a critical attack."""
    absorbed: Fixed = 0
    """How much of it shields took."""
    dealt: Fixed = 0
    """How much health the target lost."""
    overkill: Fixed = 0
    """How much was left over once the target had no health."""
    killed: bool = False
    """Whether it killed the target."""


class Heal(Effect):
    """The event of healing one unit."""

    amount: Fixed = 0
    """The health to restore. A game's handlers see how much was restored."""


class BuffChange(Effect):
    """A request to apply or remove a buff. `engine/requests.py` lists its operations."""

    operation: int = 0
    kind: int = 0
    team: int = 0
    ticks: int = NEVER
    stacks: int = 1
    rank: int = 1
    strength: Fixed = ONE


class Signal(Effect):
    """One of the content's `signals`, for the `source` unit's triggers and runs."""

    kind: int = 0
    amount: Fixed = 0


class Died(Effect):
    """The event of a unit's death: `target` died of a hit from `source`."""

    credit: int = 0
    """The id of the unit that the kill counts for, such as the killer's summoner, or 0."""


class RunStopped(Event, limit=_MANY):
    """The event that has a stopped run's nodes left, after the systems."""

    run: int


class Cue(Event, audience=_VIEWERS, team="team", position=("x", "y")):
    """An event that tells the clients who can see (`x`, `y`) to show something there."""

    kind: int = 0
    """What to show, as `rules.place("cues", name)` gives it."""
    team: int = 0
    """The team of whoever caused it."""
    unit: int = 0
    """The id of the unit that it is at, or 0."""
    x: Fixed = 0
    y: Fixed = 0
    value: Fixed = 0
    """A number for the client to use, such as a radius."""


STATE = (Buff, Shield, TagCount, Note, Ability, Run, NodeState, Projectile, Area, Touch)
EVENTS = (BuffChange, Hit, Heal, Died, Signal, RunStopped, Cue)
