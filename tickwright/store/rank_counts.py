"""A tree of counts over each leaderboard's scores, which gives a rank without counting entries.

A node at level L counts the entries whose score, less its last L hexadecimal digits, is its bucket.
A score has a node for each of its digits, and one at the root level for its sign and length:

    score 0x2A7    root: 3    level 2: 0x2    level 1: 0x2A    level 0: 0x2A7

The scores above it are those counted by each of these nodes' later siblings. So a rank takes one
short range of nodes for each digit, however many entries there are and however many are equal.

Every result would change the same few nodes. On PostgreSQL each node is therefore spread over
stripes, chosen by user, and its count is their sum. A transaction changes all its rows last, and in
one order, so that it holds them briefly and cannot deadlock.
"""

import zlib
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.store.sql_tables import leaderboard_counts as counts

ROOT = -1
"""The level of the nodes that tell scores apart by sign and length."""
_DIGIT_BITS = 4
_LAST_DIGIT = (1 << _DIGIT_BITS) - 1
_MOST_DIGITS = 16
_POSTGRES_STRIPES = 16

_KEY = ("board", "period", "level", "bucket", "stripe")
_ADD = sa.text(
    "INSERT INTO leaderboard_counts VALUES (:board, :period, :level, :bucket, :stripe, :entries) "
    "ON CONFLICT (board, period, level, bucket, stripe) "
    "DO UPDATE SET entries = leaderboard_counts.entries + excluded.entries"
)
_DELETE_IF_EMPTY = counts.delete().where(
    *(counts.c[name] == sa.bindparam(name) for name in _KEY), counts.c.entries == 0
)


class Node(NamedTuple):
    """One node of the tree of counts."""

    level: int
    bucket: int


class ScoreCounts(NamedTuple):
    """How many of a period's entries are better than one score, equal to it, and there in all."""

    better: int
    equal: int
    total: int


def nodes_of(score: int) -> list[Node]:
    """The nodes that count an entry with this score, from level 0 to the root.

    Databases hold these nodes, so changing them takes a migration.
    """
    nodes = [Node(0, score)]
    while (bucket := nodes[-1].bucket >> _DIGIT_BITS) not in (0, -1):
        nodes.append(Node(len(nodes), bucket))
    return [*nodes, Node(ROOT, len(nodes) if score >= 0 else -len(nodes))]


def stripe_of(db: sa.Connection, user_id: str) -> int:
    """The stripe that counts a user's entries. SQLite has one writer, and so needs only one."""
    return (
        zlib.crc32(user_id.encode()) % _POSTGRES_STRIPES if db.dialect.name == "postgresql" else 0
    )


class CountChanges:
    """What one transaction does to the counts. It must `write` them once, as its last act."""

    def __init__(self, db: sa.Connection) -> None:
        self._db = db
        self._changes: Counter[tuple[str, int, int, int, int]] = Counter()

    def add(self, board: str, period: int, stripe: int, score: int, entries: int) -> None:
        """Count so many more entries with a score, or fewer if `entries` is negative."""
        for level, bucket in nodes_of(score):
            self._changes[board, period, level, bucket, stripe] += entries

    def write(self) -> None:
        """Change the rows. A node that counts both an old score and its new one is left alone."""
        rows: list[dict[str, Any]] = [
            dict(zip(_KEY, key, strict=True), entries=entries)
            for key, entries in sorted(self._changes.items())
            if entries
        ]
        if rows:
            self._db.execute(_ADD, rows)
        if lowered := [{name: row[name] for name in _KEY} for row in rows if row["entries"] < 0]:
            self._db.execute(_DELETE_IF_EMPTY, lowered)


def count_around(
    db: sa.Connection, board: str, period: int, score: int, *, lower_is_better: bool
) -> ScoreCounts:
    """How many of a period's entries are better than a score, equal to it, and there in all."""
    ranges = [(ROOT, -_MOST_DIGITS, _MOST_DIGITS), (0, score, score)]
    for level, bucket in nodes_of(score):
        if level == ROOT:
            first, last = -_MOST_DIGITS, _MOST_DIGITS
        else:
            first, last = bucket & ~_LAST_DIGIT, bucket | _LAST_DIGIT
        ranges.append((level, first, bucket - 1) if lower_is_better else (level, bucket + 1, last))
    values: dict[str, Any] = {"board": board, "period": period}
    for place, (level, first, last) in enumerate(ranges):
        values |= {f"level{place}": level, f"first{place}": first, f"last{place}": last}
    total, equal, *better = (each or 0 for each in db.execute(_sums(len(ranges)), values).one())
    return ScoreCounts(sum(better), equal, total)


@cache
def _sums(ranges: int) -> "sa.Select[Any]":
    """A query for the entries in each of so many ranges of buckets."""

    def entries_in(place: int) -> Any:
        query = sa.select(sa.func.sum(counts.c.entries)).where(
            counts.c.board == sa.bindparam("board"),
            counts.c.period == sa.bindparam("period"),
            counts.c.level == sa.bindparam(f"level{place}"),
            counts.c.bucket.between(sa.bindparam(f"first{place}"), sa.bindparam(f"last{place}")),
        )
        return query.scalar_subquery()

    return sa.select(*map(entries_in, range(ranges)))
