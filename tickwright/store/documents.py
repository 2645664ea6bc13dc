"""JSON documents by owner and key, with versions and quotas."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import (
    GLOBAL,
    DocumentLimits,
    check_key,
    check_prefix,
    check_version,
    encode_value,
)
from tickwright.store.accounts import is_user_id, lock_accounts, no_such_account
from tickwright.store.database import Database
from tickwright.store.key_rules import KeyRules
from tickwright.store.sql_tables import accounts, document_totals, documents
from tickwright.store.workloads import Work, Workload

MAX_WRITES = 32
"""The most writes in one transaction."""
PAGE_DOCUMENTS = 100
PAGE_BYTES = 128 << 10
"""A page ends with the document that takes it past this size."""
_AFTER_EVERY_KEY_CHARACTER = "~"
_FIELDS = ("key", "value", "version", "updated_at_ms")


@dataclass(frozen=True)
class Write:
    """One change to a document, for `Storage.write` to make in a transaction with others."""

    key: str
    """The document's key."""
    value: Any = None
    """Any JSON value, to put under `key`."""
    _: KW_ONLY
    version: int | None = None
    """The version that the document must have, or 0 if it must not exist. None takes any."""
    delete: bool = False
    """Whether to delete the document instead."""


class CheckedWrite(NamedTuple):
    """A write that is within the limits on one document."""

    key: str
    text: str | None
    """The value as JSON, or None to delete the document."""
    version: int | None


class Documents:
    """Reads and writes documents. It raises TickwrightError for a bad argument, or StoreError.

    An owner is an account's id, or GLOBAL.
    """

    def __init__(self, database: Database, limits: DocumentLimits) -> None:
        self.limits = limits
        self._database = database

    async def get(self, owner: str, key: str) -> wire.Document | None:
        """Return a document, or None if there is no such document or owner."""
        check_key(key)
        if not is_user_id(owner):
            return None
        query = documents.select().where(_owned_by(owner), documents.c.key == key)
        row = await self._database.read(lambda db: db.execute(query).first(), Workload.PLAYER_DATA)
        return _message(row) if row else None

    async def page(
        self, owner: str, prefix: str, after: str, limit: int, visible: Any = None
    ) -> wire.DocumentList:
        """Up to `limit` documents whose keys begin with `prefix` and follow `after`.

        `visible` is from `readable`. The documents that it hides leave no trace in the page.
        """
        check_prefix(prefix)
        if after:
            check_key(after, "after")
        if not (type(limit) is int and 1 <= limit <= PAGE_DOCUMENTS):
            why = f"limit: it should be a whole number from 1 to {PAGE_DOCUMENTS}"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        if not is_user_id(owner):
            return wire.DocumentList()
        return await self._database.read(
            lambda db: read_page(db, owner, prefix, after, limit, visible), Workload.PLAYER_DATA
        )

    def check(self, write: Write) -> CheckedWrite:
        """Check one write against the limits that do not depend on what is stored."""
        if not isinstance(write, Write):
            why = f"writes: each should be a Write, not {type(write).__name__}"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        check_key(write.key)
        check_version(write.version)
        text = None if write.delete else encode_value(write.value, self.limits.max_document_bytes)
        return CheckedWrite(write.key, text, write.version)

    def prepare(self, owner: str, writes: Sequence[Write]) -> Work[list[wire.Document]]:
        """Check the server's own writes now, and return the work that makes them.

        That work goes in any transaction that has locked the account. It returns the documents
        that it stored. It raises CONFLICT or QUOTA_EXCEEDED, which undoes the whole transaction.
        """
        checked = self.check_all(writes)
        return lambda db: self._apply(db, owner, checked, by_player=False)

    def check_all(self, writes: Sequence[Write]) -> list[CheckedWrite]:
        """Check the writes of one transaction, each as `check` does."""
        if not isinstance(writes, list | tuple) or len(writes) > MAX_WRITES:
            why = f"writes: it should be a list of at most {MAX_WRITES}"
            raise TickwrightError(wire.INVALID_ARGUMENT, why)
        return [self.check(each) for each in writes]

    async def write(
        self, owner: str, writes: Sequence[CheckedWrite], *, by_player: bool = False
    ) -> list[wire.Document]:
        """Make all of these writes or none. Returns the documents that were stored.

        Raises NOT_FOUND if there is no such account, and otherwise as the work of `prepare` does.
        """

        def work(db: sa.Connection) -> list[wire.Document]:
            if owner != GLOBAL and not lock_accounts(db, [owner]):
                raise no_such_account(owner)
            return self._apply(db, owner, writes, by_player=by_player)

        if not is_user_id(owner):
            raise no_such_account(owner)
        return await self._database.transact(work, Workload.PLAYER_DATA)

    def _apply(
        self, db: sa.Connection, owner: str, writes: Sequence[CheckedWrite], *, by_player: bool
    ) -> list[wire.Document]:
        if not writes:
            return []
        # The owner's row of totals is locked too, since global documents have no account.
        locking = self._database.insert(document_totals).values(user_id=owner)
        locking = locking.on_conflict_do_update(index_elements=["user_id"], set_={"user_id": owner})
        before = dict(db.execute(locking.returning(document_totals)).mappings().one())
        totals = dict(before)
        stored = [self._apply_one(db, owner, each, totals, by_player=by_player) for each in writes]
        self._check_quota(before, totals, _writer_name(by_player))
        theirs = document_totals.c.user_id == owner
        db.execute(document_totals.update().where(theirs).values(totals))
        return [each for each in stored if each]

    def _apply_one(
        self,
        db: sa.Connection,
        owner: str,
        write: CheckedWrite,
        totals: dict[str, Any],
        *,
        by_player: bool,
    ) -> wire.Document | None:
        """Make one write, and count it in `totals`."""
        this = (documents.c.user_id == owner) & (documents.c.key == write.key)
        columns = (documents.c.version, documents.c.size, documents.c.by_player)
        old = db.execute(sa.select(*columns).where(this)).first()
        require_version(write, old.version if old else 0)
        if old:
            _count(totals, _writer_name(old.by_player), -1, -old.size)
        if write.text is None:
            if old:
                totals["deleted_version"] = max(totals["deleted_version"], old.version)
                db.execute(documents.delete().where(this))
            return None
        stored = wire.Document(
            key=write.key,
            value=write.text,
            version=(old.version if old else totals["deleted_version"]) + 1,
            updated_at_ms=self._database.now_ms(),
        )
        size = len(write.key) + len(write.text.encode())
        _count(totals, _writer_name(by_player), 1, size)
        change = documents.update().where(this) if old else documents.insert()
        row = {name: getattr(stored, name) for name in _FIELDS}
        db.execute(change.values(user_id=owner, size=size, by_player=by_player, **row))
        return stored

    def _check_quota(self, before: dict[str, Any], after: dict[str, Any], writer: str) -> None:
        """Refuse a write past the quota, unless it shrinks what is stored.

        An owner who is over a lowered limit can then get back under it.
        """
        for field, unit, limit in (
            ("key", "documents", self.limits.max_documents),
            ("value", "bytes", self.limits.max_storage_bytes),
        ):
            column = f"{writer}_{unit}"
            if after[column] > max(limit, before[column]):
                why = (
                    f"{field}: that would make {after[column]} {unit} in all; the limit is {limit}"
                )
                raise TickwrightError(wire.QUOTA_EXCEEDED, why)


def require_version(write: CheckedWrite, version: int) -> None:
    """Raise CONFLICT unless a write may follow this version, which is 0 for no document."""
    if write.version is not None and write.version != version:
        found = f"is at version {version}" if version else "does not exist"
        expected = f"version {write.version}" if write.version else "no document"
        why = f"version: {write.key} {found}, and the write expected {expected}"
        raise TickwrightError(wire.CONFLICT, why)


def readable(rules: KeyRules, *, is_owner: bool) -> sa.ColumnElement[bool]:
    """The condition that a player may read a document."""
    cases = [
        (
            _begins_with(each.stem) if each.is_prefix else documents.c.key == each.pattern,
            int(each.lets_read(is_owner=is_owner)),
        )
        for each in rules.in_order
    ]
    return sa.case(*cases, else_=0) == 1


def read_page(
    db: sa.Connection, owner: str, prefix: str, after: str, limit: int, visible: Any
) -> wire.DocumentList:
    """Read a page for `Documents.page`: the sizes first, and then only the values that fit."""
    key = documents.c.key
    # One lower bound, since SQLite would seek to either of two and read on from there.
    start = key > after if after >= prefix else key >= prefix
    wanted = [_owned_by(owner), start, key < prefix + _AFTER_EVERY_KEY_CHARACTER]
    if visible is not None:
        wanted.append(visible)
    sizes = sa.select(key, documents.c.size).where(*wanted).order_by(key).limit(limit + 1)
    found = db.execute(sizes).all()
    keys: list[str] = []
    page_bytes = 0
    while len(keys) < min(len(found), limit) and page_bytes < PAGE_BYTES:
        row = found[len(keys)]
        keys.append(row.key)
        page_bytes += row.size
    values = documents.select().where(documents.c.user_id == owner, key.in_(keys)).order_by(key)
    return wire.DocumentList(
        documents=[_message(row) for row in db.execute(values)],
        next=keys[-1] if len(found) > len(keys) else "",
    )


def _owned_by(owner: str) -> sa.ColumnElement[bool]:
    """Make the condition for an owner's documents. A deleted account has none, erased or not."""
    theirs = documents.c.user_id == owner
    return theirs if owner == GLOBAL else theirs & sa.exists().where(accounts.c.id == owner)


def _begins_with(prefix: str) -> sa.ColumnElement[bool]:
    key = documents.c.key
    return (key >= prefix) & (key < prefix + _AFTER_EVERY_KEY_CHARACTER)


def _writer_name(by_player: bool) -> str:
    """Name the quota that a write counts against.

    Each has a quota of its own, so a player can neither crowd out nor measure the server's.
    """
    return "player" if by_player else "server"


def _count(totals: dict[str, Any], writer: str, count: int, size: int) -> None:
    totals[f"{writer}_documents"] += count
    totals[f"{writer}_bytes"] += size


def _message(row: sa.Row[Any]) -> wire.Document:
    return wire.Document(**{name: getattr(row, name) for name in _FIELDS})
