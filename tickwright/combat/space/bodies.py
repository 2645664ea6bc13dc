"""The tables of things that move."""

from enum import IntEnum
from typing import TypeAlias

from tickwright.sim import Audience, Fixed, Row, column

Point: TypeAlias = tuple[Fixed, Fixed]

REACHABLE = 8
"""A bit of `Motion.walls`: the push must end where its body could have walked to."""


class Group(IntEnum):
    """What a motion comes from. An earlier group dominates a later one."""

    CONTROL = 0
    """A push from outside, such as a knockback."""
    ABILITY = 1
    """The body's own move, such as a dash. It is the default for a push."""
    PATH = 2
    """A push that takes the place of the body's own chase or path."""
    LOCOMOTION = 3
    """A push that takes the place of the body's own walk."""
    PASSIVE = 4
    """A drift, such as a current. It suppresses nothing, and nothing suppresses it."""


class Walls(IntEnum):
    """How a move treats obstacles. All but `SLIDE` pass through, and differ if they end in one."""

    SLIDE = 0
    """The body slides along an obstacle, and never enters it."""
    STAY = 1
    """The body stays inside the obstacle."""
    NEAREST_FREE = 2
    """The body goes to the nearest free point."""
    LAST_VALID = 3
    """The body goes back along the line from its start, to the last free point."""
    REFUSE = 4
    """The body goes back to its start."""


class Body(Row, extensible=True, position=("x", "y")):
    """A row for a circle that walks, follows paths and is pushed about.

    Subclass it for your own.
    """

    x: Fixed = 0
    """The x of its centre."""
    y: Fixed = 0
    """The y of its centre."""
    height: Fixed = 0
    """For the game's own use, in jumps and vision. Collision is flat."""
    radius: Fixed = 0
    """The size of its circle."""
    facing: Fixed = column(angle=True)
    """The way that it faces, in turns. It follows the direction in which the body walks."""
    speed: Fixed = 0
    """How fast it walks, in units a second."""
    walk_x: Fixed = column(audience=Audience.NOBODY)
    """Set this and `walk_y` to walk, as from a stick. Each is a fraction of `speed`."""
    walk_y: Fixed = column(audience=Audience.NOBODY)
    """The y of that walk. Both stay as they are until the rules change them."""
    rooted: bool = False
    """While it is set, the body does not walk, chase or follow its path. It can still be pushed."""
    blocked_by: int = 1
    """A mask of the obstacle layers that stop it."""

    chasing: bool = column(audience=Audience.NOBODY)
    """While set, the body heads straight for (chase_x, chase_y), and its path waits."""
    chase_x: Fixed = column(audience=Audience.NOBODY)
    """The x of the point that it chases."""
    chase_y: Fixed = column(audience=Audience.NOBODY)
    """The y of that point."""
    chase_range: Fixed = column(audience=Audience.NOBODY)
    """How far short of that point it stops."""
    arrived: bool = column(audience=Audience.NOBODY)
    """Whether its last step left it within `chase_range`, or at the end of its path."""
    waypoint: int = column(audience=Audience.NOBODY)
    """The id of the `Waypoint` it is heading for, or 0 if it has no path."""


class Motion(Row, audience=Audience.NOBODY):
    """A velocity that acts on a body for some ticks. `Movement.push` makes one."""

    body: int = column(key=True)
    vx: Fixed
    vy: Fixed
    ticks: int
    group: int
    priority: int
    additive: bool
    overrides: bool
    walls: int
    start_x: Fixed
    start_y: Fixed


class Waypoint(Row, audience=Audience.NOBODY, limit=1 << 18):
    """A point of a path, whose rows are adjacent and in order. Spent ones are removed in bulk."""

    body: int
    x: Fixed
    y: Fixed


class Journey(Row, name="path_journey", audience=Audience.NOBODY, limit=1 << 20):
    """What a body's path is for. It outlasts the path's waypoints when those are replaced."""

    body: int = column(key=True)
    first_waypoint: int = 0
    """The id of the first waypoint of the path as it was given."""
    has_goal: bool = False
    """True for `go_to`, where only the goal matters, and false for `follow`."""
    goal_x: Fixed = 0
    goal_y: Fixed = 0
    smooth: bool = True
    retries: int = 0
    retry_at: int = 0
    layout: int = 0
    """A checksum of the obstacles among which `retries` were counted."""
