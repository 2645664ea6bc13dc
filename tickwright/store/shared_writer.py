"""One owner's hold on a journal in a shared store."""

import errno
from collections.abc import AsyncIterator, Callable

import structlog

from tickwright.cluster.errors import Condition, OutageError
from tickwright.cluster.health import StoreHealth
from tickwright.store.journal_store import Append, JournalStore, Layout, Opening
from tickwright.store.journal_tail import ORIGIN, TAIL_BYTES, JournalTail, Mark
from tickwright.store.journals import PIECE_BYTES, JournalWriter, Segmenting

log = structlog.get_logger()

MAX_INHERITED_BYTES = 8 << 20
"""The most of an inherited journal that the tail reads.

Only an earlier release's journal, which has no segments, can be longer.
"""


class SharedWriter(JournalWriter):
    """Keeps the tail of a match's journal, and works out what the store lacks of it."""

    def __init__(
        self,
        store: JournalStore,
        health: StoreHealth,
        queue: Callable[["SharedWriter"], None],
        segmenting: Segmenting,
        match_id: str,
        layout: Layout,
    ) -> None:
        """`queue` arranges for `next_append` to be sent.

        Unless the layout is empty, call `inherit`.
        """
        self.match_id = match_id
        self.epoch = layout.owner
        self.segmenting = segmenting
        self.size = layout.size
        self._store = store
        self._health = health
        self._queue = queue
        self._taken = layout
        self._tail = JournalTail(ORIGIN)
        self._header = b""
        """The journal's header, which is known once a segment has closed."""
        self._open = layout.open
        self._stored_open: Mark | None = None
        """The open segment as this owner last told the store of it."""
        self._waits_through_failures = False
        self._must_truncate = False
        self._new_base: Mark | None = None
        """The mark from which the store's whole copy has to be replaced, or None if it need not."""

    async def inherit(self) -> None:
        """Read the tail from the store. Raises OutageError."""
        layout = self._taken
        is_backlog_short = layout.open.offset - layout.base.offset <= 2 * TAIL_BYTES
        start = layout.base if is_backlog_short else layout.open
        self._header = b"".join([p async for p in self._read(layout, 0, layout.header_size)])
        if layout.open == ORIGIN and layout.size > MAX_INHERITED_BYTES:
            start = await self._stored_mark(layout, start, layout.size - PIECE_BYTES)
        self._tail = JournalTail(start)
        async for piece in self._read(layout, start.offset, layout.size):
            self._tail.add(piece)
        if layout.open.offset >= start.offset:
            self._tail.add_segment(layout.open)

    def append(self, records: bytes) -> None:
        """Add records to the tail, and queue them. Raises OSError while a failure stands."""
        if self.closed:  # A match that ended unprotected still has a spool to offer.
            raise OSError(errno.EBADF, "the journal is closed")
        if self.failure:
            raise OSError(*self.failure.args)
        self._tail.add(records)
        self._queue(self)

    def close_segment(self, offset: int, tick: int, header: bytes) -> None:
        """Open a new segment, and let the tail forget segments that it no longer needs."""
        self._header = header
        self._open = self._tail.mark_at(offset, tick)
        self._tail.add_segment(self._open)
        self._tail.shorten(self.size)

    async def read_open_segment(self) -> AsyncIterator[bytes]:
        """Yield the header and the open segment, from the tail if that has them."""
        start = self._open.offset
        header = self._header if start else b""
        if start >= self._tail.start.offset:
            yield header + self._tail.read(start)
            return
        async for piece in self._read(self._taken, start, self.size):
            yield header + piece
            header = b""

    def has_tick(self, tick: int) -> bool:
        """Whether the tail reaches back to a tick."""
        return any(each.tick <= tick for each in self._tail.segments)

    async def read_ticks(self, first: int, last: int, max_bytes: int) -> bytes | None:
        """Return the header and the tail's segments that have these ticks, or None."""
        segments = self._tail.segments
        if not segments or segments[0].tick > last:
            return None
        start = max((each for each in segments if each.tick <= first), default=segments[0]).offset
        end = next((each.offset for each in segments if each.tick > last), self._tail.end)
        if end - start > max_bytes:
            return None
        return (self._header if start else b"") + self._tail.read(start, end)

    def hold(self) -> None:
        """Stay `pending` through a failure, until `release`."""
        self._waits_through_failures = True

    def release(self) -> None:
        """Let the match play on unprotected again, if the store fails."""
        self._waits_through_failures = False
        if self.failure:
            self.pending = False

    def verify(self) -> None:
        """Queue an append, even an empty one, which shows whether the store has lost anything."""
        if not (self.closed or self.failure or self.fenced or self.lost):
            # Sending the open segment's mark again keeps every key of the journal from expiring.
            self._stored_open = None
            self._queue(self)

    def rewind(self, size: int) -> None:
        """Cut the tail back to a size, and have the next append truncate the store's copy."""
        if size < self.size:
            self.size = size
            self._tail.cut(size)
            self._must_truncate = True

    def close(self, *, discard: bool = False) -> None:
        """Stop writing. The lobby erases a shared journal, so `discard` changes nothing."""
        self.closed = True
        self._health.succeed(self)

    def next_append(self) -> Append:
        """Make an append of everything that the store lacks."""
        offset = self.size
        records = self._tail.read(self.size)
        if self._new_base and offset:
            offset -= len(self._header)
            records = self._header + records
        opening = None
        if self._must_truncate or self._open is not self._stored_open:
            opening = Opening(self._open, len(self._header), self.segmenting.carry_bytes)
        truncates = self._must_truncate
        return Append(
            self.match_id, self.epoch, offset, records, truncates, opening, self._new_base
        )

    def wait_unless(self, failure: OSError | None) -> None:
        """Have the match wait for its append, unless there is a failure.

        After a failure, the match plays on unprotected unless `hold` is in force.
        """
        self.failure = failure
        self.pending = failure is None or self._waits_through_failures

    def on_stored(self, sent: Append) -> None:
        """Record that the store has acknowledged what `next_append` gave."""
        self.size = sent.offset + len(sent.records)
        if sent.opening:
            self._stored_open = sent.opening.mark
            self._must_truncate = False
            self._new_base = None
        if self.failure:
            self.failure = None
            self._health.succeed(self)
        self.pending = self.size < self._tail.end

    def on_fenced(self) -> None:
        """Record that a later epoch has the journal."""
        self.fenced = True
        self._stop_waiting()

    async def repair(self) -> None:
        """Take the journal again, keep what is right in the store's copy, and resend the rest.

        If none of the tail fits on to that copy, the tail's segments replace it. The archive has
        what came before them, unless it is behind. Raises OutageError.
        """
        layout = await self._store.take(self.match_id, self.epoch)
        if layout is None:
            self.on_fenced()
            return
        tail = self._tail
        meeting = max(tail.start.offset, layout.base.offset)
        agrees = meeting <= min(layout.size, tail.end)
        if agrees:
            stored = await self._stored_mark(layout, layout.base, meeting)
            agrees = stored.checksum == tail.mark_at(meeting).checksum
        self._must_truncate = True
        if agrees or tail.segments:
            log.warning("the store lost a journal's end; writing it again", match=self.match_id)
            self._new_base = None if agrees else tail.segments[0]
            self.size = meeting if agrees else tail.segments[0].offset
            self._queue(self)
        else:
            self._lose_all()

    def _lose_all(self) -> None:
        self.lost = True
        self.size = 0
        self._tail = JournalTail(ORIGIN)
        self._header = b""
        self._open = self._new_base = ORIGIN
        self._stop_waiting()

    def _stop_waiting(self) -> None:
        self.failure = None
        self.pending = False
        self._health.succeed(self)

    async def _stored_mark(self, layout: Layout, known: Mark, offset: int) -> Mark:
        """The mark of an offset in the store's copy, worked out from an earlier one."""
        async for piece in self._read(layout, known.offset, offset):
            known = known.after(piece)
        return known

    async def _read(self, layout: Layout, start: int, end: int) -> AsyncIterator[bytes]:
        for offset in range(start, end, PIECE_BYTES):
            stop = min(offset + PIECE_BYTES, end)
            piece = await self._store.read(self.match_id, layout, offset, stop)
            if piece is None:
                raise OutageError("the journal changed while it was read", Condition.REFUSING)
            yield piece
