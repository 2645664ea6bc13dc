"""The kinds of work that a database is given. Each has its own threads, and its own queue."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

import sqlalchemy as sa

from tickwright.store.engines import TIMEOUT_S

T = TypeVar("T")
Work = Callable[[sa.Connection], T]


class Workload(StrEnum):
    """A kind of work for the database.

    However slow or crowded one of these is, it cannot use up the connections of another.
    """

    LOBBY = "lobby"
    """Epochs, results and saved rooms, which are tried again until they are stored."""
    LOGINS = "logins"
    PROFILES = "profiles"
    """Players' ratings and histories."""
    PLAYER_DATA = "player_data"
    """Documents, wallets and leaderboards."""
    BACKGROUND = "background"
    """The operator's lists and retention."""
    OUTBOX = "outbox"
    """Finding results and backend events to deliver, and noting how that went."""
    SEGMENTS = "segments"
    """Journals on their way into the archive."""
    DOWNLOADS = "downloads"
    HEALTH = "health"


POSTGRES_THREADS = {
    Workload.LOBBY: 4,
    Workload.LOGINS: 4,
    Workload.PROFILES: 2,
    Workload.PLAYER_DATA: 4,
    Workload.BACKGROUND: 2,
    Workload.OUTBOX: 2,
    Workload.SEGMENTS: 2,
    Workload.DOWNLOADS: 2,
    Workload.HEALTH: 1,
}
"""The threads of each workload on PostgreSQL. Each thread uses one connection at a time."""
SQLITE_THREADS = dict.fromkeys(Workload, 1) | {Workload.BACKGROUND: 2, Workload.HEALTH: 2}


@dataclass(frozen=True)
class Transaction(Generic[T]):
    """Some work, and how it is to be run. Calling it does the work."""

    work: Work[T]
    workload: Workload
    writes: bool
    limit_s: float = TIMEOUT_S
    """The time limit for each of the transaction's statements."""

    def __call__(self, db: sa.Connection) -> T:
        """Do the work on a connection."""
        return self.work(db)


def name_of(work: Work[T]) -> str:
    """The method that asked for some work, such as `Results.commit`."""
    function = getattr(work, "func", work)
    return str(getattr(function, "__qualname__", function)).partition(".<locals>")[0]


class FairLock:
    """A lock that threads get in the order that they asked.

    SQLite has one writer. With a plain lock, a thread with a long queue could keep taking it.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._threads: deque[int] = deque()

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._threads.append(thread)
            self._changed.wait_for(lambda: self._threads[0] == thread)

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._threads.popleft()
            self._changed.notify_all()
