"""All that is held on an account, as one JSON object that is read a part at a time.

A part is one transaction's worth of one section. Its cursor says where the next begins, so nothing
is kept between parts, and any gateway can give any of them.
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import Document
from tickwright.store.account_tables import ACCOUNT_TABLES, AccountTable
from tickwright.store.accounts import FOR_EVER_MS, is_user_id, no_such_account
from tickwright.store.database import Database
from tickwright.store.documents import read_page
from tickwright.store.ratings import read_ratings
from tickwright.store.results import describe, history_index, read_past
from tickwright.store.sql_tables import accounts, logins
from tickwright.store.workloads import Workload

EXPORT_FORMAT = 1
PART_ROWS = 100
PART_MATCHES = 25
"""How many matches one part has. This is fewer, since each is read with all of its seats."""
_KIND = sa.literal_column("kind || ''", sa.Text)
"""A login's kind as an expression, or SQLite may scan everyone's logins to sort by it."""

Json = dict[str, Any]
SortKey = list[Any]
"""The values that order the last row of a section so far. It is empty at the section's start."""


class _Rows(NamedTuple):
    """One part's rows of a section, and where the next part begins."""

    rows: list[Json]
    next: SortKey
    """The place after these rows. It is empty at the section's end."""


class _Section(NamedTuple):
    """One list of an export: how to read it, and the types in its cursors."""

    read: Callable[[sa.Connection, str, SortKey], _Rows]
    place_types: list[type]


class AccountExport:
    """Reads an account's summary, and the parts of its export.

    Each method raises NOT_FOUND if there is no such account, and StoreError for a failure.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def summary(self, user_id: str) -> Json:
        """An account's profile, its ways to log in without their secrets, and its ratings."""
        return await self._database.read(
            lambda db: self._summary(db, _read_account(db, user_id)), Workload.PLAYER_DATA
        )

    async def part(self, user_id: str, after: str, visible: Any = None) -> wire.ExportPart:
        """Read the first part of an export, or the part that an earlier one's `next` leads to.

        `visible` chooses among the documents, as for `Documents.page`.
        """
        sections = _sections(visible)
        name, sort_key = _parse_cursor(after, sections) if after else ("", [])
        names = ["", *sections, ""]
        following = names[names.index(name) + 1]

        def work(db: sa.Connection) -> wire.ExportPart:
            account = _read_account(db, user_id)
            if not name:
                now_ms = self._database.now_ms()
                head = {"format": EXPORT_FORMAT, "exported_at_ms": now_ms}
                text = _dumps(head | self._summary(db, account)).removesuffix("}")
                return wire.ExportPart(text=text, next=_cursor(following, []))
            rows, next_key = sections[name].read(db, user_id, sort_key)
            text = "".join(f",\n{_dumps(row)}" for row in rows)
            if not sort_key:
                text = f",\n{_dumps(name)}: [{text.removeprefix(',')}"
            if next_key:
                return wire.ExportPart(text=text, next=_cursor(name, next_key))
            if following:
                return wire.ExportPart(text=f"{text}]", next=_cursor(following, []))
            return wire.ExportPart(text=f"{text}]}}\n")

        return await self._database.read(work, Workload.PLAYER_DATA)

    def _summary(self, db: sa.Connection, account: sa.Row[Any]) -> Json:
        ban = None
        if account.banned_until_ms > self._database.now_ms():
            until_ms = account.banned_until_ms if account.banned_until_ms < FOR_EVER_MS else None
            ban = {"until_ms": until_ms, "reason": account.ban_reason}
        kinds = sa.select(_KIND, sa.func.min(logins.c.key), sa.func.count())
        kinds = kinds.where(logins.c.user_id == account.id).group_by(_KIND)
        found = {kind: (key, count) for kind, key, count in db.execute(kinds)}
        return {
            "id": account.id,
            "name": account.name,
            "guest": account.guest,
            "seen_at_ms": account.seen_at_ms,
            "ban": ban,
            "logins": {
                "username": found.get("password", (None, 0))[0],
                "provider_user": found.get("provider", (None, 0))[0],
                "devices": found.get("device", (None, 0))[1],
            },
            "ratings": [
                {field.name: getattr(each, field.name) for field in each.DESCRIPTOR.fields}
                for each in read_ratings(db, account.id)
            ],
        }


def _sections(visible: Any) -> dict[str, _Section]:
    """The export's lists, by name and in order."""
    sections = {
        "matches": _Section(_read_matches, [str]),
        "documents": _Section(partial(_read_documents, visible), [str]),
    }
    for each in ACCOUNT_TABLES:
        if each.section:
            types = [each.table.c[name].type.python_type for name in each.order]
            sections[each.section] = _Section(partial(_read_table, each), types)
    return sections


def _read_account(db: sa.Connection, user_id: str) -> sa.Row[Any]:
    query = accounts.select().where(accounts.c.id == user_id)
    account = db.execute(query).first() if is_user_id(user_id) else None
    if account is None:
        raise no_such_account(user_id)
    return account


def _read_matches(db: sa.Connection, user_id: str, sort_key: SortKey) -> _Rows:
    """Read some of an account's matches, each with only its own seat. The rest is others' data."""
    after = history_index("").key_of(db, sort_key[0]) if sort_key else None
    if sort_key and after is None:
        raise _bad_cursor()
    keys = history_index(user_id).keys(db, after, 0, PART_MATCHES)
    rows = [describe(each) for each in read_past(db, [each.id for each in keys])]
    for row in rows:
        row["seat"] = next((each for each in row.pop("seats") if each["user_id"] == user_id), None)
    return _Rows(rows, [keys[-1].id] if len(keys) == PART_MATCHES else [])


def _read_documents(visible: Any, db: sa.Connection, user_id: str, sort_key: SortKey) -> _Rows:
    page = read_page(db, user_id, "", sort_key[0] if sort_key else "", PART_ROWS, visible)
    rows = [asdict(Document.from_wire(each)) for each in page.documents]
    return _Rows(rows, [page.next] if page.next else [])


def _read_table(entry: AccountTable, db: sa.Connection, user_id: str, sort_key: SortKey) -> _Rows:
    table = entry.table
    order = [table.c[name] for name in entry.order]
    query = table.select().where(table.c.user_id == user_id).order_by(*order).limit(PART_ROWS)
    if sort_key:
        query = query.where(sa.tuple_(*order) > sa.tuple_(*sort_key))
    rows = db.execute(query).all()
    describe_row = entry.describe or _without_user_id
    last = [getattr(rows[-1], name) for name in entry.order] if len(rows) == PART_ROWS else []
    return _Rows([describe_row(row) for row in rows], last)


def _without_user_id(row: sa.Row[Any]) -> Json:
    return {name: value for name, value in row._asdict().items() if name != "user_id"}


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _cursor(name: str, sort_key: SortKey) -> str:
    return json.dumps([name, *sort_key]).encode().hex()


def _parse_cursor(cursor: str, sections: dict[str, _Section]) -> tuple[str, SortKey]:
    """Read a cursor. A client may have written it, so its values are checked."""
    try:
        name, *sort_key = json.loads(bytes.fromhex(cursor))
        types = sections[name].place_types
        is_storable = all(map(_is_storable, sort_key))
    except (ValueError, TypeError, KeyError, RecursionError):
        raise _bad_cursor() from None
    if not is_storable or [type(each) for each in sort_key] not in ([], types):
        raise _bad_cursor()
    return name, sort_key


def _is_storable(value: Any) -> bool:
    return b"\0" not in value.encode() if isinstance(value, str) else abs(value) < 1 << 63


def _bad_cursor() -> TickwrightError:
    return TickwrightError(wire.INVALID_ARGUMENT, "after: it is not a `next` from an export")
