"""The arena's state, input and events."""

from tickwright.sim import ONE, Audience, Box, Event, Fixed, Input, Row, column, held, once

FULL_HP = 100
AIM_STEPS = 1024
MEDKIT, OVERDRIVE = range(2)


class Controls(Input):
    move_x: int = held(-1, 1)
    move_y: int = held(-1, 1)
    aim: int = held(0, AIM_STEPS - 1)
    fire: int = held(0, 1)
    dash: int = once()
    rail: int = once()


class Wall(Box, limit=64):
    pass


class Hero(Row, limit=8, owner="seat", position=("x", "y"), rewind=True):
    seat: int
    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    aim: int = column(predicted=True)
    dash_left: int = column(predicted=True)
    dash_wait: int = column(audience=Audience.OWNER, predicted=True)
    gun_wait: int = column(audience=Audience.NOBODY)
    rail_wait: int = column(audience=Audience.OWNER)
    hp: int = 0
    respawn_wait: int = 0
    shield_left: int = 0
    overdrive_left: int = 0
    kills: int = 0
    deaths: int = 0


class Bullet(Row, limit=512, owner="seat", position=("x", "y")):
    seat: int
    x: Fixed = column(precision=ONE // 4)
    y: Fixed = column(precision=ONE // 4)
    vx: Fixed = column(audience=Audience.NOBODY)
    vy: Fixed = column(audience=Audience.NOBODY)
    life: int = column(audience=Audience.NOBODY)
    struck: int = column(audience=Audience.NOBODY)
    """The hero it hit on this tick, if any."""


class Pickup(Row, limit=16, position=("x", "y")):
    kind: int
    x: Fixed
    y: Fixed
    ready_at: int = 0


class Totals(Row, limit=1, audience=Audience.NOBODY):
    shots: int = 0
    hits: int = 0
    dashes: int = 0
    pickups: int = 0


class Hit(Event, audience=Audience.EVERYONE):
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
