"""td's state, its input and its events."""

from enum import IntEnum

from tickwright.combat import Unit
from tickwright.sim import ONE, Audience, Event, Fixed, Input, Row, column, once

NO_SEAT = -1
FULL_HEALTH = 32
WORLD_SPAN = 16_000
"""The toolkit needs all positions to be within this of each other."""

_HIDDEN = Audience.NOBODY
_VIEWERS = Audience.VIEWERS


class Order(IntEnum):
    """What a `Command` input asks for."""

    NONE = 0
    """No order on this tick."""
    BUILD = 1
    """Build a tower of `kind` at (`x`, `y`), in whole units from the map's centre."""
    UPGRADE = 2
    """Buy the next level of `tower` on the path `choice`, from 0 to 2."""
    SELL = 3
    """Sell `tower` for its `refund`."""
    AIM = 4
    """Give `tower` the `Priority` in `choice`."""
    START_WAVE = 5
    """Start the next wave."""


class Priority(IntEnum):
    """Which creep in range a tower shoots. Each odd one is the opposite of the one before it."""

    FIRST = 0
    """The creep that is nearest to the end of its path."""
    LAST = 1
    """The creep that is farthest from the end of its path."""
    NEAREST = 2
    """The creep that is nearest to the tower."""
    FARTHEST = 3
    """The creep that is farthest from the tower."""
    MOST_HEALTH = 4
    LEAST_HEALTH = 5


class Reason(IntEnum):
    """Why an order was refused. web/rules.js has the words for each."""

    NO_GOLD = 1
    OFF_MAP = 2
    """The tower would not be wholly on the map."""
    ON_PATH = 3
    """The tower would overlap the creeps' path."""
    BLOCKED = 4
    """The tower would overlap a blocked region."""
    TOO_CLOSE = 5
    """The tower would overlap another tower."""
    NOT_IN_ROSTER = 6
    """The scenario does not offer that kind of tower."""
    NO_TOWER = 7
    """No tower has that id."""
    NOT_YOURS = 8
    """Another player built the tower, and has not left."""
    NO_SUCH_PATH = 9
    """`choice` is not one of the three upgrade paths."""
    PATH_CLOSED = 10
    """The tower may use only two upgrade paths, and only one beyond level 2."""
    PATH_COMPLETE = 11
    """The upgrade path is at its last level."""
    WAVE_RUNNING = 12
    """The present wave has not ended."""
    NO_MORE_WAVES = 13


class Command(Input):
    """One player's input: an order, which applies on one tick."""

    order: int = once(0, max(Order).value)
    """The `Order` to carry out."""
    kind: int = once(0, 1 << 24)
    """To build: the id of a tower in the content."""
    x: int = once(-WORLD_SPAN, WORLD_SPAN)
    """To build: the x of the place, in whole units."""
    y: int = once(-WORLD_SPAN, WORLD_SPAN)
    """To build: the y of the place."""
    tower: int = once(0, 1 << 48)
    """To upgrade, sell or aim: the id of the `Tower`."""
    choice: int = once(0, max(Priority).value)
    """An upgrade path, from 0, or a `Priority`."""


class Battle(Row, limit=1):
    """The one row that says how the defence stands: its `lives`, and whether it has been `won`.

    `shots`, `hits`, `kills` and `leaks` are totals for `tickwright sim`, and are not sent.
    """

    lives: int
    """The lives that the team has left."""
    wave: int = 0
    """How many waves have been started."""
    running: bool = False
    """Whether a wave is under way."""
    since: int = 0
    """The tick at which the last wave started or ended."""
    toughness: Fixed = column(ONE, audience=_HIDDEN)
    """What the present wave multiplies its creeps' health by."""
    won: bool = False
    shots: int = column(audience=_HIDDEN)
    """The shots that towers have fired."""
    hits: int = column(audience=_HIDDEN)
    """The times that a creep was damaged, including by splash."""
    kills: int = column(audience=_HIDDEN)
    leaks: int = column(audience=_HIDDEN)
    """The creeps that reached the end of their path."""


class Player(Row, owner="seat"):
    """The `gold` of the player in `seat`, and the `kills` of their towers."""

    seat: int
    gold: int
    kills: int = 0


class Plot(Row):
    """One copy of the map: its centre (`x`, `y`), and its `half_width` and `half_height`."""

    x: Fixed
    y: Fixed
    half_width: Fixed
    half_height: Fixed


class Leg(Row):
    """A straight piece of a path, which goes by (`dx`, `dy`) and ends at (`x`, `y`).

    It has a `length`, and an `angle` in turns. A path's legs are adjacent and in order.
    """

    x: Fixed
    y: Fixed
    dx: Fixed
    dy: Fixed
    length: Fixed
    angle: Fixed
    beyond: Fixed
    """The length of the rest of the path."""
    first: bool
    """Whether a path begins with it."""


class Creep(Unit, priority=1):
    """An enemy on a path, at (`x`, `y`) and `facing` along it.

    Its `hp`, `max_hp`, `speed` and `radius` are those of any `Unit`, but players are not sent them.
    """

    leg: int = column(audience=_HIDDEN)
    """The position in its table of the `Leg` that it is on."""
    entrance: int = column(audience=_HIDDEN)
    """The position of its path's first leg."""
    remaining: Fixed = column(audience=_HIDDEN)
    """How far it is from the end of its path."""
    health: int = FULL_HEALTH
    """Its health in 32nds, for its bar. That is far cheaper to send than `hp`."""

    # A thousand of these can be on one screen, so players are sent only what is drawn.
    x: Fixed = column(precision=ONE)
    y: Fixed = column(precision=ONE)
    facing: Fixed = column(precision=ONE // 64, angle=True)
    hp: Fixed = column(audience=Audience.OWNER, precision=ONE)
    max_hp: Fixed = column(audience=Audience.OWNER, precision=ONE)
    speed: Fixed = column(audience=Audience.OWNER, precision=ONE)
    radius: Fixed = column(audience=_HIDDEN)


class Tower(Row, audience=_VIEWERS, owner="seat", position=("x", "y"), priority=2):
    """A tower at (`x`, `y`), with a count of its `kills`.

    Its `damage`, `range`, `splash`, `shots`, `pierce` and `strength` follow from its type and its
    upgrades.
    """

    kind: int
    """The id of its entry in the content's `towers`."""
    seat: int
    """Its builder, or -1 if it came with the map or they have left. Then anyone may command it."""
    x: Fixed = column(precision=ONE)
    y: Fixed = column(precision=ONE)
    angle: Fixed = column(precision=ONE // 64, angle=True)
    """The direction in which it last fired, in turns."""
    priority: int = 0
    """The `Priority` by which it chooses a creep."""
    level_1: int = 0
    """The levels bought on its first upgrade path, from 0 to 4."""
    level_2: int = 0
    """The levels bought on its second upgrade path."""
    level_3: int = 0
    """The levels bought on its third upgrade path."""
    refund: int = 0
    """The gold that selling it gives."""
    kills: int = 0

    damage: Fixed = column(precision=ONE // 4)
    """The damage of each shot."""
    reload: int = 0
    """Ticks between shots."""
    range: Fixed = column(precision=ONE)
    """How far from its centre a creep's centre may be."""
    splash: Fixed = column(precision=ONE)
    """The radius in which a shot hits other creeps too, or 0."""
    shots: int = 0
    """How many shots it fires at once, in a ring."""
    pierce: int = 0
    """How many more creeps each shot hits after the first."""
    strength: Fixed = column(audience=_HIDDEN)
    """What it multiplies the slow of its shots by."""

    ready_at: int = column(audience=_HIDDEN)
    """The tick from which it can fire again."""
    target: int = column(audience=_HIDDEN)
    """The id of the creep that it last chose, or 0."""
    root: int = column(audience=_HIDDEN)
    """The input that built it, to which its damage is traced."""

    @property
    def levels(self) -> tuple[int, ...]:
        """The levels of its three upgrade paths."""
        return self.level_1, self.level_2, self.level_3


class Refused(Event, audience=Audience.EVERYONE):
    """An order from `seat` was not carried out, with the `Reason` as `reason`."""

    seat: int
    reason: int


class WaveCleared(Event, audience=Audience.EVERYONE):
    """The `wave` of this number is over, and each player has had its `bonus` in gold."""

    wave: int
    bonus: int
