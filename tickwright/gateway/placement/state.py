"""What the lobby knows of one live match, and the states that the match passes through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from tickwright.gateway.placement.costs import MatchKind
from tickwright.gateway.placement.workers import StartQueue, WorkerEntry
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control

SETTLED_AFTER_S = 30
"""How long after changing worker a match counts as settled there."""
_ASK_AGAIN_S = 1.0


class State(Enum):
    """Where a live match is on its way to a worker.

    A match that is moving keeps its old worker through QUEUED, CLAIMING and STARTING.
    """

    SAVING = auto()
    """The match is new. Its room is being saved, so that a later lobby would find the room."""
    UNCONFIRMED = auto()
    """An earlier lobby left the match. Its worker, if it has one, has yet to report."""
    WAITING = auto()
    """The match has no worker, and looks for one when its timer is due."""
    IN_LINE = auto()
    """The match is on the `Waitlist`, until a worker has the capacity for it."""
    QUEUED = auto()
    """A worker has been chosen, but is busy starting other matches."""
    CLAIMING = auto()
    """The database is being asked for an epoch, which shuts out all earlier ones."""
    STARTING = auto()
    """The chosen worker is being asked to run the match under its new epoch."""
    RUNNING = auto()
    PREPARING_MOVE = auto()
    """The match's worker is writing a checkpoint, so that the next has little to replay."""
    GIVING_UP = auto()
    """The lobby is claiming an epoch for itself, and then storing a result under it."""
    ENDED = auto()
    """The match's result is stored."""
    ASLEEP = auto()
    """The match has been put away. When it wakes, it gets a new `Placement`."""
    CANCELLED = auto()
    """The match never began, and leaves no record."""


_NEXT_STATES = {
    State.SAVING: {State.WAITING},
    State.UNCONFIRMED: {State.RUNNING, State.WAITING, State.STARTING},
    State.WAITING: {
        State.WAITING,
        State.SAVING,
        State.IN_LINE,
        State.STARTING,
        State.RUNNING,
        State.GIVING_UP,
    },
    State.IN_LINE: {State.QUEUED, State.STARTING, State.RUNNING, State.WAITING, State.GIVING_UP},
    State.QUEUED: {State.CLAIMING, State.RUNNING, State.WAITING, State.QUEUED},
    State.CLAIMING: {State.STARTING, State.RUNNING, State.WAITING, State.QUEUED},
    State.STARTING: {State.RUNNING, State.WAITING, State.QUEUED},
    State.RUNNING: {State.PREPARING_MOVE, State.WAITING},
    State.PREPARING_MOVE: {State.QUEUED, State.RUNNING, State.WAITING},
    State.GIVING_UP: {State.WAITING},
}
"""The states that each state can lead to, besides the final ENDED, ASLEEP and CANCELLED."""


class Purpose(Enum):
    """Why a match is being started on a worker."""

    LAUNCH = auto()
    RECOVERY = auto()
    WAKE = auto()
    REJOIN = auto()
    """The lobby goes back to waiting for a start that a worker reports is still under way."""
    DRAIN = auto()
    REBALANCE = auto()
    UPGRADE = auto()
    """The match moves only to take new rules, and may stay on the same worker."""
    MOVE_BACK = auto()
    """The move failed after shutting out the old worker, which now needs a new epoch."""


_MOVES = (Purpose.DRAIN, Purpose.REBALANCE, Purpose.UPGRADE, Purpose.MOVE_BACK)


@dataclass
class Attempt:
    """One try at starting a match on one worker, from its choice to the end of STARTING."""

    purpose: Purpose
    worker: WorkerEntry
    is_degraded: bool = False
    """Whether the match does not fit the worker, and will get only its spare time."""
    sent_roster_revision: int = 0
    upgrade: control.Build | None = None
    """The build that the match is to be moved to."""

    @property
    def is_move(self) -> bool:
        """Whether the match keeps running on its old worker meanwhile."""
        return self.purpose in _MOVES

    @property
    def queue(self) -> StartQueue:
        """The queue that the attempt waits in, at its worker."""
        return self.worker.moves if self.is_move else self.worker.starts


@dataclass
class WorkerSearch:
    """How the search for a worker has gone, since the match last had one."""

    tried: set[str] = field(default_factory=set)
    """Workers that have failed to start the match."""
    failures: int = 0
    number: int = 0
    """The match's serial number on the `Waitlist`, or 0 if it has not joined that."""
    joined_at_s: float = 0
    holding_up_s: float = 0
    """How long the match has been first in its line while a cheaper one could have started."""
    is_set_aside: bool = False
    """Whether the match only takes a worker that it fits, and has no capacity kept for it."""
    is_exhausted: bool = False
    """Whether the match has waited, or failed, for as long as `recovery_wait_s` allows."""
    journal_error: str = ""
    """The error from a worker that found no journal to resume from."""


@dataclass
class CrashHistory:
    """The evidence that a match's own rules stop the workers that run it."""

    strikes: int = 0
    """How many workers have died or hung inside the match's rules."""
    ran_away: bool = False
    """Whether the match's rules are known to have killed a worker, and would do so again."""
    suspect_until: float = 0
    """Until when no worker gets the match, in case it ran away on the one that stalled."""
    quick_losses: int = 0
    """How many workers in a row were lost soon after they took the match."""


@dataclass
class UpgradeHistory:
    """How the tries at giving a match new rules have gone."""

    is_ordered: bool = False
    """Whether an operator has ordered an upgrade, which is tried even after a failure."""
    error: str = ""
    """Why the last upgrade failed."""
    failed_offer_ms: float = 0
    """When the build that last failed was offered.

    Only a later offer is tried. A time is kept because a fix may have the same rules hash.
    """
    worker_id: str = ""
    """The worker that was last asked for an upgrade, until it is known to have survived it."""


@dataclass(eq=False)
class Placement:
    """One live match. Anyone may read it, and only the `Placer` changes it."""

    record: control.SavedMatch
    """The match's record in the database. Its members are those who began the match."""
    state: State
    members: Sequence[wire.Member]
    """The members who have a seat now."""
    loadouts: Mapping[int, control.Loadout] = field(default_factory=dict)
    """The loadouts, by seat, of the members who joined after the start."""
    roster_revision: int = 0
    is_saved: bool = False
    """Whether the room's saved record names this match."""
    begun: bool = False
    """Whether players may have seen the match. If so, it must get a result, and not restart."""
    is_waking: bool = False
    """Whether the match has had no worker since it slept."""
    claimed_epoch: int = 0
    """The highest epoch that the database is known to have given out for the match."""
    worker: WorkerEntry | None = None
    """The match's owner."""
    epoch: int = 0
    """The epoch of the match's owner, or of its last one."""
    owned_at: float = 0
    report: control.MatchReport = field(default_factory=control.MatchReport)
    missed_reports: int = 0
    measured_core: float | None = None
    """The share of a core that the match last took, at the speed that it then had."""
    notice: str = ""
    """The notice that the match's room was last told to show."""
    stay_until: float = 0
    """Until when no move is tried, after a move has failed or the match has been rebalanced."""
    rebalances: int = 0
    wake_at: float | None = None
    """When the match's timer is due, while it is WAITING or PREPARING_MOVE."""
    attempt: Attempt | None = None
    search: WorkerSearch = field(default_factory=WorkerSearch)
    crashes: CrashHistory = field(default_factory=CrashHistory)
    upgrade: UpgradeHistory = field(default_factory=UpgradeHistory)

    @property
    def id(self) -> str:
        """The match's id."""
        return self.record.match_id

    @property
    def settings(self) -> wire.RoomSettings:
        """The settings of the match's room."""
        return self.record.settings

    @cached_property
    def kind(self) -> MatchKind:
        """The kind of match, by which the lobby estimates its cost."""
        return MatchKind.of(self.record)

    @property
    def is_over(self) -> bool:
        """Whether the match is in a final state."""
        return self.state in (State.ENDED, State.ASLEEP, State.CANCELLED)

    def enter(self, state: State) -> None:
        """Change state, and cancel the timer."""
        allowed = _NEXT_STATES[self.state] | {State.ENDED, State.ASLEEP, State.CANCELLED}
        assert state in allowed, f"{self.id} cannot go from {self.state.name} to {state.name}"
        self.state = state
        self.wake_at = None

    def can_move(self, now: float) -> bool:
        """Whether the match could change worker now and lose nothing."""
        is_safe = not (self.report.unprotected or self.report.ended)
        return self.state is State.RUNNING and is_safe and now >= self.stay_until

    def take_rules(self, rules_hash: str, version: int) -> None:
        """Change the record to the rules that the match's worker has reported."""
        record = self.record
        record.other_rules_hash = record.rules_hash
        record.rules_hash = rules_hash
        record.game_version = version
        self.__dict__.pop("kind", None)

    def require_worker(self) -> WorkerEntry:
        """Return the match's owner. Raises MATCH_MOVED while it has none."""
        if self.worker is None and self.notice:
            # The error has a retry time, since an SDK that is given one keeps trying.
            raise TickwrightError(wire.MATCH_MOVED, self.notice, retry_after_s=_ASK_AGAIN_S)
        if self.worker is None:
            raise TickwrightError(wire.MATCH_MOVED, "the match is moving to another worker")
        return self.worker

    def _all_loadouts(self) -> dict[int, control.Loadout]:
        """Return the loadouts by seat, with the starters' too, since tick 1 may not have run."""
        first = self.record.loadouts
        seated = {(each.seat, each.user_id) for each in self.members}
        starters = [
            each.seat for each in self.record.members if (each.seat, each.user_id) in seated
        ]
        return {**{seat: first[seat] for seat in starters if seat in first}, **self.loadouts}

    def roster_message(self) -> control.Roster:
        """Make the message that tells a worker who has each seat."""
        return control.Roster(
            match_id=self.id,
            revision=self.roster_revision,
            members=self.members,
            loadouts=self.loadouts,
        )

    def start_message(self, expected_cost: float, *, degraded: bool) -> control.StartMatch:
        """Make the order for a worker to run the match as it is now, under the latest epoch."""
        record = self.record
        return control.StartMatch(
            match_id=record.match_id,
            rules_hash=record.rules_hash,
            game_version=record.game_version,
            settings=record.settings,
            seed=record.seed,
            rated=record.rated,
            withholds_grants=record.withholds_grants,
            epoch=self.claimed_epoch,
            members=self.members,
            loadouts=self._all_loadouts(),
            start_events=record.start_events,
            roster_revision=self.roster_revision,
            begun=self.begun,
            expected_cost=expected_cost,
            degraded=degraded,
        )
