"""Matches of the toolkit's first revision. The release that had it wrote fixtures/toolkit_1."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.commands import invoke
from tests.support.play import RawClient, lobby, virtual
from tests.support.processes import ROOT
from tests.support.yard import Faults, yard
from tickwright.clients import connect, wire
from tickwright.combat import Unit
from tickwright.games import arena, swarm
from tickwright.server.replay_viewer import replay_viewer
from tickwright.sim import Revision, RulesError, Setup, Table
from tickwright.testing import JournalError, Replay, simulate

FIXTURES = ROOT / "tests" / "fixtures"
RELEASED = FIXTURES / "toolkit_1"
IN_FOUR_ROUNDS = (4, 4, 4, 168, 4)


def faults(world):
    row = world[Faults][0]
    return row.shots_missed, row.wires_missed, row.walks_stuck, row.aura_gaps, row.strandings


def record(game):
    journal = bytearray()
    simulate(game, Setup.filled(game, 1, 0, {"ticks": 360}), journal=journal.extend)
    return Replay(bytes(journal))


def test_a_released_replay_verifies_and_seeks_with_every_old_fault():
    replay = Replay.open(RELEASED / "yard.replay")
    assert replay.verify(yard) is None
    assert faults(replay.seek(yard, 100))[:3] == (1, 1, 1)
    assert faults(replay.seek(yard, 360)) == IN_FOUR_ROUNDS


def test_a_new_match_names_its_revision_and_has_none_of_those_faults():
    replay = record(yard)
    assert replay.header.revisions == {"toolkit": 2}
    assert replay.header.rules_hash != Replay.open(RELEASED / "yard.replay").header.rules_hash
    assert replay.verify(yard) is None
    assert faults(replay.seek(yard, 360)) == (0, 0, 0, 0, 0)


def test_a_game_can_stay_on_the_first_revision():
    pinned = yard.with_revisions({"toolkit": 1})
    assert pinned.rules_hash == Replay.open(RELEASED / "yard.replay").header.rules_hash
    assert faults(record(pinned).seek(yard, 360)) == IN_FOUR_ROUNDS


def test_a_game_without_the_toolkit_keeps_its_rules_hash():
    assert swarm.game.rules_hash == Replay.open(FIXTURES / "swarm.replay").header.rules_hash


def test_a_later_revision_is_refused_by_name():
    later = replace(yard, revisions=[*yard.revisions, Revision("toolkit", 3)])
    with pytest.raises(JournalError, match="revision 3 of 'toolkit', but yard here has 2"):
        record(later).verify(yard)
    with pytest.raises(RulesError, match="numbered from 2"):
        Revision("toolkit", 1)


def test_the_replay_commands_take_a_released_replay_of_a_users_game():
    file, game = RELEASED / "yard.replay", ("--game", "tests.support.yard:yard", "--json")
    assert invoke("replay", "info", file, "--json").summary["revisions"] == {}
    assert invoke("replay", "verify", file, *game).summary["ok"]
    assert invoke("replay", "diff", file, file, *game).summary["ok"]


def _limp(units: Table[Unit]):
    units[0].facing += 1


changed_quietly = replace(yard, systems=[_limp, *yard.systems])


@pytest.mark.parametrize("until", [(), ("--tick", 10)])
def test_explain_refuses_rules_that_changed_but_kept_their_version(until):
    game = "tests.combat.test_revisions:changed_quietly"
    done = invoke("replay", "explain", RELEASED / "yard.replay", "--game", game, *until)
    assert (done.returncode, "by tick 30 the world differs" in done.stderr) == (2, True)


def test_the_viewer_stops_at_rules_that_changed_but_kept_their_version():
    async def watch():
        replay = Replay.open(RELEASED / "yard.replay")
        async with replay_viewer(replay, changed_quietly, "127.0.0.1", 0) as url:
            viewer = await RawClient.open(url.replace("http", "ws", 1))
            viewer.send(wire.JoinMatch())
            await viewer.next(wire.MatchJoined)
            return await viewer.next(wire.Error)

    assert "by tick 30 the world differs" in asyncio.run(watch()).message


@virtual()
async def test_suspended_matches_resume_and_frame_feed_clients_follow_them(tmp_path):
    with closing(sqlite3.connect(tmp_path / "tickwright.db")) as db:
        db.executescript((RELEASED / "database.sql").read_text())
    shutil.copytree(RELEASED / "journals", tmp_path / "journals")
    async with (
        lobby(yard, arena.game, data_dir=tmp_path) as server,
        connect(server.tcp, yard, trusted_network=True) as in_yard,
        connect(server.tcp, arena.game, trusted_network=True) as in_arena,
    ):
        matches = []
        for client, game in ((in_yard, yard), (in_arena, arena.game)):
            await client.login(device_id=f"the device that plays {game.name}")
            matches.append(await client.room.match())
        for match, client, game in zip(
            matches, (in_yard, in_arena), (yard, arena.game), strict=True
        ):
            result = await match.result()
            await client.room.until(lambda state: state.last_result.ticks)
            assert (result.ending, result.ticks, result.epoch) == (wire.ENDING_FINISHED, 360, 2)
            assert match.stats.hash_checks > 0
            assert match.stats.desyncs == 0
            assert server.replay(match.id).verify(game) is None
        assert faults(matches[0].view) == IN_FOUR_ROUNDS

        await in_yard.room.rematch()
        again = await in_yard.room.match()
        await again.result()
        assert (faults(again.view), again.stats.desyncs) == ((0, 0, 0, 0, 0), 0)
