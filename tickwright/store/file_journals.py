"""Live journals as files, for a server on one machine. journal_parts.py has their layout."""

import asyncio
import errno
import os
import stat
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from functools import partial
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tickwright.cluster.background import Background
from tickwright.cluster.health import StoreHealth
from tickwright.store.files import (
    delete_file,
    is_still_writable,
    make_read_only,
    move_file,
    shared_opener,
)
from tickwright.store.folder import DataFolder, disk_error, on_disk, probe_disk, require_space
from tickwright.store.journal_parts import (
    TAKEN_MODE,
    Part,
    history_of,
    is_sealed,
    journal_parts,
    read_history,
)
from tickwright.store.journals import (
    PIECE_BYTES,
    SEGMENTING,
    WORLD_REPLAY_BYTES,
    JournalWriter,
    Segmenting,
)

_COPY_AGAIN_S = 1.0


class _Uncopied(NamedTuple):
    """The start of a new owner's part, which could not be copied because the disk was full."""

    error: OSError
    part: Part
    data: bytes


class FileJournals:
    """`Journals` in the data folder. Each epoch's part starts as a copy of the open segment.

    A new owner makes the old part read-only and then reads it. An owner writes and then checks
    that its part is not read-only. So whatever passed that check is in the copy, and no lock is
    needed that a frozen process could be left holding.

    With no space for the copy, the new owner plays on unprotected until there is.
    """

    def __init__(self, folder: DataFolder, segmenting: Segmenting = SEGMENTING) -> None:
        self.on_settled: Callable[[], None] = lambda: None
        self.health = StoreHealth("journal store", lambda: probe_disk(folder.journals))
        self._folder = folder
        self._segmenting = segmenting
        self._tasks = Background()

    async def take(self, match_id: str, epoch: int) -> JournalWriter | None:
        """Shut out earlier epochs, and copy the open segment into this epoch's part.

        Returns None if the journal is a later epoch's, or is sealed.
        """
        writer = await on_disk(
            self._folder.journals, self.health, lambda: self._take(match_id, epoch)
        )
        if writer and writer.uncopied:
            self._tasks.spawn(self._copy_when_able(match_id, writer, writer.uncopied))
        return writer

    async def close(self) -> None:
        """Stop the copies that wait for space, and the checks of the disk."""
        await self._tasks.close()
        await self.health.close()

    def _take(self, match_id: str, epoch: int) -> "_FileWriter | None":
        first = Part.named(self._folder, match_id, epoch)
        had_file = first.path.exists()
        with suppress(OSError):  # With the disk full, a new match plays unprotected.
            first.path.touch()
        parts = [each for each in journal_parts(self._folder, match_id) if each.epoch <= epoch]
        for each in parts:
            if each.epoch < epoch:
                with suppress(FileNotFoundError):
                    make_read_only(each.path, TAKEN_MODE)
        part, uncopied = self._inherit(match_id, first, parts)
        writer = self._writer(match_id, part, uncopied)
        if not self._confirm(match_id, part, copied=not uncopied):
            # What an owner of this epoch wrote may be all that a later one has to copy from.
            writer.close(discard=not had_file)
            return None
        return writer

    def _inherit(
        self, match_id: str, first: Part, parts: list[Part]
    ) -> tuple[Part, _Uncopied | None]:
        """Return the part that a new owner appends to. `first` is the owner's empty part."""
        for source in reversed(parts):
            with suppress(FileNotFoundError):  # An epoch that came too late may delete its copy.
                if not source.end():
                    continue
                if source.epoch == first.epoch:  # This epoch has taken the journal before.
                    return source, None
                start, header_size = source.open_segment()
                part = Part.named(self._folder, match_id, first.epoch, start, header_size)
                header = source.header(part.header_size)
                end = source.end()
                try:
                    pieces = chain([header], source.pieces(start, end))
                    _write_whole(part.path, pieces, part.place_of(end))
                except OSError as error:
                    return first, _Uncopied(error, part, header + source.read(start, end))
                return part, None
        return first, None

    async def _copy_when_able(
        self, match_id: str, writer: "_FileWriter", uncopied: _Uncopied
    ) -> None:
        """Retry the copy that the disk had no space for, and move the writer to it."""

        def copy() -> "_FileWriter | None":
            _write_whole(uncopied.part.path, [uncopied.data], len(uncopied.data))
            # Opened before the check, so that an owner who comes after it shuts this file out.
            fresh = self._writer(match_id, uncopied.part, None)
            if self._confirm(match_id, uncopied.part, copied=True):
                return fresh
            fresh.close(discard=True)
            return None

        while True:
            await asyncio.sleep(_COPY_AGAIN_S)
            if writer.closed or writer.fenced:
                return
            with suppress(OSError):
                writer.switch_to(await asyncio.to_thread(copy))
                return

    def _writer(self, match_id: str, part: Part, uncopied: _Uncopied | None) -> "_FileWriter":
        return _FileWriter(self._folder, match_id, part, self._segmenting, self.health, uncopied)

    def _confirm(self, match_id: str, part: Part, *, copied: bool) -> bool:
        """Whether the match is still this epoch's.

        If so, earlier parts that add nothing are deleted.
        """
        parts = journal_parts(self._folder, match_id)
        if _is_shut_out(self._folder, match_id, part.epoch, parts):
            return False
        for earlier in parts if copied else ():
            if earlier.epoch >= part.epoch:
                continue
            if earlier.start >= part.start or not earlier.end():
                if earlier.end():
                    delete_file(earlier.index_path)
                delete_file(earlier.path)
        return True


def _is_shut_out(folder: DataFolder, match_id: str, epoch: int, parts: list[Part]) -> bool:
    has_later_owner = bool(parts) and parts[-1].epoch > epoch
    return has_later_owner or is_sealed(folder, match_id)


def _open_to_append(path: Path) -> FileIO:
    return FileIO(path, "a", opener=shared_opener)


def _write_whole(path: Path, pieces: Iterable[bytes], size: int) -> None:
    """Write a file that gets its name only once it is whole. Raises OSError."""
    require_space(path.parent, size)
    unfinished = path.with_suffix(".part")
    try:
        with unfinished.open("wb") as file:
            file.writelines(pieces)
        move_file(unfinished, path)
    finally:
        delete_file(unfinished)


class _FileWriter(JournalWriter):
    """Appends to one epoch's part of a journal.

    An append only reaches the page cache: that takes microseconds, and survives `kill -9`.
    """

    def __init__(
        self,
        folder: DataFolder,
        match_id: str,
        part: Part,
        segmenting: Segmenting,
        health: StoreHealth,
        uncopied: _Uncopied | None,
    ) -> None:
        self.segmenting = segmenting
        self.uncopied = uncopied
        self.size = part.end()
        if uncopied:
            self.size = uncopied.part.start + len(uncopied.data) - uncopied.part.header_size
        self._part = part
        self._folder = folder
        self._match_id = match_id
        self._part_tick: int | None = None
        """The tick of the first segment which this owner opened in its part."""
        self._health = health
        self._was_refused = False
        self._file: FileIO | None = None
        with suppress(OSError):
            self._file = _open_to_append(part.path)

    def append(self, records: bytes) -> None:
        if self.closed:  # A match that ended unprotected still has a spool to offer.
            raise OSError(errno.EBADF, "the journal is closed")
        file = self._file or self._open()
        try:
            if self.uncopied:
                raise OSError(*self.uncopied.error.args)
            written = file.write(records)
            while written < len(records):
                written += file.write(records[written:])
        except OSError as error:
            self._on_refused(error)
            if not self.uncopied:
                file.truncate(self._part.place_of(self.size))
            raise
        finally:
            if not is_still_writable(file.fileno(), self._part.path):
                self.fenced |= not self._is_replaced_by_late_copy(file)
        if self.fenced:  # The file may be the match's replay by now.
            file.truncate(self._part.place_of(self.size))
        else:
            self.size += len(records)
        if self._was_refused:
            self._clear_refusal()

    def close_segment(self, offset: int, tick: int, header: bytes) -> None:
        may_begin_part = self.replay_ticks and not self.fenced
        if may_begin_part and self._is_replay_due(offset, tick):
            with suppress(OSError):
                # The writer stays in the same part, and tries again at the next segment.
                self._begin_part(offset, header)
                self._part_tick = None
        if self._part_tick is None:
            self._part_tick = tick
        if not self.fenced:
            with suppress(OSError):  # The next owner then reads one segment more.
                self._part.add_to_index(offset, tick, len(header), self.size)

    async def read_open_segment(self) -> AsyncIterator[bytes]:
        if self.uncopied:
            yield self.uncopied.data
            return
        part = self._part
        for start in range(part.start - part.header_size, self.size, PIECE_BYTES):
            read = partial(part.read, start, min(start + PIECE_BYTES, self.size))
            yield await on_disk(part.path.parent, self._health, read)

    async def read_ticks(self, first: int, last: int, max_bytes: int) -> bytes | None:
        def read(end: int) -> bytes | None:
            parts = journal_parts(self._folder, self._match_id)
            history = history_of([each for each in parts if each.epoch <= self._part.epoch])
            if not history:
                return None
            start = history[0].start
            header_size = history[0].header_size
            for entry in (entry for part in reversed(history) for entry in part.segments()):
                if entry.tick > last:
                    end = min(end, entry.offset)
                elif entry.tick <= first:
                    start = entry.offset
                    header_size = entry.header_size
                    break
            if 0 < end - start <= max_bytes:
                with suppress(FileNotFoundError):  # The archive has just taken a world's part.
                    return history[-1].header(header_size) + read_history(history, start, end)
            return None

        return await on_disk(self._part.path.parent, self._health, partial(read, self.size))

    def rewind(self, size: int) -> None:
        if size < self.size:
            if self._file and not self.uncopied:
                self._file.truncate(self._part.place_of(size))
            self.size = size

    def switch_to(self, copy: "_FileWriter | None") -> None:
        """Take over the file of a late copy. There is none if a later epoch has the match."""
        if copy is None:
            self.fenced = True
            return
        copy.rewind(self.size)
        self._file, copy._file = copy._file, self._file
        self._part = copy._part
        self.uncopied = None
        (self if self.closed else copy).close()

    def close(self, *, discard: bool = False) -> None:
        self.closed = True
        if self._was_refused:
            self._clear_refusal()
        if self._file:
            self._file.close()
        if discard:
            placeholder = self._part.index_path.with_suffix(".journal")
            for path in (self._part.path, self._part.index_path, placeholder):
                with suppress(OSError):
                    delete_file(path)

    def _is_replaced_by_late_copy(self, file: FileIO) -> bool:
        """Whether a late copy has taken the name of the empty file that stood in for it."""
        is_writable = os.fstat(file.fileno()).st_mode & stat.S_IWUSR
        return bool(self.uncopied and is_writable and self._part.path.exists())

    def _is_replay_due(self, offset: int, tick: int) -> bool:
        first = tick if self._part_tick is None else self._part_tick
        is_long = tick // self.replay_ticks > first // self.replay_ticks
        return is_long or offset - self._part.start >= WORLD_REPLAY_BYTES

    def _begin_part(self, offset: int, header: bytes) -> None:
        """Go on in a new part that starts as a copy of the open segment. Raises OSError.

        A new owner makes a file before it lists the parts, and this makes its part before it lists
        them. So either that owner shuts out the new part too, or this one finds that it is fenced.
        """
        folder = self._folder
        match_id = self._match_id
        old = self._part
        part = Part.named(folder, match_id, old.epoch, offset, len(header))
        pieces = chain([header], old.pieces(offset, self.size))
        _write_whole(part.path, pieces, part.place_of(self.size))
        try:
            self.fenced = _is_shut_out(folder, match_id, old.epoch, journal_parts(folder, match_id))
            if not self.fenced:
                delete_file(part.index_path)
                old_file = self._file
                self._file = _open_to_append(part.path)
                self._part = part
                if old_file:
                    old_file.close()
        finally:
            if self._part is old:  # A part that is left behind would hide the later appends.
                delete_file(part.path)

    def _open(self) -> FileIO:
        try:
            self._file = _open_to_append(self._part.path)
        except OSError as error:
            self._on_refused(error)
            raise
        return self._file

    def _on_refused(self, error: OSError) -> None:
        self._was_refused = True
        self._health.fail(disk_error(self._part.path.parent, error), self)

    def _clear_refusal(self) -> None:
        self._was_refused = False
        self._health.succeed(self)
