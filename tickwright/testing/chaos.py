"""Plays a simulated cluster through seeded faults, checking it throughout. See docs/cluster.md."""

import asyncio
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tickwright.clients import Client, Match, TickwrightError, connect, wire
from tickwright.cluster.background import Background
from tickwright.cluster.directory import LEASE_S
from tickwright.gateway.hooks import Hooks
from tickwright.server.settings import Settings
from tickwright.sim import View, World
from tickwright.store.folder import DataFolder
from tickwright.store.journals import Segmenting
from tickwright.testing import load_faults, tally
from tickwright.testing.cluster import Cluster, Host
from tickwright.testing.invariants import QUEUE_SEATS, Invariants
from tickwright.testing.load_invariants import LoadInvariants
from tickwright.testing.loop import run_virtual
from tickwright.testing.machine import Cpu
from tickwright.testing.scratch_database import ScratchDatabase
from tickwright.testing.shared_stores import Keys
from tickwright.testing.studio import Studio
from tickwright.transport.conditions import Conditions

_PLAYERS = 5
_MATCH_TICKS = 44
TINY_SEGMENTS = Segmenting(seconds=1, carry_bytes=1)
"""So that faults find every match with some segments archived, and others on their way."""
PUBLIC_ADDRESS = "192.0.2.5:80"
CHECK_EVERY_S = 0.2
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
    """When, what and where."""
    endings: Counter[str] = field(default_factory=Counter)
    moves: int = 0
    """Epochs beyond each match's first."""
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
        """Whether those were the only faults, so that nothing may have been taken for dead."""
        return self.seed % 5 == 1


def simulate_cluster(seed: int, seconds: float = 20, *, files: bool = False) -> ChaosReport:
    """Raises AssertionError for a broken invariant. A seed always gives the same run.

    With `files`, journals are files that every host shares, as on one machine, and not Redis's.
    """
    return run_seed(ChaosRun, seed, seconds, files=files)


def run_seed(kind: "type[ChaosRun]", seed: int, seconds: float, *, files: bool) -> ChaosReport:
    """As `simulate_cluster`, with the players and the checks of this kind of run."""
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


class ChaosRun:
    """One seed's cluster, players and faults."""

    _cluster: Cluster
    _checks: Invariants
    _studio: Studio

    def __init__(self, seed: int, random: Random, folder: DataFolder | None) -> None:
        self._random = random
        self._folder = folder
        self._report = ChaosReport(seed)
        self._healed = False
        self._busy: set[Host | str] = set()
        self._disturbed_until: dict[Host | str, float] = {}
        """For each host, and for the directory, when its last fault ends."""
        self._may_cut_replays = False
        self._calls = 0
        self._failed_visits: list[str] = []

    async def play(self, seconds: float) -> ChaosReport:
        loop, hooks = asyncio.get_running_loop(), Hooks()
        database = ScratchDatabase(loop.time)
        settings = Settings(
            hash_every=1, bots_after_s=3, seat_hold_s=20, loading_timeout_s=15, drain_timeout_s=20
        )
        if self._report.relayed:
            settings = settings.model_copy(update={"public_url": f"http://{PUBLIC_ADDRESS}"})
        game = load_faults.costly_game if self._report.is_loaded else tally.game
        cluster = Cluster(game, settings, database, self._random, hooks, self._folder)
        cluster.segmenting = TINY_SEGMENTS
        self._cluster = cluster
        self._studio = Studio(cluster, hooks, Random(self._report.seed))
        checks = self._checks = Invariants(cluster, database, hooks, self._studio)
        load_checks = LoadInvariants(cluster)
        for host in cluster.hosts:
            host.cpu = Cpu() if self._report.is_loaded else None
            cluster.boot(host)
        await asyncio.sleep(1)
        players, faults = Background(), Background()
        for number in range(_PLAYERS):
            players.spawn(self._player(number, Random(self._random.random())))
        kinds, harmless = self._choose_faults()
        heal_at, fault_at = loop.time() + seconds, loop.time() + 2
        while not (self._healed and not (players or faults) and await checks.has_settled()):
            if loop.time() >= fault_at and not self._healed:
                faults.spawn(self._inflict(self._random.choice(kinds)))
                fault_at += self._random.expovariate(1 / 2)
            self._healed = loop.time() >= heal_at
            assert loop.time() < heal_at + HEAL_WITHIN_S, (
                f"it did not settle: {await checks.outstanding()}"
            )
            checks.check()
            for host in filter(self._is_well, cluster.gateways):
                checks.check_lease_is_renewed(host)
            if self._report.is_loaded:
                load_checks.check_tick_rates(self._is_well)
            if self._report.is_only_loaded:
                load_checks.check_busy_is_not_dead()
                assert not self._failed_visits, f"a burst's player failed: {self._failed_visits}"
            await asyncio.sleep(CHECK_EVERY_S)
        report = self._report
        results = await checks.check_results(
            lossless=harmless, whole_replays=not self._may_cut_replays
        )
        for result in results:
            report.endings[wire.Ending.Name(result.ending)] += 1
            report.moves += result.epoch - 1
        assert not (harmless and report.ticks_lost), "a confirmed tick was lost"
        await faults.close()
        for host in cluster.hosts:
            host.machine.freeze()
        await database.close()
        return report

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
        cluster, random = self._cluster, self._random
        host, lasts_s = random.choice(cluster.hosts), random.choice([0.3, 2, 4, 4, 6, 10])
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
            host.machine.freeze()
        elif kind == "stop":
            host.machine.call(host.stop)
        else:
            host.cut_from = {
                s for s in ("directory", "database") if kind in ("isolate", f"lose {s}")
            }
            host.machine.deaf = kind in ("isolate", "lose clients")
        await asyncio.sleep(lasts_s)
        if host.machine.crashed:
            self._cluster.boot(host)
        else:
            host.cut_from = set()
            host.machine.deaf = False
            host.machine.thaw()

    async def _make_store_refuse(self, kind: str, lasts_s: float) -> None:
        cluster, redis = self._cluster, self._cluster.directory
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
        """The longest journals are over the limit, which must not cost the others anything."""
        redis, began = self._cluster.directory, asyncio.get_running_loop().time()
        redis.max_journal_bytes = max(map(len, redis.keys.journals.values()), default=math.inf) / 2
        await asyncio.sleep(lasts_s)
        for host in self._cluster.workers:
            if self._undisturbed_since(began - _AFTERMATH_S, host, "directory"):
                self._checks.check_only_long_journals_fail(host)
        redis.max_journal_bytes = math.inf

    async def _endure(self, store: str, lasts_s: float) -> None:
        """Wait while a store refuses writes. It must be shown, and must not cost the lobby."""
        cluster, began = self._cluster, asyncio.get_running_loop().time()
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
        return f"ws://{PUBLIC_ADDRESS}" if self._report.relayed else url

    async def _player(self, number: int, random: Random) -> None:
        """Plays until the cluster has healed, and then plays one match that must work."""
        device_id, proven = f"{number:016}", False
        while not proven:
            url = self._choose_url(random)
            with suppress(TickwrightError):
                async with connect(url, tally.game, trusted_network=True) as client:
                    await client.login(f"p{number}", device_id=device_id)
                    while not proven and (self._healed or random.random() < 0.9):
                        calm = self._healed and not self._busy
                        proven = await self._play_match(client, random) and calm
            await asyncio.sleep(1)

    async def _play_match(self, client: Client, random: Random) -> bool:
        mode = random.choice(["framesync", "statesync"])
        ticks = 4 if self._healed else _MATCH_TICKS
        if client.room and client.room.state.phase == wire.PHASE_LOBBY:
            await client.room.leave()
        if not client.room:
            await client.cancel_search()
        room = client.room
        if room is None and random.random() < 0.8:
            room = await client.find_match(
                "tally", mode=mode, seats=QUEUE_SEATS, late_join=True, options={"ticks": ticks}
            )
        elif room is None:
            room = await client.create_room("tally", mode=mode, options={"ticks": ticks})
            await room.start()
        await room.until(lambda state: state.phase in (wire.PHASE_IN_BATTLE, wire.PHASE_LOBBY))
        if room.state.phase == wire.PHASE_LOBBY:
            return False
        match = await room.match()
        try:
            self._follow(match)
            self._studio.serve(match, client.user_id)
            if random.random() < 0.15 and not self._healed:
                await asyncio.sleep(random.uniform(0, 8))
                await room.leave()
                return False
            result = await match.result()
        finally:
            match.close()
            self._report.ticks_lost += match.stats.confirmed_ticks_lost
            assert not match.stats.desyncs, f"a desync in {match.id}"
        await room.until(lambda state: state.match_id != match.id)
        return result.ending == wire.ENDING_FINISHED

    def _follow(self, match: Match) -> None:
        def call(_: View) -> tally.Call:
            self._calls += 1
            return tally.Call(number=self._calls)

        def confirmed(view: View) -> None:
            self._checks.confirmed(match, view, view.hash() if isinstance(view, World) else None)

        match.drive(call)
        match.watch(confirmed)
