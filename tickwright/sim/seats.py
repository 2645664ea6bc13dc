"""Seats, and the frames that bring their inputs and their comings and goings to a world."""

from enum import IntEnum
from typing import NamedTuple

from tickwright.sim.rows import Event, Row

MAX_SEATS = 64


class Presence(IntEnum):
    EMPTY = 0
    JOINED = 1
    DROPPED = 2
    RETURNED = 3
    LEFT = 4


class Seat(Row, limit=MAX_SEATS):
    """`world.seats[n]` is seat n. In a game without teams, each seat is a team of its own."""

    index: int
    team: int
    pick: int
    presence: int
    """The last `Presence` change of this seat."""


class SeatChanged(Event):
    """Raised when a player joins, drops, returns or leaves; also for each one at the start."""

    seat: int
    presence: int


class SeatChange(NamedTuple):
    """`team` and `pick` count only for a join."""

    seat: int
    presence: Presence = Presence.JOINED
    team: int = 0
    pick: int = 0


FrameRow = tuple[int, ...]
"""An external event or a command: the place of its type, and then each cell but the id."""


class Frame(NamedTuple):
    """Everything from outside that one tick depends on."""

    inputs: tuple[tuple[int, ...], ...] = ()
    """(seat, lag, *fields) for each seat whose input changed; the other seats repeat theirs."""
    changes: tuple[SeatChange, ...] = ()
    events: tuple[FrameRow, ...] = ()
    """Their types are places in `Game.external_events`."""
    commands: tuple[FrameRow, ...] = ()
    """Their types are places in `Game.commands`, and each one's first cell is its seat."""
