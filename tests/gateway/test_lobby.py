import asyncio
from dataclasses import replace

import pytest

from tests.support.games import Walker, walkers
from tests.support.play import lobby, refused, start_match, virtual
from tickwright.clients import connect, wire
from tickwright.testing import Conditions, virtual_network


@virtual()
async def test_rooms_are_listed_filtered_and_joined_by_code_as_typed():
    async with lobby(walkers) as server:
        ada, bo, cy, di = [await server.player(name) for name in ("ada", "bo", "cy", "di")]
        locked = await ada.create_room("walkers", mode="statesync", seats=2, password="pw")
        await bo.create_room("walkers", title="open")
        await cy.create_room("walkers", unlisted=True)
        assert [(r.settings.title, r.has_password) for r in await di.rooms()] == [
            ("", True),
            ("open", False),
        ]
        assert [each.id for each in await di.rooms(mode="statesync")] == [locked.state.id]
        assert await di.rooms("arena") == []
        with refused(wire.WRONG_PASSWORD):
            await di.join_room(locked.code)
        with refused(wire.ROOM_NOT_FOUND):
            await di.join_room("nowhere")
        with refused(wire.UNKNOWN_GAME, "only walkers"):
            await di.create_room("chess")
        await di.join_room(f" {locked.code[:3].lower()}-{locked.code[3:]}", password="pw")
        with refused(wire.ALREADY_IN_ROOM):
            await di.create_room("walkers")
        assert [each.settings.title for each in await di.rooms(joinable=True)] == ["open"]


@virtual(Conditions(latency_ms=80, jitter_ms=70))
async def test_join_or_create_fills_rooms_and_never_overfills_them():
    async with lobby(walkers) as server:
        clients = [await server.player(f"p{n}") for n in range(5)]
        rooms = await asyncio.gather(*(each.join_or_create("walkers", seats=2) for each in clients))
        assert [each.players for each in await clients[0].rooms()] == [2, 2, 1]
        assert len({(room.code, room.me.seat) for room in rooms}) == 5


@virtual()
async def test_changes_chat_and_kicks_reach_members():
    async with lobby(walkers) as server:
        ada, bo = await server.player("ada"), await server.player("bo")
        mine = await ada.create_room("walkers")
        theirs = await bo.join_room(mine.code)
        heard, revisions = [], []
        mine.on_chat, mine.on_change = heard.append, lambda state: revisions.append(state.revision)
        await theirs.set_team(0)
        await theirs.set_pick(1)
        await theirs.say("<i>hi</i>")
        await mine.kick(bo.user_id)
        with refused(wire.NOT_IN_ROOM, "the owner removed you"):
            await theirs.match()
        await asyncio.sleep(0.1)
        assert [(each.name, each.text) for each in heard] == [("bo", "<i>hi</i>")]
        assert revisions[-3:] == [3, 4, 5]
        with refused(wire.RATE_LIMITED):
            for _ in range(11):
                await mine.say("spam")


@pytest.mark.parametrize("transport", ["tcp", "kcp"])
@virtual()
async def test_a_second_login_replaces_the_first_and_keeps_the_room(transport):
    async with lobby(walkers) as server:
        first = await server.player("ada", transport)
        code = (await first.create_room("walkers")).code
        virtual_network().links[-1].set(blocked=True)
        second = await server.player("", transport, token=first.token)
        first._link.close()
        await asyncio.sleep(100)
        await (await server.player("bo")).join_room(code)
        state = await second.room.until(lambda state: len(state.members) == 2)
        assert (second.user_id, state.members[0].online) == (first.user_id, True)
        await server.player("", transport, token=first.token)
        await asyncio.sleep(0.1)
        with refused(wire.REPLACED):
            await second.rooms()
        with refused(wire.BAD_TOKEN):
            await server.player("", token=first.token[:-4])


@virtual()
async def test_the_client_logs_in_again_with_back_off_when_the_port_comes_back():
    async with lobby(walkers) as server:
        ada, network = await server.player("ada"), virtual_network()
        room = await ada.create_room("walkers")
        network.unreachable.add(("tcp", 50061))
        network.links[-1].cut()
        await asyncio.sleep(5)
        network.unreachable.clear()
        await room.ready()
        assert (ada.room, room.me.online, room.me.ready) == (room, True, True)


@virtual()
async def test_an_abandoned_room_closes_after_a_minute():
    async with lobby(walkers) as server:
        async with connect(server.tcp) as ada:
            await ada.login("ada")
            await ada.create_room("walkers")
        bo = await server.player("bo")
        await asyncio.sleep(59)
        assert len(await bo.rooms()) == 1
        await asyncio.sleep(2)
        assert await bo.rooms() == []


@virtual()
async def test_the_match_waits_for_the_slowest_loader():
    async with lobby(walkers) as server:
        ada, loop = await server.player("ada"), asyncio.get_running_loop()
        room = await ada.join_or_create("walkers", seats=1)
        ada.on_loading = lambda _: asyncio.sleep(500)
        await room.ready()
        with refused(wire.NOT_READY, "ada did not finish loading in time"):
            await room.match()
        ada.on_loading, began = lambda _: asyncio.sleep(7), loop.time()
        await room.ready()
        await room.match()
        assert 7 <= loop.time() - began < 8


@virtual()
async def test_a_client_with_other_rules_is_told_both_hashes():
    other = replace(walkers, version=2)
    async with lobby(walkers) as server:
        room = await (await server.player("ada", game=other)).join_or_create("walkers", seats=1)
        await room.ready()
        with refused(
            wire.RULES_MISMATCH, f"{other.rules_hash}, but the room's is {walkers.rules_hash}"
        ):
            await room.match()


@virtual()
async def test_a_result_is_stored_and_reaches_the_room_and_a_rematch_follows():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, options={"ticks": 30})
        game.matches[1].send(cast=1)
        result = await game.matches[0].result()
        assert [(s.name, s.score, s.won) for s in result.seats] == [
            ("p0", 0, False),
            ("p1", 1, True),
        ]
        for room in game.rooms:
            await room.rematch()
        assert (
            game.rooms[0].state.last_result == result == await server.results.get(result.match_id)
        )
        assert (await game.rooms[0].match()).id != result.match_id


@virtual()
async def test_a_bot_in_a_seat_plays_and_is_journalled():
    async with lobby(walkers) as server:
        room = await (await server.player("ada")).create_room("walkers", options={"ticks": 20})
        await room.add_bot()
        await room.start()
        match = await room.match()
        await room.until(lambda state: state.last_result.ticks)
        assert server.replay(match.id).seek(walkers, 20).owned(Walker, 1).x == 20


@virtual()
async def test_matches_go_to_the_least_loaded_worker():
    async with lobby(walkers, workers=2) as server:
        for seats in (8, 2, 2, 2):
            await start_match(server, walkers, players=1, seats=seats)
        assert sorted(len(worker.matches) for worker in server.workers) == [1, 3]


@virtual()
async def test_a_start_that_finds_no_capacity_in_time_returns_to_the_lobby():
    async with lobby(walkers, max_matches=1, capacity_wait_s=3) as server:
        await start_match(server, walkers, players=1)
        with refused(wire.NOT_READY, "no battle worker has room"):
            await start_match(server, walkers, players=1)


@virtual()
async def test_a_worker_that_stalls_on_a_start_and_wakes_later_gives_one_match_and_one_result():
    async with lobby(walkers, workers=2) as server:
        server.processes[0].freeze()
        game = await start_match(server, walkers, options={"ticks": 90})
        server.processes[0].thaw()
        state = await game.rooms[0].until(lambda state: state.last_result.ticks)
        assert state.last_result.epoch == server.replay(game.matches[0].id).header.epoch == 2
        assert (server.workers[0].matches, list(server.folder.journals.iterdir())) == ({}, [])
