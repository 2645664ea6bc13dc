"""Compares a worker's report with what ought to be so, and orders again whatever differs."""

from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.dispatcher import Dispatcher
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.live_matches import LiveMatches
from tickwright.gateway.placement.moves import Moves
from tickwright.gateway.placement.searches import Searches
from tickwright.gateway.placement.state import Attempt, Purpose, State
from tickwright.gateway.placement.upgrades import Upgrades
from tickwright.gateway.placement.workers import WorkerEntry
from tickwright.protocol.pb import control_pb2 as control

_MAX_MISSED_REPORTS = 2
_DEGRADED = "the server is short of capacity, so the match runs slowly for now"


class Reconciler:
    """Makes up for lost messages, and begins the moves that a report calls for."""

    def __init__(
        self,
        live: LiveMatches,
        fleet: Fleet,
        agenda: Agenda,
        dispatcher: Dispatcher,
        upgrades: Upgrades,
        moves: Moves,
        searches: Searches,
    ) -> None:
        self._live = live
        self._fleet = fleet
        self._agenda = agenda
        self._dispatcher = dispatcher
        self._upgrades = upgrades
        self._moves = moves
        self._searches = searches
        self._attempts = live.attempts

    def reconcile(self, worker: WorkerEntry, now: float) -> None:
        """Act on the report that a worker has just sent."""
        for report in worker.report.matches:
            self._check_reported(worker, report, now)
        for report in worker.report.arriving:
            self._check_arriving(worker, report)
        self._fleet.take_costs(worker, self._live.by_id)
        reported = {each.match_id for each in worker.report.matches}
        for match_id in list(worker.matches):
            placement = self._live.by_id.get(match_id)
            if placement is None or placement.state is not State.RUNNING:
                continue
            placement.missed_reports = 0 if match_id in reported else placement.missed_reports + 1
            if placement.missed_reports >= _MAX_MISSED_REPORTS:
                self._live.lose_owner(placement, now)
            elif upgrade := self._upgrades.due(placement):
                self._moves.prepare(placement, upgrade, now)
            elif worker.report.draining and placement.can_move(now):
                self._moves.try_drain(placement, now)
        # Capacity goes to matches that have no worker, then to running ones, and last to new ones.
        self._searches.place_waiting(only_recoveries=True)
        self._moves.rebalance(worker, now)

    def _check_reported(self, worker: WorkerEntry, report: control.MatchReport, now: float) -> None:
        placement = self._live.by_id.get(report.match_id)
        if placement is None:
            if not report.ended:
                self._agenda.drop(worker, report.match_id, report.epoch, discard=True)
        elif self._agenda.awaits_answer(placement):
            return  # The answer is about to outdate this report.
        elif report.epoch < placement.claimed_epoch:
            self._agenda.drop(worker, report.match_id, report.epoch)
            if placement.worker is worker and placement.epoch == report.epoch:
                self._live.lose_owner(placement, now)
        elif report.epoch == placement.claimed_epoch:
            placement.report = report
            if report.roster_revision != placement.roster_revision:
                self._agenda.send_roster(placement, worker)
            if placement.worker is None or placement.epoch < report.epoch:
                # An earlier lobby started it, or else a start that seemed to fail went through.
                self._live.set_owner(placement, worker, now)
            self._upgrades.follow(placement, report)
            self._agenda.tell_players(placement, _DEGRADED if report.degraded else report.notice)

    def _check_arriving(self, worker: WorkerEntry, report: control.MatchReport) -> None:
        """Wait for a start that is still under way, rather than begin it again elsewhere."""
        placement = self._live.by_id.get(report.match_id)
        if placement is None or placement.claimed_epoch != report.epoch:
            return
        if placement.state in (State.UNCONFIRMED, State.WAITING, State.IN_LINE):
            self._dispatcher.discard(placement)
            placement.attempt = Attempt(Purpose.REJOIN, worker)
            self._fleet.book(worker, placement)
            self._attempts.start(placement, placement.attempt)
