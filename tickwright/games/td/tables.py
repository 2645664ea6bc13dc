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
    BUILD = 1
    UPGRADE = 2
    SELL = 3
    AIM = 4
    START_WAVE = 5


class Priority(IntEnum):
    """Which creep in range a tower shoots. Each odd one is the opposite of the one before it."""

    FIRST = 0
    LAST = 1
    NEAREST = 2
    FARTHEST = 3
    MOST_HEALTH = 4
    LEAST_HEALTH = 5


class Reason(IntEnum):
    """Why an order was refused. web/rules.js has the words for each."""

    NO_GOLD = 1
    OFF_MAP = 2
    ON_PATH = 3
    BLOCKED = 4
    TOO_CLOSE = 5
    NOT_IN_ROSTER = 6
    NO_TOWER = 7
    NOT_YOURS = 8
    NO_SUCH_PATH = 9
    PATH_CLOSED = 10
    PATH_COMPLETE = 11
    WAVE_RUNNING = 12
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
    hits: int = column(audience=_HIDDEN)
    kills: int = column(audience=_HIDDEN)
    leaks: int = column(audience=_HIDDEN)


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
    """A tower at (`x`, `y`), which last fired at an `angle` in turns, and has had so many `kills`.

    `level_1`, `level_2` and `level_3` are the levels of its upgrade paths. Its `damage`, `range`,
    `splash`, `shots`, `pierce` and `strength` follow from those and from its type.
    """

    kind: int
    """The id of its entry in the content's `towers`."""
    seat: int
    """Its builder, or -1 if it came with the map or they have left. Then anyone may command it."""
    x: Fixed = column(precision=ONE)
    y: Fixed = column(precision=ONE)
    angle: Fixed = column(precision=ONE // 64, angle=True)
    priority: int = 0
    """The `Priority` by which it chooses a creep."""
    level_1: int = 0
    level_2: int = 0
    level_3: int = 0
    refund: int = 0
    """The gold that selling it gives."""
    kills: int = 0

    damage: Fixed = column(precision=ONE // 4)
    reload: int = 0
    """Ticks between shots."""
    range: Fixed = column(precision=ONE)
    splash: Fixed = column(precision=ONE)
    shots: int = 0
    pierce: int = 0
    strength: Fixed = column(audience=_HIDDEN)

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
