"""Matches that have been put away, and who has a seat in each."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "sleeping_matches",
        sa.Column("match_id", sa.String(32), primary_key=True),
        sa.Column("game", sa.Text, nullable=False),
        sa.Column("room", sa.LargeBinary, nullable=False),
        sa.Column("turn", sa.JSON, nullable=False),
        sa.Column("slept_at_ms", sa.BigInteger, nullable=False),
        sa.Column("wake_at_ms", sa.BigInteger, nullable=False, index=True),
        sa.Column("world_code", sa.Text, index=True),
        sa.Column("world_kind", sa.Text),
    )
    op.create_index("ix_sleeping_matches_newest", "sleeping_matches", ["slept_at_ms", "match_id"])
    op.create_index("ix_sleeping_matches_worlds", "sleeping_matches", ["world_kind", "slept_at_ms"])
    op.create_table(
        "kept_seats",
        sa.Column("user_id", sa.String(32), primary_key=True),
        sa.Column("match_id", sa.String(32), primary_key=True, index=True),
    )
    op.create_table(
        "sleeping_total",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("matches", sa.BigInteger, nullable=False),
    )
    op.execute("INSERT INTO sleeping_total (id, matches) VALUES (1, 0)")
