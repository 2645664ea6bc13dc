"""Finished replays and desync reports: files on one machine, database rows in a cluster."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence

import sqlalchemy as sa

from tickwright.cluster.health import StoreHealth
from tickwright.protocol.pb.control_pb2 import ArchivedSegments, ReadSegments, ShelvedJournal
from tickwright.store.database import Database
from tickwright.store.journals import Journals
from tickwright.store.paging import Page, PageRequest
from tickwright.store.replay_index import Entry, ReplayIndex
from tickwright.store.sql_tables import matches, results
from tickwright.store.workloads import Workload
from tickwright.throttling import repeat_with_rests


class Archive(ABC):
    """Keeps finished replays and reports. Each method raises StoreError while its back end fails.

    None holds more than a piece of a replay in memory, and a replay has no name until it is whole.
    """

    health: StoreHealth

    def __init__(self, database: Database, table: sa.Table) -> None:
        self._database = database
        self._index = ReplayIndex(database, table)

    @abstractmethod
    def open_journals(self) -> Journals:
        """Open the live journals that this archive seals, as a worker would.

        The caller closes them.
        """

    @abstractmethod
    async def seal(self, match_id: str) -> None:
        """Turn a match's journal into its replay.

        After a failure, another call continues the work.
        """

    @abstractmethod
    async def discard(self, match_id: str) -> None:
        """Seal and delete the journal of a match that never began."""

    @abstractmethod
    async def shelve(self, match_id: str, epoch: int, size: int) -> ShelvedJournal:
        """Store for good the journal of a match that has fallen asleep, up to the offset `size`.

        The live journal is left as it is, so the match may yet be recovered instead.
        """

    @abstractmethod
    async def release(self, match_id: str, shelved: ShelvedJournal) -> None:
        """Remove a shelved journal from the live ones, unless a later epoch has taken it."""

    @abstractmethod
    async def unshelve(self, match_id: str, epoch: int, shelved: ShelvedJournal) -> None:
        """Put a journal back for this epoch's owner, unless that has been done since it slept."""

    @abstractmethod
    async def save(self, name: str, data: bytes) -> None:
        """Store a report."""

    @abstractmethod
    async def find(self, name: str) -> Entry | None:
        """Return the entry of this name, or None if there is none."""

    @abstractmethod
    def read(self, name: str, start: int, end: int) -> AsyncGenerator[bytes, None]:
        """Yield an entry's bytes between two offsets.

        Raises StoreError if it is deleted meanwhile.
        """

    @abstractmethod
    async def existing(self, names: Sequence[str]) -> set[str]:
        """Return those of these names that the archive has."""

    @abstractmethod
    async def delete(self, names: Sequence[str]) -> None:
        """Delete the entries that have these names."""

    async def page(self, request: PageRequest, *, reports: bool = False) -> Page[Entry]:
        """Return a page of the replays, or of the reports, newest first."""
        return await self._index.page(request, reports=reports)

    async def prune(self, oldest_ms: int, max_bytes: int) -> int:
        """Delete what is too old, and then the oldest until the rest fit. Returns how many went."""
        count = 0

        async def delete_some() -> bool:
            nonlocal count
            expired = await self._index.expired(oldest_ms, max_bytes)
            if expired:
                count += await self._expire(expired)
            return bool(expired)

        await repeat_with_rests(delete_some, rest_ratio=1)
        return count

    async def is_being_stored(self, match_id: str) -> bool:
        """Whether a match has ended, and the lobby has yet to put it away."""
        query = sa.select(matches.c.live).join(results).where(matches.c.id == match_id)
        return bool(await self._database.read(lambda db: db.scalar(query), Workload.PROFILES))

    async def carry_segments(self) -> None:
        """For the lobby's whole term, take in the closed segments of running matches."""
        await asyncio.Event().wait()

    async def collect_world_replays(self, match_id: str) -> None:  # noqa: B027
        """Take in the replays that a running world has closed, unless `carry_segments` does so."""

    async def read_segments(self, asked: ReadSegments) -> ArchivedSegments:
        """Return a piece of what `carry_segments` has archived, for the match's worker."""
        return ArchivedSegments()

    async def close(self) -> None:  # noqa: B027
        """Stop all work in the background."""

    async def _expire(self, entries: Sequence[Entry]) -> int:
        """Delete a batch for `prune`, and return how many went."""
        await self.delete([each.name for each in entries])
        return len(entries)
