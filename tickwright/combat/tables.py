"""All of the toolkit's run state, and its events."""

from enum import IntEnum

from tickwright.combat.space import Body
from tickwright.sim import ONE, Audience, Event, Fixed, Row, column

NEVER = 1 << 50
"""A tick that no match reaches."""
NO_SEAT = -1
MAX_POWER = 100 * ONE
"""Times the attack power, in one hit."""
MAX_VOLLEY = 360
"""Projectiles in one pattern."""

_MANY = 1 << 20
_OWNER, _NOBODY, _VIEWERS = Audience.OWNER, Audience.NOBODY, Audience.VIEWERS


class Unit(Body, audience=_VIEWERS, owner="seat", team="team", sight="sight"):
    """Anything that fights. Subclass it for columns of your own. It is dead while `hp` is 0."""

    kind: int = 0
    seat: int = NO_SEAT
    team: int = 0
    level: int = 1
    hp: Fixed = 0
    mana: Fixed = column(audience=Audience.TEAM, precision=ONE)
    shield: Fixed = column(precision=ONE)
    # One bit for each tag it holds. The words are short so that JavaScript reads them exactly.
    tags0: int = 0
    tags1: int = 0
    tags2: int = 0
    tags3: int = 0

    max_hp: Fixed = 0
    max_mana: Fixed = column(audience=Audience.TEAM)
    hp_regen: Fixed = column(audience=_OWNER)
    mana_regen: Fixed = column(audience=_OWNER)
    sight: Fixed = column(audience=Audience.TEAM)
    attack_power: Fixed = column(audience=_OWNER)
    crit_chance: Fixed = column(audience=_OWNER)
    crit_damage: Fixed = column(audience=_OWNER)
    damage_percent: Fixed = column(audience=_OWNER)
    damage_flat: Fixed = column(audience=_OWNER)
    armour: Fixed = column(audience=_OWNER)
    armour_pen: Fixed = column(audience=_OWNER)
    armour_pen_percent: Fixed = column(audience=_OWNER)
    resistance: Fixed = column(audience=_OWNER)
    resistance_pen: Fixed = column(audience=_OWNER)
    resistance_pen_percent: Fixed = column(audience=_OWNER)
    lifesteal: Fixed = column(audience=_OWNER)

    layer: int = column(audience=_NOBODY)
    listens: int = column(audience=_NOBODY)
    """One bit for each event that needs Python on this unit's account."""
    summoner: int = column(audience=_NOBODY, key=True)
    last_attacker: int = column(audience=_NOBODY)
    last_attacked_at: int = column(audience=_NOBODY)
    leaves_at: int = column(NEVER, audience=_NOBODY)
    root: int = column(audience=_NOBODY)


class Caused(Row):
    """Where an effect came from: its `source` unit, what made it, and the first cause of all."""

    source: int = column(audience=_NOBODY)
    parent: int = column(audience=_NOBODY)
    root: int = column(audience=_NOBODY)


class Buff(Caused, audience=_OWNER, owner="seat", limit=_MANY):
    unit: int = column(key=True)
    seat: int = NO_SEAT
    kind: int = 0
    stacks: int = 1
    rank: int = 1
    strength: Fixed = ONE
    ends: int = NEVER
    paused: bool = False
    team: int = column(audience=_NOBODY)
    ticks_at: int = column(NEVER, audience=_NOBODY)
    pulses_at: int = column(NEVER, audience=_NOBODY)
    holder: int = column(audience=_NOBODY)
    """The run whose scope this copy belongs to, if any."""
    renewal: int = column(audience=_NOBODY)
    """How a kernel may renew it, or 0 if applying it again takes more than that."""


class Shield(Caused, audience=_NOBODY, limit=_MANY):
    unit: int = column(key=True)
    amount: Fixed = 0
    priority: int = 0
    types: int = -1
    ratio: Fixed = ONE
    ends: int = NEVER


class TagCount(Row, audience=_NOBODY, limit=_MANY):
    unit: int = column(key=True)
    tag: int = 0
    count: int = 0


class Note(Row, audience=_NOBODY, limit=_MANY):
    """One entry of a unit's blackboard."""

    unit: int = column(key=True)
    key: int = 0
    value: Fixed = 0


class Ability(Row, audience=_OWNER, owner="seat", limit=_MANY):
    """A skill as one unit has it. It has a charge from `ready_at`, and all from `full_at`."""

    unit: int = column(key=True)
    seat: int = NO_SEAT
    kind: int = 0
    rank: int = 0
    ready_at: int = 0
    full_at: int = 0


class Run(Caused, audience=_NOBODY, limit=_MANY):
    """A skill being cast, or a behaviour under way."""

    source: int = column(key=True)
    skill: int = 0
    behaviour: int = 0
    target: int = 0
    x: Fixed = 0
    y: Fixed = 0
    rank: int = 1
    started: int = 0
    """Moved on by each pause, so `tick - started` is the run's own clock."""
    wake: int = 0
    paused_at: int = NEVER
    released: int = NEVER
    signals: int = 0
    stopping: bool = False


class NodeState(Row, audience=_NOBODY, limit=_MANY):
    run: int = column(key=True)
    slot: int = 0
    first: int = 0
    second: int = 0


class Placed(Caused, audience=_VIEWERS, owner="seat", team="team", position=("x", "y")):
    kind: int = 0
    seat: int = NO_SEAT
    team: int = 0
    x: Fixed = column(precision=ONE // 4)
    y: Fixed = column(precision=ONE // 4)
    angle: Fixed = column(precision=ONE // 256, angle=True)
    radius: Fixed = 0
    rank: int = column(1, audience=_NOBODY)
    strength: Fixed = column(ONE, audience=_NOBODY)
    ends: int = column(NEVER, audience=_NOBODY)


class Projectile(Placed):
    target: int = column(audience=_NOBODY)
    speed: Fixed = column(audience=_NOBODY)
    distance: Fixed = column(audience=_NOBODY)
    """How far it has left to go."""
    starts: int = column(audience=_NOBODY)
    flight: int = column(audience=_NOBODY)
    turn: Fixed = column(audience=_NOBODY)
    hits_left: int = column(1, audience=_NOBODY)
    rehit: int = column(audience=_NOBODY)
    teams: int = column(audience=_NOBODY)
    layers: int = column(audience=_NOBODY)
    blocked_by: int = column(audience=_NOBODY)
    damage: Fixed = column(audience=_NOBODY)
    type: int = column(audience=_NOBODY)
    attack: bool = column(audience=_NOBODY)
    splash: Fixed = column(audience=_NOBODY)
    buff: int = column(audience=_NOBODY)
    buff_ticks: int = column(audience=_NOBODY)
    scripted: bool = column(audience=_NOBODY)
    """Whether its hits or its end have more to do than the columns above say."""


class Area(Placed):
    ticks_at: int = column(NEVER, audience=_NOBODY)


class Touch(Row, audience=_NOBODY, limit=_MANY):
    """A unit that is inside an area, or that a piercing projectile must not hit before `until`."""

    effect: int = column(key=True)
    unit: int = 0
    until: int = NEVER


class Block(IntEnum):
    """Why a hit did nothing."""

    NONE = 0
    GONE = 1
    DEAD = 2
    INVULNERABLE = 3
    CANCELLED = 4


class Effect(Event, limit=_MANY):
    source: int = 0
    target: int = 0
    parent: int = 0
    root: int = 0


class Hit(Effect):
    """Damage on its way. A game's own handlers see it afterwards, with the results filled in."""

    amount: Fixed = 0
    type: int = 0
    power: Fixed = 0
    """The share of the source's attack power to add."""
    attack: bool = False
    """An attack can be critical, and steals life."""
    blocked: int = 0
    critical: bool = False
    absorbed: Fixed = 0
    dealt: Fixed = 0
    overkill: Fixed = 0
    killed: bool = False


class Heal(Effect):
    amount: Fixed = 0
    """Afterwards, what it restored."""


class BuffChange(Effect):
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
    """`target` died. `credit` is the unit that the kill counts for, or 0."""

    credit: int = 0


class RunStopped(Event, limit=_MANY):
    run: int


class Cue(Event, audience=_VIEWERS, team="team", position=("x", "y")):
    """Something for clients to show. `kind` is a place in the content's `cues`."""

    kind: int = 0
    team: int = 0
    unit: int = 0
    x: Fixed = 0
    y: Fixed = 0
    value: Fixed = 0


STATE = (Buff, Shield, TagCount, Note, Ability, Run, NodeState, Projectile, Area, Touch)
EVENTS = (BuffChange, Hit, Heal, Died, Signal, RunStopped, Cue)
