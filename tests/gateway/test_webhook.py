"""The webhook's sender with a backlog, and with a receiver or a database that is slow or down."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

import sqlalchemy as sa
from structlog.testing import capture_logs

from tests.support.play import virtual
from tickwright.cluster.errors import StoreError
from tickwright.gateway.backend.sender import DeliveryError, Sender
from tickwright.gateway.backend.webhook import Webhook, WebhookReceiver
from tickwright.store.database import Database
from tickwright.store.outbox import Outbox
from tickwright.store.sql_tables import deliveries, outbox


class Receiver(WebhookReceiver):
    """It takes `answer_s(match_id)` to accept a result, or refuses it if that is None."""

    async def deliver(self, delivery, timeout_s):
        self.posts[delivery.match_id] += 1
        answer_s = self.answer_s(delivery.match_id)
        await asyncio.sleep(min(answer_s or 0.001, timeout_s))
        if answer_s is None or answer_s > timeout_s:
            raise DeliveryError("refused")


@asynccontextmanager
async def sending(count, answer_s):
    """The results are where the first release left them."""
    clock = asyncio.get_running_loop().time
    database = await Database.open("sqlite://", clock)
    rows = [{"match_id": str(n), "body": b"", "attempts": 0, "due_at_ms": n} for n in range(count)]
    await database.transact(lambda db: db.execute(outbox.insert(), rows))
    queues = Outbox(database)
    await queues.adopt_released_rows()
    receiver = Receiver(Webhook("http://receiver", "whsec_"), clock)
    receiver.posts, receiver.answer_s = Counter(), answer_s
    receiver.left = lambda: database.read(lambda db: db.scalar(sa.func.count(deliveries.c.id)))

    async def add(match_id):
        await database.transact(
            lambda db: db.execute(outbox.insert(), rows[0] | {"match_id": match_id})
        )
        await queues.adopt_released_rows()

    receiver.add = add
    with capture_logs():
        running = asyncio.create_task(Sender(receiver, queues).run())
        yield receiver
        running.cancel()
        await asyncio.wait([running])
    await database.close()


@virtual()
async def test_a_backlog_is_tried_gently_while_the_receiver_is_down_and_then_sent_at_once():
    async with sending(500, lambda _: None) as receiver:
        await asyncio.sleep(5)
        assert 16 <= receiver.posts.total() <= 16 * 7
        receiver.answer_s = lambda _: 0.01
        await asyncio.sleep(3)
        assert await receiver.left() == 0


@virtual()
async def test_a_slow_answer_holds_up_no_other_and_is_waited_for_in_the_end():
    async with sending(100, lambda match_id: 15 if match_id == "0" else 0.01) as receiver:
        await asyncio.sleep(2)
        assert await receiver.left() == 1
        await asyncio.sleep(30)
        assert (await receiver.left(), receiver.posts["0"]) == (0, 2)


@virtual()
async def test_an_accepted_result_is_not_posted_again_while_the_database_cannot_note_it(
    monkeypatch,
):
    async def refuse(*_):
        raise StoreError("read-only")

    monkeypatch.setattr(Outbox, "record", refuse)
    async with sending(5, lambda _: 0.01) as receiver:
        await asyncio.sleep(10)
        monkeypatch.undo()
        await asyncio.sleep(2)
        assert (await receiver.left(), receiver.posts.total()) == (0, 5)


@virtual()
async def test_retries_that_hang_leave_room_for_a_new_result():
    async with sending(40, lambda match_id: 0.01 if match_id == "new" else 1000) as receiver:
        await asyncio.sleep(45)
        await receiver.add("new")
        await asyncio.sleep(1.1)
        assert (receiver.posts["new"], await receiver.left()) == (1, 40)
