"""Every table that holds an account's data, for exporting and for deleting the account."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from tickwright.store.board_entries import delete_entries, describe_entry
from tickwright.store.sql_tables import (
    document_totals,
    documents,
    history,
    kept_seats,
    leaderboard_entries,
    leaderboard_keys,
    ratings,
    result_leavers,
    wallet_balances,
    wallet_ledger,
)
from tickwright.store.wake_calls import wake_for_lost_seats


@dataclass(frozen=True, kw_only=True)
class AccountTable:
    """A table with a `user_id` column, whose rows belong to that account.

    It has no foreign key to `accounts`, since its rows are erased after the account has gone.
    """

    table: sa.Table
    order: Sequence[str]
    """The columns that follow `user_id` in an index, and tell one account's rows apart."""
    section: str
    """The name of the table's list in an export. It is empty if another section covers it."""
    describe: Callable[[sa.Row[Any]], dict[str, Any]] | None = None
    """A row as an export has it. By default, that is every column but `user_id`."""
    before_erasing: Callable[[sa.Connection, Sequence[sa.Row[Any]]], object] | None = None
    """Gets each batch of rows in the transaction that deletes them, to update what counts them."""


ACCOUNT_TABLES = [
    AccountTable(table=documents, order=["key"], section=""),
    AccountTable(table=document_totals, order=[], section=""),
    AccountTable(table=ratings, order=["game"], section=""),
    AccountTable(
        table=leaderboard_entries,
        order=["board", "period"],
        section="leaderboards",
        describe=describe_entry,
        before_erasing=delete_entries,
    ),
    AccountTable(table=leaderboard_keys, order=["board", "key"], section="leaderboard_submissions"),
    AccountTable(table=wallet_balances, order=["currency"], section="wallet"),
    AccountTable(table=wallet_ledger, order=["number"], section="ledger"),
    AccountTable(
        table=kept_seats,
        order=["match_id"],
        section="sleeping_matches",
        before_erasing=wake_for_lost_seats,
    ),
]

RESULT_TABLES = [
    AccountTable(table=history, order=["ended_at", "match_id"], section=""),
    AccountTable(table=result_leavers, order=["match_id"], section=""),
]
"""The tables, besides seats, that tie an account to its matches.

An expired guest's rows in them are kept.
"""
