"""A room, party or queue request that is refused, times out or is abandoned changes nothing."""

import asyncio

import pytest

from tests.support.games import walkers
from tests.support.play import RawClient, lobby, refused, virtual
from tickwright.clients import wire
from tickwright.server import Refusal, Server
from tickwright.store.sql_tables import lobby_records, matches

WALKERS = wire.RoomSettings(game="walkers", seats=2)


async def everything(server):
    """What the operator sees of rooms, queues and matches, and what the database has of them."""
    await asyncio.sleep(1)
    status = await server.admin("status")
    rows = await server.gateway.services.database.transact(
        lambda db: [db.execute(table.select()).all() for table in (lobby_records, matches)]
    )
    return (await server.admin("rooms"))["rooms"], status["queued_players"], status["matches"], rows


async def raw_player(server, name):
    raw = await RawClient.open(server.tcp)
    raw.send(wire.Login(request=1, name=name))
    await raw.next(wire.LoggedIn)
    return raw


@virtual()
async def test_no_refusal_changes_a_room_a_party_or_a_queue_or_spends_an_opening():
    studio = Server()

    @studio.on_join
    async def not_for_seven(attempt):
        if attempt.seats == 7:
            raise Refusal("no")

    async with lobby(walkers, hooks=studio.hooks, rooms_per_minute=1) as server:
        ada, bo, cy, dee = [await server.player(name) for name in ("ada", "bo", "cy", "dee")]
        full = await ada.create_room("walkers", seats=1)
        locked = await dee.create_room("walkers", password="sesame")
        await cy.join_party(await bo.create_party())
        search = asyncio.create_task(bo.find_match("walkers", seats=4))
        before = await everything(server)
        for code, request in [
            (wire.UNKNOWN_GAME, bo.create_room("chess")),
            (wire.INVALID_ARGUMENT, bo.create_room("walkers", seats=999)),
            (wire.INVALID_ARGUMENT, bo.create_room("walkers", password="x" * 999)),
            (wire.REFUSED, bo.join_or_create("walkers", seats=7)),
            (wire.ROOM_FULL, bo.join_room(full.code)),
            (wire.WRONG_PASSWORD, bo.join_room(locked.code, password="guess")),
            (wire.ROOM_NOT_FOUND, bo.join_room("AAAAAA")),
            (wire.NOT_ALLOWED, bo.spectate(full.code)),
            (wire.REFUSED, cy.find_match("walkers", seats=7)),
            (wire.PARTY_FULL, cy.find_match("walkers", seats=1)),
            (wire.WRONG_PHASE, cy.find_match("walkers", seats=6)),
            (wire.INVALID_ARGUMENT, cy.find_match("walkers", seats=4, pick=99)),
            (wire.WRONG_PHASE, cy.create_party()),
            (wire.PARTY_NOT_FOUND, ada.join_party("AAAAAA")),
            (wire.ALREADY_IN_ROOM, ada.find_match("walkers")),
        ]:
            with refused(code):
                await request
            assert await everything(server) == before, code
        await bo.create_room("walkers")
        with refused(wire.NOT_READY, "went into a room"):
            await search


@virtual()
async def test_a_search_that_timed_out_is_not_begun_when_the_database_answers():
    async with lobby(walkers) as server:
        ada = await raw_player(server, "ada")
        before = await everything(server)

        async def late(_):
            await asyncio.sleep(10)
            return []

        server.results.ratings = late
        ada.send(wire.FindMatch(request=2, settings=WALKERS))
        assert (await ada.next(wire.Error)).code == wire.TIMED_OUT
        await asyncio.sleep(4)
        assert await everything(server) == before


@pytest.mark.parametrize("kind", [wire.CreateRoom, wire.FindMatch])
@virtual()
async def test_a_player_who_goes_while_a_hook_is_asked_gets_no_room_or_search(kind):
    studio = Server()

    @studio.on_join
    async def slowly(_):
        await asyncio.sleep(1)

    async with lobby(walkers, hooks=studio.hooks) as server:
        ada = await raw_player(server, "ada")
        before = await everything(server)
        for number in (2, 3):
            ada.send(kind(request=number, settings=WALKERS))
        await asyncio.sleep(0.5)
        ada.send(wire.Goodbye())
        await asyncio.sleep(3)
        assert await everything(server) == before


@virtual()
async def test_cancelling_a_search_that_has_found_its_match_keeps_the_match():
    async def play(client):
        try:
            room = await client.find_match("walkers", seats=2)
        finally:
            await client.cancel_search()
        return (await room.match()).id

    async with lobby(walkers) as server:
        ada, bo = await server.player("ada"), await server.player("bo")
        ada.on_loading = lambda _: asyncio.sleep(1)
        ours, theirs = await asyncio.gather(play(ada), play(bo))
        assert ours == theirs


@pytest.mark.parametrize("stage", ["claim", "start"])
@virtual()
async def test_leaving_while_the_match_starts_leaves_no_record_journal_or_match(stage):
    async with lobby(walkers) as server:
        ada, claim = await server.player("ada"), server.results.claim
        before = await everything(server)

        async def slow_claim(*arguments):
            await asyncio.sleep(1)
            return await claim(*arguments)

        if stage == "claim":
            server.results.claim = slow_claim
        else:
            server.processes[0].freeze()
        room = await ada.create_room("walkers", seats=1)
        await room.start()
        await asyncio.sleep(0.5)
        assert room.state.phase == wire.PHASE_STARTING
        await room.leave()
        server.processes[0].thaw()
        await asyncio.sleep(2)
        assert await everything(server) == before
        assert (server.workers[0].matches, list(server.folder.journals.iterdir())) == ({}, [])
