"""Refusals."""

from enum import Enum, auto


class Refusal(Enum):
    """Named as the wire's error codes are."""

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
    def __init__(self, refusal: Refusal, message: str) -> None:
        super().__init__(message)
        self.refusal = refusal


def require(holds: object, refusal: Refusal, message: str) -> None:
    if not holds:
        raise RoomError(refusal, message)
