"""One battle worker as the lobby sees it, and whether it has the capacity for another match."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tickwright.gateway.placement.costs import Cost
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control

STARTS_AT_ONCE = 16
"""The most starts under way on one worker, so that a crowd of restores waits in the lobby."""
MOVES_AT_ONCE = 2
"""The most moves under way to one worker.

This is fewer, since a match plays on while it waits but stands still once its move has begun.
"""
# How much unmeasured load a worker takes on before it waits to measure it, as shares of its limit.
_FIRST_STEP = 1 / 3
_LATER_STEP = 1 / 8
"""A smaller step, since a host that throttles a worker gives no sign before the quota."""
_SETUP_SPREAD_S = 5.0
"""A setup counts as if its CPU time were spread over this long."""
_RESERVE = 0.05
"""How far past its limit a worker takes matches that have begun, so that a new worker can hold all
that a full one did."""
_RESERVE_UP_TO = 0.95
_LEAST_CORE = 1e-6
_UNLIMITED = control.WorkerLoad(limit=math.inf, core_share=1)
"""The load limit of a worker of the first release, which says only if it is overloaded."""


class StartQueue:
    """The matches on their way to one worker, oldest first. Only the first few may proceed."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._match_ids: dict[str, None] = {}

    def add(self, match_id: str) -> None:
        """Put a match at the back of the queue."""
        self._match_ids[match_id] = None

    def discard(self, match_id: str) -> None:
        """Take a match out of the queue, if it is there."""
        self._match_ids.pop(match_id, None)

    def front(self) -> list[str]:
        """The matches that may proceed, including those that already have."""
        return list(islice(self._match_ids, self._at_once))


@dataclass(frozen=True)
class Booking:
    """A match's claim on a worker."""

    seats: int
    unmeasured: Cost | None
    """The match's expected cost, while the worker's last report does not include it."""


class WorkerEntry:
    """One worker, from its hello until it exits or its lease lapses.

    Its load is what it last reported, plus the expected cost of each match that the report did not
    measure. So the lobby cannot overfill it between two reports.
    """

    def __init__(self, worker_id: str, hello: control.WorkerHello) -> None:
        self.id = worker_id
        self.hello = hello
        self.report = hello.report
        self.silent_s = 0.0
        self.stalled_in = ""
        """The match that the supervisor has seen the worker stuck in, since its last report."""
        self.has_refused = False
        """Whether the worker has refused a new match as full, since its last report."""
        self.busy_since: float | None = None
        """Since when the worker has been busy enough to give matches to an idle one."""
        self.leaving_core = 0.0
        """The cost of the matches that the last report counted, and that are now moving away."""
        self.matches: dict[str, Booking] = {}
        """The booking of each match that is on the worker, or on its way there."""
        self.seats = 0
        self.starts = StartQueue(STARTS_AT_ONCE)
        self.moves = StartQueue(MOVES_AT_ONCE)
        self._unmeasured = 0
        self._guesses = 0
        self._unmeasured_core = 0.0
        self._unmeasured_setup_s = 0.0

    @property
    def load(self) -> control.WorkerLoad:
        """The load that the worker last reported."""
        return self.report.load if self.report.HasField("load") else _UNLIMITED

    @property
    def expected_load(self) -> float:
        """The share of its time that the worker will be busy, once all its matches run."""
        return self.load.used + self._unmeasured_core / self.load.core_share

    @property
    def free_core(self) -> float:
        """The share of a core that the worker can still give to matches."""
        return (self.load.limit - self.expected_load) * self.load.core_share

    @property
    def free_slots(self) -> int:
        """How many more matches `max_matches` allows the worker."""
        return self.hello.max_matches - len(self.matches)

    def runs(self, rules_hash: str) -> bool:
        """Whether the worker has a build with this rules hash."""
        return any(each.rules_hash == rules_hash for each in self.manifests())

    def current_builds(self) -> list[control.Build]:
        """Return the builds for new matches. An edit under `--reload` replaces any version."""
        builds = self.hello.builds
        latest_edits = {each.manifest.name: each for each in builds if each.code_digest}
        return [*(each for each in builds if not each.code_digest), *latest_edits.values()]

    def manifests(self) -> Iterator[wire.Manifest]:
        """Yield the manifest of every build, and of the earlier builds that each brings along."""
        for build in self.hello.builds:
            yield build.manifest
            yield from build.earlier

    def offers(self, build: control.Build, since_ms: float) -> bool:
        """Whether the worker has this build, and has offered it only since `since_ms`."""

        def identity(it: control.Build) -> tuple[object, ...]:
            return it.manifest.rules_hash, it.code_digest, list(it.upgrades_from)

        recent = (each for each in self.hello.builds if each.offered_at_ms >= since_ms)
        return identity(build) in map(identity, recent)

    def manifest_for(self, match: control.SavedMatch) -> wire.Manifest | None:
        """Return the manifest of a match's rules, or of a build that differs only in content."""
        wanted = (match.settings.game, match.game_version)
        alike = [each for each in self.manifests() if (each.name, each.version) == wanted]
        return max(alike, key=lambda each: each.rules_hash == match.rules_hash, default=None)

    def can_rebuild(self, match: control.SavedMatch) -> bool:
        """Whether the worker could make the match's rules again, from its journal's content."""
        wanted = (match.settings.game, match.game_version)
        builds = [each for each in self.hello.builds if each.takes_content]
        manifests = (each for build in builds for each in (build.manifest, *build.earlier))
        return any((each.name, each.version) == wanted for each in manifests)

    def fits(self, cost: Cost) -> bool:
        """Whether the worker has room for a match that has begun. An empty worker takes any."""
        reserve = max(min(_RESERVE, _RESERVE_UP_TO - self.load.limit), 0) * self.load.core_share
        return self.free_slots > 0 and (not self.matches or cost.core <= self.free_core + reserve)

    def admits(self, cost: Cost) -> bool:
        """Whether the worker may be given a new match, whose cost is only an estimate.

        Matches that it has yet to measure may take only half of what was free, and only so much in
        all. A burst therefore fills the worker in shrinking steps, and each step is measured before
        the next. While there is only a guess, a step is one match.
        """
        if self.report.overloaded or self.has_refused or self.free_slots <= 0:
            return False
        if not self._unmeasured:
            return not self.matches or cost.core <= self.free_core
        load = self.load
        if cost.is_guess and self._guesses and load is not _UNLIMITED:
            return False
        step = max(_FIRST_STEP * load.limit - load.used, _LATER_STEP * load.limit)
        outstanding = self._unmeasured_core + self._unmeasured_setup_s / _SETUP_SPREAD_S
        return outstanding < step * load.core_share and outstanding + cost.core <= self.free_core

    def space(self, cost: Cost) -> int:
        """Estimate how many more new matches of this cost the worker would admit in the end."""
        if self.report.draining or self.report.overloaded:
            return 0
        fitting = int(min(self.free_core / max(cost.core, _LEAST_CORE), self.free_slots))
        at_least = 0 if self.matches else 1
        return max(fitting, at_least)

    def book(self, match_id: str, booking: Booking) -> None:
        """Count a match in the worker's load, in place of any earlier booking of that match."""
        if earlier := self.matches.get(match_id):
            self._count(earlier, -1)
        self.matches[match_id] = booking
        self._count(booking, 1)

    def release(self, match_id: str) -> None:
        """Stop counting a match in the worker's load."""
        if booking := self.matches.pop(match_id, None):
            self._count(booking, -1)

    def _count(self, booking: Booking, sign: int) -> None:
        self.seats += sign * booking.seats
        if cost := booking.unmeasured:
            self._unmeasured += sign
            self._guesses += sign * cost.is_guess
            self._unmeasured_core += sign * cost.core
            self._unmeasured_setup_s += sign * cost.setup_s
