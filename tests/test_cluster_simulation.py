import pytest

from tickwright.store.shared_journals import Outcome
from tickwright.testing.chaos import simulate_cluster
from tickwright.testing.shared_stores import MemoryServer


# In 272 the lobby changes gateway while a room that has begun is still saved as starting.
# In 1237 a frozen lobby wakes to a result that its successor has stored.
@pytest.mark.parametrize("seed", [*range(24), 272, 1237])
def test_a_cluster_keeps_its_promises_under_faults(seed):
    report = simulate_cluster(seed)
    assert report.faults and report.endings["ENDING_FINISHED"]


@pytest.mark.parametrize("seed", range(24, 32))
def test_it_keeps_them_with_journals_in_files(seed):
    report = simulate_cluster(seed, files=True)
    assert report.faults and report.endings["ENDING_FINISHED"]


def test_a_seed_repeats_and_a_store_without_its_fence_is_caught(monkeypatch):
    assert simulate_cluster(0, seconds=8) == simulate_cluster(0, seconds=8)
    append = MemoryServer.append

    def unfenced(self, each):
        if (outcome := append(self, each)) is Outcome.FENCED:
            self.on_stored(each)
        return outcome

    monkeypatch.setattr(MemoryServer, "append", unfenced)
    with pytest.raises(AssertionError, match="a former owner wrote"):
        for seed in range(24):
            simulate_cluster(seed)
