"""The cluster simulation for matches that are put away and woken, under chaos.py's faults."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from random import Random

import sqlalchemy as sa

from tickwright.clients import Client, TickwrightError, connect, wire
from tickwright.cluster.background import Background
from tickwright.gateway.facade import Facade
from tickwright.gateway.hooks import Hooks
from tickwright.server.settings import Settings
from tickwright.sim import Batch, Command, Event, Game, Row, World
from tickwright.store.database import Database
from tickwright.store.results import Results
from tickwright.store.sql_tables import matches, results, sleeping_matches, sleeping_total
from tickwright.sync.replay import Replay
from tickwright.testing import chaos
from tickwright.testing.cluster import Cluster
from tickwright.testing.invariants import Invariants
from tickwright.testing.scratch_database import ScratchDatabase
from tickwright.testing.studio import Studio

_PLAYERS = 3
_CHIME_TICKS = 7 * 30
_CHIMES = 5
_NEEDS_CPU_TIME = ("burst", "starve")


class Note(Command):
    number: int


class Letter(Event, external=True):
    number: int


class Chime(Event, timed=True):
    pass


class Clock(Row):
    chimes: int = 0


def _set_up(world: World) -> None:
    world.spawn(Clock())
    world.after(_CHIME_TICKS, Chime(), every=_CHIME_TICKS)


def _count_chime(world: World, _: Batch[Chime]) -> None:
    clock = world[Clock][0]
    clock.chimes += 1
    assert world.tick == clock.chimes * _CHIME_TICKS, "a timer fired on the wrong tick"
    if clock.chimes == _CHIMES:
        world.finish()


def _take_notes(_: Batch[Note]) -> None:
    """A note only has to be in the replay."""


_GAME = Game(
    name="diary",
    version=1,
    event_driven=True,
    tables=[Clock],
    events=[Letter, Chime],
    commands=[Note],
    setup=_set_up,
    handlers=[_count_chime, _take_notes],
)


def simulate_sleep(seed: int, seconds: float = 20, *, files: bool = False) -> chaos.ChaosReport:
    """As `simulate_cluster`. Raises AssertionError for a broken invariant."""
    return chaos.run_seed(_SleepRun, seed, seconds, files=files)


class _SleepRun(chaos.ChaosRun):
    """Only its last timer ends a match, so one that is lost in its sleep never has a result."""

    async def play(self, seconds: float) -> chaos.ChaosReport:
        loop, hooks, report = asyncio.get_running_loop(), Hooks(), self._report
        database = ScratchDatabase(loop.time)
        public_url = f"http://{chaos.PUBLIC_ADDRESS}" if report.relayed else ""
        settings = Settings(sleep_after_s=1, seat_hold_s=10, drain_timeout_s=20)
        settings = settings.model_copy(update={"public_url": public_url})
        cluster = self._cluster = Cluster(
            _GAME, settings, database, self._random, hooks, self._folder
        )
        cluster.segmenting = chaos.TINY_SEGMENTS
        self._facade = Facade(hooks)
        self._confirmed: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        """By match id, the tick and number of each note or letter whose sender was given one."""
        idle_studio = Studio(cluster, Hooks(), Random(report.seed))
        checks = self._checks = Invariants(cluster, database, hooks, idle_studio)
        for host in cluster.hosts:
            cluster.boot(host)
        await asyncio.sleep(1)
        players, faults = Background(), Background()
        for number in range(_PLAYERS):
            players.spawn(self._player(number, Random(self._random.random())))
        kinds, harmless = self._choose_faults()
        kinds = [each for each in kinds if each not in _NEEDS_CPU_TIME]
        heal_at, fault_at = loop.time() + seconds, loop.time() + 2
        while await _check_store(database) or players or faults or not await checks.has_settled():
            if loop.time() >= fault_at and not self._healed:
                faults.spawn(self._inflict(self._random.choice(kinds)))
                fault_at += self._random.expovariate(1 / 2)
            self._healed = loop.time() >= heal_at
            assert loop.time() < heal_at + chaos.HEAL_WITHIN_S, (
                f"a match never woke, or it did not settle: {await checks.outstanding()}"
            )
            checks.check()  # It sees a match that has two owners of one epoch.
            await asyncio.sleep(chaos.CHECK_EVERY_S)
        replays = {name: Replay(data, name) for name, data in (await checks.replays()).items()}
        for past in await Results(database).history("", 0, 9999):
            report.endings[wire.Ending.Name(past.result.ending)] += 1
            report.moves += past.result.epoch - 1
            self._check_result(past.result, replays.get(past.result.match_id), harmless=harmless)
        assert not (harmless and report.ticks_lost), "a confirmed tick was lost"
        await faults.close()
        for host in cluster.hosts:
            host.machine.freeze()
        await database.close()
        return report

    def _check_result(
        self, result: wire.MatchResult, replay: Replay | None, *, harmless: bool
    ) -> None:
        assert result.ending != wire.ENDING_GAME_ERROR, result.detail
        applied: set[tuple[int, int]] = set()
        if replay:
            assert replay.verify(_GAME) is None, f"{replay.name} diverges"
            frames = replay.frames.items()
            rows = [(t, row.values[-1]) for t, f in frames for row in (*f.events, *f.commands)]
            assert len({number for _, number in rows}) == len(rows), "a move applied twice"
            applied.update(rows)
        if harmless:
            assert result.ending == wire.ENDING_FINISHED, f"a match was lost: {result.detail}"
            assert self._confirmed[result.match_id] <= applied, "a confirmed move was lost"

    async def _player(self, number: int, random: Random) -> None:
        while not self._healed:
            with suppress(TickwrightError, TimeoutError):
                async with connect(self._choose_url(random), _GAME, trusted_network=True) as client:
                    await client.login(f"p{number}", device_id=f"{number:016}")
                    await asyncio.wait_for(self._visit(client, random), 30)
            await asyncio.sleep(random.uniform(0, 4))

    async def _visit(self, client: Client, random: Random) -> None:
        """Send a letter to a match, or go to one and write a note. Then step out, or just go."""
        self._calls += 1
        number, room = self._calls, client.room
        if room and not room.state.match_id:
            await room.leave()
            room = None
        ongoing = [each.match_id for each in await client.ongoing_matches()]
        if ongoing and random.random() < 0.25:
            match_id = random.choice(ongoing)
            tick = await self._facade.match(match_id).inject(Letter(number=number), key=str(number))
            self._confirmed[match_id].add((tick, number))
            return
        if room is None and len(ongoing) >= random.choice([1, 2]):
            room = await client.return_to_match(random.choice(ongoing))
        elif room is None:
            room = await client.create_room("diary")
            await room.start()
        match = await room.match()
        try:
            self._confirmed[match.id].add((await match.command(Note(number=number)), number))
            if random.random() < 0.5:
                await room.step_out()
        finally:
            match.close()
            self._report.ticks_lost += match.stats.confirmed_ticks_lost


async def _check_store(database: Database) -> int:
    """Check that every match is live, asleep or ended, and return how many are asleep."""

    def work(db: sa.Connection) -> int:
        asleep = set(db.scalars(sa.select(sleeping_matches.c.match_id)))
        ended = set(db.scalars(sa.select(results.c.match_id)))
        not_live = set(db.scalars(sa.select(matches.c.id).where(~matches.c.live)))
        assert asleep == not_live - ended, "a match is both asleep and awake, or neither"
        assert db.scalar(sa.select(sleeping_total.c.matches)) == len(asleep)
        return len(asleep)

    return await database.read(work)
