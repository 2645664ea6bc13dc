"""The battle workers as the lobby sees them: their builds, their load, and their leases."""

from collections.abc import Collection, Iterable, Mapping

from tickwright.gateway.placement.costs import UNKNOWN_COST, Cost, CostTable
from tickwright.gateway.placement.state import Placement, State
from tickwright.gateway.placement.workers import Booking, WorkerEntry
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control

# Measured load lags and wobbles, so it decides only between workers that differ by a tenth.
_LOAD_STEP = 0.1


class Fleet:
    """The enrolled workers, and the builds that new matches get.

    Anyone may read the fleet. Workers join and leave it only through the `Placer`.
    """

    def __init__(self, lease_s: float) -> None:
        self.workers: dict[str, WorkerEntry] = {}
        self.costs = CostTable()
        self._lease_s = lease_s
        self._builds: dict[str, control.Build] = {}

    def games(self) -> dict[str, wire.Manifest]:
        """The build of each game that new matches get."""
        return {name: build.manifest for name, build in sorted(self._builds.items())}

    def build(self, game: str) -> control.Build:
        """The build that new matches of this game get. Raises TickwrightError if there is none."""
        if not self.workers:
            raise TickwrightError(wire.SERVER_FULL, "no battle worker is ready yet")
        if game not in self._builds:
            message = f"there is no game {game!r} here, only {', '.join(sorted(self._builds))}"
            raise TickwrightError(wire.UNKNOWN_GAME, message)
        return self._builds[game]

    def has(self, worker: WorkerEntry) -> bool:
        """Whether this entry is still enrolled. A lost worker that says hello gets a new entry."""
        return self.workers.get(worker.id) is worker

    def cost_of(self, placement: Placement) -> Cost:
        """Return a match's expected cost: its measured one, or else that of others of its kind."""
        if placement.measured_core is not None:
            return Cost(placement.measured_core)
        if known := self.costs.of_kind(placement.kind):
            return known
        record = placement.record
        if record.HasField("expected_cost"):
            return Cost(record.expected_cost)
        typical = self.costs.of_build(record.rules_hash)
        return typical._replace(core=max(typical.core, UNKNOWN_COST.core))

    def space(self, rules_hash: str) -> int:
        """About how many more typical matches of a build could start."""
        cost = self.costs.of_build(rules_hash)
        return sum(each.space(cost) for each in self.workers.values() if each.runs(rules_hash))

    def newer_build(self, match: control.SavedMatch) -> control.Build | None:
        """Return the build that new matches get, if a match of this build could move to it."""
        build = self._builds.get(match.settings.game)
        if build is None or build.code_digest:  # Only a worker knows which edit a match has.
            return build
        is_new = build.manifest.rules_hash != match.rules_hash
        return build if is_new and match.game_version in build.upgrades_from else None

    def upgrade_for(self, placement: Placement) -> control.Build | None:
        """The build that a match should move to when it next changes worker, if any."""
        build = self.newer_build(placement.record) if placement.begun else None
        history = placement.upgrade
        if build and (history.is_ordered or build.offered_at_ms > history.failed_offer_ms):
            return build
        return None

    def awaits_upgrade(self, placement: Placement) -> bool:
        """Whether a match is waking or resuming, and is to take new rules as it does."""
        return placement.worker is None and self.upgrade_for(placement) is not None

    def able_to_upgrade(self, placement: Placement) -> list[WorkerEntry]:
        """Return the workers that could upgrade a match to a build.

        After a failed upgrade, only a worker that got the build later can have a fix.
        """
        build = self.upgrade_for(placement)
        if build is None:
            return []
        since_ms = min(placement.upgrade.failed_offer_ms + 1, build.offered_at_ms)
        return [each for each in self.workers.values() if each.offers(build, since_ms)]

    def able_to_run(self, match: control.SavedMatch, *, rescue: bool = False) -> list[WorkerEntry]:
        """The workers that could take a match, if they had the capacity.

        A `rescue` may also go to a worker that is draining, has other content, or has the other
        rules that its journal may name.
        """
        workers = self.workers.values()
        if rescue:
            return [
                each
                for each in workers
                if each.runs(match.rules_hash)
                or each.can_rebuild(match)
                or each.runs(match.other_rules_hash)
            ]
        return [e for e in workers if e.runs(match.rules_hash) and not e.report.draining]

    def best(
        self, workers: Iterable[WorkerEntry], rules_hash: str, tried: Collection[str] = ()
    ) -> WorkerEntry | None:
        """The least loaded of these workers, preferring one that has not been `tried`."""
        return min(
            workers,
            key=lambda each: (
                each.id in tried,
                not each.runs(rules_hash),
                each.report.draining,
                each.silent_s > self._lease_s / 2,
                max(each.expected_load / each.load.limit, each.report.busy_permille / 1000)
                // _LOAD_STEP,
                each.seats,
            ),
            default=None,
        )

    def book(self, worker: WorkerEntry, placement: Placement) -> None:
        """Count a match's expected cost in a worker's load, unless it is counted already."""
        if placement.id not in worker.matches:
            worker.book(placement.id, Booking(placement.settings.seats, self.cost_of(placement)))

    def take_costs(self, worker: WorkerEntry, live: Mapping[str, Placement]) -> None:
        """Learn costs from a worker's report, and re-estimate those that it has not measured."""
        measured = set()
        worker.leaving_core = 0
        for report in worker.report.matches:
            placement = live.get(report.match_id)
            if placement is None or not report.HasField("cost"):
                continue
            measured.add(placement.id)
            placement.measured_core = report.cost * (report.speed or 1)
            if placement.worker is not worker or placement.state is not State.RUNNING:
                worker.leaving_core += placement.measured_core
            elif not report.ended:
                known = self.costs.of_kind(placement.kind) or UNKNOWN_COST
                self.costs.learn(placement.kind, Cost(report.cost, report.setup_s or known.setup_s))
        for match_id, booking in list(worker.matches.items()):
            placement = live.get(match_id)
            expected = self.cost_of(placement) if placement and match_id not in measured else None
            if expected != booking.unmeasured:
                worker.book(match_id, Booking(booking.seats, expected))

    def enrol(self, worker_id: str, hello: control.WorkerHello) -> WorkerEntry:
        """Add a worker, or replace what is known of it."""
        worker = self.workers.setdefault(worker_id, WorkerEntry(worker_id, hello))
        worker.hello = hello
        self.renew(worker_id, hello.report)
        self._pick_builds()
        return worker

    def renew(self, worker_id: str, report: control.WorkerReport) -> WorkerEntry:
        """Renew a worker's lease. Raises TickwrightError if it must say hello first."""
        worker = self.workers.get(worker_id)
        if worker is None:
            raise TickwrightError(wire.UNAVAILABLE, "the lobby does not know this worker")
        was_draining = worker.report.draining
        worker.report = report
        worker.silent_s = 0
        worker.stalled_in = ""
        worker.has_refused = False
        if report.draining != was_draining:
            self._pick_builds()
        return worker

    def extend_lease(self, worker_id: str) -> None:
        """Renew the lease of a worker that has shown progress in some other way than a report."""
        if worker := self.workers.get(worker_id):
            worker.silent_s = 0

    def remove(self, worker_id: str) -> WorkerEntry | None:
        """Forget a worker, and return its entry if it had one."""
        if worker := self.workers.pop(worker_id, None):
            self._pick_builds()
        return worker

    def age_leases(self, elapsed_s: float) -> list[str]:
        """Add to each worker's silence. Returns the ids of those whose lease has lapsed."""
        for worker in self.workers.values():
            worker.silent_s += elapsed_s
        return [each.id for each in self.workers.values() if each.silent_s > self._lease_s]

    def _pick_builds(self) -> None:
        offers = [
            ((not worker.report.draining, build.manifest.version, build.offered_at_ms), build)
            for worker in self.workers.values()
            for build in worker.current_builds()
        ]
        offers.sort(key=lambda offer: offer[0])
        self._builds = {build.manifest.name: build for _, build in offers}
