"""The game's input, state and events."""

from tickwright.sim import Audience, Event, Fixed, Input, Row, column, held

TICK_HZ = 60
RED = 0
BLUE = 1
NOBODY = -1


class Stick(Input):
    """One player's controls."""

    move_x: int = held(-1, 1)
    move_y: int = held(-1, 1)
    kick: int = held(0, 1)


class Body(Row, shared=True, position=("x", "y")):
    """Something round that slides about. Every player predicts every body, since they collide."""

    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    speed_x: Fixed = column(predicted=True)
    speed_y: Fixed = column(predicted=True)


class Ball(Body):
    """The one ball, which nobody owns."""


class Disc(Body, owner="seat"):
    """A player."""

    seat: int = 0
    team: int = RED
    is_back: bool = False
    """Whether it lines up behind its teammate."""
    goals: int = 0

    # Nobody is sent another player's input, so the disc remembers it for their predictions.
    move_x: int = column(predicted=True)
    move_y: int = column(predicted=True)
    is_kicking: bool = column(predicted=True)

    kicked_at: int = column(predicted=True)
    """The tick at which it last kicked the ball."""
    touched_at: int = column(predicted=True)
    """The tick at which it last kicked or pushed the ball."""


class Team(Row):
    """One team's score. They are `world[Team][RED]` and `world[Team][BLUE]`."""

    goals: int = 0
    has_forfeited: bool = False


class Match(Row):
    """The one row in which the referee keeps time."""

    ticks_left: int = 0
    is_overtime: bool = False
    kick_off_team: int = RED
    line_up_at: int = 0
    """The tick at which everything is put in place for the latest kick-off, or the coming one."""
    whistle_at: int = 0
    """The tick at which that kick-off is taken. Nothing moves between the two."""


class Goal(Event, audience=Audience.EVERYONE):
    """Tells every player that a team has scored."""

    team: int
    scorer: int
    """A seat, or `NOBODY` for an own goal."""


class FinalWhistle(Event, timed=True):
    """The timer that ends the match, after the last break."""
