"""Finds a worker for a new match, or for a match that has lost its own.

If a worker is silent for 5 s about a start, the match is tried elsewhere, and a repeated start
joins the one under way. After `LAUNCH_ATTEMPTS` failures, the room goes back to waiting for its
start.
"""

from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.dispatcher import Dispatcher, WaitLimits, WaitNotice
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.giving_up import RAN_AWAY, reason_to_give_up
from tickwright.gateway.placement.live_matches import LiveMatches
from tickwright.gateway.placement.orders import (
    ClaimEpoch,
    MatchFailed,
    SaveRoom,
)
from tickwright.gateway.placement.state import Attempt, Placement, State
from tickwright.gateway.placement.upgrades import Upgrades
from tickwright.protocol import TickwrightError, wire

LAUNCH_ATTEMPTS = 3
_RETRY_S = 1.0


class Searches:
    """Puts matches in line for a worker, retries their failures, and decides when to give up."""

    def __init__(
        self,
        live: LiveMatches,
        fleet: Fleet,
        agenda: Agenda,
        dispatcher: Dispatcher,
        upgrades: Upgrades,
        waits: WaitLimits,
    ) -> None:
        self._live = live
        self._fleet = fleet
        self._agenda = agenda
        self._dispatcher = dispatcher
        self._upgrades = upgrades
        self._waits = waits
        self._attempts = live.attempts

    def try_launch(self, placement: Placement, now: float) -> None:
        """Take a new match's next step: save its room, put it in line, or call it off."""
        if placement.crashes.ran_away:
            self._call_off(placement, RAN_AWAY)
        elif not placement.is_saved:
            placement.enter(State.SAVING)
            self._agenda.request(placement, SaveRoom(placement.id))
        else:
            self._dispatcher.add(placement, now)

    def try_recovery(self, placement: Placement, now: float) -> None:
        """Put in line a match that has lost its worker, unless it has to wait or be given up."""
        if reason_to_give_up(placement):
            placement.enter(State.GIVING_UP)
            self._agenda.request(placement, ClaimEpoch(placement.record, ""))
        elif now < placement.crashes.suspect_until:
            self._live.wait(placement, placement.crashes.suspect_until)
        else:
            self._dispatcher.add(placement, now)

    def place_waiting(self, *, only_recoveries: bool = False) -> None:
        """Begin an attempt for each match in line that a worker has the capacity for."""
        for placement, attempt in self._dispatcher.dispatch(only_recoveries=only_recoveries):
            if not placement.claimed_epoch and (known := self._fleet.costs.of_kind(placement.kind)):
                placement.record.expected_cost = known.core  # The first claim saves the record.
            self._attempts.begin(placement, attempt)

    def obey(self, placement: Placement, notice: WaitNotice, now: float) -> None:
        """Pass on the dispatcher's notice to a waiting match's players, or give the match up."""
        if not notice.is_final:
            self._agenda.tell_players(placement, notice.why)
        elif placement.begun:
            placement.search.is_exhausted = True
            self.try_recovery(placement, now)
        else:
            self._call_off(placement, notice.why)

    def blame(
        self, match_id: str, worker_id: str, now: float, suspect_s: float, *, ran_away: bool = False
    ) -> None:
        """Count a worker's crash or stall against the match that it was running.

        No other worker gets the match for `suspect_s`. With `ran_away`, none ever does.
        """
        culprit = self._live.by_id.get(match_id)
        if culprit and culprit.upgrade.worker_id == worker_id:
            # The worker was trying an upgrade, so the match's own rules are not at fault.
            if culprit.state is State.IN_LINE:
                self._live.wait(culprit, now)
            self._upgrades.on_worker_stopped(culprit)
        elif culprit:
            culprit.crashes.strikes += 1
            culprit.crashes.ran_away |= ran_away
            culprit.crashes.suspect_until = now + suspect_s
            if culprit.state in (State.WAITING, State.IN_LINE):
                self._live.wait(culprit, now)

    def on_failed(
        self,
        placement: Placement,
        attempt: Attempt | None,
        error: TickwrightError,
        now: float,
        *,
        is_workers_fault: bool,
    ) -> None:
        """Retry a launch or a recovery that has failed, or give up on it."""
        search = placement.search
        if attempt and error.code == wire.SERVER_FULL and not placement.begun:
            attempt.worker.has_refused = True
            # A full worker is not the match's failure, so the match keeps its place in line.
            self._live.wait(placement, now)
        elif not placement.begun:
            self._fail_launch(placement, error.message, now)
        elif not is_workers_fault:
            # The worker was not at fault, so this does not count towards giving up.
            self._live.wait(placement, now + _RETRY_S)
        elif error.code == wire.MATCH_NOT_FOUND:
            search.journal_error = error.message
            self._live.wait(placement, now)
        else:
            search.failures += 1
            search.is_exhausted = search.failures * _RETRY_S > self._waits.recovery_s
            self._live.wait(placement, now + _RETRY_S)

    def _fail_launch(self, placement: Placement, why: str, now: float) -> None:
        placement.search.failures += 1
        if placement.crashes.ran_away:
            self._call_off(placement, RAN_AWAY)
        elif placement.search.failures >= LAUNCH_ATTEMPTS:
            self._call_off(placement, why)
        else:
            self._live.wait(placement, now + _RETRY_S)

    def _call_off(self, placement: Placement, why: str) -> None:
        self._agenda.order(MatchFailed(placement.id, why))
        self._live.close(placement, State.CANCELLED)
