"""The table of live matches, and the transitions that change a match's owner or end the match."""

from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.attempts import Attempts
from tickwright.gateway.placement.dispatcher import Dispatcher
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.orders import (
    Conclude,
    Erase,
    MatchRunning,
)
from tickwright.gateway.placement.state import Placement, State, WorkerSearch
from tickwright.gateway.placement.upgrades import Upgrades
from tickwright.gateway.placement.workers import WorkerEntry
from tickwright.protocol import wire


class LiveMatches:
    """Gives matches their owners, takes owners away, and forgets the matches that are over."""

    def __init__(
        self, fleet: Fleet, agenda: Agenda, dispatcher: Dispatcher, upgrades: Upgrades
    ) -> None:
        self._fleet = fleet
        self._agenda = agenda
        self._dispatcher = dispatcher
        self.by_id: dict[str, Placement] = {}
        self.owned = 0
        """How many of the matches have a worker."""
        self.attempts = Attempts(self.by_id, fleet, agenda, upgrades)

    def add(self, placement: Placement) -> None:
        """Enter a match that has no worker yet."""
        self.by_id[placement.id] = placement

    def set_owner(self, placement: Placement, worker: WorkerEntry, now: float) -> None:
        """Make a worker the owner of a match, under the latest epoch, and drop any former owner."""
        former = placement.worker
        former_epoch = placement.epoch
        self._dispatcher.discard(placement)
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
        self._fleet.book(worker, placement)
        self.attempts.end(placement)
        self._agenda.order(MatchRunning(placement.id))
        if former:
            self.attempts.release(placement, former)
            self._agenda.drop(former, placement.id, former_epoch)

    def lose_owner(self, placement: Placement, now: float) -> None:
        """Take a match's owner away, and recover the match.

        A move that is waiting for an answer carries on instead.
        """
        self._clear_owner(placement)
        if not self._agenda.awaits_answer(placement):
            self.attempts.end(placement)
            # A timer lets workers that are lost together all be removed before one is chosen.
            self.wait(placement, now)

    def wait(self, placement: Placement, until: float) -> None:
        """Have a match that has no worker look for one at this time."""
        self._dispatcher.discard(placement)
        placement.enter(State.WAITING)
        self._agenda.set_timer(placement, until)

    def conclude(self, placement: Placement, result: wire.MatchResult) -> None:
        """Close a match that has its result, and order its room to be told."""
        self.close(placement, State.ENDED)
        placement.begun = True
        self._agenda.order(Conclude(result))

    def close(self, placement: Placement, state: State) -> None:
        """Put a match in a final state, and remove it from the table."""
        self._dispatcher.discard(placement)
        placement.enter(state)
        del self.by_id[placement.id]
        self._clear_owner(placement)
        # A claim that is under way would write the record again after it was erased.
        if not self._agenda.awaits_answer(placement):
            self._clean_up(placement)

    def take_answer(self, match_id: str) -> Placement | None:
        """Note that a match's request was answered, and return the match unless it is over."""
        placement = self._agenda.take_asker(match_id)
        if placement.is_over:
            self._clean_up(placement)
            return None
        return placement

    def _clear_owner(self, placement: Placement) -> None:
        if former := placement.worker:
            self.owned -= 1
            placement.worker = None
            self.attempts.release(placement, former)

    def _clean_up(self, placement: Placement) -> None:
        self.attempts.end(placement)
        if placement.state is State.CANCELLED:
            self._agenda.order(Erase(placement.id))
