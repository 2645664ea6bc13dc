"""Journals in a store that every host can reach: one batch of appends for a worker's tick."""

import asyncio
from collections.abc import Callable, Sequence

from tickwright.cluster.background import Background
from tickwright.cluster.errors import Condition, OutageError
from tickwright.cluster.health import StoreHealth
from tickwright.store.journal_store import Append, AppendOutcome, JournalStore
from tickwright.store.journals import SEGMENTING, JournalWriter, Segmenting
from tickwright.store.shared_writer import SharedWriter
from tickwright.timeouts import AwakeTimer

APPEND_TIMEOUT_S = 0.25
"""How long a tick waits for its append. The match then plays on, and is unprotected."""
_RETRY_S = 0.25
_MAX_BATCH_BYTES = 4 << 20
"""The most bytes in one batch, so that the backlog after an outage fits in calls' timeouts."""


class SharedJournals:
    """`Journals` in a `JournalStore`. It sends one batch at a time, for all of a worker's matches.

    A journal that the store refuses, or has lost part of, is set aside and tried again by itself,
    so that it holds up no other.
    """

    def __init__(self, store: JournalStore, segmenting: Segmenting = SEGMENTING) -> None:
        self.health = StoreHealth("journal store")
        self.on_settled: Callable[[], None] = lambda: None
        self._store = store
        self._segmenting = segmenting
        self._unsent: dict[SharedWriter, None] = {}
        self._has_unsent = asyncio.Event()
        self._sending: list[SharedWriter] = []
        self._failure: OSError | None = None
        self._tasks = Background()

    async def take(self, match_id: str, epoch: int) -> JournalWriter | None:
        """Shut out earlier epochs, and read the journal's tail. None if a later epoch has it."""
        layout = await self._store.take(match_id, epoch)
        if layout is None:
            return None
        writer = SharedWriter(
            self._store, self.health, self._queue, self._segmenting, match_id, layout
        )
        await writer.inherit()
        if not self._tasks:
            self._tasks.spawn(self._send_batches())
        return writer

    async def close(self) -> None:
        """Stop sending. Appends that are unsent are dropped."""
        await self._tasks.close()
        await self.health.close()

    def _queue(self, writer: SharedWriter) -> None:
        """Put a writer's records in the next batch.

        Its match waits for them, unless they are failing.
        """
        writer.wait_unless(writer.failure or self._failure)
        self._unsent[writer] = None
        self._has_unsent.set()

    async def _send_batches(self) -> None:
        while True:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            batch = self._take_batch()
            try:
                outcomes = await self._send(batch) if batch else []
            except OutageError as error:
                self._stop_waiting(error)
                self._unsent = dict.fromkeys(self._sending) | self._unsent
                self._has_unsent.set()
                await asyncio.sleep(_RETRY_S)
                continue
            if self._failure:
                self._failure = None
                self.health.succeed()
            for writer, sent, outcome in zip(self._sending, batch, outcomes, strict=True):
                if outcome is AppendOutcome.STORED:
                    writer.on_stored(sent)
                else:
                    self._on_not_stored(writer, outcome)
            self.on_settled()

    def _take_batch(self) -> list[Append]:
        waiting = self._unsent
        self._unsent = {}
        self._sending = []
        batch = []
        size = 0
        for writer in waiting:
            if size > _MAX_BATCH_BYTES:
                self._unsent[writer] = None
                self._has_unsent.set()
            elif not writer.closed:
                append = writer.next_append()
                self._sending.append(writer)
                batch.append(append)
                size += len(append.records)
        return batch

    async def _send(self, batch: Sequence[Append]) -> list[AppendOutcome]:
        # After a stall of this process the store was not slow, and may say that a match has moved.
        timer = AwakeTimer(APPEND_TIMEOUT_S, self._on_slow)
        try:
            return await self._store.append(batch)
        finally:
            timer.cancel()

    def _on_slow(self) -> None:
        message = f"an append has taken over {APPEND_TIMEOUT_S:g} s"
        self._stop_waiting(OutageError(message, Condition.SLOW))

    def _stop_waiting(self, error: OutageError) -> None:
        self.health.fail(error)
        self._failure = OSError(str(error))
        for writer in (*self._sending, *self._unsent):
            writer.wait_unless(self._failure)
        self.on_settled()

    def _on_not_stored(self, writer: SharedWriter, outcome: AppendOutcome) -> None:
        self._unsent.pop(writer, None)
        if writer.closed:
            return
        if outcome is AppendOutcome.FENCED:
            writer.on_fenced()
        elif outcome is AppendOutcome.BEHIND:
            writer.wait_unless(OSError("the store has lost part of the journal"))
            self._tasks.spawn(self._repair(writer))
        else:
            error = self._store.explain(writer.match_id, outcome)
            self.health.fail(error, writer)
            writer.wait_unless(OSError(str(error)))
            self._tasks.spawn(self._queue_later(writer))

    async def _queue_later(self, writer: SharedWriter) -> None:
        await asyncio.sleep(_RETRY_S)
        self._queue(writer)

    async def _repair(self, writer: SharedWriter) -> None:
        while not writer.closed:
            try:
                await writer.repair()
            except OutageError:
                await asyncio.sleep(_RETRY_S)
            else:
                self.on_settled()
                return
