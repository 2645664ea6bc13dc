"""Bringing a database's schema up to this release's, while other gateways go on using it.

Each revision's `upgrade` is one short transaction. Work that grows with a table goes in its
`prepare(migration)`, which runs first, in steps that block no writer on PostgreSQL. No step has a
time limit and each is kept once done, so a gateway that is stopped half way loses only one.

A step that meets a lock, such as a backup's, gives way to other queries every half second until the
lock is free. If the database or its user has a timeout of its own, an index's build holds up writes
to its table, for a few seconds with a million rows.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa
import structlog
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import Script, ScriptDirectory

from tickwright.cluster.errors import SlowQueryError, StoreError
from tickwright.store.engines import check_encoding, explain
from tickwright.store.workloads import Work

log = structlog.get_logger()

T = TypeVar("T")

_LOCK = 0x7469636B
_RETRY_S = 0.25
_LOG_EVERY_S = 5.0
# The keepalives free our locks if this host vanishes. While we wait for a table's lock, every other
# query of that table waits behind us, so we wait only briefly and then ask again.
_POSTGRES_SETTINGS = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 500; "
    "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SET LOCAL tcp_keepalives_idle = 5; SET LOCAL tcp_keepalives_interval = 1"
)
_INDEX_STATE = sa.text(
    "SELECT indisvalid AS is_whole, "
    "indexrelid IN (SELECT index_relid FROM pg_stat_progress_create_index "
    "WHERE datname = current_database()) AS is_being_built "
    "FROM pg_index WHERE indexrelid = to_regclass(:name)"
)


class Migration:
    """One gateway's run of the revisions that a database lacks. Its methods block."""

    def __init__(self, engine: sa.Engine, place: str) -> None:
        self.is_postgres = engine.dialect.name == "postgresql"
        self._engine = engine
        self._place = place
        self._config = Config()
        self._config.set_main_option("script_location", "tickwright.store:migrations")
        self._is_new = False
        """Whether the database was empty, so that nothing takes long and nobody else uses it."""
        self._logged_at: dict[str, float] = {}
        self._interrupted = threading.Event()
        self._busy_connection: Any = None

    def run(self) -> None:
        """Apply the missing revisions. Raises StoreError, or the driver's error, if that fails."""
        newest_first = list(ScriptDirectory.from_config(self._config).walk_revisions())
        find_missing = partial(self._missing_revisions, newest_first)
        if not self.step(find_missing):
            return
        with self._alone():
            missing = self.step(find_missing)
            self._is_new = len(missing) == len(newest_first)
            began = time.monotonic()
            for script in missing:
                self._log("migrating the database", revision=script.revision, adds=script.doc)
                if prepare := getattr(script.module, "prepare", None):
                    prepare(self)
                self.step(partial(self._upgrade, script.revision))
            if missing:
                self._log("the database is migrated", seconds=round(time.monotonic() - began, 1))

    def interrupt(self) -> None:
        """From another thread, make `run` fail soon. The next run goes on from there."""
        self._interrupted.set()
        if connection := self._busy_connection:
            with suppress(self._engine.dialect.loaded_dbapi.Error):
                connection.cancel() if self.is_postgres else connection.interrupt()

    def step(self, work: Work[T]) -> T:
        """Run one transaction, with no time limit. It is tried again until it gets its locks."""
        while True:
            try:
                with self._connect() as db, db.begin():
                    if self.is_postgres:
                        db.exec_driver_sql(_POSTGRES_SETTINGS)
                    return work(db)
            except sa.exc.DBAPIError as error:
                if not isinstance(explain(error, self._place), SlowQueryError):
                    raise
            self._wait("the migration is waiting for a lock that another transaction holds")

    def report(self, event: str, **fields: object) -> None:
        """Log how long work is getting on, at most every few seconds."""
        now = time.monotonic()
        if event not in self._logged_at or now - self._logged_at[event] >= _LOG_EVERY_S:
            self._logged_at[event] = now
            self._log(event, **fields)

    def create_index(self, name: str, definition: str) -> None:
        """Build an index unless it is there. `definition` is the SQL that follows ON."""
        self._log("building an index", index=name)
        if self.is_postgres and not self._is_new:
            self._drop_if_unfinished(name)
            with self._connect(outside_transaction=True) as db:
                # Only a transaction can lift a limit that the database sets, behind a pooler.
                limits = ("statement_timeout", "lock_timeout")
                if all(db.exec_driver_sql(f"SHOW {each}").scalar() == "0" for each in limits):
                    db.exec_driver_sql(
                        f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {name} ON {definition}"
                    )
                    return
        self.step(
            lambda db: db.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS {name} ON {definition}")
        )

    def _drop_if_unfinished(self, name: str) -> None:
        """Wait for an index that is being built, or drop the stub of one whose build failed."""
        while index := self.step(lambda db: db.execute(_INDEX_STATE, {"name": name}).first()):
            if index.is_whole:
                return
            if index.is_being_built:
                self._wait("the migration is waiting for an index that is being built")
            else:
                self.step(lambda db: db.exec_driver_sql(f"DROP INDEX {name}"))

    def _missing_revisions(self, newest_first: list[Script], db: sa.Connection) -> list[Script]:
        """Return the revisions that the database lacks, oldest first."""
        if self.is_postgres:
            check_encoding(db, self._place)
        known = [*(each.revision for each in newest_first), None]
        found = MigrationContext.configure(db).get_current_revision()
        if found not in known:
            raise StoreError(
                f"the database {self._place} is from a newer release (schema {found}); "
                "upgrade first"
            )
        return newest_first[: known.index(found)][::-1]

    def _upgrade(self, revision: str, db: sa.Connection) -> None:
        self._config.attributes["connection"] = db
        command.upgrade(self._config, revision)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep other gateways from migrating, by a lock in a transaction that does nothing else.

        It asks again and again, because an index's build would wait for a query that waits.
        """
        if not self.is_postgres:
            # On SQLite each step holds the only write lock, and is safe to repeat.
            yield
            return
        while True:
            with self._engine.begin() as db:
                db.exec_driver_sql(_POSTGRES_SETTINGS)
                if db.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_LOCK})").scalar():
                    yield
                    return
            self._wait("waiting for another gateway to migrate the database")

    @contextmanager
    def _connect(self, **options: bool) -> Iterator[sa.Connection]:
        with self._engine.connect() as db:
            self._busy_connection = db.connection.driver_connection
            try:
                self._raise_if_interrupted()
                yield db.execution_options(limit_s=0, **options)
            finally:
                self._busy_connection = None

    def _wait(self, why: str) -> None:
        self._interrupted.wait(_RETRY_S)
        self._raise_if_interrupted()
        self.report(why)

    def _raise_if_interrupted(self) -> None:
        if self._interrupted.is_set():
            raise StoreError(f"the migration of the database {self._place} was interrupted")

    def _log(self, event: str, **fields: object) -> None:
        if not self._is_new:
            log.info(event, **fields)
