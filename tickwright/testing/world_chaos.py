"""The cluster simulation for drop-in worlds: players come and go under the faults of chaos.py."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from random import Random

from tickwright.battle.worker import Worker
from tickwright.clients import Client, TickwrightError, connect, wire
from tickwright.cluster.background import Background
from tickwright.gateway.backend.handlers import LiveMatch, add_event_handler
from tickwright.gateway.gateway import Gateway
from tickwright.gateway.hooks import Hooks
from tickwright.server.settings import Settings
from tickwright.sim import DropIn, Presence
from tickwright.store.results import Results
from tickwright.sync.replay import Replay
from tickwright.testing import chaos, meadow
from tickwright.testing.cluster import Cluster
from tickwright.testing.invariants import Invariants
from tickwright.testing.scratch_database import ScratchDatabase
from tickwright.testing.studio import Studio

_GAME = replace(
    meadow.game, tick_hz=4, drop_in=DropIn(hold_s=6, keep_empty_s=3, bots=2, replay_s=10)
)
_PLAYERS = 4
_SEATS = 3
_RECOVERY_S = 12
"""By this long after a fault there has been a lobby for at least `keep_empty_s`."""
_NEEDS_CPU_TIME = ("burst", "starve")


def simulate_worlds(seed: int, seconds: float = 20, *, files: bool = False) -> chaos.ChaosReport:
    """As `simulate_cluster`. Raises AssertionError for a broken invariant."""
    return chaos.run_seed(_WorldRun, seed, seconds, files=files)


class _WorldRun(chaos.ChaosRun):
    """In the end every player goes, so a seat that leaked would keep its world from ending."""

    async def play(self, seconds: float) -> chaos.ChaosReport:
        loop, hooks, report = asyncio.get_running_loop(), Hooks(), self._report
        database = ScratchDatabase(loop.time)
        public_url = f"http://{chaos.PUBLIC_ADDRESS}" if report.relayed else ""
        settings = Settings(hash_every=1, drain_timeout_s=20)
        settings = settings.model_copy(update={"public_url": public_url})
        cluster = Cluster(_GAME, settings, database, self._random, hooks, self._folder)
        cluster.segmenting = chaos.TINY_SEGMENTS
        self._cluster = cluster
        idle_studio = Studio(cluster, Hooks(), Random(report.seed))
        checks = self._checks = Invariants(cluster, database, hooks, idle_studio)
        departures: dict[str, tuple[str, int, int]] = {}

        async def note_departure(match: LiveMatch, event: meadow.Left, key: str) -> None:
            departures[key] = (match.id, match.tick, match.leavers[event.seat].seat)

        add_event_handler(hooks, meadow.Left, note_departure)
        for host in cluster.hosts:
            cluster.boot(host)
        await asyncio.sleep(1)
        players, faults = Background(), Background()
        for number in range(_PLAYERS):
            players.spawn(self._player(number, Random(self._random.random())))
        kinds, harmless = self._choose_faults()
        kinds = [each for each in kinds if each not in _NEEDS_CPU_TIME]
        heal_at, fault_at = loop.time() + seconds, loop.time() + 2
        calm_from, ended = loop.time(), set[str]()
        while players or faults or not await checks.has_settled() or self._open_rooms():
            if loop.time() >= fault_at and not self._healed:
                faults.spawn(self._inflict(self._random.choice(kinds)))
                fault_at += self._random.expovariate(1 / 2)
            self._healed = loop.time() >= heal_at
            assert loop.time() < heal_at + chaos.HEAL_WITHIN_S, (
                f"a seat leaked, or it did not settle: {await checks.outstanding()}"
            )
            checks.check()
            self._check_one_seat_each()
            calm_from = loop.time() + _RECOVERY_S if faults else calm_from
            self._check_rosters_of_ended(ended, is_calm=loop.time() > calm_from)
            await asyncio.sleep(chaos.CHECK_EVERY_S)
        results = [each.result for each in await Results(database).history("", 0, 9999)]
        for result in results:
            report.endings[wire.Ending.Name(result.ending)] += 1
            report.moves += result.epoch - 1
        assert not report.endings["ENDING_GAME_ERROR"], "the rules were told of a seat out of turn"
        assert not self._failed_visits, self._failed_visits[0]
        leaves = _check_replays(results, await checks.replays(), whole=harmless)
        if harmless:
            assert not report.ticks_lost, "a confirmed tick was lost"
            assert not report.endings["ENDING_WORKER_LOST"], "a world was lost"
            assert Counter(departures.values()) == Counter(leaves), "a departure was not paid once"
        await faults.close()
        for host in cluster.hosts:
            host.machine.freeze()
        await database.close()
        return report

    def _open_rooms(self) -> int:
        gateways = [host.running for host in self._cluster.gateways]
        return sum(e.lobby.rooms.count for e in gateways if isinstance(e, Gateway) and e.lobby)

    def _check_one_seat_each(self) -> None:
        """`Invariants` checks the lobby's rooms and rosters. This checks each worker's worlds."""
        for host in self._cluster.workers:
            for match in host.running.matches.values() if isinstance(host.running, Worker) else ():
                members = match.seats.last_members
                seated = [members[each.seat].user_id for each in match.world[meadow.Walker]]
                assert len(seated) == len(set(seated)), f"someone has two seats: {seated}"

    def _check_rosters_of_ended(self, ended: set[str], *, is_calm: bool) -> None:
        """A world that has just ended for being empty has had time to get its seats off the roster.

        `ended` has the ids of those that have been looked at already.
        """
        for host in self._cluster.workers:
            for match in host.running.matches.values() if isinstance(host.running, Worker) else ():
                if match.result and match.drop_in and match.id not in ended:
                    ended.add(match.id)
                    if is_calm and all(map(self._is_well, self._cluster.hosts)):
                        assert not match.drop_in.still_on_roster(), "a seat leaked in the lobby"

    async def _player(self, number: int, random: Random) -> None:
        """Comes and goes until the cluster has healed, and then makes one visit that must work."""
        is_proven = False
        while not is_proven:
            with suppress(TickwrightError):
                async with connect(self._choose_url(random), _GAME, trusted_network=True) as client:
                    await client.login(f"p{number}", device_id=f"{number:016}")
                    is_calm = self._healed and not self._busy
                    await self._visit(client, random)
                    is_proven = is_calm
            await asyncio.sleep(random.uniform(0, 2))

    async def _visit(self, client: Client, random: Random) -> None:
        """Play for a while, and then leave, be sent away by the rules, or just disconnect."""
        match = await client.play("meadow", seats=_SEATS, mode="framesync")
        try:
            match.drive(lambda _: meadow.Call(number=1))
            await asyncio.sleep(1 if self._healed else random.uniform(0, 8))
            way_out = random.random()
            if way_out < 0.4 and client.room:
                await client.room.leave()
            elif way_out < 0.7:
                match.drive(lambda _: meadow.Call(number=meadow.BANISH))
                await asyncio.sleep(1)
        finally:
            match.close()
            self._report.ticks_lost += match.stats.confirmed_ticks_lost
            self._failed_visits += [f"a desync in {match.id}"] * match.stats.desyncs


def _check_replays(
    results: list[wire.MatchResult], stored: dict[str, bytes], *, whole: bool
) -> set[tuple[str, int, int]]:
    """Verify every replay, and return the match, tick and seat of each departure in them.

    If they are `whole`, a world's replays have every tick, and all who joined it have left.
    """
    by_match: defaultdict[str, list[Replay]] = defaultdict(list)
    for name, data in sorted(stored.items(), key=lambda each: ("." not in each[0], each[0])):
        replay = Replay(data, name)
        assert replay.verify(_GAME) is None, f"{name} diverges"
        by_match[replay.header.match_id].append(replay)
    leaves: set[tuple[str, int, int]] = set()
    for result in results if whole else ():
        frames = {t: f for each in by_match[result.match_id] for t, f in each.frames.items()}
        assert sorted(frames) == list(range(1, result.ticks + 1)), "a world's replays lack ticks"
        changes = [(tick, change) for tick, frame in frames.items() for change in frame.changes]
        left = [(result.match_id, t, e.seat) for t, e in changes if e.presence == Presence.LEFT]
        assert len(left) == sum(each.presence == Presence.JOINED for _, each in changes)
        leaves.update(left)
    return leaves
