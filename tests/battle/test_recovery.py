"""Workers that crash, freeze and drain, on the virtual clock."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.games import Cast, Walker, walkers
from tests.support.play import lobby, refused, start_match, virtual
from tickwright.clients import connect, wire
from tickwright.protocol.pb.control_pb2 import WorkerFault
from tickwright.sim import Table
from tickwright.testing import Conditions, virtual_server

LAGGY = Conditions(latency_ms=80, jitter_ms=30)


def owner(server, match):
    holders = [w for w, m in zip(server.workers, server.processes, strict=True) if not m.frozen]
    return server.workers.index(next(each for each in holders if match.id in each.matches))


def kill(server, number, culprit=""):
    """And say so, as its supervisor would."""
    server.processes[number].crash()
    fault = WorkerFault(worker_id=f"worker-{number}", exited=True, match_id=culprit)
    server.gateway.bus.notify("gateway", fault)


@pytest.mark.parametrize(
    ("fault", "mode", "transport", "longest_ms"),
    [
        ("kill", "framesync", "tcp", 500),
        ("kill", "statesync", "kcp", 500),
        ("freeze", "framesync", "kcp", 4000),
        ("freeze", "statesync", "tcp", 4000),
        ("drain", "framesync", "tcp", 500),
        ("drain", "statesync", "kcp", 500),
    ],
)
@virtual(LAGGY)
async def test_a_match_moves_with_no_tick_command_or_event_lost_or_repeated(
    fault, mode, transport, longest_ms
):
    async with lobby(walkers, workers=3, hash_every=1) as server:
        game = await start_match(
            server, walkers, transport=transport, mode=mode, options={"ticks": 420}, spectators=True
        )
        watcher = await (await server.player("eve")).spectate(game.rooms[0].code)
        match, heard = game.matches[0], []
        game.matches[1].on(Cast, lambda cast: heard.append(cast.number))
        match.send(step=1)
        for first, at_tick in ((1, 20), (61, 291)):  # The second is just at a checkpoint.
            async for _ in match:
                if match.confirmed_tick >= at_tick:
                    break
            for number in range(first, first + 60):
                match.send(cast=number)
            await asyncio.sleep(0.3)
            number = owner(server, match)
            if fault == "kill":
                kill(server, number)
            elif fault == "drain":
                await server.admin("drain", target=f"worker-{number}")
            else:
                server.processes[number].freeze()
                await asyncio.sleep(5)
                server.processes[number].thaw()
        results = [await each.result() for each in (*game.matches, watcher)]
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        assert results == [await server.results.get(match.id)] * 3
        assert (results[0].epoch, results[0].seats[0].score, heard) == (3, 120, list(range(1, 121)))
        for stats in (each.stats for each in game.matches):
            assert (stats.confirmed_ticks_lost, stats.desyncs, stats.event_gaps) == (0, 0, 0)
            assert (2500 if fault == "freeze" else 100) < stats.longest_stall_ms < longest_ms
        replay = server.replay(match.id)
        assert (replay.verify(walkers), replay.gaps, replay.ticks) == (None, [], 420)
        assert replay.seek(walkers, 420).owned(Walker, 0).drops == 0
        assert list(server.folder.journals.iterdir()) == []


@pytest.mark.parametrize(("slowest_s", "least_ms", "most_ms"), [(1, 1000, 1500), (4, 2000, 2500)])
@virtual()
async def test_a_crowd_of_matches_is_restored_before_any_plays_but_none_waits_for_long(
    slowest_s, least_ms, most_ms
):
    async with lobby(walkers) as server:
        matches = [(await start_match(server, walkers, 1)).matches[0] for _ in range(3)]
        journals = (await server.add_worker([walkers]))._journals
        take, waits = journals.take, iter([0.1, slowest_s, slowest_s])

        async def take_slowly(*arguments):
            await asyncio.sleep(next(waits))
            return await take(*arguments)

        journals.take = take_slowly
        kill(server, 0)
        await asyncio.sleep(slowest_s + 1)
        assert least_ms < min(each.stats.longest_stall_ms for each in matches) < most_ms


@virtual()
async def test_a_late_joiner_a_leaver_and_a_pause_survive_a_crash():
    async with lobby(walkers, workers=2) as server:
        game = await start_match(server, walkers, players=3, late_join=True, pace_control=True)
        late = await (await (await server.player("di")).join_room(game.rooms[0].code)).match()
        late.set_pace(speed=2, paused=True)
        await asyncio.sleep(1)
        tick = late.confirmed_tick
        kill(server, owner(server, late))
        await game.rooms[1].leave()
        await asyncio.sleep(5)
        assert (late.epoch, late.confirmed_tick, late.paused, late.speed) == (2, tick, True, 2)
        late.set_pace()
        await asyncio.sleep(1)
        assert [each.seat for each in late.view[Walker]] == [0, 2, 3]


@virtual()
async def test_new_matches_take_the_new_build_and_old_ones_finish_on_the_old():
    newer = replace(walkers, version=2)
    async with lobby(walkers) as server:
        old = await start_match(server, walkers, options={"ticks": 150}, client={"game": None})
        await server.add_worker([newer])
        server.workers[0].drain()
        new = await start_match(server, newer, client={"game": newer})
        assert (owner(server, old.matches[0]), owner(server, new.matches[0])) == (0, 1)
        result = await old.matches[0].result()
        assert (result.ending, result.epoch) == (wire.ENDING_FINISHED, 1)
        for room in old.rooms:
            await room.rematch()
        await old.rooms[0].match()
        assert old.rooms[0].state.rules_hash == newer.rules_hash
        assert [each["id"] for each in (await server.admin("workers"))["workers"]] == ["worker-1"]


@virtual()
async def test_one_worker_runs_two_builds_of_a_game():
    newer = replace(walkers, version=2)
    async with lobby(walkers) as server:
        old = await start_match(server, walkers)
        server.workers[0].offer(newer)
        await asyncio.sleep(0.1)
        new = await start_match(server, newer, client={"game": newer})
        assert (old.world.game, new.world.game, old.matches[0].connected) == (walkers, newer, True)


@virtual()
async def test_a_match_that_kills_three_workers_is_ended_and_a_bystander_is_not():
    async with lobby(walkers) as server:
        poison, bystander = [
            await start_match(server, walkers, options={"ticks": 300}) for _ in range(2)
        ]
        for number in range(3):
            await server.add_worker([walkers])
            kill(server, number, culprit=poison.matches[0].id)
            await asyncio.sleep(1)
        result = await poison.matches[0].result()
        assert (result.ending, result.detail) == (
            wire.ENDING_WORKER_LOST,
            "it kept stopping the workers that ran it",
        )
        assert server.replay(result.match_id).ticks >= poison.matches[0].confirmed_tick
        assert (await bystander.matches[0].result()).ending == wire.ENDING_FINISHED


@virtual()
async def test_a_match_that_its_worker_is_stuck_in_reaches_no_other_if_it_proves_a_runaway():
    async with lobby(walkers) as server:
        poison, bystander = [(await start_match(server, walkers)).matches[0] for _ in range(2)]
        heir, bus = await server.add_worker([walkers]), server.gateway.bus
        server.processes[0].freeze()
        await asyncio.sleep(2)
        bus.notify("gateway", WorkerFault(worker_id="worker-0", match_id=poison.id))
        await asyncio.sleep(3)
        assert list(heir.matches) == [bystander.id]
        server.processes[0].crash()
        bus.notify(
            "gateway",
            WorkerFault(worker_id="worker-0", match_id=poison.id, exited=True, runaway=True),
        )
        result = await poison.result()
        assert (result.ending, list(heir.matches)) == (wire.ENDING_GAME_ERROR, [bystander.id])
        assert server.replay(poison.id).ticks == poison.confirmed_tick


@virtual()
async def test_a_match_that_no_worker_can_run_ends_after_the_wait_and_its_room_goes_on():
    async with lobby(walkers, recovery_wait_s=5) as server:
        game = await start_match(server, walkers)
        await server.add_worker([replace(walkers, version=2)])
        kill(server, 0)
        assert (await game.matches[0].result()).ending == wire.ENDING_WORKER_LOST
        assert game.rooms[0].state.phase == wire.PHASE_LOBBY


@pytest.mark.parametrize("changed", [False, True])
@virtual()
async def test_a_suspended_match_resumes_only_on_rules_that_reach_its_last_state(tmp_path, changed):
    def nudge(rows: Table[Walker]):
        rows[0].y += changed

    settings = {"data_dir": tmp_path, "on_stop": "suspend", "hash_every": 300, "recovery_wait_s": 5}
    first = virtual_server(walkers, **settings)
    server = await first.__aenter__()
    async with connect(server.tcp) as ada:
        await ada.login("ada")
        room = await ada.join_or_create("walkers", seats=1, options={"ticks": 90})
        await room.ready()
        match = await room.match()
        await asyncio.sleep(1)  # No frame has a hash yet.
        await first.__aexit__(None, None, None)
        async with lobby(replace(walkers, systems=[*walkers.systems, nudge]), **settings):
            ending = (await match.result()).ending
    assert ending == (wire.ENDING_WORKER_LOST if changed else wire.ENDING_FINISHED)


def test_a_restart_on_the_same_folder_keeps_tokens_rooms_searches_and_matches(tmp_path):
    @virtual(LAGGY)
    async def scenario():
        settings = {"data_dir": tmp_path, "on_stop": "suspend"}
        first = virtual_server(walkers, **settings)
        server = await first.__aenter__()
        async with (
            connect(server.tcp, walkers) as ada,
            connect(server.kcp, trusted_network=True) as bo,
            connect(server.tcp) as cy,
        ):
            for client in (ada, bo, cy):
                await client.login("someone")
            room = await ada.join_or_create("walkers", seats=1, options={"ticks": 90})
            locked = await bo.create_room("walkers", password="pw")
            search = asyncio.create_task(cy.find_match("walkers", seats=2))
            await room.ready()
            match = await room.match()
            await asyncio.sleep(1)
            await first.__aexit__(None, None, None)
            await asyncio.sleep(5)
            async with lobby(walkers, **settings) as server:
                result = await match.result()
                assert (result.ticks, result.epoch, match.stats.confirmed_ticks_lost) == (90, 2, 0)
                di = await server.player("di")
                with refused(wire.WRONG_PASSWORD):
                    await di.join_room(locked.code)
                assert (await di.find_match("walkers", seats=2)).code == (await search).code
                await locked.ready()
                await room.until(lambda state: state.last_result == result)
                assert server.replay(match.id).verify(walkers) is None

    scenario()
