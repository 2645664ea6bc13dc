"""A lobby's gateway stops, in the simulated cluster, and another carries on."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from random import Random
from types import SimpleNamespace

import pytest

from tests.support.games import walkers
from tests.support.play import virtual
from tickwright.clients import connect, wire
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.saved_lobby import SavedLobby
from tickwright.protocol.pb import control_pb2 as control
from tickwright.server.settings import Settings
from tickwright.store.database import Database
from tickwright.store.lobby_records import LobbyRecords
from tickwright.store.results import Results
from tickwright.store.sql_tables import lobby_term
from tickwright.testing.cluster import Cluster

LONG_MATCH = {"ticks": 9000}


@asynccontextmanager
async def clustered(**settings):
    """Players connect to the `follower`, which does not hold the lobby at first."""
    database = await Database.open("sqlite://", asyncio.get_running_loop().time)
    cluster = Cluster(walkers, Settings(**settings), database, Random(1), Hooks())
    for host in cluster.hosts:
        cluster.boot(host)
    await asyncio.sleep(3)
    follower, leader = sorted(cluster.gateways, key=lambda each: bool(each.running.lobby))
    async with AsyncExitStack() as stack:

        async def player(name, token=""):
            client = await stack.enter_async_context(connect(follower.running.urls[0]))
            await client.login(name, token=token)
            return client

        async def term():
            return (await database.transact(lambda db: db.execute(lobby_term.select()).one())).term

        yield SimpleNamespace(
            cluster=cluster,
            database=database,
            leader=leader,
            follower=follower,
            player=player,
            term=term,
        )
    for host in cluster.hosts:
        host.process.freeze()
    await database.close()


async def playing_alone(client):
    room = await client.create_room("walkers", seats=1, options=LONG_MATCH)
    await room.start()
    return await room.match()


# A transaction is four to nine round trips, here of 200 ms each.
@pytest.mark.parametrize("transaction_s", [0.8, 1.2, 1.8])
@pytest.mark.parametrize("how", ["stop", "crash"])
@virtual()
async def test_a_slow_database_costs_one_term_and_matches_are_then_made(how, transaction_s):
    async with clustered() as world:
        ada, bo, cy = [await world.player(name) for name in ("ada", "bo", "cy")]
        earlier, term = await playing_alone(ada), await world.term()
        world.cluster.database_delay_s = transaction_s
        if how == "stop":
            world.leader.process.call(world.leader.stop)
        else:
            world.cluster.crash(world.leader, silently=True)
            world.cluster.boot(world.leader)
        await asyncio.sleep(12)
        rooms = await asyncio.gather(
            *(each.find_match("walkers", seats=2, options={"ticks": 5}) for each in (bo, cy))
        )
        matches = await asyncio.gather(*(each.match() for each in rooms))
        assert (await matches[0].result()).ending == wire.ENDING_FINISHED
        assert (await world.term(), earlier.epoch, earlier.connected) == (term + 1, 1, True)


@virtual()
async def test_a_gateway_that_loses_the_lease_while_it_reads_does_not_open_a_lobby():
    async with clustered() as world:
        gateway, term = world.follower.running, await world.term()
        world.cluster.database_delay_s = 1.8
        world.cluster.crash(world.leader, silently=True)
        while await world.term() == term:  # noqa: ASYNC110 (virtual time)
            await asyncio.sleep(0.1)
        hold = gateway.bus.directory.hold
        gateway.bus.directory.hold = lambda _: asyncio.sleep(0, False)
        for _ in range(60):
            await asyncio.sleep(0.1)
            assert gateway.lobby is None
        gateway.bus.directory.hold = hold
        await asyncio.sleep(6)
        assert gateway.lobby


@virtual()
async def test_a_lobby_whose_term_was_overtaken_begins_another_to_recover_a_match():
    async with clustered() as world:
        match = await playing_alone(await world.player("ada"))
        await asyncio.sleep(1)
        await LobbyRecords(world.database).take_over(1)  # As a rival's late transaction does.
        owner = next(each for each in world.cluster.workers if each.running.matches)
        world.cluster.crash(owner, silently=False)
        await asyncio.sleep(10)
        assert (match.epoch, match.connected) == (2, True)


@virtual()
async def test_rooms_that_start_together_share_the_wait_for_the_database():
    async with clustered() as world:
        players = [await world.player(f"p{n}") for n in range(10)]
        first, busy, *rooms = [await each.create_room("walkers", seats=1) for each in players]
        await first.start()  # Until its cost is known, each worker would take only one match.
        await first.match()
        await asyncio.sleep(2)
        world.cluster.database_delay_s = 1.0
        for room in rooms:
            await room.start()
        for _ in range(25):  # There is always another change to save.
            await busy.ready(not busy.me.ready)
            await asyncio.sleep(0.2)
        assert all(room.state.phase == wire.PHASE_IN_BATTLE for room in rooms)


@virtual()
async def test_a_dropped_owner_and_a_kick_outlast_the_lobby():
    async with clustered() as world:
        ada, bo, pest = [await world.player(name) for name in ("ada", "bo", "pest")]
        room = await ada.join_or_create("walkers")
        joined = await bo.join_room(room.code)
        await pest.join_room(room.code)
        await room.kick(pest.user_id)
        ada._close()
        await asyncio.sleep(1)
        world.leader.process.call(world.leader.stop)
        await asyncio.sleep(10)
        assert joined.state.owner_id == ada.user_id
        await world.player("ada", ada.token)
        await asyncio.sleep(30)
        assert joined.state.owner_id == ada.user_id
        assert (await pest.join_or_create("walkers")).code != room.code


@virtual()
async def test_opening_takes_three_transactions_and_reads_the_first_releases_rows():
    database = await Database.open("sqlite://", asyncio.get_running_loop().time)
    results, match_ids = Results(database), [f"m{n}" for n in range(50)]
    shared = {"rules_hash": "r", "seed": 1 << 62, "rated": True, "game_version": 3}
    shared |= {"settings": wire.RoomSettings(game="g"), "members": [wire.Member(user_id="ada")]}
    for match_id in match_ids:  # That release stored the whole of the order to the worker.
        old = control.StartMatch(match_id=match_id, roster_revision=7, begun=True, **shared)
        await results.claim(0, control.SavedMatch.FromString(old.SerializeToString()), "w")
    rooms = {
        f"room/{m}": control.Saved(room={"match_id": m, "state": {"id": m}}).SerializeToString()
        for m in match_ids
    }
    await LobbyRecords(database).save(0, rooms)
    run, transactions = database._run, []
    database._run = lambda each: transactions.append(each) or run(each)

    saved = SavedLobby(database, results)
    await saved.read_live()

    assert (len(transactions), len(saved.rooms), len(saved.live)) == (3, 50, 50)
    record, epoch = next(each for each in saved.live if each.record.match_id == "m0")
    record.DiscardUnknownFields()
    assert (record, epoch) == (control.SavedMatch(match_id="m0", **shared), 1)
    await database.close()
