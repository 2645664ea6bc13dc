"""Text search in tables that may be too large to read in one query."""

import re
from functools import partial
from typing import Any

import sqlalchemy as sa

from tickwright.store.database import Database

ROWS_A_QUERY = 5000
"""SQLite runs one query at a time, so a long scan would hold up every login behind it."""


def search_words(search: str) -> list[str]:
    """The words of a search, without the punctuation that a list puts between values."""
    return re.findall(r"[^\s,()]*[^\s,():]", search) or search.split()


async def scan(
    database: Database, query: Any, newest: sa.Column[Any], offset: int, limit: int
) -> list[sa.Row[Any]]:
    """A page of a query's rows, read a stretch of the table at a time.

    `newest` is an indexed column, and the query must be in descending order of it.
    """

    def read_stretch(before: Any, wanted: int, db: sa.Connection) -> tuple[list[Any], Any]:
        bounds = [] if before is None else [newest < before]
        edge = sa.select(newest).where(*bounds).order_by(newest.desc())
        oldest = db.scalar(edge.offset(ROWS_A_QUERY - 1).limit(1))
        if oldest is not None:
            bounds.append(newest >= oldest)
        return list(db.execute(query.where(*bounds).limit(wanted))), oldest

    page: list[sa.Row[Any]] = []
    before = None
    while True:
        wanted = min(offset + limit - len(page), (1 << 31) - 1)
        rows, before = await database.transact(partial(read_stretch, before, wanted))
        page += rows[offset:]
        offset = max(offset - len(rows), 0)
        if before is None or len(page) >= limit:
            return page
