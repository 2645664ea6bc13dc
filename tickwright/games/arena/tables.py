"""The arena's state, input and events."""

from tickwright.combat import Unit
from tickwright.sim import Audience, Event, Fixed, Input, Row, column, held, once

AIM_STEPS = 1024


class Controls(Input):
    """One player's controls."""

    move_x: int = held(-1, 1)
    """-1 for left, and 1 for right."""
    move_y: int = held(-1, 1)
    """-1 for up, and 1 for down."""
    aim: int = held(0, AIM_STEPS - 1)
    """The direction to shoot in, in 1,024ths of a turn from +x towards +y."""
    fire: int = held(0, 1)
    """1 while the trigger is held."""
    dash: int = once()
    """1 to start a short, invulnerable burst of speed."""
    rail: int = once()
    """1 to fire the instant shot."""


class Hero(Unit, limit=64, audience=Audience.EVERYONE, rewind=True):
    """A player's fighter. It is at (`x`, `y`), and its score is its `kills` and `deaths`."""

    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    facing: Fixed = column(audience=Audience.NOBODY)
    """The way that it walks. It is not sent, since clients draw `aim`."""
    aim: int = column(predicted=True, angle=AIM_STEPS)
    """The direction that it aims in, as in `Controls`."""
    dash_left: int = column(predicted=True)
    """Ticks left of its dash."""
    dash_wait: int = column(audience=Audience.OWNER, predicted=True)
    """Ticks until it can dash again."""
    respawn_at: int = 0
    """The tick on which it comes back from its last death."""
    kills: int = 0
    deaths: int = 0


class Pickup(Row, limit=64, position=("x", "y")):
    """A medkit or a power-up, at (`x`, `y`)."""

    kind: int
    """The id of its entry in the content's `pickups`."""
    x: Fixed
    y: Fixed
    ready_at: int = 0
    """The tick from which it can be taken."""


class Totals(Row, limit=1, audience=Audience.NOBODY):
    """The counts that `tickwright sim` prints."""

    shots: int = 0
    hits: int = 0
    dashes: int = 0
    pickups: int = 0


class Respawn(Event, timed=True):
    """The timer that revives a hero."""

    hero: int


class Wound(Event, audience=Audience.EVERYONE):
    """The seat `attacker` has hurt the seat `victim`, by `damage` whole points."""

    attacker: int
    victim: int
    damage: int


class Kill(Event, audience=Audience.EVERYONE):
    """The seat `attacker` has killed the seat `victim`."""

    attacker: int
    victim: int


class RailShot(Event, audience=Audience.EVERYONE):
    """The hero in `seat` has fired the rail, from (`from_x`, `from_y`) to (`to_x`, `to_y`)."""

    seat: int
    from_x: Fixed
    from_y: Fixed
    to_x: Fixed
    to_y: Fixed
