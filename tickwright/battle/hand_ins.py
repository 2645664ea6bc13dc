"""Hands the lobby each match that has stopped: its result, or its journal if it is asleep."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from tickwright.battle.event_uploader import EventUploader
from tickwright.battle.injections import InjectionFetcher
from tickwright.battle.match import Match
from tickwright.battle.match_table import MatchTable
from tickwright.battle.phase import Phase
from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus, unavailable
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.throttling import Backoff
from tickwright.timeouts import AwakeTimeout

_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 2.0
_JOURNAL_WAIT_S = 3.0
"""How long to wait for the journal's store.

An append that was lost in an outage can time out and be sent again within this.
"""


class HandIns:
    """Repeats each hand-in until the lobby accepts it, or the worker no longer owns the match."""

    def __init__(
        self,
        bus: Bus,
        table: MatchTable,
        injections: InjectionFetcher,
        event_uploader: EventUploader,
        tasks: Background,
        limit_stops: Counter[str],
        is_stopping: Callable[[], bool],
    ) -> None:
        """`limit_stops` counts, by setting, the matches that a limit has ended."""
        self._bus = bus
        self._table = table
        self._injections = injections
        self._event_uploader = event_uploader
        self._tasks = tasks
        self._limit_stops = limit_stops
        self._is_stopping = is_stopping
        self._loop = asyncio.get_running_loop()
        self._being_put_away: set[Match] = set()

    def on_stopped(self, match: Match) -> None:
        """Deal with a match that will step no more. A repeated call does nothing."""
        if match.phase is Phase.CLOSED and match in self._table.owned:
            match.log.info("another worker has taken the match", epoch=match.epoch)
            self._table.drop(match)
        elif match.phase is Phase.ASLEEP:
            if match not in self._being_put_away:
                self._being_put_away.add(match)
                self._tasks.spawn(self._put_away(match))
        elif match.live.result and self._table.note_ended(match, self._loop.time()):
            self._tasks.spawn(self._hand_in_result(match, match.live.result))

    async def wait_for_journal(self, match: Match) -> None:
        """Wait a short time for the store to have all of a match's journal.

        The wait starts again if the link to the store comes back meanwhile.
        """
        backoff = Backoff(first_s=0.001, longest_s=0.1)
        with suppress(TimeoutError):
            async with AwakeTimeout(_JOURNAL_WAIT_S) as timeout:
                while _is_store_behind(match):
                    was_linked = self._bus.up
                    await backoff.wait()
                    has_relinked = self._bus.up and not was_linked
                    if has_relinked and not self._is_stopping():
                        timeout.restart()
                    if match not in self._table.owned:
                        return
                    match.flush(self._loop.time())

    async def _hand_in_result(self, match: Match, result: wire.MatchResult) -> None:
        ending = wire.Ending.Name(result.ending).removeprefix("ENDING_").lower()
        match.log.info("match ended", ending=ending, ticks=result.ticks)
        if match.broken_limit:
            self._limit_stops[match.broken_limit] += 1
        backoff = Backoff(_FIRST_RETRY_S, _LONGEST_RETRY_S)
        while match in self._table.owned:
            await self.wait_for_journal(match)
            try:
                await self._injections.store_last_tick(match)
                message = await self._event_uploader.with_events(match, result)
                await self._bus.call(self._bus.lobby, message, with_progress=True)
            except TickwrightError as error:
                if error.code == wire.MATCH_MOVED and match in self._table.owned:
                    self._table.drop(match)
                elif not backoff.failures:
                    match.log.warning("the result is not stored yet", error=str(error))
                await _wait_to_retry(match, backoff)
            else:
                self._table.note_result_stored(match)

    async def _put_away(self, match: Match) -> None:
        """Hand in a match that has fallen asleep. If the lobby will not keep it, end it."""
        backoff = Backoff(_FIRST_RETRY_S, _LONGEST_RETRY_S)
        while match in self._table.owned and match.phase is Phase.ASLEEP:
            await self.wait_for_journal(match)
            refusal = ""
            try:
                refusal = await self._ask_to_put_away(match)
            except TickwrightError as error:
                if error.code != wire.MATCH_MOVED:
                    await _wait_to_retry(match, backoff)
                    continue
            if refusal:
                match.end(wire.ENDING_ABANDONED, refusal)
            elif match in self._table.owned and match.result is None:
                self._table.drop(match)
        self._being_put_away.discard(match)

    async def _ask_to_put_away(self, match: Match) -> str:
        """Make one attempt, and return the lobby's reason if it refuses. Raises TickwrightError."""
        if _is_store_behind(match):
            raise unavailable("the journal's store lacks the end of the match")
        await self._injections.store_last_tick(match)
        request = control.PutAway(
            match_id=match.id,
            epoch=match.epoch,
            roster_revision=match.roster_revision,
            journal_size=match.journal.writer.size,
            wake_at_ms=match.wake_at_ms(),
            turn=match.turn,
        )
        outcome = await self._bus.call(self._bus.lobby, request, with_progress=True)
        return str(outcome.refusal)


def _is_store_behind(match: Match) -> bool:
    return match.journal.writer.pending or match.journal.unprotected


async def _wait_to_retry(match: Match, backoff: Backoff) -> None:
    await backoff.wait()
    match.journal.writer.verify()  # The store may have failed over meanwhile.
