import asyncio

import pytest

from tickwright.battle.lanes import ScheduledMatch
from tickwright.cluster.bus import Bus
from tickwright.cluster.errors import OutageError
from tickwright.cluster.health import StoreHealth
from tickwright.gateway.election import LobbyElection
from tickwright.gateway.placement.workers import WorkerEntry
from tickwright.store import journal_tail, shared_writer, sql_archive
from tickwright.store.journal_store import AppendOutcome
from tickwright.testing import chaos_run
from tickwright.testing.chaos import simulate_cluster
from tickwright.testing.shared_stores import MemoryDirectory, MemoryServer
from tickwright.testing.studio import Studio


def more_seeds(*seeds):
    return [pytest.param(seed, marks=pytest.mark.more_seeds) for seed in seeds]


@pytest.fixture
def without_orders(monkeypatch):
    """They take half of a run's time, and test_simulated_defects.py has the defects they show."""
    monkeypatch.setattr(Studio, "serve", lambda *_: None)


# In 272 the lobby changes gateway while a room that has begun is still saved as starting.
# In 296 Redis turns slow while a match is being moved.
# In 1237 a frozen lobby wakes to a result that its successor has stored.
@pytest.mark.parametrize("seed", [0, *more_seeds(*range(1, 16), 272, 296, 1237)])
def test_a_cluster_keeps_its_promises_under_faults(seed):
    report = simulate_cluster(seed)
    assert report.faults and report.endings["ENDING_FINISHED"]


@pytest.mark.parametrize("seed", [27, *more_seeds(24, 25, 26, 28)])
def test_it_keeps_them_with_journals_in_files(seed):
    report = simulate_cluster(seed, files=True)
    assert report.faults and report.endings["ENDING_FINISHED"]


def test_a_seed_repeats():
    assert simulate_cluster(0, seconds=8) == simulate_cluster(0, seconds=8)


@pytest.mark.usefixtures("without_orders")
def test_a_store_without_its_fence_is_caught(monkeypatch):
    append = MemoryServer.append

    def unfenced(self, each):
        if (outcome := append(self, each)) is AppendOutcome.FENCED:
            self.on_stored(each)
        return outcome

    monkeypatch.setattr(MemoryServer, "append", unfenced)
    monkeypatch.setattr(
        chaos_run, "_PROCESS_FAULTS", ("freeze",) * 20
    )  # Which leaves a former owner.
    with pytest.raises(AssertionError, match="a former owner wrote"):
        for seed in range(3, 27):
            simulate_cluster(seed)


def keep_no_tail(patch):
    patch.setattr(journal_tail, "TAIL_BYTES", 0)
    patch.setattr(journal_tail, "TAIL_SEGMENTS", 1)
    patch.setattr(sql_archive, "CARRY_EVERY_S", 1000)  # Or the archive would make up for it.


def hide(patch, store, condition):
    fail = StoreHealth.fail

    def fail_unless_hidden(self, error, work=None):
        if (self.name, error.condition) != (store, condition):
            fail(self, error, work)

    patch.setattr(StoreHealth, "fail", fail_unless_hidden)


def hide_a_full_directory(patch):
    hide(patch, "directory", "full")


def hide_a_read_only_database(patch):
    hide(patch, "database", "read-only")


def never_recover(patch):
    succeed = StoreHealth.succeed
    patch.setattr(StoreHealth, "succeed", lambda self, work=None: work or succeed(self))
    patch.setattr(chaos_run, "HEAL_WITHIN_S", 60)


def lose_the_lease_when_full(patch):
    hold = MemoryDirectory.hold

    async def hold_unless_full(self, seconds):
        return await hold(self, seconds) and not self._server.is_full

    patch.setattr(MemoryDirectory, "hold", hold_unless_full)
    # Most other faults are a good cause to give up the lobby, so few seeds would show this one.
    patch.setattr(chaos_run, "_PROCESS_FAULTS", ())
    patch.setattr(chaos_run, "_REFUSALS", ("directory full",) * 20)


def open_the_lobby_without_renewing(patch):
    patch.setattr(LobbyElection, "_renewing", lambda self, work, needs_lease: work)
    patch.setattr(chaos_run, "_PROCESS_FAULTS", ("kill",) * 10)  # Both are needed, and at once.
    patch.setattr(chaos_run, "_REFUSALS", ("database slow",) * 7)


def let_one_long_journal_fail_its_batch(patch):
    append = MemoryDirectory.append

    async def append_all_or_raise(self, batch):
        if AppendOutcome.TOO_LONG in (outcomes := await append(self, batch)):
            raise OutageError("string exceeds maximum allowed size")
        return outcomes

    patch.setattr(MemoryDirectory, "append", append_all_or_raise)


def never_catch_up(patch):
    def append_only_until_a_failure(self, records):
        self.has_failed = self.failure or getattr(self, "has_failed", None)
        if not self.has_failed:
            append(self, records)

    append = shared_writer.SharedWriter.append
    patch.setattr(shared_writer.SharedWriter, "append", append_only_until_a_failure)


def erase_nothing(patch):
    patch.setattr(MemoryDirectory, "erase", lambda *_: asyncio.sleep(0))


@pytest.mark.parametrize(
    ("defect", "first_seed", "words"),
    [
        (keep_no_tail, 2, "has lost its history"),
        (hide_a_full_directory, 22, "does not show that the directory"),
        (hide_a_read_only_database, 10, "does not show that the database"),
        (never_recover, 2, "did not settle"),
        (lose_the_lease_when_full, 3, "given up for no good cause"),
        (open_the_lobby_without_renewing, 7, "the lease lapsed"),
        (let_one_long_journal_fail_its_batch, 3, "suffers for another journal"),
        (never_catch_up, 7, "lacks its end"),
        (erase_nothing, 10, "journals were not freed"),
    ],
)
@pytest.mark.usefixtures("without_orders")
def test_each_defect_in_handling_a_store_is_caught(monkeypatch, defect, first_seed, words):
    defect(monkeypatch)
    with pytest.raises(AssertionError, match=words):
        for seed in range(first_seed, first_seed + 60):
            simulate_cluster(seed)


def admit_every_match(patch):
    patch.setattr(WorkerEntry, "admits", lambda *_: True)


def ignore_progress(patch):
    call = Bus.call

    def call_with_fixed_timeout(self, *arguments, with_progress=False, **keywords):
        return call(self, *arguments, **keywords)

    patch.setattr(Bus, "call", call_with_fixed_timeout)


def catch_up_without_a_rest(patch):
    patch.setattr(ScheduledMatch, "last_tick_s", property(lambda _: 0, lambda *_: None))


@pytest.mark.parametrize(
    ("defect", "first_seed", "words"),
    [
        (admit_every_match, 31, "ticks of"),
        (ignore_progress, 31, "was started again"),
        (catch_up_without_a_rest, 31, "was busy, and lost its lease"),
    ],
)
@pytest.mark.usefixtures("without_orders")
def test_each_defect_in_handling_load_is_caught(monkeypatch, defect, first_seed, words):
    defect(monkeypatch)
    with pytest.raises(AssertionError, match=words):
        for seed in range(first_seed, first_seed + 150, 5):
            simulate_cluster(seed)
