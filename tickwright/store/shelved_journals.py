"""Shelves and restores sleeping matches' journals in a cluster.

A shelved journal is just the chunks of the match's replay so far.
"""

from functools import partial

import sqlalchemy as sa
import structlog

from tickwright.cluster.errors import StoreError
from tickwright.protocol.pb.control_pb2 import JournalMark, ShelvedJournal
from tickwright.store.database import Database
from tickwright.store.folder import replay_name
from tickwright.store.journal_store import Append, AppendOutcome, JournalStore, Layout, Opening
from tickwright.store.journal_tail import Mark
from tickwright.store.journals import SEGMENTING
from tickwright.store.replay_chunks import end_of_replay, read_chunk

log = structlog.get_logger()


def shelved_from(name: str, layout: Layout, db: sa.Connection) -> ShelvedJournal:
    """Say where a journal that has been carried to its end is. Raises StoreError if it is not."""
    size, end = end_of_replay(db, name)
    if end[:2] != layout.carried[:2]:
        raise StoreError(f"{name} does not end where its journal does")
    return ShelvedJournal(
        epoch=layout.author,
        header_size=layout.header_size,
        open=JournalMark(**layout.open._asdict()),
        end=JournalMark(**layout.carried._asdict()),
        position=size - (end.offset - layout.open.offset),
    )


async def put_back(
    database: Database, store: JournalStore, match_id: str, epoch: int, shelved: ShelvedJournal
) -> None:
    """Replace what the store has with the header and the open segment. Raises StoreError."""
    name = replay_name(match_id)
    start = Mark(shelved.open.offset, shelved.open.checksum, shelved.open.tick)
    header = await _read(database, name, 0, shelved.header_size if start.offset else 0)
    segment = await _read(database, name, shelved.position, shelved.end.offset - start.offset)
    if start.after(segment).checksum != shelved.end.checksum:
        # The match has played on since it slept, and the store has lost those ticks. Its worker
        # will find no journal.
        log.warning("a match's shelved journal is out of date", match=match_id)
        return
    opening = Opening(start, len(header), SEGMENTING.carry_bytes)
    whole = Append(
        match_id, epoch, start.offset - len(header), header + segment, True, opening, start
    )
    (outcome,) = await store.append([whole])
    if outcome not in (AppendOutcome.STORED, AppendOutcome.FENCED):
        raise store.explain(match_id, outcome)


async def _read(database: Database, name: str, position: int, size: int) -> bytes:
    """Read part of a replay, a chunk in each transaction. The result stops at the replay's end."""
    data = bytearray()
    while len(data) < size:
        piece = await database.read(partial(read_chunk, name=name, position=position + len(data)))
        if not piece:
            break
        data += piece
    return bytes(data[:size])
