"""The cluster simulation for upgrades: patches, good and bad, under seeded faults."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

from tickwright.clients import Client, TickwrightError, connect, wire
from tickwright.gateway.gateway import Gateway
from tickwright.server.settings import Settings
from tickwright.sim import Batch, Command, Game, OldWorld, Row, World
from tickwright.sim.rows import row_class
from tickwright.sim.schema import Column
from tickwright.sync.replay import Replay
from tickwright.sync.replay_rows import recorded_rows
from tickwright.testing.chaos_run import ChaosReport, ChaosRun, run_seed

_PLAYERS = 3
_MATCH_TICKS = 80


def _build(version: int) -> Game:
    """Make one version of the game. Each moves the columns of its table and of its command."""
    padding = [Column(name=f"since_{version}_{n}") for n in range(version)]
    total = row_class(Row, "total", [*padding, Column(name="sum")])
    add = row_class(Command, "add", [*padding, Column(name="number")])

    def set_up(world: World) -> None:
        world.spawn(total())

    def take(world: World, adds: Any) -> None:
        world[total][0].sum += sum(each.number for each in adds)

    take.__annotations__["adds"] = Batch[add]  # type: ignore[valid-type]
    return Game(
        name="sums",
        version=version,
        tick_hz=4,
        tables=[total],
        commands=[add],
        setup=set_up,
        handlers=[take],
        upgrades_from=range(1, version),
    )


def _fail(world: World, old: OldWorld) -> None:
    world["total"][0].sum = -1
    raise ValueError("a bad patch")


_FIRST, _SECOND, _THIRD = map(_build, (1, 2, 3))
_EVERY_BUILD = replace(_THIRD, earlier=[_FIRST, _SECOND])


def simulate_upgrades(seed: int, seconds: float = 20, *, files: bool = False) -> ChaosReport:
    """Play one seed of upgrades. The rest is as for `simulate_cluster`.

    The report's `endings` also count upgrades, as "upgraded" and "failed".
    """
    return run_seed(_UpgradeRun, seed, seconds, files=files)


class _UpgradeRun(ChaosRun):
    """A bad patch is deployed, and then a good one, by draining workers and by orders.

    On odd seeds the patches bring the earlier builds along. On even ones they do not, and one
    worker keeps the first. Only a seed that 3 divides may have faults that can cost a tick.
    """

    _first_fault_s = 4
    _mean_fault_gap_s = 3

    def _game(self) -> Game:
        return _FIRST

    def _settings(self) -> Settings:
        return Settings(hash_every=1, drain_timeout_s=3, seat_hold_s=20)

    def _player_count(self) -> int:
        return _PLAYERS

    def _before_boot(self) -> None:
        self._accepted: defaultdict[str, dict[int, int]] = defaultdict(dict)
        """By match id and then by number, the tick of each command that was answered."""
        self._failed_upgrades: set[str] = set()

    def _start_players(self) -> None:
        super()._start_players()
        self._faults.spawn(self._deploy())

    def _choose_faults(self) -> tuple[list[str], bool]:
        may_cost_ticks = self._report.seed % 3 == 0
        while True:
            kinds, harmless = super()._choose_faults()
            if harmless or may_cost_ticks:
                return kinds, harmless

    def _check_now(self) -> None:
        self._order_upgrades()

    async def _check_outcome(self, results: list[wire.MatchResult], *, harmless: bool) -> None:
        endings = self._report.endings
        endings["failed"] = len(self._failed_upgrades)
        assert not endings["ENDING_GAME_ERROR"], "a patch broke a match"
        for name, data in (await self._checks.replays()).items():
            self._check_replay(Replay(data, name), is_whole=harmless)
        assert not (harmless and endings["ENDING_WORKER_LOST"]), "a match was lost"

    async def _deploy(self) -> None:
        cluster = self._cluster
        brings_earlier = self._report.seed % 2 == 1
        hosts = cluster.workers if brings_earlier else cluster.workers[1:]
        if not brings_earlier:
            cluster.workers[0].game = _FIRST
        await asyncio.sleep(3)
        # The bad patch is for running matches only. New ones that begin on it need it later.
        for game in (replace(_SECOND, upgrade=_fail), _EVERY_BUILD):
            earlier = [_FIRST] * brings_earlier + [_SECOND] * (game.version > 2)
            cluster.game = replace(game, earlier=earlier)
            for host in hosts:
                host.stop()
                await asyncio.sleep(2)
            await asyncio.sleep(2)

    def _order_upgrades(self) -> None:
        for host in self._cluster.gateways:
            lobby = host.running.lobby if isinstance(host.running, Gateway) else None
            for placement in lobby.placements.live.values() if lobby else ():
                if "a bad patch" in placement.upgrade.error:
                    self._failed_upgrades.add(placement.id)
                if lobby and self._random.random() < 0.1:
                    with suppress(TickwrightError):
                        lobby.placements.upgrades.order(placement)

    def _check_replay(self, replay: Replay, *, is_whole: bool) -> None:
        assert replay.verify(_EVERY_BUILD) is None, f"{replay.name} diverges"
        assert all(it.rules.game_version != 2 for it in replay.stages[1:]), "a bad patch was kept"
        self._report.endings["upgraded"] += len(replay.stages) > 1
        if not is_whole:
            return
        added = [(row["fields"]["number"], row["tick"]) for row in recorded_rows(replay)]
        assert max(Counter(n for n, _ in added).values(), default=1) == 1, "a command applied twice"
        accepted = self._accepted[replay.header.match_id]
        assert accepted.items() <= set(added), "an accepted command was lost"
        total = replay.seek(_EVERY_BUILD, replay.ticks)["total"][0].sum
        assert total == sum(number for number, _ in added), "an upgrade lost the state"

    async def _player(self, number: int, random: Random) -> None:
        """Plays until the cluster has healed, and then plays one match that must work."""
        is_proven = False
        while not is_proven:
            with suppress(TickwrightError):
                async with connect(self._choose_url(random), trusted_network=True) as client:
                    await client.login(f"p{number}", device_id=f"{number:016}")
                    is_calm = self._healed and not self._busy
                    is_proven = await self._play_match(client, random) and is_calm
            await asyncio.sleep(1)

    async def _play_match(self, client: Client, random: Random) -> bool:
        if client.room and client.room.state.phase == wire.PHASE_LOBBY:
            await client.room.leave()
        if (room := client.room) is None:
            ticks = 4 if self._healed else _MATCH_TICKS
            room = await client.create_room("sums", options={"ticks": ticks})
            await room.start()
        await room.until(lambda state: state.phase in (wire.PHASE_IN_BATTLE, wire.PHASE_LOBBY))
        if room.state.phase == wire.PHASE_LOBBY:
            return False
        match = await room.match()
        try:
            while not match.closed:
                self._calls += 1
                with suppress(TickwrightError):
                    number = self._calls
                    self._accepted[match.id][number] = await match.command("add", number=number)
                await asyncio.sleep(random.uniform(0, 0.3))
            return (await match.result()).ending == wire.ENDING_FINISHED
        finally:
            match.close()
            self._report.ticks_lost += match.stats.confirmed_ticks_lost
