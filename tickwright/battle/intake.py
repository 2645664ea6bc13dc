"""Takes a match on: a new one, or one from its journal, without holding up the others."""

import asyncio
from collections import Counter
from time import perf_counter

from tickwright.battle.limits import MatchLimits, OverLimit
from tickwright.battle.match import Match
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.sim import Game, SnapshotError
from tickwright.store.errors import StoreError
from tickwright.store.journals import Journals, JournalWriter
from tickwright.store.pulse import IDLE, Pulse, mark_of
from tickwright.sync.journal import JournalError
from tickwright.sync.saved_match import read_saved_match

_SLICE_S = 0.01
_READ_ON_A_THREAD_BYTES = 64 << 10


class Intake:
    def __init__(
        self, journals: Journals, limits: MatchLimits, pulse: Pulse, limit_stops: Counter[str]
    ) -> None:
        self._limit_stops = limit_stops
        self._journals = journals
        self._limits = limits
        self._pulse = pulse
        self._loop = asyncio.get_running_loop()

    async def take(self, game: Game, start: StartMatch, wall_ms: int) -> Match:
        try:
            taken = await self._journals.take(start.match_id, start.epoch)
        except StoreError as error:
            raise TickwrightError(wire.UNAVAILABLE, "the journal's store is unavailable") from error
        if taken is None:
            raise TickwrightError(wire.MATCH_MOVED, "a later epoch has the match")
        journal, data = taken
        try:
            if data:
                return await self._resume(game, start, journal, data)
            if start.begun:
                raise TickwrightError(wire.MATCH_NOT_FOUND, "its journal was lost")
            self._pulse.enter(mark_of(start.match_id))
            match = Match(game, start, self._limits, journal, self._loop.time())
            match.begin(wall_ms)
            return match
        except OverLimit as error:
            journal.close()
            self._limit_stops[error.setting] += 1
            raise TickwrightError(wire.TOO_LARGE, str(error)) from None
        except BaseException:
            journal.close()
            raise
        finally:
            self._pulse.enter(IDLE)

    async def _resume(
        self, game: Game, start: StartMatch, journal: JournalWriter, data: bytes
    ) -> Match:
        try:
            large = len(data) > _READ_ON_A_THREAD_BYTES
            saved = (
                await asyncio.to_thread(read_saved_match, data) if large else read_saved_match(data)
            )
        except JournalError as error:
            raise TickwrightError(wire.MATCH_NOT_FOUND, f"its journal is bad: {error}") from None
        if game.rules_hash != start.rules_hash:
            game = await asyncio.to_thread(game.with_content, saved.header.content_json)
            if game.rules_hash != start.rules_hash:
                raise TickwrightError(wire.RULES_MISMATCH, "this worker does not have those rules")
        mark, rest_at = mark_of(start.match_id), perf_counter() + _SLICE_S
        self._pulse.enter(mark)
        match = Match(game, start, self._limits, journal, self._loop.time(), saved)
        try:
            for _ in match.resume(saved, self._loop.time()):
                if perf_counter() > rest_at:
                    self._pulse.enter(IDLE)
                    await asyncio.sleep(0)
                    self._pulse.enter(mark)
                    rest_at = perf_counter() + _SLICE_S
        except (JournalError, SnapshotError) as error:
            raise TickwrightError(wire.RULES_MISMATCH, str(error)) from None
        return match
