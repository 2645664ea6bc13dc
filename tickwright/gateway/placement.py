"""One live match, as the lobby keeps track of it."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Protocol

from tickwright.gateway.fleet import WorkerEntry
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import Admission, Signer


class Watcher(Protocol):
    def match_running(self) -> None:
        """It has an owner: its first, or a new one."""

    def match_ended(self, result: wire.MatchResult) -> None: ...

    def match_failed(self, why: str) -> None:
        """It never began."""


@dataclass(eq=False)
class Placement:
    start: control.StartMatch
    """With the present roster, and the highest epoch claimed."""
    watcher: Watcher | None = None
    worker: WorkerEntry | None = None
    epoch: int = 0
    """That worker's."""
    report: control.MatchReport = field(default_factory=control.MatchReport)
    seeking: bool = False
    """A task is finding it a worker."""
    claiming: bool = False
    """And has an attempt under way, so that reports may be out of date."""
    missed_reports: int = 0
    strikes: int = 0
    """Workers that have died or hung inside its rules."""
    ran_away: bool = False
    """Its rules are known to have killed a worker, and would do so again."""
    suspect_until: float = 0
    """A worker has stalled inside its rules. No other gets it until then, in case it ran away."""
    quick_losses: int = 0
    """Workers lost in a row, each soon after taking it."""
    owned_at: float = 0
    stay_until: float = 0
    starters: list[wire.Member] = field(init=False)

    def __post_init__(self) -> None:
        self.starters = deepcopy(list(self.start.members))

    @property
    def id(self) -> str:
        return self.start.match_id

    def roster(self) -> control.Roster:
        start = self.start
        return control.Roster(
            match_id=self.id, revision=start.roster_revision, members=start.members
        )

    def owner(self) -> WorkerEntry:
        if self.worker is None:
            raise TickwrightError(wire.MATCH_MOVED, "the match is moving to another worker")
        return self.worker

    def ticket(self, signer: Signer, seat: int, user_id: str) -> wire.Ticket:
        return wire.Ticket(
            urls=self.owner().hello.urls,
            ticket=signer.ticket(Admission(self.id, self.epoch, seat, user_id)),
            match_id=self.id,
            epoch=self.epoch,
            mode=self.start.settings.mode,
            game=self.start.settings.game,
        )
