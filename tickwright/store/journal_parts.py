"""The files of a live journal, and joining them into a replay. Everything here blocks.

Each owner writes a *part*: the header, and then the journal from the segment that was open when it
took over. So a part is itself a replay, and parts overlap a little. A drop-in world's owner also
begins a new part now and then, and the archive takes those before it as they are.

    <match>.<epoch>.journal                    a part that begins at the start
    <match>.<epoch>.<header>-<start>.journal   one that has a header of that size, and goes on there
    <match>.<epoch>.index                      where its owner's segments begin
    <match>.sealing                            the parts so far, while they are being joined
"""

import os
import re
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from tickwright.store.files import (
    delete_file,
    flush_file,
    make_read_only,
    move_file,
    open_to_read,
    shared_opener,
)
from tickwright.store.folder import DataFolder, require_space
from tickwright.store.journals import FENCE_LIFE_S, PIECE_BYTES

TAKEN_MODE = 0o400
"""The file mode of a part whose owner has been shut out."""
REPLAY_MODE = 0o444
JOIN_STEP_BYTES = 16 << 20
_PART_NAME = re.compile(r"[^.]+\.(\d+)(?:\.(\d+)-(\d+))?\.journal")
_ENTRY = struct.Struct(">QQQQI")
_ENTRIES_A_READ = 256


class IndexEntry(NamedTuple):
    """Where a segment begins."""

    offset: int
    tick: int
    header_size: int
    checked_bytes: int
    checksum: int
    """The CRC of the segment's first bytes. After a power cut, the index may be ahead."""


class Part(NamedTuple):
    """One file of a journal: a header of `header_size` bytes, then the journal from `start`."""

    epoch: int
    start: int
    header_size: int
    path: Path

    @classmethod
    def named(
        cls, folder: DataFolder, match_id: str, epoch: int, start: int = 0, header_size: int = 0
    ) -> "Part":
        """The part that an epoch writes from an offset. Its file need not exist."""
        place = f".{header_size}-{start}" if start else ""
        path = folder.journals / f"{match_id}.{epoch}{place}.journal"
        return cls(epoch, start, header_size if start else 0, path)

    @property
    def index_path(self) -> Path:
        """The file that lists where this epoch's segments begin."""
        return self.path.with_name(f"{self.path.name.partition('.')[0]}.{self.epoch}.index")

    def place_of(self, offset: int) -> int:
        """Convert an offset in the journal to a position in this part's file."""
        return offset - self.start + self.header_size

    def end(self) -> int:
        """The journal's offset at the end of this part, or 0 if the file is empty or gone."""
        with suppress(FileNotFoundError):
            if (size := self.path.stat().st_size) > self.header_size:
                return size - self.header_size + self.start
        return 0

    def header(self, size: int) -> bytes:
        """The first `size` bytes of the file."""
        with open_to_read(self.path) as file:
            return file.read(size)

    def pieces(self, start: int, end: int) -> Iterator[bytes]:
        """The journal between two offsets, as far as the file goes."""
        with open_to_read(self.path) as file:
            file.seek(self.place_of(start))
            while start < end and (piece := file.read(min(end - start, PIECE_BYTES))):
                start += len(piece)
                yield piece

    def read(self, start: int, end: int) -> bytes:
        """The journal between two offsets, in one piece."""
        return b"".join(self.pieces(start, end))

    def add_to_index(self, offset: int, tick: int, header_size: int, end: int) -> None:
        """Note a segment that has been written up to `end`."""
        entry = IndexEntry(offset, tick, header_size, end - offset, crc32(self.read(offset, end)))
        with open(self.index_path, "ab", buffering=0, opener=shared_opener) as index:
            # The index may end in part of an entry, if the disk was once full.
            index.truncate(index.tell() - index.tell() % _ENTRY.size)
            index.write(_ENTRY.pack(*entry))

    def segments(self) -> Iterator[IndexEntry]:
        """Yield the segments that this part's owner began, newest first."""
        with suppress(FileNotFoundError), open_to_read(self.index_path) as index:
            count = index.seek(0, os.SEEK_END) // _ENTRY.size
            for last in range(count, 0, -_ENTRIES_A_READ):
                first = max(last - _ENTRIES_A_READ, 0)
                index.seek(first * _ENTRY.size)
                entries = _ENTRY.iter_unpack(index.read((last - first) * _ENTRY.size))
                yield from (IndexEntry(*each) for each in reversed(list(entries)) if each[3])

    def open_segment(self) -> tuple[int, int]:
        """The offset of the last segment that has reached the disk, and the header's size."""
        end = self.end()
        for entry in self.segments():
            checked_end = entry.offset + entry.checked_bytes
            is_inside = self.start <= entry.offset and checked_end <= end
            if is_inside and crc32(self.read(entry.offset, checked_end)) == entry.checksum:
                return entry.offset, entry.header_size
        return self.start, self.header_size


def journal_parts(folder: DataFolder, match_id: str) -> list[Part]:
    """A match's parts, lowest epoch first. An empty one only shows that its epoch has come."""
    parts = []
    for path in _files_of(folder, match_id):
        if name := _PART_NAME.fullmatch(path.name):
            epoch, header_size, start = (int(each or 0) for each in name.groups())
            parts.append(Part(epoch, start, header_size, path))
    return sorted(parts)


def history_of(parts: Sequence[Part]) -> list[Part]:
    """Choose the parts that make up the journal, in order. Each counts up to the next's start."""
    history: list[Part] = []
    for part in reversed(parts):
        reaches_further_back = not history or part.start < history[0].start
        if reaches_further_back and part.end():
            history.insert(0, part)
    return history


def read_history(history: Sequence[Part], start: int, end: int) -> bytes:
    """The journal between two offsets."""
    ends = [*(each.start for each in history[1:]), end]
    return b"".join(
        part.read(max(start, part.start), min(end, part_end))
        for part, part_end in zip(history, ends, strict=True)
    )


def closed_parts(folder: DataFolder, match_id: str) -> list[tuple[Part, int]]:
    """The parts that no owner will need again, flushed, each with where the next one starts.

    The last part has to have closed a segment, since an owner that came too late deletes its copy.
    """
    history = history_of(journal_parts(folder, match_id))
    if len(history) < 2 or is_sealed(folder, match_id):
        return []
    if history[-1].open_segment()[0] == history[-1].start:
        history.pop()
    for part in history if len(history) > 1 else ():
        flush_file(part.path)
    return [(part, following.start) for part, following in pairwise(history)]


def is_sealed(folder: DataFolder, match_id: str) -> bool:
    """Whether a match's journal is closed to every epoch, or is being made a replay."""
    fences = (_sealing_path(folder, match_id), folder.replay(match_id), folder.sealed / match_id)
    return any(each.exists() for each in fences)


def prepare_replay(folder: DataFolder, match_id: str) -> tuple[bool, Path | None]:
    """Shut out every epoch, and do a step of making the journal one file on the disk.

    Returns whether that is done, and then the file, unless it is the replay already or is empty.
    """
    parts = _shut_out(folder, match_id)
    history = history_of(parts)
    if not history or folder.replay(match_id).exists():
        return True, None
    if len(history) > 1:
        joined = _sealing_path(folder, match_id)
        return _join_some(history, joined), joined
    with suppress(FileNotFoundError):
        make_read_only(history[0].path, REPLAY_MODE)
        flush_file(history[0].path)
        return True, history[0].path
    return True, None


def delete_journal(folder: DataFolder, match_id: str) -> None:
    """Delete a match's journal, and keep every epoch shut out.

    From here on the replay is the fence. A match that has none leaves a marker instead.
    """
    _shut_out(folder, match_id)
    if not folder.replay(match_id).exists():
        with suppress(OSError):  # On a full disk, deleting the journal matters more.
            _mark_sealed(folder, match_id)
    for path in _files_of(folder, match_id):
        delete_file(path)


def flush_journal(folder: DataFolder, match_id: str) -> int:
    """Write a journal to the disk, and return its size."""
    for path in _files_of(folder, match_id):
        with suppress(FileNotFoundError):
            flush_file(path)
    history = history_of(journal_parts(folder, match_id))
    return history[-1].end() if history else 0


def move_out(folder: DataFolder, match_id: str, epoch: int) -> None:
    """Move a sleeping match's files aside, since finding any journal lists all the live ones."""
    if all(each.epoch <= epoch for each in journal_parts(folder, match_id)):
        _shut_out(folder, match_id)
        for path in _files_of(folder, match_id):
            (folder.asleep / match_id).mkdir(parents=True, exist_ok=True)
            move_file(path, folder.asleep / match_id / path.name)


def move_back(folder: DataFolder, match_id: str, epoch: int) -> None:
    """Undo `move_out`. The new epoch gets an empty part, so that a late `move_out` does nothing."""
    with suppress(OSError):  # Making the part may fail, as on a full disk.
        Part.named(folder, match_id, epoch).path.touch()
    shelf = folder.asleep / match_id
    if shelf.exists():
        for path in list(shelf.iterdir()):
            move_file(path, folder.journals / path.name)
        shelf.rmdir()


def _files_of(folder: DataFolder, match_id: str) -> list[Path]:
    with suppress(FileNotFoundError):
        names = os.listdir(folder.journals)  # noqa: PTH208 (a glob takes several times as long)
        return [folder.journals / each for each in names if each.startswith(f"{match_id}.")]
    return []


def _sealing_path(folder: DataFolder, match_id: str) -> Path:
    return folder.journals / f"{match_id}.sealing"


def _shut_out(folder: DataFolder, match_id: str) -> list[Part]:
    """Make every part of a journal read-only, and return the parts."""
    parts = journal_parts(folder, match_id)
    for part in parts:
        with suppress(FileNotFoundError):  # The match's worker may be discarding the journal too.
            make_read_only(part.path, TAKEN_MODE)
    return parts


def _join_some(history: Sequence[Part], joined: Path) -> bool:
    """Copy the next step of the parts into one file, and return whether that is whole.

    Each step is flushed before the next begins, so the file's size shows where to go on after a
    failure. A step is followed by one spare byte, since a size alone could be a step half flushed.
    """
    spans = _spans_of(history)
    total = sum(end - start for _, start, end in spans)
    joined.touch()
    with joined.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        require_space(joined.parent, total - size)
        step_start = max(min(size, total) - 1, 0) // JOIN_STEP_BYTES * JOIN_STEP_BYTES
        step_end = min(step_start + JOIN_STEP_BYTES, total)
        file.seek(step_start)
        place = 0
        for part, start, end in spans:
            skipped = max(step_start - place, 0)
            file.writelines(part.pieces(start + skipped, min(end, start + step_end - place)))
            place += end - start
        file.truncate(step_end)
        os.fsync(file.fileno())
        if step_end < total:
            file.truncate(step_end + 1)
    return step_end == total


def _spans_of(history: Sequence[Part]) -> list[tuple[Part, int, int]]:
    """Choose the bytes to take from each part. They make whole records, even after a power cut."""
    spans: list[tuple[Part, int, int]] = []
    for part, following in zip(history, [*history[1:], None], strict=True):
        start, end = part.start, part.end()
        if following:
            end = following.start if end >= following.start else part.open_segment()[0]
        if not spans:
            start -= part.header_size
        if end > start:
            spans.append((part, start, end))
    return spans


def _mark_sealed(folder: DataFolder, match_id: str) -> None:
    folder.sealed.mkdir(exist_ok=True)
    (folder.sealed / match_id).touch()
    for marker in folder.sealed.iterdir():
        with suppress(FileNotFoundError):
            if marker.stat().st_mtime < time.time() - FENCE_LIFE_S:
                marker.unlink()
