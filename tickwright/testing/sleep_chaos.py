"""The cluster simulation for matches that are put away and woken, under seeded faults."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from random import Random

import sqlalchemy as sa

from tickwright.clients import Client, TickwrightError, connect, wire
from tickwright.gateway.facade import Facade
from tickwright.server.settings import Settings
from tickwright.sim import Batch, Command, Event, Game, Row, World
from tickwright.store.database import Database
from tickwright.store.sql_tables import matches, results, sleeping_matches, sleeping_total
from tickwright.sync.replay import Replay
from tickwright.testing.chaos_run import ChaosReport, ChaosRun, run_seed

_PLAYERS = 3
_CHIME_TICKS = 7 * 30
_CHIMES = 5


class Note(Command):
    """What a player writes in a match."""

    number: int


class Letter(Event, external=True):
    """What the studio injects into a match, awake or asleep."""

    number: int


class Chime(Event, timed=True):
    """The timer that wakes a match."""


class Clock(Row):
    """Counts the chimes so far."""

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


def simulate_sleep(seed: int, seconds: float = 20, *, files: bool = False) -> ChaosReport:
    """Play one seed of sleeping matches. The rest is as for `simulate_cluster`."""
    return run_seed(_SleepRun, seed, seconds, files=files)


class _SleepRun(ChaosRun):
    """Players visit matches that sleep in between.

    Only its last timer ends a match, so one that is lost in its sleep never has a result.
    """

    _if_unsettled = "a match never woke, or it did not settle"

    def _game(self) -> Game:
        return _GAME

    def _settings(self) -> Settings:
        return Settings(sleep_after_s=1, seat_hold_s=10, drain_timeout_s=20)

    def _player_count(self) -> int:
        return _PLAYERS

    def _before_boot(self) -> None:
        self._facade = Facade(self._hooks)
        self._confirmed: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        """By match id, the tick and number of each note or letter whose sender was given one."""

    async def _has_settled(self) -> bool:
        asleep = await _check_store(self._database)
        return not asleep and await super()._has_settled()

    async def _check_outcome(self, results: list[wire.MatchResult], *, harmless: bool) -> None:
        replays = await self._checks.replays()
        for result in results:
            data = replays.get(result.match_id)
            replay = Replay(data, result.match_id) if data else None
            self._check_result(result, replay, harmless=harmless)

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
        number = self._calls
        room = client.room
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
