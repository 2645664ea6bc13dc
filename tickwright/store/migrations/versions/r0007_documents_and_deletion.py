"""Documents, and what renaming and deleting an account leave to be done or remembered."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_TOTALS = ("player_documents", "player_bytes", "server_documents", "server_bytes")


def upgrade() -> None:
    in_byte_order = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "documents",
        sa.Column("user_id", sa.String(32), primary_key=True),
        sa.Column("key", in_byte_order, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("by_player", sa.Boolean, nullable=False),
        sa.Column("updated_at_ms", sa.BigInteger, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "document_totals",
        sa.Column("user_id", sa.String(32), primary_key=True),
        *(
            sa.Column(name, sa.BigInteger, nullable=False, server_default="0")
            for name in (*_TOTALS, "deleted_version")
        ),
    )
    op.create_table(
        "account_changes",
        sa.Column("user_id", sa.String(32), primary_key=True),
        sa.Column("serial", sa.BigInteger, nullable=False),
    )
    op.create_table("deleted_accounts", sa.Column("user_id", sa.String(32), primary_key=True))
    op.create_table("erasures", sa.Column("user_id", sa.String(32), primary_key=True))
    op.create_table(
        "banned_logins",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("user_id", sa.String(32), nullable=False, index=True),
        sa.Column("until_ms", sa.BigInteger, nullable=False, index=True),
    )
