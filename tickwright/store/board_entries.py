"""Changes to leaderboards' entries, within a transaction. Each keeps the rank counts in step."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from tickwright.store.board_rules import Leaderboard, next_score, period_at, stored_name
from tickwright.store.rank_counts import CountChanges, stripe_of
from tickwright.store.sql_tables import accounts
from tickwright.store.sql_tables import leaderboard_entries as entries

_SCORES = sa.select(entries.c.user_id, entries.c.score).where(
    entries.c.user_id.in_(sa.bindparam("user_ids")),
    entries.c.board == sa.bindparam("board"),
    entries.c.period == sa.bindparam("period"),
)
_PUT = sa.text(
    "INSERT INTO leaderboard_entries VALUES (:user_id, :board, :period, :score, :tiebreak) "
    "ON CONFLICT (user_id, board, period) "
    "DO UPDATE SET score = excluded.score, tiebreak = excluded.tiebreak"
)


def unbanned(db: sa.Connection, user_ids: Collection[str], now_ms: int) -> set[str]:
    """Return those of these accounts that are not banned, and so may have scores."""
    query = sa.select(accounts.c.id, accounts.c.banned_until_ms)
    rows = db.execute(query.where(accounts.c.id.in_(list(user_ids))))
    return {user_id for user_id, until_ms in rows if until_ms <= now_ms}


def post_values(
    db: sa.Connection,
    values: Sequence[tuple[Leaderboard, Mapping[str, int]]],
    now_ms: int,
) -> None:
    """Give boards new values, each by user id. The users' accounts must be locked.

    This changes the counts, so it must be the last thing that its transaction does.
    """
    changes = CountChanges(db)
    rows = []
    for board, by_user in values:
        if not by_user:
            continue
        name = stored_name(board)
        period = period_at(board, now_ms).ends_at_ms
        place = {"board": name, "period": period}
        found = db.execute(_SCORES, {"user_ids": list(by_user), **place})
        before = {row.user_id: row.score for row in found}
        tiebreak = max(now_ms, 1) if board.lower_is_better else -max(now_ms, 1)
        for user_id, value in by_user.items():
            old = before.get(user_id)
            new = next_score(board, old, value)
            if new == old:
                continue
            rows.append({"user_id": user_id, "score": new, "tiebreak": tiebreak, **place})
            stripe = stripe_of(db, user_id)
            changes.add(name, period, stripe, new, 1)
            if old is not None:
                changes.add(name, period, stripe, old, -1)
    if rows:
        db.execute(_PUT, rows)
    changes.write()


def delete_entries(db: sa.Connection, rows: Sequence[sa.Row[Any]]) -> int:
    """Delete these entries and update the rank counts. Returns how many still existed."""
    by_period: dict[tuple[str, int], list[str]] = {}
    for row in rows:
        by_period.setdefault((row.board, row.period), []).append(row.user_id)
    changes = CountChanges(db)
    deleted = 0
    for (board, period), user_ids in sorted(by_period.items()):
        deleting = entries.delete().where(
            entries.c.user_id.in_(user_ids), entries.c.board == board, entries.c.period == period
        )
        for user_id, score in db.execute(deleting.returning(entries.c.user_id, entries.c.score)):
            changes.add(board, period, stripe_of(db, user_id), score, -1)
            deleted += 1
    changes.write()
    return deleted


def describe_entry(row: sa.Row[Any]) -> dict[str, Any]:
    """An entry as an account's export has it."""
    return {
        "leaderboard": row.board,
        "period_ends_at_ms": row.period,
        "score": row.score,
        "at_ms": abs(row.tiebreak),
    }
