"""Events that the server's own code injects into a running match."""

import asyncio
from contextlib import asynccontextmanager
from random import Random

import pytest

from tests.battle.test_recovery import kill, owner
from tests.support.play import refused, start_match, virtual
from tests.support.trusted import change_lobby, owned, running, studio
from tests.support.trusted_game import CRASH, FINISH, Given, Owned, gifts
from tests.support.waiting import until
from tickwright.clients import connect, wire
from tickwright.gateway.facade import Facade
from tickwright.gateway.hooks import Hooks
from tickwright.server.settings import Settings
from tickwright.sim import ONE
from tickwright.store import injections
from tickwright.testing.cluster import Cluster
from tickwright.testing.scratch_database import ScratchDatabase


def as_data(**fields):
    return {"type": "given", "fields": fields}


@virtual()
async def test_an_event_applies_once_for_its_key_and_a_retry_gets_the_same_answer_after_the_end():
    async with studio() as server:
        match_id = (await start_match(server, gifts, 1)).matches[0].id
        match, event = server.match(match_id), Given(item=3, weight=ONE // 2, note="é")
        ticks = await asyncio.gather(*(match.inject(event, key="order") for _ in range(5)))
        assert owned(server, match_id) == [(0, 3, ticks[0])]
        assert set(ticks) == {ticks[0]}
        last = await match.inject(Given(item=FINISH), key="last")
        await until(lambda: server.news)
        assert last == server.news[0]["ticks"]

        assert await match.inject(as_data(item=3, weight=0.5, note="é"), key="order") == ticks[0]
        for other in (Given(item=4), as_data(item="three"), {"type": "essay"}):
            with refused(wire.KEY_REUSED):
                await match.inject(other, key="order")
        with refused(wire.MATCH_ENDED):
            await match.inject(event, key="too late")
        assert server.replay(match_id).verify(gifts) is None


@virtual()
async def test_bad_events_are_refused_by_name_and_leave_their_key_free():
    async with studio() as server:
        match_id = (await start_match(server, gifts, 1)).matches[0].id
        match = server.match(match_id)
        for event, code, words in [
            (as_data(item=100), wire.INVALID_ARGUMENT, "given.item"),
            (as_data(colour=1), wire.INVALID_ARGUMENT, "given.colour"),
            (as_data(note="nine long"), wire.TOO_LARGE, "given.note"),
            (as_data(note="x" * 300_000), wire.TOO_LARGE, "as JSON"),
            (as_data(item=object()), wire.INVALID_ARGUMENT, "numbers and text"),
            (as_data(weight=float("nan")), wire.INVALID_ARGUMENT, "given.weight"),
            (Owned(seat=0, item=1, tick=1), wire.INVALID_ARGUMENT, "no external event 'owned'"),
            ({"type": "given", "item": 1}, wire.INVALID_ARGUMENT, '"fields"'),
            (Given, wire.INVALID_ARGUMENT, "expected an Event"),
        ]:
            with refused(code, words):
                await match.inject(event, key="k")
        for key in ("", "a\0b", "k" * 129, 7):
            with refused(wire.INVALID_ARGUMENT, "key"):
                await match.inject(Given(), key=key)
        for unknown in ("ab12", "\0", None):
            with refused(wire.NOT_FOUND):
                await server.match(unknown).inject(Given(), key="k")
        tick = await match.inject(Given(item=1), key="k")
        assert owned(server, match_id) == [(0, 1, tick)]


@virtual()
async def test_events_wait_out_a_pause_and_a_change_of_lobby_in_order_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(injections, "MAX_WAITING", 5)
    monkeypatch.setattr(injections, "BATCH_EVENTS", 2)
    async with studio() as server:
        match_id = (await start_match(server, gifts, 1)).matches[0].id
        match = server.match(match_id)
        await server.admin("pause", target=match_id)
        for item in range(5):
            with refused(wire.TIMED_OUT, "may yet"):
                await match.inject(Given(item=item), key=f"{item}", timeout_s=0.5)
        with refused(wire.RATE_LIMITED):
            await match.inject(Given(item=5), key="5")
        await change_lobby(server)
        await asyncio.sleep(2)
        assert server.gateway.metrics()["injections_waiting"] == 5

        await server.admin("resume", target=match_id)
        await asyncio.sleep(2)
        assert server.gateway.metrics()["injections_waiting"] == 0
        ticks = [await match.inject(Given(item=item), key=f"{item}") for item in range(5)]
        assert owned(server, match_id) == [(0, item, tick) for item, tick in enumerate(ticks)]


@pytest.mark.parametrize("ending", ["stopped", "game_error"])
@virtual()
async def test_an_event_that_the_rules_did_not_run_is_never_said_to_have_applied(ending):
    async with studio() as server:
        match_id = (await start_match(server, gifts, 1)).matches[0].id
        match = server.match(match_id)
        tick = await match.inject(Given(item=1), key="in time")
        await server.admin("pause", target=match_id)
        waiting = asyncio.create_task(match.inject(Given(item=CRASH), key="k"))
        await asyncio.sleep(1)
        if ending == "stopped":
            await server.admin("end", target=match_id, reason="")
        else:
            await server.admin("resume", target=match_id)
        for asking in (waiting, match.inject(Given(item=CRASH), key="k")):
            with refused(wire.MATCH_ENDED):
                await asking
        assert await match.inject(Given(item=1), key="in time") == tick
        assert [each["ending"] for each in server.news] == [ending]


@virtual()
async def test_keys_are_kept_for_a_week_after_the_end_and_then_said_to_be_unknown(monkeypatch):
    async with studio() as server:
        match = server.match((await start_match(server, gifts, 1)).matches[0].id)
        database = server.gateway.services.database
        store, clock = injections.Injections(database), database.now_ms

        async def on_day(day):
            monkeypatch.setattr(database, "now_ms", lambda: clock() + int(day * 86_400_000))
            await store.forget_old()

        tick = await match.inject(Given(), key="k")
        await on_day(8)
        await match.inject(Given(item=FINISH), key="last")
        await until(lambda: server.news)
        await on_day(14.9)
        assert await match.inject(Given(), key="k") == tick
        await on_day(15.1)
        with refused(wire.NOT_FOUND, "over 7 days ago"):
            await match.inject(Given(), key="k")


@pytest.mark.parametrize("journal", ["lacks it", "has it", "is cut before its frame"])
@virtual()
async def test_an_event_applies_once_whenever_its_worker_is_killed(journal):
    async with studio(workers=3) as server:
        player = (await start_match(server, gifts, 1)).matches[0]
        held = running(server, player.id)
        if journal != "lacks it":  # The lobby never hears that it was applied.
            server.workers[owner(server, player)]._injections._ask = ask_once(server, player)
        asking = asyncio.create_task(server.match(player.id).inject(Given(item=1), key="k"))
        await until(lambda: held.seats.external.has_batch_waiting)
        if journal != "lacks it":
            await until(lambda: held.seats.external.applied.last)
        kill(server, owner(server, player))
        if journal == "is cut before its frame":
            file = max((server.folder.root / "journals").rglob(f"*{player.id}*"), key=file_size)
            file.write_bytes(file.read_bytes()[:-2])
        tick = await asking
        await asyncio.sleep(1)
        assert owned(server, player.id) == [(0, 1, tick)]
        assert (tick == held.seats.external.applied.tick) >= (journal == "has it")


def file_size(path):
    return path.stat().st_size


def ask_once(server, player):
    ask = server.workers[owner(server, player)]._injections._ask

    async def only_the_first(match, external):
        if external.applied.last:
            await asyncio.Event().wait()
        return await ask(match, external)

    return only_the_first


@asynccontextmanager
async def clustered_match():
    hooks = Hooks()
    database = ScratchDatabase(asyncio.get_running_loop().time)
    cluster = Cluster(gifts, Settings(), database, Random(1), hooks)
    for host in cluster.hosts:
        cluster.boot(host)
    await asyncio.sleep(3)
    follower = next(each for each in cluster.gateways if not each.running.lobby)
    async with connect(f"tcp://{follower.address}", gifts, trusted_network=True) as client:
        await client.login("ada")
        room = await client.create_room("gifts")
        await room.start()
        player = await room.match()
        await player.started()

        def holder():
            hosts = [e for e in cluster.workers if e.running and player.id in e.running.matches]
            return max(hosts, key=lambda host: host.running.matches[player.id].epoch)

        def inject(item):
            injecting = Facade(hooks).match(player.id).inject(Given(item=item), key=f"{item}")
            return follower.process.call(asyncio.create_task, injecting)

        def items():
            return [(e.item, e.tick) for e in holder().running.matches[player.id].world[Owned]]

        yield cluster, holder, inject, items
    for host in cluster.hosts:
        cluster.crash(host, silently=False)


@virtual()
async def test_in_a_cluster_events_outlast_a_drain_a_dead_lobby_and_lost_ticks():
    async with clustered_match() as (cluster, holder, inject, items):
        holder().stop()
        moving = []
        for item in range(10):
            moving.append(inject(item))
            await asyncio.sleep(0.15)
        ticks = await asyncio.gather(*moving)
        assert items() == list(enumerate(ticks))

        asking = inject(10)
        await asyncio.sleep(0.05)
        cluster.crash(next(e for e in cluster.gateways if e.running.lobby), silently=True)
        ticks.append(await asking)

        cluster.directory.max_bytes = 0  # The match plays on, but no tick is durable.
        asking = inject(11)
        await asyncio.sleep(4)
        assert (len(items()), asking.done()) == (12, False)
        cluster.directory.max_bytes = float("inf")
        ticks.append(await asking)

        replica = cluster.directory.replica()
        await inject(12)
        cluster.crash(holder(), silently=True)
        cluster.directory.fail_over(replica)
        await asyncio.sleep(12)
        assert items() == [*enumerate(ticks), (12, await inject(12))]
