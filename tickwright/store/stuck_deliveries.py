"""What an operator can see and do about the deliveries that have failed."""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from tickwright.protocol.topics import is_event
from tickwright.store import outbox
from tickwright.store.database import Database
from tickwright.store.paging import Index, Page, PageRequest, read_page
from tickwright.store.search import Search
from tickwright.store.sql_tables import HAS_FAILED, deliveries
from tickwright.store.workloads import Workload

_row = deliveries.c
_SEARCHED = ("id", "topic", "error")


class StuckDeliveries:
    """Lists, retries and drops the deliveries that have failed.

    Each is the first of its queue, and holds up the rest. Each method raises StoreError.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, words: Sequence[str], request: PageRequest) -> Page[dict[str, Any]]:
        """Return a page of the stuck deliveries whose id, topic or error has all these words."""

        def has_words(columns: Any) -> sa.ColumnElement[bool]:
            texts = [columns[name] for name in _SEARCHED]
            return sa.and_(*(self._database.contains(word, texts) for word in words))

        index = Index(_row.queued_at_ms, _row.id, [HAS_FAILED])
        search = Search(has_words) if words else None
        return await read_page(self._database, index, request, _load, search)

    async def retry(self, delivery_id: str) -> bool:
        """Make a stuck delivery due now. Returns False if no such delivery is stuck."""
        change = deliveries.update().where(_row.id == delivery_id, HAS_FAILED).values(due_at_ms=0)
        return await self._database.transact(
            lambda db: bool(db.execute(change).rowcount), Workload.BACKGROUND
        )

    async def retry_all(self) -> int:
        """Make every stuck delivery due now, and return how many were not due already."""
        now_ms = self._database.now_ms()
        stuck = Index(_row.queued_at_ms, _row.id, [HAS_FAILED])
        place = None
        count = 0

        def retry_some(db: sa.Connection) -> bool:
            nonlocal place, count
            keys = stuck.keys(db, place, 0, outbox.BATCH_ROWS)
            waiting = (_row.id.in_([each.id for each in keys]), _row.due_at_ms > now_ms)
            match_ids = list(db.scalars(sa.select(_row.match_id).where(*waiting)))
            outbox.lock_matches(db, match_ids)
            count += db.execute(deliveries.update().where(*waiting).values(due_at_ms=0)).rowcount
            place = keys[-1] if keys else None
            return len(keys) == outbox.BATCH_ROWS

        await self._database.in_batches(retry_some)
        return count

    async def drop(self, delivery_id: str, *, later_events: bool) -> tuple[bytes, int] | None:
        """Delete a stuck delivery, so that its queue goes on.

        With `later_events`, the events that wait behind it go too, though a result stays. Returns
        the delivery's body and the number deleted, or None if no such delivery is stuck.
        """
        query = deliveries.select().where(_row.id == delivery_id, HAS_FAILED)
        stuck = await self._database.read(lambda db: db.execute(query).first(), Workload.BACKGROUND)
        if stuck is None:
            return None
        in_queue = (_row.destination == stuck.destination, _row.match_id == stuck.match_id)
        events = sa.select(_row.position).where(*in_queue, _row.position < outbox.LAST_POSITION)
        last_position = stuck.position
        if later_events:
            last = events.order_by(_row.position.desc()).limit(1)
            found = await self._database.read(lambda db: db.scalar(last), Workload.BACKGROUND)
            last_position = max(last_position, found or 0)
        doomed = sa.select(_row.id).where(*in_queue, _row.position <= last_position)
        # Deleting from the back lets the stuck delivery hold up the queue until all have gone.
        doomed = doomed.order_by(_row.position.desc()).limit(outbox.BATCH_ROWS)
        count = 0

        def drop_some(db: sa.Connection) -> bool:
            nonlocal count
            outbox.lock_matches(db, [stuck.match_id])
            ids = list(db.scalars(doomed))
            db.execute(deliveries.delete().where(_row.id.in_(ids)))
            outbox.start_queues(db, stuck.destination, [stuck.match_id], self._database.now_ms())
            count += len(ids)
            return len(ids) == outbox.BATCH_ROWS

        await self._database.in_batches(drop_some)
        return stuck.body, count


def _load(db: sa.Connection, ids: list[str]) -> list[dict[str, Any]]:
    found = {each.id: each for each in db.execute(deliveries.select().where(_row.id.in_(ids)))}
    return [_describe(db, found[each]) for each in ids if each in found]


def _describe(db: sa.Connection, stuck: Any) -> dict[str, Any]:
    behind = sa.select(_row.position).where(
        _row.destination == stuck.destination,
        _row.match_id == stuck.match_id,
        _row.position > stuck.position,
    )
    some = behind.order_by(_row.position).limit(outbox.MOST_COUNTED).subquery()
    return {
        "id": stuck.id,
        "destination": stuck.destination,
        "match": stuck.match_id,
        "topic": stuck.topic,
        "fields": json.loads(stuck.body)["fields"] if is_event(stuck.topic) else {},
        "attempts": stuck.attempts,
        "error": stuck.error,
        "behind": db.scalar(sa.select(sa.func.count()).select_from(some)),
        "queued_at_ms": stuck.queued_at_ms,
        "retry_at_ms": max(stuck.due_at_ms, stuck.queued_at_ms),
    }
