"""How a match went for each seat. Earlier results did not record it, so theirs is unknown."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column(
        "result_seats", sa.Column("standing", sa.Integer, nullable=False, server_default="0")
    )
