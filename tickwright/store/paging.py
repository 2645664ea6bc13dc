"""Pages of lists that may be any length, newest first.

A page begins at a cursor, which is a place in an index, so a deep page costs what the first does.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.store.database import Database
from tickwright.store.search import Search
from tickwright.store.workloads import Workload

T = TypeVar("T")

STRETCH_ROWS = 1000
"""How many rows a search reads in one transaction, which costs about what a plain page does."""
SKIP_ROWS = 100_000
"""How many entries of an index an offset passes over in one transaction."""
_TIMESTAMP = r"\d{4}-\d\d-\d\d[ T][\d:.]{8,15}([+-](0\d|1[0-4]):[0-5]\d)?"


class Key(NamedTuple):
    """A row's place in its list. The time is as the driver gives it, so it compares exactly."""

    time: Any
    id: str

    def cursor(self) -> str:
        """The `next` of a page that ends with this row."""
        return f"{self.time}/{self.id}".encode().hex()


class PageRequest(NamedTuple):
    """Which page of a list is wanted, and how many rows it may have."""

    limit: int
    offset: int = 0
    """How many rows to skip. The cost grows with this."""
    after: str = ""
    """An earlier page's `next`."""


@dataclass(frozen=True)
class Page(Generic[T]):
    """Some rows of a list, and where the list goes on."""

    rows: list[T]
    more: bool
    """Whether a further row was found."""
    next: str
    """The cursor at which the list goes on, or nothing at its end.

    A search that stopped after one stretch has this even if it has no rows.
    """


@dataclass(frozen=True)
class Index:
    """The rows that meet `conditions`, in descending order of two columns that an index has."""

    time: sa.Column[Any]
    id: sa.Column[Any]
    conditions: Sequence[Any] = ()

    def keys(self, db: sa.Connection, after: Key | None, offset: int, limit: int) -> list[Key]:
        """Return the keys of the rows that follow a place, less the first `offset` of them."""
        query = self._following(after).with_only_columns(untyped(self.time), self.id)
        return [Key(*row) for row in db.execute(query.offset(offset).limit(limit))]

    def matching(
        self, db: sa.Connection, after: Key | None, search: Search, limit: int
    ) -> list[Key]:
        """Return the keys of the first wanted rows in the next stretch of the index."""
        return self._wanted(db, self._following(after).limit(STRETCH_ROWS), search, limit)

    def likely(self, db: sa.Connection, search: Search) -> list[Key]:
        """The wanted rows among those that the search suggests."""
        ids = search.likely_ids(db)
        rows = self.id.table.select().where(self.id.in_(ids), *self.conditions)
        return self._wanted(db, rows, search, len(ids)) if ids else []

    def key_of(self, db: sa.Connection, row_id: str) -> Key | None:
        """Return the place of the row with this id, if there is one."""
        row = db.execute(sa.select(untyped(self.time), self.id).where(self.id == row_id)).first()
        return Key(*row) if row else None

    def parse(self, cursor: str) -> Key:
        """The place that a cursor stands for. Raises TickwrightError if it is not this list's."""
        try:
            time, row_id = bytes.fromhex(cursor).decode().split("/", 1)
            if isinstance(self.time.type, sa.DateTime):
                datetime.fromisoformat(time)
                if re.fullmatch(_TIMESTAMP, time, re.ASCII) and row_id.isprintable():
                    return Key(time, row_id)
            elif abs(int(time)) < 1 << 63 and row_id.isprintable():
                return Key(int(time), row_id)
        except ValueError:
            pass
        raise TickwrightError(wire.INVALID_ARGUMENT, "after: it is not a `next` from this list")

    def _following(self, after: Key | None) -> "sa.Select[Any]":
        query = self.id.table.select().where(*self.conditions)
        if after:
            place = sa.tuple_(sa.literal(after.time, _Untyped()), sa.literal(after.id))
            query = query.where(sa.tuple_(self.time, self.id) < place)
        return query.order_by(self.time.desc(), self.id.desc())

    def _wanted(
        self, db: sa.Connection, rows: "sa.Select[Any]", search: Search, limit: int
    ) -> list[Key]:
        columns = rows.subquery().c
        time = columns[self.time.name]
        row_id = columns[self.id.name]
        query = sa.select(untyped(time), row_id).where(search.condition(columns))
        query = query.order_by(time.desc(), row_id.desc()).limit(limit)
        return [Key(*row) for row in db.execute(query)]


class _Untyped(sa.types.UserDefinedType[Any]):
    """A value that passes to and from the driver with no conversion."""

    cache_ok = True


def untyped(column: Any) -> Any:
    """A column whose values are exactly as the driver gives and takes them."""
    return sa.type_coerce(column, _Untyped())


async def read_page(
    database: Database,
    index: Index,
    request: PageRequest,
    load: Callable[[sa.Connection, list[str]], list[T]],
    search: Search | None = None,
) -> Page[T]:
    """One page of a list, in short transactions. `load` reads the rows that have these ids."""
    cursor = _Cursor(index, request, search)

    def read_some(db: sa.Connection) -> Page[T] | None:
        if not cursor.advance(db):
            return None
        keys, more, next_key = cursor.outcome()
        rows = load(db, [each.id for each in keys])
        return Page(rows, more, next_key.cursor() if next_key else "")

    while True:
        if page := await database.read(read_some, Workload.BACKGROUND):
            return page


class _Cursor:
    """How far the reading of one page has come."""

    def __init__(self, index: Index, request: PageRequest, search: Search | None) -> None:
        self._index = index
        self._request = request
        self._search = search
        self._place = index.parse(request.after) if request.after else None
        """The last row that has been looked at. After `advance`, None is the end of the list."""
        self._to_skip = request.offset
        self._found: list[Key] = []
        self._likely: list[Key] | None = None

    def advance(self, db: sa.Connection) -> bool:
        """Read a bounded number of rows, and return whether the page is done."""
        if self._search is None:
            return self._skip_and_list(db)
        if self._likely is None:
            self._likely = self._index.likely(db, self._search)[: self._request.limit // 2]
            if not self._request.after:
                self._take(self._likely)
        enough = min(self._to_skip + self._request.limit + len(self._likely) + 1, STRETCH_ROWS)
        matching = self._index.matching(db, self._place, self._search, enough)
        self._take([each for each in matching if each not in self._likely])
        if len(self._found) > self._request.limit or not self._pass_over(db, STRETCH_ROWS):
            return True
        return not (self._search.fills_page or self._request.offset)

    def outcome(self) -> tuple[list[Key], bool, Key | None]:
        """The page's rows, whether another was found, and where the next page begins."""
        page = self._found[: self._request.limit]
        more = len(self._found) > len(page)
        return page, more, page[-1] if more else self._place

    def _skip_and_list(self, db: sa.Connection) -> bool:
        if rows := min(self._to_skip, SKIP_ROWS):
            self._to_skip -= rows
            if not self._pass_over(db, rows):
                return True
            if self._to_skip:
                return False
        self._found = self._index.keys(db, self._place, 0, self._request.limit + 1)
        self._place = None
        return True

    def _pass_over(self, db: sa.Connection, rows: int) -> bool:
        """Move on by so many rows. Returns False at the end of the list."""
        last = self._index.keys(db, self._place, rows - 1, 1)
        self._place = last[0] if last else None
        return bool(last)

    def _take(self, keys: list[Key]) -> None:
        self._found += keys[self._to_skip :]
        self._to_skip = max(self._to_skip - len(keys), 0)
