"""The operator's lists of accounts and of bans."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from tickwright.store.accounts import EVER_BANNED, FOR_EVER_MS, IS_PASSWORD, Account
from tickwright.store.database import Database
from tickwright.store.paging import Index, Page, PageRequest, read_page
from tickwright.store.search import Search
from tickwright.store.sql_tables import accounts, logins

_LIKELY_ACCOUNTS = 100
_LAST_CHARACTER = "\U0010ffff"


class AccountLists:
    """Pages through accounts, the last to log in first. A row must show every word of a search.

    Each account comes with its username, if it has one.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def everyone(
        self, words: Sequence[str], request: PageRequest
    ) -> Page[tuple[Account, str]]:
        """Return a page of all the accounts."""
        database = self._database

        def shows_words(row: Any) -> sa.ColumnElement[bool]:
            banned = row.banned_until_ms > database.now_ms()
            state = sa.case((banned, "banned"), (row.guest, "guest"), else_="registered")
            seen = database.utc_text_of_ms(row.seen_at_ms)
            texts = [row.id, row.name, state, seen, _username(row.id)]
            return sa.and_(*(database.contains(word, texts) for word in words))

        search = Search(shows_words, lambda db: find_ids(db, words, _LIKELY_ACCOUNTS))
        index = Index(accounts.c.seen_at_ms, accounts.c.id)
        return await read_page(database, index, request, _load, search if words else None)

    async def banned(self, words: Sequence[str], request: PageRequest) -> Page[tuple[Account, str]]:
        """Return a page of the accounts that are banned now."""
        database = self._database

        def shows_words(row: Any) -> sa.ColumnElement[bool]:
            until = sa.case(
                (row.banned_until_ms >= FOR_EVER_MS, "for good"),
                else_=database.utc_text_of_ms(row.banned_until_ms),
            )
            texts = [row.id, row.name, row.ban_reason, until]
            return sa.and_(*(database.contains(word, texts) for word in words))

        in_force = accounts.c.banned_until_ms > database.now_ms()
        index = Index(accounts.c.seen_at_ms, accounts.c.id, [EVER_BANNED, in_force])
        search = Search(shows_words, fills_page=True)
        return await read_page(database, index, request, _load, search if words else None)


def find_ids(db: sa.Connection, words: Sequence[str], limit: int) -> list[str]:
    """Find by index the account with this id or username, and some whose names start with it."""
    text = " ".join(words)
    username = unicodedata.normalize("NFKC", text).casefold()
    with_username = (logins.c.kind == "password") & (logins.c.key == username)
    found = [text.lower(), *db.scalars(sa.select(logins.c.user_id).where(with_username))]
    name: Any = sa.func.lower(accounts.c.name)
    if db.dialect.name == "postgresql":
        name = name.collate("C")
    # The database may fold only ASCII, so other letters are tried as names are usually written.
    spellings = [text, text.lower(), text.capitalize(), text.title(), text.upper()]
    for spelling in [text] if text.isascii() else dict.fromkeys(spellings):
        first, last = sa.func.lower(spelling), sa.func.lower(spelling + _LAST_CHARACTER)
        beginning_so = sa.select(accounts.c.id).where(name >= first, name < last)
        found += db.scalars(beginning_so.order_by(name).limit(limit))
    return list(dict.fromkeys(found))[:limit]


def _username(user_id: Any) -> Any:
    query = sa.select(sa.func.min(logins.c.key)).where(logins.c.user_id == user_id, IS_PASSWORD)
    return query.scalar_subquery()


def _load(db: sa.Connection, ids: list[str]) -> list[tuple[Account, str]]:
    query = sa.select(accounts, _username(accounts.c.id)).where(accounts.c.id.in_(ids))
    found = [(Account._make(row[:-1]), row[-1] or "") for row in db.execute(query)]
    return sorted(found, key=lambda each: (each[0].seen_at_ms, each[0].id), reverse=True)
