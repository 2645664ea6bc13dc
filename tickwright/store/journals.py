"""Where journals are kept while their matches run; on one machine, as files."""

import asyncio
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Protocol

from tickwright.store.errors import StoreError
from tickwright.store.folder import DataFolder


class JournalWriter(ABC):
    """One owner's hold on one match's journal."""

    pending = False
    """An append is on its way to the store. Nobody may be told of it yet."""
    fenced = False
    """A later epoch has the match. What was appended last did not count."""
    lost = False
    """The store has lost the journal. Clear this, and write it from the start."""
    failure: OSError | None = None
    """Why an append that was accepted has not reached the store."""

    @abstractmethod
    def append(self, records: bytes) -> None:
        """Take all of `records`, or none and raise OSError."""

    @abstractmethod
    def rewind(self, size: int) -> None:
        """Before the first append: drop what follows the last whole record."""

    @abstractmethod
    def close(self, *, discard: bool = False) -> None: ...


class Journals(Protocol):
    on_settled: Callable[[], None]
    """Called when appends have stopped being `pending`."""

    async def take(self, match_id: str, epoch: int) -> tuple[JournalWriter, bytes] | None:
        """Shut out earlier epochs, and read what they wrote. None if a later one has the match."""

    async def close(self) -> None: ...


def journal_files(folder: DataFolder, match_id: str) -> dict[int, Path]:
    """By epoch, lowest first."""
    paths = folder.journals.glob(f"{match_id}.*.journal")
    return dict(sorted((int(path.name.split(".")[1]), path) for path in paths))


class FileJournals:
    """Each epoch has a file, which starts as a copy of the one before.

    A new owner makes the old file read-only and then reads it. An owner writes and then checks
    that its file is not read-only. So whatever passed that check is in the copy, and no lock is
    needed that a frozen process could be left holding.
    """

    def __init__(self, folder: DataFolder) -> None:
        self.on_settled: Callable[[], None] = lambda: None
        self._folder = folder

    async def take(self, match_id: str, epoch: int) -> tuple[JournalWriter, bytes] | None:
        try:
            return await asyncio.to_thread(self._take, match_id, epoch)
        except OSError as error:
            raise StoreError(f"cannot use {self._folder.journals}: {error.strerror}") from None

    async def close(self) -> None:
        """Every append is already in the kernel's hands."""

    def _take(self, match_id: str, epoch: int) -> tuple[JournalWriter, bytes] | None:
        path = self._folder.journals / f"{match_id}.{epoch}.journal"
        with suppress(OSError):  # With the disk full, a new match plays unprotected.
            path.touch()
        earlier = [file for n, file in journal_files(self._folder, match_id).items() if n < epoch]
        data = b""
        for file in earlier:
            with suppress(FileNotFoundError):
                file.chmod(stat.S_IRUSR)
                data = file.read_bytes() or data
        if data:
            copy = path.with_suffix(".part")
            copy.write_bytes(data)
            copy.replace(path)
        writer = _FileWriter(path, len(data))
        newest = max(journal_files(self._folder, match_id), default=epoch)
        if newest > epoch or self._folder.replay(match_id).exists():
            writer.close(discard=True)
            return None
        for file in earlier:
            file.unlink(missing_ok=True)
        return writer, data


class _FileWriter(JournalWriter):
    """An append only reaches the page cache: that takes microseconds, and survives `kill -9`."""

    def __init__(self, path: Path, size: int) -> None:
        self._path = path
        self._size = size
        self._file: FileIO | None = None
        with suppress(OSError):
            self._file = FileIO(path, "a")

    def append(self, records: bytes) -> None:
        file = self._file = self._file or FileIO(self._path, "a")
        try:
            written = file.write(records)
            while written < len(records):
                written += file.write(records[written:])
        except OSError:
            file.truncate(self._size)
            raise
        finally:
            status = os.fstat(file.fileno())
            self.fenced = not (status.st_mode & stat.S_IWUSR and status.st_nlink)
        self._size += len(records)

    def rewind(self, size: int) -> None:
        if self._file and size < self._size:
            self._size = self._file.truncate(size)

    def close(self, *, discard: bool = False) -> None:
        if self._file:
            self._file.close()
        if discard:
            with suppress(OSError):
                self._path.unlink()
