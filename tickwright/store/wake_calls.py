"""Marks sleeping matches to be woken, inside a transaction that gives them something to do."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from tickwright.store.sql_tables import sleeping_matches


def wake_soon(db: sa.Connection, match_ids: Collection[str]) -> None:
    """Put any of these matches that are asleep at the front of the matches due to wake."""
    these = sleeping_matches.c.match_id.in_(sorted(match_ids))
    db.execute(sleeping_matches.update().where(these).values(wake_at_ms=0))


def wake_for_lost_seats(db: sa.Connection, seats: Sequence[sa.Row[Any]]) -> None:
    """Wake the matches of these `kept_seats`, so that their rules hear that the players left."""
    wake_soon(db, {each.match_id for each in seats})
