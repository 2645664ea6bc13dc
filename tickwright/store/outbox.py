"""Results that the webhook has yet to accept. `Results.commit` puts them here."""

from typing import NamedTuple

import sqlalchemy as sa

from tickwright.store.database import Database
from tickwright.store.sql_tables import outbox


class Letter(NamedTuple):
    match_id: str
    body: bytes
    attempts: int


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def due(self, limit: int) -> list[Letter]:
        query = sa.select(outbox.c.match_id, outbox.c.body, outbox.c.attempts)
        query = query.where(outbox.c.due_at_ms <= self._database.now_ms())
        query = query.order_by(outbox.c.due_at_ms).limit(limit)
        return await self._database.transact(lambda db: [Letter(*r) for r in db.execute(query)])

    async def accepted(self, letter: Letter) -> None:
        deleting = outbox.delete().where(outbox.c.match_id == letter.match_id)
        await self._database.transact(lambda db: db.execute(deleting))

    async def postpone(self, letter: Letter, wait_s: float) -> None:
        due_at_ms = self._database.now_ms() + int(wait_s * 1000)
        change = outbox.update().where(outbox.c.match_id == letter.match_id)
        change = change.values(attempts=letter.attempts + 1, due_at_ms=due_at_ms)
        await self._database.transact(lambda db: db.execute(change))
