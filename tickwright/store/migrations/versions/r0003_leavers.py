"""Players who began a match, and had no seat in its result."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "result_leavers",
        sa.Column("match_id", sa.String(32), sa.ForeignKey("results.match_id"), primary_key=True),
        sa.Column("user_id", sa.Text, primary_key=True, index=True),
    )
