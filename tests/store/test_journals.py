"""Journals when the process is frozen, the store goes far back, or the disk is full."""

import asyncio
import shutil
from random import Random
from types import SimpleNamespace

import pytest

from tests.support.games import walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.clients import connect, wire
from tickwright.gateway.hooks import Hooks
from tickwright.server.settings import Settings
from tickwright.store import journal_parts, journal_tail
from tickwright.store.file_journals import FileJournals
from tickwright.store.folder import DataFolder
from tickwright.store.shared_journals import APPEND_TIMEOUT_S, SharedJournals
from tickwright.testing.cluster import Cluster
from tickwright.testing.scratch_database import ScratchDatabase
from tickwright.testing.shared_stores import Keys, MemoryDirectory, MemoryServer, StoreLink


async def shared_writer(link=None):
    server = MemoryServer()
    journals, released = SharedJournals(MemoryDirectory(server, link)), []
    writer = await journals.take("ab", 1)
    journals.on_settled = lambda: released.append(not (writer.pending or writer.fenced))
    writer.append(b"tick")
    await asyncio.sleep(0)
    return server, journals, writer, released


@pytest.mark.parametrize(
    "frozen_s", [1, 5], ids=["past the append's timeout", "past the call's timeout"]
)
@virtual()
async def test_a_thawed_owner_hears_that_it_is_fenced_before_it_releases_a_tick(frozen_s):
    server, journals, writer, released = await shared_writer()
    server.take("ab", 2)
    asyncio.get_running_loop().spend(frozen_s)
    await asyncio.sleep(1)
    assert (released, writer.fenced) == ([False], True)
    await journals.close()


@virtual()
async def test_a_thawed_owner_still_plays_on_if_the_store_is_gone():
    link = StoreLink()
    _, journals, writer, released = await shared_writer(link)
    link.reachable = lambda: False
    asyncio.get_running_loop().spend(5)
    await asyncio.sleep(1.1 * APPEND_TIMEOUT_S)
    assert released == [True] and writer.failure
    await journals.close()


@pytest.mark.parametrize("seconds", [2, 60], ids=["short", "long"])
@virtual()
async def test_a_paused_match_outlives_an_emptied_store_and_then_its_worker(monkeypatch, seconds):
    monkeypatch.setattr(journal_tail, "TAIL_BYTES", 100)
    database = ScratchDatabase(asyncio.get_running_loop().time)
    cluster = Cluster(walkers, Settings(), database, Random(0), Hooks())
    gateway, first, second = cluster.gateways[0], *cluster.workers[:2]
    for host in (gateway, first):
        cluster.boot(host)
    await asyncio.sleep(1)
    async with connect(f"tcp://{gateway.address}", walkers, trusted_network=True) as client:
        await client.login("ada")
        room = await client.create_room(
            "walkers", pace_control=True, options={"ticks": 30 * seconds + 30}
        )
        await room.start()
        match = await room.match()
        await asyncio.sleep(seconds)
        match.set_pace(paused=True)
        await asyncio.sleep(1)
        cluster.directory.fail_over(Keys())
        cluster.boot(second)
        await asyncio.sleep(5)
        cluster.crash(first, silently=False)
        await asyncio.sleep(5)
        assert (match.epoch, match.paused, match.stats.confirmed_ticks_lost) == (2, True, 0)
        match.set_pace(paused=False)
        assert (await match.result()).ending == wire.ENDING_FINISHED
    for host in (gateway, second):
        host.process.freeze()
    await database.close()


@virtual()
async def test_a_journal_that_its_worker_discards_at_the_same_moment_is_no_outage(monkeypatch):
    async with lobby(walkers) as server:
        writer = await FileJournals(server.folder).take("ab", 1)
        list_files = journal_parts.journal_parts

        def list_and_then_discard(folder, match_id):
            files = list_files(folder, match_id)
            writer.close(discard=True)
            return files

        monkeypatch.setattr(journal_parts, "journal_parts", list_and_then_discard)
        await server.gateway.services.archive.discard("ab")
        assert server.gateway.metrics()["replay_archive_up"]


@pytest.fixture
def disk(monkeypatch):
    usage = SimpleNamespace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


@pytest.mark.parametrize("freed", [True, False])
def test_a_match_is_drained_with_no_space_to_copy_its_journal(disk, freed):
    @virtual()
    async def scenario():
        async with lobby(walkers) as server:
            match = (await start_match(server, walkers, options={"ticks": 240})).matches[0]
            heir = await server.add_worker([walkers])
            await server.admin("drain", target="worker-0")
            await asyncio.sleep(4)
            assert (match.epoch, heir.metrics()["unprotected_matches"]) == (2, 1)
            disk.free = freed << 30
            result = await match.result()
            await asyncio.sleep(4)  # The worker first waits 3 s for the journal.
            assert (result.ending, match.stats.confirmed_ticks_lost) == (wire.ENDING_FINISHED, 0)
            replay = server.replay(match.id)
            assert (replay.verify(walkers), replay.gaps, replay.ticks == 240) == (None, [], freed)
            assert list(server.folder.journals.iterdir()) == []

    scenario()


def test_an_owner_that_could_not_copy_is_shut_out_like_any_other(disk, tmp_path):
    @virtual()
    async def scenario():
        folder = DataFolder(tmp_path)
        folder.prepare()
        journals = FileJournals(folder)
        first = await journals.take("ab", 1)
        first.append(b"one")
        second = await journals.take("ab", 2)
        disk.free = 100
        third = await journals.take("ab", 3)
        data = b"".join([each async for each in third.read_open_segment()])
        await asyncio.sleep(2)
        third.append(b" three")
        assert (data, second.fenced, third.fenced) == (b"one", True, False)
        assert [each.read_bytes() for each in folder.journals.iterdir()] == [b"one three"]
        for each in (first, second, third):
            each.close()

    scenario()
