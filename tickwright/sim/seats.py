"""Seats, and the frames that bring their inputs and their comings and goings to a world."""

from enum import IntEnum
from typing import NamedTuple

from tickwright.sim.rows import Event, Row

MAX_SEATS = 256
MAX_ROOM_SEATS = 64
"""Of a game that is not a drop-in world, and so gathers all its players before it starts."""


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

    # A frame unpacks as `inputs, changes`, so its rows are not among its fields.

    @property
    def events(self) -> tuple[FrameRow, ...]:
        """Its external events. Their types are places in `Game.external_events`."""
        return ()

    @property
    def commands(self) -> tuple[FrameRow, ...]:
        """Their types are places in `Game.commands`, and each one's first cell is its seat."""
        return ()

    def with_rows(
        self, events: tuple[FrameRow, ...] = (), commands: tuple[FrameRow, ...] = ()
    ) -> "Frame":
        """The same inputs and changes, with these external events and commands."""
        if not (events or commands):
            return Frame(self.inputs, self.changes)
        frame = _FrameWithRows(self.inputs, self.changes)
        frame.rows = events, commands
        return frame


class _FrameWithRows(Frame):
    """A frame that has external events or commands."""

    rows: tuple[tuple[FrameRow, ...], tuple[FrameRow, ...]]

    @property
    def events(self) -> tuple[FrameRow, ...]:
        return self.rows[0]

    @property
    def commands(self) -> tuple[FrameRow, ...]:
        return self.rows[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _FrameWithRows) and (*self, self.rows) == (*other, other.rows)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((*self, self.rows))

    def __repr__(self) -> str:
        return f"{Frame(*self)!r}.with_rows{self.rows!r}"
