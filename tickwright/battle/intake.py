"""Takes a match on: a new one, or one from its journal, without holding up the others."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator

from tickwright.battle.constructors import (
    Broadcasts,
    new_match,
    replay_saved,
    resumed_match,
    starters,
)
from tickwright.battle.limits import MatchLimits, OverLimit
from tickwright.battle.match import Match
from tickwright.battle.seats import joining
from tickwright.battle.spare_time import SpareTime
from tickwright.cluster.errors import StoreError
from tickwright.portable.programs import compiled_predictors
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.sim import Game, Setup, SnapshotError, World
from tickwright.store.journals import Journals, JournalWriter
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import setup_from
from tickwright.sync.saved_match import SavedMatch, SavedMatchReader


class Intake:
    def __init__(
        self,
        journals: Journals,
        limits: MatchLimits,
        spare_time: SpareTime,
        limit_stops: Counter[str],
        wall_clock: Callable[[], float],
    ) -> None:
        self._wall_clock = wall_clock
        self._limit_stops = limit_stops
        self._journals = journals
        self._limits = limits
        self._spare_time = spare_time
        self._loop = asyncio.get_running_loop()

    async def take(self, game: Game, start: StartMatch) -> Match:
        try:
            journal = await self._journals.take(start.match_id, start.epoch)
        except StoreError as error:
            raise TickwrightError(wire.UNAVAILABLE, "the journal's store is unavailable") from error
        if journal is None:
            raise TickwrightError(wire.MATCH_MOVED, "a later epoch has the match")
        try:
            if journal.size:
                return await self._resume(game, start, journal)
            if start.begun:
                raise TickwrightError(wire.MATCH_NOT_FOUND, "its journal was lost")
            broadcasts = await self._make_worlds(game, start, _setup_of(game, start))
            now, wall_ms = self._loop.time(), int(self._wall_clock() * 1000)
            return new_match(broadcasts, start, self._limits, journal, now, wall_ms)
        except OverLimit as error:
            journal.close()
            self._limit_stops[error.setting] += 1
            raise TickwrightError(wire.TOO_LARGE, str(error)) from None
        except BaseException:
            journal.close()
            raise

    async def _read(self, start: StartMatch, journal: JournalWriter) -> SavedMatch:
        """An earlier release's journal is one segment, so this may be long. It goes in slices."""
        reader = SavedMatchReader()
        try:
            async for piece in journal.read_open_segment():
                await self._spare_time.run(start.match_id, reader.feed(piece))
            return reader.finish()
        except StoreError as error:
            raise TickwrightError(wire.UNAVAILABLE, "the journal's store is unavailable") from error
        except JournalError as error:
            raise TickwrightError(wire.MATCH_NOT_FOUND, f"its journal is bad: {error}") from None

    async def _resume(self, game: Game, start: StartMatch, journal: JournalWriter) -> Match:
        saved = await self._read(start, journal)
        if game.rules_hash != start.rules_hash:
            game = await asyncio.to_thread(game.with_content, saved.header.content_json)
            game = game.with_revisions(saved.header.revisions)
            if game.rules_hash != start.rules_hash:
                raise TickwrightError(wire.RULES_MISMATCH, "this worker does not have those rules")
            if game.predictors:  # Now, so that no player's joining has to.
                await asyncio.to_thread(compiled_predictors, game)
        broadcasts = await self._make_worlds(game, start, setup_from(saved.header.setup))
        try:
            await self._spare_time.run(
                start.match_id, replay_saved(broadcasts, saved, self._loop.time())
            )
        except (JournalError, SnapshotError) as error:
            raise TickwrightError(wire.RULES_MISMATCH, str(error)) from None
        now, wall_ms = self._loop.time(), int(self._wall_clock() * 1000)
        return resumed_match(broadcasts, start, self._limits, journal, now, saved, wall_ms)

    async def _make_worlds(self, game: Game, start: StartMatch, setup: Setup) -> Broadcasts:
        """The match's own, and another if spectators are kept behind it."""
        worlds: list[World] = []

        def set_up() -> Iterator[object]:
            worlds.append(World(game, setup, gradually=True))
            yield None
            yield from iter(worlds[-1].set_up_further, False)

        for _ in range(2 if start.settings.spectators and start.settings.spectator_delay_s else 1):
            await self._spare_time.run(start.match_id, set_up(), self._limits.max_setup_s)
        return Broadcasts.of(worlds, start.settings)


def _setup_of(game: Game, start: StartMatch) -> Setup:
    roster = [joining(each) for each in sorted(starters(game, start), key=lambda each: each.seat)]
    options = dict(start.settings.options)
    return Setup(seats=start.settings.seats, roster=roster, seed=start.seed, options=options)
