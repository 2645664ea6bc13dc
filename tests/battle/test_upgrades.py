"""Running matches that move to new rules, and replays that outlive a patch."""

import asyncio
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pytest

from tests.support import waiting
from tests.support.commands import invoke
from tests.support.patched import both, v1, v2
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tickwright.battle.limits import OverLimit
from tickwright.clients import Netcode, TickwrightError, connect, open_channel, wire
from tickwright.protocol.pb.control_pb2 import WorkerFault
from tickwright.server import Server
from tickwright.sim import Batch, DropIn, Game, Presence, Row, SeatChanged, World
from tickwright.sync.journal import JournalError, read_records
from tickwright.sync.saved_match import read_saved_match
from tickwright.testing import Conditions, Replay, virtual_server

TICKS = {"ticks": 300}
until = partial(waiting.until, timeout_s=8)
LAGGY = Conditions(latency_ms=40)


async def row_of(server):
    (row,) = (await server.admin("matches"))["matches"]
    return row


async def deploy(server, game):
    """Start a worker with new rules, and drain the first."""
    await server.add_worker([game])
    server.workers[0].drain()


def time_states(match):
    """A list that gets the time of each confirmed state."""
    times = []
    match.watch(lambda _: times.append(asyncio.get_running_loop().time()))
    return times


def longest_gap(times):
    return max(later - earlier for earlier, later in pairwise(times))


@pytest.mark.parametrize(
    "client",
    [
        {"game": None},
        {"game": v1.game, "netcode": Netcode(feed="state")},
        {"game": v1.game, "netcode": Netcode(feed="frame")},
        {"game": both},
    ],
    ids=["no code", "old code", "frame feed", "both builds"],
)
@virtual(LAGGY)
async def test_players_keep_their_place_and_score_through_a_deploy(client):
    async with lobby(v1.game) as server:
        ada, _ = (await start_match(server, v1.game, client=client, options=TICKS)).matches
        times, bells, upgrades = time_states(ada), [], []
        ada.on("bell", lambda bell: bells.append(bell._asdict()))
        ada.on_upgrade = lambda: upgrades.append(ada.view.owned(v1.Runner, 0).shield)
        ada.send(step=1, wave=1)
        await asyncio.sleep(1)
        await deploy(server, v2.game)
        earned = 0
        while not upgrades:
            await ada.command("earn", points=1)
            earned += 1
        ada.send(v1.Keys(step=1, wave=1))
        await asyncio.sleep(1)
        corrections = ada.stats.rollbacks
        assert (await row_of(server))["version"] == ada.version == 2
        result = await ada.result()
        await asyncio.sleep(1)

        assert (upgrades, result.seats[0].score) == ([3], earned)
        assert (ada.stats.confirmed_ticks_lost, ada.stats.event_gaps) == (0, 0)
        assert ada.stats.rollbacks == corrections
        assert longest_gap(times) < 0.5
        assert len(bells) == 30
        assert (bells[0], bells[-1]) == ({"points": 1}, {"loud": 9, "points": 1})
        assert server.gateway.lobby.metrics()["match_upgrades_total:upgraded"] == 1
        replay = server.replay(ada.id)
        at = replay.stages[1].first_tick
        assert replay.verify(both) is None
        before = replay.seek(both, at - 1)[v1.Runner][0].x
        assert replay.seek(v2.game, 300)[v2.Runner][0].x == before + 1 + 2 * (300 - at)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The file of a replay in which an operator ordered an upgrade."""
    path = tmp_path_factory.mktemp("upgraded") / "one.replay"

    @virtual()
    async def record():
        async with lobby(v1.game, hash_every=1) as server:
            (ada,) = (await start_match(server, v1.game, 1, options={"ticks": 400})).matches
            ada.send(step=1)
            await ada.command("earn", points=50)
            with refused(wire.INVALID_ARGUMENT, "newest rules already"):
                await server.admin("upgrade", target=ada.id)
            await server.add_worker([replace(v2.game, upgrades_from=[7])])
            with refused(wire.INVALID_ARGUMENT, "version 2 does not have 1 in upgrades_from"):
                await server.admin("upgrade", target=ada.id)
            await server.add_worker([v2.game])
            await asyncio.sleep(2)
            assert (ada.version, (await row_of(server))["can_upgrade"]) == (1, True)
            assert (await server.admin("upgrade", target="all"))["ordered"] == 1
            await until(lambda: ada.version == 2)
            ada.send(duck=1)
            await ada.command("earn", points=5, bonus=1)
            await ada.result()
            await asyncio.sleep(1)
            path.write_bytes(server.folder.replay(ada.id).read_bytes())

    record()
    return path


def test_a_replay_plays_seeks_and_steps_across_an_upgrade(recorded):
    replay = Replay.open(recorded)
    at = replay.stages[1].first_tick
    played = {world.tick: (world.game.version, world.hash()) for world in replay.play(both)}
    assert [played[tick][0] for tick in (0, at, at + 1, 400)] == [1, 1, 2, 2]
    for tick in (at - 1, at + 1, 299, 300, 400):
        assert replay.seek(both, tick).hash() == played[tick][1]
    old = replay.step(replay.seek(both, at - 1))
    assert replay.step(old).hash() == played[at + 1][1]
    with pytest.raises(JournalError, match="go on with the world that step returned"):
        replay.step(old)
    with pytest.raises(JournalError, match=r"version 1\).*Game\(earlier="):
        replay.verify(v2.game)
    found = replay.verify(replace(both, upgrade=lambda world, old: None))
    assert (found.tick, found.reason) == (at, "the upgrade gives another state")
    assert replay.diff(replay, both) is None


def test_a_journal_that_is_cut_anywhere_has_one_set_of_rules_and_a_state_to_fit(recorded):
    data = recorded.read_bytes()
    at = Replay(data).stages[1].first_tick
    versions = []
    for record in list(read_records(data))[at - 5 : at + 30]:
        saved = read_saved_match(data[: record.end + 3])
        game = both.builds[2 - saved.rules.game_version]
        world = Replay(data).seek(both, 0 if game is v1.game else at)
        world.restore(world.parse_snapshot(saved.checkpoint.state, saved.checkpoint.tick))
        versions.append(game.version)
    assert versions == sorted(versions)
    assert set(versions) == {1, 2}


def test_the_commands_read_a_replay_with_no_game_code(recorded):
    def lines(*arguments):
        done = invoke("replay", arguments[0], recorded, *arguments[1:])
        assert done.returncode == 0, done.stderr
        return done.stdout

    info = invoke("replay", "info", recorded, "--json").summary
    assert [each["game_version"] for each in info["upgrades"]] == [2]
    assert info["players"][0]["score"] == 55
    assert "mana=7, x=0, y=0, score=0, hat='CROWN', motto='onward'" in lines("state", "--tick", 5)
    assert "shield=3, motto='onward', hat='CROWN', score=55" in lines("state", "--table", "runner")
    assert "wave=0, step=1" in lines("inputs")
    assert "step=1, duck=1" in lines("inputs")
    assert "earn(seat=0, points=50)  unknown" in lines("commands")
    game = ("--game", "tests.support.patched:both")
    assert "earn(seat=0, bonus=1, points=5)  accepted" in lines("commands", *game)
    assert invoke("replay", "verify", recorded, *game, "--json").summary["ok"]


def raises(world, old):
    raise KeyError("oops")


def runs_away(world, old):
    raise OverLimit("max_tick_s", "the rules ran for over 1 s")


def fails_in_a_tick(world: World):
    world[v2.Flag][5].mana = 1


@pytest.mark.parametrize(
    ("change", "words", "has_earlier"),
    [
        ({"upgrade": raises}, "test_upgrades.py, line", False),
        ({"upgrade": runs_away}, "see max_tick_s", True),
        ({"systems": [fails_in_a_tick]}, "IndexError", False),
        ({"modes": ["statesync"]}, "the match is framesync", True),
    ],
)
@virtual()
async def test_a_failed_upgrade_leaves_the_match_on_its_old_rules(change, words, has_earlier):
    async with lobby(v1.game) as server:
        (ada,) = (await start_match(server, v1.game, 1, options={"ticks": 240})).matches
        times = time_states(ada)
        await deploy(server, replace(both if has_earlier else v2.game, **change))
        await until(lambda: ada.epoch > 1)
        await asyncio.sleep(3)
        listed = await server.admin("matches")
        assert words in listed["matches"][0]["upgrade_error"]
        assert any("Version 1; upgrade failed" in cell for cell in listed["cells"][0])
        assert server.gateway.lobby.metrics()["match_upgrades_total:failed"] == 1
        assert (ada.version, ada.stats.confirmed_ticks_lost) == (1, 0)
        assert longest_gap(times) < 0.5

        await server.add_worker([both])  # A fix, with the same rules hash.
        await server.admin("upgrade", target=ada.id)
        await until(lambda: ada.version == 2)
        assert (await ada.result()).ending == wire.ENDING_FINISHED
        await asyncio.sleep(1)
        assert server.replay(ada.id).verify(both) is None


@virtual()
async def test_an_upgrade_that_kills_its_worker_is_not_blamed_on_the_match_or_tried_again():
    async with lobby(v1.game) as server:
        (ada,) = (await start_match(server, v1.game, 1, options={"ticks": 1200})).matches

        def kill_worker(world, old):
            server.processes[-1].crash()
            raise KeyError  # A crash takes effect only at the machine's next await.

        await deploy(server, replace(v2.game, upgrade=kill_worker))
        await until(lambda: server.processes[1].crashed)
        fault = WorkerFault(worker_id="worker-1", exited=True, match_id=ada.id, runaway=True)
        server.gateway.lobby.placements.on_fault(fault, "")
        await until(lambda: ada.epoch > 1)
        await server.add_worker([replace(both, upgrade=kill_worker)])
        await asyncio.sleep(35)
        row = await row_of(server)
        assert (row["worker"], row["version"]) == ("worker-2", 1)
        assert "stopped its worker" in row["upgrade_error"]
        assert (await ada.result()).ending == wire.ENDING_FINISHED


@virtual()
async def test_an_upgrade_that_was_journalled_outlives_a_worker_that_never_reported_it():
    def upgrade_and_die(world, old):
        v2.upgrade(world, old)
        server.processes[1].crash()

    async with lobby(v1.game) as server:
        (ada,) = (await start_match(server, v1.game, 1, options={"ticks": 120})).matches
        await deploy(server, replace(v2.game, upgrade=upgrade_and_die))
        await until(lambda: server.processes[1].crashed)
        await server.add_worker([v2.game])
        result = await ada.result()
        await asyncio.sleep(1)
        assert (result.ticks, ada.version, ada.stats.confirmed_ticks_lost) == (120, 2, 0)
        assert server.replay(ada.id).verify(both) is None


@asynccontextmanager
async def suspended(game, folder):
    """A player whose match is in `folder`, and the settings with which to serve that again."""
    settings = {"data_dir": folder, "on_stop": "suspend", "recovery_wait_s": 3}
    first = virtual_server(game, **settings)
    server = await first.__aenter__()
    async with connect(server.tcp) as client:
        await client.login("ada")
        room = await client.join_or_create(game.name, seats=1, options={"ticks": 200})
        await room.ready()
        match = await room.match()
        await asyncio.sleep(1)
        await first.__aexit__(None, None, None)
        yield match, settings


@virtual()
async def test_a_suspended_match_is_upgraded_at_each_restart_and_waits_out_a_bad_patch(tmp_path):
    third = replace(v2.game, version=3, upgrades_from=[2], upgrade=None)
    async with suspended(v1.game, tmp_path) as (ada, settings):
        async with lobby(replace(v2.game, upgrade=raises), **settings) as server:
            await asyncio.sleep(15)
            assert "KeyError: 'oops'" in (await row_of(server))["upgrade_error"]
        async with lobby(v2.game, **settings):
            await until(lambda: ada.version == 2)
            await asyncio.sleep(1)
        async with lobby(third, **settings) as server:
            result = await ada.result()
            await asyncio.sleep(1)
            assert (result.ticks, ada.version, ada.stats.confirmed_ticks_lost) == (200, 3, 0)
            assert server.replay(ada.id).verify(replace(third, earlier=[both])) is None


class Count(Row):
    total: int


def counting(content, *, reads):
    def count(world: World):
        world[Count][0].total += world.game.content["by"] if reads else content["by"]

    def set_up(world):
        world.spawn(Count())

    return Game(
        name="count", version=1, content=content, tables=[Count], setup=set_up, systems=[count]
    )


@pytest.mark.parametrize(
    ("build", "keeps_content"),
    [
        (lambda by: counting({"by": by}, reads=True), True),
        (lambda by: Game.from_content({"by": by}, lambda it: counting(it, reads=False)), True),
        (lambda by: counting({"by": by}, reads=False), False),
    ],
    ids=["read from the game", "from_content", "closed over"],
)
@virtual()
async def test_other_content_orphans_neither_a_suspended_match_nor_a_replay(
    tmp_path, build, keeps_content
):
    async with (
        suspended(build(1), tmp_path) as (ada, settings),
        lobby(build(5), **settings) as server,
    ):
        assert (await ada.result()).ending == wire.ENDING_FINISHED
        await asyncio.sleep(1)
        assert (ada.view["count"][0].total == 200) == keeps_content
        assert ada.content == {"by": 1 if keeps_content else 5}
        game = build(5) if keeps_content else replace(build(5), earlier=[build(1)])
        assert server.replay(ada.id).verify(game) is None


@virtual(LAGGY)
async def test_what_is_in_flight_is_matched_by_name_or_refused():
    backend, receipts, may_seat = Server(), [], asyncio.Event()

    @backend.on_event("receipt")
    async def note(match, event, key):
        receipts.append(event["points"])

    @backend.on_seat
    async def load(seat):
        if seat.late:
            await may_seat.wait()
        return [v1.Gift(points=1000)] * seat.late

    async with lobby(v1.game, hooks=backend.hooks) as server:
        played = await start_match(
            server, v1.game, 1, client={"game": None}, pace_control=True, late_join=True
        )
        (ada,), handle = played.matches, server.match(played.matches[0].id)
        await ada.command("earn", points=20)
        ada.set_pace(paused=True)
        await asyncio.sleep(0.2)
        late_room = await (await server.player("bo", game=None)).join_room(played.rooms[0].code)
        may_seat.set()
        replies = asyncio.gather(
            ada.command("earn", points=2),
            ada.command("earn", points=99),
            ada.command("boast"),
            ada.command("earn", points=3),
            handle.inject(v1.Curse(), key="curse"),
            handle.inject(v1.Gift(points=100), key="gift"),
            return_exceptions=True,
        )
        await deploy(server, v2.game)
        await until(lambda: ada.version == 2)
        assert ada.paused
        ada.set_pace(paused=False)
        await late_room.match()
        two, too_many, boast, three, curse, gift = await replies
        assert [type(each) for each in (two, three, gift)] == [int] * 3, (two, three, gift)
        assert all(isinstance(each, TickwrightError) for each in (too_many, boast, curse))
        assert (too_many.field, "no command 'boast'" in boast.message) == ("points", True)
        assert "not applied" in curse.message
        await handle.inject(v2.Gift(points=10_000, wrapped=True), key="new")
        await asyncio.sleep(1)
        assert (ada.view["runner"][0].score, receipts) == (11_125, [20])


@virtual(LAGGY)
async def test_spectators_and_subscribers_carry_on_and_a_client_that_cannot_is_refused():
    async with lobby(v1.game) as server:
        settings = {"spectators": True, "spectator_delay_s": 3, "options": TICKS}
        played = await start_match(server, v1.game, 1, **settings)
        (ada,), (room,) = played.matches, played.rooms
        watched = await (await server.player("bo", game=None)).spectate(room.code)
        times, heard = time_states(watched), []

        async def listen():
            opening = open_channel(server.tcp, ticket=await room.ticket(), trusted_network=True)
            async with opening as channel, aclosing(channel.events()) as events:
                heard.extend([each async for each in events])

        listening = asyncio.create_task(listen())
        await deploy(server, v2.game)
        await until(lambda: ada.version == 2)
        assert watched.version == 1

        raw = await RawClient.open(
            next(it for it in server.workers[1].urls if it.startswith("tcp"))
        )
        raw.send(wire.JoinMatch(ticket=await room.ticket(), epoch=1, last_tick=5))
        assert (await raw.next(wire.Error)).code == wire.RULES_MISMATCH

        await watched.result()
        await listening
        assert (watched.version, watched.view["runner"][0].shield) == (2, 3)
        assert longest_gap(times) < 1
        assert len(times) > 280
        actions = [each["action"] for each in heard]
        assert (actions.count("upgraded"), actions.count("gap")) == (1, 0)
        assert heard[actions.index("upgraded") + 1]["data"] == {"loud": 9, "points": 1}


@virtual()
async def test_an_upgraded_world_keeps_its_players_and_takes_newcomers():
    first, second = (replace(it, drop_in=DropIn(replay_s=10)) for it in (v1.game, v2.game))
    async with lobby(first) as server:
        ada = await (await server.player("ada", game=None)).play("runners")
        await ada.command("earn", points=20)
        await deploy(server, second)
        await until(lambda: ada.version == 2)
        await asyncio.sleep(31)
        bo = await (await server.player("bo", game=None)).play("runners")
        await bo.command("earn", points=1)
        assert (bo.id, [each.score for each in bo.view["runner"]]) == (ada.id, [20, 1])
        await server.admin("end", target=ada.id, reason="")
        await asyncio.sleep(3)
        replays = [Replay.open(each) for each in server.folder.replays.glob("*.replay")]
        assert sorted(len(each.stages) for each in replays) == [1, 2]
        assert not any(each.verify(replace(second, earlier=[first])) for each in replays)
        last = server.folder.replay(ada.id)
        assert Replay.open(last).verify(second) is None
        info = invoke("replay", "info", last, "--json").summary
        assert (info["game_version"], "upgrades" in info) == (2, False)


@virtual()
async def test_a_world_takes_newcomers_after_a_patch_that_keeps_its_rules_hash():
    first = replace(v1.game, drop_in=DropIn())
    async with lobby(first) as server:
        ada = await (await server.player("ada", game=None)).play("runners")
        await deploy(server, replace(first, drop_in=DropIn(replay_s=60)))
        await until(lambda: ada.epoch > 1)
        bo = await (await server.player("bo", game=None)).play("runners")
        assert bo.id == ada.id


@virtual()
async def test_an_edit_that_raised_the_version_can_be_undone():
    first = replace(v1.game, drop_in=DropIn(), code_digest="first")
    async with lobby(first) as server:
        ada = await (await server.player("ada", game=None)).play("runners")
        server.workers[0].offer(replace(v2.game, drop_in=DropIn(), code_digest="second"))
        await until(lambda: ada.version == 2)
        server.workers[0].offer(first)
        await until(lambda: ada.version == 1)
        bo = await (await server.player("bo", game=None)).play("runners")
        assert bo.id == ada.id


def fails_on(presence):
    def come_and_go(changes: Batch[SeatChanged]):
        if any(each.presence == presence for each in changes):
            raise KeyError("oops")

    return come_and_go


def fails_on_earning(earnings: Batch[v1.Earn]):
    raise KeyError("oops")


@pytest.mark.parametrize(
    ("handler", "code_digest"),
    [(fails_on(Presence.JOINED), ""), (fails_on(Presence.LEFT), ""), (fails_on_earning, "edit")],
    ids=["join", "leave", "an edit's command"],
)
@virtual()
async def test_a_world_refuses_rules_whose_handlers_would_end_it(handler, code_digest):
    handlers = [v1.seat, v1.earn, v1.boast]
    first = replace(v1.game, drop_in=DropIn(), events=[v1.Bell, v1.Receipt], handlers=handlers)
    second = replace(first, version=2, upgrades_from=[1], handlers=[*handlers, handler])
    async with lobby(first) as server:
        ada = await (await server.player("ada", game=None)).play("runners")
        await deploy(server, replace(second, code_digest=code_digest))
        await until(lambda: ada.epoch > 1)
        await ada.command("earn", points=1)
        assert (ada.version, "oops" in (await row_of(server))["upgrade_error"]) == (1, True)


@pytest.mark.parametrize("waker", ["an injected event", "a player"])
@virtual()
async def test_a_world_that_slept_through_a_patch_takes_events_for_the_new_rules(waker):
    backend, loadout, gift = Server(), [], v2.Gift(points=5, wrapped=True)

    @backend.on_seat
    async def load(seat):
        return loadout

    first, second = (
        replace(it, drop_in=DropIn(sleeps=True, keep_empty_s=5)) for it in (v1.game, v2.game)
    )
    async with lobby(first, hooks=backend.hooks) as server:
        client = await server.player("ada", game=None)
        handle = server.match((await client.play("runners")).id)
        await client.room.leave()
        await asyncio.sleep(33)
        assert server.gateway.lobby.metrics()["sleeping_matches"] == 1
        await deploy(server, second)
        if waker == "a player":
            loadout.append(gift)
            bo = await (await server.player("bo", game=None)).play("runners")
            await bo.command("earn", points=1)
            assert (bo.id, bo.version, bo.view["runner"][0].score) == (handle.id, 2, 6)
        else:
            assert await handle.inject(gift, key="new")
            with refused(wire.INVALID_ARGUMENT, "curse"):
                await handle.inject(v1.Curse(), key="old")


@virtual()
async def test_an_event_driven_match_is_upgraded_between_its_steps():
    first, second = (
        replace(it, event_driven=True, predictors=[], modes=[]) for it in (v1.game, v2.game)
    )
    async with lobby(first) as server:
        (ada,) = (await start_match(server, first, 1, client={"game": None}, options=TICKS)).matches
        await ada.command("earn", points=20)
        await deploy(server, second)
        await until(lambda: ada.version == 2)
        await ada.command("earn", points=1)
        assert (await ada.result()).seats[0].score == 21
        await asyncio.sleep(1)
        assert server.replay(ada.id).verify(replace(second, earlier=[first])) is None
