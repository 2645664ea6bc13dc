"""The cluster simulation for ordinary matches, with hooks. See docs/stress-testing.md."""

import asyncio
from contextlib import suppress
from random import Random

from tickwright.clients import Client, Match, TickwrightError, connect, wire
from tickwright.server.settings import Settings
from tickwright.sim import Game, View, World
from tickwright.testing import load_faults, tally
from tickwright.testing.chaos_run import ChaosReport, ChaosRun, run_seed
from tickwright.testing.invariants import QUEUE_SEATS
from tickwright.testing.load_invariants import LoadInvariants
from tickwright.testing.process import Cpu
from tickwright.testing.studio import Studio

_PLAYERS = 5
_MATCH_TICKS = 44


def simulate_cluster(seed: int, seconds: float = 20, *, files: bool = False) -> ChaosReport:
    """Play one seed, with faults for `seconds`. Raises AssertionError for a broken invariant.

    A seed always gives the same run.

    With `files`, journals are files that every host shares, as on one machine, and not Redis's.
    """
    return run_seed(_TallyRun, seed, seconds, files=files)


class _TallyRun(ChaosRun):
    """Players queue for short matches. In some seeds the hosts' work takes CPU time."""

    _load_checks: LoadInvariants

    def _game(self) -> Game:
        return load_faults.costly_game if self._report.is_loaded else tally.game

    def _settings(self) -> Settings:
        return Settings(
            hash_every=1, bots_after_s=3, seat_hold_s=20, loading_timeout_s=15, drain_timeout_s=20
        )

    def _player_count(self) -> int:
        return _PLAYERS

    def _make_studio(self) -> Studio:
        return Studio(self._cluster, self._hooks, Random(self._report.seed))

    def _before_boot(self) -> None:
        self._load_checks = LoadInvariants(self._cluster)
        for host in self._cluster.hosts:
            host.cpu = Cpu() if self._report.is_loaded else None

    def _check_now(self) -> None:
        for host in filter(self._is_well, self._cluster.gateways):
            self._checks.check_lease_is_renewed(host)
        if self._report.is_loaded:
            self._load_checks.check_tick_rates(self._is_well)
        if self._report.is_only_loaded:
            self._load_checks.check_busy_is_not_dead()
            assert not self._failed_visits, f"a burst's player failed: {self._failed_visits}"

    async def _check_outcome(self, results: list[wire.MatchResult], *, harmless: bool) -> None:
        await self._checks.check_results(
            results, lossless=harmless, whole_replays=not self._may_cut_replays
        )

    async def _player(self, number: int, random: Random) -> None:
        """Plays until the cluster has healed, and then plays one match that must work."""
        device_id = f"{number:016}"
        proven = False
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
