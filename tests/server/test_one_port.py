"""`public_url`: matches through the gateway's HTTP port, and the proxies' recipes."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from random import Random
from types import SimpleNamespace

import aiohttp
import pytest

from tests.support.certificates import issue
from tests.support.games import walkers
from tests.support.play import RawClient, lobby, virtual
from tests.support.processes import http, serving
from tests.support.proxies import caddy, nginx
from tests.support.services import free_port
from tickwright.clients import connect
from tickwright.gateway.hooks import Hooks
from tickwright.protocol import encode, wire
from tickwright.server import Server
from tickwright.server.settings import Settings, SettingsError, load_settings
from tickwright.store.database import Database
from tickwright.testing import Conditions, virtual_network
from tickwright.testing.cluster import Cluster
from tickwright.testing.network import SERVER_HOST

PUBLIC = f"{SERVER_HOST}:50062"
WALKERS = "tests.support.games:walkers"


async def advances(match, within_s=3):
    """Wait until the server has applied a new input of this player's."""
    casts = match.view["walker"][match.seat].casts
    async with asyncio.timeout(within_s):
        match.send(cast=1)
        async for view in match:
            if view["walker"][match.seat].casts > casts:
                return
    raise AssertionError("the match ended")


async def solo_match(client, **settings):
    await client.login("ada")
    room = await client.create_room("walkers", mode="statesync", seats=1, **settings)
    await room.start()
    match = await room.match()
    await match.started()
    return match


@pytest.mark.parametrize("prefix", ["", "/a/b"])
@virtual(Conditions(latency_ms=60, jitter_ms=20))
async def test_a_match_moves_between_workers_that_have_no_public_address(prefix):
    async with (
        lobby(walkers, workers=2, public_url=f"http://{PUBLIC}{prefix}/") as server,
        connect(f"ws://{PUBLIC}{prefix}") as client,
    ):
        match = await solo_match(client, options={"ticks": 300})
        await advances(match)
        next(each for each in server.workers if each.matches).drain()
        result = await match.result()
        assert (result.ending, result.epoch) == (wire.ENDING_FINISHED, 2)
        assert not match.stats.confirmed_ticks_lost
        assert {link.server for link in virtual_network().links} == {(SERVER_HOST, 50062)}
        assert all("//127.0.0.1:" in url for each in server.workers for url in each.urls)
        match.close()
        await asyncio.sleep(3)
        assert server.gateway.metrics()["relayed_connections"] == 0


@asynccontextmanager
async def relaying_cluster():
    database = await Database.open("sqlite://", asyncio.get_running_loop().time)
    settings = Settings(public_url="http://192.0.2.5")
    cluster = Cluster(walkers, settings, database, Random(1), Hooks())
    for host in cluster.hosts:
        cluster.boot(host)
    await asyncio.sleep(3)
    yield cluster
    for host in cluster.hosts:
        host.process.freeze()
    await database.close()


@pytest.mark.parametrize("directory_is_down", [False, True])
@pytest.mark.parametrize("holds_lobby", [False, True])
@virtual()
async def test_a_match_outlives_the_gateway_that_relays_it(holds_lobby, directory_is_down):
    async with relaying_cluster() as cluster, connect("ws://192.0.2.5:80") as client:
        doomed, spare = sorted(
            cluster.gateways, key=lambda it: bool(it.running.lobby) ^ holds_lobby
        )
        servers = virtual_network().load_balancers["192.0.2.5", 80]
        servers.remove((spare.address, 50062))
        match = await solo_match(client)
        assert doomed.running.metrics()["relayed_connections"] == 1
        servers.append((spare.address, 50062))
        if directory_is_down:
            cluster.down.add("directory")
            await asyncio.sleep(5)
        cluster.crash(doomed, silently=False)
        await asyncio.sleep(1)  # Too soon for another gateway to have taken the lobby.
        await advances(match, within_s=1)
        assert (match.epoch, spare.running.metrics()["relayed_connections"]) == (1, 1)


@virtual()
async def test_only_a_live_workers_name_leads_anywhere():
    async with relaying_cluster() as cluster:
        gone = cluster.workers[0]
        name = gone.running.relay_target.name
        await RawClient.open(f"ws://192.0.2.5:80/relay/{name}")
        cluster.crash(gone, silently=False)
        await asyncio.sleep(2)
        links = virtual_network().links
        links.clear()
        live = cluster.workers[1]
        for asked in (name, f"{live.address}:50070", live.running.bus.id, "everyone"):
            with pytest.raises(OSError, match="HTTP status 404"):
                await RawClient.open(f"ws://192.0.2.5:80/relay/{asked}")
        assert {link.server[1] for link in links} == {50062}
        metrics = [each.running.metrics() for each in cluster.gateways]
        assert sum(each["relay_failures_total:unknown_worker"] for each in metrics) == 4
        assert [each["relayed_connections"] for each in metrics] == [0, 0]


@virtual()
async def test_a_ticket_shown_to_a_gateway_gets_advice():
    async with lobby(walkers) as server:
        raw = await RawClient.open(server.tcp)
        raw.send(wire.JoinMatch())
        error = await raw.next(wire.Error)
        assert (error.code, "public_url" in error.message) == (wire.OUT_OF_TURN, True)


@pytest.mark.parametrize(
    ("url", "others", "words"),
    [
        ("play.example.com", {}, "start with https://"),
        ("wss://play.example.com", {}, "start with https://"),
        ("https://", {}, "should have a host"),
        ("https://0.0.0.0", {}, "the name that players type"),
        ("https://*.example.com", {}, "should have a host"),
        ("https://[", {}, "in brackets"),
        ("https://a.example:0", {}, "from 1 to 65535"),
        ("https://a.example:http", {}, "from 1 to 65535"),
        ("https://bücher.example", {}, "xn--"),
        ("https://ada:hunter2@a.example", {}, "no user name"),
        ("https://a.example/?room=1", {}, "query"),
        ("https://a.example/a/../b", {}, "plain names"),
        ("https://a.example/my%20game", {}, "plain names"),
        ("https://a.example/games/arena", {}, "uses /games itself"),
        ("https://a.example", {"advertise_url": ["wss://a.example:443"]}, "remove advertise_url"),
        ("http://a.example", {"tls_cert": "c", "tls_key": "k"}, "start with https://"),
        ("https://a.example", {"open_queries": True}, "remove open_queries"),
        ("https://localhost:50062", {}, "start it with http://"),
        ("http://localhost:50061", {}, "the page's is 50062"),
    ],
)
def test_a_public_url_that_cannot_work_is_refused(url, others, words):
    with pytest.raises(SettingsError, match=f"^--public-url: .*{words}") as caught:
        load_settings(None, {"public_url": url, **others})
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "relay"),
    [
        (" HTTPS://Play.Example.com/ ", "wss://play.example.com:443/relay/w"),
        ("http://[2001:db8::1]:8080/My.Game/", "ws://[2001:db8::1]:8080/My.Game/relay/w"),
    ],
)
def test_a_public_url_may_be_written_loosely(url, relay):
    assert load_settings(None, {"public_url": url}).public.relay_url("w") == relay


@pytest.mark.parametrize(
    ("settings", "trusted"),
    [
        ({}, []),
        ({"public_url": "http://a.example"}, ["127.0.0.1"]),
        ({"public_url": "https://a.example", "tls_cert": "c", "tls_key": "k"}, ["127.0.0.1"]),
        ({"public_url": "https://a.example"}, ["127.0.0.1", "10.1.2.3"]),
        ({"public_url": "https://a.example", "trusted_proxies": "192.0.2.9"}, ["192.0.2.9"]),
    ],
)
def test_which_proxies_a_public_url_trusts(settings, trusted):
    limits = load_settings(None, settings).connection_limits
    assert list(filter(limits.is_proxy, ["127.0.0.1", "10.1.2.3", "192.0.2.9"])) == trusted


@pytest.mark.parametrize(
    ("proxy", "prefix"), [(nginx, ""), (caddy, ""), (partial(nginx, strip="/play"), "/play")]
)
async def test_a_recipe_serves_the_page_and_a_match_and_names_the_player(proxy, prefix, tmp_path):
    port, gateway_port, addresses = free_port(), free_port(), asyncio.Queue()
    origin = f"https://127.0.0.1:{port}"
    public = origin + prefix
    ports = {"port": 0, "http_port": gateway_port}
    server = Server(public_url=public, workers=1, game=WALKERS, data_dir=tmp_path / "data", **ports)

    @server.on_login
    async def note(attempt):
        addresses.put_nowait(attempt.address)

    async with server, AsyncExitStack() as stack:
        trust = stack.enter_context(proxy(tmp_path, port, gateway_port))
        connector = aiohttp.TCPConnector(ssl=trust, local_addr=("127.0.0.7", 0))
        browser = await stack.enter_async_context(aiohttp.ClientSession(connector=connector))
        for path, status in {"/": 200, "/games/walkers/view.js": 200, "/metrics": 404}.items():
            async with browser.get(public + path) as response:
                assert response.status == status
        forged = {"X-Forwarded-For": "192.0.2.66"}
        async with browser.ws_connect(public + "/", origin=origin, headers=forged) as socket:
            hello = wire.Hello(min_version=1, max_version=1)
            await socket.send_bytes(encode(hello) + encode(wire.Login(name="eve")))
            assert await asyncio.wait_for(addresses.get(), 60) == "127.0.0.7"
        for path in ("/", "/relay/0"):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await browser.ws_connect(public + path, origin="https://other.example")
        async with connect(public.replace("http", "ws"), trust=trust) as client:
            await advances(await solo_match(client), within_s=60)


async def test_a_real_cluster_relays_over_tls_to_workers_that_were_told_nothing(
    redis, postgres, tmp_path, monkeypatch
):
    trust, port, probe_port = issue(tmp_path), free_port(), free_port()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    both = ["--directory", redis.fresh(), "--tls-cert", tmp_path / "cert.pem"]
    both += ["--tls-key", tmp_path / "key.pem"]
    gateway = ["--database", postgres.fresh(), "--http-port", port, "--probe-port", probe_port]
    gateway += ["--public-url", f"https://127.0.0.1:{port}"]
    battle = ["--host", "0.0.0.0", "--workers", 1, "--game", WALKERS, "--drain-timeout-s", 0.1]
    with (
        serving(tmp_path / "gateway", *both, *gateway, role="gateway") as server,
        serving(tmp_path / "battle", *both, *battle, role="battle"),
    ):
        probes = SimpleNamespace(http=f"http://127.0.0.1:{probe_port}")
        async with connect(server.ws, trust=trust) as client:
            await advances(await solo_match(client), within_s=60)
            metrics = http(probes, "/metrics", token="")[1].decode().splitlines()
        assert [it[-3:] for it in metrics if it.startswith("tickwright_relayed_conn")] == ["1.0"]
        assert http(server, "/metrics", trust=trust)[0] == http(probes, "/", token="")[0] == 404
