"""Accounts, their credentials, and bans."""

import re
import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.store.account_changes import AccountChanges
from tickwright.store.database import Database
from tickwright.store.sql_tables import accounts, logins
from tickwright.store.workloads import Work, Workload

T = TypeVar("T")

FOR_EVER_MS = 1 << 53
BATCH_ROWS = 100
"""How many accounts retention changes in one transaction."""

# SQLite uses a partial index only for a query that repeats its condition word for word.
EVER_BANNED = sa.text("banned_until_ms > 0")
_BANNED_FOR_A_TIME = sa.text(f"banned_until_ms > 0 AND banned_until_ms < {FOR_EVER_MS}")
IS_GUEST = sa.text("guest")
IS_PASSWORD = logins.c.kind.concat("") == "password"
"""The condition that a login is a password, for a query by account.

With the plain column, SQLite may scan everyone's passwords.
"""

# Rows are locked in order of id, or two gateways with some of the same users could deadlock.
_VISITED = sa.select(accounts.c.id).where(accounts.c.id.in_(sa.bindparam("user_ids")))
_VISIT = (
    accounts.update()
    .where(accounts.c.id.in_(_VISITED.order_by(accounts.c.id).with_for_update(key_share=True)))
    .values(seen_at_ms=sa.bindparam("now_ms"))
    .returning(accounts)
)


class Account(NamedTuple):
    """One row of `accounts`. Raising its `generation` voids all its tokens."""

    id: str
    name: str
    guest: bool
    generation: int
    banned_until_ms: int
    ban_reason: str
    seen_at_ms: int


class Credential(NamedTuple):
    """What a player logs in to an account with. It belongs to one account."""

    kind: str
    """The kind of credential: `device`, `password` or `provider`."""
    key: str
    """The hash of a device id, a folded username, or a provider's id for the user."""
    password_hash: str = ""


def new_user_id() -> str:
    """Make a random id for an account."""
    return secrets.token_hex(8)


def is_user_id(given: object) -> bool:
    """Whether this could be an account's id, so that it is safe to look for in any database."""
    return isinstance(given, str) and bool(re.fullmatch(r"[\w-]{1,32}", given, re.ASCII))


def no_such_account(given: object) -> TickwrightError:
    """Make the NOT_FOUND error for a user id."""
    return TickwrightError(wire.NOT_FOUND, f"user_id: there is no account {given!r:.50}")


def read_login_methods(db: sa.Connection, user_id: str) -> list[str]:
    """Return the kinds of credential that an account has, in order."""
    return sorted(set(db.scalars(sa.select(logins.c.kind).where(logins.c.user_id == user_id))))


def lock_accounts(db: sa.Connection, user_ids: Collection[str]) -> set[str]:
    """Lock these accounts until the transaction ends. Returns the ids of those that exist.

    Whatever writes an account's data does this first. Its writers then take turns, and none can
    bring back what deleting the account has erased.
    """
    query = sa.select(accounts.c.id).where(accounts.c.id.in_(list(user_ids)))
    return set(db.scalars(query.order_by(accounts.c.id).with_for_update(key_share=True)))


class Accounts:
    """Creates, finds and changes accounts.

    Each method raises StoreError while the database cannot be reached.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(
        self,
        name: str,
        credential: Credential | None = None,
        user_id: str = "",
        also: Work[None] | None = None,
    ) -> Account | None:
        """Make an account, which is a guest if it has no credential.

        Returns None if the credential is taken. `also` is further work for the same transaction,
        which runs only if the account is made.
        """
        now_ms = self._database.now_ms()
        account = Account(user_id or new_user_id(), name, credential is None, 0, 0, "", now_ms)

        def work(db: sa.Connection) -> Account | None:
            db.execute(accounts.insert(), account._asdict())
            if credential and not self._add(db, account.id, credential):
                db.execute(accounts.delete().where(accounts.c.id == account.id))
                return None
            if also:
                also(db)
            return account

        return await self._write(work)

    async def find(self, credential: Credential) -> tuple[str, str] | None:
        """The id of the account that has this credential, and its password hash."""
        query = sa.select(logins.c.user_id, logins.c.password_hash)
        query = query.where(logins.c.kind == credential.kind, logins.c.key == credential.key)
        row = await self._read(lambda db: db.execute(query).first())
        return (row.user_id, row.password_hash) if row else None

    async def names(self, user_ids: Sequence[str]) -> dict[str, str]:
        """By id, the names of those of these accounts that exist."""
        query = sa.select(accounts.c.id, accounts.c.name).where(accounts.c.id.in_(user_ids))
        return {row.id: row.name for row in await self._read(lambda db: db.execute(query).all())}

    async def visit_many(self, user_ids: Sequence[str]) -> dict[str, Account]:
        """Read accounts, and note that they were seen just now. Returns those that exist, by id."""
        values = {"user_ids": user_ids, "now_ms": self._database.now_ms()}
        rows = await self._write(lambda db: db.execute(_VISIT, values).all())
        return {row.id: Account._make(row) for row in rows}

    async def rename(self, user_id: str, name: str) -> None:
        """Change a name, and note that for the lobby. Raises NOT_FOUND."""

        def work(db: sa.Connection) -> None:
            if not (is_user_id(user_id) and _update(db, user_id, {"name": name})):
                raise no_such_account(user_id)
            AccountChanges(self._database).note(db, user_id)

        await self._write(work)

    async def link(self, user_id: str, credential: Credential) -> bool:
        """Add a credential to an account. False if it is another account's."""

        def work(db: sa.Connection) -> bool:
            if not lock_accounts(db, [user_id]):
                raise no_such_account(user_id)
            if linked := self._add(db, user_id, credential):
                db.execute(accounts.update().where(accounts.c.id == user_id).values(guest=False))
            return linked

        return await self._write(work)

    async def login_methods(self, user_id: str) -> list[str]:
        """The kinds of credential that an account has. A guest has none."""
        return await self._read(lambda db: read_login_methods(db, user_id))

    async def password_of(self, user_id: str) -> Credential | None:
        """Return an account's username and password hash, if it has a password."""
        query = sa.select(logins.c.kind, logins.c.key, logins.c.password_hash)
        query = query.where(logins.c.user_id == user_id, IS_PASSWORD)
        row = await self._read(lambda db: db.execute(query).first())
        return Credential._make(row) if row else None

    async def change_password(self, old: Credential, new_hash: str) -> Account | None:
        """Replace a password and void the account's tokens.

        Returns None if it is no longer `old`.
        """
        change = logins.update().values(password_hash=new_hash).returning(logins.c.user_id)
        is_old = sa.and_(*(logins.c[name] == value for name, value in old._asdict().items()))
        voiding = accounts.update().values(generation=accounts.c.generation + 1).returning(accounts)

        def work(db: sa.Connection) -> Account | None:
            # The account is locked before its login, as when it is deleted.
            lock_accounts(db, list(db.scalars(sa.select(logins.c.user_id).where(is_old))))
            user_id = db.scalar(change.where(is_old))
            row = db.execute(voiding.where(accounts.c.id == user_id)).first()
            return Account._make(row) if row else None

        return await self._write(work)

    async def void_tokens(self, user_id: str) -> None:
        """End every token that an account has been given so far."""
        await self._update(user_id, generation=accounts.c.generation + 1)

    async def ban(self, user_id: str, until_ms: int, reason: str) -> Account | None:
        """Ban an account until a time. A time in the past lifts the ban."""
        values = {"banned_until_ms": until_ms, "ban_reason": reason}
        # The lobby asks for this, and should not wait behind a crowd of logins.
        return await self._database.transact(lambda db: _update(db, user_id, values))

    async def banned_among(self, user_ids: Sequence[str]) -> list[Account]:
        """Return the ids of those of these accounts that are banned now."""
        query = accounts.select().where(accounts.c.id.in_(user_ids))
        rows = await self._database.read(lambda db: db.execute(query).all(), Workload.PLAYER_DATA)
        now_ms = self._database.now_ms()
        return [Account._make(row) for row in rows if row.banned_until_ms > now_ms]

    async def lift_expired_bans(self) -> int:
        """Clear bans that have run out, so that the list need not pass them. Returns how many."""
        expired = [_BANNED_FOR_A_TIME, accounts.c.banned_until_ms <= self._database.now_ms()]

        def lift(db: sa.Connection, ids: list[str]) -> None:
            db.execute(accounts.update().where(accounts.c.id.in_(ids)).values(banned_until_ms=0))

        return await sweep_accounts(self._database, expired, accounts.c.banned_until_ms, lift)

    async def _write(self, work: Work[T]) -> T:
        return await self._database.transact(work, Workload.LOGINS)

    async def _read(self, work: Work[T]) -> T:
        return await self._database.read(work, Workload.LOGINS)

    def _add(self, db: sa.Connection, user_id: str, credential: Credential) -> bool:
        adding = self._database.insert(logins).values(user_id=user_id, **credential._asdict())
        db.execute(adding.on_conflict_do_nothing())
        owner = sa.select(logins.c.user_id).where(
            logins.c.kind == credential.kind, logins.c.key == credential.key
        )
        return bool(db.scalar(owner) == user_id)

    async def _update(self, user_id: str, **values: object) -> Account | None:
        return await self._write(lambda db: _update(db, user_id, values))


async def sweep_accounts(
    database: Database,
    conditions: Sequence[Any],
    order: sa.Column[int],
    change: Callable[[sa.Connection, list[str]], None],
) -> int:
    """Change the accounts that meet the conditions, a batch at a time. Returns how many.

    An index on `order` must hold them together, and the change must take them out of it.
    """
    query = sa.select(accounts.c.id, order).where(*conditions).order_by(order)
    query = query.limit(BATCH_ROWS).with_for_update(skip_locked=True)
    count = 0
    # PostgreSQL's index keeps deleted rows for a while, so a batch begins where the last ended.
    onward = query

    def batch(db: sa.Connection) -> bool:
        nonlocal count, onward
        rows = db.execute(onward).all()
        if rows:
            change(db, [row.id for row in rows])
            count += len(rows)
            onward = query.where(order >= rows[-1][1])
        return len(rows) == BATCH_ROWS

    await database.in_batches(batch)
    return count


def _update(db: sa.Connection, user_id: str, values: Mapping[str, object]) -> Account | None:
    change = accounts.update().where(accounts.c.id == user_id).values(values)
    row = db.execute(change.returning(accounts)).first()
    return Account._make(row) if row else None
