"""The cluster simulation for drop-in worlds: players come and go under seeded faults."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from random import Random

from tickwright.battle.worker import Worker
from tickwright.clients import Client, TickwrightError, connect, wire
from tickwright.gateway.backend.handlers import LiveMatch, add_event_handler
from tickwright.gateway.gateway import Gateway
from tickwright.server.settings import Settings
from tickwright.sim import DropIn, Game, Presence
from tickwright.sync.replay import Replay
from tickwright.testing import meadow
from tickwright.testing.chaos_run import ChaosReport, ChaosRun, run_seed

_GAME = replace(
    meadow.game, tick_hz=4, drop_in=DropIn(hold_s=6, keep_empty_s=3, bots=2, replay_s=10)
)
_PLAYERS = 4
_SEATS = 3
_RECOVERY_S = 12
"""By this long after a fault there has been a lobby for at least `keep_empty_s`."""


def simulate_worlds(seed: int, seconds: float = 20, *, files: bool = False) -> ChaosReport:
    """Play one seed of drop-in worlds. The rest is as for `simulate_cluster`."""
    return run_seed(_WorldRun, seed, seconds, files=files)


class _WorldRun(ChaosRun):
    """Players come and go in worlds.

    In the end every player goes, so a seat that leaked would keep its world from ending.
    """

    _if_unsettled = "a seat leaked, or it did not settle"

    def _game(self) -> Game:
        return _GAME

    def _settings(self) -> Settings:
        return Settings(hash_every=1, drain_timeout_s=20)

    def _player_count(self) -> int:
        return _PLAYERS

    def _before_boot(self) -> None:
        self._departures: dict[str, tuple[str, int, int]] = {}
        """By the key of its backend event, the match, tick and seat of each departure."""
        self._ended: set[str] = set()
        """The ids of the ended worlds whose rosters have been checked."""
        self._calm_from = 0.0
        add_event_handler(self._hooks, meadow.Left, self._note_departure)

    async def _note_departure(self, match: LiveMatch, event: meadow.Left, key: str) -> None:
        self._departures[key] = (match.id, match.tick, match.leavers[event.seat].seat)

    async def _has_settled(self) -> bool:
        return await super()._has_settled() and not self._open_rooms()

    def _check_now(self) -> None:
        now = asyncio.get_running_loop().time()
        if self._faults:
            self._calm_from = now + _RECOVERY_S
        self._check_one_seat_each()
        self._check_rosters_of_ended(is_calm=now > self._calm_from)

    async def _check_outcome(self, results: list[wire.MatchResult], *, harmless: bool) -> None:
        endings = self._report.endings
        assert not endings["ENDING_GAME_ERROR"], "the rules were told of a seat out of turn"
        assert not self._failed_visits, self._failed_visits[0]
        leaves = _check_replays(results, await self._checks.replays(), whole=harmless)
        if harmless:
            assert not endings["ENDING_WORKER_LOST"], "a world was lost"
            paid = Counter(self._departures.values())
            assert paid == Counter(leaves), "a departure was not paid once"

    def _open_rooms(self) -> int:
        gateways = [host.running for host in self._cluster.gateways]
        return sum(e.lobby.rooms.count for e in gateways if isinstance(e, Gateway) and e.lobby)

    def _check_one_seat_each(self) -> None:
        """Check each worker's worlds, as `Invariants` checks the lobby's rooms and rosters."""
        for host in self._cluster.workers:
            for match in host.running.matches.values() if isinstance(host.running, Worker) else ():
                members = match.seats.last_members
                seated = [members[each.seat].user_id for each in match.world[meadow.Walker]]
                assert len(seated) == len(set(seated)), f"someone has two seats: {seated}"

    def _check_rosters_of_ended(self, *, is_calm: bool) -> None:
        """Check that a world which has just ended, being empty, has no seat on its roster."""
        for host in self._cluster.workers:
            for match in host.running.matches.values() if isinstance(host.running, Worker) else ():
                if match.result and match.drop_in and match.id not in self._ended:
                    self._ended.add(match.id)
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
