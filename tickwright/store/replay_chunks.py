"""A replay in the database: rows that each have a piece of a journal, in order of position.

Positions in the replay are offsets in the journal, until a store loses segments that had not been
carried. The replay then goes on from the next segment that it is given, with a gap.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.store.journal_tail import MID_SEGMENT, Mark
from tickwright.store.journals import WORLD_REPLAY_BYTES
from tickwright.store.sql_tables import archive_chunks, archive_trash

_CHUNKS_A_DELETE = 16
_C = archive_chunks.c
_WITHOUT_DATA = [each for each in archive_chunks.c if each.name != "data"]


class Piece(NamedTuple):
    """Some of a journal, on its way to the archive."""

    epoch: int
    """The journal's author. Pieces of one epoch are all from the same history."""
    start: Mark
    end: Mark
    data: bytes


class Added(Enum):
    """What came of offering a piece."""

    DONE = auto()
    """The replay has the piece, now or from before, or has a later epoch's history instead."""
    AGAIN = auto()
    """Some of another history has been deleted to make way for it, and more has to be."""
    NEEDS_HEADER = auto()
    """The replay is empty, and the piece is not from the start of the journal."""
    NEEDS_BASE = auto()
    """The piece begins in mid-segment, and the database has lost what came before it."""


def add_piece(db: sa.Connection, name: str, piece: Piece, header: bytes | None) -> Added:
    """Make a replay end with this piece. The caller holds a lock on the match.

    Bytes from the piece's start on are replaced, since they are from an owner whose last ticks a
    failover took back. A piece that is offered again, however late, changes nothing.
    """
    last = _last_chunk(db, name)
    if last and (last.epoch, last.start + last.size) >= (piece.epoch, piece.end.offset):
        return Added.DONE
    for _ in range(_CHUNKS_A_DELETE):
        reach = last.start + last.size if last else 0
        if piece.start.tick == MID_SEGMENT and reach < piece.start.offset:
            return Added.NEEDS_BASE
        if last is None or _make_lead_to(db, last, piece.start):
            break
        db.execute(archive_chunks.delete().where(_C.name == name, _C.position == last.position))
        last = _last_chunk(db, name)
    else:
        return Added.AGAIN
    position = 0
    if last:
        position = last.position + min(last.size, piece.start.offset - last.start)
    elif piece.start.offset:
        if header is None:
            return Added.NEEDS_HEADER
        origin = Mark(0, 0)
        _insert(db, name, 0, Piece(piece.epoch, origin, origin.after(header, 0), header))
        position = len(header)
    _insert(db, name, position, piece)
    return Added.DONE


def is_replay_due(db: sa.Connection, name: str, piece: Piece, replay_ticks: int) -> bool:
    """Whether a world's replay is long enough to close, and this piece could begin the next."""
    last = _last_chunk(db, name)
    start = piece.start
    if last is None or start.tick == MID_SEGMENT or last.epoch > piece.epoch:
        return False
    if (last.start + last.size, last.end_checksum) != (start.offset, start.checksum):
        return False
    query = sa.select(_C.end_tick).where(_C.name == name, _C.end_tick > 0).order_by(_C.position)
    first_tick = db.scalar(query.limit(1)) or start.tick
    is_long = start.tick // replay_ticks > first_tick // replay_ticks
    return bool(is_long or last.position + last.size >= WORLD_REPLAY_BYTES)


def rename_chunks(db: sa.Connection, name: str, new_name: str) -> None:
    """Move a replay's chunks to another name."""
    db.execute(archive_chunks.update().where(_C.name == name).values(name=new_name))


def stored_size(db: sa.Connection, name: str) -> int:
    """How many bytes a replay has so far."""
    last = _last_chunk(db, name)
    return int(last.position + last.size) if last else 0


def end_of_replay(db: sa.Connection, name: str) -> tuple[int, Mark]:
    """How many bytes a replay has so far, and the place in the journal that it reaches."""
    last = _last_chunk(db, name)
    if last is None:
        return 0, Mark(0, 0)
    return last.position + last.size, Mark(last.start + last.size, last.end_checksum, last.end_tick)


def read_chunk(db: sa.Connection, name: str, position: int) -> bytes:
    """Read a replay from this position to the end of the chunk that has the position."""
    query = sa.select(_C.position, _C.data).where(_C.name == name, _C.position <= position)
    row = db.execute(query.order_by(_C.position.desc()).limit(1)).first()
    return bytes(row.data[position - row.position :]) if row else b""


def span_of_ticks(db: sa.Connection, name: str, first: int, last: int) -> tuple[int, int, int]:
    """Find the whole segments that have these ticks.

    Returns their start and end positions, and the tick that follows them.
    """
    query = sa.select(_C.position + _C.size, _C.end_tick)
    query = query.where(_C.name == name, _C.end_tick != MID_SEGMENT).order_by(_C.position)
    start = end = end_tick = 0
    for end, end_tick in db.execute(query).all():
        if end_tick <= first:
            start = end
        elif end_tick > last:
            break
    return start, end, end_tick


def empty_some_trash(db: sa.Connection) -> bool:
    """Delete a few chunks of replays that have been deleted. Returns whether any were left."""
    budget = _CHUNKS_A_DELETE
    names = db.scalars(sa.select(archive_trash.c.name).limit(budget)).all()
    for name in names:
        some = sa.select(_C.position).where(_C.name == name).order_by(_C.position).limit(budget)
        deleting = archive_chunks.delete().where(_C.name == name, _C.position.in_(some))
        budget -= db.execute(deleting).rowcount
        if not budget:
            break
        db.execute(archive_trash.delete().where(archive_trash.c.name == name))
    return bool(names)


def _last_chunk(db: sa.Connection, name: str) -> Any:
    query = sa.select(*_WITHOUT_DATA).where(_C.name == name).order_by(_C.position.desc())
    return db.execute(query.limit(1)).first()


def _make_lead_to(db: sa.Connection, chunk: Any, mark: Mark) -> bool:
    """Whether a piece that begins at a mark can follow a chunk.

    If the piece overlaps the chunk, the chunk is cut short.
    """
    chunk_end = chunk.start + chunk.size
    if (chunk_end, chunk.end_checksum) == (mark.offset, mark.checksum):
        return True
    if chunk_end <= mark.offset:
        # Across a gap, the chunk must end a segment and the piece must begin one.
        return bool(chunk.end_tick != MID_SEGMENT and chunk.end_tick < mark.tick)
    if chunk.start >= mark.offset:
        return False
    this_chunk = (_C.name == chunk.name) & (_C.position == chunk.position)
    data = db.execute(sa.select(_C.data).where(this_chunk)).scalar_one()
    kept = data[: mark.offset - chunk.start]
    if Mark(chunk.start, chunk.start_checksum).after(kept).checksum != mark.checksum:
        return False
    ending = {"end_checksum": mark.checksum, "end_tick": mark.tick}
    db.execute(
        archive_chunks.update().where(this_chunk).values(data=kept, size=len(kept), **ending)
    )
    return True


def _insert(db: sa.Connection, name: str, position: int, piece: Piece) -> None:
    row = {
        "name": name,
        "position": position,
        "size": len(piece.data),
        "epoch": piece.epoch,
        "start": piece.start.offset,
        "start_checksum": piece.start.checksum,
        "end_checksum": piece.end.checksum,
        "end_tick": piece.end.tick,
        "data": piece.data,
    }
    db.execute(archive_chunks.insert(), row)
