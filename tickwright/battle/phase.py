"""The phases that a match passes through on a worker."""

from enum import Enum, auto


class Phase(Enum):
    """Where a match is in its life on this worker. Only RUNNING has ticks."""

    GATHERING = auto()
    """The match waits for its players, at its start or after a move, until all come or time is up.

    It also waits here while its backlog of backend events is full.
    """
    RUNNING = auto()
    PAUSED = auto()
    """The match has been paused, until it is told to play on or `MAX_PAUSE_S` has passed."""
    SUSPENDED = auto()
    """The worker is stopping, and leaves the match in its journal for the next owner."""
    ASLEEP = auto()
    """Nobody is connected, and the match is being put away. Only a new owner can resume it."""
    ENDING = auto()
    """The match has a result, which is not yet durable. Any earlier phase can lead here."""
    ENDED = auto()
    """The match's subscribers have been sent the result."""
    CLOSED = auto()
    """A later epoch has the match, or the worker has let it go. Nothing follows this."""
