"""Matches that outlast many segments, in a whole cluster."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing
from random import Random

import pytest

from tests.support.games import walkers
from tests.support.journals import archived
from tests.support.play import lobby, start_match, virtual
from tests.support.processes import ROOT
from tickwright.clients import connect, wire
from tickwright.games import arena
from tickwright.gateway.hooks import Hooks
from tickwright.server.settings import Settings
from tickwright.store import shared_writer
from tickwright.store.database import Database
from tickwright.store.journals import Segmenting
from tickwright.sync.saved_match import read_saved_match
from tickwright.testing import Replay, tally
from tickwright.testing.cluster import Cluster
from tickwright.testing.scratch_database import ScratchDatabase
from tickwright.testing.shared_stores import Keys

RELEASED = ROOT / "tests" / "fixtures" / "toolkit_1"


@asynccontextmanager
async def running(game, database):
    cluster = Cluster(game, Settings(), database, Random(0), Hooks())
    cluster.segmenting = Segmenting(seconds=1, carry_bytes=1)
    try:
        yield cluster
    finally:
        for host in cluster.hosts:
            host.process.freeze()
        await database.close()


async def replay_in(gateway, match):
    await asyncio.sleep(2)
    return Replay(await archived(gateway.running.services.archive, f"{match.id}.replay"))


@virtual()
async def test_segments_wait_for_the_database_and_outlive_the_lobby_the_worker_and_redis():
    async with running(tally.game, ScratchDatabase(asyncio.get_running_loop().time)) as cluster:
        (lobby_host, gateway), (worker, heir, _) = cluster.gateways, cluster.workers
        for host in (lobby_host, worker, gateway):
            cluster.boot(host)
            await asyncio.sleep(1)
        async with connect(f"tcp://{gateway.address}", tally.game, trusted_network=True) as client:
            await client.login("ada")
            room = await client.create_room("tally", options={"ticks": 4 * 80})
            await room.start()
            match = await room.match()
            await asyncio.sleep(10)
            usual_bytes = cluster.directory.used_bytes
            cluster.down.add("database")
            await asyncio.sleep(30)
            assert cluster.directory.used_bytes > 5 * usual_bytes
            cluster.crash(lobby_host, silently=True)
            cluster.down.clear()
            await asyncio.sleep(15)
            assert cluster.directory.used_bytes < 2 * usual_bytes
            cluster.boot(heir)
            cluster.crash(worker, silently=False)
            await asyncio.sleep(10)
            cluster.directory.fail_over(Keys())
            result = await match.result()
            await room.until(lambda state: state.last_result.ticks)
        replay = await replay_in(gateway, match)
        assert (result.epoch, match.stats.confirmed_ticks_lost) == (2, 0)
        assert (replay.verify(tally.game), replay.result) == (None, result)
        assert (list(replay.frames), cluster.directory.used_bytes) == (list(range(1, 321)), 0)


@pytest.mark.parametrize("is_long", [False, True])
@virtual()
async def test_a_journal_that_the_last_release_left_in_redis_resumes(
    tmp_path, monkeypatch, is_long
):
    if is_long:
        monkeypatch.setattr(shared_writer, "MAX_INHERITED_BYTES", 1000)
        monkeypatch.setattr(shared_writer, "PIECE_BYTES", 1000)
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript((RELEASED / "database.sql").read_text())
    database = await Database.open(tmp_path / "db", asyncio.get_running_loop().time)
    async with running(arena.game, database) as cluster:
        for path in (RELEASED / "journals").iterdir():
            if read_saved_match(data := path.read_bytes()).header.game == "arena":
                match_id, released = path.name.partition(".")[0], data
        cluster.directory.keys = Keys(epochs={match_id: 1}, journals={match_id: released})
        gateway = cluster.gateways[0]
        for host in (gateway, cluster.workers[0]):
            cluster.boot(host)
        await asyncio.sleep(1)
        async with connect(f"tcp://{gateway.address}", trusted_network=True) as client:
            await client.login(device_id="the device that plays arena")
            match = await client.room.match()
            result = await match.result()
            assert cluster.directory.layout(match_id).base.offset > len(released)
        replay = await replay_in(gateway, match)
        assert (result.ending, result.epoch) == (wire.ENDING_FINISHED, 2)
        assert (replay.verify(arena.game), len(replay.frames)) == (None, 360)


@virtual()
async def test_a_room_does_not_wait_for_a_replay_that_is_slow_to_store(monkeypatch):
    async with lobby(walkers) as server:
        archive, is_released = server.gateway.services.archive, asyncio.Event()
        seal = archive.seal

        async def seal_slowly(match_id):
            await is_released.wait()
            await seal(match_id)

        monkeypatch.setattr(archive, "seal", seal_slowly)
        game = await start_match(server, walkers, 1, options={"ticks": 30})
        result = await game.matches[0].result()
        await asyncio.sleep(1.5)
        assert game.rooms[0].state.last_result == result
        assert await archive.is_being_stored(result.match_id)
        is_released.set()
        await asyncio.sleep(0.1)
        assert not await archive.is_being_stored(result.match_id)
        assert server.replay(result.match_id).result == result
