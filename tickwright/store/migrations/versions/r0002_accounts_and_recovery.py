"""Accounts, ratings, the webhook's outbox, saved rooms and a cluster's replays."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("matches", sa.Column("start", sa.LargeBinary))
    op.add_column(
        "matches", sa.Column("live", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_index("ix_matches_live", "matches", ["live"])
    op.create_index("ix_results_ended_at", "results", ["ended_at"])
    op.add_column("result_seats", sa.Column("team", sa.Integer, nullable=False, server_default="0"))
    op.add_column(
        "result_seats", sa.Column("bot", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "accounts",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("guest", sa.Boolean, nullable=False),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("banned_until_ms", sa.BigInteger, nullable=False),
        sa.Column("ban_reason", sa.Text, nullable=False),
        sa.Column("seen_at_ms", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "logins",
        sa.Column("kind", sa.String(16), primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column(
            "user_id", sa.String(32), sa.ForeignKey("accounts.id"), nullable=False, index=True
        ),
        sa.Column("password_hash", sa.Text, nullable=False),
    )
    op.create_table(
        "ratings",
        sa.Column("user_id", sa.String(32), primary_key=True),
        sa.Column("game", sa.Text, primary_key=True),
        sa.Column("mu", sa.Double, nullable=False),
        sa.Column("sigma", sa.Double, nullable=False),
        sa.Column("matches", sa.Integer, nullable=False),
    )
    op.create_table(
        "outbox",
        sa.Column("match_id", sa.String(32), primary_key=True),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at_ms", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "archive",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("saved_at_ms", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "lobby_term",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("term", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "lobby_records",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("record", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "shared_keys",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.execute("INSERT INTO lobby_term (id, term) VALUES (1, 0)")
