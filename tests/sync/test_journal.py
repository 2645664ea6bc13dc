import errno
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.games import Keys, Walker, walkers
from tickwright.games import swarm
from tickwright.protocol.pb.journal_pb2 import JournalHeader
from tickwright.sim import Difference, Frame, Presence, Setup, Table, World
from tickwright.sync.journal import read_records, stream_records
from tickwright.sync.recorder import Recorder
from tickwright.testing import JournalError, Replay, simulate


@cache
def recording(game=walkers, seed=0, ticks=700):
    journal, hashes = bytearray(), {}
    setup = Setup.filled(game, 2, seed, {"ticks": ticks})
    simulate(
        game, setup, journal=journal.extend, on_tick=lambda w: hashes.update({w.tick: w.hash()})
    )
    return bytes(journal), hashes


def test_seeking_starts_from_the_nearest_checkpoint():
    steps = []
    counted = replace(walkers, systems=[*walkers.systems, lambda: steps.append(1)])
    data, hashes = recording()
    replay = Replay(data)
    assert replay.checkpoint_ticks == [0, 300, 600]
    # It looks ahead to the hash of tick 630, and then runs the tick sought again.
    assert (replay.seek(counted, 610).hash(), len(steps)) == (hashes[610], 31)
    with pytest.raises(JournalError, match="no tick 701"):
        replay.seek(walkers, 701)


@given(st.integers(1, 9000), st.sampled_from([0, 4096]))
def test_a_cut_journal_reads_to_its_last_whole_record(lost, zeros):
    data, hashes = recording()
    replay = Replay(data[:-lost] + bytes(zeros))
    assert replay.result is None
    assert 700 - lost // 15 - 1 <= replay.ticks <= 700
    assert replay.seek(walkers, replay.ticks).hash() == hashes[replay.ticks]


@given(st.data())
def test_zeros_in_the_last_record_are_a_cut_and_anywhere_else_are_damage(data):
    whole = recording()[0]
    *_, before, last = read_records(whole)

    def zeroed(record):
        start = data.draw(st.integers(record.offset, record.end - 8))
        end = data.draw(st.integers(start + 8, record.end))
        return whole[:start] + bytes(end - start) + whole[end:]

    assert list(read_records(zeroed(last)))[-1] == before
    with pytest.raises(JournalError, match=f"byte {before.offset} is damaged"):
        list(read_records(zeroed(before)))


@given(st.data())
def test_a_damaged_journal_fails_and_names_the_place(data):
    damaged = bytearray(recording()[0])
    place = data.draw(st.integers(16, len(damaged) - 1))
    damaged[place] ^= data.draw(st.integers(1, 255))
    with pytest.raises(JournalError, match=r"the record at byte \d+ is damaged") as caught:
        Replay(bytes(damaged))
    named = int(str(caught.value).split("byte ")[1].split()[0])
    assert named == max(
        each.offset for each in read_records(recording()[0]) if each.offset <= place
    )


def test_other_files_and_newer_formats_are_named():
    data = recording()[0]
    newer = data[:15] + b"\x02" + data[16:]
    for bad, words in [(b"", "empty"), (b"PK" * 20, "not a Tickwright"), (newer, "format 2")]:
        with pytest.raises(JournalError, match=words):
            Replay(bad)


def test_other_rules_are_refused_with_both_hashes():
    newer = replace(walkers, version=2)
    with pytest.raises(JournalError, match=f"{walkers.rules_hash}.*{newer.rules_hash}"):
        Replay(recording()[0]).verify(newer)


def nudge(walkers: Table[Walker]):
    if walkers[1].x == 40:
        walkers[1].y = 1


changed_quietly = replace(walkers, systems=[*walkers.systems, nudge])


def test_verify_catches_a_change_of_behaviour_that_kept_its_version():
    replay = Replay(recording()[0])
    assert replay.verify(walkers) is None
    assert replay.verify(changed_quietly).tick == 60


@pytest.mark.parametrize("tick", [40, 41, 59, 60, 61, 299])
def test_seeking_refuses_rules_that_changed_but_kept_their_version(tick):
    with pytest.raises(
        JournalError, match=r"by tick 60 the world differs.*raise its version from 1"
    ):
        Replay(recording()[0]).seek(changed_quietly, tick)


def test_a_seek_that_looked_ahead_still_has_the_events_of_its_tick():
    caster = replace(walkers, bot=lambda view, seat, rng: Keys(cast=view.tick + 1))
    replay = Replay(recording(caster, ticks=60)[0])
    played = next(world for world in replay.play(caster) if world.tick == 35)
    sought = replay.seek(caster, 35)
    assert sought.announced
    assert (sought.announced, sought.hash()) == (played.announced, played.hash())


def test_playing_stepping_and_diffing_notice_such_rules_too():
    replay = Replay(recording()[0])
    with pytest.raises(JournalError, match="by tick 60"):
        list(replay.play(changed_quietly))
    world = replay.seek(changed_quietly, 30)
    while world.tick < 59:
        replay.step(world)
    with pytest.warns(UserWarning, match="by tick 60"):
        replay.step(world)
    hesitant = replace(walkers, bot=lambda view, seat, rng: Keys(step=view.tick != 76 or seat == 0))
    with pytest.raises(JournalError, match="by tick 60"):
        replay.diff(Replay(recording(hesitant)[0]), changed_quietly)


def test_diff_finds_the_first_tick_and_field():
    def diff(**other):
        return Replay(recording()[0]).diff(Replay(recording(**other)[0]), walkers)

    hesitant = replace(walkers, bot=lambda view, seat, rng: Keys(step=view.tick != 76 or seat == 0))
    assert diff() is None
    found = diff(game=hesitant)
    assert (found.tick, found.differences[0]) == (77, Difference("walker", 2, "x", 77, 76))
    assert (diff(seed=1).tick, diff(seed=1).reason) == (0, "the setups differ in seed")
    assert diff(game=changed_quietly).differences == [Difference("walker", 2, "y", 0, 1)]


@pytest.mark.parametrize(("npcs", "lost_any"), [(10, False), (20_000, True)])
def test_play_goes_on_while_the_store_is_full_and_the_journal_recovers(npcs, lost_any):
    world, stored = (
        World(swarm.game, Setup.filled(swarm.game, 1, 0, {"npcs": npcs, "ticks": 9999})),
        [],
    )

    def append(records):
        if 10 <= world.tick < 4500:
            raise OSError(errno.ENOSPC, "No space left on device")
        stored.append(records)

    recorder, unprotected = Recorder(world, JournalHeader(), append, hash_every=300), 0
    while world.tick < 4510:
        world.step()
        recorder.record(Frame())
        recorder.commit()
        unprotected += recorder.failure is not None
    replay = Replay(b"".join(stored))
    assert (unprotected, bool(replay.gaps), replay.verify(swarm.game)) == (4490, lost_any, None)
    assert replay.seek(swarm.game, 4510).hash() == world.hash()


@pytest.mark.parametrize("in_setup", [True, False])
def test_a_change_to_an_empty_seat_is_refused_before_the_rules_see_it(in_setup):
    replay = Replay(recording()[0])
    if in_setup:
        replay.header.setup.roster[0].presence = Presence.DROPPED
    else:
        for presence in (Presence.LEFT, Presence.RETURNED):
            replay.frames[1].changes.add(seat=0, presence=presence)
    with pytest.raises(JournalError, match="nobody was in it"):
        replay.verify(walkers)


@pytest.mark.parametrize("piece_bytes", [1, 7, 1000])
def test_a_journal_in_pieces_has_the_same_records(piece_bytes):
    data = bytes(recording()[0])[:-3] + bytes(50)
    pieces = (data[start : start + piece_bytes] for start in range(0, len(data), piece_bytes))
    assert list(stream_records(pieces)) == list(read_records(data))


def test_a_large_file_is_played_from_the_disk_and_not_kept_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("tickwright.sync.replay.READ_WHOLE_BYTES", 0)
    monkeypatch.setattr("tickwright.sync.replay_source._BLOCK_BYTES", 200)
    data, path = bytes(recording()[0]), tmp_path / "large.replay"
    path.write_bytes(data)
    whole, large = Replay(data), Replay.open(path)
    assert (large.frames, large.result, large.verify(walkers)) == (whole.frames, whole.result, None)
    assert large.seek(walkers, 77).hash() == whole.seek(walkers, 77).hash()
    assert 0 not in large.frames and large.ticks + 1 not in large.frames
    path.unlink()
    with pytest.raises(JournalError, match="cannot read"):
        large.verify(walkers)
