"""Empty databases for tests. The migrations are run only once, since they take longest."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path

import sqlalchemy as sa

from tickwright.store.database import Database
from tickwright.store.schema import Migration


class ScratchDatabase(Database):
    """An empty database in memory. All share one engine, so only one may be in use at a time."""

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__("sqlite://", clock)
        self._engine, blank = _migrated()
        with self._engine.connect() as db:
            blank.backup(db.connection.driver_connection)  # type: ignore[arg-type]


def write_empty_database(path: Path) -> None:
    """Make an SQLite file that has this release's tables, unless there is a file already."""
    if not path.exists():
        _, blank = _migrated()
        with closing(sqlite3.connect(path)) as copy:
            blank.backup(copy)


@cache
def _migrated() -> tuple[sa.Engine, sqlite3.Connection]:
    database = Database("sqlite://")
    blank = sqlite3.connect(":memory:", check_same_thread=False)
    Migration(database._engine, database.place).run()
    with database._engine.connect() as db:
        db.connection.backup(blank)
    return database._engine, blank
