"""A seat's view and results belong to whoever is in it."""

import asyncio

import pytest

from tests.support.games import Dealt, walkers
from tests.support.play import RawClient, lobby, start_match, virtual
from tickwright.clients import wire
from tickwright.testing import Conditions, virtual_network


async def vacate(server, **settings):
    game = await start_match(server, walkers, seats=2, late_join=True, **settings)
    game.matches[1].send(cast=1)
    await asyncio.sleep(1)
    return game


@pytest.mark.parametrize("mode", ["framesync", "statesync"])
@virtual(Conditions(latency_ms=60))
async def test_first_and_late_players_hear_the_events_of_their_own_arrival(mode):
    async with lobby(walkers) as server:
        code, hands = "", []
        for name in ("first", "late"):
            client = await server.player(name)
            if code:
                room = await client.join_room(code)
            else:
                room = await client.create_room("walkers", mode=mode, late_join=True)
                await room.start()
            code, match = room.code, await room.match()
            hands.append([])
            match.on(Dealt, hands[-1].append)
            await asyncio.sleep(1)
        assert [[event.seat for event in hand] for hand in hands] == [[0], [1]]


@virtual()
async def test_a_newcomer_is_sent_nothing_of_the_last_occupants_even_in_a_pause():
    async with lobby(walkers) as server:
        game = await vacate(server, mode="statesync", pace_control=True)
        game.matches[0].set_pace(paused=True)
        await game.rooms[1].leave()
        late = await server.player("late")
        await late.join_room(game.rooms[0].code)
        await asyncio.sleep(0.1)
        ticket = await late._link.request(wire.GetTicket())
        raw = await RawClient.open(ticket.urls[0])
        raw.send(wire.JoinMatch(ticket=ticket.ticket, epoch=1, last_event=0))
        await asyncio.sleep(1)
        paused_at = game.world.tick
        game.matches[0].set_pace(paused=False)
        state = await raw.next(wire.State)
        assert state.tick > paused_at
        assert {event.tick for event in state.events} == {state.tick}


@virtual()
async def test_someone_who_never_connected_does_not_take_a_leavers_place_in_the_result():
    async with lobby(walkers) as server:
        game = await vacate(server, options={"ticks": 90})
        await game.rooms[1].leave()
        await (await server.player("ghost")).join_room(game.rooms[0].code)
        assert [seat.name for seat in (await game.matches[0].result()).seats] == ["p0", "p1"]


@virtual()
async def test_a_closed_match_can_be_joined_again_and_a_late_return_gets_the_rooms_result():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, options={"ticks": 90})
        game.matches[1].close()
        match, network = await game.rooms[1].match(), virtual_network()
        link = network.links[-1]
        network.unreachable |= {("tcp", link.server[1]), ("udp", link.server[1])}
        link.cut()
        await asyncio.sleep(40)
        network.unreachable.clear()
        assert (await match.result()).ticks == 90


@virtual()
async def test_a_delayed_spectator_never_reaches_the_live_tick():
    async with lobby(walkers) as server:
        settings = {"spectators": True, "spectator_delay_s": 30, "pace_control": True}
        game = await start_match(server, walkers, mode="statesync", **settings)
        watching = await (await server.player("fan")).spectate(game.rooms[0].code)
        assert game.world.tick >= 900
        game.matches[0].set_pace(paused=True)
        await asyncio.sleep(60)
        assert game.world.tick - watching.confirmed_tick == 900
