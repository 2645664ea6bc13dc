"""Probes, the admin API and command, and recovery, on one real server."""

import asyncio
import io
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.commands import invoke
from tests.support.games import walkers
from tests.support.play import refused
from tests.support.processes import COMMAND, ROOT, http, is_running, serving, tickwright, wait_for
from tests.support.trusted_game import Owned, gifts
from tickwright.clients import connect, wire
from tickwright.server.encryption import advertised
from tickwright.server.probes import METRICS
from tickwright.server.settings import SettingsError, load_settings
from tickwright.testing import Replay

GAMES = ",".join(f"tests.support.games:{name}" for name in ("walkers", "looping", "spinning"))
GAMES += ",tests.support.trusted_game:gifts"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    # A runaway is found by CPU time. On a busy machine that lags behind the clock, which times
    # hangs and leases.
    flags = ["--workers", 2, "--game", GAMES, "--hang-timeout-s", 120, "--max-tick-s", 0.05]
    flags += ["--leaderboards", "played stat=matches keep=sum period=month"]
    with serving(tmp_path_factory.mktemp("server"), *flags) as server:
        yield server


@pytest.fixture
def server(running):
    wait_for(lambda: len(running.read_ready()["battle_pids"]) == 2)
    return running


def listed(server, kind, search=""):
    return http(server, f"/api/admin/{kind}?search={search}")[1][kind]


async def admin(server, *arguments, cwd=ROOT):
    where = ["--url", server.http, "--data-dir", server.data]
    return await asyncio.to_thread(tickwright, "admin", *arguments, *where, cwd=cwd)


async def alone(client, game="walkers", name="ada"):
    await client.login(name)
    room = await client.join_or_create(game, seats=1)
    await room.ready()
    match = await room.match()
    await match.started()
    return match


def test_nothing_under_the_admin_api_answers_without_the_token(server):
    token = (server.data / "admin-token").read_text().strip()
    assert (server.data / "admin-token").stat().st_mode & 0o777 == 0o600
    for path in (
        "",
        "status",
        "matches",
        "replays/ab",
        "nothing",
        "matches/ab/end",
        "players/a/ban",
    ):
        for wrong in ("", token[:-1], "\u00e9"):
            assert {http(server, f"/api/admin/{path}", body, wrong)[0] for body in (None, {})} == {
                401
            }
    for path, body, status, words in (
        ("nothing", None, 404, "there is no GET"),
        ("matches?offset=-1", None, 400, "offset"),
        ("matches/ab/speed", {"speed": 99}, 400, "speed"),
        ("matches/ab/end", {}, 404, "no match 'ab'"),
        ("players/ab/ban", {"hours": "soon"}, 400, "hours"),
        ("players/ab/ban", {}, 404, "no account"),
        ("replays/..%2Fsecret", None, 404, "no finished replay"),
    ):
        answer = http(server, f"/api/admin/{path}", body)
        assert (answer[0], words in answer[1]["error"]) == (status, True), answer
    assert token not in server.log.read_text()


async def test_an_operator_edits_exports_and_deletes_an_account(server, tmp_path, monkeypatch):
    def run(*arguments):
        where = ["--url", server.http, "--data-dir", server.data]
        return invoke("admin", *arguments, *where, cwd=tmp_path)

    async with connect(server.tcp) as client:
        await client.login("ada")
        ada = client.user_id
        assert run("put-document", ada, "deck/1", '["\\u001b"]', "--json").summary["version"] == 1
        assert "at version 1" in run("put-document", ada, "deck/1", "2", "--version", 0).stderr
        assert json.loads(run("document", ada, "deck/1").stdout) == ["\x1b"]
        assert "deck/1" in run("documents", ada).stdout
        assert run("rename", ada, "Ada").returncode == 0
        assert "Ada" in run("account", ada).stdout
        assert run("export", ada).returncode == 0
        assert json.loads((tmp_path / f"{ada}.json").read_text())["documents"][0]["key"] == "deck/1"
        account = f"/api/admin/accounts/{ada}"
        for method, path, body, status, words in (
            ("PUT", "/documents/k", {"value": float("nan")}, 400, "value: a number"),
            ("PUT", "/documents/k", {"value": "x" * 40_000}, 413, "value: "),
            ("PUT", "/documents/k", {"value": 1, "version": True}, 400, "version: "),
            ("PUT", "/documents/%00", {"value": 1}, 400, "key: "),
            ("DELETE", "/documents/deck/1?version=2", None, 409, "version: "),
            ("GET", "/documents?limit=101", None, 400, "limit: "),
            ("POST", "/rename", {"name": "a\0"}, 400, "name"),
            ("GET", "%00/export", None, 404, "no account"),
        ):
            answer = http(server, account + path, body, method=method)
            assert (answer[0], words in answer[1]["error"]) == (status, True), answer
            assert http(server, account + path, body, token="", method=method)[0] == 401
        assert run("delete-document", ada, "deck/1", "--version", 1).returncode == 0
        assert run("documents", ada).stdout == "No documents.\n"
        assert "no account 'Global'" in run("documents", "Global").stderr
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):  # Whatever the terminal's own is.
            piped = io.TextIOWrapper(io.BytesIO('"Zoë"'.encode(encoding)), "cp1252")
            monkeypatch.setattr("sys.stdin", piped)
            assert run("put-document", ada, encoding, "-").returncode == 0
            assert json.loads(run("document", ada, encoding).stdout) == "Zoë"
        assert run("delete-account", ada, "--yes").returncode == 0
        with refused(wire.ACCOUNT_DELETED):
            await client.profile()
    assert "no account" in run("export", ada, "--out", "gone.json").stderr
    assert not (tmp_path / "gone.json").exists()


async def test_an_operator_steers_and_ends_a_match_and_its_replay_can_be_fetched(server, tmp_path):
    async with connect(server.tcp) as ada, connect(server.tcp) as bo:
        await bo.login("bo")
        match = await alone(ada, name="[red]ada")
        assert http(server, f"/api/admin/replays/{match.id}")[0] == 404
        assert http(server, f"/api/admin/matches/{match.id}/speed", {"speed": 4})[0] == 200
        await anext(view async for view in match if match.speed == 4)
        assert "[red]ada" in (await admin(server, "players")).stdout
        assert (await admin(server, "end", match.id, "--reason", "maintenance")).returncode == 0
        assert (await match.result()).detail == "maintenance"
        await ada.room.until(lambda state: state.last_result.ticks)
        assert (await admin(server, "download", match.id, cwd=tmp_path)).returncode == 0
        saved = tmp_path / f"{match.id}.replay"
        assert Replay.open(saved).verify(walkers) is None
        fetched = [
            http(server, f"/api/replays/{match.id}", token=t) for t in (ada.token, bo.token, "")
        ]
        assert (fetched[0], fetched[1][0], fetched[2][0]) == ((200, saved.read_bytes()), 404, 401)
        assert listed(server, "results", ada.user_id)[0]["ending"] == "stopped"
        http(server, f"/api/admin/players/{ada.user_id}/kick", {"reason": "afk"})
        with refused(wire.KICKED, "afk"):
            await ada.room.until(lambda state: False)
    missing = await admin(server, "pause", "abc")
    assert (missing.returncode, missing.stderr) == (2, "tickwright: no match 'abc' is running\n")


async def test_probes_and_metrics_cover_the_gateway_and_every_worker(server):
    def total(name, **labels):
        families = text_string_to_metric_families(http(server, "/metrics")[1].decode())
        samples = [s for f in families for s in f.samples if s.name == f"tickwright_{name}"]
        return [s.value for s in samples if labels.items() <= s.labels.items()]

    async with connect(server.tcp) as ada:
        await alone(ada)
        with refused(wire.ALREADY_IN_ROOM):
            await ada.create_room("walkers")
        await asyncio.to_thread(
            wait_for, lambda: sum(total("matches")) and sum(total("tick_seconds_count"))
        )
        assert (
            total("refusals_total", code="ALREADY_IN_ROOM")
            == total("connections", role="gateway")
            == [1]
        )
        assert len(total("tick_lateness_seconds_bucket", le="+Inf", role="worker")) == 2
        await ada.logout()
    worker = type(server)(
        http=server.read_ready()["battle_urls"][2].replace("ws", "http"), data=server.data
    )
    for each in (server, worker):
        assert [http(each, path)[0] for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
    assert [
        name for name in METRICS if f"`{name}`" not in (ROOT / "docs/metrics.md").read_text()
    ] == []


@pytest.mark.parametrize(
    ("mode", "stop"),
    [("framesync", signal.SIGKILL), ("statesync", signal.SIGKILL), ("framesync", signal.SIGTERM)],
)
def test_bots_lose_nothing_when_their_worker_is_killed_or_drained(server, mode, stop):
    before = {each["match_id"] for each in listed(server, "results")}
    flags = (
        f"--game tests.support.games:walkers --rooms 2 --ticks 150 --mode {mode} --matchmake --json"
    )
    command = [*COMMAND, "bots", "--url", server.tcp, *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as bots:
        assert json.loads(bots.stdout.readline()) == {"event": "playing"}
        victim = listed(server, "matches", "bot")[0]
        os.kill(victim["pid"], stop)
        summary = json.loads(bots.stdout.read())
    assert (summary["ok"], summary["confirmed_ticks_lost"], summary["desyncs"]) == (True, 0, 0), (
        summary
    )
    ours = [
        e["match_id"]
        for e in listed(server, "results")
        if e["match_id"] not in before and e["ticks"] == 150
    ]
    replays = {each: Replay.open(server.data / "replays" / f"{each}.replay") for each in ours}
    assert [(r.verify(walkers), r.checkpoint_ticks[0], r.gaps) for r in replays.values()] == [
        (None, 0, [])
    ] * 2
    assert replays[victim["id"]].result.epoch > 1
    wait_for(lambda: victim["pid"] not in server.read_ready()["battle_pids"])


async def test_a_runaway_loop_ends_its_match_keeps_its_replay_and_spares_its_worker(server):
    workers = server.read_ready()["battle_pids"]
    async with connect(server.tcp) as ada:
        match = await alone(ada, "looping")
        match.send(cast=1)
        result = await match.result()
        await ada.room.until(lambda state: state.last_result.match_id == match.id)
        await ada.logout()
    assert (result.ending, "max_tick_s" in result.detail) == (wire.ENDING_GAME_ERROR, True)
    replay = Replay.open(server.data / "replays" / f"{match.id}.replay")
    assert replay.frames[result.ticks + 1].inputs[-1] == 1
    assert server.read_ready()["battle_pids"] == workers


async def test_a_runaway_kernel_ends_its_match_at_the_cost_of_one_worker(server):
    workers = set(server.read_ready()["battle_pids"])
    async with connect(server.tcp) as ada:
        match = await alone(ada, "spinning")
        match.send(cast=1)
        result = await match.result()
        await ada.logout()
    assert (result.ending, "max_tick_s" in result.detail) == (wire.ENDING_GAME_ERROR, True)
    assert Replay.open(server.data / "replays" / f"{match.id}.replay").ticks >= match.confirmed_tick
    assert sum(map(is_running, workers)) == 1


def test_compiled_code_that_runs_away_before_the_watchdogs_first_look_is_stopped():
    program = (
        "from tickwright.battle.watchdog import stopping_runaways\n"
        "with stopping_runaways(0.2): sum(range(10**9))"  # As in a kernel, no signal is taken.
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGPROF


async def test_a_worker_that_hangs_is_replaced_and_its_match_goes_on(tmp_path):
    flags = ["--workers", 2, "--game", "tests.support.games:hanging", "--hang-timeout-s", 3]
    with serving(tmp_path, *flags) as server:
        async with connect(server.tcp) as ada:
            match = await alone(ada, "hanging")
            stuck = listed(server, "matches", match.id)[0]["pid"]
            match.send(cast=1)
            await asyncio.to_thread(wait_for, lambda: match.epoch > 1)
            await ada.logout()
        await asyncio.to_thread(wait_for, lambda: not is_running(stuck))
    assert f'"match": "{match.id}", "event": "a worker has hung' in server.log.read_text()


async def test_a_tick_that_outlasts_the_lease_but_not_its_limit_costs_no_worker(tmp_path):
    flags = ["--workers", 1, "--game", "tests.support.games:dawdling", "--hang-timeout-s", 3]
    with serving(tmp_path, *flags, "--max-tick-s", 3) as server:
        async with connect(server.tcp) as ada:
            match = await alone(ada, "dawdling")
            match.send(cast=1)
            await asyncio.to_thread(wait_for, lambda: match.stats.longest_stall_ms > 4000)
            assert match.epoch == 1
            await ada.logout()
    assert not re.search("lapsed|has hung", server.log.read_text())


async def test_an_operator_reads_and_changes_wallets_and_leaderboards(server):
    def run(*arguments):
        return invoke("admin", *arguments, "--url", server.http, "--data-dir", server.data)

    async with connect(server.tcp) as client:
        await client.login("ada")
        room = await client.create_room("walkers", options={"ticks": 2})
        await room.start()
        await room.match()
        await room.until(lambda state: state.last_result.ticks)
    user = client.user_id
    for _ in range(2):
        assert run("adjust", user, "coins=5", "--reason", "sorry", "--key", "k").returncode == 0
    for amount, words in (("coins=-6", "not enough coins"), ("coins", "as coins=50")):
        failed = run("adjust", user, amount, "--reason", "fine")
        assert "try again" not in failed.stderr
        assert (failed.returncode, words in failed.stderr) == (2, True)
    for body, status in [
        ({"amounts": {"coins": -6}, "reason": "fine"}, 409),
        ({"amounts": {"coins": 6}, "reason": "sorry", "key": "k"}, 409),
        ({"amounts": {"coins": 1}, "reason": " "}, 400),
        ({"amounts": {"coins": 1.5}, "reason": "half"}, 400),
    ]:
        assert http(server, f"/api/admin/accounts/{user}/adjust", body)[0] == status
    assert re.search("balances +coins=5.*sorry.* k ", run("wallet", user).stdout, re.S)
    export = http(server, f"/api/admin/accounts/{user}/export")[1]
    assert (
        export["wallet"],
        export["ledger"][0]["amounts"],
        export["leaderboards"][0]["score"],
    ) == (
        [{"currency": "coins", "balance": 5}],
        {"coins": 5},
        1,
    )
    assert "played" in run("leaderboards").stdout
    assert "ada" in run("leaderboard", "played", "--around", user).stdout
    assert run("unrank", user, "--leaderboard", "played", "--json").summary["removed"] == 1
    assert run("leaderboard", "played", "--around", user, "--json").summary["entries"] == []
    assert "no leaderboard" in run("leaderboard", "nothing").stderr


def test_each_transport_can_have_a_public_address_of_its_own():
    bound = ["tcp://0.0.0.0:7001", "kcp://0.0.0.0:7001", "ws://0.0.0.0:7003"]
    public = ["kcp://[2001:db8::1]:9000", "wss://play.example.com:8443/battle"]
    assert advertised(bound, public, 1) == [
        bound[0],
        "kcp://[2001:db8::1]:9001",
        "wss://play.example.com:8444/battle",
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"database": "mysql://u:hunter2@h/db"}, "--database: it should be a URL that starts with"),
        ({"directory": "redis://:hunter2@h:port"}, "--directory: it should be a URL"),
        ({"secret": "hunter2"}, "at least 32"),
        ({"webhook_url": "https://h/hunter2"}, "also needs webhook_secret"),
        ({"jwt_secret": "hunter2" * 5}, "also needs jwt_audience"),
        ({"advertise_url": ["tcp://h"]}, "with a host and a port"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(flags, words):
    with pytest.raises(SettingsError, match=words) as refusal:
        load_settings(None, flags)
    assert "hunter2" not in str(refusal.value)


async def test_another_service_opens_a_room_and_injects_an_event(server):
    async with connect(server.tcp, gifts) as client:
        await client.login("ada")
        given = {"type": "given", "fields": {"item": 1}}
        order = {
            "game": "gifts",
            "players": [client.user_id],
            "key": "cup/1 {é}",
            "events": [given],
        }
        opened = json.loads((await admin(server, "open-room", json.dumps(order), "--json")).stdout)
        match = await (await client.next_room()).match()
        inject = f"/api/admin/matches/{match.id}/inject"

        async def post(path, body):
            return await asyncio.to_thread(http, server, path, body)

        done = await admin(
            server, "inject", match.id, "given", '{"item": 2}', "--key", "k", "--json"
        )
        tick = json.loads(done.stdout)["tick"]
        async for _ in match:
            if match.confirmed_tick >= tick:
                break
        assert [(each.item, each.tick) for each in match.view[Owned]] == [(1, 1), (2, tick)]
        for path, body, status, words in [
            (inject, {"key": "k", "event": given}, 409, "KEY_REUSED"),
            (
                inject,
                {"key": "x", "event": {"type": "given", "fields": {"item": 100}}},
                400,
                "item",
            ),
            (inject, {"event": given}, 400, "key"),
            (
                inject,
                {"key": "end", "event": {"type": "given", "fields": {"item": 98}}},
                200,
                "tick",
            ),
            (inject, {"key": "late", "event": given}, 410, "MATCH_ENDED"),
            ("/api/admin/rooms", [], 400, "the body"),
            ("/api/admin/rooms", {**order, "players": [{"user_id": 5}]}, 400, "players.0.user_id"),
            ("/api/admin/rooms/unknown/cancel", {}, 404, "unknown"),
        ]:
            answer = await post(path, body)
            assert (answer[0], words in str(answer[1])) == (status, True), answer
        found = json.loads((await admin(server, "room", order["key"], "--json")).stdout)
        assert found == opened | {"status": "started", "match_id": match.id}
        await client.room.leave()
