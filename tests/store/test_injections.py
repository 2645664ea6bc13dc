"""A match's inbox of injected events, under real concurrent transactions."""

import asyncio

from tests.store.test_database import database, start, where  # noqa: F401
from tickwright.protocol import wire
from tickwright.protocol.pb.control_pb2 import ExternalEvent, FetchInjections
from tickwright.store.injections import Injections
from tickwright.store.results import Results


async def test_each_key_gets_one_place_and_only_the_owner_stores_ticks_until_the_result(
    database,  # noqa: F811
    monkeypatch,
):
    inbox, results = Injections(database), Results(database)
    await results.claim(0, start("m"), "first")
    epoch = await results.claim(0, start("m"), "second")

    def add(number):
        return inbox.add(0, "m", f"{number}", wire.TableSchema(), ExternalEvent(cells=[number]))

    def fetch(epoch, **applied):
        return inbox.fetch(FetchInjections(match_id="m", epoch=epoch, applied=applied))

    added = await asyncio.gather(*(add(number // 3) for number in range(18)))
    places = {(each.injection.sequence, each.injection.event.cells[0]) for each in added}
    assert [sequence for sequence, _ in sorted(places)] == [1, 2, 3, 4, 5, 6]
    in_order = [number for _, number in sorted(places)]

    assert await fetch(epoch - 1, first=1, last=6, tick=5) is None
    rest = await fetch(epoch, first=1, last=2, tick=7)
    assert [each.cells[0] for each in rest.events] == in_order[2:]
    await results.commit(wire.MatchResult(match_id="m", epoch=epoch))
    assert not (await fetch(epoch, first=3, last=6, tick=8)).events
    assert await add(6) == (None, True, False)

    now_ms = database.now_ms()
    for days, ticks in [(6.9, [7, 7, None, None, None, None]), (7.1, [])]:
        monkeypatch.setattr(database, "now_ms", lambda days=days: now_ms + int(days * 86_400_000))
        await inbox.forget_old()
        found = [(await inbox.find("m", f"{number}")).injection for number in in_order]
        assert [each.tick for each in found if each] == ticks
