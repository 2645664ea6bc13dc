"""An outbox with a queue for each match and destination, for results and backend events."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_INDEXES = {
    "queues": "(match_id, destination, position)",
    "fronts": "(match_id) WHERE due_at_ms IS NOT NULL",
    "untried": "(destination, due_at_ms) WHERE attempts = 0 AND due_at_ms IS NOT NULL",
    "retries": "(destination, due_at_ms) WHERE attempts > 0",
    "stuck": "(queued_at_ms, id) WHERE attempts > 0",
}


def upgrade() -> None:
    # The old table stays as it is, since a gateway of the last release would post any row there.
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("match_id", sa.String(32), nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("queued_at_ms", sa.BigInteger, nullable=False),
        sa.Column("due_at_ms", sa.BigInteger),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    for name, definition in _INDEXES.items():
        op.execute(f"CREATE INDEX ix_deliveries_{name} ON deliveries {definition}")
    op.create_table(
        "event_marks",
        sa.Column("match_id", sa.String(32), primary_key=True),
        sa.Column("epoch", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False),
    )
