import asyncio
import errno
import re
from contextlib import nullcontext
from dataclasses import replace
from random import Random

import pytest
from structlog.testing import capture_logs

from tests.support.games import Walker, walkers
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tests.support.processes import ROOT
from tickwright.clients import wire
from tickwright.games import swarm, td
from tickwright.server.probes import METRICS
from tickwright.server.settings import Settings, SettingsError, load_settings
from tickwright.server.worker_process import check_option_limits
from tickwright.sim import SetupError, World
from tickwright.store import file_journals
from tickwright.testing import with_cpu_cost
from tickwright.testing.cpu import spend_cpu
from tickwright.testing.network import CLIENT_HOST


def test_the_table_of_limits_names_real_settings_and_metrics():
    page = (ROOT / "docs" / "security.md").read_text()
    table = page[page.index("## Limits") : page.index("## When a game's rules misbehave")]
    named = set(re.findall(r"`([a-z_]+)[`{]", table))
    assert named <= {*Settings.model_fields, *METRICS}
    assert {name for name in Settings.model_fields if name.startswith("max_")} <= named


@virtual()
async def test_names_chat_and_options_have_the_limits_that_are_set():
    limits = {"max_name_chars": 8, "max_chat_chars": 5, "chats_per_second": 1}
    async with lobby(walkers, option_limits="walkers.ticks = 50", **limits) as server:
        with refused(wire.INVALID_ARGUMENT, "the limit is 8"):
            await server.player("x" * 9)
        ada = await server.player("x" * 8)
        with refused(wire.INVALID_ARGUMENT, "from 0 to 50"):
            await ada.create_room("walkers", options={"ticks": 51})
        room = await ada.create_room("walkers", options={"ticks": 50})
        with refused(wire.INVALID_ARGUMENT, "the limit is 5"):
            await room.say("x" * 6)
        for _ in range(4):
            await room.say("x" * 5)
        with refused(wire.RATE_LIMITED):
            await room.say("x")
        assert server.gateway.metrics()["refusals_total:INVALID_ARGUMENT"] == 3


@virtual()
async def test_an_address_makes_only_so_many_accounts_unless_it_is_shared():
    async with lobby(walkers, signups_per_minute=1) as server:
        token = (await server.player("ada")).token
        with refused(wire.RATE_LIMITED, "new accounts"):
            await server.player("bo")
        await server.player("", token=token)
    limits = {"signups_per_minute": 1, "max_connections_per_address": 1}
    async with lobby(walkers, shared_addresses=f"{CLIENT_HOST}/24", **limits) as server:
        assert [(await server.player(name)).name for name in "ab"] == ["a", "b"]


@virtual()
async def test_a_player_opens_only_so_many_rooms_but_may_still_join_one():
    async with lobby(walkers, rooms_per_minute=2) as server:
        ada, bo = await server.player("ada"), await server.player("bo")
        for _ in range(2):
            await (await ada.create_room("walkers")).leave()
        with refused(wire.RATE_LIMITED, "2 rooms a minute"):
            await ada.join_or_create("walkers")
        await bo.join_or_create("walkers")
        await (await ada.join_or_create("walkers")).leave()
        await asyncio.sleep(30)
        await ada.create_room("walkers")


@pytest.mark.parametrize("steps", [50, 10**9])
@virtual()
async def test_a_long_setup_lets_other_matches_tick_and_an_endless_one_is_stopped(steps):
    def toil(world: World):
        for _ in range(steps):
            spend_cpu(0.02)
            yield

    slow = replace(walkers, name="slow", setup=toil)
    async with lobby(walkers, slow, cpu_share=1, max_tick_s=0.4) as server:
        running = await start_match(server, walkers, 1)
        with nullcontext() if steps == 50 else refused(wire.NOT_READY, "max_tick_s"):
            await start_match(server, slow, 1, client={"game": None})
        assert running.matches[0].stats.longest_stall_ms < 200


@pytest.mark.parametrize(
    ("game", "option", "most"), [(swarm.game, "npcs", 10_000), (td.game, "tiles", 5)]
)
@virtual()
async def test_a_room_cannot_ask_for_a_huge_world_unless_the_operator_allows_it(game, option, most):
    for limits in ([], [f"{game.name}.{option}={most + 1}"]):
        async with lobby(game, option_limits=limits) as server:
            ada, allowed = await server.player("ada"), most + len(limits)
            with refused(wire.INVALID_ARGUMENT, f"from 1 to {allowed}"):
                await ada.create_room(game.name, options={option: allowed + 1})
            await ada.create_room(game.name, options={option: allowed})


@pytest.mark.parametrize(
    ("sent", "code", "words"),
    [
        ([wire.Input(sequence=1, values=[0] * 300)], wire.TOO_LARGE, "limit of 256"),
        ([wire.Input(sequence=1, values=[0, 0])] * 130, wire.RATE_LIMITED, "more than 90"),
    ],
)
@virtual()
async def test_inputs_have_the_limits_that_are_set(sent, code, words):
    async with lobby(walkers, max_input_bytes=256, inputs_per_tick=3) as server:
        game = await start_match(server, walkers, 1)
        ticket = await game.clients[0]._link.request(wire.GetTicket())
        raw = await RawClient.open(ticket.urls[0])
        for message in (wire.JoinMatch(ticket=ticket.ticket), *sent):
            raw.send(message)
        error = await raw.next(wire.Error)
        assert (error.code, words in error.message) == (code, True)
        assert server.workers[0].metrics()[f"refusals_total:{wire.ErrorCode.Name(code)}"] == 1


@virtual()
async def test_content_that_is_too_large_is_not_offered():
    async with lobby(walkers, max_content_bytes=100) as server:
        with pytest.raises(SetupError, match="111 bytes; max_content_bytes is 100"):
            server.workers[0].offer(replace(walkers, content={"lore": "x" * 100}))
        assert server.workers[0].metrics()["limit_stops_total:max_content_bytes"] == 1
        assert (await start_match(server, walkers, 1)).world.game is walkers


def crowd(world: World):
    random = Random(world.tick)
    for _ in range(2000 * (world.tick % 100 == 1)):
        world.spawn(Walker(seat=0, x=random.getrandbits(62), y=random.getrandbits(62)))


@pytest.mark.parametrize(("limit", "value"), [("max_entities", 3000), ("max_match_megabytes", 1)])
@virtual()
async def test_a_match_that_outgrows_a_limit_ends_with_its_replay(limit, value):
    game = replace(walkers, systems=[crowd], tick_hz=2, predictors=[])
    async with lobby(game, **{limit: value}) as server:
        match = (await start_match(server, game, 1, mode="framesync")).matches[0]
        result = await match.result()
        assert (result.ending, limit in result.detail) == (wire.ENDING_GAME_ERROR, True)
        await asyncio.sleep(2)
        assert server.replay(match.id).ticks == result.ticks
        assert server.workers[0].metrics()[f"limit_stops_total:{limit}"] == 1


@virtual()
async def test_a_world_that_is_too_large_never_starts():
    async with lobby(walkers, max_entities=2) as server:
        with refused(wire.NOT_READY, "max_entities"):
            await start_match(server, walkers, 1)


@virtual()
async def test_a_match_that_is_sped_up_gives_way_on_an_overloaded_worker():
    async with lobby(with_cpu_cost(walkers, tick_s=0.004), cpu_share=1) as server:
        running, worker = await start_match(server, walkers, 1), server.workers[0]
        hurried = (await start_match(server, walkers, 1, pace_control=True)).matches[0]
        hurried.set_pace(speed=8)
        await asyncio.sleep(5)
        assert (hurried.speed, worker.metrics()["limit_stops_total:max_worker_load"]) == (4, 1)
        assert running.matches[0].stats.longest_stall_ms < 400


@virtual()
async def test_matches_play_through_a_full_disk_which_is_logged_and_counted(monkeypatch):
    class Disk(file_journals.FileIO):
        full = False

        def write(self, data):
            if self.full:
                super().write(data[:3])
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    monkeypatch.setattr(file_journals, "FileIO", Disk)
    async with lobby(walkers) as server:
        before = await start_match(server, walkers, 1, options={"ticks": 150})
        with monkeypatch.context() as patch, capture_logs() as logs:
            patch.setattr(Disk, "full", True)
            during = await start_match(server, walkers, 1, options={"ticks": 150})
            await asyncio.sleep(2)
            assert server.workers[0].metrics()["unprotected_matches"] == 2
            assert not server.workers[0].metrics()["journal_store_up"]
        assert sum("No space left" in each.get("error", "") for each in logs) == 1
        for match in (*before.matches, *during.matches):
            await match.result()
            await asyncio.sleep(2)
            assert match.stats.longest_stall_ms < 40
            assert (server.replay(match.id).ticks, server.replay(match.id).gaps) == (150, [])
        assert server.workers[0].metrics()["journal_store_up"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"shared_addresses": "proxy"}, "an address or a network"),
        ({"option_limits": "ticks=5"}, "game.option=number"),
        ({"option_limits": "walkers.tocks=5"}, "not one of walkers.ticks"),
        ({"option_limits": "walkers.ticks=-1"}, "below its default"),
        ({"tls_cert": "cert.pem"}, "also needs tls_key"),
    ],
)
def test_a_bad_limit_is_named(flags, words):
    with pytest.raises(SettingsError, match=words):
        check_option_limits(load_settings(None, flags), [walkers])
