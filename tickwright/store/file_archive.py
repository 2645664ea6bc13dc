"""The archive of a server on one machine: files in the data folder, and an index of them."""

import asyncio
import os
import stat
import threading
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import TypeVar
from weakref import WeakValueDictionary

import sqlalchemy as sa
import structlog

from tickwright.cluster.errors import StoreError
from tickwright.cluster.health import StoreHealth
from tickwright.protocol.pb.control_pb2 import ShelvedJournal
from tickwright.store.archive import Archive
from tickwright.store.database import Database
from tickwright.store.file_journals import FileJournals
from tickwright.store.files import delete_file, make_read_only, move_file, open_to_read
from tickwright.store.folder import (
    DataFolder,
    on_disk,
    probe_disk,
    replay_name,
    world_replay_name,
    write_atomically,
)
from tickwright.store.journal_parts import (
    REPLAY_MODE,
    Part,
    closed_parts,
    delete_journal,
    flush_journal,
    is_sealed,
    journal_parts,
    move_back,
    move_out,
    prepare_replay,
)
from tickwright.store.journals import PIECE_BYTES, Journals
from tickwright.store.paging import Page, PageRequest
from tickwright.store.replay_index import BATCH_ROWS, NAME, Entry
from tickwright.store.sql_tables import archive_totals, replay_files
from tickwright.store.workloads import Workload

log = structlog.get_logger()

T = TypeVar("T")

_OWN_TOTALS = archive_totals.c.name == replay_files.name
_OUT_OF_STEP = "out of step"
"""A stamp that no folder has, which forces a comparison of the folder with the index."""


class FileArchive(Archive):
    """An `Archive` beside `FileJournals`. The files are the truth, and the index follows them.

    An operator may add and delete files. The folder's modification time shows that, because the
    index notes the time after each change that it knows of. Only then is the whole folder read.

    The same comparison follows an upgrade from a release without the index, whose replays are
    listed as they are found.
    """

    def __init__(self, folder: DataFolder, database: Database) -> None:
        super().__init__(database, replay_files)
        self.health = StoreHealth("replay archive", self._probe)
        self._folder = folder
        self._changing = threading.Lock()
        self._known_stamp = ""
        """The folder's stamp after the last change that has been, or is being, indexed."""
        self._unindexed: list[str] = []
        """Names that have changed in the folder, and not yet in the index."""
        self._sealing: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        """The seals under way, by match id.

        A cancelled seal's thread keeps running, so a later seal must wait for it.
        """

    def open_journals(self) -> Journals:
        """The journals in the same data folder."""
        return FileJournals(self._folder)

    async def seal(self, match_id: str) -> None:
        """Join a journal's parts a step at a time, and move the file among the replays."""
        name = replay_name(match_id)
        sealing = self._sealing.setdefault(match_id, threading.Lock())

        def step() -> bool:
            with sealing:
                is_whole, file = prepare_replay(self._folder, match_id)
                if is_whole:
                    if file:
                        make_read_only(file, REPLAY_MODE)
                        with self._own_change():
                            move_file(file, self._folder.replays / name)
                    delete_journal(self._folder, match_id)
                return is_whole

        with self._until_indexed([name]):
            while not await self._on_disk(step):
                pass
            await self._refresh([name], Workload.LOBBY)

    async def collect_world_replays(self, match_id: str) -> None:
        """Move each part that a running world has closed among the replays."""
        sealing = self._sealing.setdefault(match_id, threading.Lock())

        def find() -> list[tuple[Part, int]]:
            with sealing, suppress(FileNotFoundError):  # A new owner may delete a part meanwhile.
                return closed_parts(self._folder, match_id)
            return []

        def move(part: Part, name: str) -> None:
            with sealing, suppress(FileNotFoundError):
                if is_sealed(self._folder, match_id):
                    return
                make_read_only(part.path, REPLAY_MODE)
                with self._own_change():
                    move_file(part.path, self._folder.replays / name)
                if all(each.epoch != part.epoch for each in journal_parts(self._folder, match_id)):
                    delete_file(part.index_path)

        for part, end_offset in await self._on_disk(find):
            name = world_replay_name(match_id, end_offset)
            with self._until_indexed([name]):
                await self._on_disk(partial(move, part, name))
                await self._index_new_file(name)

    async def discard(self, match_id: str) -> None:
        """Delete a journal's files, and leave a marker that shuts out late owners."""
        await self._on_disk(lambda: delete_journal(self._folder, match_id))

    async def shelve(self, match_id: str, epoch: int, size: int) -> ShelvedJournal:
        """Flush a journal's files. Raises StoreError unless they hold `size` bytes."""
        if await self._on_disk(lambda: flush_journal(self._folder, match_id)) != size:
            raise StoreError(f"the disk lacks the end of the journal of match {match_id}")
        return ShelvedJournal(epoch=epoch)

    async def release(self, match_id: str, shelved: ShelvedJournal) -> None:
        """Move a sleeping match's files out of the folder of live journals."""
        await self._move(move_out, match_id, shelved.epoch)

    async def unshelve(self, match_id: str, epoch: int, shelved: ShelvedJournal) -> None:
        """Move a sleeping match's files back among the live journals."""
        await self._move(move_back, match_id, epoch)

    async def save(self, name: str, data: bytes) -> None:
        """Write a report's file in one step, and index it."""

        def write() -> None:
            with self._own_change():
                write_atomically(self._folder.replays / name, data, 0o644)

        with self._until_indexed([name]):
            await self._on_disk(write)
            await self._index_new_file(name)

    async def find(self, name: str) -> Entry | None:
        """Look a name up in the folder itself, which may be ahead of the index."""
        found = await self._on_disk(lambda: self._look_up([name]))
        return found.get(name)

    async def read(self, name: str, start: int, end: int) -> AsyncGenerator[bytes, None]:
        """Yield a file's bytes between two offsets. Raises StoreError if it is cut short."""

        def read_piece(offset: int, size: int) -> bytes:
            with suppress(FileNotFoundError), open_to_read(self._folder.replays / name) as file:
                file.seek(offset)
                return file.read(size)
            return b""

        for offset in range(start, end, PIECE_BYTES):
            size = min(PIECE_BYTES, end - offset)
            piece = await self._on_disk(partial(read_piece, offset, size))
            if len(piece) < size:
                raise StoreError(f"{name} was deleted or changed while it was read")
            yield piece

    async def existing(self, names: Sequence[str]) -> set[str]:
        """The names among these that have a file in the folder."""
        return set(await self._on_disk(lambda: self._look_up(names)))

    async def delete(self, names: Sequence[str]) -> None:
        """Delete the files that have these names, and their index entries."""

        def unlink() -> None:
            for name in self._look_up(names):
                with self._own_change():
                    delete_file(self._folder.replays / name)

        with self._until_indexed(names):
            await self._on_disk(unlink)
            await self._refresh(names)

    async def page(self, request: PageRequest, *, reports: bool = False) -> Page[Entry]:
        """One page of the index, without the files that have since been deleted."""
        page = await super().page(request, reports=reports)
        found = await self._on_disk(lambda: self._look_up([each.name for each in page.rows]))
        return Page([found[e.name] for e in page.rows if e.name in found], page.more, page.next)

    async def prune(self, oldest_ms: int, max_bytes: int) -> int:
        """Bring the index up to date with the folder, and then prune as any archive does."""
        await self._follow_the_folder()
        return await super().prune(oldest_ms, max_bytes)

    async def close(self) -> None:
        """Stop the checks of the disk."""
        await self.health.close()

    async def _move(
        self, move: Callable[[DataFolder, str, int], None], match_id: str, epoch: int
    ) -> None:
        sealing = self._sealing.setdefault(match_id, threading.Lock())

        def work() -> None:
            with sealing:
                move(self._folder, match_id, epoch)

        await self._on_disk(work)

    async def _expire(self, entries: Sequence[Entry]) -> int:
        """Delete a batch. If an operator has touched any of it, only correct the index."""
        if await self._correct(entries):
            return 0
        return await super()._expire(entries)

    async def _index_new_file(self, name: str) -> None:
        try:
            await self._refresh([name])
        except StoreError:  # The file is stored, and the next pass adds it to the index.
            self._known_stamp = _OUT_OF_STEP

    async def _follow_the_folder(self) -> None:
        """If the folder has changed behind the index's back, compare the two, in batches."""
        query = sa.select(archive_totals.c.folder_stamp).where(_OWN_TOTALS)
        stored = await self._database.read(lambda db: db.scalar(query), Workload.BACKGROUND)
        self._known_stamp = self._known_stamp or stored
        if not await self._on_disk(self._take_stamp):
            try:
                with self._until_indexed(["*"]):
                    await self._compare_all()
            except BaseException:
                self._known_stamp = _OUT_OF_STEP
                raise
        if self._stamp_to_store([]) != stored:
            await self._refresh([])

    async def _compare_all(self) -> None:
        last_name = ""
        while entries := await self._index.following(last_name):
            await self._correct(entries)
            last_name = entries[-1].name
        added = 0
        with await self._on_disk(lambda: os.scandir(self._folder.replays)) as files:
            while names := await self._on_disk(lambda: [f.name for f in islice(files, BATCH_ROWS)]):
                names = [each for each in names if NAME.fullmatch(each)]
                find = partial(self._index.find, names=names)
                known = await self._database.read(find, Workload.BACKGROUND)
                if new := [each for each in names if each not in known]:
                    await self._refresh(new)
                    added += len(new)
                await asyncio.sleep(0)
        if added:
            log.info("indexed files that were found among the replays", count=added)

    async def _correct(self, entries: Sequence[Entry]) -> bool:
        """Make these entries agree with their files, and return whether any did not."""
        found = await self._on_disk(lambda: self._look_up([each.name for each in entries]))
        if wrong := [each.name for each in entries if found.get(each.name) != each]:
            await self._refresh(wrong)
        return bool(wrong)

    async def _refresh(
        self, names: Sequence[str], workload: Workload = Workload.BACKGROUND
    ) -> None:
        """Index these names as the folder has them."""
        found = await self._on_disk(lambda: self._look_up(names))
        write = partial(self._write, found, names, self._stamp_to_store(names))
        await self._database.transact(write, workload)

    def _write(
        self, found: dict[str, Entry], names: Sequence[str], stamp: str, db: sa.Connection
    ) -> None:
        db.execute(archive_totals.update().where(_OWN_TOTALS).values(folder_stamp=stamp))
        self._index.remove(db, names)
        if found:
            db.execute(replay_files.insert(), [each._asdict() for each in found.values()])

    def _stamp_to_store(self, names: Sequence[str]) -> str:
        """The stamp to store with these names. It is empty while other changes are unindexed.

        A restart then compares the whole folder with the index.
        """
        return self._known_stamp if set(self._unindexed) <= set(names) else ""

    @contextmanager
    def _until_indexed(self, names: Sequence[str]) -> Iterator[None]:
        """Count these names as missing from the index for the length of the block."""
        self._unindexed += names
        try:
            yield
        finally:
            for name in names:
                self._unindexed.remove(name)

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        """Change the folder in the block, without that looking like an operator's change."""
        with self._changing:
            was_known = self._stamp() == self._known_stamp
            try:
                yield
            finally:
                if was_known:
                    self._known_stamp = self._stamp()

    def _take_stamp(self) -> bool:
        """Note the folder's stamp, and return whether it was the known one."""
        with self._changing:
            known = self._known_stamp
            self._known_stamp = self._stamp()
            return known == self._known_stamp

    def _stamp(self) -> str:
        status = self._folder.replays.stat()
        return f"{status.st_ino} {status.st_mtime_ns}"

    def _look_up(self, names: Sequence[str]) -> dict[str, Entry]:
        """The entries of these names' files. A file that is not named as ours is left out."""
        found = {}
        for name in filter(NAME.fullmatch, names):
            with suppress(FileNotFoundError):
                status = os.stat(f"{self._folder.replays}/{name}")  # noqa: PTH116 (it is quicker)
                if stat.S_ISREG(status.st_mode):
                    found[name] = Entry(name, status.st_size, status.st_mtime_ns // 1_000_000)
        return found

    async def _on_disk(self, work: Callable[[], T]) -> T:
        return await on_disk(self._folder.replays, self.health, work)

    async def _probe(self) -> None:
        await probe_disk(self._folder.replays)
        await probe_disk(self._folder.journals)
