"""The renames and deletions of accounts that the lobby has yet to act on.

Each is noted in its own transaction, so the lobby hears of it even if the gateway then dies.
"""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from tickwright.store.database import Database
from tickwright.store.lobby_records import check_term
from tickwright.store.sql_tables import account_changes, accounts, deleted_accounts
from tickwright.store.workloads import Workload

_row = account_changes.c
_FORGET = account_changes.delete().where(
    _row.user_id == sa.bindparam("id"), _row.serial == sa.bindparam("seen")
)


class AccountChange(NamedTuple):
    """An account that has been renamed or deleted since the lobby last looked."""

    user_id: str
    serial: int
    name: str | None
    """The account's present name, or None if it has been deleted."""


class AccountChanges:
    """Records changes to accounts, for the lobby to read.

    Each async method raises StoreError while the database cannot be reached.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, db: sa.Connection, user_id: str) -> None:
        """Add a change, in the transaction that makes it."""
        adding = self._database.insert(account_changes).values(user_id=user_id, serial=1)
        again = {"serial": _row.serial + 1}
        db.execute(adding.on_conflict_do_update(index_elements=["user_id"], set_=again))

    async def pending(self, limit: int) -> list[AccountChange]:
        """Return some of the changes that the lobby has yet to act on."""
        name = sa.select(accounts.c.name).where(accounts.c.id == _row.user_id).scalar_subquery()
        query = sa.select(_row.user_id, _row.serial, name).order_by(_row.user_id).limit(limit)
        rows = await self._database.read(lambda db: db.execute(query).all(), Workload.PLAYER_DATA)
        return [AccountChange._make(row) for row in rows]

    async def names_now(self, user_ids: Sequence[str]) -> dict[str, str | None]:
        """By id, the present names of these accounts, with None for one that has been deleted."""
        present = sa.select(accounts.c.id, accounts.c.name).where(accounts.c.id.in_(user_ids))
        deleted = deleted_accounts.select().where(deleted_accounts.c.user_id.in_(user_ids))

        def work(db: sa.Connection) -> dict[str, str | None]:
            names = {row.id: row.name for row in db.execute(present)}
            return names | dict.fromkeys(db.scalars(deleted))

        return await self._database.read(work, Workload.PLAYER_DATA)

    async def forget(self, term: int, changes: Sequence[AccountChange]) -> None:
        """Remove these changes, except for any account that has changed again since they were read.

        Raises DeposedError if another lobby has begun a later term, and so must act on them.
        """
        seen = [{"id": each.user_id, "seen": each.serial} for each in changes]

        def work(db: sa.Connection) -> None:
            check_term(db, term)
            db.execute(_FORGET, seen)

        await self._database.transact(work, Workload.PLAYER_DATA)
