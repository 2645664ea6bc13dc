"""Seats, and the frames that bring their inputs and their comings and goings to a world."""

from enum import IntEnum
from typing import NamedTuple

from tickwright.sim.rows import Event, Row

MAX_SEATS = 256
MAX_ROOM_SEATS = 64
"""Of a game that is not a drop-in world, and so gathers all its players before it starts."""


class Presence(IntEnum):
    """A change in who has a seat, or in whether they are connected."""

    EMPTY = 0
    """Nobody has had the seat yet."""
    JOINED = 1
    """A player or a bot has taken the seat."""
    DROPPED = 2
    """Its player has lost their connection, and keeps the seat."""
    RETURNED = 3
    """Its player has connected again."""
    LEFT = 4
    """Its player has given the seat up, or lost it."""


class Seat(Row, limit=MAX_SEATS):
    """One place for a player or a bot in a match. `world.seats[n]` is seat n."""

    index: int
    """The seat's number, from 0."""
    team: int
    """The seat's team, from 0. In a game without teams it is the seat's own number."""
    pick: int
    """The place in `Game.picks` of what its player chose."""
    presence: int
    """The last `Presence` change of this seat."""


class SeatChanged(Event):
    """The event that is raised when a player joins, drops, returns or leaves.

    It is also raised for each player at the start. Every game has it, so do not list it in
    `events`.
    """

    seat: int
    """The number of the seat."""
    presence: int
    """The `Presence` that says what happened."""


class SeatChange(NamedTuple):
    """An entry of a roster or a frame, which gives a `seat` a new `presence`."""

    seat: int
    presence: Presence = Presence.JOINED
    team: int = 0
    """The seat's team, from 0. It counts only for a join."""
    pick: int = 0
    """The place in `Game.picks` of what the player chose. It counts only for a join."""


FrameRow = tuple[int, ...]
"""An external event or a command: the place of its type, and then each cell but the id."""


class Frame(NamedTuple):
    """Everything from outside the world that one tick depends on. A journal records these."""

    inputs: tuple[tuple[int, ...], ...] = ()
    """(seat, lag, *fields) for each seat whose input changed; the other seats repeat theirs."""
    changes: tuple[SeatChange, ...] = ()
    """The seats that join, drop, return or leave on this tick."""

    # A frame unpacks as `inputs, changes`, so its rows are not among its fields.

    @property
    def events(self) -> tuple[FrameRow, ...]:
        """The external events, each as its place in `Game.external_events` and then its cells."""
        return ()

    @property
    def commands(self) -> tuple[FrameRow, ...]:
        """The commands, each as its place in `Game.commands`, its seat and then its other cells."""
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
