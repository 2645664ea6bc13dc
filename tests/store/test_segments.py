"""A journal in segments: what a new owner reads, what a store holds, and what the replay has."""

import asyncio
import os
import shutil
import sys
import threading
import time
from contextlib import AsyncExitStack, contextmanager, suppress
from types import SimpleNamespace

import pytest

from tests.support.games import walkers
from tests.support.journal_servers import modelled_server, real_server
from tests.support.journals import archived, inherited
from tests.support.other_systems import impose_windows_file_rules
from tests.support.waiting import until
from tickwright.cluster.bus import Bus
from tickwright.cluster.errors import OutageError, StoreError
from tickwright.protocol.pb.control_pb2 import SavedMatch
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.sim import Frame, Setup, World
from tickwright.store import (
    file_archive,
    file_journals,
    journal_parts,
    journal_tail,
    shared_journals,
    shared_writer,
    sql_archive,
)
from tickwright.store.file_archive import FileArchive
from tickwright.store.file_journals import FileJournals
from tickwright.store.folder import DataFolder
from tickwright.store.journals import Segmenting
from tickwright.store.lobby_records import LobbyRecords
from tickwright.store.paging import PageRequest
from tickwright.store.results import Results
from tickwright.store.shared_journals import SharedJournals
from tickwright.store.sql_archive import SqlArchive
from tickwright.store.sql_tables import archive_chunks
from tickwright.sync.recorder import Recorder
from tickwright.sync.saved_match import EPOCHS_KEPT, read_saved_match
from tickwright.testing import Replay
from tickwright.testing.scratch_database import ScratchDatabase

SECOND = walkers.tick_hz
SEGMENTING = Segmenting(seconds=1, carry_bytes=1)
SETUP = Setup.filled(walkers, 1, 0, {"ticks": 99_999})


@contextmanager
def files():
    yield None


@contextmanager
def windows_files():
    if sys.platform != "linux":
        pytest.skip("the rules of Windows are emulated only on Linux")
    yield None


@pytest.fixture
async def stores(request, tmp_path, monkeypatch):
    monkeypatch.setattr(shared_journals, "APPEND_TIMEOUT_S", 30)  # The machine may be busy.
    monkeypatch.setattr(journal_tail, "TAIL_BYTES", 0)
    monkeypatch.setattr(sql_archive, "PIECE_BYTES", 700)  # So that pieces end in mid-record.
    monkeypatch.setattr(sql_archive, "CARRY_EVERY_S", 0.002)
    monkeypatch.setattr(journal_parts, "JOIN_STEP_BYTES", 2000)
    folder = DataFolder(tmp_path)
    folder.prepare()
    async with AsyncExitStack() as stack:
        server = stack.enter_context(request.param())
        if request.param is windows_files:
            impose_windows_file_rules(monkeypatch)
        database = ScratchDatabase(time.time)
        stack.push_async_callback(database.close)
        journals, archive = FileJournals(folder, SEGMENTING), FileArchive(folder, database)
        store = None
        if server:
            directory, store = server.connect()
            bus = Bus("worker", directory)
            stack.push_async_callback(bus.close)
            await bus.open()
            journals, archive = SharedJournals(store, SEGMENTING), SqlArchive(database, store)
        stack.push_async_callback(journals.close)
        term, *_ = await LobbyRecords(database).take_over(1)

        async def new_owner(step=1, replay_ticks=0):
            record = SavedMatch(match_id="ab", replay_ticks=replay_ticks)
            epoch = await Results(database).claim(term, record, "worker")
            owner = await Owner.take(journals, epoch, step)
            owner.writer.replay_ticks = replay_ticks
            stack.callback(owner.writer.close)
            return owner

        yield SimpleNamespace(**locals())


everywhere = pytest.mark.parametrize(
    "stores", [files, windows_files, real_server, modelled_server], indirect=True
)
shared = pytest.mark.parametrize("stores", [real_server, modelled_server], indirect=True)
on_files = pytest.mark.parametrize("stores", [files, windows_files], indirect=True)


class Owner:
    """Plays a match into its journal, as a worker does. Its `step` shows in every frame."""

    @classmethod
    async def take(cls, journals, epoch, step):
        self = cls()
        self.step, self.world = step, World(walkers, SETUP)
        self.writer = writer = await journals.take("ab", epoch)
        self.read = await inherited(writer)
        self.saved = saved = read_saved_match(self.read) if self.read else None
        if saved:
            self.world = Replay(self.read).seek(walkers, Replay(self.read).ticks)
            writer.rewind(writer.size - saved.torn_bytes)
        self.recorder = Recorder(
            self.world,
            JournalHeader(),
            writer.append,
            saved=saved,
            written=writer.size,
            segment_s=1,
            close_segment=writer.close_segment,
        )
        self.recorder.note(HandoverState(epoch=epoch, commands={epoch % 2: epoch}))
        return self

    async def play(self, seconds):
        for _ in range(seconds):
            for _ in range(SECOND):
                frame = Frame(((0, 0, self.step, 0),))
                self.world.step(frame)
                self.recorder.record(frame)
            await self.commit()

    async def commit(self):
        self.recorder.commit()
        await until(lambda: not (self.writer.pending or self.writer.failure))


async def carry(stores):
    """Let the gateway carry all that it will."""
    if stores.server:
        waiting, rounds = stores.store.waiting, []

        async def noted(limit):
            rounds.append(await waiting(limit))
            return rounds[-1]

        stores.store.waiting = noted
        carrying = asyncio.create_task(stores.archive.carry_segments())
        await until(lambda: len(rounds) > 1 and rounds[-1] == rounds[-2])
        carrying.cancel()
        await asyncio.wait([carrying])
        del stores.store.waiting


async def replay_of(stores):
    await stores.archive.seal("ab")
    replay = Replay(await archived(stores.archive, "ab.replay"))
    assert (replay.verify(walkers), replay.checkpoint_ticks[0]) == (None, 0)
    return replay


def steps_in(replay):
    """The step of each second that has frames."""
    return [frame.inputs[2] for tick, frame in replay.frames.items() if tick % SECOND == 0]


@everywhere
async def test_a_new_owner_reads_and_a_store_holds_no_more_of_an_old_match(stores):
    owner, reads, held = await stores.new_owner(), [], []
    for seconds in (4, 20, 3):
        await owner.play(seconds)
        await carry(stores)
        held.append(stores.server.held("ab") if stores.server else 1)
        played = owner.world
        owner = await stores.new_owner()
        reads.append(len(owner.read))
        assert owner.world.hash() == played.hash()
        assert len(owner.saved.frames) == SECOND  # The last checkpoint has no overlap after it.
    assert max(reads) < 1.2 * min(reads) and max(held) < 1.2 * min(held)
    assert dict(owner.saved.handover.last_ticks) == {1: 4 * SECOND, 2: 24 * SECOND, 3: 27 * SECOND}
    assert dict(owner.saved.handover.commands) == {0: 2, 1: 3}
    assert await stores.archive.find("ab.replay") is None
    replay = await replay_of(stores)
    assert (replay.ticks, replay.gaps) == (27 * SECOND, [])
    assert (
        not stores.server.held("ab") if stores.server else not any(stores.folder.journals.iterdir())
    )


@everywhere
async def test_a_shelved_journal_leaves_the_store_and_comes_back_whole_whatever_is_late(stores):
    archive, owner = stores.archive, await stores.new_owner()
    for epoch in (1, 2):
        await owner.play(2)
        owner.recorder.open_segment_now()
        await owner.commit()
        with pytest.raises(StoreError, match="lacks the end"):
            await archive.shelve("ab", epoch, owner.writer.size + 1)
        shelved = await archive.shelve("ab", epoch, owner.writer.size)
        await archive.release("ab", shelved)
        assert not (
            stores.server.held("ab") if stores.server else any(stores.folder.journals.iterdir())
        )
        for _ in range(2):
            await archive.unshelve("ab", epoch + 1, shelved)
            await archive.release("ab", shelved)
        played, owner = owner.world, await stores.new_owner()
        assert (owner.world.hash(), owner.saved.frames) == (played.hash(), [])
    await owner.play(1)
    replay = await replay_of(stores)
    assert (replay.ticks, replay.gaps) == (5 * SECOND, [])


@everywhere
async def test_a_running_world_leaves_replays_that_have_every_tick_and_can_be_pruned(stores):
    async def listed():
        return sorted(each.name for each in (await stores.archive.page(PageRequest(50))).rows)

    async def unlisted_bytes():
        if not stores.server:
            return sum(each.stat().st_size for each in stores.folder.journals.iterdir())
        query = archive_chunks.select().where(archive_chunks.c.name == "ab.replay")
        return await stores.database.read(lambda db: sum(each.size for each in db.execute(query)))

    held = []
    for _ in range(2):
        owner = await stores.new_owner(replay_ticks=3 * SECOND)
        for _ in range(9):
            await owner.play(1)
            await carry(stores)
            await stores.archive.collect_world_replays("ab")
            held.append(await unlisted_bytes())
    assert max(held[9:]) < 1.5 * max(held[:9]) < owner.writer.size
    assert Replay(await owner.writer.read_ticks(0, 18 * SECOND, 1 << 20)).ticks == 18 * SECOND
    while_running = await listed()
    assert len(while_running) >= 4
    await stores.archive.seal("ab")
    assert await listed() == [*while_running, "ab.replay"]
    reached = 0
    for name in await listed():
        replay = Replay(await archived(stores.archive, name))
        assert (replay.verify(walkers), replay.gaps) == (None, [])
        assert replay.checkpoint_ticks[0] <= reached < replay.ticks
        reached = replay.ticks
    assert reached == 18 * SECOND
    assert await stores.archive.prune(0, 0) == len(while_running) + 1
    assert await unlisted_bytes() == 0


@on_files
async def test_a_world_that_begins_a_part_as_it_is_taken_over_loses_no_tick(stores, monkeypatch):
    owner = await stores.new_owner(replay_ticks=2 * SECOND)
    await owner.play(2)
    write_whole = file_journals._write_whole

    def after_a_new_owner_has_listed_the_parts(*arguments):
        journal_parts.Part.named(stores.folder, "ab", 2).path.touch()
        write_whole(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(file_journals, "_write_whole", after_a_new_owner_has_listed_the_parts)
        await owner.play(1)
    assert owner.writer.fenced
    assert (await stores.new_owner()).world.tick == 3 * SECOND


@on_files
async def test_the_header_and_any_closed_segment_are_a_replay_and_few_epochs_are_kept(stores):
    for _ in range(EPOCHS_KEPT + 3):
        owner = await stores.new_owner()
        await owner.play(2)
    assert sorted(owner.saved.handover.last_ticks) == list(range(3, EPOCHS_KEPT + 3))
    segment = Replay(await owner.writer.read_ticks(3 * SECOND, 5 * SECOND - 1, 1 << 20))
    assert (segment.checkpoint_ticks, segment.ticks) == ([3 * SECOND, 4 * SECOND], 5 * SECOND)
    assert segment.verify(walkers) is None
    assert await owner.writer.read_ticks(0, 6 * SECOND, 100) is None


@on_files
@pytest.mark.parametrize("zeroed", [True, False])
async def test_an_index_that_a_power_cut_left_ahead_of_its_part_is_not_trusted(stores, zeroed):
    owner = await stores.new_owner()
    await owner.play(3)
    flushed = owner.writer.size - 500
    await owner.play(3)
    (path,) = stores.folder.journals.glob("*.journal")
    data = path.read_bytes()
    path.write_bytes(data[:flushed].ljust(len(data) if zeroed else 0, b"\0"))
    heir = await stores.new_owner()
    assert 2 * SECOND < heir.world.tick < 3 * SECOND
    await heir.play(2)
    assert (await replay_of(stores)).ticks == heir.world.tick


@everywhere
async def test_a_seal_that_fails_goes_on_from_there_and_shows_nothing_meanwhile(
    stores, monkeypatch
):
    for _ in range(2):
        await (await stores.new_owner()).play(10)
    where, name = (stores.database, "transact") if stores.server else (stores.archive, "_on_disk")
    call, calls = getattr(where, name), []

    async def lose_every_third_answer(*arguments):
        calls.append(answer := await call(*arguments))
        if len(calls) % 3 == 0:
            raise OutageError("no answer")
        return answer

    for tries in range(40):
        with monkeypatch.context() as patch, suppress(OutageError):
            patch.setattr(where, name, lose_every_third_answer)
            await stores.archive.seal("ab")
            break
        assert await stores.journals.take("ab", 9) is None
        assert tries or await stores.archive.find("ab.replay") is None
    assert 1 < tries < 39
    assert (await replay_of(stores)).ticks == 20 * SECOND


@shared
@pytest.mark.parametrize("is_emptied", [True, False])
@pytest.mark.parametrize("is_carried", [True, False])
async def test_a_store_that_loses_more_than_the_tail_costs_only_what_was_not_carried(
    stores, is_emptied, is_carried
):
    owner = await stores.new_owner()
    await owner.play(3)
    await carry(stores)
    replica = stores.server.copy()
    await owner.play(10)
    if is_carried:
        await carry(stores)
    stores.server.go_back({} if is_emptied else replica)
    await owner.play(2)
    replay = await replay_of(stores)
    assert replay.ticks == 15 * SECOND
    assert replay.gaps == ([] if is_carried else [(2 * SECOND + 1, 10 * SECOND)])


@shared
async def test_ticks_that_a_failover_took_back_leave_the_archive_too(stores):
    first = await stores.new_owner(step=1)
    await first.play(3)
    replica = stores.server.copy()
    await first.play(15)
    await carry(stores)
    stores.server.go_back(replica)
    await (await stores.new_owner(step=-1)).play(2)
    assert steps_in(await replay_of(stores)) == [1, 1, 1, -1, -1]


@shared
@pytest.mark.parametrize("heir_returns", [True, False])
async def test_an_owner_that_a_failover_lets_write_again_gets_nothing_archived(
    stores, heir_returns
):
    stale = await stores.new_owner(step=1)
    await stale.play(2)
    replica = stores.server.copy()
    heir = await stores.new_owner(step=-1)
    await heir.play(3)
    await carry(stores)
    stores.server.go_back(replica)
    await stale.play(8)
    await carry(stores)
    if heir_returns:
        await heir.play(1)
    assert steps_in(await replay_of(stores)) == [1, 1] + [-1] * (4 if heir_returns else 2)


@shared
async def test_a_former_lobbys_late_write_changes_nothing(stores, monkeypatch):
    owner, transact, written = await stores.new_owner(), stores.database.transact, []
    await owner.play(3)
    with monkeypatch.context() as patch:
        patch.setattr(stores.database, "transact", lambda *a: written.append(a) or transact(*a))
        await carry(stores)
    await owner.play(5)
    await carry(stores)
    for arguments in written:
        await transact(*arguments)
    assert written and steps_in(await replay_of(stores)) == [1] * 8


@shared
async def test_a_database_that_has_lost_its_last_chunks_leaves_only_a_gap(stores):
    owner = await stores.new_owner()
    for seconds in (3, 3):
        await owner.play(seconds)
        await carry(stores)
    losing = archive_chunks.delete().where(archive_chunks.c.position > owner.writer.size // 2)
    await stores.database.transact(lambda db: db.execute(losing))
    await owner.play(2)
    replay = await replay_of(stores)
    assert (replay.gaps, replay.ticks) == ([(2 * SECOND + 1, 5 * SECOND)], 8 * SECOND)


@shared
async def test_carrying_frees_a_full_store(stores):
    owner = await stores.new_owner()
    await owner.play(10)
    before = stores.server.held("ab")
    stores.server.set_full(True)
    await carry(stores)
    assert stores.server.held("ab") < before / 4


@everywhere
async def test_a_journal_with_no_segments_resumes_and_has_them_from_then_on(stores, monkeypatch):
    monkeypatch.setattr(shared_writer, "MAX_INHERITED_BYTES", 2000)
    monkeypatch.setattr(shared_writer, "PIECE_BYTES", 2000)
    old, world = bytearray(), World(walkers, SETUP)
    recorder = Recorder(world, JournalHeader(), old.extend)
    for _ in range(30 * SECOND):
        world.step()
        recorder.record(Frame())
    recorder.commit()
    if stores.server:
        stores.server.put("ab", bytes(old))
    else:
        (stores.folder.journals / "ab.0.journal").write_bytes(old)
    owner = await stores.new_owner()
    assert (owner.read, owner.world.hash()) == (old, world.hash())
    await owner.play(3)
    await carry(stores)
    assert len((await stores.new_owner()).read) < len(old) / 4
    assert not stores.server or stores.server.held("ab") < len(old) / 4
    assert (await replay_of(stores)).ticks == 33 * SECOND
    assert (await archived(stores.archive, "ab.replay")).startswith(old)


@on_files
async def test_parts_that_do_not_fit_joined_leave_the_disks_last_space_alone(stores, monkeypatch):
    for _ in range(2):
        await (await stores.new_owner()).play(10)
    before = sum(each.stat().st_size for each in stores.folder.journals.iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=before // 2))
        with pytest.raises(OutageError, match="No space left"):
            await stores.archive.seal("ab")
    assert sum(each.stat().st_size for each in stores.folder.journals.iterdir()) == before
    assert await stores.journals.take("ab", 9) is None
    assert (await replay_of(stores)).ticks == 20 * SECOND


@on_files
async def test_a_former_lobbys_seal_that_a_slow_disk_held_up_does_not_cut_the_replay(
    stores, monkeypatch
):
    for _ in range(2):
        await (await stores.new_owner()).play(10)
    is_held, may_go_on, has_ended = threading.Event(), threading.Event(), threading.Event()

    def hold_the_first(_):
        if not is_held.is_set():
            is_held.set()
            may_go_on.wait(30)

    def prepare(*arguments):
        is_first = not is_held.is_set()
        prepared = journal_parts.prepare_replay(*arguments)
        if is_first:
            has_ended.set()
        return prepared

    monkeypatch.setattr(os, "fsync", hold_the_first)
    monkeypatch.setattr(file_archive, "prepare_replay", prepare)
    former = asyncio.create_task(stores.archive.seal("ab"))
    await until(is_held.is_set)
    former.cancel()
    later = asyncio.create_task(stores.archive.seal("ab"))
    await asyncio.wait([later], timeout=0.2)
    may_go_on.set()
    await later
    await until(has_ended.is_set)
    assert (await replay_of(stores)).ticks == 20 * SECOND
