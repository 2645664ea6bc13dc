"""Fetches the events that are injected into a worker's matches, and reports the tick of each batch.

A match has one batch at a time. The call that fetches the next also stores the tick of the last, so
the latest batch in the journal is all that a new owner needs to know.
"""

import asyncio

from tickwright.battle.external_events import ExternalEvents
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.throttling import Backoff

_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 2.0


class InjectionFetcher:
    """Fetches each match's injected events from the lobby, a batch at a time."""

    def __init__(self, bus: Bus, tasks: Background) -> None:
        self._bus = bus
        self._tasks = tasks
        self._must_ask_again: dict[Match, bool] = {}
        """The matches that are fetching, each with whether the lobby has news since it asked."""

    def fetch(self, match: Match | None) -> None:
        """Start fetching the events that wait for a match, unless that is under way.

        The worker calls this when the lobby says that there are some, and when a match resumes.
        """
        if match is None or match.seats.external is None or match.is_over:
            return
        if match not in self._must_ask_again:
            self._tasks.spawn(self._fetch_all(match, match.seats.external))
        self._must_ask_again[match] = True

    async def store_last_tick(self, match: Match) -> None:
        """Tell the lobby the tick of the last batch, before a result makes its records final.

        Raises TickwrightError if the lobby may not have stored it.
        """
        external = match.seats.external
        if external and external.applied.last:
            await self._ask(match, external)

    async def _fetch_all(self, match: Match, external: ExternalEvents) -> None:
        backoff = Backoff(_FIRST_RETRY_S, _LONGEST_RETRY_S)
        try:
            while self._must_ask_again[match] and not match.is_over:
                self._must_ask_again[match] = False
                try:
                    answer = await self._ask(match, external)
                    if match.phase is Phase.ASLEEP:  # The lobby wakes the match again for them.
                        return
                    external.inject(answer.events, answer.schemas)
                except TickwrightError as error:
                    if error.code == wire.MATCH_MOVED:
                        return
                    if not backoff.failures:
                        match.log.warning("injected events were not fetched", error=str(error))
                    await backoff.wait()
                    self._must_ask_again[match] = True
                    continue
                backoff.reset()
                if answer.events:
                    await _until_durable(match, external)
                    self._must_ask_again[match] = True
        finally:
            del self._must_ask_again[match]

    async def _ask(self, match: Match, external: ExternalEvents) -> control.Injections:
        asked = control.FetchInjections(
            match_id=match.id, epoch=match.epoch, applied=external.applied
        )
        answer: control.Injections = await self._bus.call(
            self._bus.lobby, asked, with_progress=True
        )
        return answer


async def _until_durable(match: Match, external: ExternalEvents) -> None:
    """Wait until the journal's store has the tick that took the batch, or the match is over.

    Players are sent ticks that a failing store lacks, but the caller of `inject` waits for it.
    """
    done = asyncio.Event()

    def check() -> None:
        is_durable = not external.has_batch_waiting and not match.journal.unprotected
        if is_durable or match.is_over:
            done.set()
        else:
            match.after_publish(check)

    if not match.is_over:
        match.after_publish(check)
        await done.wait()
