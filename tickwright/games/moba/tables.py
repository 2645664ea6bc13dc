"""The match's state, its input and its events."""

from enum import IntEnum

from tickwright.combat import Unit
from tickwright.sim import ONE, Audience, Box, Event, Fixed, Input, Row, column, once

TICK_HZ = 30
BAG_SIZE = 6
NO_LANE = NO_SEAT = -1

# Plain integers, because kernels compare them.
CREEP, HERO, STRUCTURE = range(3)
IDLE, MOVING, ATTACKING, ADVANCING = range(4)

_TEAM, _OWNER, _NOBODY = Audience.TEAM, Audience.OWNER, Audience.NOBODY


class Command(IntEnum):
    NONE = 0
    MOVE = 1
    ATTACK = 2
    ATTACK_MOVE = 3
    STOP = 4
    CAST = 5
    RELEASE = 6
    LEARN = 7
    BUY = 8
    SELL = 9
    USE = 10


class Reason(IntEnum):
    """Why an order was refused. The first ones are the toolkit's `Refusal`s."""

    NONE = 0
    NOT_LEARNED = 1
    PASSIVE = 2
    DEAD = 3
    UNABLE = 4
    BUSY = 5
    COOLING_DOWN = 6
    NO_MANA = 7
    BAD_TARGET = 8
    OUT_OF_RANGE = 9
    CANCELLED = 10
    NOT_YOURS = 11
    HIDDEN = 12
    PROTECTED = 13
    NO_GOLD = 14
    NOT_AT_SHOP = 15
    BAG_FULL = 16
    NO_SUCH_ITEM = 17
    NO_POINTS = 18
    LEVEL_TOO_LOW = 19
    TOP_RANK = 20


class Orders(Input):
    command: int = once(0, max(Command).value)
    slot: int = once(0, BAG_SIZE - 1)
    """The place of a skill on the bar, or of an item in the bag."""
    x: int = once(0, 16_000)
    y: int = once(0, 16_000)
    target: int = once(0, 1 << 40)
    """A unit's id, or the id of an item to buy."""
    unit: int = once(0, 1 << 40)
    """Who is to obey: 0 for the hero, or the id of one of its summons."""


class Fighter(Unit, name="unit"):
    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    facing: Fixed = column(precision=ONE // 64, angle=True)
    role: int = CREEP
    lane: int = column(NO_LANE, audience=_TEAM)
    summoner: int = column(audience=_TEAM, key=True)

    strength: Fixed = column(audience=_OWNER)
    agility: Fixed = column(audience=_OWNER)
    intelligence: Fixed = column(audience=_OWNER)
    attack_speed: Fixed = column(audience=_OWNER)
    attack_time: Fixed = column(audience=_OWNER)
    attack_range: Fixed = 0

    order: int = column(IDLE, audience=_OWNER, predicted=True)
    target: int = column(audience=_OWNER, predicted=True)
    goal_x: Fixed = column(audience=_OWNER, predicted=True)
    goal_y: Fixed = column(audience=_OWNER, predicted=True)
    corner: int = column(audience=_OWNER, predicted=True)
    """The id of the `Corner` to pass next, or 0 to head for the goal."""
    strikes_at: int = 0
    """When the attack that it is winding up lands, or 0."""
    ready_at: int = column(audience=_NOBODY)
    replans_at: int = column(audience=_NOBODY)
    wanted_until: int = column(audience=_NOBODY)
    """After attacking a hero, a hero draws the fire of towers and creeps."""
    spotted: bool = column(audience=_NOBODY)
    """Whether the other team could see it when the last tick ended."""
    cause: int = column(audience=_NOBODY)
    cause_root: int = column(audience=_NOBODY)
    """What gave its order, for the trace."""


class Corner(Row, audience=_OWNER, owner="seat"):
    """A bend in a unit's route, which its owner needs for prediction; or a point of a lane."""

    unit: int = column(audience=_NOBODY)
    seat: int = NO_SEAT
    x: Fixed = 0
    y: Fixed = 0
    slack: Fixed = 0
    """How near counts as passing it."""
    last: bool = False
    """If not, the row with the next id follows."""


class Wood(Box, audience=_NOBODY):
    """Trees that block sight. Clients have them from the map."""


class Hero(Row, owner="seat", team="team"):
    """A line of the scoreboard. What would betray a hidden hero reaches only its team."""

    unit: int = column(key=True)
    seat: int = column(NO_SEAT, key=True)
    team: int = 0
    kind: int = 0
    kills: int = 0
    deaths: int = 0
    assists: int = 0
    piloted: bool = False
    """Nobody is playing it, so its behaviour tree is."""
    last_hits: int = column(audience=_TEAM)
    respawns_at: int = column(audience=_TEAM)
    gold: int = column(audience=_OWNER)
    experience: int = column(audience=_OWNER)
    """Towards the next level."""
    points: int = column(audience=_OWNER)


class Carried(Row, audience=_TEAM, team="team"):
    unit: int = column(key=True)
    team: int = 0
    slot: int = 0
    item: int = 0


class Site(Row):
    """Where a structure stands or stood. Everyone knows that much, but not its health."""

    unit: int = column(key=True)
    team: int = 0
    kind: int = 0
    x: Fixed = 0
    y: Fixed = 0
    lane: int = NO_LANE
    tier: int = 0
    """Towers count inwards from 1. The core has 0."""
    standing: bool = True


class Side(Row, limit=2):
    """`world[Side][team]`."""

    kills: int = 0
    razed: int = 0
    won: bool = False
    first_corner: int = column(audience=_NOBODY)
    """The id at which its lanes' corners start."""


class Totals(Row, audience=_NOBODY, limit=1):
    attacks: int = 0
    creeps_slain: int = 0
    purchases: int = 0
    refusals: int = 0


class Refused(Event, audience=_OWNER, owner="seat"):
    seat: int
    command: int
    reason: int


class Earned(Event, audience=_OWNER, owner="seat"):
    seat: int
    gold: int


class Slain(Event, audience=Audience.EVERYONE):
    """A hero or a structure fell. Both fields are units; `killer` is 0 unless it is a hero."""

    victim: int
    killer: int
