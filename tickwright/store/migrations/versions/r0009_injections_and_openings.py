"""Each match's injected events, and what became of each room that server code opened."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "injections",
        sa.Column("match_id", sa.String(32), primary_key=True),
        sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("event_schema", sa.LargeBinary, nullable=False),
        sa.Column("event", sa.LargeBinary, nullable=False),
        sa.Column("tick", sa.BigInteger),
        sa.Column("review_at_ms", sa.BigInteger, nullable=False, index=True),
    )
    op.create_index("ix_injections_key", "injections", ["match_id", "key"], unique=True)
    op.execute(
        "CREATE INDEX ix_injections_waiting ON injections (match_id, sequence) WHERE tick IS NULL"
    )
    op.create_table(
        "room_openings",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("record", sa.LargeBinary, nullable=False),
        sa.Column("saved_at_ms", sa.BigInteger, nullable=False, index=True),
    )
