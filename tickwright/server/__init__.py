"""The command line, settings and supervisor, and `Server` for embedding. See docs/embedding.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tickwright.server.embedding import (
        GLOBAL,
        Accounts,
        JoinAttempt,
        Leaderboard,
        Leaderboards,
        LiveMatch,
        LoginAttempt,
        MatchHandle,
        Occupant,
        OpenedRoom,
        PickAttempt,
        Queue,
        Refusal,
        ReservedSeat,
        RoomHandle,
        SeatAttempt,
        Server,
        StartingData,
        Storage,
        Ticket,
        Wallet,
        Write,
        WriteAttempt,
        match_by_rating,
    )

__all__ = [
    "GLOBAL",
    "Accounts",
    "JoinAttempt",
    "Leaderboard",
    "Leaderboards",
    "LiveMatch",
    "LoginAttempt",
    "MatchHandle",
    "Occupant",
    "OpenedRoom",
    "PickAttempt",
    "Queue",
    "Refusal",
    "ReservedSeat",
    "RoomHandle",
    "SeatAttempt",
    "Server",
    "StartingData",
    "Storage",
    "Ticket",
    "Wallet",
    "Write",
    "WriteAttempt",
    "match_by_rating",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, since most commands need neither HTTP nor a database.
    if name in __all__:
        return getattr(import_module("tickwright.server.embedding"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
