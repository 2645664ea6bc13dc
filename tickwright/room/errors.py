"""The error that rooms and parties raise when they refuse a change."""

from enum import Enum, auto


class RefusalCode(Enum):
    """Why a change was refused. Each member has the name of an error code on the wire."""

    INVALID_ARGUMENT = auto()
    ROOM_FULL = auto()
    NOT_IN_ROOM = auto()
    NOT_ALLOWED = auto()
    WRONG_PHASE = auto()
    NOT_READY = auto()
    TEAM_FULL = auto()
    RULES_MISMATCH = auto()
    PARTY_FULL = auto()


class RoomError(Exception):
    """A room or a party has refused a change, and is as it was."""

    def __init__(self, refusal: RefusalCode, message: str) -> None:
        super().__init__(message)
        self.refusal = refusal


def require(holds: object, refusal: RefusalCode, message: str) -> None:
    """Raise RoomError unless a condition holds."""
    if not holds:
        raise RoomError(refusal, message)
