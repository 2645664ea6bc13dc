"""Where journals are kept while their matches run, and as replays afterwards."""

import asyncio
import os
from io import FileIO
from pathlib import Path
from typing import Protocol

from tickwright.store.folder import DataFolder, write_atomically


class JournalWriter(Protocol):
    def append(self, records: bytes) -> None:
        """Store all of `records` so that they outlive this process, or none and raise OSError."""

    async def seal(self) -> None:
        """Make the journal the match's replay, unless a later owner has the match."""

    async def discard(self) -> None: ...


class Journals(Protocol):
    def open(self, match_id: str, epoch: int) -> JournalWriter: ...

    async def save_report(self, match_id: str, name: str, report: bytes) -> str:
        """Keep a report beside the match's replay, and say where it is."""


class FileJournals:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder

    def open(self, match_id: str, epoch: int) -> JournalWriter:
        return _FileWriter(self._folder, match_id, epoch)

    async def save_report(self, match_id: str, name: str, report: bytes) -> str:
        path = self._folder.replays / f"{match_id}.{name}.json"
        await asyncio.to_thread(write_atomically, path, report, 0o644)
        return str(path)


class _FileWriter:
    """An append only reaches the page cache: that takes microseconds, and survives `kill -9`."""

    def __init__(self, folder: DataFolder, match_id: str, epoch: int) -> None:
        self._folder = folder
        self._match_id = match_id
        self._epoch = epoch
        self._path = folder.journals / f"{match_id}.{epoch}.journal"
        self._file: FileIO | None = None
        self._size = 0

    def append(self, records: bytes) -> None:
        if self._file is None:
            self._file = FileIO(self._path, "a")
        try:
            written = self._file.write(records)
            while written < len(records):
                written += self._file.write(records[written:])
        except OSError:
            self._file.truncate(self._size)
            raise
        self._size += len(records)

    async def seal(self) -> None:
        await asyncio.to_thread(self._seal)

    async def discard(self) -> None:
        await asyncio.to_thread(self._discard)

    def _seal(self) -> None:
        replay = self._folder.replay(self._match_id)
        rivals = self._folder.journals.glob(f"{self._match_id}.*.journal")
        if replay.exists() or any(_epoch_of(path) > self._epoch for path in rivals):
            self._discard()
        elif self._file:
            with self._file:
                os.fsync(self._file.fileno())
            self._path.replace(replay)

    def _discard(self) -> None:
        if self._file:
            self._file.close()
        self._path.unlink(missing_ok=True)


def _epoch_of(path: Path) -> int:
    return int(path.suffixes[-2].removeprefix("."))
