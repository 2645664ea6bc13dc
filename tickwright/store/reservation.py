"""Keeps a PostgreSQL database to servers that see the same journals.

Any other server would find matches with no journal, and end them. Each gateway keeps a row fresh,
since a session's lock would not survive a pooler. Those writes also show, within seconds, that the
database has become read-only.
"""

import asyncio
import hashlib
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import sqlalchemy as sa

from tickwright.cluster.background import Background
from tickwright.cluster.errors import StoreError
from tickwright.store.database import Database
from tickwright.store.folder import DataFolder
from tickwright.store.sql_tables import shared_keys
from tickwright.store.workloads import Workload

RENEW_EVERY_S = 2.0
LAPSES_AFTER_S = 10.0
_LOCK = 0x7469636D
_PREFIX = "server:"


@asynccontextmanager
async def reserved(database: Database, journals: DataFolder | None) -> AsyncIterator[None]:
    """Reserve the database for a cluster, or for a lone server with its journals in a folder.

    Raises StoreError if a rival is running. One that has died is waited out.
    """
    if not database.is_postgres:
        yield
        return
    reservation = _Reservation(database, _group_of(journals))
    await reservation.take()
    tasks = Background()
    tasks.spawn(reservation.keep_renewing())
    try:
        yield
    finally:
        await tasks.close()
        with suppress(StoreError):
            await reservation.release()


def _group_of(journals: DataFolder | None) -> str:
    if journals is None:
        return "cluster"
    place = f"{socket.gethostname()} {journals.root.resolve()}"
    return hashlib.sha256(place.encode(errors="replace")).hexdigest()[:16]


class _Reservation:
    """A row named `server:<group>:<process>`, which holds the database's time at its renewal."""

    def __init__(self, database: Database, group: str) -> None:
        self._database = database
        self._group_prefix = f"{_PREFIX}{group}:"
        self._name = self._group_prefix + secrets.token_hex(8)

    async def take(self) -> None:
        first_seen = rivals = await self._database.transact(self._take_if_free)
        while rivals:
            if not rivals <= first_seen:
                raise StoreError(
                    f"another server is using the database {self._database.place}; servers that "
                    "share one must all have the same --directory"
                )
            await asyncio.sleep(RENEW_EVERY_S / 4)
            rivals = await self._database.transact(self._take_if_free)

    async def keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(RENEW_EVERY_S)
            # Renewal must not queue behind results, or it could lapse. The database logs a failure.
            with suppress(StoreError):
                await self._database.transact(self._renew, Workload.HEALTH)

    async def release(self) -> None:
        deleting = shared_keys.delete().where(shared_keys.c.name == self._name)
        await self._database.transact(lambda db: db.execute(deleting))

    def _take_if_free(self, db: sa.Connection) -> set[tuple[str, str]]:
        """Write this gateway's row unless rivals have fresh ones, and return the rivals' rows."""
        name = shared_keys.c.name
        value = shared_keys.c.value
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        now_s = float(db.execute(sa.select(_now_s())).scalar_one())
        rows = db.execute(sa.select(name, value).where(name.startswith(_PREFIX))).all()
        lapsed = [row.name for row in rows if float(row.value) < now_s - LAPSES_AFTER_S]
        db.execute(shared_keys.delete().where(name.in_(lapsed)))
        rivals = {
            (row.name, row.value)
            for row in rows
            if row.name not in lapsed and not row.name.startswith(self._group_prefix)
        }
        if not rivals:
            self._renew(db)
        return rivals

    def _renew(self, db: sa.Connection) -> None:
        now = sa.cast(_now_s(), sa.Text)
        adding = self._database.insert(shared_keys).values(name=self._name, value=now)
        db.execute(adding.on_conflict_do_update(index_elements=["name"], set_={"value": now}))


def _now_s() -> sa.ColumnElement[int]:
    return sa.extract("epoch", sa.func.now())
