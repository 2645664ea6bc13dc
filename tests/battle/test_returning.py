"""Clients that come back: after a stall, after being replaced, and after a ban."""

import asyncio

import pytest

from tests.support.games import Walker, walkers
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tickwright.clients import MatchState, TickwrightError, wire
from tickwright.testing import Conditions, virtual_network

every_transport = pytest.mark.parametrize("transport", ["tcp", "kcp", "kcps"])
LONG_MATCH = {"options": {"ticks": 9000}}


async def raw_join(worker, ticket):
    client = await RawClient.open(worker.urls[0])
    client.send(wire.JoinMatch(ticket=ticket, feed=wire.FEED_STATE))
    return client


async def silence(seconds):
    """Nothing passes, on the links that there are or on any that clients open meanwhile."""
    for _ in range(round(seconds * 100)):
        for link in virtual_network().links:
            link.set(blocked=True)
        await asyncio.sleep(0.01)
    for link in list(virtual_network().links):
        link.set()


@every_transport
@pytest.mark.parametrize("stalled_s", [0.3, 8])
@virtual(Conditions(latency_ms=40))
async def test_a_login_that_was_replaced_while_stalled_stays_replaced(transport, stalled_s):
    async with lobby(walkers) as server:
        old = await start_match(server, walkers, 1, transport, **LONG_MATCH)
        stalled = list(virtual_network().links)
        for link in stalled:
            link.set(blocked=True)
        new = await server.player("", transport, token=old.clients[0].token)
        match = await new.room.match()
        await asyncio.sleep(stalled_s)
        for link in stalled:
            link.set()
        await asyncio.sleep(16)
        await new.room.say("still here")
        assert (match.connected, match.stats.reconnects) == (True, 0)
        with refused(wire.REPLACED):
            await old.matches[0].result()
        with refused(wire.REPLACED):
            await old.clients[0].rooms()


@virtual()
async def test_a_join_that_was_held_up_does_not_replace_a_later_connection():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, **LONG_MATCH)
        worker = server.workers[0]
        first = await raw_join(worker, await game.rooms[0].ticket())
        ticket = (await first.next(wire.MatchJoined)).resume_ticket
        held_up = await RawClient.open(worker.urls[0])
        await asyncio.sleep(0.1)
        later = await raw_join(worker, ticket)
        await later.next(wire.MatchJoined)
        held_up.send(wire.JoinMatch(ticket=ticket, feed=wire.FEED_STATE))
        assert (await held_up.next(wire.Error)).code == wire.REPLACED
        await asyncio.sleep(1)
        assert not later.connection.closed


@pytest.mark.parametrize(("action", "details"), [("ban", {"hours": None}), ("kick", {})])
@virtual()
async def test_a_spectator_who_is_removed_between_connections_cannot_resume(action, details):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, spectators=True, **LONG_MATCH)
        watcher = await server.player("eve")
        match = await watcher.spectate(game.rooms[0].code)
        ticket = match.link.ticket.ticket
        match.close()
        await asyncio.sleep(0.5)
        await server.admin(action, reason="", target=watcher.user_id, **details)
        await asyncio.sleep(0.5)
        again = await raw_join(server.workers[0], ticket)
        assert (await again.next(wire.Error)).code == wire.KICKED


@virtual()
async def test_a_kick_voids_an_unused_ticket_but_not_the_right_to_spectate():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, spectators=True, **LONG_MATCH)
        watcher = await server.player("eve")
        ticket = await watcher._link.request(wire.Spectate(room=game.rooms[0].code))
        await server.admin("kick", reason="", target=watcher.user_id)
        await asyncio.sleep(0.5)
        early = await raw_join(server.workers[0], ticket.ticket)
        assert (await early.next(wire.Error)).code == wire.KICKED
        await asyncio.sleep(60)
        watcher = await server.player("", token=watcher.token)
        assert (await watcher.spectate(game.rooms[0].code)).connected


@every_transport
@pytest.mark.parametrize("mode", ["framesync", "statesync"])
@pytest.mark.parametrize("silent_s", [3, 9.6, 20])
@virtual(Conditions(latency_ms=60))
async def test_input_is_prompt_again_soon_after_a_silence(transport, mode, silent_s):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, transport, mode=mode, **LONG_MATCH)
        match = game.matches[0]
        await asyncio.sleep(1)
        await silence(silent_s)
        tick = match.confirmed_tick
        while match.confirmed_tick == tick:  # noqa: ASYNC110 (on the virtual clock)
            await asyncio.sleep(0.01)
        await asyncio.sleep(1)
        match.send(cast=1)
        await asyncio.sleep(0.3)
        assert (game.world.owned(Walker, 0).casts, match.stats.desyncs) == (1, 0)


@virtual()
async def test_a_change_of_speed_leaves_a_match_waiting_for_its_players():
    async with lobby(walkers) as server:
        room = await (await server.player("ada")).create_room("walkers", **LONG_MATCH)
        await room.start()
        await room.ticket()
        await server.admin("speed", target=room.state.match_id, speed=2)
        await asyncio.sleep(1)
        match = await room.match()
        assert match.confirmed_tick <= 2
        await asyncio.sleep(1)
        assert match.confirmed_tick == pytest.approx(60, abs=4)


@virtual(Conditions(latency_ms=40))
async def test_a_match_says_which_state_it_is_in():
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 2, options={"ticks": 120})
        stays, leaves = game.matches
        assert stays.state is MatchState.CONNECTED
        leaves.close()
        assert (leaves.state, leaves.closed, leaves.connected) == (MatchState.CLOSED, True, False)
        stays.link.server.connection.close(TickwrightError(wire.DISCONNECTED, "cut"))
        await asyncio.sleep(0.02)
        assert (stays.state, stays.closed) == (MatchState.RESUMING, False)
        await asyncio.sleep(1)
        assert (stays.state, stays.stats.reconnects) == (MatchState.CONNECTED, 1)
        await stays.result()
        assert (stays.state, stays.closed) == (MatchState.ENDED, True)
