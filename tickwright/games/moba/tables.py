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

_TEAM = Audience.TEAM
_OWNER = Audience.OWNER
_NOBODY = Audience.NOBODY


class Command(IntEnum):
    """What an `Orders` input asks for."""

    NONE = 0
    """No order on this tick."""
    MOVE = 1
    """Walk to the point (`x`, `y`)."""
    ATTACK = 2
    """Attack the unit `target`."""
    ATTACK_MOVE = 3
    """Walk to the point, and fight the enemies on the way."""
    STOP = 4
    """Drop the present order."""
    CAST = 5
    """Cast the skill in `slot`, at `target` or at the point."""
    RELEASE = 6
    """Let go of the key of the skill in `slot`, aimed at `target` or at the point."""
    LEARN = 7
    """Spend a skill point on the skill in `slot`."""
    BUY = 8
    """Buy the item whose id is `target`."""
    SELL = 9
    """Sell the item in `slot`."""
    USE = 10
    """Use the item in `slot`, at `target` or at the point."""


class Reason(IntEnum):
    """Why an order was refused. The first ones are the toolkit's `Refusal`s."""

    NONE = 0
    """The order was obeyed."""
    NOT_LEARNED = 1
    PASSIVE = 2
    """The skill or the item has nothing to cast."""
    DEAD = 3
    UNABLE = 4
    """The unit is stunned or silenced, or is a summon, which only moves, attacks and stops."""
    BUSY = 5
    """The unit is casting another skill."""
    COOLING_DOWN = 6
    NO_MANA = 7
    BAD_TARGET = 8
    """The target is missing, dead or on the wrong team."""
    OUT_OF_RANGE = 9
    CANCELLED = 10
    """A trigger cancelled the cast."""
    NOT_YOURS = 11
    """`unit` is neither the seat's hero nor one of its summons."""
    HIDDEN = 12
    """The team cannot see the target, or there is no such unit."""
    PROTECTED = 13
    """The structure cannot be hurt until those in front of it have fallen."""
    NO_GOLD = 14
    NOT_AT_SHOP = 15
    """The hero is alive, and away from its fountain."""
    BAG_FULL = 16
    NO_SUCH_ITEM = 17
    """No item has that id, or that slot of the bag is empty."""
    NO_POINTS = 18
    """The hero has no skill point to spend."""
    LEVEL_TOO_LOW = 19
    """The skill's next rank needs a higher level."""
    TOP_RANK = 20
    """The skill has no further rank."""


class Orders(Input):
    """One player's input: an order, which applies on one tick."""

    command: int = once(0, max(Command).value)
    """The `Command` to carry out."""
    slot: int = once(0, BAG_SIZE - 1)
    """The place of a skill on the bar, or of an item in the bag."""
    x: int = once(0, 16_000)
    """The x of the point to go to or aim at, in whole units."""
    y: int = once(0, 16_000)
    """The y of that point."""
    target: int = once(0, 1 << 40)
    """A unit's id, or the id of an item to buy."""
    unit: int = once(0, 1 << 40)
    """Who is to obey: 0 for the hero, or the id of one of its summons."""


class Fighter(Unit, name="unit"):
    """A hero, a creep or a structure, at (`x`, `y`) and `facing` an angle in turns.

    `strength`, `agility` and `intelligence` are a hero's attributes, from which others follow.
    """

    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    facing: Fixed = column(precision=ONE // 64, angle=True)
    role: int = CREEP
    """0 for a creep, 1 for a hero, and 2 for a structure."""
    lane: int = column(NO_LANE, audience=_TEAM)
    """The lane that it belongs to, or -1."""
    summoner: int = column(audience=_TEAM, key=True)
    """The id of the hero that summoned it, or 0."""

    strength: Fixed = column(audience=_OWNER)
    agility: Fixed = column(audience=_OWNER)
    intelligence: Fixed = column(audience=_OWNER)
    attack_speed: Fixed = column(audience=_OWNER)
    """How fast it attacks: it does so once in `attack_time / attack_speed` seconds."""
    attack_time: Fixed = column(audience=_OWNER)
    """The length of its attacks, before `attack_speed`."""
    attack_range: Fixed = 0
    """The widest gap between its body and a target's over which it attacks."""

    order: int = column(IDLE, audience=_OWNER, predicted=True)
    """What it is doing: 0 idle, 1 moving, 2 attacking a unit, or 3 fighting its way to its goal."""
    target: int = column(audience=_OWNER, predicted=True)
    """The id of the unit that it attacks, or 0."""
    goal_x: Fixed = column(audience=_OWNER, predicted=True)
    """The x of the point that it is going to."""
    goal_y: Fixed = column(audience=_OWNER, predicted=True)
    """The y of that point."""
    corner: int = column(audience=_OWNER, predicted=True)
    """The id of the `Corner` to pass next, or 0 to head for the goal."""
    strikes_at: int = 0
    """When the attack that it is winding up lands, or 0."""
    ready_at: int = column(audience=_NOBODY)
    """The tick from which it can begin another attack."""
    replans_at: int = column(audience=_NOBODY)
    """The tick from which it may look for a new route."""
    wanted_until: int = column(audience=_NOBODY)
    """The tick until which a hero that attacked a hero draws the fire of towers and creeps."""
    spotted: bool = column(audience=_NOBODY)
    """Whether the other team could see it when the last tick ended."""
    cause: int = column(audience=_NOBODY)
    """The id of what gave it its order, for the trace."""
    cause_root: int = column(audience=_NOBODY)
    """The id of that order's first cause."""


class Corner(Row, audience=_OWNER, owner="seat"):
    """A bend in a unit's route, which its owner needs for prediction; or a point of a lane."""

    unit: int = column(audience=_NOBODY)
    seat: int = NO_SEAT
    x: Fixed = 0
    y: Fixed = 0
    slack: Fixed = 0
    """How near counts as passing it."""
    last: bool = False
    """Whether this corner ends its route. If not, the row with the next id follows."""


class Wood(Box, audience=_NOBODY):
    """Trees that block sight. Clients have them from the map."""


class Hero(Row, owner="seat", team="team"):
    """A line of the scoreboard, with a hero's `team`, `kills`, `deaths` and `assists`.

    What would give away a hidden hero reaches only its team, and its `gold` only its seat.
    """

    unit: int = column(key=True)
    """The id of its `Fighter`."""
    seat: int = column(NO_SEAT, key=True)
    """The seat that plays it, or -1."""
    team: int = 0
    kind: int = 0
    """The id of its unit type."""
    kills: int = 0
    deaths: int = 0
    assists: int = 0
    piloted: bool = False
    """Whether its behaviour tree is playing it, because nobody else is."""
    last_hits: int = column(audience=_TEAM)
    """How many creeps and structures it has finished off."""
    respawns_at: int = column(audience=_TEAM)
    """The tick on which it comes back from its last death."""
    gold: int = column(audience=_OWNER)
    experience: int = column(audience=_OWNER)
    """Its experience towards the next level."""
    points: int = column(audience=_OWNER)
    """The skill points that it has not spent."""


class Carried(Row, audience=_TEAM, team="team"):
    """The `item` in one `slot` of the bag of the hero `unit`. Only its `team` is sent it."""

    unit: int = column(key=True)
    """The id of the hero's `Fighter`."""
    team: int = 0
    slot: int = 0
    """The item's place in the bag, from 0."""
    item: int = 0
    """The id of the item in the content."""


class Site(Row):
    """Where a `team`'s structure stands or stood: at (`x`, `y`), in a `lane` or else -1.

    Everyone is sent this, and whether it is `standing`, but not its health.
    """

    unit: int = column(key=True)
    """The id of its `Fighter`."""
    team: int = 0
    kind: int = 0
    """The id of its unit type."""
    x: Fixed = 0
    y: Fixed = 0
    lane: int = NO_LANE
    tier: int = 0
    """Towers count inwards from 1. The core has 0."""
    standing: bool = True


class Side(Row, limit=2):
    """One team's score, at `world[Side][team]`.

    It has the team's `kills` of heroes, the structures that it has `razed`, and whether it `won`.
    """

    kills: int = 0
    razed: int = 0
    won: bool = False
    first_corner: int = column(audience=_NOBODY)
    """The id at which its lanes' corners start."""


class Totals(Row, audience=_NOBODY, limit=1):
    """The counts that `tickwright sim` prints."""

    attacks: int = 0
    creeps_slain: int = 0
    purchases: int = 0
    refusals: int = 0


class Refused(Event, audience=_OWNER, owner="seat"):
    """Tells a `seat` that its `command` was not carried out, with the `Reason` as `reason`."""

    seat: int
    command: int
    reason: int


class Earned(Event, audience=_OWNER, owner="seat"):
    """Tells a `seat` that its hero has earned so much `gold` from a death."""

    seat: int
    gold: int


class Slain(Event, audience=Audience.EVERYONE):
    """The hero or structure `victim` fell. Both fields are units' ids; `killer` is a hero, or 0."""

    victim: int
    killer: int
