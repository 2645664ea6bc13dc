"""The outbox's queues, on SQLite and on PostgreSQL."""

import asyncio

from tests.store.test_database import database, result, start, where  # noqa: F401
from tests.support.backend import event_log
from tickwright.protocol.pb.control_pb2 import MatchEvents, Saved
from tickwright.store.lobby_records import LobbyRecords
from tickwright.store.outbox import MARKS_A_MATCH, Destination, Failure, Outbox, Progress
from tickwright.store.paging import PageRequest
from tickwright.store.results import Results
from tickwright.store.sql_tables import event_marks
from tickwright.store.stuck_deliveries import StuckDeliveries

HOOKS, WEBHOOK = Destination.HOOKS, Destination.WEBHOOK


async def offer(outbox, numbers, owner=1, raised_by=None):
    log = event_log(numbers, raised_by or owner)
    return await outbox.add_events([(start(), MatchEvents(match_id="m", epoch=owner, log=log))])


async def take_turn(outbox, destination):
    turns = (await outbox.due(destination, 9, 9)).turns
    for turn in turns:
        await outbox.record(destination, {"m": Progress(turn[-1].position)})
    return [each.key for turn in turns for each in turn]


async def drain(outbox, destination):
    keys = []
    while turn := await take_turn(outbox, destination):
        keys += turn
    return keys


async def test_a_queue_has_each_event_once_and_in_order_whoever_offers_it(database):  # noqa: F811
    outbox = Outbox(database, lambda _: [HOOKS, WEBHOOK])
    results = Results(database, outbox)
    await results.claim(0, start(), "w")
    assert await asyncio.gather(offer(outbox, [1, 2]), offer(outbox, [1, 2, 3])) == [["m"]] * 2
    (first_turn,) = (await outbox.due(HOOKS, 9, 9)).turns
    assert await drain(outbox, HOOKS) == ["m-1-1", "m-1-2", "m-1-3"]

    # The store lost event 3, so the next owner's is another. Then it lost that owner's ticks.
    await results.claim(0, start(), "w")
    assert await offer(outbox, [4]) == []
    await offer(outbox, [2], owner=2, raised_by=1)
    await offer(outbox, [3], owner=2)
    await results.claim(0, start(), "w")
    await offer(outbox, [3, 4], owner=3, raised_by=1)
    await outbox.record(HOOKS, {"m": Progress(first_turn[-1].position)})  # A former lobby's.
    await results.commit(result(3), event_log([5], epoch=3))
    assert await offer(outbox, [5, 6], owner=3) == []

    assert await database.read(lambda db: db.execute(event_marks.select()).all()) == []

    later = ["m-2-3", "m-1-4", "m-3-5", "m"]
    assert await drain(outbox, HOOKS) == later
    assert await drain(outbox, WEBHOOK) == ["m-1-1", "m-1-2", "m-1-3", *later]


async def test_a_match_that_moves_for_ever_keeps_only_its_latest_marks(database):  # noqa: F811
    outbox, results = Outbox(database, lambda _: [HOOKS]), Results(database)
    last = MARKS_A_MATCH + 3
    for epoch in range(1, last + 1):
        await results.claim(0, start(), "w")
        await offer(outbox, [epoch], owner=epoch)
    await offer(outbox, [4], owner=last, raised_by=4)
    marks = await database.read(lambda db: db.execute(event_marks.select()).all())
    assert sorted(each.epoch for each in marks) == list(range(4, last + 1))
    assert await drain(outbox, HOOKS) == [f"m-{n}-{n}" for n in range(1, last + 1)]


async def test_adding_to_a_queue_while_it_empties_strands_nothing(database):  # noqa: F811
    outbox = Outbox(database, lambda _: [HOOKS])
    await Results(database).claim(0, start(), "w")
    await offer(outbox, [1])
    for number in range(2, 14):
        ((front,),) = (await outbox.due(HOOKS, 9, 9)).turns
        assert front.key == f"m-1-{number - 1}"
        emptying = outbox.record(HOOKS, {"m": Progress(front.position)})
        await asyncio.gather(emptying, offer(outbox, [number]))


async def test_dropping_the_events_behind_a_stuck_one_keeps_the_result(database):  # noqa: F811
    outbox, stuck = Outbox(database, lambda _: [HOOKS, WEBHOOK]), StuckDeliveries(database)
    results = Results(database, outbox)
    await results.claim(0, start(), "w")
    await results.commit(result(1), event_log(range(1, 151)))
    assert await stuck.drop("hooks-m-1-1", later_events=True) is None
    await outbox.record(HOOKS, {"m": Progress(0, Failure("hooks-m-1-1", "KeyError: 'é'", 600))})
    assert (await outbox.due(HOOKS, 9, 9))[:2] == ([], 1)
    (row,) = (await stuck.page(["keyerror", "BUY"], PageRequest(9))).rows
    assert (row["id"], row["attempts"], row["behind"]) == ("hooks-m-1-1", 1, 100)
    assert (await stuck.page(["other"], PageRequest(9))).rows == []
    assert (await stuck.drop("hooks-m-1-1", later_events=True))[1] == 150
    assert await drain(outbox, HOOKS) == ["m"]
    assert len(await drain(outbox, WEBHOOK)) == 151


async def test_a_cancelled_room_is_queued_once_though_its_save_is_repeated(database):  # noqa: F811
    outbox = Outbox(database, lambda _: [WEBHOOK])
    records = LobbyRecords(database, outbox)
    for status in ("waiting", "cancelled", "cancelled"):
        saved = Saved(opening={"key": "final", "room_id": "0123456789abcdef", "status": status})
        await records.save(0, {"opening/final": saved.SerializeToString()})
        queued = [each.key for turn in (await outbox.due(WEBHOOK, 9, 9)).turns for each in turn]
        assert queued == ["room-0123456789abcdef"] * (status == "cancelled")
