"""Alembic revisions. `Database.open` applies them."""
