"""The matches that are about to move to another worker, and so must not play unprotected."""

import asyncio

from tickwright.battle.broadcast import DelayedBroadcast
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.battle.ticker import Ticker
from tickwright.cluster.background import Background
from tickwright.protocol import TickwrightError, wire

HOLD_S = 10.0
"""How long a match stays ready to move.

That is long enough for a slow database to give an epoch, and for the new owner to take the journal.
"""


class Departures:
    """Prepares matches to leave the worker, and closes them once they have gone.

    A match usually plays on when its journal's store is slow. The new owner would not have those
    ticks, so a match that is leaving waits for the store instead.
    """

    def __init__(self, ticker: Ticker, tasks: Background) -> None:
        self.running_out = 0
        """How many matches have gone, and still have ticks to show their delayed spectators."""
        self._ticker = ticker
        self._tasks = tasks
        self._standing: set[Match] = set()
        self._loop = asyncio.get_running_loop()
        self._timers: dict[Match, asyncio.TimerHandle] = {}

    async def hold(self, match: Match, *, stand_still: bool = False) -> None:
        """Return once the store has every published tick, and keep that so for `HOLD_S`.

        For an upgrade, the match must also `stand_still` at a checkpoint meanwhile.

        Raises TickwrightError if the match cannot move without losing ticks.
        """
        if not match.journal.unprotected:
            if earlier := self._timers.get(match):
                earlier.cancel()
            self._timers[match] = self._loop.call_later(HOLD_S, self._release, match)
            match.journal.writer.hold()
            if stand_still:
                now = self._loop.time()
                self._standing.add(match)
                match.stand_still(now + HOLD_S, now)
                match.flush(now)
            if match.journal.writer.pending:
                published = asyncio.Event()
                match.after_publish(published.set)
                await published.wait()
        if match.journal.unprotected or match.phase is Phase.CLOSED:
            raise TickwrightError(wire.UNAVAILABLE, "the match's journal lacks its latest ticks")

    def call_off(self, match: Match) -> None:
        """End a hold now, since the match is staying."""
        if match in self._timers:
            self._release(match)

    def let_go(self, match: Match, error: TickwrightError, *, discard: bool) -> None:
        """Close a match that has moved or is over.

        After an upgrade its delayed spectators first see the rest of its ticks, which no other
        worker could show them. By then the new owner's delay has passed too.
        """
        delayed = match.delayed if match in self._standing and not discard else None
        self._forget(match)
        match.close(error, discard=discard, keep_delayed=delayed is not None)
        if delayed:
            self.running_out += 1
            self._tasks.spawn(self._run_out(match, delayed, error))

    def close(self) -> None:
        """Cancel every timer, because the worker is stopping."""
        for match in list(self._timers):
            self._forget(match)

    async def _run_out(
        self, match: Match, delayed: DelayedBroadcast, error: TickwrightError
    ) -> None:
        try:
            while delayed.run_out(self._loop.time(), match.world.tick):  # noqa: ASYNC110 (one look for each tick)
                await asyncio.sleep(1 / match.game.tick_hz)
        finally:
            self.running_out -= 1
            for subscriber in delayed.subscribers:
                subscriber.outlet.close(error)

    def _forget(self, match: Match) -> None:
        self._standing.discard(match)
        if timer := self._timers.pop(match, None):
            timer.cancel()

    def _release(self, match: Match) -> None:
        if match in self._standing:
            match.gather_until(0)
        self._forget(match)
        match.journal.writer.release()
        self._ticker.on_appends_landed()
