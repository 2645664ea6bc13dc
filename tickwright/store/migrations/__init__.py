"""Alembic revisions. `SqlResults.open` applies them."""
