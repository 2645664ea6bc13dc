"""Chooses the running matches that should move from a busy worker to one with time to spare.

A move stalls a match for a moment, so it has to be plainly worth that. A worker gives matches away
only above a load that a worker which takes them never reaches, so none comes straight back.

A match that has moved stays put for 30 s, and twice as long after each further move.
"""

from collections.abc import Mapping
from itertools import islice

from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.placement.state import Placement
from tickwright.gateway.placement.workers import WorkerEntry

# These loads are shares of a worker's limit.
_OVERLOADED_FROM = 1.12
_BUSY_FROM = 0.8
_IDLE_UP_TO = 0.5

_BUSY_FOR_S = 3.0
_CANDIDATES = 32
"""How many of a worker's matches are considered for a move, from the newest."""


def note_load(worker: WorkerEntry, now: float) -> None:
    """Keep track of how long a worker that has just reported has been busy."""
    if worker.load.used < _BUSY_FROM * worker.load.limit:
        worker.busy_since = None
    elif worker.busy_since is None:
        worker.busy_since = now


def match_to_move_to(
    target: WorkerEntry, fleet: Fleet, live: Mapping[str, Placement], now: float
) -> Placement | None:
    """Choose a match to move to this worker, from the busiest worker that has a suitable one."""
    if target.report.draining or target.report.overloaded or target.free_core <= 0:
        return None
    sources = [each for each in fleet.workers.values() if _may_give(each, now)]
    for source in sorted(sources, key=lambda each: -each.load.used):
        for match_id in islice(reversed(source.matches), _CANDIDATES):
            placement = live.get(match_id)
            is_free_to_move = placement and placement.worker is source and placement.can_move(now)
            if placement and is_free_to_move and _is_better_off(placement, source, target, fleet):
                return placement
    return None


def _may_give(worker: WorkerEntry, now: float) -> bool:
    if len(worker.matches) < 2:
        return False
    has_been_busy = worker.busy_since is not None and now - worker.busy_since >= _BUSY_FOR_S
    return has_been_busy or worker.report.metrics.get("degraded_matches", 0) > 0


def _is_better_off(
    placement: Placement, source: WorkerEntry, target: WorkerEntry, fleet: Fleet
) -> bool:
    cost = fleet.cost_of(placement)
    if target is source or not (target.runs(placement.record.rules_hash) and target.fits(cost)):
        return False
    if placement.report.degraded:
        return True
    source_load = source.load.used - source.leaving_core / source.load.core_share
    target_load = target.expected_load + cost.core / target.load.core_share
    if source_load > _OVERLOADED_FROM * source.load.limit:
        return target_load <= target.load.limit
    is_busy = source_load > _BUSY_FROM * source.load.limit
    return is_busy and target_load <= _IDLE_UP_TO * target.load.limit
