"""Results in SQLite, through SQLAlchemy Core. Queries run on one thread, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from tickwright.protocol import wire
from tickwright.store.errors import StoreError
from tickwright.store.sql_tables import matches, result_seats, results

T = TypeVar("T")

_SEAT_FIELDS = ("seat", "user_id", "name", "score", "won")


class SqlResults:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "database")
        self._engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)))
        sa.event.listen(self._engine, "connect", _configure)
        # Taking the write lock first makes read-then-write safe beside another process.
        sa.event.listen(self._engine, "begin", lambda db: db.exec_driver_sql("BEGIN IMMEDIATE"))

    @classmethod
    async def open(cls, path: Path) -> "SqlResults":
        """Create the database, or bring it up to this release's schema."""
        store = cls(path)
        try:
            await store._transact(store._migrate)
        except StoreError:
            await store.close()
            raise
        return store

    async def claim(self, match_id: str, game: str, worker_id: str) -> int:
        def work(db: sa.Connection) -> int:
            raised = matches.update().values(epoch=matches.c.epoch + 1, worker_id=worker_id)
            epoch = db.scalar(raised.where(matches.c.id == match_id).returning(matches.c.epoch))
            if epoch is None:
                row = {"id": match_id, "game": game, "worker_id": worker_id}
                db.execute(matches.insert().values(epoch=1, created_at=datetime.now(UTC), **row))
            return int(epoch or 1)

        return await self._transact(work)

    async def commit(self, result: wire.MatchResult) -> bool:
        def work(db: sa.Connection) -> bool:
            match_id = result.match_id
            owner = sa.select(matches.c.epoch).where(matches.c.id == match_id).with_for_update()
            if db.scalar(owner) != result.epoch:
                return False
            stored = db.scalar(sa.select(results.c.epoch).where(results.c.match_id == match_id))
            if stored is not None:
                return bool(stored == result.epoch)
            db.execute(
                results.insert().values(
                    match_id=match_id,
                    epoch=result.epoch,
                    ending=wire.Ending.Name(result.ending),
                    detail=result.detail,
                    ticks=result.ticks,
                    ended_at=datetime.now(UTC),
                )
            )
            for seat in result.seats:
                fields = {name: getattr(seat, name) for name in _SEAT_FIELDS}
                db.execute(result_seats.insert().values(match_id=match_id, **fields))
            return True

        return await self._transact(work)

    async def get(self, match_id: str) -> wire.MatchResult | None:
        def work(db: sa.Connection) -> wire.MatchResult | None:
            row = db.execute(results.select().where(results.c.match_id == match_id)).first()
            if row is None:
                return None
            seats = sa.select(*(result_seats.c[name] for name in _SEAT_FIELDS))
            seats = seats.where(result_seats.c.match_id == match_id).order_by(result_seats.c.seat)
            return wire.MatchResult(
                match_id=match_id,
                epoch=row.epoch,
                ending=row.ending,
                detail=row.detail,
                ticks=row.ticks,
                seats=[wire.SeatResult(**seat) for seat in db.execute(seats).mappings()],
            )

        return await self._transact(work)

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._engine.dispose)
        self._thread.shutdown(wait=False)

    async def _transact(self, work: Callable[[sa.Connection], T]) -> T:
        def run() -> T:
            try:
                with self._engine.begin() as db:
                    return work(db)
            except sa.exc.DBAPIError as error:
                raise StoreError(f"cannot use the database {self._path}: {error.orig}") from error

        return await asyncio.get_running_loop().run_in_executor(self._thread, run)

    def _migrate(self, db: sa.Connection) -> None:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", "tickwright.store:migrations")
        known = {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}
        found = MigrationContext.configure(db).get_current_revision()
        if found is not None and found not in known:
            raise StoreError(
                f"{self._path} is from a newer release (schema {found}); upgrade first"
            )
        command.upgrade(config, "head")


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # Or the driver would begin transactions by its own rules.
    connection.execute("PRAGMA foreign_keys = ON")
