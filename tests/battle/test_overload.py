"""Bursts, starved workers, long starts and recovery under load, with CPU time modelled."""

import asyncio
from dataclasses import replace

import pytest

from tests.battle.test_recovery import kill
from tests.support.games import walkers
from tests.support.play import lobby, refused, start_match, virtual
from tickwright.clients import Netcode, wire
from tickwright.sim import World
from tickwright.testing import with_cpu_cost
from tickwright.testing.cpu import spend_cpu

TICK_HZ = 10
SLOW = replace(walkers, tick_hz=TICK_HZ)
LIGHT = {"game": None, "netcode": Netcode(decode=False)}
SETTINGS = {"mode": "statesync", "options": {"ticks": 5000}}


def costing(core, setup_s=0.0):
    """A game whose matches each take this share of a core."""
    return with_cpu_cost(SLOW, core / TICK_HZ, setup_s)


class Crowd:
    """Rooms of one player each, and the matches of those that have started, in order."""

    def __init__(self, server):
        self.server, self.rooms, self.matches, self.tasks = server, [], [], []

    async def start(self, count):
        clients = [await self.server.player("p", **LIGHT) for _ in range(count)]
        rooms = [await each.create_room("walkers", **SETTINGS) for each in clients]
        self.rooms += rooms
        for room in rooms:
            await room.start()
            self.tasks.append(asyncio.create_task(self.join(room)))
        return self

    async def join(self, room):
        self.matches.append(await room.match())

    async def rates(self, seconds, matches=None):
        before = {each: each.confirmed_tick for each in matches or self.matches}
        await asyncio.sleep(seconds)
        return [(each.confirmed_tick - tick) / seconds for each, tick in before.items()]

    def notices(self):
        return [each.state.notice for each in self.rooms if each.state.notice]

    def stop(self):
        for task in self.tasks:
            task.cancel()


def counts(server):
    return [
        len(e.matches)
        for e, m in zip(server.workers, server.processes, strict=True)
        if not m.crashed
    ]


@virtual()
async def test_a_burst_fills_a_worker_and_the_rest_wait_in_order_and_are_told():
    async with lobby(costing(0.13, setup_s=0.1), cpu_share=1) as server:
        crowd = await Crowd(server).start(1)
        await asyncio.sleep(2)
        await crowd.start(30)
        assert min(await crowd.rates(10)) >= 0.98 * TICK_HZ
        assert len(crowd.matches) == 6
        assert max(each.stats.longest_stall_ms for each in crowd.matches) < 200
        assert crowd.notices() == ["the server is full, so the match is waiting its turn"] * 25
        assert (await server.admin("status"))["waiting_matches"] == 25
        assert (await server.admin("workers"))["cells"][0][-1] == "Full: its core is busy"

        await server.admin("end", target=crowd.matches[0].id, reason="over")
        await asyncio.sleep(2)
        playing = [each.state.phase == wire.PHASE_IN_BATTLE for each in crowd.rooms]
        assert playing == [False] + [True] * 6 + [False] * 24
        assert crowd.rooms[6].state.notice == ""
        crowd.stop()


@virtual()
async def test_the_owner_may_cancel_a_start_that_waits():
    async with lobby(costing(0.6), cpu_share=1) as server:
        crowd = await Crowd(server).start(1)
        await asyncio.sleep(2)
        await crowd.start(1)
        await asyncio.sleep(2)
        await crowd.rooms[1].cancel_start()
        assert crowd.rooms[1].state.phase == wire.PHASE_LOBBY
        assert (await server.admin("status"))["waiting_matches"] == 0
        crowd.stop()


@virtual()
async def test_the_first_matches_of_a_costly_build_do_not_overload_a_worker():
    async with lobby(costing(0.5), cpu_share=1) as server:
        crowd = await Crowd(server).start(3)
        await asyncio.sleep(2)
        assert min(await crowd.rates(5)) >= 0.98 * TICK_HZ
        assert (len(crowd.matches), len(crowd.notices())) == (1, 2)
        crowd.stop()


@virtual()
async def test_a_burst_of_cheap_matches_starts_promptly():
    async with lobby(costing(0.004), cpu_share=1) as server:
        crowd = await Crowd(server).start(40)
        await asyncio.sleep(1.5)
        assert (len(crowd.matches), crowd.notices()) == (40, [])


@virtual()
async def test_matches_that_are_still_gathering_their_players_count():
    async with lobby(costing(0.25), cpu_share=1) as server:
        await start_match(server, walkers, 1, client=LIGHT, **SETTINGS)
        await asyncio.sleep(2)
        for _ in range(6):  # Their players never come, so they start after start_wait_s.
            await (await (await server.player("p")).create_room("walkers", **SETTINGS)).start()
        await asyncio.sleep(25)
        assert counts(server) == [3]


@pytest.mark.parametrize("period_s", [0, 0.043, 0.13])
@virtual()
async def test_a_worker_with_half_a_core_is_full_in_time(period_s):
    async with lobby(costing(0.06), cpu_share=0.5) as server:
        server.processes[0].cpu.period_s = period_s
        crowd = await Crowd(server).start(12)
        await asyncio.sleep(6)
        assert min(await crowd.rates(5)) >= 0.98 * TICK_HZ
        assert 4 <= len(crowd.matches) <= 6 and {each.epoch for each in crowd.matches} == {1}
        assert server.workers[0].metrics()["full"]
        crowd.stop()


@virtual()
async def test_a_search_waits_in_its_queue_and_is_told_why():
    async with lobby(costing(0.6), cpu_share=1) as server:
        (running,) = (await start_match(server, walkers, 1, client=LIGHT, **SETTINGS)).matches
        await asyncio.sleep(2)
        client = await server.player("ada", **LIGHT)
        search = asyncio.create_task(client.find_match("walkers", seats=1, **SETTINGS))
        await asyncio.sleep(3)
        assert (client.room, "the server is full" in client.party.notice) == (None, True)
        await server.admin("end", target=running.id, reason="over")
        await (await (await search).match()).started()
        assert client.party.notice == ""


@virtual()
async def test_a_worker_that_is_far_behind_keeps_its_lease_and_a_frozen_one_does_not():
    async with lobby(costing(0.1), cpu_share=1) as server:
        crowd = await Crowd(server).start(8)
        await asyncio.sleep(6)
        server.processes[0].cpu.share = 0.03  # Each tick now takes a third of a second.
        assert 0 < min(await crowd.rates(20)) < 1
        assert {each.epoch for each in crowd.matches} == {1}
        assert (await server.admin("status"))["workers"] == 1
        server.processes[0].freeze()
        await asyncio.sleep(3.5)
        assert (await server.admin("status"))["workers"] == 0
        server.processes[0].crash()


@pytest.mark.parametrize("link_drops", [False, True])
@virtual()
async def test_a_setup_that_outlasts_the_timeout_is_done_once_in_the_time_that_ticks_leave(
    link_drops,
):
    setups = []

    def toil(world: World):
        setups.append(world)
        for _ in range(600):
            spend_cpu(0.005)
            yield

    slow = replace(SLOW, name="slow", setup=toil)
    async with lobby(costing(0.7), slow, cpu_share=1) as server:
        crowd = await Crowd(server).start(1)
        await asyncio.sleep(2)
        began = asyncio.get_running_loop().time()
        starting = asyncio.create_task(start_match(server, slow, 1, client=LIGHT))
        await asyncio.sleep(2)
        if link_drops:
            server.gateway.bus.give_up_on("worker-0", "the link dropped")
        (match,) = (await starting).matches
        assert asyncio.get_running_loop().time() - began > 9
        assert (len(setups), match.epoch) == (1, 1)
        assert crowd.matches[0].stats.longest_stall_ms < 120


async def two_busy_workers_lose_one(server):
    crowd = await Crowd(server).start(8)
    await asyncio.sleep(6)
    assert counts(server) == [4, 4]
    bystanders = [each for each in crowd.matches if each.id in server.workers[1].matches]
    kill(server, 0)
    return crowd, bystanders


@virtual()
async def test_what_does_not_fit_the_survivor_waits_for_the_replacement_even_for_minutes():
    game = costing(0.2)
    async with lobby(game, workers=2, cpu_share=1, recovery_wait_s=100) as server:
        crowd, bystanders = await two_busy_workers_lose_one(server)
        await crowd.start(1)
        assert min(await crowd.rates(70, bystanders)) >= 0.99 * TICK_HZ
        assert sum("it is saved" in each for each in crowd.notices()) == 4
        await server.add_worker([game])
        await asyncio.sleep(5)
        assert min(await crowd.rates(3)) >= 0.96 * TICK_HZ
        assert (counts(server), len(crowd.matches)) == ([4, 4], 8)
        assert not any(each.stats.confirmed_ticks_lost for each in crowd.matches)
        with refused(wire.NOT_READY, "no battle worker has room"):
            await crowd.tasks[-1]


@pytest.mark.parametrize("relief", ["a worker", "matches end"])
@virtual()
async def test_with_no_replacement_matches_run_in_spare_time_until_there_is_capacity(relief):
    game = costing(0.2)
    async with lobby(game, workers=2, cpu_share=1, recovery_wait_s=3) as server:
        crowd, bystanders = await two_busy_workers_lose_one(server)
        degraded = [each for each in crowd.matches if each not in bystanders]
        await asyncio.sleep(15)
        full, slow = await asyncio.gather(crowd.rates(5, bystanders), crowd.rates(5, degraded))
        assert min(full) >= 0.96 * TICK_HZ and 1 < min(slow) <= max(slow) < 4
        assert sum("runs slowly" in each for each in crowd.notices()) == 4
        if relief == "a worker":
            await server.add_worker([game])
        else:
            for each in bystanders:
                await server.admin("end", target=each.id, reason="over")
        await asyncio.sleep(7)
        assert await crowd.rates(3, degraded) == pytest.approx([TICK_HZ] * 4, abs=0.5)
        assert not (crowd.notices() or any(each.stats.confirmed_ticks_lost for each in degraded))


@virtual()
async def test_matches_leave_a_worker_that_becomes_starved_and_do_not_bounce_back():
    game = costing(0.1)
    async with lobby(game, cpu_share=1) as server:
        crowd = await Crowd(server).start(6)
        await asyncio.sleep(4)
        await server.add_worker([game])
        await asyncio.sleep(5)
        assert counts(server) == [6, 0]
        server.processes[0].cpu.share = 0.4
        await asyncio.sleep(12)
        assert counts(server) == [2, 4]
        assert min(await crowd.rates(3)) >= 0.96 * TICK_HZ
        server.processes[0].cpu.share = 1
        await asyncio.sleep(35)
        assert sorted(each.epoch for each in crowd.matches) == [1, 1, 2, 2, 2, 2]
