"""Deleting accounts: on request, and when a guest's has expired.

One transaction removes the account and a batch of each table's rows, which is all that most have.
`finish_erasures` removes any others. No request reaches those meanwhile, and none adds to them.
"""

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Any, Literal

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.topics import ACCOUNT_DELETED
from tickwright.store.account_changes import AccountChanges
from tickwright.store.account_tables import ACCOUNT_TABLES, RESULT_TABLES, AccountTable
from tickwright.store.accounts import (
    IS_GUEST,
    Credential,
    is_user_id,
    lock_accounts,
    no_such_account,
    sweep_accounts,
)
from tickwright.store.database import Database
from tickwright.store.outbox import Outbox
from tickwright.store.paging import untyped
from tickwright.store.sql_tables import (
    accounts,
    banned_logins,
    deleted_accounts,
    erasures,
    logins,
    result_seats,
)
from tickwright.store.wallets import paid_into
from tickwright.store.workloads import Workload

ERASE_ROWS = 200
"""How many of each table's rows one transaction erases."""
ANONYMOUS = {"user_id": "", "name": "Deleted player"}
"""The name that a result shows in place of a deleted account's."""


class AccountDeletion:
    """Deletes accounts, and erases their data in batches.

    Each method raises StoreError while the database cannot be reached.
    """

    def __init__(self, database: Database, outbox: Outbox | None = None) -> None:
        """News of each deletion goes into `outbox`, for the studio's backend."""
        self._database = database
        self._outbox = outbox or Outbox(database)

    async def delete(self, user_id: str, *, generation: int | None = None) -> None:
        """Delete an account. It is no error if that has been done already.

        A player who deletes their own gives their token's `generation`, and gets BAD_TOKEN if that
        has ended or BANNED if they are. Raises NOT_FOUND if there never was such an account.
        """

        def work(db: sa.Connection) -> None:
            theirs = accounts.c.id == user_id
            account = db.execute(accounts.select().where(theirs).with_for_update()).first()
            if account is None:
                if not _find_deleted(db, [user_id]):
                    raise no_such_account(user_id)
                return
            is_banned = account.banned_until_ms > self._database.now_ms()
            if generation not in (None, account.generation):
                raise TickwrightError(wire.BAD_TOKEN, "this login has been ended; log in again")
            if is_banned and generation is not None:
                raise TickwrightError(wire.BANNED, "only an operator can delete a banned account")
            if is_banned:
                self._keep_ban(db, user_id, account.banned_until_ms)
            db.execute(logins.delete().where(logins.c.user_id == user_id))
            db.execute(accounts.delete().where(theirs))
            db.execute(deleted_accounts.insert().values(user_id=user_id))
            AccountChanges(self._database).note(db, user_id)
            self._announce(db, user_id, "requested")
            if _erase_batch(db, [user_id], with_results=True):
                db.execute(erasures.insert().values(user_id=user_id))

        if not is_user_id(user_id):
            raise no_such_account(user_id)
        await self._database.transact(work, Workload.PLAYER_DATA)

    async def discard(self, user_id: str) -> None:
        """Undo the making of an account that has never been used, and erase its starting data."""

        def work(db: sa.Connection) -> None:
            lock_accounts(db, [user_id])
            db.execute(logins.delete().where(logins.c.user_id == user_id))
            _forget(db, [user_id])

        await self._database.transact(work, Workload.LOGINS)

    async def forget_guests(self, unseen_since_ms: int) -> int:
        """Delete guests whose last token has expired, and their data. Returns how many.

        Results keep the name. One who may have bought something is kept, and is a guest no longer.
        """
        count = 0

        def expire(db: sa.Connection, ids: list[str]) -> None:
            nonlocal count
            if kept := paid_into(db, ids):
                keeping = accounts.update().where(accounts.c.id.in_(sorted(kept)))
                db.execute(keeping.values(guest=False))
            if others := [each for each in ids if each not in kept]:
                for user_id in others:
                    self._announce(db, user_id, "expired")
                _forget(db, others)
                count += len(others)

        gone = [IS_GUEST, accounts.c.seen_at_ms < unseen_since_ms]
        await sweep_accounts(self._database, gone, accounts.c.seen_at_ms, expire)
        if count:
            self._outbox.wake(ACCOUNT_DELETED)
        return count

    async def finish_erasures(self) -> None:
        """Erase what deletions have left, and the kept bans that have run out."""
        first = sa.select(erasures.c.user_id).order_by(erasures.c.user_id).limit(1)
        expired = sa.select(banned_logins.c.digest)
        expired = expired.where(banned_logins.c.until_ms <= self._database.now_ms())
        expired = expired.order_by(banned_logins.c.until_ms).limit(ERASE_ROWS)

        def batch(db: sa.Connection) -> bool:
            if user_id := db.scalar(first.with_for_update()):
                with_results = bool(_find_deleted(db, [user_id]))
                if not _erase_batch(db, [user_id], with_results=with_results):
                    db.execute(erasures.delete().where(erasures.c.user_id == user_id))
                return True
            if digests := list(db.scalars(expired)):
                db.execute(banned_logins.delete().where(banned_logins.c.digest.in_(digests)))
            return len(digests) == ERASE_ROWS

        await self._database.in_batches(batch)

    async def ban_on(self, credential: Credential) -> int:
        """Return when the ban ends that a deleted account has left on a credential, or 0."""
        query = sa.select(banned_logins.c.until_ms).where(
            banned_logins.c.digest == _digest(credential.kind, credential.key),
            banned_logins.c.until_ms > self._database.now_ms(),
        )
        return await self._database.read(lambda db: db.scalar(query), Workload.LOGINS) or 0

    async def lift_ban(self, user_id: str) -> bool:
        """Free the credentials of an account deleted while banned. False if none are held."""
        lifting = banned_logins.delete().where(banned_logins.c.user_id == user_id)
        return await self._database.transact(lambda db: db.execute(lifting).rowcount > 0)

    def _announce(
        self, db: sa.Connection, user_id: str, reason: Literal["requested", "expired"]
    ) -> None:
        """Queue the news of a deletion, in a queue of its own as if it were a match's."""
        news = {
            "format": 1,
            "type": "account.deleted",
            "user_id": user_id,
            "reason": reason,
            "deleted_at_ms": self._database.now_ms(),
        }
        self._outbox.add_news(db, ACCOUNT_DELETED, f"account-{user_id}", news)

    def _keep_ban(self, db: sa.Connection, user_id: str, until_ms: int) -> None:
        credentials = sa.select(logins.c.kind, logins.c.key).where(logins.c.user_id == user_id)
        ban = {"user_id": user_id, "until_ms": until_ms}
        if digests := [{"digest": _digest(*each)} for each in db.execute(credentials)]:
            adding = self._database.insert(banned_logins).values(ban)
            db.execute(adding.on_conflict_do_update(index_elements=["digest"], set_=ban), digests)


def deleted_among(db: sa.Connection, user_ids: Collection[str]) -> set[str]:
    """Return which of these accounts were deleted, and lock the others against deletion."""
    missing = set(user_ids) - lock_accounts(db, user_ids)
    return _find_deleted(db, missing) if missing else set()


def _find_deleted(db: sa.Connection, user_ids: Collection[str]) -> set[str]:
    user_id = deleted_accounts.c.user_id
    return set(db.scalars(sa.select(user_id).where(user_id.in_(sorted(user_ids)))))


def _forget(db: sa.Connection, user_ids: Sequence[str]) -> None:
    """Delete locked accounts that have no logins, and their data. Results keep their names."""
    db.execute(accounts.delete().where(accounts.c.id.in_(user_ids)))
    if _erase_batch(db, user_ids, with_results=False):
        db.execute(erasures.insert(), [{"user_id": each} for each in user_ids])


def _erase_batch(db: sa.Connection, user_ids: Sequence[str], *, with_results: bool) -> bool:
    """Erase some of these accounts' rows from each table. Returns whether more may be left."""
    counts = []
    if with_results:
        seats = _lock_rows(db, result_seats, user_ids)
        _change_rows(db, result_seats.update().values(ANONYMOUS), seats)
        counts.append(len(seats))
    tables = [*RESULT_TABLES, *ACCOUNT_TABLES] if with_results else ACCOUNT_TABLES
    counts += [_erase_rows(db, each, user_ids) for each in tables]
    return ERASE_ROWS in counts


def _erase_rows(db: sa.Connection, entry: AccountTable, user_ids: Sequence[str]) -> int:
    rows = _lock_rows(db, entry.table, user_ids, whole=entry.before_erasing is not None)
    if rows and entry.before_erasing:
        entry.before_erasing(db, rows)
    _change_rows(db, entry.table.delete(), rows)
    return len(rows)


def _lock_rows(
    db: sa.Connection, table: sa.Table, user_ids: Sequence[str], *, whole: bool = False
) -> Sequence[sa.Row[Any]]:
    """Lock and return a batch of these accounts' rows: their keys only, unless `whole`."""
    columns = [_as_stored(each) for each in (table.columns if whole else table.primary_key)]
    query = sa.select(*columns).where(table.c.user_id.in_(user_ids))
    # With a limit and no order, PostgreSQL may scan the table in the hope of finding them early.
    return db.execute(query.order_by(table.c.user_id).limit(ERASE_ROWS).with_for_update()).all()


def _change_rows(db: sa.Connection, change: Any, rows: Sequence[sa.Row[Any]]) -> None:
    """Run an UPDATE or a DELETE on each of these rows, which it finds by primary key."""
    key = list(change.table.primary_key)
    if rows:
        change = change.where(*(_as_stored(c) == sa.bindparam(f"its_{c.name}") for c in key))
        db.execute(change, [{f"its_{c.name}": getattr(row, c.name) for c in key} for row in rows])


def _as_stored(column: Any) -> Any:
    """Select a column exactly as it is stored.

    SQLite keeps a time as text, which must be given back letter for letter to find its row.
    """
    if isinstance(column.type, sa.DateTime):
        return untyped(column).label(column.name)
    return column


def _digest(kind: str, key: str) -> str:
    return sha256(f"{kind}:{key}".encode()).hexdigest()
