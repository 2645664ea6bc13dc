"""Wallets, leaderboards with every rating on one, and results' stats, grants and origins."""

import sqlalchemy as sa
from alembic import op

from tickwright.store.rank_counts import CountChanges
from tickwright.store.schema import Migration

revision = "0008"
down_revision = "0007"

# The time of a rating was not kept, so each is taken to be from the first millisecond.
_COPY_RATINGS = (
    "INSERT INTO leaderboard_entries "
    "SELECT user_id, 'rating:' || game, 0, CAST(round(mu * 40) AS bigint), -1 FROM ratings "
    "WHERE EXISTS (SELECT 1 FROM accounts WHERE accounts.id = ratings.user_id)"
)
_RATINGS = "SELECT board, score, count(*) FROM leaderboard_entries GROUP BY board, score"


def prepare(migration: Migration) -> None:
    migration.report("putting ratings on leaderboards")
    migration.step(_create_leaderboards)
    migration.create_index(
        "ix_leaderboard_entries_ranked",
        "leaderboard_entries (board, period, score, tiebreak, user_id) WHERE tiebreak <> 0",
    )


def upgrade() -> None:
    op.create_table(
        "wallet_balances",
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("currency", sa.Text, primary_key=True),
        sa.Column("balance", sa.BigInteger, nullable=False),
        sa.CheckConstraint("balance >= 0", name="ck_wallet_balances_not_overdrawn"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "wallet_ledger",
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("amounts", sa.JSON, nullable=False),
        sa.Column("balances", sa.JSON, nullable=False),
        sa.Index("ix_wallet_ledger_key", "key", "source", "user_id", unique=True),
    )
    op.create_table(
        "leaderboard_keys",
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("board", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.BigInteger, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False, index=True),
        sqlite_with_rowid=False,
    )
    op.add_column("results", sa.Column("origin", sa.Integer, nullable=False, server_default="0"))
    op.add_column(
        "results", sa.Column("rated", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("result_seats", sa.Column("stats", sa.JSON))
    op.add_column("result_seats", sa.Column("grants", sa.JSON))


def _create_leaderboards(db: sa.Connection) -> None:
    """It only reads the tables that a running gateway uses, so on PostgreSQL it blocks none."""
    if sa.inspect(db).has_table("leaderboard_entries"):
        return
    metadata = sa.MetaData()
    sa.Table(
        "leaderboard_entries",
        metadata,
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("board", sa.Text, primary_key=True),
        sa.Column("period", sa.BigInteger, primary_key=True),
        sa.Column("score", sa.BigInteger, nullable=False),
        sa.Column("tiebreak", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    sa.Table(
        "leaderboard_counts",
        metadata,
        sa.Column("board", sa.Text, primary_key=True),
        sa.Column("period", sa.BigInteger, primary_key=True),
        sa.Column("level", sa.Integer, primary_key=True),
        sa.Column("bucket", sa.BigInteger, primary_key=True),
        sa.Column("stripe", sa.Integer, primary_key=True),
        sa.Column("entries", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    metadata.create_all(db)
    db.exec_driver_sql(_COPY_RATINGS)
    changes = CountChanges(db)
    for board, score, entries in db.exec_driver_sql(_RATINGS).all():
        changes.add(board, 0, 0, score, entries)  # Only the sum of a node's stripes matters.
    changes.write()
