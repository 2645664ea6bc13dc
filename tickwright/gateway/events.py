"""What one part of the lobby tells the others. `Lobby._route` says who hears each event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tickwright.gateway.placement.orders import RoomNews
from tickwright.gateway.room_spec import RoomSpec
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.matchmaking import Ticket
from tickwright.room.room import Member


@dataclass(frozen=True)
class PresenceChanged:
    """A user has logged in, or has lost their connection."""

    user_id: str
    online: bool
    name: str = ""
    """The name with which the user has logged in."""


@dataclass(frozen=True)
class RoomChanged:
    """A room has changed or closed, or a reserved one has been restored."""

    room_id: str
    moved: Sequence[str] = ()
    """The ids of the users who entered or left in that change."""


@dataclass(frozen=True)
class MatchCalledOff:
    """A matchmade room has closed, because the seat hook refused too many of its players."""

    spec: RoomSpec
    tickets: Sequence[Ticket]
    """The queue tickets that the room was made from."""
    members: Sequence[Member]
    """The players who were not refused."""


@dataclass(frozen=True)
class MatchEnded:
    """A match has its result, and its replay is sealed unless the archive is down."""

    result: wire.MatchResult


@dataclass(frozen=True)
class ResultStored:
    """This lobby's commit was the one that stored a result, so it is this lobby's to announce.

    Only one commit stores it, even when a lobby that was frozen wakes beside its successor.
    """

    match: control.SavedMatch
    result: wire.MatchResult


@dataclass(frozen=True)
class TermEnded:
    """The lobby cannot go on: the database has begun a later term, or one of its loops failed."""


Event = (
    PresenceChanged
    | RoomChanged
    | MatchCalledOff
    | RoomNews
    | MatchEnded
    | ResultStored
    | TermEnded
)
Emit = Callable[[Event], None]
"""Delivers an event. Every part of the lobby that hears it has acted when the call returns."""
