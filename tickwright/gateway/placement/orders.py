"""What the `Placer` asks its runner to do.

The first four are **requests**. A match has at most one under way, and the runner answers it
exactly once: as its docstring says, or with `Placer.on_failed`.
"""

from dataclasses import dataclass

from google.protobuf.message import Message

from tickwright.gateway.placement.state import Purpose
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control


@dataclass(frozen=True)
class SaveRoom:
    """Wait until the match's room is in the database. Answer: `on_saved`."""

    match_id: str


@dataclass(frozen=True)
class ClaimEpoch:
    """Take the match's next epoch. Answer: `on_claimed`, or `on_ended` if it has a result."""

    record: control.SavedMatch
    worker_id: str
    """The new owner. It is empty when the lobby claims the epoch to give the match up."""
    owner_id: str = ""
    """For a move, the worker that must first agree to publish no tick that the journal lacks."""
    stand_still: bool = False
    """Whether the owner must also stop at a checkpoint, as it must for an upgrade."""


@dataclass(frozen=True)
class StartOnWorker:
    """Ask a worker to run the match. Answer: `on_started`."""

    worker_id: str
    message: control.StartMatch
    purpose: Purpose


@dataclass(frozen=True)
class StoreResult:
    """Store the result of a match that the lobby has given up. Answer: `on_ended`."""

    result: wire.MatchResult


@dataclass(frozen=True)
class Notify:
    """Send a worker a message. If it is lost, the worker's next report shows that."""

    worker_id: str
    message: Message


@dataclass(frozen=True)
class AbandonCalls:
    """Fail the calls that wait for a lost worker, rather than let them time out."""

    worker_id: str


@dataclass(frozen=True)
class Conclude:
    """Seal the match's replay, tell its room the result, and retire its record."""

    result: wire.MatchResult


@dataclass(frozen=True)
class Erase:
    """Delete the record and the journal of a match that never began."""

    match_id: str


@dataclass(frozen=True)
class SaveRecord:
    """Store the match's record again, because its rules have changed."""

    record: control.SavedMatch
    epoch: int
    """The owner's epoch. The record is not stored if a later one has been claimed."""


@dataclass(frozen=True)
class UpgradeFailed:
    """Tell the operator why a match keeps its old rules."""

    match_id: str
    why: str


@dataclass(frozen=True)
class MatchRunning:
    """Tell the room that its match has a worker: its first, or a new one."""

    match_id: str


@dataclass(frozen=True)
class MatchNotice:
    """Tell the room why its match waits or runs slowly, or with no text that it no longer does."""

    match_id: str
    text: str


@dataclass(frozen=True)
class MatchFailed:
    """Tell the room that its match could not start."""

    match_id: str
    why: str


Request = SaveRoom | ClaimEpoch | StartOnWorker | StoreResult
RoomNews = MatchRunning | MatchNotice | MatchFailed
Order = Request | Notify | AbandonCalls | Conclude | Erase | SaveRecord | UpgradeFailed | RoomNews
