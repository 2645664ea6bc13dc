"""Moves a running match to another worker. The match plays on until its journal is taken."""

from tickwright.gateway.placement import rebalancing
from tickwright.gateway.placement.agenda import Agenda
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.live_matches import LiveMatches
from tickwright.gateway.placement.orders import (
    Notify,
)
from tickwright.gateway.placement.state import SETTLED_AFTER_S, Attempt, Placement, Purpose, State
from tickwright.gateway.placement.upgrades import Upgrades
from tickwright.gateway.placement.workers import WorkerEntry
from tickwright.protocol.pb import control_pb2 as control

_PREPARE_MOVE_S = 0.6
"""How long the owner has to write its checkpoint before a move.

This is a little more than the overlap that a new owner replays.
"""
_REBALANCES_A_REPORT = 8


class Moves:
    """Begins the moves for drains, rebalancing and upgrades, and undoes those that fail."""

    def __init__(self, live: LiveMatches, fleet: Fleet, agenda: Agenda, upgrades: Upgrades) -> None:
        self._live = live
        self._fleet = fleet
        self._agenda = agenda
        self._upgrades = upgrades
        self._attempts = live.attempts

    def try_drain(self, placement: Placement, now: float) -> None:
        """Begin to move a match off a draining worker, if another worker has room for it."""
        cost = self._fleet.cost_of(placement)
        record = placement.record
        able = self._fleet.able_to_run(record)
        willing = (each for each in able if each.fits(cost) and not each.report.overloaded)
        if upgrade := self._upgrades.attempt(placement, Purpose.DRAIN):
            self.prepare(placement, upgrade, now)
        elif target := self._fleet.best(willing, record.rules_hash):
            self.prepare(placement, Attempt(Purpose.DRAIN, target), now)

    def rebalance(self, worker: WorkerEntry, now: float) -> None:
        """Begin moving matches from busier workers to one that has just reported spare capacity."""
        rebalancing.note_load(worker, now)
        for _ in range(_REBALANCES_A_REPORT):
            placement = rebalancing.match_to_move_to(worker, self._fleet, self._live.by_id, now)
            if placement is None:
                return
            placement.stay_until = now + SETTLED_AFTER_S * 2**placement.rebalances
            placement.rebalances += 1
            self.prepare(placement, Attempt(Purpose.REBALANCE, worker), now)

    def prepare(self, placement: Placement, attempt: Attempt, now: float) -> None:
        """Book the new worker, and have the owner write a checkpoint.

        `try_move` follows on a timer.
        """
        owner = placement.require_worker()
        placement.enter(State.PREPARING_MOVE)
        placement.attempt = attempt
        self._fleet.book(attempt.worker, placement)
        if not placement.report.degraded:
            owner.leaving_core += placement.measured_core or 0
        self._agenda.order(Notify(owner.id, control.PrepareMove(match_id=placement.id)))
        self._agenda.set_timer(placement, now + _PREPARE_MOVE_S)

    def try_move(self, placement: Placement) -> None:
        """Go on with a prepared move, unless its new worker has gone or begun to drain."""
        attempt = placement.attempt
        if attempt and self._fleet.has(attempt.worker) and not attempt.worker.report.draining:
            self._attempts.begin(placement, attempt)
        else:
            placement.enter(State.RUNNING)
            self._attempts.end(placement)

    def on_failed(self, placement: Placement, attempt: Attempt, now: float) -> None:
        """Keep a match with its owner, or send it back there, and leave it alone for a while."""
        owner = placement.worker
        placement.stay_until = max(placement.stay_until, now + SETTLED_AFTER_S)
        if owner is None:
            self._live.wait(placement, now)
        elif placement.epoch == placement.claimed_epoch:
            placement.enter(State.RUNNING)
            if attempt.upgrade:  # The owner may have stopped the match for the upgrade.
                staying = control.PrepareMove(match_id=placement.id, call_off=True)
                self._agenda.order(Notify(owner.id, staying))
        elif attempt.purpose is not Purpose.MOVE_BACK:
            going_back = Attempt(Purpose.MOVE_BACK, owner, placement.report.degraded)
            self._attempts.begin(placement, going_back)
        else:
            self._agenda.drop(owner, placement.id, placement.epoch)
            self._live.lose_owner(placement, now)
