"""The state machine that gives each live match one owner: at its start, after a crash, on a drain.

Messages can be lost, so nothing relies on one arriving. Each worker's report is compared with what
ought to be so, and whatever differs is ordered again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count

from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.dispatcher import Dispatcher, WaitLimits
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.giving_up import given_up_result
from tickwright.gateway.placement.live_matches import LiveMatches
from tickwright.gateway.placement.moves import Moves
from tickwright.gateway.placement.orders import (
    AbandonCalls,
    Order,
    SaveRoom,
    StoreResult,
)
from tickwright.gateway.placement.reconciler import Reconciler
from tickwright.gateway.placement.searches import Searches
from tickwright.gateway.placement.state import (
    SETTLED_AFTER_S,
    Placement,
    Purpose,
    State,
)
from tickwright.gateway.placement.upgrades import Upgrades
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control

_SUSPECT_S = 4.0
_WORKER_STOPPED = TickwrightError(wire.DISCONNECTED, "the worker stopped")
_COUNTED_MOVES = (Purpose.RECOVERY, Purpose.DRAIN, Purpose.REBALANCE)


class Placer:
    """Decides where each match runs.

    Each public method takes one event, makes a whole transition, and returns its orders.
    """

    def __init__(self, term: int, lease_s: float, waits: WaitLimits) -> None:
        self.fleet = Fleet(lease_s)
        self.moves: Counter[str] = Counter()
        """How many matches have changed worker, by cause."""
        self.dispatcher = Dispatcher(self.fleet, waits)
        # Workers keep the highest revision, so this lobby's must be above every earlier lobby's.
        self._roster_revisions = count((term << 32) + 1)
        self._agenda = Agenda()
        self.upgrades = Upgrades(self.fleet, self._agenda)
        shared = (self.fleet, self._agenda, self.dispatcher, self.upgrades)
        self._live = LiveMatches(*shared)
        self.live: Mapping[str, Placement] = self._live.by_id
        self._moves = Moves(self._live, self.fleet, self._agenda, self.upgrades)
        self._searches = Searches(self._live, *shared, waits)
        self._reconciler = Reconciler(self._live, *shared, self._moves, self._searches)

    @property
    def owned(self) -> int:
        """How many of the live matches have a worker."""
        return self._live.owned

    # ---- From rooms ----

    def launch(self, record: control.SavedMatch) -> list[Order]:
        """Start a new match. Its room hears `MatchRunning` or `MatchFailed`."""
        placement = Placement(record, State.SAVING, list(record.members))
        self._live.add(placement)
        self._agenda.request(placement, SaveRoom(placement.id))
        return self._take_orders()

    def cancel(self, match_id: str) -> list[Order]:
        """Call off a match that has not begun. Its room hears nothing more of it."""
        if placement := self.live.get(match_id):
            assert not placement.begun, "a match that has begun is owed a result"
            self._live.close(placement, State.CANCELLED)
        return self._take_orders()

    def set_roster(
        self,
        match_id: str,
        members: Sequence[wire.Member],
        loadouts: Mapping[int, control.Loadout] | None = None,
    ) -> list[Order]:
        """Give a match a new revision of its roster, and send that to its worker."""
        if placement := self.live.get(match_id):
            placement.members = members
            placement.loadouts = loadouts or {}
            placement.roster_revision = next(self._roster_revisions)
            if placement.worker:
                self._agenda.send_roster(placement, placement.worker)
        return self._take_orders()

    # ---- After a change of lobby ----

    def restore(self, record: control.SavedMatch, epoch: int) -> None:
        """Add a match that an earlier lobby had. Its roster is empty until its room sets it."""
        placement = Placement(
            record,
            State.UNCONFIRMED,
            members=[],
            roster_revision=next(self._roster_revisions),
            is_saved=True,
            begun=True,
            claimed_epoch=epoch,
        )
        self._live.add(placement)

    def wake(self, record: control.SavedMatch, epoch: int, now: float) -> list[Order]:
        """Find a worker for a match that was asleep, as for one that has lost its own."""
        self.restore(record, epoch)
        self.live[record.match_id].is_waking = True
        self._live.wait(self.live[record.match_id], now)
        return self._take_orders()

    def put_away(self, match_id: str) -> list[Order]:
        """Forget a running match that has fallen asleep."""
        self._live.close(self.live[match_id], State.ASLEEP)
        return self._take_orders()

    def recover_unconfirmed(self, now: float) -> list[Order]:
        """Recover the restored matches that no worker has reported in time."""
        for placement in self.live.values():
            if placement.state is State.UNCONFIRMED:
                self._live.wait(placement, now)
        return self._take_orders()

    # ---- From workers and their supervisors ----

    def on_hello(self, worker_id: str, hello: control.WorkerHello, now: float) -> list[Order]:
        """Enrol a worker, and act on its first report."""
        self._reconciler.reconcile(self.fleet.enrol(worker_id, hello), now)
        return self._take_orders()

    def on_report(self, worker_id: str, report: control.WorkerReport, now: float) -> list[Order]:
        """Renew a worker's lease and act on its report.

        Raises TickwrightError if it is not enrolled.
        """
        self._reconciler.reconcile(self.fleet.renew(worker_id, report), now)
        return self._take_orders()

    def on_fault(self, fault: control.WorkerFault, now: float) -> list[Order]:
        """Act on a supervisor's word that its worker has stalled or exited."""
        if fault.exited:
            self._searches.blame(fault.match_id, fault.worker_id, now, 0, ran_away=fault.runaway)
            return self.on_worker_lost(fault.worker_id, now)
        if worker := self.fleet.workers.get(fault.worker_id):
            # The worker may yet carry on, so the match is not blamed so far.
            worker.stalled_in = fault.match_id
        else:
            self._searches.blame(fault.match_id, fault.worker_id, now, _SUSPECT_S)
        return self._take_orders()

    def on_worker_lost(self, worker_id: str, now: float) -> list[Order]:
        """Recover the matches of a worker that has exited, or whose lease has lapsed."""
        worker = self.fleet.remove(worker_id)
        if worker is None:
            return []
        self._searches.blame(worker.stalled_in, worker_id, now, _SUSPECT_S)
        self._agenda.order(AbandonCalls(worker_id))
        for placement in [self.live[each] for each in worker.matches if each in self.live]:
            if placement.worker is worker:
                crashes = placement.crashes
                was_quick = now - placement.owned_at < SETTLED_AFTER_S
                crashes.quick_losses = crashes.quick_losses + 1 if was_quick else 0
                self._live.lose_owner(placement, now)
            elif placement.state is State.QUEUED:
                self._fail(placement, _WORKER_STOPPED, now)
        return self._take_orders()

    def on_result(self, result: wire.MatchResult) -> list[Order]:
        """End a match whose worker's result the database has accepted."""
        if placement := self.live.get(result.match_id):
            self._live.conclude(placement, result)
        return self._take_orders()

    def on_stale_result(self, result: wire.MatchResult, now: float) -> list[Order]:
        """Act on a result that the database refused, because it has given out a later epoch.

        If that worker is the owner, a claim that seemed to fail went through. The next owner finds
        the result in the journal.
        """
        placement = self.live.get(result.match_id)
        if placement and placement.worker and placement.epoch == result.epoch:
            self._live.lose_owner(placement, now)
        return self._take_orders()

    # ---- Answers to requests ----

    def on_saved(self, match_id: str, now: float) -> list[Order]:
        """Take the answer to `SaveRoom`, and put the match in line."""
        if placement := self._live.take_answer(match_id):
            placement.is_saved = True
            placement.enter(State.WAITING)
            self._searches.try_launch(placement, now)
        return self._take_orders()

    def on_claimed(self, match_id: str, epoch: int, now: float) -> list[Order]:
        """Take the answer to `ClaimEpoch`, and start the match or give it up."""
        if placement := self._live.take_answer(match_id):
            placement.claimed_epoch = epoch
            attempt = placement.attempt
            if attempt is None:
                self._agenda.request(placement, StoreResult(given_up_result(placement)))
            elif self.fleet.has(attempt.worker):
                self._live.attempts.start(placement, attempt)
            else:
                self._fail(placement, _WORKER_STOPPED, now)
        return self._take_orders()

    def on_started(
        self, match_id: str, now: float, answer: control.MatchReport | None = None
    ) -> list[Order]:
        """Take the answer to `StartOnWorker`, and make that worker the owner."""
        placement = self._agenda.asker(match_id)
        attempt = placement.attempt
        assert attempt, "only an attempt starts a match"
        if self._live.take_answer(match_id) is None:
            discard = placement.state is State.CANCELLED
            self._agenda.drop(attempt.worker, match_id, placement.claimed_epoch, discard=discard)
        elif self.fleet.has(attempt.worker):
            if attempt.sent_roster_revision != placement.roster_revision:
                self._agenda.send_roster(placement, attempt.worker)
            if attempt.purpose in _COUNTED_MOVES:
                self.moves[attempt.purpose.name.lower()] += 1
            self._live.set_owner(placement, attempt.worker, now)
            self.upgrades.on_started(placement, attempt, answer)
        else:
            self._fail(placement, _WORKER_STOPPED, now)
        return self._take_orders()

    def on_ended(self, result: wire.MatchResult) -> list[Order]:
        """End a match whose request has found, or stored, its result."""
        if placement := self._live.take_answer(result.match_id):
            self._live.conclude(placement, result)
        return self._take_orders()

    def on_failed(self, match_id: str, error: TickwrightError, now: float) -> list[Order]:
        """Decide what follows a request that failed. The request may have taken effect even so."""
        if placement := self._live.take_answer(match_id):
            self._fail(placement, error, now)
        return self._take_orders()

    # ---- Time ----

    def deadline(self) -> float | None:
        """When `on_timer` should next be called."""
        times = (self._agenda.deadline(), self.dispatcher.deadline())
        return min((each for each in times if each is not None), default=None)

    def on_timer(self, now: float) -> list[Order]:
        """Act on the matches whose timers are due, and on those that have waited long in line."""
        for placement in self._agenda.take_due(now):
            if placement.state is State.PREPARING_MOVE:
                self._moves.try_move(placement)
            elif placement.begun:
                self._searches.try_recovery(placement, now)
            else:
                self._searches.try_launch(placement, now)
        self._searches.place_waiting()
        for placement, notice in self.dispatcher.review(now):
            self._searches.obey(placement, notice, now)
        return self._take_orders()

    def _fail(self, placement: Placement, error: TickwrightError, now: float) -> None:
        """Decide what follows a request that failed, or an attempt whose worker was lost."""
        attempt = placement.attempt
        is_workers_fault = attempt is not None and placement.state is State.STARTING
        if attempt and is_workers_fault:
            placement.search.tried.add(attempt.worker.id)
        if attempt:
            self.upgrades.on_failed(placement, attempt, error)
        self._live.attempts.end(placement)
        if attempt and attempt.is_move:
            self._moves.on_failed(placement, attempt, now)
        else:
            self._searches.on_failed(
                placement, attempt, error, now, is_workers_fault=is_workers_fault
            )

    def _take_orders(self) -> list[Order]:
        """Finish handling an event: place any waiting matches, and return all the orders.

        Any event may have freed capacity, or added a match that needs some.
        """
        self._searches.place_waiting()
        return self._agenda.take_orders()
