"""The state machine that gives each live match one owner: at its start, after a crash, on a drain.

Messages can be lost, so nothing relies on one arriving. Each worker's report is compared with what
ought to be so, and whatever differs is ordered again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count

from tickwright.gateway.placement import rebalancing
from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.dispatcher import Dispatcher, Verdict, WaitLimits
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.giving_up import RAN_AWAY, given_up_result, reason_to_give_up
from tickwright.gateway.placement.orders import (
    AbandonCalls,
    ClaimEpoch,
    Conclude,
    Erase,
    MatchFailed,
    MatchRunning,
    Notify,
    Order,
    SaveRoom,
    StartOnWorker,
    StoreResult,
)
from tickwright.gateway.placement.state import Attempt, Placement, Purpose, State, WorkerSearch
from tickwright.gateway.placement.upgrades import Upgrades
from tickwright.gateway.placement.workers import StartQueue, WorkerEntry
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control

LAUNCH_ATTEMPTS = 3
_SETTLED_AFTER_S = 30
_RETRY_S = 1.0
_PREPARE_MOVE_S = 0.6
"""A little more than the overlap that a new owner replays."""
_REBALANCES_A_REPORT = 8
_MAX_MISSED_REPORTS = 2
_SUSPECT_S = 4.0
_WORKER_STOPPED = TickwrightError(wire.DISCONNECTED, "the worker stopped")
_DEGRADED = "the server is short of capacity, so the match runs slowly for now"
_COUNTED_MOVES = (Purpose.RECOVERY, Purpose.DRAIN, Purpose.REBALANCE)


class Placer:
    """Each public method takes one event, makes a whole transition, and returns its orders."""

    def __init__(self, term: int, lease_s: float, waits: WaitLimits) -> None:
        self.fleet = Fleet(lease_s)
        self.live: dict[str, Placement] = {}
        self.owned = 0
        """How many of those have a worker."""
        self.moves: Counter[str] = Counter()
        """How many matches have changed worker, by cause."""
        self.dispatcher = Dispatcher(self.fleet, waits)
        self._waits = waits
        # Workers keep the highest revision, so this lobby's must be above every earlier lobby's.
        self._roster_revisions = count((term << 32) + 1)
        self._agenda = Agenda()
        self.upgrades = Upgrades(self.fleet, self._agenda)

    # ---- From rooms ----

    def launch(self, record: control.SavedMatch) -> list[Order]:
        """Start a new match. Its room hears `MatchRunning` or `MatchFailed`."""
        placement = Placement(record, State.SAVING, list(record.members))
        self.live[placement.id] = placement
        self._agenda.request(placement, SaveRoom(placement.id))
        return self._take_orders()

    def cancel(self, match_id: str) -> list[Order]:
        """Call off a match that has not begun. Its room hears nothing more of it."""
        if placement := self.live.get(match_id):
            assert not placement.begun, "a match that has begun is owed a result"
            self._close(placement, State.CANCELLED)
        return self._take_orders()

    def set_roster(
        self,
        match_id: str,
        members: Sequence[wire.Member],
        loadouts: Mapping[int, control.Loadout] | None = None,
    ) -> list[Order]:
        if placement := self.live.get(match_id):
            placement.members = members
            placement.loadouts = loadouts or {}
            placement.roster_revision = next(self._roster_revisions)
            if placement.worker:
                self._agenda.send_roster(placement, placement.worker)
        return self._take_orders()

    # ---- After a change of lobby ----

    def restore(self, record: control.SavedMatch, epoch: int) -> None:
        """Take on an earlier lobby's match. Its roster is empty until its room sets it."""
        self.live[record.match_id] = Placement(
            record,
            State.UNCONFIRMED,
            members=[],
            roster_revision=next(self._roster_revisions),
            is_saved=True,
            begun=True,
            claimed_epoch=epoch,
        )

    def wake(self, record: control.SavedMatch, epoch: int, now: float) -> list[Order]:
        """Find a worker for a match that was asleep, as for one that has lost its own."""
        self.restore(record, epoch)
        self.live[record.match_id].is_waking = True
        self._wait(self.live[record.match_id], now)
        return self._take_orders()

    def put_away(self, match_id: str) -> list[Order]:
        """Forget a running match that has fallen asleep."""
        self._close(self.live[match_id], State.ASLEEP)
        return self._take_orders()

    def recover_unconfirmed(self, now: float) -> list[Order]:
        """Every live worker has reported by now, so the matches that none has are recovered."""
        for placement in self.live.values():
            if placement.state is State.UNCONFIRMED:
                self._wait(placement, now)
        return self._take_orders()

    # ---- From workers and their supervisors ----

    def on_hello(self, worker_id: str, hello: control.WorkerHello, now: float) -> list[Order]:
        self._reconcile(self.fleet.enrol(worker_id, hello), now)
        return self._take_orders()

    def on_report(self, worker_id: str, report: control.WorkerReport, now: float) -> list[Order]:
        """Raises TickwrightError for a worker that must say hello first."""
        self._reconcile(self.fleet.renew(worker_id, report), now)
        return self._take_orders()

    def on_fault(self, fault: control.WorkerFault, now: float) -> list[Order]:
        """A supervisor has seen its worker stall or exit."""
        if fault.exited:
            self._blame(fault.match_id, fault.worker_id, now, 0, ran_away=fault.runaway)
            return self.on_worker_lost(fault.worker_id, now)
        if worker := self.fleet.workers.get(fault.worker_id):
            worker.stalled_in = fault.match_id  # It may yet carry on, so nobody is blamed so far.
        else:
            self._blame(fault.match_id, fault.worker_id, now, _SUSPECT_S)
        return self._take_orders()

    def on_worker_lost(self, worker_id: str, now: float) -> list[Order]:
        """A worker has exited, or its lease has lapsed."""
        worker = self.fleet.remove(worker_id)
        if worker is None:
            return []
        self._blame(worker.stalled_in, worker_id, now, _SUSPECT_S)
        self._agenda.order(AbandonCalls(worker_id))
        for placement in [self.live[each] for each in worker.matches if each in self.live]:
            if placement.worker is worker:
                crashes = placement.crashes
                was_quick = now - placement.owned_at < _SETTLED_AFTER_S
                crashes.quick_losses = crashes.quick_losses + 1 if was_quick else 0
                self._lose_owner(placement, now)
            elif placement.state is State.QUEUED:
                self._fail(placement, _WORKER_STOPPED, now)
        return self._take_orders()

    def on_result(self, result: wire.MatchResult) -> list[Order]:
        """The database has accepted a worker's result."""
        if placement := self.live.get(result.match_id):
            self._conclude(placement, result)
        return self._take_orders()

    def on_stale_result(self, result: wire.MatchResult, now: float) -> list[Order]:
        """The database has refused a worker's result, because it has given out a later epoch.

        If that worker is the owner, a claim that seemed to fail went through. The next owner finds
        the result in the journal.
        """
        placement = self.live.get(result.match_id)
        if placement and placement.worker and placement.epoch == result.epoch:
            self._lose_owner(placement, now)
        return self._take_orders()

    # ---- Answers to requests ----

    def on_saved(self, match_id: str, now: float) -> list[Order]:
        if placement := self._take_answer(match_id):
            placement.is_saved = True
            placement.enter(State.WAITING)
            self._try_launch(placement, now)
        return self._take_orders()

    def on_claimed(self, match_id: str, epoch: int, now: float) -> list[Order]:
        if placement := self._take_answer(match_id):
            placement.claimed_epoch = epoch
            attempt = placement.attempt
            if attempt is None:
                self._agenda.request(placement, StoreResult(given_up_result(placement)))
            elif self.fleet.has(attempt.worker):
                self._start(placement, attempt)
            else:
                self._fail(placement, _WORKER_STOPPED, now)
        return self._take_orders()

    def on_started(
        self, match_id: str, now: float, answer: control.MatchReport | None = None
    ) -> list[Order]:
        placement = self._agenda.asker(match_id)
        attempt = placement.attempt
        assert attempt, "only an attempt starts a match"
        if self._take_answer(match_id) is None:
            discard = placement.state is State.CANCELLED
            self._agenda.drop(attempt.worker, match_id, placement.claimed_epoch, discard=discard)
        elif self.fleet.has(attempt.worker):
            if attempt.sent_roster_revision != placement.roster_revision:
                self._agenda.send_roster(placement, attempt.worker)
            if attempt.purpose in _COUNTED_MOVES:
                self.moves[attempt.purpose.name.lower()] += 1
            self._set_owner(placement, attempt.worker, now)
            self.upgrades.on_started(placement, attempt, answer)
        else:
            self._fail(placement, _WORKER_STOPPED, now)
        return self._take_orders()

    def on_ended(self, result: wire.MatchResult) -> list[Order]:
        """A request has found, or stored, the match's result."""
        if placement := self._take_answer(result.match_id):
            self._conclude(placement, result)
        return self._take_orders()

    def on_failed(self, match_id: str, error: TickwrightError, now: float) -> list[Order]:
        """A request has failed. It may have taken effect even so."""
        if placement := self._take_answer(match_id):
            self._fail(placement, error, now)
        return self._take_orders()

    # ---- Time ----

    def deadline(self) -> float | None:
        """When `on_timer` should next be called."""
        times = (self._agenda.deadline(), self.dispatcher.deadline())
        return min((each for each in times if each is not None), default=None)

    def on_timer(self, now: float) -> list[Order]:
        for placement in self._agenda.take_due(now):
            if placement.state is State.PREPARING_MOVE:
                self._try_move(placement)
            elif placement.begun:
                self._try_recovery(placement, now)
            else:
                self._try_launch(placement, now)
        self._place_waiting()
        for placement, verdict in self.dispatcher.review(now):
            self._obey(placement, verdict, now)
        return self._take_orders()

    # ---- Comparing a worker's report with what ought to be ----

    def _reconcile(self, worker: WorkerEntry, now: float) -> None:
        for report in worker.report.matches:
            self._check_reported(worker, report, now)
        for report in worker.report.arriving:
            self._check_arriving(worker, report)
        self.fleet.take_costs(worker, self.live)
        reported = {each.match_id for each in worker.report.matches}
        for match_id in list(worker.matches):
            placement = self.live.get(match_id)
            if placement is None or placement.state is not State.RUNNING:
                continue
            placement.missed_reports = 0 if match_id in reported else placement.missed_reports + 1
            if placement.missed_reports >= _MAX_MISSED_REPORTS:
                self._lose_owner(placement, now)
            elif upgrade := self.upgrades.due(placement):
                self._prepare_move(placement, upgrade, now)
            elif worker.report.draining and placement.can_move(now):
                self._try_drain(placement, now)
        # Capacity goes to matches that have no worker, then to running ones, and last to new ones.
        self._place_waiting(only_recoveries=True)
        self._rebalance(worker, now)

    def _check_reported(self, worker: WorkerEntry, report: control.MatchReport, now: float) -> None:
        placement = self.live.get(report.match_id)
        if placement is None:
            if not report.ended:
                self._agenda.drop(worker, report.match_id, report.epoch, discard=True)
        elif self._agenda.awaits_answer(placement):
            return  # The answer is about to outdate this report.
        elif report.epoch < placement.claimed_epoch:
            self._agenda.drop(worker, report.match_id, report.epoch)
            if placement.worker is worker and placement.epoch == report.epoch:
                self._lose_owner(placement, now)
        elif report.epoch == placement.claimed_epoch:
            placement.report = report
            if report.roster_revision != placement.roster_revision:
                self._agenda.send_roster(placement, worker)
            if placement.worker is None or placement.epoch < report.epoch:
                # An earlier lobby started it, or else a start that seemed to fail went through.
                self._set_owner(placement, worker, now)
            self.upgrades.follow(placement, report)
            self._agenda.tell_players(placement, _DEGRADED if report.degraded else report.notice)

    def _check_arriving(self, worker: WorkerEntry, report: control.MatchReport) -> None:
        """Wait for a start that is still under way, rather than begin it again elsewhere."""
        placement = self.live.get(report.match_id)
        if placement is None or placement.claimed_epoch != report.epoch:
            return
        if placement.state in (State.UNCONFIRMED, State.WAITING, State.IN_LINE):
            self.dispatcher.discard(placement)
            placement.attempt = Attempt(Purpose.REJOIN, worker)
            self.fleet.book(worker, placement)
            self._start(placement, placement.attempt)

    def _blame(
        self, match_id: str, worker_id: str, now: float, suspect_s: float, *, ran_away: bool = False
    ) -> None:
        culprit = self.live.get(match_id)
        if culprit and culprit.upgrade.worker_id == worker_id:  # Its own rules are not at fault.
            if culprit.state is State.IN_LINE:
                self._wait(culprit, now)
            self.upgrades.on_worker_stopped(culprit)
        elif culprit:
            culprit.crashes.strikes += 1
            culprit.crashes.ran_away |= ran_away
            culprit.crashes.suspect_until = now + suspect_s
            if culprit.state in (State.WAITING, State.IN_LINE):
                self._wait(culprit, now)

    # ---- Finding a worker for a new match, or for one that has lost its own ----

    def _try_launch(self, placement: Placement, now: float) -> None:
        if placement.crashes.ran_away:
            self._call_off(placement, RAN_AWAY)
        elif not placement.is_saved:
            placement.enter(State.SAVING)
            self._agenda.request(placement, SaveRoom(placement.id))
        else:
            self.dispatcher.add(placement, now)

    def _call_off(self, placement: Placement, why: str) -> None:
        self._agenda.order(MatchFailed(placement.id, why))
        self._close(placement, State.CANCELLED)

    def _try_recovery(self, placement: Placement, now: float) -> None:
        if reason_to_give_up(placement):
            placement.enter(State.GIVING_UP)
            self._agenda.request(placement, ClaimEpoch(placement.record, ""))
        elif now < placement.crashes.suspect_until:
            self._wait(placement, placement.crashes.suspect_until)
        else:
            self.dispatcher.add(placement, now)

    def _place_waiting(self, *, only_recoveries: bool = False) -> None:
        for placement, attempt in self.dispatcher.dispatch(only_recoveries=only_recoveries):
            if not placement.claimed_epoch and (known := self.fleet.costs.of_kind(placement.kind)):
                placement.record.expected_cost = known.core  # The first claim saves the record.
            self._begin_attempt(placement, attempt)

    def _obey(self, placement: Placement, verdict: Verdict, now: float) -> None:
        """Act on what the dispatcher makes of a match that is still waiting."""
        if not verdict.is_final:
            self._agenda.tell_players(placement, verdict.why)
        elif placement.begun:
            placement.search.is_exhausted = True
            self._try_recovery(placement, now)
        else:
            self._call_off(placement, verdict.why)

    # ---- Moving a running match. It plays on until the new owner takes its journal ----

    def _try_drain(self, placement: Placement, now: float) -> None:
        cost, record = self.fleet.cost_of(placement), placement.record
        able = self.fleet.able_to_run(record)
        willing = (each for each in able if each.fits(cost) and not each.report.overloaded)
        if upgrade := self.upgrades.attempt(placement, Purpose.DRAIN):
            self._prepare_move(placement, upgrade, now)
        elif target := self.fleet.best(willing, record.rules_hash):
            self._prepare_move(placement, Attempt(Purpose.DRAIN, target), now)

    def _rebalance(self, worker: WorkerEntry, now: float) -> None:
        """Offer a worker that has just reported the matches that others would be better without."""
        rebalancing.note_load(worker, now)
        for _ in range(_REBALANCES_A_REPORT):
            placement = rebalancing.match_to_move_to(worker, self.fleet, self.live, now)
            if placement is None:
                return
            placement.stay_until = now + _SETTLED_AFTER_S * 2**placement.rebalances
            placement.rebalances += 1
            self._prepare_move(placement, Attempt(Purpose.REBALANCE, worker), now)

    def _prepare_move(self, placement: Placement, attempt: Attempt, now: float) -> None:
        owner = placement.require_worker()
        placement.enter(State.PREPARING_MOVE)
        placement.attempt = attempt
        self.fleet.book(attempt.worker, placement)
        if not placement.report.degraded:
            owner.leaving_core += placement.measured_core or 0
        self._agenda.order(Notify(owner.id, control.PrepareMove(match_id=placement.id)))
        self._agenda.set_timer(placement, now + _PREPARE_MOVE_S)

    def _try_move(self, placement: Placement) -> None:
        attempt = placement.attempt
        if attempt and self.fleet.has(attempt.worker) and not attempt.worker.report.draining:
            self._begin_attempt(placement, attempt)
        else:
            placement.enter(State.RUNNING)
            self._end_attempt(placement)

    def _fail_move(self, placement: Placement, attempt: Attempt, now: float) -> None:
        """The match stays with its owner, or goes back there, and is left alone for a while."""
        owner = placement.worker
        placement.stay_until = max(placement.stay_until, now + _SETTLED_AFTER_S)
        if owner is None:
            self._wait(placement, now)
        elif placement.epoch == placement.claimed_epoch:
            placement.enter(State.RUNNING)
            if attempt.upgrade:  # It may be standing still.
                staying = control.PrepareMove(match_id=placement.id, call_off=True)
                self._agenda.order(Notify(owner.id, staying))
        elif attempt.purpose is not Purpose.MOVE_BACK:
            going_back = Attempt(Purpose.MOVE_BACK, owner, placement.report.degraded)
            self._begin_attempt(placement, going_back)
        else:
            self._agenda.drop(owner, placement.id, placement.epoch)
            self._lose_owner(placement, now)

    # ---- Attempts, which every launch, recovery and move goes through ----

    def _begin_attempt(self, placement: Placement, attempt: Attempt) -> None:
        placement.enter(State.QUEUED)
        placement.attempt = attempt
        self.fleet.book(attempt.worker, placement)
        attempt.queue.add(placement.id)
        self._advance(attempt.queue, attempt.worker)

    def _start(self, placement: Placement, attempt: Attempt) -> None:
        placement.enter(State.STARTING)
        # A start that is rejoined has an older roster, which the worker's next report will show.
        attempt.sent_roster_revision = placement.roster_revision
        cost = self.fleet.cost_of(placement)
        message = placement.start_message(cost.core, degraded=attempt.is_degraded)
        if attempt.upgrade:
            message.upgrade_to = attempt.upgrade.manifest.rules_hash
            placement.upgrade.worker_id = attempt.worker.id
        self._agenda.request(placement, StartOnWorker(attempt.worker.id, message, attempt.purpose))

    def _advance(self, queue: StartQueue, worker: WorkerEntry) -> None:
        """Claim an epoch for each match that has reached the front of a worker's queue."""
        for match_id in queue.front():
            placement = self.live.get(match_id)
            if placement and placement.attempt and placement.state is State.QUEUED:
                placement.enter(State.CLAIMING)
                self.upgrades.on_claiming(placement, placement.attempt)
                owner_id = placement.worker.id if placement.worker else ""
                stand_still = placement.attempt.upgrade is not None
                claim = ClaimEpoch(placement.record, worker.id, owner_id, stand_still)
                self._agenda.request(placement, claim)

    def _end_attempt(self, placement: Placement) -> None:
        if attempt := placement.attempt:
            placement.attempt = None
            self._release(placement, attempt.worker)
            attempt.queue.discard(placement.id)
            if self.fleet.has(attempt.worker):
                self._advance(attempt.queue, attempt.worker)

    def _fail(self, placement: Placement, error: TickwrightError, now: float) -> None:
        """Decide what follows a request that failed, or an attempt whose worker was lost."""
        attempt, search = placement.attempt, placement.search
        is_workers_fault = attempt is not None and placement.state is State.STARTING
        if attempt and is_workers_fault:
            search.tried.add(attempt.worker.id)
        if attempt:
            self.upgrades.on_failed(placement, attempt, error)
        self._end_attempt(placement)
        if attempt and attempt.is_move:
            self._fail_move(placement, attempt, now)
        elif attempt and error.code == wire.SERVER_FULL and not placement.begun:
            attempt.worker.has_refused = True
            self._wait(placement, now)  # It has not failed, and keeps its place in the line.
        elif not placement.begun:
            self._fail_launch(placement, error.message, now)
        elif not is_workers_fault:
            self._wait(placement, now + _RETRY_S)  # The match is safe, so this is not counted.
        elif error.code == wire.MATCH_NOT_FOUND:
            search.journal_error = error.message
            self._wait(placement, now)
        else:
            search.failures += 1
            search.is_exhausted = search.failures * _RETRY_S > self._waits.recovery_s
            self._wait(placement, now + _RETRY_S)

    def _fail_launch(self, placement: Placement, why: str, now: float) -> None:
        placement.search.failures += 1
        if placement.crashes.ran_away:
            self._call_off(placement, RAN_AWAY)
        elif placement.search.failures >= LAUNCH_ATTEMPTS:
            self._call_off(placement, why)
        else:
            self._wait(placement, now + _RETRY_S)

    # ---- Ownership ----

    def _set_owner(self, placement: Placement, worker: WorkerEntry, now: float) -> None:
        former, former_epoch = placement.worker, placement.epoch
        self.dispatcher.discard(placement)
        placement.enter(State.RUNNING)
        self.owned += former is None
        placement.worker = worker
        placement.epoch = placement.claimed_epoch
        placement.begun = True
        placement.is_waking = False
        placement.owned_at = now
        placement.missed_reports = 0
        placement.search = WorkerSearch()
        placement.notice = ""  # A room drops its notice on `MatchRunning`.
        self.fleet.book(worker, placement)
        self._end_attempt(placement)
        self._agenda.order(MatchRunning(placement.id))
        if former:
            self._release(placement, former)
            self._agenda.drop(former, placement.id, former_epoch)

    def _clear_owner(self, placement: Placement) -> None:
        if former := placement.worker:
            self.owned -= 1
            placement.worker = None
            self._release(placement, former)

    def _lose_owner(self, placement: Placement, now: float) -> None:
        """Recover the match, unless a move has gone so far that it had better carry on."""
        self._clear_owner(placement)
        if not self._agenda.awaits_answer(placement):
            self._end_attempt(placement)
            # By a timer, so that workers which are lost together are all gone before the choice.
            self._wait(placement, now)

    def _release(self, placement: Placement, worker: WorkerEntry) -> None:
        """Stop counting the match in a worker's load, unless it is there or on its way there."""
        is_on_its_way = placement.attempt and placement.attempt.worker is worker
        if placement.worker is not worker and not is_on_its_way:
            # A match that was moving back is released twice: by its owner, and by its attempt.
            worker.release(placement.id)

    # ---- The end of a match ----

    def _conclude(self, placement: Placement, result: wire.MatchResult) -> None:
        self._close(placement, State.ENDED)
        placement.begun = True
        self._agenda.order(Conclude(result))

    def _close(self, placement: Placement, state: State) -> None:
        self.dispatcher.discard(placement)
        placement.enter(state)
        del self.live[placement.id]
        self._clear_owner(placement)
        # A claim that is under way would write the record again after it was erased.
        if not self._agenda.awaits_answer(placement):
            self._clean_up(placement)

    def _clean_up(self, placement: Placement) -> None:
        self._end_attempt(placement)
        if placement.state is State.CANCELLED:
            self._agenda.order(Erase(placement.id))

    # ---- Answers, timers and orders ----

    def _take_answer(self, match_id: str) -> Placement | None:
        """The match whose request has been answered, unless it has ended or been cancelled."""
        placement = self._agenda.take_asker(match_id)
        if placement.is_over:
            self._clean_up(placement)
            return None
        return placement

    def _wait(self, placement: Placement, until: float) -> None:
        self.dispatcher.discard(placement)
        placement.enter(State.WAITING)
        self._agenda.set_timer(placement, until)

    def _take_orders(self) -> list[Order]:
        """End an event. Any event may have freed capacity, or added a match that needs some."""
        self._place_waiting()
        return self._agenda.take_orders()
