"""What must hold in a simulated cluster that has too much to do.

- When work takes CPU time, a match on a healthy worker keeps its tick rate.
- When load is the only fault, no lease lapses, no start is repeated, neither store is marked down,
  and every match of a burst is played.
"""

import asyncio
from collections.abc import Callable

from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.battle.worker import Worker
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.placement.workers import WorkerEntry
from tickwright.testing.cluster import Cluster, Host

_RATE_WINDOW_S = 3.0
_TICKS_IN_DOUBT = 2
"""How many ticks a window may lack: its ends fall between ticks, and a lane change delays one."""


class LoadInvariants:
    """Watches a cluster whose hosts have a model of CPU time. Each check raises AssertionError."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._windows: dict[Match, tuple[float, int]] = {}
        """For each match whose rate is being measured, the time and the tick when that began."""
        self._term = 0
        self._leases: dict[str, WorkerEntry] = {}

    def check_tick_rates(self, is_well: Callable[[Host], bool]) -> None:
        """Check that no burst or recovery slows the running matches of a worker that is well."""
        now = asyncio.get_running_loop().time()
        earlier = self._windows
        self._windows = {}
        for host in filter(is_well, self._cluster.workers):
            for match in _at_full_rate(host):
                began_at, first_tick = earlier.get(match, (now, match.world.tick))
                if now - began_at < _RATE_WINDOW_S:
                    self._windows[match] = began_at, first_tick
                    continue
                ticks = match.world.tick - first_tick
                due = (now - began_at) * match.game.tick_hz
                assert ticks >= due - _TICKS_IN_DOUBT, f"{match.id} ran {ticks} ticks of {due:.0f}"

    def check_busy_is_not_dead(self) -> None:
        """Check that load alone has lapsed no lease, repeated no start, and downed no store."""
        for host in self._cluster.hosts:
            running = host.running
            if running is None:
                continue
            # A slow journal store is shown, since matches play on without waiting for it.
            metrics = running.metrics()
            is_up = metrics["directory_up"] and metrics.get("database_up", True)
            assert is_up, f"{host.address} took a slow store for one that is down"
            if isinstance(running, Gateway):
                self._check_lobby(running)

    def _check_lobby(self, gateway: Gateway) -> None:
        lobby = gateway.lobby
        if lobby is None:
            return
        self._term = self._term or gateway.bus.term
        assert gateway.bus.term == self._term, "a busy lobby was replaced"
        workers = lobby.fleet.workers
        self._leases = workers | self._leases
        for worker_id, lease in self._leases.items():
            assert workers.get(worker_id) is lease, f"{worker_id} was busy, and lost its lease"
        for placement in lobby.placements.live.values():
            assert not placement.search.failures, f"{placement.id} was started again"


def _at_full_rate(host: Host) -> list[Match]:
    """The matches that a host's worker owes their full tick rate."""
    worker = host.running
    if not isinstance(worker, Worker) or worker.metrics()["degraded_matches"]:
        return []
    return [each for each in worker.matches.values() if each.phase is Phase.RUNNING]
