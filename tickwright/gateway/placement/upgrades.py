"""Decides which matches to upgrade, and records what has come of each attempt.

The new worker writes the new rules and state to the journal as one record. If a crash leaves the
lobby's record of a match different from its journal, the lobby follows the journal.
"""

import math
from collections import Counter

from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.orders import MatchRunning, SaveRecord, UpgradeFailed
from tickwright.gateway.placement.state import Attempt, Placement, Purpose, State, UpgradeHistory
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control


class Upgrades:
    """Chooses upgrades for the `Placer`. An upgrade is an `Attempt` that names a new build.

    The journal has the last word on a match's rules, and its record follows its worker's reports.
    """

    def __init__(self, fleet: Fleet, agenda: Agenda) -> None:
        self.outcomes: Counter[str] = Counter()
        self._fleet = fleet
        self._agenda = agenda

    def order(self, placement: Placement) -> None:
        """Take an operator's order. Raises TickwrightError if no build would take the match."""
        record = placement.record
        if not (placement.begun and self._fleet.newer_build(record)):
            newest = self._fleet.build(record.settings.game).manifest
            why = f"version {newest.version} does not have {record.game_version} in upgrades_from"
            if newest.rules_hash == record.rules_hash:
                why = "the match has the newest rules already"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        placement.upgrade.is_ordered = True

    def due(self, placement: Placement) -> Attempt | None:
        """Return the upgrade that a running match should make now, for an order or an edit."""
        history = placement.upgrade
        report = placement.report
        if not (history.is_ordered or report.code_digest) or placement.state is not State.RUNNING:
            return None
        build = self._fleet.upgrade_for(placement)
        if build is None or report.unprotected or report.ended:
            return None
        if not history.is_ordered and build.code_digest in ("", report.code_digest):
            return None
        return self.attempt(placement, Purpose.UPGRADE)

    def attempt(self, placement: Placement, purpose: Purpose) -> Attempt | None:
        """Return an attempt at new rules, if some worker has both those and the capacity."""
        fleet = self._fleet
        owner = placement.require_worker()
        build = fleet.upgrade_for(placement)
        if build is None:
            return None
        able = [each for each in fleet.able_to_upgrade(placement) if not each.report.draining]
        if owner in able:
            return Attempt(purpose, owner, placement.report.degraded, upgrade=build)
        cost = fleet.cost_of(placement)
        willing = (each for each in able if each.fits(cost) and not each.report.overloaded)
        target = fleet.best(willing, build.manifest.rules_hash)
        return Attempt(purpose, target, upgrade=build) if target else None

    def on_claiming(self, placement: Placement, attempt: Attempt) -> None:
        """Note in a match's record the rules that it is about to try.

        The claim stores the record, so any later lobby knows what the journal may have.
        """
        if attempt.upgrade:
            placement.upgrade.is_ordered = False
            if attempt.upgrade.manifest.rules_hash != placement.record.rules_hash:
                placement.record.other_rules_hash = attempt.upgrade.manifest.rules_hash

    def on_started(
        self, placement: Placement, attempt: Attempt, answer: control.MatchReport | None
    ) -> None:
        """Record an upgrade's outcome, from the answer of the worker that now runs the match."""
        if placement.upgrade.worker_id == attempt.worker.id:
            placement.upgrade.worker_id = ""
        if answer is None or attempt.upgrade is None:
            return
        if answer.upgrade_error:
            self._note_failure(placement, answer.upgrade_error, attempt.upgrade.offered_at_ms)
        elif (
            answer.rules_hash == placement.record.rules_hash and attempt.purpose is Purpose.UPGRADE
        ):
            self._note_success(placement)
        placement.report.code_digest = answer.code_digest
        self.follow(placement, answer)

    def on_failed(self, placement: Placement, attempt: Attempt, error: TickwrightError) -> None:
        """Record an upgrade's failure, if the attempt that failed was one."""
        if attempt.upgrade is None:
            return
        if error.code == wire.UPGRADE_FAILED:
            placement.upgrade.worker_id = ""
            placement.record.other_rules_hash = ""
            self._note_failure(placement, error.message, attempt.upgrade.offered_at_ms)
        elif attempt.purpose is Purpose.UPGRADE and not attempt.upgrade.code_digest:
            why = f"the match was not moved: {error.message}"  # Only another order tries again.
            self._note_failure(placement, why, placement.upgrade.failed_offer_ms)

    def on_worker_stopped(self, placement: Placement) -> None:
        """Try no more upgrades of a match, because a worker has died or hung in one."""
        if placement.upgrade.failed_offer_ms != math.inf:
            self._note_failure(placement, "it stopped its worker; see max_tick_s", math.inf)

    def follow(self, placement: Placement, report: control.MatchReport) -> None:
        """Bring the record, and the room, into line with the rules that the owner reports."""
        if report.rules_hash in ("", placement.record.rules_hash):
            return
        placement.take_rules(report.rules_hash, report.game_version)
        self._note_success(placement)
        self._agenda.order(SaveRecord(placement.record, placement.claimed_epoch))
        self._agenda.order(MatchRunning(placement.id))

    def _note_success(self, placement: Placement) -> None:
        placement.upgrade = UpgradeHistory()
        self.outcomes["upgraded"] += 1

    def _note_failure(self, placement: Placement, why: str, offer_ms: float) -> None:
        history = placement.upgrade
        history.error = why
        history.failed_offer_ms = max(history.failed_offer_ms, offer_ms)
        self.outcomes["failed"] += 1
        self._agenda.order(UpgradeFailed(placement.id, why))
