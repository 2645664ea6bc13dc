"""The archive of a cluster: it carries journals from a shared store into the database.

Redis notes how far each journal has been carried, and carrying a segment twice changes nothing. A
running match's segments are taken only from its latest epoch, and never replace a later epoch's. A
drop-in world's replay gets its name in the transaction that carries it past its length, and keeps
any ticks that a failover then takes back.
"""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from functools import partial

import sqlalchemy as sa
import structlog

from tickwright.cluster.errors import OutageError, StoreError
from tickwright.protocol.pb.control_pb2 import (
    ArchivedSegments,
    ReadSegments,
    SavedMatch,
    ShelvedJournal,
)
from tickwright.store.archive import Archive
from tickwright.store.database import Database
from tickwright.store.folder import replay_name, world_replay_name
from tickwright.store.journal_store import SEALED_EPOCH, JournalStore, Layout
from tickwright.store.journal_tail import MID_SEGMENT
from tickwright.store.journals import PIECE_BYTES, Journals
from tickwright.store.replay_chunks import (
    Added,
    Piece,
    add_piece,
    empty_some_trash,
    is_replay_due,
    read_chunk,
    rename_chunks,
    span_of_ticks,
    stored_size,
)
from tickwright.store.replay_index import NAME, Entry
from tickwright.store.shared_journals import SharedJournals
from tickwright.store.shelved_journals import put_back, shelved_from
from tickwright.store.sql_tables import archive, archive_trash, matches, results
from tickwright.store.workloads import Workload

log = structlog.get_logger()

CARRY_EVERY_S = 1.0
_JOURNALS_A_ROUND = 64
_PIECES_A_TURN = 8
"""The most pieces carried in one journal's turn, so that a long backlog holds up no other."""
_PIECES_AT_ONCE = 2
"""The most pieces in flight for running matches. Ended matches have as many again."""
_WHOLE_ROW_PIECE_BYTES = 4 * PIECE_BYTES
"""The size of a piece that is read from a replay stored in one row.

It is large because PostgreSQL unpacks a compressed value from its start for each piece.
"""


class SqlArchive(Archive):
    """Keeps replays in the database, each as chunks and a row that names it once it is whole.

    A report, or a replay that an earlier release stored, has its bytes in that row.
    """

    def __init__(self, database: Database, journals: JournalStore) -> None:
        super().__init__(database, archive)
        self.health = database.health
        self._journals = journals
        self._carrying = asyncio.Semaphore(_PIECES_AT_ONCE)
        self._sealing = asyncio.Semaphore(_PIECES_AT_ONCE)

    def open_journals(self) -> Journals:
        """Open the shared store's journals, as a worker would."""
        return SharedJournals(self._journals)

    async def seal(self, match_id: str) -> None:
        """Shut out every owner, carry the rest of the journal, and erase it from the store."""
        layout = await self._journals.take(match_id, SEALED_EPOCH)
        assert layout, "no epoch is later than the seal"
        # The store may have lost all but what was carried.
        if layout.carried.offset >= layout.size:
            await self._database.transact(partial(self._finish, match_id))
        while layout.carried.offset < layout.size:
            async with self._sealing:
                carried = await self._carry_piece(match_id, layout, layout.size)
            if carried is None:
                raise StoreError(f"the journal of match {match_id} changed while it was sealed")
            layout = carried
        await self._journals.erase(match_id)

    async def discard(self, match_id: str) -> None:
        """Erase the journal of a match that never began, and any chunks of it."""
        await self._journals.take(match_id, SEALED_EPOCH)
        await self._journals.erase(match_id)
        adding = self._database.insert(archive_trash).values(name=replay_name(match_id))

        def work(db: sa.Connection) -> None:
            name = replay_name(match_id)
            if stored_size(db, name) and not self._index.find(db, [name]):
                db.execute(adding.on_conflict_do_nothing())

        await self._database.transact(work)

    async def shelve(self, match_id: str, epoch: int, size: int) -> ShelvedJournal:
        """Carry all of the journal, with its open segment, which a later owner's pieces replace."""
        layout = await self._journals.take(match_id, epoch)
        if layout is None or (layout.author, layout.size) != (epoch, size):
            raise StoreError(f"the store lacks the end of the journal of match {match_id}")
        while layout.carried.offset < size:
            async with self._sealing:
                carried = await self._carry_piece(match_id, layout, size)
            if carried is None:
                raise StoreError(f"the journal of match {match_id} changed while it was shelved")
            layout = carried
        return await self._database.read(partial(shelved_from, replay_name(match_id), layout))

    async def release(self, match_id: str, shelved: ShelvedJournal) -> None:
        """Free a shelved journal in the store, unless a later epoch has it."""
        await self._journals.free(match_id, shelved.epoch)

    async def unshelve(self, match_id: str, epoch: int, shelved: ShelvedJournal) -> None:
        """Put a shelved journal back in the store, unless a later owner has written there."""
        layout = await self._journals.take(match_id, epoch)
        # After a failover the store may have an older copy, which lacks the last ticks.
        if layout and layout.author <= shelved.epoch:
            await put_back(self._database, self._journals, match_id, epoch, shelved)

    async def save(self, name: str, data: bytes) -> None:
        """Store a report in one row."""
        await self._database.transact(lambda db: self._add_row(db, name, len(data), data))

    async def find(self, name: str) -> Entry | None:
        """Return the entry of this name, or None if there is none."""
        if not NAME.fullmatch(name):
            return None
        found = await self._database.read(
            lambda db: self._index.find(db, [name]), Workload.DOWNLOADS
        )
        return found.get(name)

    async def read(self, name: str, start: int, end: int) -> AsyncGenerator[bytes, None]:
        """Yield the bytes between two offsets, a transaction for each piece."""
        while start < end:
            piece = await self._database.read(partial(self._read, name, start), Workload.DOWNLOADS)
            if not piece:
                raise StoreError(f"{name} was deleted while it was read")
            yield piece[: end - start]
            start += len(piece)

    async def existing(self, names: Sequence[str]) -> set[str]:
        """Return those of these names that the archive has."""
        find = partial(self._index.find, names=names)
        return set(await self._database.read(find, Workload.BACKGROUND))

    async def delete(self, names: Sequence[str]) -> None:
        """Delete these entries.

        A trigger puts each in the trash, and `prune` deletes its chunks.
        """
        await self._database.transact(partial(self._index.remove, names=names), Workload.BACKGROUND)

    async def prune(self, oldest_ms: int, max_bytes: int) -> int:
        """Delete what is too old or does not fit, and then empty the trash."""
        count = await super().prune(oldest_ms, max_bytes)
        await self._database.in_batches(empty_some_trash)
        return count

    async def carry_segments(self) -> None:
        """Keep copying closed segments from the store to the database, until cancelled.

        The store lists the journals that wait, so a new lobby needs nothing from the last.
        """
        while True:
            try:
                waiting = await self._journals.waiting(_JOURNALS_A_ROUND)
            except OutageError:  # The store logs its own outage.
                waiting = {}
            turns = [self._carry_closed(match_id, layout) for match_id, layout in waiting.items()]
            if not any(await asyncio.gather(*turns)):
                await asyncio.sleep(CARRY_EVERY_S)

    async def read_segments(self, asked: ReadSegments) -> ArchivedSegments:
        """Return a piece of the archived segments that have the ticks asked for."""
        name = replay_name(asked.match_id)

        def work(db: sa.Connection) -> ArchivedSegments:
            start, end, end_tick = span_of_ticks(db, name, asked.first_tick, asked.last_tick)
            data = read_chunk(db, name, start + asked.skip) if start + asked.skip < end else b""
            return ArchivedSegments(data=data, size=end - start, end_tick=end_tick)

        return await self._database.read(work, Workload.DOWNLOADS)

    async def _carry_closed(self, match_id: str, layout: Layout) -> bool:
        """Give one journal a turn, and return whether any of it was carried."""
        if layout.owner != layout.author:
            # The journal is sealed, or its new owner has yet to append to it.
            return False
        first = layout.carried
        try:
            for _ in range(_PIECES_A_TURN):
                async with self._carrying:
                    carried = await self._carry_piece(match_id, layout, layout.open.offset)
                layout = carried or layout
                if carried is None or layout.carried == layout.open:
                    break
        except OutageError:
            pass  # The store logs its own outage, and the segments wait where they are.
        except StoreError as error:
            log.warning("closed segments are yet to be archived", match=match_id, error=str(error))
        return layout.carried != first

    async def _carry_piece(self, match_id: str, layout: Layout, until: int) -> Layout | None:
        """Carry the next piece, and return the new layout, or None if this one is stale."""
        start = layout.carried
        if start.offset < layout.open.offset:
            until = layout.open.offset
        end = min(start.offset + PIECE_BYTES, until)
        data = await self._journals.read(match_id, layout, start.offset, end)
        if data is None:
            return None
        tick = layout.open.tick if end == layout.open.offset else MID_SEGMENT
        piece = Piece(layout.author, start, start.after(data, tick), data)
        added = await self._store_piece(match_id, layout, piece)
        if added is Added.NEEDS_BASE:
            await self._journals.note_carried(match_id, layout, layout.base)
        if added is not Added.DONE:
            return None
        is_last = layout.owner == SEALED_EPOCH and end == layout.size
        if not (is_last or await self._journals.note_carried(match_id, layout, piece.end)):
            return None
        base = piece.end if piece.end == layout.open else layout.base
        return layout._replace(base=base, carried=piece.end)

    async def _store_piece(self, match_id: str, layout: Layout, piece: Piece) -> Added | None:
        """Add a piece to a replay.

        Returns None if it is not the owner's, or the journal has changed.
        """
        is_sealed = layout.owner == SEALED_EPOCH
        is_last = is_sealed and piece.end.offset == layout.size
        name = replay_name(match_id)

        def work(header: bytes | None, db: sa.Connection) -> Added | None:
            epoch, replay_ticks = _lock_owner(db, match_id)
            if epoch != piece.epoch and not is_sealed:
                return None
            if self._index.find(db, [name]):
                return Added.DONE
            if replay_ticks and not is_sealed and is_replay_due(db, name, piece, replay_ticks):
                if header is None:
                    return Added.NEEDS_HEADER
                self._close_world_replay(db, match_id, piece.start.offset)
            added = add_piece(db, name, piece, header)
            if added is Added.DONE and is_last:
                self._finish(match_id, db)
            return added

        header = None
        # The room of a match that has ended waits for a short replay, which is a piece or two.
        is_awaited = is_sealed and layout.size - piece.start.offset <= 2 * PIECE_BYTES
        workload = Workload.LOBBY if is_awaited else Workload.SEGMENTS
        while True:
            added = await self._database.transact(partial(work, header), workload)
            if added is Added.NEEDS_HEADER:
                header = await self._journals.read(match_id, layout, 0, layout.header_size)
                if header is None:
                    return None
            elif added is not Added.AGAIN:
                return added

    def _close_world_replay(self, db: sa.Connection, match_id: str, end_offset: int) -> None:
        """Make a replay of what has been carried, unless a history that was lost took its name."""
        name = world_replay_name(match_id, end_offset)
        is_deleted = db.scalar(archive_trash.select().where(archive_trash.c.name == name))
        if not (is_deleted or stored_size(db, name)):
            rename_chunks(db, replay_name(match_id), name)
            self._add_row(db, name, stored_size(db, name), None)

    def _finish(self, match_id: str, db: sa.Connection) -> None:
        name = replay_name(match_id)
        is_deleted = db.scalar(archive_trash.select().where(archive_trash.c.name == name))
        if (size := stored_size(db, name)) and not is_deleted:
            self._add_row(db, name, size, None)

    def _add_row(self, db: sa.Connection, name: str, size: int, data: bytes | None) -> None:
        row = {"name": name, "size": size, "saved_at_ms": self._database.now_ms(), "data": data}
        db.execute(self._database.insert(archive).values(row).on_conflict_do_nothing())

    def _read(self, name: str, position: int, db: sa.Connection) -> bytes:
        # Neither database reads a value to find its length.
        query = sa.select(sa.func.length(archive.c.data)).where(archive.c.name == name)
        row = db.execute(query).first()
        if row is None:
            return b""
        if row[0] is None:
            return read_chunk(db, name, position)
        if self._database.is_postgres:
            part = sa.func.substr(archive.c.data, position + 1, _WHOLE_ROW_PIECE_BYTES)
            return bytes(db.scalar(query.with_only_columns(part)) or b"")
        # SQLite's substr would load the whole value.
        row_id = db.scalar(query.with_only_columns(sa.column("rowid")))
        with db.connection.blobopen(archive.name, "data", row_id, readonly=True) as blob:
            return bytes(blob[position : position + _WHOLE_ROW_PIECE_BYTES])


def _lock_owner(db: sa.Connection, match_id: str) -> tuple[int | None, int]:
    """Lock a match, and return its epoch and, if it is a world, the ticks of each of its replays.

    The epoch is None once the match has ended, or been cancelled. Only the database knows the
    owner: a store that has failed over may have forgotten.
    """
    query = sa.select(matches.c.epoch, matches.c.start).where(matches.c.id == match_id)
    epoch, start = db.execute(query.with_for_update()).first() or (None, None)
    has_ended = db.scalar(sa.select(results.c.epoch).where(results.c.match_id == match_id))
    return None if has_ended else epoch, SavedMatch.FromString(start or b"").replay_ticks
