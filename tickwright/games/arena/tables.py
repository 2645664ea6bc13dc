"""The arena's state, input and events."""

from tickwright.combat import Unit
from tickwright.sim import Audience, Event, Fixed, Input, Row, column, held, once

AIM_STEPS = 1024


class Controls(Input):
    move_x: int = held(-1, 1)
    move_y: int = held(-1, 1)
    aim: int = held(0, AIM_STEPS - 1)
    fire: int = held(0, 1)
    dash: int = once()
    rail: int = once()


class Hero(Unit, limit=64, audience=Audience.EVERYONE, rewind=True):
    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    facing: Fixed = column(audience=Audience.NOBODY)
    aim: int = column(predicted=True, angle=AIM_STEPS)
    dash_left: int = column(predicted=True)
    dash_wait: int = column(audience=Audience.OWNER, predicted=True)
    respawn_at: int = 0
    kills: int = 0
    deaths: int = 0


class Pickup(Row, limit=64, position=("x", "y")):
    kind: int
    x: Fixed
    y: Fixed
    ready_at: int = 0


class Totals(Row, limit=1, audience=Audience.NOBODY):
    shots: int = 0
    hits: int = 0
    dashes: int = 0
    pickups: int = 0


class Respawn(Event, timed=True):
    hero: int


class Wound(Event, audience=Audience.EVERYONE):
    attacker: int
    victim: int
    damage: int


class Kill(Event, audience=Audience.EVERYONE):
    attacker: int
    victim: int


class RailShot(Event, audience=Audience.EVERYONE):
    seat: int
    from_x: Fixed
    from_y: Fixed
    to_x: Fixed
    to_y: Fixed
