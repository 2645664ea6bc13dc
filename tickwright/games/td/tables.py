"""td's state, its input and its events."""

from enum import IntEnum

from tickwright.combat import Unit
from tickwright.sim import ONE, Audience, Event, Fixed, Input, Row, column, once

NO_SEAT = -1
FULL_HEALTH = 32
WORLD_SPAN = 16_000
"""The toolkit needs all positions to be within this of each other."""

_HIDDEN, _VIEWERS = Audience.NOBODY, Audience.VIEWERS


class Order(IntEnum):
    NONE = 0
    BUILD = 1
    UPGRADE = 2
    SELL = 3
    AIM = 4
    START_WAVE = 5


class Priority(IntEnum):
    """Each odd one is the opposite of the one before it."""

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
    order: int = once(0, max(Order).value)
    kind: int = once(0, 1 << 24)
    """To build: the id of a tower in the content."""
    x: int = once(-WORLD_SPAN, WORLD_SPAN)
    y: int = once(-WORLD_SPAN, WORLD_SPAN)
    """To build: whole units."""
    tower: int = once(0, 1 << 48)
    choice: int = once(0, max(Priority).value)
    """An upgrade path, from 0, or a `Priority`."""


class Battle(Row, limit=1):
    lives: int
    wave: int = 0
    """How many have been started."""
    running: bool = False
    since: int = 0
    """The tick at which the last wave started or ended."""
    toughness: Fixed = column(ONE, audience=_HIDDEN)
    won: bool = False
    shots: int = column(audience=_HIDDEN)
    hits: int = column(audience=_HIDDEN)
    kills: int = column(audience=_HIDDEN)
    leaks: int = column(audience=_HIDDEN)


class Player(Row, owner="seat"):
    seat: int
    gold: int
    kills: int = 0


class Plot(Row):
    """One copy of the map, by its centre."""

    x: Fixed
    y: Fixed
    half_width: Fixed
    half_height: Fixed


class Leg(Row):
    """A straight piece of a path, which ends at (x, y). A path's legs are adjacent and in order."""

    x: Fixed
    y: Fixed
    dx: Fixed
    dy: Fixed
    length: Fixed
    angle: Fixed
    beyond: Fixed
    """The length of the rest of the path."""
    first: bool


class Creep(Unit, priority=1):
    leg: int = column(audience=_HIDDEN)
    """A position in the table of legs, as is `entrance`."""
    entrance: int = column(audience=_HIDDEN)
    remaining: Fixed = column(audience=_HIDDEN)
    """How far it is from the end of its path."""
    health: int = FULL_HEALTH
    """For its bar. It is far cheaper to send than `hp`, which changes with every hit."""

    # A thousand of these can be on one screen, so players are sent only what is drawn.
    x: Fixed = column(precision=ONE)
    y: Fixed = column(precision=ONE)
    facing: Fixed = column(precision=ONE // 64, angle=True)
    hp: Fixed = column(audience=Audience.OWNER, precision=ONE)
    max_hp: Fixed = column(audience=Audience.OWNER, precision=ONE)
    speed: Fixed = column(audience=Audience.OWNER, precision=ONE)
    radius: Fixed = column(audience=_HIDDEN)


class Tower(Row, audience=_VIEWERS, owner="seat", position=("x", "y"), priority=2):
    kind: int
    seat: int
    """`NO_SEAT` if it came with the map or its builder has left. Then anyone may command it."""
    x: Fixed = column(precision=ONE)
    y: Fixed = column(precision=ONE)
    angle: Fixed = column(precision=ONE // 64, angle=True)
    priority: int = 0
    level_1: int = 0
    level_2: int = 0
    level_3: int = 0
    refund: int = 0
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
    target: int = column(audience=_HIDDEN)
    root: int = column(audience=_HIDDEN)
    """The input that built it, to which its damage is traced."""

    @property
    def levels(self) -> tuple[int, ...]:
        return self.level_1, self.level_2, self.level_3


class Refused(Event, audience=Audience.EVERYONE):
    seat: int
    reason: int


class WaveCleared(Event, audience=Audience.EVERYONE):
    wave: int
    bonus: int
