"""Sends a worker's backend events to the lobby, which stores them."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from tickwright.battle.match import Match
from tickwright.cluster.background import Background
from tickwright.cluster.bus import Bus
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.pb.journal_pb2 import EventLog

_EVENTS_A_TURN = 128
"""The most of one match's events in a call, so that its backlog keeps no other waiting."""
_EVENTS_A_CALL = 512
_RETRY_S = 0.5


class EventUploader:
    """Uploads the events of all a worker's matches, one call at a time.

    A busy database therefore gets larger batches, and no more transactions.
    """

    def __init__(self, bus: Bus, tasks: Background) -> None:
        self._bus = bus
        self._tasks = tasks
        self._ready: dict[Match, None] = {}
        """The matches that have events to send, in the order of their turns."""
        self._is_sending = False

    def watch(self, match: Match) -> None:
        """Send a match's events as they become durable, until it ends or is closed."""
        if match.backlog is not None and not match.is_over:
            match.backlog.when_durable(partial(self._on_ready, match))

    async def with_events(
        self, match: Match, result: wire.MatchResult
    ) -> wire.MatchResult | control.ResultWithEvents:
        """The message that hands in a result, and with it the events that are not stored yet.

        A long backlog is sent ahead in batches. Raises TickwrightError if that fails.
        """
        backlog = match.backlog
        if backlog is None:
            return result
        while backlog.durable_count > _EVENTS_A_TURN:
            if not await self._offer({match: backlog.durable(_EVENTS_A_TURN)}):
                break
        if len(backlog) == 0:
            return result
        return control.ResultWithEvents(result=result, log=backlog.whole())

    def _on_ready(self, match: Match) -> None:
        self._ready[match] = None
        if not self._is_sending:
            self._is_sending = True
            self._tasks.spawn(self._send_until_idle())

    async def _send_until_idle(self) -> None:
        try:
            while batch := self._take_batch():
                stored: set[Match] = set()
                with suppress(TickwrightError):  # The lobby, or its database, reports the cause.
                    stored = await self._offer(batch)
                for match in batch:
                    if match in stored:
                        self.watch(match)
                if unstored := [match for match in batch if match not in stored]:
                    self._tasks.spawn(self._watch_later(unstored))
        finally:
            self._is_sending = False

    def _take_batch(self) -> dict[Match, EventLog]:
        batch = {}
        room = _EVENTS_A_CALL
        while self._ready and room:
            match = next(iter(self._ready))
            del self._ready[match]
            if match.backlog is not None and not match.is_over:
                batch[match] = match.backlog.durable(min(room, _EVENTS_A_TURN))
                room -= len(batch[match].events)
        return batch

    async def _offer(self, batch: Mapping[Match, EventLog]) -> set[Match]:
        """Send a batch, and return the matches whose events were stored."""
        offer = control.StoreEvents()
        for match, log in batch.items():
            offer.matches.add(match_id=match.id, epoch=match.epoch, log=log)
        answer = await self._bus.call(self._bus.lobby, offer, with_progress=True)
        stored = {match for match in batch if match.id in answer.match_ids}
        for match in stored:
            assert match.backlog is not None
            match.backlog.note_stored(batch[match].raised, has_ended=match.is_over)
        return stored

    async def _watch_later(self, matches: list[Match]) -> None:
        await asyncio.sleep(_RETRY_S)
        for match in matches:
            self.watch(match)
