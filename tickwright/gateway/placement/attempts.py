"""Takes a match through one attempt to start on a worker: its queue, an epoch, and the order."""

from collections.abc import Mapping

from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.orders import (
    ClaimEpoch,
    StartOnWorker,
)
from tickwright.gateway.placement.state import Attempt, Placement, State
from tickwright.gateway.placement.upgrades import Upgrades
from tickwright.gateway.placement.workers import StartQueue, WorkerEntry


class Attempts:
    """The steps that every launch, recovery and move shares, once a worker has been chosen."""

    def __init__(
        self, by_id: Mapping[str, Placement], fleet: Fleet, agenda: Agenda, upgrades: Upgrades
    ) -> None:
        self._by_id = by_id
        self._fleet = fleet
        self._agenda = agenda
        self._upgrades = upgrades

    def begin(self, placement: Placement, attempt: Attempt) -> None:
        """Book a match on the attempt's worker, and put it in that worker's queue."""
        placement.enter(State.QUEUED)
        placement.attempt = attempt
        self._fleet.book(attempt.worker, placement)
        attempt.queue.add(placement.id)
        self._advance(attempt.queue, attempt.worker)

    def start(self, placement: Placement, attempt: Attempt) -> None:
        """Ask the attempt's worker to run a match whose epoch has been claimed."""
        placement.enter(State.STARTING)
        # A start that is rejoined has an older roster, which the worker's next report will show.
        attempt.sent_roster_revision = placement.roster_revision
        cost = self._fleet.cost_of(placement)
        message = placement.start_message(cost.core, degraded=attempt.is_degraded)
        if attempt.upgrade:
            message.upgrade_to = attempt.upgrade.manifest.rules_hash
            placement.upgrade.worker_id = attempt.worker.id
        self._agenda.request(placement, StartOnWorker(attempt.worker.id, message, attempt.purpose))

    def end(self, placement: Placement) -> None:
        """End a match's attempt, if it has one, and let the next in the queue proceed."""
        if attempt := placement.attempt:
            placement.attempt = None
            self.release(placement, attempt.worker)
            attempt.queue.discard(placement.id)
            if self._fleet.has(attempt.worker):
                self._advance(attempt.queue, attempt.worker)

    def release(self, placement: Placement, worker: WorkerEntry) -> None:
        """Stop counting the match in a worker's load, unless it is there or on its way there."""
        is_on_its_way = placement.attempt and placement.attempt.worker is worker
        if placement.worker is not worker and not is_on_its_way:
            # A match that was moving back is released twice: by its owner, and by its attempt.
            worker.release(placement.id)

    def _advance(self, queue: StartQueue, worker: WorkerEntry) -> None:
        """Claim an epoch for each match that has reached the front of a worker's queue."""
        for match_id in queue.front():
            placement = self._by_id.get(match_id)
            if placement and placement.attempt and placement.state is State.QUEUED:
                placement.enter(State.CLAIMING)
                self._upgrades.on_claiming(placement, placement.attempt)
                owner_id = placement.worker.id if placement.worker else ""
                stand_still = placement.attempt.upgrade is not None
                claim = ClaimEpoch(placement.record, worker.id, owner_id, stand_still)
                self._agenda.request(placement, claim)
