"""Faults that users met in other game servers, where no one part is responsible."""

import asyncio
import errno
import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import count, pairwise

import pytest

from tests.support import massacre
from tests.support.games import Keys, Order, Unit, Walker, fog, walkers
from tests.support.layers import layer_above
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tests.support.processes import ROOT
from tickwright.clients import Netcode, TickwrightError, wire
from tickwright.gateway.hooks import Hooks
from tickwright.sim import Setup, World
from tickwright.testing import Conditions, virtual_network
from tickwright.transport.connection import Connection


@pytest.mark.parametrize("slow", ["a", "abc"])
@virtual()
async def test_a_slow_join_neither_loses_its_seat_nor_overfills_the_room(slow):
    async def check(attempt):
        await asyncio.sleep(1 if attempt.name in slow else 0)

    hooks = Hooks()
    hooks.add("join", check)
    async with lobby(walkers, hooks=hooks) as server:
        a, b, c = [await server.player(name) for name in "abc"]
        joins = []
        for client in (a, b, c):
            joins.append(asyncio.create_task(client.join_or_create("walkers", seats=2)))
            await asyncio.sleep(0.1)
        rooms = await asyncio.gather(*joins)
        await asyncio.sleep(0.1)
        assert sorted(len(room.state.members) for room in rooms) == [1, 2, 2]
        for room in rooms:
            await room.leave()

        room = await a.create_room("walkers", seats=2)
        outcomes = await asyncio.gather(
            b.join_room(room.code), c.join_room(room.code), return_exceptions=True
        )
        await asyncio.sleep(0.1)
        assert [each.code for each in outcomes if isinstance(each, TickwrightError)] == [
            wire.ROOM_FULL
        ]
        assert [each.name for each in room.state.members] in (["a", "b"], ["a", "c"])


@pytest.mark.parametrize("transport", ["kcp", "tcp"])
@virtual()
async def test_pushes_reach_a_new_session_after_the_silent_one_times_out(transport):
    async with lobby(walkers) as server:
        bo, silent = await server.player("bo"), await RawClient.open(getattr(server, transport))
        link, room = virtual_network().links[-1], await bo.create_room("walkers")
        silent.send(wire.Login(request=1, name="ada"))
        token = (await silent.next(wire.LoggedIn)).token
        silent.send(wire.JoinRoom(request=2, room=room.code))
        await silent.next(wire.Done)
        link.set(blocked=True)
        ada = await server.player("", transport, token=token)
        await asyncio.sleep(30)
        await room.ready()
        assert all(each.online for each in room.state.members)
        await asyncio.wait_for(ada.room.until(lambda state: state.members[0].ready), 1)


@pytest.mark.parametrize("mode", ["framesync", "statesync"])
@pytest.mark.parametrize("transport", ["kcp", "tcp"])
@virtual(Conditions(latency_ms=40, reordering=0.3))
async def test_a_delayed_join_gets_the_full_state_before_any_change(transport, mode):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, mode=mode, seats=2, late_join=True)
        game.matches[0].send(step=1)
        room = await (await server.player("bo", transport)).join_room(game.rooms[0].code)
        links = virtual_network().links
        before, joining = len(links), asyncio.create_task(room.match())
        while len(links) == before or not links[-1].received.count(bytes([wire.TAG_WELCOME, 0])):  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        links[-1].set(reading=False)
        await asyncio.sleep(2)
        assert not joining.done()
        links[-1].set()
        late, offsets = await joining, set()
        late.watch(lambda view: offsets.add(view.tick - view[Walker][0].x))
        await asyncio.sleep(3)
        assert offsets == {game.world.tick - game.world[Walker][0].x}
        assert (late.stats.desyncs, late.stats.reconnects) == (0, 0)


def link_of(match):
    for link in virtual_network().links:
        if layer_above(link.ends[0].protocol, Connection) is match.link.server.connection:
            return link
    raise LookupError(match.id)


@pytest.mark.parametrize("transport", ["tcp", "kcp", "kcps"])
@virtual()
async def test_the_old_socket_closing_long_after_a_resume_is_no_drop(transport):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, transport)
        match, old = game.matches[0], link_of(game.matches[0])
        old.set(blocked=True)
        match.link._connect()
        await asyncio.sleep(1)
        old.set()  # Only now does its goodbye arrive.
        await asyncio.sleep(16)
        match.send(cast=1)
        await asyncio.sleep(0.5)
        walker = game.world[Walker][0]
        assert (walker.drops, walker.casts, match.stats.reconnects) == (0, 1, 1)


@pytest.mark.parametrize(("transport", "mode"), [("kcp", "statesync"), ("tcp", "framesync")])
@virtual()
async def test_one_of_ten_stops_reading_for_a_minute_and_then_catches_up(transport, mode):
    rules = replace(walkers, tick_hz=5, max_players=10)
    async with lobby(rules) as server:
        game = await start_match(server, rules, 1, transport, mode=mode, late_join=True)
        slow, blind, others = game.matches[0], Netcode(decode=False), []
        for _ in range(9):
            client = await server.player("p", netcode=blind)
            others.append(await (await client.join_room(game.rooms[0].code)).match())
        others[0].send(step=1)
        link, subscriber = (
            link_of(slow),
            server.workers[0].matches[slow.id].attendance.subscribers()[0],
        )
        slow.link.server._heartbeat.cancel()
        link.set(reading=False)
        for _ in range(60):
            slow.link.server.send(wire.Ping())
            await asyncio.sleep(1)
            assert subscriber.outlet.backlog < 100_000
        assert max(each.stats.longest_stall_ms for each in others) < 210
        link.set()
        await asyncio.sleep(15)
        assert game.world.tick - slow.confirmed_tick <= 1 and slow.stats.desyncs == 0
        assert abs(slow.view.owned(Walker, 1).x - game.world.owned(Walker, 1).x) <= 3


@virtual()
async def test_a_worker_with_slow_ticks_keeps_time_and_repays_a_stall_in_small_steps():
    loop, ran_at = asyncio.get_running_loop(), []

    def toil(world: World):
        ran_at.append(loop.time())
        loop.spend(0.02)

    rules = replace(walkers, tick_hz=20, systems=[toil], predictors=[])
    async with lobby(rules) as server:
        game = await start_match(server, rules, 1, mode="statesync", client={"game": None})
        shown = []
        game.matches[0].watch(lambda view: shown.append(view.tick))
        await asyncio.sleep(60.1)
        assert abs(sum(each < ran_at[0] + 60 for each in ran_at) - 1200) <= 1
        loop.spend(2)
        await asyncio.sleep(3)
        assert abs(len(ran_at) - 20 * (loop.time() - ran_at[0])) <= 2
        assert {after - before for before, after in pairwise(shown)} == {1}


@virtual()
async def test_an_opponent_who_joins_after_changes_gets_the_public_ones_alone():
    rules = replace(fog, vision=None, interest=None, late_join=True)
    async with lobby(rules) as server:
        game = await start_match(server, rules, 1, late_join=True)
        unit = game.world.spawn(Unit(seat=0))
        await asyncio.sleep(0.2)
        unit.badge, unit.plan = 5, 6
        game.world.spawn(Order(team=0, badge=7))
        await asyncio.sleep(0.2)
        seen = [game.matches[0]]
        for name in ("opponent", "ally"):
            room = await (await server.player(name)).join_room(game.rooms[0].code)
            seen.append(await room.match())
        await asyncio.sleep(0.2)
        assert [
            (e.view[Unit][0].badge, e.view[Unit][0].plan, len(e.view[Order])) for e in seen
        ] == [(5, 6, 1), (5, 0, 0), (5, 6, 1)]


@virtual(Conditions(latency_ms=300))
async def test_an_altered_state_is_caught_among_constant_mispredictions():
    async with lobby(walkers, hash_every=1) as server:
        game = await start_match(server, walkers, options={"ticks": 120})
        for match in game.matches:
            match.drive(lambda view, turns=count(): Keys(step=next(turns) % 3 - 1))  # noqa: B008
        await asyncio.sleep(2)
        game.world.owned(Walker, 0).y = 99  # A client's own would be mended by its next rollback.
        for match in game.matches:
            await match.result()
            assert (match.stats.desyncs, match.stats.rollbacks > 50) == (1, True)
            assert match.view.hash() == game.world.hash()


@virtual()
async def test_a_match_never_pauses_while_its_players_back_off_from_a_closed_gateway(monkeypatch):
    async with lobby(walkers) as server:
        game, network = await start_match(server, walkers, 1), virtual_network()
        loop, connect, tries = asyncio.get_running_loop(), network.connect, []

        def closed_for_three(factory, host, port):
            tries.append(loop.time())
            if len(tries) <= 3:
                raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
            return connect(factory, host, port)

        monkeypatch.setattr(network, "connect", closed_for_three)
        network.links[0].cut()
        await asyncio.sleep(3)
        await game.rooms[0].say("back")
        waits, stats = [b - a for a, b in pairwise(tries)], game.matches[0].stats
        assert len(waits) == 3 and waits == sorted(waits) and waits[0] >= 0.05
        assert (stats.reconnects, stats.longest_stall_ms < 40) == (0, True)


@virtual()
async def test_a_udp_client_that_is_killed_mid_stream_harms_nobody():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 2, "kcp", seats=3, late_join=True)
        network, worker = virtual_network(), server.workers[0]
        survivor, killed = game.matches
        link_of(killed).ends[0].close()
        game.clients[1]._close()
        port = int(worker.urls[0].rpartition(":")[2])
        listener = next(e for (_, at), e in network.datagram_sockets.items() if at == port)
        listener.protocol.error_received(ConnectionRefusedError())
        await asyncio.sleep(20)
        assert worker.metrics()["connections"] == 1
        room = await (await server.player("cy", "kcp")).join_room(game.rooms[0].code)
        await (await room.match()).started()
        assert survivor.stats.longest_stall_ms < 40 and survivor.stats.reconnects == 0


@virtual()
async def test_a_stop_with_a_hundred_slow_results_stores_each_once_and_then_exits():
    game, announced = replace(walkers, tick_hz=2), []
    hooks = Hooks()
    hooks.add("result", lambda result: announced.append(result["match_id"]))
    async with lobby(game, hooks=hooks) as server:
        commit, worker = server.results.commit, server.workers[0]

        async def slowly(*arguments):
            await asyncio.sleep(7)  # Longer than a call waits, so each result is also sent again.
            return await commit(*arguments)

        async def begin():
            client = await server.player("p", game=None)
            room = await client.create_room("walkers", options={"ticks": 4})
            await room.ready()
            await room.start()
            return (await room.match()).id

        server.results.commit = slowly
        ids = await asyncio.gather(*(begin() for _ in range(100)))
        worker.drain()  # What SIGTERM does.
        with refused(wire.NOT_READY, "no battle worker has room"):
            await begin()
        for _ in range(60):
            await asyncio.sleep(1)
            if not server.gateway.lobby.fleet.workers:
                break
        assert not server.gateway.lobby.fleet.workers
        assert sorted(announced) == sorted(ids)
        assert {(await server.results.get(each)).ending for each in ids} == {wire.ENDING_FINISHED}


@pytest.mark.parametrize("stored", [False, True])
@virtual()
async def test_a_worker_killed_while_cleaning_up_leaves_no_listing_and_its_players_play_again(
    stored,
):
    async with lobby(walkers, workers=2) as server:
        commit = server.results.commit

        async def crash_meanwhile(*arguments):
            server.results.commit = commit
            server.processes[owner].crash(silently=True)
            return await commit(*arguments) if stored else await asyncio.Event().wait()

        server.results.commit = crash_meanwhile
        game = await start_match(server, walkers, options={"ticks": 30})
        first = game.matches[0].id
        owner = next(n for n, each in enumerate(server.workers) if first in each.matches)
        await asyncio.sleep(10)
        lobby_ = server.gateway.lobby
        assert (len(lobby_.fleet.workers), lobby_.placements.live) == (1, {})
        assert server.replay(first).result.ending == wire.ENDING_FINISHED
        for room in game.rooms:
            await room.rematch()
        again = await asyncio.gather(*(room.match() for room in game.rooms))
        assert (await again[0].result()).match_id != first


def test_mass_deaths_and_rolls_repeat_in_a_new_process_with_another_hash_seed():
    world = World(massacre.game, Setup.filled(massacre.game, 1))
    for _ in range(200):
        world.spawn(massacre.Unit(hp=2))
    world.step()
    state = world.snapshot().to_bytes()
    world.step()
    env = os.environ | {"PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
    command = [sys.executable, "-m", massacre.__name__]
    there = subprocess.check_output(command, input=state, cwd=ROOT, env=env)
    assert json.loads(there) == [world.hash(), massacre.graves(world)]
    assert len(massacre.graves(world)) == 200
