"""Stats and grants, from a game's rules to its players' wallets, boards and histories."""

import asyncio
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from tests.support.commands import invoke
from tests.support.play import lobby, refused, start_match, virtual
from tests.support.prizes import prizes
from tickwright.clients import wire
from tickwright.server import Leaderboard, Server, Write
from tickwright.server.settings import Settings, SettingsError, load_settings
from tickwright.sim import Outcome, RulesError, Setup, World
from tickwright.sync.standings import final_outcome

SHORT = {"options": {"ticks": 30}}


async def finish(room):
    await room.until(lambda state: state.last_result.ticks)
    return room.state.last_result


@virtual()
async def test_a_win_reaches_the_wallet_the_boards_the_history_and_the_hook():
    studio, heard = Server(), []
    studio.leaderboards.declare(Leaderboard("casts", stat="casts", period="week"))

    @studio.on_result
    async def bonus(news):
        heard.append(news)
        winner = news["seats"][1]["user_id"]
        await studio.wallet.change(winner, {"gems": 1}, key=news["match_id"], reason="bonus")

    async with lobby(prizes, hooks=studio.hooks, leaderboards="wins stat=wins keep=sum") as server:
        game = await start_match(server, prizes, **SHORT)
        loser, winner = game.clients
        game.matches[1].send(cast=1)
        result = await game.matches[0].result()
        assert [(each.stats, each.grants) for each in result.seats] == [
            ({"casts": 0}, {}),
            ({"casts": 1}, {"coins": 10}),
        ]
        assert (await finish(game.rooms[0])).seats == result.seats
        await asyncio.sleep(1)
        assert await winner.wallet.balances() == {"coins": 10, "gems": 1}
        assert (await loser.wallet.balances())["coins"] == 0
        ledger = await winner.wallet.ledger()
        assert [(each.source, each.reason) for each in ledger.entries] == [
            ("server", "bonus"),
            ("match", "prizes"),
        ]
        assert [each.name for each in await loser.leaderboards.list()] == ["casts", "wins"]
        top = await loser.leaderboards.top("wins")
        assert [(each.rank, each.name, each.score) for each in top.entries] == [
            (1, "p1", 1),
            (2, "p0", 0),
        ]
        (own,) = (await loser.leaderboards.around("casts", limit=1)).entries
        assert (own.rank, own.user_id) == (2, loser.user_id)
        assert list((await server.leaderboards.top("wins")).entries) == list(top.entries)
        with refused(wire.NOT_FOUND, "no leaderboard"):
            await loser.leaderboards.top("rating:prizes")
        (past,) = (await winner.profile()).matches
        assert (past.result.seats, past.origin) == (result.seats, wire.ORIGIN_PRIVATE)
        assert (heard[0]["origin"], heard[0]["seats"][1]["grants"]) == ("private", {"coins": 10})
        replay = server.replay(result.match_id)
        assert replay.verify(prizes) is None
        replay.result.seats[1].grants["coins"] = 11
        assert replay.verify(prizes).reason == "the stats or grants differ for seat 1"


@virtual()
async def test_a_board_with_a_mistyped_name_gets_one_warning():
    wrong = ["a stat=cast", "b stat=wins game=prize", "c ratings=prize"]
    right = ["d stat=casts game=prizes", "e stat=score", "f ratings=prizes", "g"]
    async with lobby(prizes, leaderboards=wrong + right) as server:
        with capture_logs() as logs:
            for _ in range(2):
                await finish((await start_match(server, prizes, options={"ticks": 2})).rooms[0])
    warnings = [each for each in logs if "leaderboard" in each]
    assert [each["leaderboard"] for each in warnings] == ["a", "b", "c"]
    assert warnings[0]["stats"] == ["casts", "matches", "score", "wins"]


@virtual()
async def test_a_purchase_changes_a_document_and_the_wallet_together_or_not_at_all():
    async with lobby(prizes) as server:
        user = (await server.player("ada")).user_id

        def buy(key, price, cards, version):
            writes = [Write("cards", cards, version=version)]
            return server.wallet.change(user, {"coins": -price}, key=key, writes=writes)

        await server.wallet.change(user, {"coins": 10}, key="gift")
        assert await buy("first", 4, ["ace"], 0) == await buy("first", 4, ["ace"], 0)
        with refused(wire.CONFLICT):
            await buy("stale", 4, ["king"], 0)
        with refused(wire.INSUFFICIENT_FUNDS):
            await buy("dear", 7, ["ace", "king"], None)
        assert (await server.storage.get(user, "cards")).value == ["ace"]
        assert await server.wallet.balances(user) == {"coins": 6}


@virtual()
async def test_grants_are_paid_once_when_the_worker_dies_with_its_result_only_journalled():
    async with lobby(prizes, workers=2) as server:
        game = await start_match(server, prizes, **SHORT)
        game.matches[0].send(cast=1)
        owner = next(n for n, each in enumerate(server.workers) if each.matches)

        async def die_instead(match, result):
            server.processes[owner].crash()
            await asyncio.Event().wait()

        server.workers[owner]._hand_ins._hand_in_result = die_instead
        result = await finish(game.rooms[0])
        assert (result.epoch, result.seats[0].grants) == (2, {"coins": 10})
        await asyncio.sleep(30)
        assert await game.clients[0].wallet.balances() == {"coins": 10}


@virtual()
async def test_a_studio_can_pay_for_a_queues_match_and_not_for_its_rematch():
    async with lobby(prizes, grants_from="not_private") as server:
        players = [await server.player(name) for name in ("ada", "bo")]
        rooms = await asyncio.gather(*(e.find_match("prizes", seats=2, **SHORT) for e in players))
        for expected in ({"coins": 10}, {}):
            matches = await asyncio.gather(*(room.match() for room in rooms))
            await matches[0].started()
            matches[0].send(cast=1)
            result = await matches[0].result()
            (winner,) = [each for each in result.seats if each.won]
            assert (winner.stats, winner.grants) == ({"casts": 1}, expected)
            await rooms[0].until(lambda state, id=result.match_id: state.last_result.match_id == id)
            assert server.replay(result.match_id).verify(prizes) is None
            for room in rooms:
                await room.rematch()
        assert await players[0].wallet.balances() == {"coins": 10}
        history = (await players[0].profile()).matches
        assert [(each.origin, each.rated) for each in history] == [
            (wire.ORIGIN_PRIVATE, False),
            (wire.ORIGIN_MATCHMADE, True),
        ]


@virtual()
async def test_a_seats_last_occupant_has_its_grants_and_a_match_cut_short_has_none():
    generous = replace(prizes, result=lambda world: Outcome(grants={1: {"coins": 5}}))
    async with lobby(generous) as server:
        game = await start_match(server, generous, seats=2, late_join=True, options={"ticks": 90})
        await game.rooms[1].leave()
        late = await server.player("late")
        await (await late.join_room(game.rooms[0].code)).match()
        await finish(game.rooms[0])
        stopped = await start_match(server, generous)
        await server.admin("end", target=stopped.matches[0].id, reason="")
        assert not (await finish(stopped.rooms[0])).seats[1].grants
        balances = [await e.wallet.balances() for e in (late, game.clients[1], stopped.clients[1])]
        assert balances == [{"coins": 5}, {}, {}]


@virtual()
async def test_a_bad_grant_ends_its_match_as_a_game_error():
    broken = replace(prizes, result=lambda world: Outcome(grants={0: {"coins": 1.5}}))
    async with lobby(broken) as server:
        result = await finish((await start_match(server, broken, **SHORT)).rooms[0])
        assert result.ending == wire.ENDING_GAME_ERROR
        assert "Outcome.grants[0]['coins'] must be an integer" in result.detail


@pytest.mark.parametrize("field", ["stats", "grants"])
@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ([{"a": 1}], "must be a dict by seat"),
        ({"a": 1}, "has seat 'a'"),
        ({2: {"a": 1}}, "there are 2 seats"),
        ({0: 5}, "must be a dict of integers"),
        ({0: {"Coins": 1}}, "has the name 'Coins'"),
        ({0: {"a": -(2**53)}}, "must be an integer within"),
        ({0: {f"a{n}": 1 for n in range(17)}}, "the most is 16"),
    ],
)
def test_an_unusable_stat_or_grant_is_named(field, figures, words):
    game = replace(prizes, result=lambda world: Outcome(**{field: figures}))
    with pytest.raises(RulesError, match=f"Outcome.{field}.*{words}"):
        final_outcome(World(game, Setup.filled(game, 2, 1)))


def test_sim_and_replay_show_stats_and_grants(tmp_path):
    flags = ["--game", "tests.support.prizes:prizes", "--ticks", 2, "--players", 2]
    file = tmp_path / "a.replay"
    assert "1: coins=10" in invoke("sim", *flags, "--record", file).stdout
    player = invoke("replay", "info", file, "--json").summary["players"][0]
    assert (player["stats"], player["grants"]) == ({"casts": 0}, {"coins": 10})


def test_a_board_is_declared_in_a_file_a_variable_or_a_flag(tmp_path, monkeypatch):
    lap = Leaderboard("lap", stat="ms", lower_is_better=True, period="day", past_periods=7)
    words = "lap stat=ms lower_is_better period=day past_periods=7"
    (file := tmp_path / "a.toml").write_text(
        '[[leaderboards]]\nname = "lap"\nstat = "ms"\nlower_is_better = true\n'
        'period = "Day"\npast_periods = "7"\n'
    )
    settings = load_settings(file, {})
    assert settings.leaderboards == Settings(**settings.for_worker()).leaderboards == [lap]
    monkeypatch.setenv("TICKWRIGHT_LEADERBOARDS", f"{words}, ladder ratings=arena")
    assert load_settings(None, {}).leaderboards == [lap, Leaderboard("ladder", ratings="arena")]
    for flags, why in [
        (["Lap"], "name should be"),
        (["lap keep=most"], "keep should be one of best, sum, latest"),
        (["lap kept=sum"], "has no 'kept'"),
        (["lap sum"], "words like keep=sum"),
        (["lap past_periods=-1"], "past_periods should be"),
        (["lap ratings=arena period=week"], "period should be left out"),
        (["lap", "lap keep=sum"], "declared twice"),
    ]:
        with pytest.raises(SettingsError, match=f"--leaderboards: .*{why}"):
            load_settings(None, {"leaderboards": flags})
