"""Boots a simulated cluster and plays it through seeded faults, checking it throughout.

Each simulation is a subclass of `ChaosRun`, with a game, players and checks of its own.
"""

import asyncio
import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tickwright.clients import wire
from tickwright.cluster.background import Background
from tickwright.cluster.directory import LEASE_S
from tickwright.gateway.hooks import Hooks
from tickwright.server.settings import Settings
from tickwright.sim import Game
from tickwright.store.folder import DataFolder
from tickwright.store.journals import Segmenting
from tickwright.store.results import Results
from tickwright.testing import load_faults
from tickwright.testing.cluster import Cluster, Host
from tickwright.testing.invariants import Invariants
from tickwright.testing.loop import run_virtual
from tickwright.testing.scratch_database import ScratchDatabase
from tickwright.testing.shared_stores import Keys
from tickwright.testing.studio import Studio
from tickwright.transport.conditions import Conditions

_TINY_SEGMENTS = Segmenting(seconds=1, carry_bytes=1)
"""Segments so short that faults find every match with some archived and others on their way."""
_PUBLIC_ADDRESS = "192.0.2.5:80"
_CHECK_EVERY_S = 0.2
HEAL_WITHIN_S = 240
_PROCESS_FAULTS = ("kill", "power cut", "freeze", "stop")
_NETWORK_FAULTS = ("isolate", "lose directory", "lose database", "lose clients")
_STORE_FAULTS = ("directory down", "directory emptied", "database down")
# The store still answers. Half the seeds have these, so that the others are no milder for them.
_REFUSALS = (
    "directory read-only",
    "directory behind",
    "directory full",
    "directory limits journals",
    "database read-only",
    "database slow",
)
_LOAD_FAULTS = ("burst", "burst", "starve", "starve", "directory slow", "database slow")
_NEED_CPU_TIME = ("burst", "starve")
# These may leave a match that has finished with only a part of its replay, or with none.
_COSTS_REPLAYS = {
    "directory emptied",
    "directory behind",
    "directory full",
    "directory limits journals",
}
_LEAVES_LINKS_UP = {"directory full", "directory limits journals", "lose clients", "burst"}
_NOTICED_WITHIN_S = 1.5
_AFTERMATH_S = 2 * LEASE_S
"""For this long after a fault, the lobby may still change hands because of it."""
# While journals can be written, none of these may cost a confirmed tick or a match.
_HARMLESS = {
    *_PROCESS_FAULTS,
    "lose database",
    "lose clients",
    "database down",
    "database read-only",
    "database slow",
    "burst",
    "starve",
}


@dataclass
class ChaosReport:
    """What happened in one run."""

    seed: int
    faults: list[tuple[float, str, str]] = field(default_factory=list)
    """Each fault's time, kind and target."""
    endings: Counter[str] = field(default_factory=Counter)
    moves: int = 0
    """How many epochs the matches had beyond their first."""
    ticks_lost: int = 0

    @property
    def relayed(self) -> bool:
        """Whether players came through one port, with the gateways relaying their matches."""
        return self.seed % 4 == 3

    @property
    def is_loaded(self) -> bool:
        """Whether work took CPU time, and there were bursts, starved hosts and slow stores."""
        return self.seed % 5 in (1, 4)

    @property
    def is_only_loaded(self) -> bool:
        """Whether load was the only kind of fault, so that no process may have been given up on."""
        return self.seed % 5 == 1


def run_seed(kind: "type[ChaosRun]", seed: int, seconds: float, *, files: bool) -> ChaosReport:
    """Play one seed of a simulation, with faults for `seconds`. Raises AssertionError."""
    random = Random(seed)
    conditions = Conditions(
        latency_ms=60, jitter_ms=40, loss=random.choice([0, 0.02, 0.1]), seed=seed
    )
    if not files:
        return run_virtual(kind(seed, random, None).play(seconds), conditions)
    with TemporaryDirectory() as root:
        folder = DataFolder(Path(root))
        folder.prepare()
        return run_virtual(kind(seed, random, folder).play(seconds), conditions)


class ChaosRun(ABC):
    """One seed's cluster, players and faults. The cluster has *healed* once no new fault begins."""

    _first_fault_s: float = 2
    _mean_fault_gap_s: float = 2
    _if_unsettled = "it did not settle"
    """What it most likely means if the run does not come to an end."""

    _database: ScratchDatabase
    _cluster: Cluster
    _checks: Invariants
    _studio: Studio

    def __init__(self, seed: int, random: Random, folder: DataFolder | None) -> None:
        self._random = random
        self._folder = folder
        self._report = ChaosReport(seed)
        self._hooks = Hooks()
        self._players = Background()
        self._faults = Background()
        self._healed = False
        self._busy: set[Host | str] = set()
        """The hosts and stores that have a fault now."""
        self._disturbed_until: dict[Host | str, float] = {}
        """For each host, and for the directory, when its last fault ends."""
        self._may_cut_replays = False
        self._calls = 0
        """Numbers the players' inputs and commands, so that each can be found in a replay."""
        self._failed_visits: list[str] = []

    async def play(self, seconds: float) -> ChaosReport:
        """Boot the cluster, inflict faults for `seconds`, let it settle, and check the outcome."""
        await self._boot()
        self._start_players()
        kinds, harmless = self._choose_faults()
        if not any(host.cpu for host in self._cluster.hosts):
            kinds = [each for each in kinds if each not in _NEED_CPU_TIME]
        await self._inflict_until_settled(kinds, seconds)
        results = [each.result for each in await Results(self._database).history("", 0, 9999)]
        for result in results:
            self._report.endings[wire.Ending.Name(result.ending)] += 1
            self._report.moves += result.epoch - 1
        await self._check_outcome(results, harmless=harmless)
        assert not (harmless and self._report.ticks_lost), "a confirmed tick was lost"
        await self._faults.close()
        for host in self._cluster.hosts:
            host.process.freeze()
        await self._database.close()
        return self._report

    # ---- What each simulation supplies ----

    @abstractmethod
    def _game(self) -> Game:
        """Return the game that the workers load at first."""

    @abstractmethod
    def _settings(self) -> Settings:
        """Return the settings of every gateway and worker."""

    @abstractmethod
    def _player_count(self) -> int:
        """Return how many players there are."""

    @abstractmethod
    async def _player(self, number: int, random: Random) -> None:
        """Act as one player, and return some time after the cluster has healed."""

    @abstractmethod
    async def _check_outcome(self, results: list[wire.MatchResult], *, harmless: bool) -> None:
        """Check the settled cluster. If the faults were `harmless`, nothing may have been lost."""

    def _make_studio(self) -> Studio:
        """Make the studio's backend. By default its hooks are not the cluster's, so it is idle."""
        return Studio(self._cluster, Hooks(), Random(self._report.seed))

    def _before_boot(self) -> None:  # noqa: B027
        """Prepare the cluster, which has been made but is not yet running."""

    def _check_now(self) -> None:  # noqa: B027
        """Make the simulation's own checks of the running cluster, several times a second."""

    async def _has_settled(self) -> bool:
        """Whether the players have finished, the faults are over, and no work is outstanding."""
        is_quiet = self._healed and not self._players and not self._faults
        return is_quiet and await self._checks.has_settled()

    # ---- The boot and the faults, which all simulations share ----

    async def _boot(self) -> None:
        settings = self._settings()
        if self._report.relayed:
            settings = settings.model_copy(update={"public_url": f"http://{_PUBLIC_ADDRESS}"})
        self._database = ScratchDatabase(asyncio.get_running_loop().time)
        self._cluster = Cluster(
            self._game(), settings, self._database, self._random, self._hooks, self._folder
        )
        self._cluster.segmenting = _TINY_SEGMENTS
        self._studio = self._make_studio()
        self._checks = Invariants(self._cluster, self._database, self._hooks, self._studio)
        self._before_boot()
        for host in self._cluster.hosts:
            self._cluster.boot(host)
        await asyncio.sleep(1)

    def _start_players(self) -> None:
        for number in range(self._player_count()):
            self._players.spawn(self._player(number, Random(self._random.random())))

    async def _inflict_until_settled(self, kinds: list[str], seconds: float) -> None:
        loop = asyncio.get_running_loop()
        heal_at = loop.time() + seconds
        fault_at = loop.time() + self._first_fault_s
        while not await self._has_settled():
            if loop.time() >= fault_at and not self._healed:
                self._faults.spawn(self._inflict(self._random.choice(kinds)))
                fault_at += self._random.expovariate(1 / self._mean_fault_gap_s)
            self._healed = loop.time() >= heal_at
            assert loop.time() < heal_at + HEAL_WITHIN_S, (
                f"{self._if_unsettled}: {await self._checks.outstanding()}"
            )
            self._checks.check()
            self._check_now()
            await asyncio.sleep(_CHECK_EVERY_S)

    def _choose_faults(self) -> tuple[list[str], bool]:
        """The kinds to draw from, and whether none of them may cost a tick or a match."""
        if self._report.is_only_loaded:
            return list(_LOAD_FAULTS), True
        kinds = [*_PROCESS_FAULTS * 2, *_NETWORK_FAULTS, *_STORE_FAULTS]
        if self._report.seed % 4 >= 2:
            kinds += _REFUSALS * 3
        if self._report.is_loaded:
            kinds += _LOAD_FAULTS * 3
        harmless = self._random.random() < 0.3
        return [each for each in kinds if each in _HARMLESS or not harmless], harmless

    async def _inflict(self, kind: str) -> None:
        cluster = self._cluster
        random = self._random
        host = random.choice(cluster.hosts)
        lasts_s = random.choice([0.3, 2, 4, 4, 6, 10])
        subject = kind.partition(" ")[0]
        target = subject if subject in ("directory", "database", "burst") else host
        if target in self._busy:
            return
        self._busy.add(target)
        self._may_cut_replays |= kind in _COSTS_REPLAYS and not self._folder
        where = target if isinstance(target, str) else host.address
        self._report.faults.append(
            (round(asyncio.get_running_loop().time(), 3), f"{kind} for {lasts_s} s", where)
        )
        if target != "database" and kind not in _LEAVES_LINKS_UP:
            # A process that is stopped drains for as long as it needs.
            ends_in_s = HEAL_WITHIN_S if kind == "stop" else lasts_s
            ends_at = asyncio.get_running_loop().time() + ends_in_s
            self._disturbed_until[target] = max(ends_at, self._disturbed_until.get(target, 0))
        if kind in _REFUSALS:
            await self._make_store_refuse(kind, lasts_s)
        elif kind == "burst":
            self._failed_visits += await load_faults.burst(lambda: self._choose_url(random))
        elif kind == "starve":
            await load_faults.starve(host, random, lasts_s)
        elif kind == "directory slow":
            await load_faults.slow_directory(cluster, random, lasts_s)
        elif isinstance(target, str):
            cluster.down.add(target)
            if kind == "directory emptied":
                cluster.directory.fail_over(Keys())
            await asyncio.sleep(lasts_s)
            cluster.down.remove(target)
        else:
            await self._disturb_host(host, kind, lasts_s)
        self._busy.remove(target)

    async def _disturb_host(self, host: Host, kind: str, lasts_s: float) -> None:
        if kind in ("kill", "power cut"):
            self._cluster.crash(host, silently=kind == "power cut")
        elif kind == "freeze":
            host.process.freeze()
        elif kind == "stop":
            host.process.call(host.stop)
        else:
            host.cut_from = {
                s for s in ("directory", "database") if kind in ("isolate", f"lose {s}")
            }
            host.process.deaf = kind in ("isolate", "lose clients")
        await asyncio.sleep(lasts_s)
        if host.process.crashed:
            self._cluster.boot(host)
        else:
            host.cut_from = set()
            host.process.deaf = False
            host.process.thaw()

    async def _make_store_refuse(self, kind: str, lasts_s: float) -> None:
        cluster = self._cluster
        redis = self._cluster.directory
        if kind == "directory read-only":  # A planned failover, before the address has moved.
            redis.is_read_only = True
            await self._endure("directory", lasts_s)
            redis.is_read_only = False
            redis.fail_over(redis.replica())
        elif kind == "directory behind":
            replica = redis.replica()
            await asyncio.sleep(lasts_s / 3)
            redis.fail_over(replica)
        elif kind == "directory full" and self._random.random() < 0.5:
            redis.max_bytes = redis.used_bytes  # A match that ends makes room.
            await asyncio.sleep(lasts_s)
            redis.max_bytes = math.inf
        elif kind == "directory full":
            redis.max_bytes = 0
            await self._endure("directory", lasts_s)
            redis.max_bytes = math.inf
        elif kind == "directory limits journals":
            await self._limit_journals(lasts_s)
        elif kind == "database read-only":
            cluster.is_database_read_only = True
            await self._endure("database", lasts_s)
            cluster.is_database_read_only = False
        else:  # Opening a lobby then takes longer than its lease.
            cluster.database_delay_s = self._random.uniform(1.1, 1.8)
            await asyncio.sleep(2 * lasts_s)
            cluster.database_delay_s = 0

    async def _limit_journals(self, lasts_s: float) -> None:
        """Limit the length of journals for a while, and check that only the longest ones fail."""
        redis = self._cluster.directory
        began = asyncio.get_running_loop().time()
        redis.max_journal_bytes = max(map(len, redis.keys.journals.values()), default=math.inf) / 2
        await asyncio.sleep(lasts_s)
        for host in self._cluster.workers:
            if self._undisturbed_since(began - _AFTERMATH_S, host, "directory"):
                self._checks.check_only_long_journals_fail(host)
        redis.max_journal_bytes = math.inf

    async def _endure(self, store: str, lasts_s: float) -> None:
        """Wait while a store refuses writes.

        Check that metrics show it, and that the lobby stays.
        """
        cluster = self._cluster
        began = asyncio.get_running_loop().time()
        terms = self._checks.lobby_terms()
        await asyncio.sleep(lasts_s)
        for host in cluster.hosts:
            if lasts_s > _NOTICED_WITHIN_S and self._undisturbed_since(began, host):
                self._checks.check_outage_is_shown(host, store, began)
        if self._undisturbed_since(began - _AFTERMATH_S, *cluster.gateways, "directory"):
            self._checks.check_lobby_has_stayed(terms)

    def _undisturbed_since(self, time: float, *targets: Host | str) -> bool:
        return all(self._disturbed_until.get(each, 0) < time for each in targets)

    def _is_well(self, host: Host) -> bool:
        """Whether a host and the directory have had time to get over their last faults."""
        now = asyncio.get_running_loop().time()
        return self._undisturbed_since(now - _AFTERMATH_S, host, "directory")

    def _choose_url(self, random: Random) -> str:
        gateway = random.choice(self._cluster.gateways).address
        url = f"{'kcp' if random.random() < 0.15 else 'tcp'}://{gateway}"
        return f"ws://{_PUBLIC_ADDRESS}" if self._report.relayed else url
