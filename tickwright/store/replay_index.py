"""The names, sizes and times of an archive's replays and reports, as a table in the database."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from tickwright.store.database import Database
from tickwright.store.paging import Index, Key, Page, PageRequest, read_page
from tickwright.store.sql_tables import IS_REPLAY, IS_REPORT, archive_totals
from tickwright.store.workloads import Workload

NAME = re.compile(r"[0-9a-f]{1,32}\.((\d{14}\.)?replay|desync-\d{1,12}\.json)")
BATCH_ROWS = 200
"""How many entries retention, or a check of the folder, deals with in one transaction."""
BATCH_BYTES = 32 << 20
"""The most bytes that retention deletes in one batch of several entries.

Deleting a large row takes long, and a batch that ran out of time would be chosen again at every
pass.
"""


class Entry(NamedTuple):
    """One replay or report in a listing."""

    name: str
    size: int
    saved_at_ms: int

    def cursor(self) -> str:
        """The cursor at which a listing continues after this entry."""
        return Key(self.saved_at_ms, self.name).cursor()


class ReplayIndex:
    """Lists an archive's entries, at a cost that does not grow with the archive.

    Triggers keep the total size, whoever writes.
    """

    def __init__(self, database: Database, table: sa.Table) -> None:
        self._database = database
        self._table = table
        self._entries = sa.select(table.c.name, table.c.size, table.c.saved_at_ms)

    async def page(self, request: PageRequest, *, reports: bool) -> Page[Entry]:
        """Return a page of the replays, or of the reports, newest first."""
        columns = self._table.c

        def load(db: sa.Connection, names: list[str]) -> list[Entry]:
            found = self.find(db, names)
            return [found[name] for name in names if name in found]

        index = Index(columns.saved_at_ms, columns.name, [IS_REPORT if reports else IS_REPLAY])
        return await read_page(self._database, index, request, load)

    async def expired(self, oldest_ms: int, max_bytes: int) -> list[Entry]:
        """Return the next batch to delete: what is too old, or the oldest past `max_bytes`."""
        columns = self._table.c
        totals = archive_totals.c
        oldest_first = self._entries.order_by(columns.saved_at_ms, columns.name).limit(BATCH_ROWS)

        def work(db: sa.Connection) -> list[Entry]:
            total = db.scalar(sa.select(totals.bytes).where(totals.name == self._table.name))
            rows = [
                r for kind in (IS_REPLAY, IS_REPORT) for r in db.execute(oldest_first.where(kind))
            ]
            expired: list[Entry] = []
            size = 0
            for row in sorted(rows, key=lambda each: each.saved_at_ms)[:BATCH_ROWS]:
                size += row.size
                if expired and size > BATCH_BYTES:
                    break
                if row.saved_at_ms < oldest_ms or total > max_bytes:
                    expired.append(Entry(*row))
                    total -= row.size
            return expired

        return await self._database.read(work, Workload.BACKGROUND)

    async def following(self, name: str) -> list[Entry]:
        """Return the next batch of entries in order of name."""
        column = self._table.c.name
        query = self._entries.where(column > name).order_by(column).limit(BATCH_ROWS)
        rows = await self._database.read(lambda db: db.execute(query).all(), Workload.BACKGROUND)
        return [Entry(*row) for row in rows]

    def find(self, db: sa.Connection, names: Sequence[str]) -> dict[str, Entry]:
        """Return the entries that have these names."""
        rows = db.execute(self._entries.where(self._table.c.name.in_(names)))
        return {row.name: Entry(*row) for row in rows}

    def remove(self, db: sa.Connection, names: Sequence[str]) -> None:
        """Delete the entries that have these names."""
        db.execute(self._table.delete().where(self._table.c.name.in_(names)))
